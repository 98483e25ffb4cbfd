/* Resolves the names and macros in an expression, in DuckDB's order of precedence. */
#include "binder/functions.h"
#include "binder/lookup.h"
#include "binder/resolve.h"
#include "core/text.h"

#include <string.h>

typedef struct expr_resolver {
    fr_resolver *r;
    const fr_env *env;
    const fr_expr *entered; /* the node whose parts are being resolved */
} expr_resolver;

bool fr_is_aggregate(const fr_expr *expr) {
    return expr->kind == FR_EXPR_AGGREGATE || expr->kind == FR_EXPR_GROUPING;
}

bool fr_is_window(const fr_expr *expr) {
    return expr->kind == FR_EXPR_WINDOW;
}

bool fr_is_unnest(const fr_expr *expr) {
    return expr->kind == FR_EXPR_CALL && fr_function_is_unnest(expr->text);
}

static bool spans_rows(const fr_expr *expr) {
    return fr_is_aggregate(expr) || fr_is_window(expr) || fr_is_unnest(expr);
}

bool fr_expr_holds(fr_arena *arena, const fr_expr *expr, bool (*test)(const fr_expr *expr)) {
    if (!expr) return false;
    if (test(expr)) return true;
    fr_expr_slots parts = fr_expr_parts(arena, expr);
    FR_EACH (part, parts)
        if (fr_expr_holds(arena, **part, test)) return true;
    return false;
}

const fr_binding *fr_find_binding(const fr_bindings *bindings, const char *table,
                                  const char *name) {
    const fr_binding *found = NULL;
    FR_EACH (binding, *bindings) {
        if (!binding->name || !fr_name_equal(binding->name, name)) continue;
        if (table ? !binding->table || !fr_name_equal(binding->table, table)
                  : binding->qualified_only)
            continue;
        if (!found || binding->merged.count || found->synonym) found = binding;
    }
    return found;
}

static fr_expr *with_fields(fr_resolver *r, fr_expr *value, const fr_strings *path, size_t first) {
    for (size_t i = first; i < path->count; i++)
        value = fr_expr_new(r->algebra, FR_EXPR_FIELD, path->items[i], value, NULL);
    return value;
}

static fr_expr *row_of_table(fr_resolver *r, const fr_bindings *columns, const char *table,
                             int32_t pos) {
    fr_expr *row = fr_expr_new(r->algebra, FR_EXPR_CALL, "struct_pack", NULL, NULL);
    FR_EACH (binding, *columns) {
        if (!binding->table || binding->synonym || !fr_name_equal(binding->table, table)) continue;
        if (!binding->name) return fr_give_up(r, pos, "a row with a column that has no name");
        FR_PUSH(r->arena, row->args, binding->value);
        FR_PUSH(r->arena, row->arg_names, binding->name);
    }
    return row->args.count ? row : NULL;
}

static fr_expr *find_column(fr_resolver *r, const fr_bindings *columns, const fr_strings *path,
                            int32_t pos) {
    const char *const *part = path->items;
    FR_EACH (binding, *columns)
        if (path->count >= 3 && binding->schema && fr_name_equal(binding->schema, part[0]) &&
            fr_name_equal(binding->table, part[1]) && fr_name_equal(binding->name, part[2]))
            return with_fields(r, binding->value, path, 3);
    const fr_binding *found = path->count >= 2 ? fr_find_binding(columns, part[0], part[1]) : NULL;
    if (found) return with_fields(r, found->value, path, 2);
    found = fr_find_binding(columns, NULL, part[0]);
    if (!found) return path->count == 1 ? row_of_table(r, columns, part[0], pos) : NULL;
    if (path->count > 1 || !found->value->col) return with_fields(r, found->value, path, 1);
    /* The bare name is kept: if the column proves not to be grouped, an alias may be meant. */
    fr_expr *column = fr_expr_column(r->algebra, found->value->col);
    column->text = found->name;
    column->pos = pos;
    return column;
}

static fr_expr *find_alias(fr_resolver *r, const fr_bindings *aliases, const fr_strings *path) {
    size_t first = path->count > 1 && fr_name_equal(path->items[0], "alias");
    for (size_t i = aliases->count; i-- > 0;)
        if (fr_name_equal(aliases->items[i].name, path->items[first]))
            return with_fields(r, aliases->items[i].value, path, first + 1);
    return NULL;
}

