/* Resolves one SELECT. Its expressions are first resolved over the FROM clause's columns; then
 * aggregates, windows and UNNEST are lifted out of them in turn, each into a node of its own. */
#include "binder/functions.h"
#include "binder/resolve.h"
#include "binder/typing.h"
#include "core/text.h"

#include <string.h>

typedef struct select_state {
    fr_resolver *r;
    const fr_query *query;
    fr_env *env;
    fr_scope *scope;
    fr_rel *rel;
    fr_cols from_columns;
    bool input_ordered;

    fr_select_items items;
    fr_expr *having, *qualify;
    fr_exprs distinct_on;
    fr_sort_keys order;

    fr_rel *lifting; /* the node that is being filled */

} select_state;

/* Every expression that is evaluated after the grouping. */
static fr_expr_slots late_exprs(select_state *s) {
    fr_arena *arena = s->r->arena;
    fr_expr_slots slots = {0};
    FR_EACH (item, s->items) FR_PUSH(arena, slots, &item->value);
    if (s->having) FR_PUSH(arena, slots, &s->having);
    if (s->qualify) FR_PUSH(arena, slots, &s->qualify);
    FR_EACH (key, s->distinct_on) FR_PUSH(arena, slots, key);
    FR_EACH (key, s->order) FR_PUSH(arena, slots, &key->expr);
    return slots;
}

static bool any_holds(select_state *s, bool (*test)(const fr_expr *expr)) {
    fr_expr_slots slots = late_exprs(s);
    FR_EACH (slot, slots)
        if (fr_expr_holds(s->r->arena, **slot, test)) return true;
    return false;
}

static void lift_all(select_state *s, fr_rel *node, fr_expr_replacer *lift) {
    s->lifting = node;
    fr_expr_slots slots = late_exprs(s);
    FR_EACH (slot, slots) **slot = fr_expr_rewrite(s->r->algebra, **slot, lift, s);
}

static fr_col *find_def(const fr_defs *defs, const fr_expr *expr) {
    FR_EACH (def, *defs)
        if (fr_expr_equal(def->expr, expr)) return def->col;
    return NULL;
}

static fr_col *define_once(fr_resolver *r, fr_defs *defs, fr_expr *expr) {
    fr_col *col = find_def(defs, expr);
    if (col) return col;
    const char *name = expr->col ? expr->col->name : expr->text;
    col = fr_col_new(r->algebra, expr->kind == FR_EXPR_CAST ? NULL : name, NULL);
    FR_PUSH(r->arena, *defs, {col, expr});
    return col;
}

static fr_expr *reference(fr_resolver *r, fr_col *col, const fr_expr *instead_of) {
    fr_expr *column = fr_expr_column(r->algebra, col);
    column->pos = instead_of->pos;
    return column;
}

static bool reads_from_clause(const select_state *s, const fr_expr *expr) {
    fr_cols used = {0};
    fr_expr_columns(s->r->arena, expr, &used);
    FR_EACH (col, used)
        if (fr_cols_has(&s->from_columns, *col)) return true;
    return false;
}

/* The algebra has dropped the subquery's ORDER BY, which such a call would have followed. */
static void check_order_is_unused(const select_state *s, const fr_expr *call) {
    fr_expr bare = {.kind = call->kind, .text = call->text, .window = call->window};
    bool has_order = call->order.count > 0 || (call->window && call->window->order.count > 0);
    if (s->input_ordered && !has_order && !fr_function_only_breaks_ties(call->text) &&
        (fr_expr_facts(&bare) & FR_FACT_ORDER))
        fr_give_up(s->r, call->pos,
                   fr_arena_printf(s->r->arena, "%s() over the order of a subquery", call->text));
}

static fr_expr *lift_grouped(void *context, fr_expr *expr);

static fr_expr *lift_subquery(select_state *s, const fr_expr *expr) {
    fr_resolver *r = s->r;
    fr_defs keys = {0};
    FR_EACH (key, s->lifting->keys)
        if (key->expr->col)
            FR_PUSH(r->arena, keys, {key->expr->col, fr_expr_column(r->algebra, key->col)});
    fr_expr shell = *expr;
    shell.subquery = NULL;
    fr_expr *lifted = fr_expr_rewrite(r->algebra, &shell, lift_grouped, s);
    lifted->subquery = fr_rel_copy(r->algebra, expr->subquery, &keys);
    return lifted;
}

