#include "binder/print_query.h"

#include "binder/print.h"
#include "binder/print_time.h"

typedef struct scene {
    const fr_bind_context *context;
    FR_LIST(fr_capture) captures; /* each table that a scan reads, and then the table it is of */
    fr_cursors cursors;
    fr_micros clock;
    fr_print_hooks hooks;
} scene;

static void note_scan(void *context, fr_rel *rel) {
    scene *at = context;
    if (rel->kind != FR_REL_SCAN) return;
    fr_arena *arena = at->context->arena;
    /* Before the capture, or a purge could slip in between. */
    fr_conn_pin(at->context->conn, rel->table, fr_table_point(rel->table).version);
    FR_PUSH(arena, at->captures, {rel->table});
    FR_PUSH(arena, at->captures, {fr_catalog_by_id(at->context->catalog, rel->object_id)->table});
}

static fr_code go_back(const fr_vetter *vetter, fr_cursor *cursor) {
    int64_t version = -2;
    FR_EACH (read, vetter->versions) {
        if (read->table != cursor->input) continue;
        if (version != -2 && version != read->version)
            return fr_fail(vetter->err, FR_E_UNSUPPORTED, "Ask for each in a query of its own.",
                           "a query on event time cannot read two versions of one table");
        version = read->version;
    }
    if (version < 0) return FR_OK;
    cursor->point.version = version;
    return fr_table_time_at(vetter->context->conn, cursor->input, version, &cursor->time,
                            vetter->err);
}

/* A transaction's own rows have no watermark yet, and its snapshot has no timelines. */
static fr_code check_pins(const fr_vetter *vetter, const fr_table *read, const fr_table *owner) {
    const fr_moment *moment = vetter->context->moment;
    if (!moment) return FR_OK;
    FR_EACH (pin, moment->pins)
        if (pin->table == owner && (pin->rows || read != owner))
            return fr_fail(vetter->err, FR_E_UNSUPPORTED, "Run it after COMMIT.",
                           "this query on event time cannot see a table as the transaction does");
    return FR_OK;
}

static fr_code take_cursors(const fr_vetter *vetter, fr_rel *root, scene *at) {
    const fr_bind_context *context = vetter->context;
    fr_rel_visit(root, note_scan, at);
    at->clock = fr_store_capture(fr_conn_store(context->conn), at->captures.items,
                                 at->captures.count, context->arena);
    for (size_t i = 0; i < at->captures.count; i += 2) {
        const fr_capture *own = &at->captures.items[i], *owner = own + 1;
        fr_cursor cursor = {own->table, own->point, fr_input_time_of(&owner->progress)};
        FR_TRY(check_pins(vetter, own->table, owner->table));
        FR_TRY(go_back(vetter, &cursor));
        FR_PUSH(context->arena, at->cursors, cursor);
    }
    return FR_OK;
}

static bool print_scan(void *context, const fr_rel *scan, fr_sql *sql) {
    const scene *at = context;
    FR_EACH (cursor, at->cursors) {
        if (cursor->input != scan->table) continue;
        fr_table_sql_at(sql, NULL, scan->table, cursor->point.version);
        return true;
    }
    return false;
}

static bool print_waiting(void *context, const fr_rel *rel, fr_sql *sql) {
    const scene *at = context;
    if (!fr_rel_waits(rel)) return false;
    fr_rel at_once = *rel;
    at_once.timing = NULL;
    fr_sql *rows = FR_SQL_NEW(sql->arena, "(");
    fr_print_rel(rows, &at_once, &at->hooks);
    FR_SQL(rows, ")");
    fr_micros watermark = fr_watermark_at(&rel->timing->watermark, &at->cursors, at->clock);
    fr_print_released(sql, rel, rows, fr_all_time_upto(watermark));
    return true;
}

static bool print_clock(void *context, const fr_expr *expr, fr_sql *sql) {
    const scene *at = context;
    if (expr->kind == FR_EXPR_CLOCK) FR_SQL(sql, "%T", at->clock);
    return expr->kind == FR_EXPR_CLOCK;
}

fr_code fr_print_query(const fr_vetter *vetter, const fr_bound_query *query) {
    const fr_bind_context *context = vetter->context;
    const fr_moment *moment = context->moment;
    scene at = {context, .hooks = {&at, print_waiting, print_scan, print_clock}};
    if (moment && moment->cursors.count > 0) {
        at.cursors = moment->cursors;
        at.clock = moment->clock;
    } else {
        FR_TRY(take_cursors(vetter, query->root, &at));
    }
    fr_cols columns = fr_rel_columns(context->arena, query->root);
    fr_splice text = fr_splice_start(context->arena, "", &vetter->out->map);
    fr_sql *sql = fr_splice_insert(&text, 0);
    FR_SQL(sql, "SELECT ");
    for (size_t i = 0; i < columns.count; i++) {
        fr_sql_comma(sql, i);
        FR_SQL(sql, "result.");
        fr_print_col(sql, columns.items[i]);
        FR_SQL(sql, " AS %I", query->fields.items[i].name);
    }
    FR_SQL(sql, " FROM (");
    fr_print_rel(sql, query->root, &at.hooks);
    FR_SQL(sql, ") AS result");
    text.map.earlier = fr_arena_copy(context->arena, &vetter->out->map, sizeof text.map);
    vetter->out->sql = fr_sql_str(sql);
    vetter->out->map = text.map;
    return FR_OK;
}