static fr_expr *resolve_variable(fr_resolver *r, const fr_env *env, const fr_variable *variable,
                                 int32_t pos) {
    if (variable->col) return fr_expr_column(r->algebra, variable->col);
    fr_env *written = fr_arena_copy(r->arena, variable->env, sizeof *env);
    if (variable->takes_body_names) written->scope = env->scope;
    fr_expr *value = fr_resolve_expr(r, written, variable->argument);
    if (variable->env->scope != env->scope && fr_expr_holds(r->arena, value, spans_rows))
        return fr_give_up(r, pos, "an aggregate passed into a macro's subquery");
    return variable->type ? fr_expr_new(r->algebra, FR_EXPR_CAST, variable->type, value, NULL)
                          : value;
}

static fr_syntax *new_call(fr_resolver *r, const char *name, int32_t pos) {
    fr_syntax *call = FR_ARENA_NEW(r->arena, fr_syntax);
    call->expr = (fr_expr){.kind = FR_EXPR_CALL, .text = name, .pos = pos};
    call->form = FR_FORM_CALL;
    FR_PUSH(r->arena, call->path, name);
    return call;
}

static fr_expr *resolve_name(fr_resolver *r, const fr_env *env, const fr_syntax *name) {
    const fr_strings *path = &name->path;
    int32_t pos = fr_env_pos(env, name->expr.pos);
    for (const fr_variable *variable = env->variables; variable; variable = variable->next)
        if (fr_name_equal(variable->name, path->items[0]))
            return with_fields(r, resolve_variable(r, env, variable, pos), path, 1);
    if (strcmp(path->items[0], FR_CLOCK_NAME) == 0) {
        fr_expr *clock = fr_expr_new(r->algebra, FR_EXPR_CLOCK, NULL, NULL, NULL);
        clock->pos = pos;
        return clock;
    }
    const char *function = path->count == 1 ? fr_function_of_keyword(path->items[0]) : NULL;
    for (const fr_scope *scope = env->scope; scope; scope = scope->outer) {
        fr_expr *found = find_column(r, &scope->columns, path, pos);
        bool is_alias = !found;
        if (!found) found = find_alias(r, &scope->aliases, path);
        if (!found) continue;
        if (scope == env->scope) return found;
        if (function) return fr_give_up(r, pos, "an outer column that has a keyword's name");
        if (is_alias && (fr_expr_holds(r->arena, found, spans_rows) ||
                         (fr_expr_facts(found) & FR_FACT_VOLATILE)))
            return fr_give_up(r, pos, "a subquery that reads an aggregate of its outer query");
        return found;
    }
    if (function) return fr_resolve_expr(r, env, &new_call(r, function, name->expr.pos)->expr);
    return fr_give_up(r, pos,
                      fr_arena_printf(r->arena, "the name %s, which the engine made up",
                                      fr_path_text(r->arena, path)));
}

static fr_expr *resolve_position(fr_resolver *r, const fr_env *env, const fr_syntax *position) {
    int64_t number = 0;
    if (env->scope) {
        FR_EACH (binding, env->scope->columns)
            if (!binding->merged.count && !binding->synonym && ++number == position->number)
                return binding->value;
    }
    return fr_give_up(r, fr_env_pos(env, position->expr.pos), "a column named by its number");
}

static fr_expr *resolve_part(void *context, fr_expr *expr);

/* A copy of the node with each of its parts resolved. */
static fr_expr *resolve_parts(fr_resolver *r, const fr_env *env, const fr_expr *syntax) {
    expr_resolver resolver = {r, env, syntax};
    fr_expr *copy = fr_expr_rewrite(r->algebra, (fr_expr *)syntax, resolve_part, &resolver);
    copy->pos = fr_env_pos(env, syntax->pos);
    return copy;
}

/* Parameters at the same depth share columns, so that equal lambdas compare equal. */
static fr_expr *resolve_lambda(fr_resolver *r, const fr_env *env, const fr_syntax *lambda) {
    fr_env *inner = fr_arena_copy(r->arena, env, sizeof *env);
    fr_expr *resolved = fr_expr_new(r->algebra, FR_EXPR_LAMBDA, NULL, NULL, NULL);
    FR_EACH (name, lambda->path) {
        if (r->lambda_depth == r->lambda_parameters.count)
            FR_PUSH(r->arena, r->lambda_parameters, fr_col_new(r->algebra, *name, NULL));
        fr_variable *variable = FR_ARENA_NEW(r->arena, fr_variable);
        *variable = (fr_variable){.next = inner->variables,
                                  .name = *name,
                                  .col = r->lambda_parameters.items[r->lambda_depth++]};
        variable->col->is_parameter = true;
        inner->variables = variable;
        FR_PUSH(r->arena, resolved->parameters, variable->col);
    }
    const fr_exprs *args = &lambda->expr.args;
    FR_PUSH(r->arena, resolved->args, fr_resolve_expr(r, inner, args->items[args->count - 1]));
    r->lambda_depth -= lambda->path.count;
    return resolved;
}

