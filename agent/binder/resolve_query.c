/* Resolves whole queries: CTEs, recursion, set operations and LIMIT. */
#include "binder/functions.h"
#include "binder/passage.h"
#include "binder/print.h"
#include "binder/resolve.h"
#include "core/text.h"

#include <assert.h>

/* A CTE is written out at each use, so a chain of them can double at every link. */
enum { MOST_COLUMNS = 50000 };

static fr_result no_result(fr_resolver *r) {
    return (fr_result){.rel = fr_one_row(r)};
}

/* The text of a view has an OFFSET 0 after each DISTINCT ON: see fence.h. */
static bool keeps_every_row(const fr_query *query) {
    const fr_expr *offset = query->offset;
    return !query->limit &&
           (!offset || (offset->kind == FR_EXPR_CONSTANT && fr_text_equal(offset->text, "0")));
}

fr_rel *fr_resolve_limit(fr_resolver *r, const fr_env *env, const fr_query *query, fr_rel *input,
                         fr_sort_keys order) {
    if (keeps_every_row(query) && query != r->ordered) return input;
    fr_rel *limit = fr_rel_new(r->algebra, FR_REL_LIMIT, input, NULL);
    limit->order = order;
    const fr_expr *written[] = {query->limit, query->offset};
    fr_expr **values[] = {&limit->limit, &limit->offset};
    for (size_t i = 0; i < FR_COUNT(values); i++) {
        fr_expr *value = fr_resolve_expr(r, env, written[i]);
        if (!value || (value->kind == FR_EXPR_CONSTANT && fr_text_equal(value->text, "NULL")))
            continue;
        fr_cols columns = {0};
        fr_expr_columns(r->arena, value, &columns);
        if (columns.count > 0 ||
            (fr_expr_facts(value) & (FR_FACT_SUBQUERY | FR_FACT_CLOCK | FR_FACT_VOLATILE)))
            fr_give_up(r, value->pos, "a LIMIT or OFFSET that is not a constant");
        limit->pos = value->pos;
        *values[i] = value;
    }
    return limit;
}

typedef FR_LIST(fr_result) results;

static int find_name(const fr_strings *names, const char *name) {
    for (size_t i = 0; i < names->count; i++)
        if (names->items[i] && fr_name_equal(names->items[i], name)) return (int)i;
    return -1;
}

/* For each operand, its column for each of the result's; NULL where BY NAME finds none. */
static fr_cols aligned_columns(fr_resolver *r, const fr_result *operand, const fr_strings *names) {
    fr_cols columns = fr_rel_columns(r->arena, operand->rel), aligned = {0};
    if (!names) return columns;
    FR_EACH (name, *names) {
        int found = find_name(&operand->names, *name);
        FR_PUSH(r->arena, aligned, found >= 0 ? columns.items[found] : NULL);
    }
    return aligned;
}

static fr_rel *cast_columns(fr_resolver *r, fr_rel *input, const fr_cols *from, const fr_cols *to) {
    fr_cols own = fr_rel_columns(r->arena, input);
    fr_rel *project = fr_rel_new(r->algebra, FR_REL_PROJECT, input, NULL);
    bool needed = false;
    for (size_t i = 0; i < to->count && i < from->count; i++) {
        const fr_col *target = to->items[i];
        fr_col *source = from->items[i];
        fr_expr *value =
            source ? fr_expr_column(r->algebra, source) : fr_expr_constant(r->algebra, "NULL");
        if (!source || !fr_text_equal(source->type, target->type)) {
            value = fr_expr_new(r->algebra, FR_EXPR_CAST, target->type, value, NULL);
            value->type = target->type;
        }
        needed = needed || !value->col || i >= own.count || own.items[i] != source;
        FR_PUSH(r->arena, project->defs,
                {fr_col_new(r->algebra, target->name, target->type), value});
    }
    return needed ? project : input;
}

/* The types that the engine would give a union of such columns. */
static fr_fields common_types(fr_resolver *r, const fr_cols *operands, size_t count, int32_t pos) {
    fr_fields first = {0};
    bool same = true;
    fr_sql select = fr_sql_start(r->arena);
    for (size_t i = 0; i < count; i++) {
        FR_SQL(&select, "%VSELECT ", i ? " UNION ALL " : "");
        for (size_t j = 0; j < operands[i].count; j++) {
            const char *type = operands[i].items[j] ? operands[i].items[j]->type : "\"NULL\"";
            FR_SQL(&select, "%VCAST(NULL AS %V)", j ? ", " : "", type);
            if (i == 0) FR_PUSH(r->arena, first, {.type = type});
            same = same && j < first.count && fr_text_equal(first.items[j].type, type);
        }
    }
    return same ? first : fr_resolve_describe(r, &select, pos);
}

