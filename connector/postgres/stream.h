/* The open log, as stream.c, which follows it, shares it with changes.c, which makes the rows. */
#ifndef FR_POSTGRES_STREAM_H
#define FR_POSTGRES_STREAM_H

#include "postgres/session.h"

/* How a relation's tuples fill one shard. */
typedef struct fr_pg_route {
    fr_cdc_shard *shard;
    size_t *cells; /* for each of our columns, its place in a tuple */
    bool *is_key;
    const char *missing; /* one of our columns that the tuples lack, or NULL */
    bool identifies;     /* an old row has all of our key */
} fr_pg_route;

/* A table or a partition, as the log last described it. */
typedef struct fr_pg_relation {
    uint32_t oid;
    fr_arena *arena; /* holds the columns */
    FR_LIST(fr_pg_column) columns;
    bool is_routed;
    FR_LIST(fr_pg_route) routes;
} fr_pg_relation;

typedef struct fr_pg_stream {
    fr_pg_session *session;
    fr_arena *arena;
    fr_pg_event event;
    fr_pg_converter converter;
    FR_LIST(fr_pg_relation) relations; /* by OID */
    fr_arena *route_arena;
    uint64_t route_generation;

    int64_t mark, confirmed;
    fr_micros reported_at;

    /* The open transaction. */
    bool in_transaction, is_visible;
    int64_t commit_start;
    fr_micros time;
    uint32_t xid;
    FR_LIST(fr_cdc_shard *) read_ahead; /* took a value that a later transaction may have written */
} fr_pg_stream;

/* Waits until queries see the open transaction. */
FR_NODISCARD fr_code fr_pg_stream_await(fr_pg_stream *stream, fr_error *err);
/* Adds the rows of the stream's event, which is an INSERT, an UPDATE or a DELETE. */
FR_NODISCARD fr_code fr_pg_add_change(fr_pg_stream *stream, const fr_pg_route *route,
                                      fr_error *err);

#endif