/* x.f(y) as f(x, y). */
static const fr_syntax *with_receiver(fr_resolver *r, const fr_syntax *call,
                                      const fr_strings *receiver) {
    if (receiver->count == 0) return call;
    fr_syntax *name = FR_ARENA_NEW(r->arena, fr_syntax);
    *name = (fr_syntax){.expr.pos = call->expr.pos, .form = FR_FORM_NAME, .path = *receiver};
    fr_syntax *plain = fr_arena_copy(r->arena, call, sizeof *call);
    plain->path = (fr_strings){call->path.items + receiver->count, 1};
    plain->expr.args = (fr_exprs){0};
    plain->expr.arg_names = (fr_strings){0};
    FR_PUSH(r->arena, plain->expr.args, &name->expr);
    FR_EACH (arg, call->expr.args) FR_PUSH(r->arena, plain->expr.args, *arg);
    if (call->expr.arg_names.count > 0) FR_PUSH(r->arena, plain->expr.arg_names, NULL);
    FR_EACH (arg, call->expr.arg_names) FR_PUSH(r->arena, plain->expr.arg_names, *arg);
    return plain;
}

static const fr_query *parse_piece(fr_resolver *r, const fr_macro *macro, fr_text_range range,
                                   bool is_query, fr_env *env) {
    const char *text = fr_macro_text(macro, range, r->arena);
    env->text = is_query ? text : fr_sql_str(FR_SQL_NEW(r->arena, "SELECT (%V)", text));
    return fr_resolve_parse(r, env->text, env->pos);
}

const fr_env *fr_resolve_macro(fr_resolver *r, const fr_env *env, const fr_syntax *call,
                               const fr_query **body) {
    fr_callee callee = fr_lookup_callee(r->context->catalog, env->schema, call);
    fr_env *inner = FR_ARENA_NEW(r->arena, fr_env);
    *inner = (fr_env){.scope = env->scope,
                      .schema = callee.macro ? callee.macro->search_schema : NULL,
                      .pos = fr_env_pos(env, call->expr.pos)};
    fr_macro macro;
    fr_error ignored;
    const fr_expr *expr = &call->expr;
    if (expr->window || expr->filter || expr->distinct || expr->order.count > 0 ||
        fr_macro_read(callee.definition, r->arena, &macro, &ignored) != FR_OK) {
        fr_give_up(r, inner->pos, "a macro with OVER, FILTER, DISTINCT or ORDER BY");
        return NULL;
    }
    for (size_t i = 0; i < macro.parameters.count; i++) {
        const fr_macro_parameter *parameter = &macro.parameters.items[i];
        fr_variable *variable = FR_ARENA_NEW(r->arena, fr_variable);
        *variable = (fr_variable){.next = inner->variables,
                                  .name = parameter->name,
                                  .env = env,
                                  .type = parameter->type,
                                  .takes_body_names = macro.is_table};
        inner->variables = variable;
        int given = fr_macro_argument(&macro, i, expr);
        if (given >= 0) {
            variable->argument = expr->args.items[given];
            continue;
        }
        fr_env *alone = FR_ARENA_NEW(r->arena, fr_env);
        alone->pos = inner->pos;
        const fr_query *fallback = parse_piece(r, &macro, parameter->fallback, false, alone);
        if (!fallback) return NULL;
        variable->argument = fallback->select.items[0];
        variable->env = alone;
    }
    *body = parse_piece(r, &macro, macro.body, macro.is_table, inner);
    return *body ? inner : NULL;
}

/* struct_pack(a) names its field after the column. */
static void name_fields(fr_resolver *r, const fr_expr *syntax, fr_expr *call) {
    while (call->arg_names.count < call->args.count) FR_PUSH(r->arena, call->arg_names, NULL);

    for (size_t i = 0; i < call->args.count; i++) {
        if (call->arg_names.items[i]) continue;
        const fr_syntax *arg = fr_syntax_of(syntax->args.items[i]);
        const fr_expr *value = call->args.items[i];
        const char *name = value->col && !value->text ? value->col->name : value->text;
        if (arg->form != FR_FORM_NAME || !name || strcmp(name, fr_path_last(&arg->path)) != 0)
            fr_give_up(r, call->pos, "a struct field that is not named with :=");
        call->arg_names.items[i] = name;
    }
}

