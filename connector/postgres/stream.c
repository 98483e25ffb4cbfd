/* Following the log: transactions, the relations that they name, and telling the server our place.
 */
#include "postgres/stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/crash_point.h"
#include "core/text.h"

/* The server's request for a sign of life may lie behind a long backlog. */
#define REPORT_INTERVAL FR_SECOND

static void put_number(char *out, int64_t number) {
    for (int i = 0; i < 8; i++) out[i] = (char)((uint64_t)number >> (56 - 8 * i));
}

static fr_code report(fr_pg_stream *stream, bool wants_reply, fr_error *err) {
    char message[34] = {'r', [33] = (char)wants_reply};
    put_number(message + 1, stream->mark);
    put_number(message + 9, stream->confirmed);
    put_number(message + 17, stream->confirmed);
    put_number(message + 25, fr_now() - FR_PG_EPOCH);
    stream->reported_at = fr_monotonic();
    return fr_pg_copy_out(&stream->session->log, (fr_bytes){message, sizeof message}, err);
}

fr_code fr_pg_open_log(void *opened, int64_t mark, const char *witness, fr_error *err) {
    fr_pg_session *session = opened;
    FR_TRY(fr_pg_start_slot(session, mark, witness, err));
    fr_pg_stream *stream = session->stream = FR_NEW(fr_pg_stream);
    *stream = (fr_pg_stream){
        .session = session, .arena = fr_arena_new(), .route_arena = fr_arena_new(), .mark = mark};
    return report(stream, true, err);
}

void fr_pg_stream_free(fr_pg_stream *stream) {
    if (!stream) return;
    FR_EACH (relation, stream->relations) fr_arena_free(relation->arena);
    fr_pg_converter_free(&stream->converter);
    fr_arena_free(stream->route_arena);
    fr_arena_free(stream->arena);
    free(stream);
}

int fr_pg_log_descriptor(void *session) {
    return PQsocket(((fr_pg_session *)session)->log.conn);
}

void fr_pg_confirm(void *session, int64_t mark) {
    fr_pg_stream *stream = ((fr_pg_session *)session)->stream;
    if (!stream || mark <= stream->confirmed) return;
    stream->confirmed = mark;
    /* A broken connection fails the next read too. */
    fr_error ignored;
    (void)!report(stream, false, &ignored);
    FR_CRASH_POINT("postgres.slot_confirmed");
}

fr_code fr_pg_stream_await(fr_pg_stream *stream, fr_error *err) {
    if (!stream->is_visible) FR_TRY(fr_pg_await_visible(stream->session, stream->xid, err));
    stream->is_visible = true;
    return FR_OK;
}

static fr_code fail_out_of_place(const char *what, fr_error *err) {
    return fr_fail(err, FR_E_DATA,
                   "Nothing after it was read. ALTER TABLE … SEEK TO SNAPSHOT starts beyond it.",
                   "the log is damaged: it has %s", what);
}

static bool has_part(const fr_cdc_shard *shard, uint32_t oid) {
    char text[16];
    snprintf(text, sizeof text, "%" PRIu32, oid);
    return json_object_get(json_object_get(shard->shape, "parts"), text) != NULL;
}

/* Whether the open transaction is already in the shard's rows, or came before they start. */
static bool has_passed(const fr_pg_stream *stream, const fr_cdc_shard *shard) {
    return stream->commit_start < shard->since;
}

static fr_pg_route make_route(fr_arena *arena, const fr_pg_relation *relation,
                              fr_cdc_shard *shard) {
    const fr_schema *schema = &shard->definition->schema;
    fr_pg_route route = {.shard = shard,
                         .cells = fr_arena_alloc(arena, schema->count, sizeof(size_t)),
                         .is_key = fr_arena_alloc(arena, schema->count, sizeof(bool)),
                         .identifies = true};
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = fr_pg_column_name(shard->shape, schema->columns[i].name);
        size_t at = 0;
        while (at < relation->columns.count &&
               !fr_text_equal(relation->columns.items[at].name, name))
            at++;
        route.cells[i] = at;
        route.is_key[i] = fr_cdc_is_key(shard->definition, i);
        if (at == relation->columns.count)
            route.missing = schema->columns[i].name;
        else if (route.is_key[i])
            route.identifies &= relation->columns.items[at].identifies;
    }
    return route;
}

