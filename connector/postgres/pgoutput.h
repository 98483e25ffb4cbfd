/* The messages of logical replication, in version 1 of pgoutput's protocol. */
#ifndef FR_POSTGRES_PGOUTPUT_H
#define FR_POSTGRES_PGOUTPUT_H

#include <freshet/batch.h>

#include "core/clock.h"
#include "core/memory.h"

/* PostgreSQL counts time from 2000. */
#define FR_PG_EPOCH (INT64_C(946684800) * FR_SECOND)

typedef enum fr_pg_event_kind {
    FR_PG_KEEPALIVE,
    FR_PG_BEGIN,
    FR_PG_COMMIT,
    FR_PG_RELATION,
    FR_PG_INSERT,
    FR_PG_UPDATE,
    FR_PG_DELETE,
    FR_PG_TRUNCATE,
    FR_PG_REMARK /* a type's name or a transaction's origin, which change no row */
} fr_pg_event_kind;

typedef struct fr_pg_cell {
    fr_bytes text;     /* no data for NULL */
    bool is_unchanged; /* a value that is stored out of line, which an update did not touch */
} fr_pg_cell;
typedef FR_LIST(fr_pg_cell) fr_pg_tuple;

typedef struct fr_pg_column {
    const char *name;
    bool identifies; /* is part of the replica identity */
} fr_pg_column;

/* Start with all zeros. Its lists are used again by the next parse, and its texts point into the
 * message. */
typedef struct fr_pg_event {
    fr_pg_event_kind kind;
    /* KEEPALIVE: all before it has been sent. BEGIN: where its commit starts. COMMIT: its end. */
    int64_t lsn;
    bool wants_reply; /* KEEPALIVE */
    fr_micros time;   /* BEGIN: of the commit */
    uint32_t xid;     /* BEGIN */

    uint32_t relation;             /* RELATION, and each change to a row */
    FR_LIST(fr_pg_column) columns; /* RELATION */
    /* An UPDATE has an old row only if its identity changed, or is the whole row. */
    bool has_old, old_is_whole;
    fr_pg_tuple old_row, new_row;
    FR_LIST(uint32_t) truncated;
} fr_pg_event;

/* Parses one CopyData message, all of which must be understood. The lists grow in `arena`. */
FR_NODISCARD fr_code fr_pg_parse(fr_bytes message, fr_arena *arena, fr_pg_event *event,
                                 fr_error *err);

#endif
