/* Resolves joins: lateral references, ON, USING and NATURAL. */
#include "binder/resolve.h"

static const fr_env *env_with(fr_resolver *r, const fr_env *env, fr_bindings columns) {
    fr_scope *scope = FR_ARENA_NEW(r->arena, fr_scope);
    *scope = (fr_scope){.outer = env->scope, .columns = columns};
    fr_env *inner = fr_arena_copy(r->arena, env, sizeof *env);
    inner->scope = scope;
    return inner;
}

static fr_strings shared_names(fr_resolver *r, const fr_source_rows *left,
                               const fr_source_rows *right, int32_t pos) {
    fr_strings names = {0};
    FR_EACH (binding, left->bindings) {
        if (binding->qualified_only || binding->synonym) continue;
        if (!binding->name) {
            fr_give_up(r, pos, "a NATURAL join of columns that have no names");
            break;
        }
        const fr_binding *other = fr_find_binding(&right->bindings, NULL, binding->name);
        if (other && !other->synonym) FR_PUSH(r->arena, names, binding->name);
    }
    return names;
}

static void add_members(fr_arena *arena, fr_binding *merged, const fr_binding *side) {
    if (side->merged.count == 0) FR_PUSH(arena, merged->merged, side->value);
    FR_EACH (member, side->merged) FR_PUSH(arena, merged->merged, *member);
}

/* The pair becomes one column, which takes the left one's place in a star. */
static void merge_pair(fr_resolver *r, fr_rel *join, fr_bindings *left, fr_bindings *right,
                       const char *name, const char *comparison) {
    fr_binding *a = (fr_binding *)fr_find_binding(left, NULL, name);
    fr_binding *b = (fr_binding *)fr_find_binding(right, NULL, name);
    if (!a || !b || a->synonym || b->synonym) {
        fr_give_up(r, join->pos, "USING with a name that the engine made up");
        return;
    }

    join->condition =
        fr_expr_and(r->algebra, join->condition,
                    fr_expr_new(r->algebra, FR_EXPR_COMPARE, comparison, a->value, b->value));
    if (join->join == FR_JOIN_SEMI || join->join == FR_JOIN_ANTI) return;
    fr_binding merged = {.name = a->name, .value = a->value};
    if (join->join == FR_JOIN_RIGHT) merged.value = b->value;
    add_members(r->arena, &merged, a);
    add_members(r->arena, &merged, b);
    if (join->join == FR_JOIN_FULL) {
        merged.value = fr_expr_new(r->algebra, FR_EXPR_CALL, "coalesce", NULL, NULL);
        merged.value->args = merged.merged;
    }
    a->qualified_only = b->qualified_only = true;
    fr_bindings all = {0};
    FR_EACH (binding, *left) {
        if (binding == a) FR_PUSH(r->arena, all, merged);
        FR_PUSH(r->arena, all, *binding);
    }
    *left = all;
}

static bool reads_any(fr_resolver *r, const fr_rel *reader, const fr_rel *other) {
    fr_cols outer = {0}, columns = fr_rel_columns(r->arena, other);
    fr_rel_outer_columns(r->arena, reader, &outer);
    FR_EACH (col, outer)
        if (fr_cols_has(&columns, *col)) return true;
    return false;
}

static bool is_bare_unnest(const fr_rel *rel) {
    if (rel->kind != FR_REL_UNNEST) return false;
    const fr_rel *input = rel->inputs.items[0];
    return input->kind == FR_REL_VALUES && input->columns.count == 0 && input->rows.count == 1;
}

fr_source_rows fr_resolve_join(fr_resolver *r, const fr_env *env, const fr_from *from) {
    fr_source_rows left = fr_resolve_from(r, env, from->left);
    fr_source_rows right = fr_resolve_from(r, env_with(r, env, left.bindings), from->right);
    fr_rel *join = fr_rel_new(r->algebra, FR_REL_JOIN, left.rel, right.rel);
    fr_source_rows rows = {.rel = join, .ordered = left.ordered || right.ordered};
    if (r->gave_up) return rows;
    join->pos = from->pos >= 0 && from->condition ? fr_env_pos(env, from->pos) : right.rel->pos;
    join->join = from->join;
    join->asof = from->asof;
    join->closes = r->closes;
    join->lateral = reads_any(r, right.rel, left.rel);

    fr_strings names = from->natural ? shared_names(r, &left, &right, join->pos) : from->using;
    for (size_t i = 0; i < names.count; i++)
        merge_pair(r, join, &left.bindings, &right.bindings, names.items[i],
                   from->asof && i + 1 == names.count ? ">=" : "=");
    FR_EACH (binding, left.bindings) FR_PUSH(r->arena, rows.bindings, *binding);
    FR_EACH (binding, right.bindings) FR_PUSH(r->arena, rows.bindings, *binding);
    if (from->condition)
        join->condition = fr_resolve_expr(r, env_with(r, env, rows.bindings), from->condition);
    if (from->join == FR_JOIN_SEMI || from->join == FR_JOIN_ANTI) rows.bindings = left.bindings;
    if (from->condition && !r->gave_up) fr_resolve_as_of(r, &rows);

    if (from->join == FR_JOIN_INNER && !from->asof && join->lateral && is_bare_unnest(right.rel)) {
        right.rel->inputs.items[0] = left.rel;
        rows.rel = fr_rel_filter(r->algebra, right.rel, join->condition);
    }
    return rows;
}