static void forget_routes(fr_pg_stream *stream) {
    FR_EACH (relation, stream->relations) relation->is_routed = false;
    fr_arena_reset(stream->route_arena);
    stream->route_generation = fr_cdc_generation(stream->session->cdc);
}

static void find_routes(fr_pg_stream *stream, fr_pg_relation *relation) {
    if (stream->route_generation != fr_cdc_generation(stream->session->cdc)) forget_routes(stream);
    if (relation->is_routed) return;
    fr_arena *scratch = fr_arena_new(), *arena = stream->route_arena;
    fr_cdc_shards shards = fr_cdc_all_shards(stream->session->cdc, scratch);
    memset(&relation->routes, 0, sizeof relation->routes);
    FR_EACH (shard, shards) {
        if (has_part(*shard, relation->oid))
            FR_PUSH(arena, relation->routes, make_route(arena, relation, *shard));
    }
    relation->is_routed = true;
    fr_arena_free(scratch);
}

static int compare_relations(const void *left, const void *right) {
    uint32_t a = ((const fr_pg_relation *)left)->oid, b = ((const fr_pg_relation *)right)->oid;
    return (a > b) - (a < b);
}

static fr_pg_relation *find_relation(const fr_pg_stream *stream, uint32_t oid) {
    if (stream->relations.count == 0) return NULL;
    return bsearch(&(fr_pg_relation){oid}, stream->relations.items, stream->relations.count,
                   sizeof(fr_pg_relation), compare_relations);
}

static void keep_relation(fr_pg_stream *stream) {
    const fr_pg_event *event = &stream->event;
    fr_pg_relation made = {event->relation, fr_arena_new()};
    FR_EACH (column, event->columns)
        FR_PUSH(made.arena, made.columns,
                {fr_arena_strdup(made.arena, column->name), column->identifies});
    fr_pg_relation *known = find_relation(stream, made.oid);
    if (known) {
        fr_arena_free(known->arena);
        *known = made;
        forget_routes(stream);
        return;
    }
    FR_PUSH(stream->arena, stream->relations, made);
    qsort(stream->relations.items, stream->relations.count, sizeof made, compare_relations);
}

/* A relation is described before its first change, and again after any DDL on it. One that no shard
 * has may be a new shard or partition. */
static fr_code take_relation(fr_pg_stream *stream, fr_error *err) {
    keep_relation(stream);
    FR_TRY(fr_pg_stream_await(stream, err));
    bool changed = false;
    return fr_pg_audit(stream->session, &changed, err);
}

static void truncate_shard(const fr_pg_stream *stream, fr_cdc_shard *shard) {
    size_t emptied = 0;
    FR_EACH (oid, stream->event.truncated) emptied += has_part(shard, *oid);
    if (emptied == 0 || has_passed(stream, shard)) return;
    if (emptied == json_object_size(json_object_get(shard->shape, "parts")))
        fr_cdc_truncate(shard);
    else
        fr_cdc_read_again(shard); /* nothing says which rows were that partition's */
}

static void take_truncate(const fr_pg_stream *stream) {
    fr_arena *arena = fr_arena_new();
    fr_cdc_shards shards = fr_cdc_all_shards(stream->session->cdc, arena);
    FR_EACH (shard, shards) truncate_shard(stream, *shard);
    fr_arena_free(arena);
}

