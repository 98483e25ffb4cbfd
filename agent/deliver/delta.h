/* What a target lacks of a job's result, as SQL that is right while the cursors are held. */
#ifndef FR_DELIVER_DELTA_H
#define FR_DELIVER_DELTA_H

#include "deliver/cursor.h"

#define FR_DELTA_ADDS FR_HIDDEN_PREFIX "adds" /* BOOLEAN: false for a row that goes */
#define FR_DELTA_ARRIVAL FR_ROW_VERSION ", " FR_JOB_ARRIVAL ", " FR_ROW_ID

/* Each relation has `columns`, and those of FR_DELTA_ARRIVAL, which put its rows in order. */
typedef struct fr_delta {
    fr_arena *arena;
    fr_columns columns; /* the target's, that a writer gives values for */
    const fr_sql *added;
    const fr_sql *removed; /* NULL if there are none */
    const fr_sql *present; /* the whole result at the end of the range */
    int64_t most_rows;     /* in `added` and `removed` together */
    bool is_in_id_order;   /* as far as its order matters */
    bool is_net;           /* no row is in both */
    bool is_rebuilt;       /* the two ends are in different tables, so all rows come and go */
} fr_delta;

typedef struct fr_delta_request {
    fr_store *store;
    const fr_object *job;
    fr_columns columns; /* those that the job lacks take their defaults */
    fr_cursor from, to;
    bool keeps_expired; /* what expiry did to the result is not a change */
} fr_delta_request;

fr_delta fr_delta_make(const fr_delta_request *request, fr_arena *arena);
/* Call after reading. FR_E_GAP if removed rows that the range needs have been purged. */
FR_NODISCARD fr_code fr_delta_check_held(const fr_delta_request *request, fr_error *err);

/* These relations have FR_DELTA_ADDS too. */
/* The rows that come and go, less those that do both. */
const fr_sql *fr_delta_net(const fr_delta *delta);
/* A row for each key that has changed: the latest that has it now, or else the last that had it. */
const fr_sql *fr_delta_by_key(const fr_delta *delta, const fr_strings *key);

#endif
