/* `freshet load`: files into a table, in one transaction. */
#ifndef FR_SESSION_FILE_LOAD_H
#define FR_SESSION_FILE_LOAD_H

#include "session/agent.h"

#include <stdatomic.h>

typedef struct fr_load_file {
    const char *name; /* for messages */
    const char *path;
    const char *format;
} fr_load_file;

typedef struct fr_file_load {
    /* Set by the caller. */
    const char *table; /* "name" or "schema.name" */
    FR_LIST(fr_load_file) files;
    fr_settings options;  /* the formats', with or without their prefix */
    const char *encoding; /* or NULL */
    bool create, skip_bad_rows;

    /* Any thread, while it runs. */
    _Atomic int64_t rows_read;
    atomic_int thousandths; /* of the files' bytes */
    atomic_bool cancelled;

    /* Results, in the arena. There may be notices after a failure too. */
    int64_t rows, skipped;
    const char *created; /* the statement that made the table, or NULL */
    fr_strings notices;
} fr_file_load;

/* After a failure nothing is stored, and a table that it made is gone again. */
FR_NODISCARD fr_code fr_file_load_run(fr_agent *agent, fr_file_load *load, fr_arena *arena,
                                      fr_error *err);

#endif