/* In HAVING, outside aggregates, a bare name is an alias unless it is a grouped column. */
static fr_expr *prefer_alias(void *context, fr_expr *expr) {
    const select_state *s = context;
    if (fr_is_aggregate(expr)) return expr;
    if (!expr->col || !expr->text || find_def(&s->lifting->keys, expr)) return NULL;
    const fr_bindings *aliases = &s->scope->aliases;
    for (size_t i = aliases->count; i-- > 0;)
        if (fr_name_equal(aliases->items[i].name, expr->text)) return aliases->items[i].value;
    return NULL;
}

static fr_expr *lift_grouped(void *context, fr_expr *expr) {
    select_state *s = context;
    fr_resolver *r = s->r;
    fr_col *key = find_def(&s->lifting->keys, expr);
    if (key) return reference(r, key, expr);
    if (expr->subquery) return lift_subquery(s, expr);

    if (!fr_is_aggregate(expr)) return NULL;
    fr_expr *call = expr;
    if (expr->kind == FR_EXPR_GROUPING) {
        call = fr_expr_new(r->algebra, FR_EXPR_GROUPING, "grouping", NULL, NULL);
        call->pos = expr->pos;
        FR_EACH (arg, expr->args)
            FR_PUSH(r->arena, call->args, fr_expr_rewrite(r->algebra, *arg, lift_grouped, s));
        if (call->args.count == 0 || reads_from_clause(s, call))
            return fr_give_up(r, expr->pos, "GROUPING() of what is not a key");
    }
    check_order_is_unused(s, call);
    return reference(r, define_once(r, &s->lifting->defs, call), expr);
}

static void add_keys_of_all(select_state *s, fr_rel *aggregate) {
    fr_arena *arena = s->r->arena;
    FR_EACH (item, s->items)
        if (reads_from_clause(s, item->value) &&
            !fr_expr_holds(arena, item->value, fr_is_aggregate) &&
            !fr_expr_holds(arena, item->value, fr_is_window))
            define_once(s->r, &aggregate->keys, item->value);
    if (aggregate->keys.count == 0 && !any_holds(s, fr_is_aggregate))
        fr_give_up(s->r, aggregate->pos, "GROUP BY ALL with nothing to group");
    FR_EACH (item, s->items)
        if (!reads_from_clause(s, item->value) && (fr_expr_facts(item->value) & FR_FACT_VOLATILE))
            fr_give_up(s->r, item->value->pos, "GROUP BY ALL over a random value");
}

static void add_keys(select_state *s, fr_rel *aggregate) {
    fr_resolver *r = s->r;
    const fr_query *query = s->query;
    fr_cols keys = {0};
    FR_EACH (group, query->groups) {
        bool is_ordinal = (*group)->kind == FR_EXPR_CONSTANT;
        int item = is_ordinal ? fr_find_select_item(&s->items, *group) : -1;
        fr_expr *value =
            item >= 0 ? s->items.items[item].value : fr_resolve_expr(r, s->env, *group);
        FR_PUSH(r->arena, keys, define_once(r, &aggregate->keys, value));
    }
    if (query->group_by_all) add_keys_of_all(s, aggregate);
    FR_EACH (key, aggregate->keys)
        if (fr_expr_holds(r->arena, key->expr, fr_is_unnest))
            fr_give_up(r, key->expr->pos, "UNNEST in GROUP BY");
    if (query->group_sets.count < 2) return;
    if (aggregate->keys.count < keys.count)
        fr_give_up(r, aggregate->pos, "grouping sets that name one key in two ways");
    FR_EACH (indexes, query->group_sets) {
        fr_cols set = {0};
        FR_EACH (index, *indexes)
            if (*index < keys.count) fr_cols_add(r->arena, &set, keys.items[*index]);
        FR_PUSH(r->arena, aggregate->sets, set);
    }
}

