/* Resolves what can stand in a FROM clause, joins apart. */
#include "binder/functions.h"
#include "binder/lookup.h"
#include "binder/passage.h"
#include "binder/resolve.h"
#include "binder/typing.h"
#include "core/text.h"
#include "language/lexer.h"

static fr_result no_rows(fr_resolver *r) {
    return (fr_result){.rel = fr_one_row(r)};
}

static fr_result named_as_defined(fr_resolver *r, fr_rel *rel) {
    fr_result result = {.rel = rel};
    fr_cols columns = fr_rel_columns(r->arena, rel);
    FR_EACH (col, columns) FR_PUSH(r->arena, result.names, (*col)->name);
    return result;
}

static bool is_taken(const fr_bindings *bindings, const char *name) {
    return fr_find_binding(bindings, NULL, name) != NULL;
}

/* A repeated name gains _1, _2 and so on, as in DuckDB. */
static const char *unused_name(fr_arena *arena, const fr_bindings *bindings, const char *name) {
    const char *candidate = name;
    for (int i = 1; name && is_taken(bindings, candidate); i++)
        candidate = fr_arena_printf(arena, "%s_%d", name, i);
    return candidate;
}

static fr_source_rows offer_columns(fr_resolver *r, const fr_from *from, fr_result result,
                                    fr_cols columns, const char *schema, const char *table) {
    fr_source_rows rows = {.rel = result.rel, .ordered = result.ordered};
    if (r->gave_up) return rows;
    for (size_t i = 0; i < columns.count && i < result.names.count; i++) {
        const char *name =
            i < from->column_aliases.count ? from->column_aliases.items[i] : result.names.items[i];
        FR_PUSH(r->arena, rows.bindings,
                {.schema = from->alias ? NULL : schema,
                 .table = from->alias ? from->alias : table,
                 .name = unused_name(r->arena, &rows.bindings, name),
                 .value = fr_expr_column(r->algebra, columns.items[i])});
    }
    return rows;
}

static fr_source_rows offer(fr_resolver *r, const fr_from *from, fr_result result,
                            const char *schema, const char *table) {
    return offer_columns(r, from, result, fr_rel_columns(r->arena, result.rel), schema, table);
}

static fr_result resolve_view(fr_resolver *r, const fr_object *view, int32_t pos) {
    fr_env *env = FR_ARENA_NEW(r->arena, fr_env);
    *env = (fr_env){.schema = view->search_schema, .text = view->engine_sql, .pos = pos};
    const fr_query *query = fr_resolve_parse(r, view->engine_sql, pos);
    if (!query) return no_rows(r);
    bool closes = r->closes;
    r->closes |= fr_closes_windows(r->context, view->dialect, view->body);
    fr_result result = fr_resolve_part(r, env, query, view->engine_sql);
    r->closes = closes;
    for (size_t i = 0; i < result.names.count && i < view->columns.count; i++)
        result.names.items[i] = fr_arena_strdup(r->arena, view->columns.items[i].name);
    return result;
}

static fr_source_rows resolve_table(fr_resolver *r, const fr_env *env, const fr_from *from) {
    int32_t pos = fr_env_pos(env, from->pos);
    const char *name = fr_path_last(&from->path);
    for (fr_cte_link *link = env->ctes; link && from->path.count == 1; link = link->next)
        if (fr_name_equal(link->cte->name, name))
            return offer(r, from, fr_resolve_cte(r, link, pos), NULL, name);
    const fr_object *object =
        fr_lookup_object(r->context->catalog, FR_OBJECT_TABLE, env->schema, &from->path);
    if (!object) {
        fr_give_up(r, pos, "a table outside the catalog");
        return offer(r, from, no_rows(r), NULL, name);
    }
    fr_result result = object->table ? named_as_defined(r, fr_resolve_scan(r, object, pos))
                                     : resolve_view(r, object, pos);
    return offer(r, from, result, object->schema, name);
}

/* What is between the subquery's brackets, or NULL if it was not written as one. */
static const char *subquery_text(fr_resolver *r, const fr_env *env, const fr_from *from) {
    fr_tokens tokens;
    fr_error ignored;
    if (from->pos < 0) return NULL;
    const char *text =
        fr_arena_copy(r->arena, env->text + from->pos, (size_t)(from->end - from->pos));
    if (fr_lex(text, r->arena, &tokens, &ignored) != FR_OK) return NULL;
    const fr_token *open = tokens.items;
    while (open->kind != FR_TOKEN_END && !fr_token_is(open, "(")) open++;
    const fr_token *close = fr_token_closer(open);
    if (close->kind == FR_TOKEN_END) return NULL;
    return fr_arena_copy(r->arena, text + open->end, (size_t)(close->pos - open->end));
}

/* The columns of `relation`, a FROM item that may read the columns in `exprs`. */
static fr_cols describe_relation(fr_resolver *r, const fr_exprs *exprs, const fr_sql *relation,
                                 int32_t pos) {
    fr_cols used = {0}, columns = {0};
    FR_EACH (expr, *exprs) fr_expr_columns(r->arena, *expr, &used);
    fr_sql *select = FR_SQL_NEW(r->arena, "SELECT *");
    fr_typing_from(select, exprs);
    FR_SQL(select, ", %S", relation);
    fr_fields fields = fr_resolve_describe(r, select, pos);
    for (size_t i = used.count + 1; i < fields.count; i++)
        FR_PUSH(r->arena, columns,
                fr_col_new(r->algebra, fields.items[i].name, fields.items[i].type));
    return columns;
}

