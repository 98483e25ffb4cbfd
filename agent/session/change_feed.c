#include "session/change_feed.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binder/lookup.h"
#include "core/text.h"
#include "session/readers.h"
#include "session/state.h"
#include "store/changes.h"
#include "store/job.h"
#include "store/progress.h"
#include "store/spool.h"

enum { ROWS_IN_A_PAGE = 8192 };

static const char *const restart_hint =
    "Start again with ?snapshot=true. The table's 'time-travel' says how long versions are held.";

struct fr_change_feed {
    fr_agent *agent;
    fr_conn *conn;
    const fr_catalog *catalog; /* keeps `object` and its table */
    const fr_object *object;
    char history[17];
    int64_t version; /* pinned; what has been read or spooled goes up to it */
    bool wants_snapshot, is_new_shape;
    int64_t spooled, taken;
    uint64_t seen;
};

static fr_code find_table(fr_change_feed *feed, const char *name, fr_arena *arena, fr_error *err) {
    FR_EACH (each, feed->catalog->objects) {
        const fr_object *object = *each;
        const char *whole = fr_arena_printf(arena, "%s.%s", object->schema, object->name);
        if (!fr_name_equal(fr_object_label(arena, object), name) && !fr_name_equal(whole, name))
            continue;
        if (fr_catalog_find(feed->catalog, FR_OBJECT_TABLE, object->schema, object->name) != object)
            continue;
        feed->object = object;
        if (object->table && !fr_text_equal(fr_connector_role(object), "sink")) return FR_OK;
        return fr_fail(err, FR_E_INVALID, "Follow a dynamic table with the same query.",
                       "%s is a %s, which has no versions here", name,
                       object->table ? "sink" : "view");
    }
    const char *near = fr_lookup_nearest(feed->catalog, FR_OBJECT_TABLE, name, arena);
    return fr_fail(err, FR_E_NOT_FOUND,
                   near ? fr_arena_printf(arena, "Did you mean %s?", near)
                        : "SHOW TABLES lists the tables.",
                   "table %.200s does not exist", name);
}

static void name_history(fr_change_feed *feed) {
    const int64_t parts[] = {fr_store_history(feed->agent->store), feed->object->created_at,
                             fr_table_id(feed->object->table)};
    snprintf(feed->history, sizeof feed->history, "%016" PRIx64,
             fr_hash(FR_HASH_START, parts, sizeof parts));
}

static void hold(fr_change_feed *feed, int64_t version) {
    fr_table_pin(feed->object->table, version);
    if (feed->version >= 0) fr_table_unpin(feed->object->table, feed->version);
    feed->version = version;
}

static fr_code find_start(fr_change_feed *feed, const char *since, fr_error *err) {
    fr_table *table = feed->object->table;
    if (!since) { /* a purge can overtake only a version that is no longer the latest */
        do hold(feed, fr_table_point(table).version);
        while (feed->version < fr_table_oldest_version(table));
        return FR_OK;
    }
    const char *colon = strchr(since, ':'), *name = feed->object->name;
    int64_t version = 0;
    if (!fr_parse_int(colon ? colon + 1 : since, &version) || version < 0)
        return fr_fail(err, FR_E_INVALID, "Give a version, or a cursor from an earlier reply.",
                       "since cannot be \"%.100s\"", since);
    if (colon &&
        ((size_t)(colon - since) != strlen(feed->history) || !fr_text_starts(since, feed->history)))
        return fr_fail(err, FR_E_GAP, restart_hint,
                       "this cursor is not of %s as it is now: it has been replaced or restored",
                       name);
    hold(feed, version);
    int64_t oldest = fr_table_oldest_version(table), latest = fr_table_point(table).version;
    if (version >= oldest && version <= latest) return FR_OK;
    return fr_fail(err, FR_E_GAP, restart_hint,
                   "version %" PRId64 " of %s is not held: it has %" PRId64 " to %" PRId64, version,
                   name, oldest, latest);
}

fr_code fr_change_feed_open(fr_agent *agent, const fr_change_request *request, fr_change_feed **out,
                            fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_change_feed *feed = FR_NEW(fr_change_feed);
    *feed = (fr_change_feed){.agent = agent,
                             .catalog = fr_catalog_acquire(agent->store),
                             .version = -1,
                             .wants_snapshot = request->snapshot,
                             .is_new_shape = true};
    fr_code rc = find_table(feed, request->table, arena, err);
    if (rc == FR_OK) name_history(feed);
    if (rc == FR_OK) rc = find_start(feed, request->since, err);
    if (rc == FR_OK) rc = fr_conn_open(agent->store, &feed->conn, err);
    if (rc != FR_OK) fr_change_feed_close(feed);
    *out = rc == FR_OK ? feed : NULL;
    fr_arena_free(arena);
    return rc;
}

void fr_change_feed_close(fr_change_feed *feed) {
    if (!feed) return;
    if (feed->version >= 0) fr_table_unpin(feed->object->table, feed->version);
    fr_conn_close(feed->conn);
    fr_catalog_release(feed->catalog);
    free(feed);
}