/* SQL gives an aggregate over nothing but outer columns to the outer query. */
static void check_aggregate_is_local(fr_resolver *r, const fr_env *env, const fr_expr *call) {
    fr_cols used = {0}, local = {0};
    fr_expr_columns(r->arena, call, &used);
    if (used.count == 0 || !env->scope || !env->scope->outer) return;
    FR_EACH (binding, env->scope->columns) fr_expr_columns(r->arena, binding->value, &local);
    FR_EACH (col, used)
        if (fr_cols_has(&local, *col)) return;
    fr_give_up(r, call->pos, "an aggregate in a subquery over only outer columns");
}

static fr_expr *resolve_call(fr_resolver *r, const fr_env *env, const fr_syntax *call) {
    fr_callee callee = fr_lookup_callee(r->context->catalog, env->schema, call);
    call = with_receiver(r, call, &callee.receiver);
    if (callee.definition) {
        const fr_query *body;
        const fr_env *inner = fr_resolve_macro(r, env, call, &body);
        return inner ? fr_resolve_expr(r, inner, body->select.items[0])
                     : fr_expr_constant(r->algebra, "NULL");
    }
    fr_expr *resolved = resolve_parts(r, env, &call->expr);
    if (strcmp(resolved->text, "proctime") == 0) resolved->kind = FR_EXPR_CLOCK;
    if (!resolved->window && fr_function_classify(resolved->text) == FR_FUNCTION_AGGREGATE) {
        resolved->kind = FR_EXPR_AGGREGATE;
        check_aggregate_is_local(r, env, resolved);
    }
    if (fr_function_names_fields(resolved->text)) name_fields(r, &call->expr, resolved);
    return resolved;
}

static fr_expr *resolve_subquery(fr_resolver *r, const fr_env *env, const fr_syntax *syntax) {
    fr_expr *expr = resolve_parts(r, env, &syntax->expr);
    expr->subquery = fr_resolve_query(r, env, syntax->query).rel;
    if (r->gave_up) return fr_expr_constant(r->algebra, "NULL");
    size_t width = fr_rel_columns(r->arena, expr->subquery).count;
    if (expr->kind == FR_EXPR_ANY && width > 1 && expr->args.items[0]->kind == FR_EXPR_CALL &&
        strcmp(expr->args.items[0]->text, "row") == 0)
        expr->args = expr->args.items[0]->args;
    if (expr->kind == FR_EXPR_EXISTS || width == FR_MAX(expr->args.count, 1)) return expr;
    return fr_give_up(r, expr->pos, "a struct compared with a subquery's columns");
}

fr_expr *fr_resolve_expr(fr_resolver *r, const fr_env *env, const fr_expr *syntax) {
    if (!syntax) return NULL;
    if (r->gave_up) return fr_expr_constant(r->algebra, "NULL");
    const fr_syntax *node = fr_syntax_of(syntax);
    switch (node->form) {
    case FR_FORM_NAME: return resolve_name(r, env, node);
    case FR_FORM_POSITION: return resolve_position(r, env, node);
    case FR_FORM_CALL: return resolve_call(r, env, node);
    case FR_FORM_STAR:
        return fr_give_up(r, fr_env_pos(env, syntax->pos), "a star inside an expression");
    case FR_FORM_OTHER: return fr_give_up(r, fr_env_pos(env, syntax->pos), syntax->text);
    case FR_FORM_ARROW: {
        fr_expr *path = resolve_parts(r, env, syntax);
        path->kind = FR_EXPR_CALL;
        path->text = "json_extract";
        return path;
    }
    default:
        if (syntax->kind == FR_EXPR_LAMBDA) return resolve_lambda(r, env, node);
        return node->query ? resolve_subquery(r, env, node) : resolve_parts(r, env, syntax);
    }
}

static fr_expr *resolve_part(void *context, fr_expr *expr) {
    const expr_resolver *resolver = context;
    const fr_expr *parent = resolver->entered;
    if (expr == parent) return NULL;
    if (fr_syntax_of(expr)->form == FR_FORM_ARROW && fr_syntax_of(parent)->form == FR_FORM_CALL &&
        fr_function_takes_lambda(parent->text) && expr != parent->args.items[0])
        return resolve_lambda(resolver->r, resolver->env, fr_syntax_of(expr));
    return fr_resolve_expr(resolver->r, resolver->env, expr);
}