static fr_strings all_names(fr_resolver *r, const results *operands) {
    fr_strings names = {0};
    FR_EACH (operand, *operands) {
        FR_EACH (name, operand->names) {
            if (!*name)
                fr_give_up(r, operand->rel->pos, "UNION BY NAME of a column that has no name");
            else if (find_name(&names, *name) < 0)
                FR_PUSH(r->arena, names, *name);
        }
    }
    return names;
}

static fr_result combine(fr_resolver *r, const fr_query *query, const results *operands) {
    assert(operands->count >= 2 && operands->items);
    fr_rel *set = fr_rel_new(r->algebra, FR_REL_SET, NULL, NULL);
    fr_result result = {set, query->by_name ? all_names(r, operands) : operands->items[0].names};
    if (r->gave_up) return no_result(r);
    set->pos = operands->items[operands->count - 1].rel->pos;
    set->set = query->set;
    set->all = query->all;
    fr_cols *columns = fr_arena_alloc(r->arena, operands->count, sizeof(fr_cols));
    for (size_t i = 0; i < operands->count; i++)
        columns[i] = aligned_columns(r, &operands->items[i], query->by_name ? &result.names : NULL);
    fr_fields types = common_types(r, columns, operands->count, set->pos);
    for (size_t i = 0; i < types.count && i < result.names.count; i++)
        FR_PUSH(r->arena, set->columns,
                fr_col_new(r->algebra, result.names.items[i], types.items[i].type));
    for (size_t i = 0; i < operands->count; i++) {
        FR_PUSH(r->arena, set->inputs,
                cast_columns(r, operands->items[i].rel, &columns[i], &set->columns));
        result.ordered = result.ordered || operands->items[i].ordered;
    }
    return result;
}

static fr_sort_keys order_of_set(fr_resolver *r, const fr_env *env, const fr_query *query,
                                 const fr_result *result) {
    fr_select_items items = {0};
    for (size_t i = 0; i < result->rel->columns.count && i < result->names.count; i++)
        FR_PUSH(r->arena, items,
                {.name = result->names.items[i],
                 .value = fr_expr_column(r->algebra, result->rel->columns.items[i])});
    fr_sort_keys order = {0};
    FR_EACH (key, query->order) {
        bool all = fr_syntax_of(key->expr)->form == FR_FORM_STAR;
        int found = fr_find_select_item(&items, key->expr);
        if (!all && found < 0)
            fr_give_up(r, fr_env_pos(env, key->expr->pos),
                       "ORDER BY an expression after a set operation");
        for (size_t i = 0; i < items.count; i++)
            if (all || (int)i == found)
                FR_PUSH(r->arena, order, {items.items[i].value, key->descending, key->nulls_first});
    }
    return order;
}

static fr_result resolve_set(fr_resolver *r, const fr_env *env, const fr_query *query) {
    results operands = {0};
    FR_EACH (operand, query->operands)
        FR_PUSH(r->arena, operands, fr_resolve_query(r, env, *operand));
    if (operands.count < 2 || query->distinct) fr_give_up(r, -1, "this set operation");
    if (r->gave_up) return no_result(r);
    fr_result result = combine(r, query, &operands);
    if (query->limit || query->offset || query == r->ordered) {
        if (result.ordered && query->order.count == 0)
            fr_give_up(r, result.rel->pos, "LIMIT over the order of a subquery");
        result.rel =
            fr_resolve_limit(r, env, query, result.rel, order_of_set(r, env, query, &result));
    }
    result.ordered = result.ordered || query->order.count > 0;
    return result;
}

static const fr_env *with_ctes(fr_resolver *r, const fr_env *env, const fr_query *query) {
    FR_EACH (cte, query->ctes) {
        fr_cte_link *link = FR_ARENA_NEW(r->arena, fr_cte_link);
        *link = (fr_cte_link){.next = env->ctes, .cte = cte, .env = env};
        fr_env *inner = fr_arena_copy(r->arena, env, sizeof *env);
        inner->ctes = link;
        env = inner;
    }
    return env;
}

