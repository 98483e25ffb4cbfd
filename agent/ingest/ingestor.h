/* The ingest agent: keeps a source running for each raw table in the catalog. It follows the
 * catalog by itself, so CREATE, ALTER, DROP and `suspended` need no call. Any thread may call
 * these, outside a transaction. */
#ifndef FR_INGEST_INGESTOR_H
#define FR_INGEST_INGESTOR_H

#include <freshet/connector.h>

#include "ingest/validate.h"
#include "store/progress.h"

typedef struct fr_ingestor fr_ingestor;

typedef struct fr_ingestor_config {
    bool offline; /* never open a source: catching up does nothing, and a SEEK moves nothing */
    /* A source stores and confirms nothing. It is FINISHED once its origin has taken its position,
     * and FAILED at its first error. */
    bool only_asks;
    /* Turns what the catalog holds for a secret option into its value, each time that a source
     * opens, on that source's thread. With NULL, the catalog's text is the value. */
    fr_code (*resolve_secret)(void *context, const fr_object *object, const char *key,
                              const char *stored, fr_arena *arena, const char **value,
                              fr_error *err);
    void *context;
} fr_ingestor_config;

/* Defines freshet.sources and freshet.dead_letters. No source runs until the start, except while
 * fr_ingestor_catch_up needs it. */
FR_NODISCARD fr_code fr_ingestor_open(fr_store *store, const fr_ingestor_config *config,
                                      fr_ingestor **out, fr_error *err);
void fr_ingestor_start(fr_ingestor *ingestor);
/* Ends every source, and every wait with FR_E_CANCELLED. There is no starting again. */
void fr_ingestor_stop(fr_ingestor *ingestor);
void fr_ingestor_close(fr_ingestor *ingestor); /* stops first; accepts NULL */

/* Between these, tables that are new do not start, unless fr_ingestor_catch_up needs them. They
 * nest. The release returns once the sources match the catalog, and a new one has stored where it
 * starts (so 'latest-offset' misses nothing sent afterwards), has failed, or has had 5 seconds. */
void fr_ingestor_hold(fr_ingestor *ingestor);
void fr_ingestor_release(fr_ingestor *ingestor);

/* Returns once the sources of these objects (with a NULL `ids`, all) have stored everything that
 * their origins had at the call. Ids of other objects, and suspended tables, are passed over. Fails
 * with the cause if a source has stopped, or has got no further for FR_CATCH_UP_PATIENCE.
 * `cancelled`, which may be NULL, is asked several times a second. */
#define FR_CATCH_UP_PATIENCE (15 * FR_SECOND)
FR_NODISCARD fr_code fr_ingestor_catch_up(fr_ingestor *ingestor, const int64_t *ids, size_t count,
                                          bool (*cancelled)(void *context), void *context,
                                          fr_error *err);

typedef enum { FR_SEEK_ROWS_UNSAID, FR_SEEK_KEEP_ROWS, FR_SEEK_REPLACE_ROWS } fr_seek_rows;
/* ALTER TABLE … SEEK. REPLACE ROWS removes the rows and dead letters that will be read again.
 * `done`, unless its key is NULL, is a mark of the store's that commits with the last change.
 * *summary, in `arena`, is a sentence for the user. */
FR_NODISCARD fr_code fr_ingestor_seek(fr_ingestor *ingestor, int64_t id, const fr_seek *seek,
                                      fr_seek_rows rows, fr_setting done, fr_arena *arena,
                                      const char **summary, fr_error *err);

/* REPLAY DEAD LETTERS. `condition` is vetted SQL over the bare columns of freshet.dead_letters, or
 * NULL for all. Those that still fail stay, with today's reason. `done` is as above. */
FR_NODISCARD fr_code fr_ingestor_replay(fr_ingestor *ingestor, int64_t id, const char *condition,
                                        fr_setting done, int64_t *moved, int64_t *left,
                                        fr_error *err);

typedef enum fr_source_state {
    FR_SOURCE_IDLE,     /* the ingestor is not started, or the table's script has not ended */
    FR_SOURCE_STARTING, /* has not heard from its origin yet */
    FR_SOURCE_RUNNING,
    FR_SOURCE_RETRYING, /* has an error, and keeps trying */
    FR_SOURCE_FAILED,   /* has an error, and waits for an ALTER, a RESUME or a SEEK */
    FR_SOURCE_SUSPENDED,
    FR_SOURCE_FINISHED /* a bounded source has stored its last */
} fr_source_state;
const char *fr_source_state_name(fr_source_state state); /* "RUNNING" */

typedef struct fr_partition_status {
    const char *name;  /* "0" if the table names one topic, else "topic-0" */
    int64_t position;  /* the next offset to store */
    int64_t lag, lost; /* in offsets; each of the three may be FR_UNKNOWN */
} fr_partition_status;

typedef struct fr_source_status {
    int64_t id; /* the object's */
    const char *label, *connector;
    fr_source_state state;
    bool up;                    /* false while it is RETRYING or FAILED */
    int64_t rows, dead_letters; /* stored since this process started */
    int64_t lag;                /* the sum of the partitions' known lags, or FR_UNKNOWN */
    int64_t facts[FR_FACT_COUNT];
    fr_progress progress;
    const char *error, *hint;  /* NULL while up */
    fr_strings unseen_columns; /* that no message has had; empty until there are rows */
    FR_LIST(fr_partition_status) partitions;
} fr_source_status;
typedef FR_LIST(fr_source_status) fr_source_statuses;

/* One for each raw table, all in `arena`. Never waits for a source or a transaction. */
fr_source_statuses fr_ingestor_status(fr_ingestor *ingestor, fr_arena *arena);

#endif