static fr_result resolve_values(fr_resolver *r, const fr_env *env, const fr_from *from) {
    fr_rel *values = fr_rel_new(r->algebra, FR_REL_VALUES, NULL, NULL);
    fr_exprs all = {0};
    fr_sql *relation = FR_SQL_NEW(r->arena, "(VALUES ");
    FR_EACH (row, from->rows) {
        fr_exprs resolved = {0};
        FR_SQL(relation, "%V(", values->rows.count ? ", " : "");
        FR_EACH (value, *row) {
            fr_expr *expr = fr_resolve_expr(r, env, *value);
            fr_sql_comma(relation, resolved.count);
            fr_typing_expr(relation, expr);
            FR_PUSH(r->arena, resolved, expr);
            FR_PUSH(r->arena, all, expr);
            if (values->pos < 0) values->pos = expr->pos;
        }
        FR_SQL(relation, ")");
        FR_PUSH(r->arena, values->rows, resolved);
    }
    FR_SQL(relation, ")");
    values->columns = describe_relation(r, &all, relation, values->pos);
    return named_as_defined(r, values);
}

static fr_rel *function_as_unnest(fr_resolver *r, const fr_rel *function) {
    fr_algebra *algebra = r->algebra;
    fr_rel *unnest = fr_rel_new(algebra, FR_REL_UNNEST, fr_one_row(r), NULL);
    unnest->pos = function->pos;
    fr_expr *list = function->call->args.items[0];
    FR_PUSH(r->arena, unnest->defs, {function->columns.items[0], list});
    fr_exprs lists = {0};
    FR_PUSH(r->arena, lists, list);
    if (function->with_ordinality) {
        fr_expr *numbers =
            fr_expr_new(algebra, FR_EXPR_CALL, "generate_series", fr_expr_constant(algebra, "1"),
                        fr_expr_new(algebra, FR_EXPR_CALL, "len", list, NULL));
        FR_PUSH(r->arena, unnest->defs, {function->columns.items[1], numbers});
        FR_PUSH(r->arena, lists, numbers);
    }
    fr_resolve_types(r, &lists, unnest->pos);
    return unnest;
}

static fr_source_rows resolve_function(fr_resolver *r, const fr_env *env, const fr_from *from) {
    const fr_syntax *syntax = fr_syntax_of(from->call);
    const char *name = from->call->text;
    int32_t pos = fr_env_pos(env, from->pos);
    if (fr_lookup_callee(r->context->catalog, env->schema, syntax).macro) {
        fr_syntax call = *syntax;
        call.expr.pos = from->pos;
        const fr_query *body;
        const fr_env *inner = fr_resolve_macro(r, env, &call, &body);
        if (from->with_ordinality) fr_give_up(r, pos, "a macro WITH ORDINALITY");
        return offer(r, from, inner ? fr_resolve_query(r, inner, body) : no_rows(r), NULL, name);
    }
    fr_rel *rel = fr_rel_new(r->algebra, FR_REL_FUNCTION, NULL, NULL);
    rel->pos = pos;
    rel->with_ordinality = from->with_ordinality;
    rel->call = fr_expr_new(r->algebra, FR_EXPR_CALL, name, NULL, NULL);
    rel->call->arg_names = from->call->arg_names;
    FR_EACH (arg, from->call->args)
        FR_PUSH(r->arena, rel->call->args, fr_resolve_expr(r, env, *arg));
    fr_sql relation = fr_sql_start(r->arena);
    fr_typing_expr(&relation, rel->call);
    if (from->with_ordinality) FR_SQL(&relation, " WITH ORDINALITY");
    if (from->alias) FR_SQL(&relation, " AS %I", from->alias);
    rel->columns = describe_relation(r, &rel->call->args, &relation, pos);
    if (fr_function_is_unnest(name) && rel->columns.count == 1U + from->with_ordinality &&
        rel->call->args.count == 1)
        rel = function_as_unnest(r, rel);
    fr_source_rows rows = offer(r, from, named_as_defined(r, rel), NULL, name);
    /* An alias renames a lone column, which still answers to the function's name. */
    if (rows.bindings.count > 0 && from->column_aliases.count == 0 &&
        !is_taken(&rows.bindings, name)) {
        fr_binding synonym = rows.bindings.items[0];
        synonym.name = name;
        synonym.synonym = true;
        FR_PUSH(r->arena, rows.bindings, synonym);
    }
    return rows;
}

static fr_source_rows resolve_subquery(fr_resolver *r, const fr_env *env, const fr_from *from) {
    fr_result result;
    fr_cols shown = {0};
    if (fr_resolve_windows(r, env, from->query, &result, &shown))
        return offer_columns(r, from, result, shown, NULL, NULL);
    return offer(r, from, fr_resolve_part(r, env, from->query, subquery_text(r, env, from)), NULL,
                 NULL);
}

fr_source_rows fr_resolve_from(fr_resolver *r, const fr_env *env, const fr_from *from) {
    if (from->construct) fr_give_up(r, fr_env_pos(env, from->pos), from->construct);
    if (r->gave_up) return (fr_source_rows){.rel = fr_one_row(r)};
    switch (from->kind) {
    case FR_FROM_TABLE: return resolve_table(r, env, from);
    case FR_FROM_JOIN: return fr_resolve_join(r, env, from);
    case FR_FROM_FUNCTION: return resolve_function(r, env, from);
    case FR_FROM_VALUES: return offer(r, from, resolve_values(r, env, from), NULL, NULL);
    case FR_FROM_SUBQUERY: return resolve_subquery(r, env, from);
    default: return (fr_source_rows){.rel = fr_one_row(r)};
    }
}