fr_result fr_resolve_query(fr_resolver *r, const fr_env *env, const fr_query *query) {
    if (query->construct) fr_give_up(r, fr_env_pos(env, -1), query->construct);
    if (r->algebra->columns > MOST_COLUMNS) fr_give_up(r, -1, "a query of this size");
    if (r->gave_up) return no_result(r);
    env = with_ctes(r, env, query);
    return query->kind == FR_QUERY_SELECT ? fr_resolve_select(r, env, query)
                                          : resolve_set(r, env, query);
}

static bool names_a_cte(const fr_env *env, const fr_tokens *tokens) {
    for (const fr_cte_link *link = env->ctes; link; link = link->next)
        FR_EACH (token, *tokens)
            if (fr_name_equal(token->text, link->cte->name)) return true;
    return false;
}

fr_result fr_resolve_part(fr_resolver *r, const fr_env *env, const fr_query *query,
                          const char *text) {
    if (r->gave_up) return no_result(r);
    fr_result result = fr_resolve_query(r, env, query);
    fr_tokens tokens;
    fr_error ignored;
    if (!r->gave_up || !text || env->variables || r->algebra->columns > MOST_COLUMNS ||
        fr_lex(text, r->arena, &tokens, &ignored) != FR_OK || names_a_cte(env, &tokens))
        return result;
    /* A collation would not survive being stored, so it takes the whole query with it. */
    FR_EACH (token, tokens)
        if (fr_token_is(token, "COLLATE") || fr_text_equal(r->gave_up, "COLLATE")) return result;
    fr_resolve_as_opaque(r, text, env->schema, &result);
    return result;
}

/* The tree does not say where a CTE is, so look for the one `name [(columns)] AS (`. */
static const char *cte_text(fr_resolver *r, const fr_cte_link *link) {
    fr_tokens tokens;
    fr_error ignored;
    const char *text = link->env->text, *found = NULL;
    if (fr_lex(text, r->arena, &tokens, &ignored) != FR_OK) return NULL;
    FR_EACH (token, tokens) {
        if (!fr_token_in(token, "WITH RECURSIVE ,") ||
            !fr_name_equal(token[1].text, link->cte->name))
            continue;
        const fr_token *at = token + 2;
        if (fr_token_is(at, "(")) at = fr_token_closer(at) + 1;
        if (!fr_token_is(at, "AS")) continue;
        while (fr_token_in(at, "AS NOT MATERIALIZED")) at++;
        if (!fr_token_is(at, "(")) continue;
        if (found) return NULL;
        found =
            fr_arena_copy(r->arena, text + at->end, (size_t)(fr_token_closer(at)->pos - at->end));
    }
    return found;
}

static fr_result with_aliases(fr_resolver *r, fr_result result, const fr_cte *cte) {
    fr_strings names = {0};
    for (size_t i = 0; i < result.names.count; i++)
        FR_PUSH(r->arena, names,
                i < cte->column_aliases.count ? cte->column_aliases.items[i]
                                              : result.names.items[i]);
    result.names = names;
    return result;
}

static fr_cols columns_like(fr_resolver *r, const fr_rel *rel) {
    fr_cols columns = fr_rel_columns(r->arena, rel);
    FR_EACH (col, columns) *col = fr_col_new(r->algebra, (*col)->name, (*col)->type);
    return columns;
}

#define RECURSION_NAME FR_HIDDEN_PREFIX "recursion"

typedef struct recursion {
    fr_resolver *r;
    fr_rel *opaque;
    const fr_rel *start; /* if it is an input as a whole */
} recursion;

static bool is_self(const fr_rel *rel) {
    return rel->kind == FR_REL_VALUES && fr_text_equal(rel->label, RECURSION_NAME);
}

/* Where the recursive term reads the CTE, if that is all it reads, and one row at a time. */
static const fr_rel *only_source(const fr_rel *term) {
    if (fr_rel_facts(term) & (FR_FACT_VOLATILE | FR_FACT_CLOCK | FR_FACT_SUBQUERY)) return NULL;
    while (term->kind == FR_REL_PROJECT || term->kind == FR_REL_FILTER ||
           term->kind == FR_REL_UNNEST)
        term = term->inputs.items[0];
    return is_self(term) ? term : NULL;
}

static bool print_leaf(void *context, const fr_rel *rel, fr_sql *sql) {
    recursion *state = context;
    bool is_input = rel == state->start || rel->kind == FR_REL_SCAN || rel->kind == FR_REL_OPAQUE;
    if (!is_self(rel) && !is_input) return false;
    if (is_self(rel)) {
        FR_SQL(sql, "(FROM " RECURSION_NAME " AS t(");
    } else {
        FR_SQL(sql, "(FROM " FR_INPUT_NAME "%z AS t(", state->opaque->inputs.count);
        FR_PUSH(state->r->arena, state->opaque->inputs, (fr_rel *)rel);
    }
    fr_cols columns = fr_rel_columns(state->r->arena, rel);
    fr_print_cols(sql, &columns);
    FR_SQL(sql, "))");
    return true;
}

