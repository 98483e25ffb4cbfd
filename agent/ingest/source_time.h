/* A source's watermark. Each partition has one, which its own rows move, and the table's is the
 * least of those that are not idle. It moves row by row, so each row is stamped with the one that
 * the rows before it made, wherever its batch ends. */
#ifndef FR_INGEST_SOURCE_TIME_H
#define FR_INGEST_SOURCE_TIME_H

#include "ingest/load.h"
#include "store/progress.h"

typedef struct fr_partition_time {
    const char *name;
    fr_micros watermark;
    fr_micros behind_since; /* when it fell behind another, with no row since; or 0 */
    bool idle;
} fr_partition_time;

typedef struct fr_source_time {
    FR_LIST(fr_partition_time) partitions;
    /* These are not stored with it. */
    fr_micros watermark, zone_offset;
    fr_micros last_row_at;
    bool idle, has_caught_up;
} fr_source_time;

/* As it was stored, in `arena`. */
fr_source_time fr_source_time_get(fr_store *store, const fr_object *object, fr_arena *arena);
/* Rides on the connection's write. NULL forgets it. */
void fr_source_time_put(fr_conn *conn, const fr_object *object, const fr_source_time *time);
/* Whether they differ in what must be stored. */
bool fr_source_time_differs(const fr_source_time *a, const fr_source_time *b);

/* The time after `load`, all in `arena`. `marks` has the watermark that each row vouches for, or
 * FR_NO_TIME, and gets the one that each arrived with. */
fr_source_time fr_source_time_after(const fr_source_time *before, const fr_load *load,
                                    fr_micros *marks, fr_arena *arena);

/* Whether the table is too far ahead of another in its alignment group that is still catching up.
 */
bool fr_source_is_ahead(fr_store *store, const fr_source_plan *plan);

#endif