static fr_code take_change(fr_pg_stream *stream, fr_error *err) {
    const fr_pg_event *event = &stream->event;
    fr_pg_relation *relation = find_relation(stream, event->relation);
    if (!relation) return fail_out_of_place("a row of a table that it has not described", err);
    size_t count = relation->columns.count;
    if ((event->has_old && event->old_row.count != count) ||
        (event->kind != FR_PG_DELETE && event->new_row.count != count))
        return fail_out_of_place("a row with other columns than its table", err);
    find_routes(stream, relation);
    FR_EACH (route, relation->routes)
        if (!has_passed(stream, route->shard)) FR_TRY(fr_pg_add_change(stream, route, err));
    return FR_OK;
}

static fr_code move_to(fr_pg_stream *stream, int64_t lsn, fr_error *err) {
    stream->mark = FR_MAX(stream->mark, lsn);
    return fr_cdc_commit(stream->session->cdc, stream->mark, stream->session->witness, err);
}

static fr_code commit(fr_pg_stream *stream, fr_error *err) {
    if (stream->event.lsn <= stream->commit_start)
        return fail_out_of_place("the commit of another transaction", err);
    int64_t end = 0;
    if (stream->read_ahead.count > 0) FR_TRY(fr_pg_find_end(stream->session, false, &end, err));
    FR_EACH (shard, stream->read_ahead) fr_cdc_read_ahead(*shard, end);
    stream->read_ahead.count = 0;
    stream->in_transaction = false;
    return move_to(stream, stream->event.lsn, err);
}

static fr_code take_event(fr_pg_stream *stream, fr_error *err) {
    const fr_pg_event *event = &stream->event;
    if (event->kind == FR_PG_KEEPALIVE) {
        /* This is how the place moves, and the log is let go, while only other tables change. */
        if (!stream->in_transaction) FR_TRY(move_to(stream, event->lsn, err));
        return event->wants_reply ? report(stream, false, err) : FR_OK;
    }
    if (stream->in_transaction == (event->kind == FR_PG_BEGIN))
        return fail_out_of_place("a transaction with no beginning or no end", err);
    switch (event->kind) {
    case FR_PG_BEGIN:
        stream->in_transaction = true;
        stream->is_visible = false;
        stream->commit_start = event->lsn;
        stream->time = event->time;
        stream->xid = event->xid;
        return FR_OK;
    case FR_PG_COMMIT: return commit(stream, err);
    case FR_PG_RELATION: return take_relation(stream, err);
    case FR_PG_TRUNCATE: take_truncate(stream); return FR_OK;
    case FR_PG_REMARK: return FR_OK;
    default: return take_change(stream, err);
    }
}

/* The server fails in the same way each time that it comes to a change older than the publication.
 */
static fr_code explain_end(const fr_pg_session *session, fr_code rc, fr_error *err) {
    if (fr_text_equal(session->log.state, "42704")) return err->code = FR_E_GAP;
    if (rc != FR_OK) return rc;
    fr_error_set(err, FR_E_UNAVAILABLE, -1, NULL, "PostgreSQL at %s stopped sending its log",
                 session->log.where);
    err->retryable = true;
    return FR_E_UNAVAILABLE;
}

fr_code fr_pg_read_log(void *opened, bool *idle, fr_error *err) {
    fr_pg_session *session = opened;
    fr_pg_stream *stream = session->stream;
    if (fr_monotonic() - stream->reported_at > REPORT_INTERVAL) FR_TRY(report(stream, false, err));
    char *message = NULL;
    size_t size = 0;
    bool ended = false;
    fr_code rc = fr_pg_copy_in(&session->log, false, &message, &size, &ended, err);
    if (rc != FR_OK || ended) return explain_end(session, rc, err);
    *idle = !message;
    if (*idle) return FR_OK;
    rc = fr_pg_parse((fr_bytes){message, size}, stream->arena, &stream->event, err);
    if (rc == FR_OK) rc = take_event(stream, err);
    PQfreemem(message);
    return rc;
}