static bool print_clock(void *context, const fr_expr *expr, fr_sql *sql) {
    (void)context;
    if (expr->kind == FR_EXPR_CLOCK) FR_SQL(sql, FR_CLOCK_NAME);
    return expr->kind == FR_EXPR_CLOCK;
}

static fr_rel *make_recursion(fr_resolver *r, fr_rel *start, fr_rel *step, bool all, int32_t pos) {
    fr_rel *rel = fr_rel_new(r->algebra, FR_REL_OPAQUE, NULL, NULL);
    rel->pos = pos;
    rel->columns = columns_like(r, start);
    fr_cols outer = {0};
    fr_rel_outer_columns(r->arena, start, &outer);
    fr_rel_outer_columns(r->arena, step, &outer);
    if (outer.count > 0) fr_give_up(r, pos, "a recursive CTE that reads an outer query's columns");
    const fr_rel *self = only_source(step);
    recursion state = {.r = r, .opaque = rel, .start = self ? start : NULL};
    fr_print_hooks hooks = {.context = &state, .relation = print_leaf, .expr = print_clock};
    fr_sql *sql = FR_SQL_NEW(r->arena, "WITH RECURSIVE " RECURSION_NAME " AS ((");
    fr_print_rel(sql, start, &hooks);
    FR_SQL(sql, ") UNION %V(", all ? "ALL " : "");
    fr_print_rel(sql, step, &hooks);
    FR_SQL(sql, ")) SELECT * FROM " RECURSION_NAME);
    rel->opaque = fr_opaque_new(r->arena, fr_sql_str(sql));
    rel->opaque->construct = "a recursive CTE";
    rel->opaque->hint = "If its depth is bounded, write it as joins.";
    rel->opaque->facts =
        ((self ? 0 : fr_rel_facts(start)) | fr_rel_facts(step)) & ~(unsigned)FR_FACT_SUBQUERY;
    if (!self) return rel;
    fr_cols made = fr_rel_columns(r->arena, step);
    rel->opaque->term = cast_columns(r, step, &made, &rel->columns);
    rel->opaque->self = self;
    rel->opaque->keeps_copies = all;
    return rel;
}

static fr_result resolve_recursion(fr_resolver *r, const fr_cte_link *link, int32_t pos) {
    const fr_query *query = link->cte->query;
    if (query->construct) fr_give_up(r, pos, query->construct);
    if (r->in_recursion || query->limit || query->offset || query->ctes.count > 0)
        fr_give_up(r, pos, "a recursive CTE with a LIMIT, or inside or around another CTE");
    fr_result start = fr_resolve_query(r, link->env, query->operands.items[0]);
    if (r->gave_up) return start;
    fr_result named = with_aliases(r, start, link->cte);
    fr_cte_link self = {.next = link->env->ctes, .cte = link->cte, .start = &named};
    fr_env *env = fr_arena_copy(r->arena, link->env, sizeof *env);
    env->ctes = &self;
    r->in_recursion = true;
    fr_result step = fr_resolve_query(r, env, query->operands.items[1]);
    r->in_recursion = false;
    env->ctes = self.next;
    if (r->gave_up) return start;
    if (self.uses == 0) return combine(r, query, &(results){(fr_result[]){start, step}, 2});
    return (fr_result){make_recursion(r, start.rel, step.rel, query->all, pos), start.names};
}

fr_result fr_resolve_cte(fr_resolver *r, fr_cte_link *link, int32_t pos) {
    link->uses++;
    if (link->start) {
        fr_rel *self = fr_rel_new(r->algebra, FR_REL_VALUES, NULL, NULL);
        self->label = RECURSION_NAME;
        self->columns = columns_like(r, link->start->rel);
        return (fr_result){self, link->start->names};
    }
    const fr_query *query = link->cte->query;
    fr_result result = query->kind == FR_QUERY_RECURSIVE
                           ? resolve_recursion(r, link, pos)
                           : fr_resolve_part(r, link->env, query, cte_text(r, link));
    if (!r->gave_up && link->uses > 1 && (fr_rel_facts(result.rel) & FR_FACT_VOLATILE))
        fr_give_up(r, pos, "a CTE with random values that is read twice");
    return with_aliases(r, result, link->cte);
}