static void add_aggregate(select_state *s) {
    fr_resolver *r = s->r;
    const fr_query *query = s->query;
    if (query->group_sets.count == 0 && query->groups.count == 0 && !query->group_by_all &&
        !s->having && !any_holds(s, fr_is_aggregate))
        return;
    fr_rel *aggregate = fr_rel_new(r->algebra, FR_REL_AGGREGATE, s->rel, NULL);
    add_keys(s, aggregate);
    fr_defs window_keys = fr_resolve_group_window(r, aggregate);
    s->lifting = aggregate;
    s->having = fr_expr_rewrite(r->algebra, s->having, prefer_alias, s);
    lift_all(s, aggregate, lift_grouped);
    FR_EACH (key, aggregate->keys)
        FR_EACH (value, window_keys)
            if (value->col == key->col) key->expr = value->expr;
    fr_expr_slots slots = late_exprs(s);
    FR_EACH (slot, slots)
        if (reads_from_clause(s, **slot))
            fr_give_up(r, (**slot)->pos, "an expression that matches no key of the GROUP BY");
    if (aggregate->defs.count > 0) aggregate->pos = aggregate->defs.items[0].expr->pos;
    fr_resolve_arrival(r, aggregate);
    fr_resolve_def_types(r, aggregate);
    s->rel = fr_rel_filter(r->algebra, aggregate, s->having);
    s->having = NULL;
    s->input_ordered = false;
}

static fr_expr *lift_window(void *context, fr_expr *expr) {
    select_state *s = context;
    if (!fr_is_window(expr)) return NULL;
    check_order_is_unused(s, expr);
    return reference(s->r, define_once(s->r, &s->lifting->defs, expr), expr);
}

static void add_windows(select_state *s) {
    fr_rel *window = fr_rel_new(s->r->algebra, FR_REL_WINDOW, s->rel, NULL);
    lift_all(s, window, lift_window);
    if (window->defs.count > 0) {
        window->pos = window->defs.items[0].expr->pos;
        window->closes = s->r->closes;
        fr_resolve_def_types(s->r, window);
        s->rel = window;
    }
    s->rel = fr_rel_filter(s->r->algebra, s->rel, s->qualify);
    s->qualify = NULL;
}

static fr_expr *lift_unnest(void *context, fr_expr *expr) {
    select_state *s = context;
    if (!fr_is_unnest(expr)) return NULL;
    if (expr->args.count != 1 || fr_expr_holds(s->r->arena, expr->args.items[0], fr_is_unnest))
        return fr_give_up(s->r, expr->pos, "UNNEST with options, or inside another UNNEST");
    return reference(s->r, define_once(s->r, &s->lifting->defs, expr->args.items[0]), expr);
}

static void add_unnest(select_state *s) {
    fr_resolver *r = s->r;
    if (r->gave_up || !any_holds(s, fr_is_unnest)) return;
    if (fr_spread_structs(r, &s->items) && s->order.count + s->distinct_on.count > 0)
        fr_give_up(r, s->rel->pos, "UNNEST of a struct beside ORDER BY or DISTINCT ON");
    fr_rel *unnest = fr_rel_new(r->algebra, FR_REL_UNNEST, s->rel, NULL);
    lift_all(s, unnest, lift_unnest);
    if (unnest->defs.count == 0) return;
    unnest->pos = unnest->defs.items[0].expr->pos;
    fr_resolve_def_types(r, unnest);
    FR_EACH (def, unnest->defs) {
        const char *element = fr_type_element(r->arena, def->expr->type);
        if (element)
            def->col->type = element;
        else
            fr_give_up(r, unnest->pos, "UNNEST of what is not a list");
    }
    s->rel = unnest;
}

static fr_expr *resolve_key(select_state *s, const fr_expr *key) {
    int item = fr_find_select_item(&s->items, key);
    return item >= 0 ? s->items.items[item].value : fr_resolve_expr(s->r, s->env, key);
}

static void resolve_order(select_state *s) {
    fr_arena *arena = s->r->arena;
    FR_EACH (key, s->query->distinct_on) FR_PUSH(arena, s->distinct_on, resolve_key(s, *key));
    FR_EACH (key, s->query->order) {
        const fr_syntax *syntax = fr_syntax_of(key->expr);
        bool all = syntax->form == FR_FORM_STAR && s->query->order.count == 1 &&
                   syntax->path.count + syntax->star_edits.count + key->expr->args.count == 0;
        for (size_t i = 0; i < (all ? s->items.count : 1); i++) {
            fr_expr *value = all ? s->items.items[i].value : resolve_key(s, key->expr);
            FR_PUSH(arena, s->order, {value, key->descending, key->nulls_first});
        }
    }
}