const char *fr_change_feed_history(const fr_change_feed *feed) {
    return feed->history;
}

void fr_change_feed_cancel(fr_change_feed *feed) {
    fr_conn_cancel(feed->conn);
}

static bool has_news(const fr_change_feed *feed) {
    return feed->is_new_shape || feed->taken < feed->spooled ||
           fr_table_point(feed->object->table).version > feed->version ||
           !fr_object_is_current(feed->agent->store, feed->object);
}

bool fr_change_feed_wait(fr_change_feed *feed, fr_micros longest) {
    for (fr_micros until = fr_monotonic() + longest; !has_news(feed);) {
        if (fr_monotonic() >= until) return false;
        feed->seen =
            fr_store_wait_for_change(feed->agent->store, feed->seen, until - fr_monotonic());
    }
    return true;
}

static fr_code follow_catalog(fr_change_feed *feed, fr_error *err) {
    const fr_catalog *catalog = fr_catalog_acquire(feed->agent->store);
    const fr_object *now = fr_catalog_by_id(catalog, feed->object->id);
    if (!now || now->table != feed->object->table) {
        fr_catalog_release(catalog);
        return fr_fail(err, FR_E_GAP, now ? restart_hint : NULL, "%s has been %s",
                       feed->object->name, now ? "replaced" : "dropped");
    }
    feed->is_new_shape |= !fr_same_columns(now, feed->object);
    fr_catalog_release(feed->catalog);
    feed->catalog = catalog;
    feed->object = now;
    return FR_OK;
}

static const fr_sql *snapshot_sql(const fr_change_feed *feed, fr_arena *arena) {
    fr_sql *sql = FR_SQL_NEW(arena, "SELECT ");
    FR_EACH (column, feed->object->columns) FR_SQL(sql, "%I, ", column->name);
    FR_SQL(sql, "'INSERT' AS __change_type, %D::BIGINT AS __commit_version FROM ", feed->version);
    fr_table_sql_at(sql, NULL, feed->object->table, feed->version);
    return sql;
}

static const fr_sql *changes_sql(const fr_change_feed *feed, int64_t to, fr_arena *arena) {
    fr_sql *sql = FR_SQL_NEW(arena, "SELECT * EXCLUDE (__commit_timestamp) FROM ");
    fr_changes_sql(sql, feed->object, feed->version, to);
    return sql;
}

static fr_code select_rows(const fr_change_feed *feed, const fr_sql *select, fr_arena *arena,
                           fr_rows *out, fr_error *err) {
    return fr_conn_select(feed->conn, select, feed->agent->config.most_result_bytes, arena, out,
                          err);
}

/* Most ranges are small, and are read at once. A larger one goes to the spool. */
static fr_code read_range(fr_change_feed *feed, fr_arena *arena, fr_rows *out, fr_error *err) {
    FR_TRY(follow_catalog(feed, err));
    bool is_start = feed->wants_snapshot;
    int64_t to = is_start ? feed->version : fr_table_point(feed->object->table).version;
    const fr_sql *select = is_start ? snapshot_sql(feed, arena) : changes_sql(feed, to, arena);
    FR_TRY(select_rows(feed, FR_SQL_NEW(arena, "%S LIMIT %d", select, ROWS_IN_A_PAGE + 1), arena,
                       out, err));
    feed->spooled = feed->taken = 0;
    if (out->count > ROWS_IN_A_PAGE) FR_TRY(fr_spool_fill(feed->conn, select, &feed->spooled, err));
    feed->wants_snapshot = false;
    hold(feed, to);
    return FR_OK;
}

static fr_code read_spooled(fr_change_feed *feed, fr_arena *arena, fr_rows *out, fr_error *err) {
    FR_TRY(select_rows(
        feed,
        FR_SQL_NEW(arena, "SELECT * EXCLUDE (" FR_SPOOL_PLACE ") FROM %S ORDER BY " FR_SPOOL_PLACE,
                   fr_spool_page(arena, feed->taken, ROWS_IN_A_PAGE)),
        arena, out, err));
    feed->taken += (int64_t)out->count;
    return feed->taken == feed->spooled ? fr_spool_clear(feed->conn, err) : FR_OK;
}

fr_code fr_change_feed_read(fr_change_feed *feed, fr_arena *arena, fr_change_page *out,
                            fr_error *err) {
    *out = (fr_change_page){0};
    if (feed->taken == feed->spooled) {
        fr_code rc = read_range(feed, arena, &out->rows, err);
        /* A column can be dropped between the look at the catalog and the query. */
        if (rc != FR_OK && !fr_object_is_current(feed->agent->store, feed->object))
            rc = read_range(feed, arena, &out->rows, err);
        FR_TRY(rc);
    }
    if (feed->taken < feed->spooled) FR_TRY(read_spooled(feed, arena, &out->rows, err));
    out->is_new_shape = feed->is_new_shape;
    out->reached = feed->taken == feed->spooled ? feed->version : -1;
    feed->is_new_shape = false;
    return FR_OK;
}
