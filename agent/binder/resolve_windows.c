/* Finds the windows that language/window_syntax.c has written, in FROM and in GROUP BY. */
#include "binder/resolve.h"

#include "binder/event_time.h"
#include "core/text.h"

enum { BOUNDS = 3, GROUP_ARGUMENTS = 5 };

static fr_rel *new_windows(fr_resolver *r, fr_rel *input, const fr_windows *windows, fr_col *time,
                           int32_t pos) {
    fr_rel *rel = fr_rel_new(r->algebra, FR_REL_TIME_WINDOWS, input, NULL);
    rel->pos = pos;
    rel->closes = r->closes;
    rel->windows = fr_arena_copy(r->arena, windows, sizeof *windows);
    rel->times[0].time = fr_expr_column(r->algebra, time);
    for (size_t i = 0; i < BOUNDS; i++)
        FR_PUSH(r->arena, rel->columns,
                fr_col_new(r->algebra, fr_shown_window_names[i],
                           i == 2 && fr_time_is_zoned(time) ? time->type : "TIMESTAMP"));
    return rel;
}

static const fr_from *events_under(const fr_query *query, fr_windows *windows) {
    for (const fr_from *from = query->from; from && from->query; from = from->query->from) {
        if (fr_windows_from_alias(from->alias, windows)) return from;
        if (!fr_text_equal(from->alias, FR_WINDOW_LAYER)) break;
    }
    return NULL;
}

static bool is_replaced(const char *name) {
    if (!name) return false;
    for (size_t i = 0; i < BOUNDS; i++)
        if (fr_name_equal(name, fr_shown_window_names[i])) return true;
    return fr_text_starts(name, FR_WINDOW_PREFIX);
}

bool fr_resolve_windows(fr_resolver *r, const fr_env *env, const fr_query *query, fr_result *out,
                        fr_cols *shown) {
    fr_windows windows;
    const fr_from *from = events_under(query, &windows);
    if (!from) return false;
    int32_t pos = fr_env_pos(env, from->pos);
    fr_result events = fr_resolve_query(r, env, from->query);
    *out = (fr_result){events.rel};
    if (r->gave_up) return true;
    fr_cols columns = fr_rel_columns(r->arena, events.rel);
    fr_col *time = NULL;
    fr_exprs keys = {0};
    for (size_t i = 0; i < events.names.count; i++) {
        const char *name = events.names.items[i];
        fr_col *col = columns.items[i];
        if (!is_replaced(name)) {
            FR_PUSH(r->arena, *shown, col);
            FR_PUSH(r->arena, out->names, name);
            continue;
        }
        /* The events' own column will do, and is the one that GROUP BY and messages name. */
        const fr_defs *defs = &events.rel->defs;
        for (size_t j = i; i < defs->count && j-- > 0;)
            if (fr_expr_equal(defs->items[j].expr, defs->items[i].expr)) col = columns.items[j];
        if (fr_text_equal(name, FR_WINDOW_AT)) time = col;
        if (fr_text_starts(name, FR_WINDOW_KEY))
            FR_PUSH(r->arena, keys, fr_expr_column(r->algebra, col));
    }
    if (!time) {
        fr_give_up(r, pos, "an alias that is freshet's own");
        return true;
    }
    if (fr_text_equal(time->name, FR_WINDOW_AT)) time->name = "its time";
    out->rel = new_windows(r, events.rel, &windows, time, pos);
    out->rel->partition = keys;
    for (size_t i = 0; i < BOUNDS; i++) {
        FR_PUSH(r->arena, *shown, out->rel->columns.items[i]);
        FR_PUSH(r->arena, out->names, fr_shown_window_names[i]);
    }
    return true;
}

static bool is_call(const fr_expr *expr, const char *name) {
    return expr->kind == FR_EXPR_CALL && fr_text_equal(expr->text, name);
}

bool fr_is_group_window(const fr_expr *expr) {
    return is_call(expr, FR_WINDOW_GROUP) && expr->args.count == GROUP_ARGUMENTS;
}

static fr_windows windows_of(const fr_expr *call) {
    int64_t numbers[GROUP_ARGUMENTS] = {0};
    for (size_t i = 1; i < GROUP_ARGUMENTS; i++) {
        const fr_expr *number = call->args.items[i];
        while (number->kind == FR_EXPR_CAST) number = number->args.items[0];
        (void)fr_parse_int(number->text, &numbers[i]);
    }
    return (fr_windows){(int)numbers[1], numbers[2], numbers[3], numbers[4]};
}

/* Has the input of `aggregate` compute the value, unless it is a column of it already. */
static fr_col *as_column(fr_resolver *r, fr_rel *aggregate, fr_expr *value, const char *name) {
    if (value->col) return value->col;
    fr_resolve_types(r, &(fr_exprs){.items = &value, .count = 1}, value->pos);
    fr_cols columns = fr_rel_columns(r->arena, aggregate->inputs.items[0]);
    fr_rel *project = fr_rel_keep(r->algebra, aggregate->inputs.items[0], &columns);
    fr_col *col = fr_col_new(r->algebra, name, value->type);
    FR_PUSH(r->arena, project->defs, {col, value});
    aggregate->inputs.items[0] = project;
    return col;
}

fr_defs fr_resolve_group_window(fr_resolver *r, fr_rel *aggregate) {
    fr_algebra *algebra = r->algebra;
    fr_defs bounds = {0};
    fr_expr *call = NULL;
    fr_col *own = NULL;
    FR_EACH (key, aggregate->keys) {
        if (!fr_is_group_window(key->expr)) continue;
        if (call)
            fr_refuse_query(r, key->expr->pos, "a GROUP BY can have only one window",
                            "Put the other in a query of its own, and join the two.");
        call = key->expr;
        own = key->col;
    }
    if (!call || r->gave_up) return bounds;
    r->needs_algebra = true;
    fr_windows windows = windows_of(call);
    fr_col *time = as_column(r, aggregate, call->args.items[0], "its time");
    fr_exprs partition = {0};
    FR_EACH (key, aggregate->keys) {
        if (key->col == own || windows.kind != FR_WINDOWS_SESSION) continue;
        FR_PUSH(r->arena, partition,
                fr_expr_column(algebra, as_column(r, aggregate, key->expr, key->col->name)));
    }
    fr_rel *rel = new_windows(r, aggregate->inputs.items[0], &windows, time, call->pos);
    rel->partition = partition;
    aggregate->inputs.items[0] = rel;

    static const char *const functions[] = {FR_WINDOW_GROUP_START, FR_WINDOW_GROUP_END,
                                            FR_WINDOW_GROUP_TIME};
    for (size_t i = 0; i < BOUNDS; i++) {
        fr_col *col = fr_col_new(algebra, fr_shown_window_names[i], NULL);
        FR_PUSH(r->arena, aggregate->keys,
                {col, fr_expr_new(algebra, FR_EXPR_CALL, functions[i], call, NULL)});
        FR_PUSH(r->arena, bounds, {col, fr_expr_column(algebra, rel->columns.items[i])});
        FR_EACH (set, aggregate->sets) FR_PUSH(r->arena, *set, col);
    }
    FR_PUSH(r->arena, bounds, {own, fr_expr_column(algebra, rel->columns.items[2])});
    size_t next = 0;
    for (const fr_def *key = aggregate->keys.items; next < partition.count; key++)
        if (key->col != own) FR_PUSH(r->arena, bounds, {key->col, partition.items[next++]});
    return bounds;
}