/* An ORDER BY that picks no rows is dropped, unless it changes which rows there are. */
static void drop_idle_order(select_state *s) {
    const fr_query *query = s->query;
    if (query->limit || query->offset || s->distinct_on.count > 0 || query == s->r->ordered) return;
    bool aggregates = any_holds(s, fr_is_aggregate);
    fr_sort_keys order = s->order;
    s->order = (fr_sort_keys){0};
    FR_EACH (key, order) {
        bool is_item = false;
        FR_EACH (item, s->items) is_item = is_item || item->value == key->expr;
        if (!is_item && fr_expr_holds(s->r->arena, key->expr, fr_is_unnest))
            fr_give_up(s->r, key->expr->pos, "UNNEST in ORDER BY");
    }
    if (aggregates && !any_holds(s, fr_is_aggregate) && query->groups.count == 0)
        fr_give_up(s->r, s->rel->pos, "an aggregate only in ORDER BY");
}

static fr_result add_projection(select_state *s) {
    fr_resolver *r = s->r;
    const fr_query *query = s->query;
    fr_result result = {.ordered = s->input_ordered || query->order.count > 0};
    fr_rel *project = fr_rel_new(r->algebra, FR_REL_PROJECT, s->rel, NULL);
    fr_cols shown = {0};
    FR_EACH (item, s->items) {
        fr_col *col = fr_col_new(r->algebra, item->name, NULL);
        FR_PUSH(r->arena, project->defs, {col, item->value});
        FR_PUSH(r->arena, shown, col);
        FR_PUSH(r->arena, result.names, item->name);
    }
    FR_EACH (key, s->distinct_on) *key = reference(r, define_once(r, &project->defs, *key), *key);
    FR_EACH (key, s->order)
        key->expr = reference(r, define_once(r, &project->defs, key->expr), key->expr);
    fr_resolve_def_types(r, project);
    bool has_extra = project->defs.count > shown.count;
    result.rel = project;
    if (query->distinct) {
        if (has_extra && s->distinct_on.count == 0)
            fr_give_up(r, project->pos, "DISTINCT with ORDER BY on a column that it leaves out");
        result.rel = fr_rel_new(r->algebra, FR_REL_DISTINCT, project, NULL);
        result.rel->on = s->distinct_on;
        if (s->distinct_on.count > 0) result.rel->order = s->order;
    }
    bool picks_rows = query->limit || query->offset || s->distinct_on.count > 0;
    if (picks_rows && s->input_ordered && s->order.count == 0)
        fr_give_up(r, project->pos, "LIMIT or DISTINCT ON over the order of a subquery");
    result.rel = fr_resolve_limit(r, s->env, query, result.rel, s->order);
    if (has_extra) result.rel = fr_rel_keep(r->algebra, result.rel, &shown);
    return result;
}

fr_result fr_resolve_select(fr_resolver *r, const fr_env *env, const fr_query *query) {
    fr_source_rows source = fr_resolve_from(r, env, query->from);
    select_state s = {.r = r,
                      .query = query,
                      .env = fr_arena_copy(r->arena, env, sizeof *env),
                      .scope = FR_ARENA_NEW(r->arena, fr_scope),
                      .from_columns = fr_rel_columns(r->arena, source.rel),
                      .input_ordered = source.ordered};
    *s.scope = (fr_scope){.outer = env->scope, .columns = source.bindings};
    s.env->scope = s.scope;
    s.items = fr_resolve_select_list(r, s.env, s.scope, &query->select);
    s.rel = fr_rel_filter(r->algebra, source.rel, fr_resolve_expr(r, s.env, query->where));
    s.having = fr_resolve_expr(r, s.env, query->having);
    s.qualify = fr_resolve_expr(r, s.env, query->qualify);
    resolve_order(&s);
    drop_idle_order(&s);
    add_aggregate(&s);
    if (any_holds(&s, fr_is_group_window))
        fr_refuse_query(r, s.rel->pos, "this window is not the one in GROUP BY",
                        "Repeat there the same time column and lengths, as in GROUP BY "
                        "TUMBLE(event_time, INTERVAL '1' MINUTE).");
    add_windows(&s);
    add_unnest(&s);
    return add_projection(&s);
}
