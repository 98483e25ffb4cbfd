/* One open sink: the agent's side of freshet/sink.h. It belongs to one thread. After any failure
 * only fr_sink_writer_completed and fr_sink_writer_close may be called. */
#ifndef FR_CONNECT_SINK_WRITER_H
#define FR_CONNECT_SINK_WRITER_H

#include <stdatomic.h>

#include "connect/sink_plan.h"

typedef struct fr_sink_host fr_sink_writer;

typedef struct fr_sink_opening {
    const fr_sink_plan *plan;       /* borrowed until the writer is closed */
    const char *writer, *completed; /* as in fr_sink_setup; copied */
    bool once;
    const char *data_directory;  /* borrowed; NULL if there is none */
    const atomic_bool *stopping; /* borrowed; makes a call that waits fail. May be NULL */
} fr_sink_opening;

/* May wait for the network. On failure *out is NULL. */
FR_NODISCARD fr_code fr_sink_writer_open(const fr_sink_opening *opening, fr_sink_writer **out,
                                         fr_error *err);
/* Abandons what is not completed. Accepts NULL. */
void fr_sink_writer_close(fr_sink_writer *writer);
/* Its job is gone for good, with all of its ranges completed. Only closing may follow. */
void fr_sink_writer_forget(fr_sink_writer *writer);
/* While no sink is open: removes the working files that a crash left. */
void fr_sink_scratch_clear(const char *data_directory);

/* How far the other system has the changes, or NULL if it has none. After opening, the next range
 * starts here: it may be later than the opening's, or of another history. Until the next call. */
const char *fr_sink_writer_completed(const fr_sink_writer *writer);

/* The range's text is borrowed until it has ended. */
FR_NODISCARD fr_code fr_sink_writer_begin(fr_sink_writer *writer, const fr_sink_range *range,
                                          fr_error *err);
/* The batch has the plan's `schema`, and only changes that its `input` allows. */
FR_NODISCARD fr_code fr_sink_writer_write(fr_sink_writer *writer, const fr_batch *batch,
                                          fr_error *err);
FR_NODISCARD fr_code fr_sink_writer_end(fr_sink_writer *writer, fr_error *err);
/* Between ranges, about once a second. After a `flush`, every range that ended is completed. */
FR_NODISCARD fr_code fr_sink_writer_tick(fr_sink_writer *writer, bool flush, fr_error *err);

#endif
