/* Visits every node of a passage's tree, keeping track of which names are CTEs and parameters. */
#include "binder/fence.h"
#include "binder/functions.h"
#include "binder/passage.h"
#include "core/text.h"

#include <string.h>
#include <strings.h>

enum { DEEPEST_PASSAGE = 64, MOST_PASSAGES = 10000 };

static fr_code walk_query(fr_passage *passage, const fr_query *query, const char *cte_name);

static fr_arena *arena_of(const fr_passage *passage) {
    return passage->vetter->context->arena;
}

/* The lexer has refused such names, but an alias can also be written as a string. */
static fr_code check_alias(fr_passage *passage, const char *alias, int32_t pos) {
    if (!alias) return FR_OK;
    if (fr_function_of_keyword(alias)) FR_PUSH(arena_of(passage), passage->shadows, alias);
    if (strncasecmp(alias, FR_HIDDEN_PREFIX, strlen(FR_HIDDEN_PREFIX)) != 0) return FR_OK;
    bool is_ours = fr_text_starts(alias, FR_WINDOW_PREFIX);
    FR_EACH (token, passage->tokens)
        is_ours &= token->kind != FR_TOKEN_STRING || !fr_text_equal(token->text, alias);
    if (is_ours) return FR_OK;
    return fr_fail_at(passage->vetter->err, FR_E_DENIED, pos, "Choose another name.",
                      "names that start with " FR_HIDDEN_PREFIX " are freshet's own: %s", alias);
}

static fr_code walk_exprs(fr_passage *passage, const fr_exprs *exprs) {
    FR_EACH (expr, *exprs) FR_TRY(fr_walk_expr(passage, *expr));
    return FR_OK;
}

static fr_code walk_subquery(fr_passage *passage, const fr_query *query, const char *cte_name) {
    size_t aggregates = passage->vetter->aggregates;
    FR_TRY(walk_query(passage, query, cte_name));
    passage->vetter->aggregates = aggregates;
    return FR_OK;
}

fr_code fr_walk_expr(fr_passage *passage, const fr_expr *expr) {
    if (!expr) return FR_OK;
    const fr_syntax *syntax = fr_syntax_of(expr);
    size_t lambda_parameters = passage->lambda_parameters.count;
    if (expr->kind == FR_EXPR_LAMBDA && syntax->form == FR_FORM_PLAIN)
        FR_EACH (name, syntax->path) FR_PUSH(arena_of(passage), passage->lambda_parameters, *name);
    passage->vetter->has_over |= expr->window != NULL;
    if (syntax->form == FR_FORM_CALL) {
        FR_TRY(fr_vet_call(passage, syntax, NULL));
    } else {
        FR_TRY(walk_exprs(passage, &expr->args));
    }
    passage->lambda_parameters.count = lambda_parameters;
    if (syntax->form == FR_FORM_NAME) FR_TRY(fr_vet_name(passage, syntax));
    if (syntax->query) {
        passage->vetter->out->facts |= FR_FACT_SUBQUERY;
        FR_TRY(walk_subquery(passage, syntax->query, NULL));
    }
    return check_alias(passage, syntax->alias, expr->pos);
}

static fr_code walk_from(fr_passage *passage, const fr_from *from) {
    if (!from) return FR_OK;
    if (from->sampled) passage->vetter->out->facts |= FR_FACT_VOLATILE;
    passage->vetter->has_join |= from->kind == FR_FROM_JOIN;
    FR_TRY(walk_from(passage, from->left));
    FR_TRY(walk_from(passage, from->right));
    if (from->kind == FR_FROM_TABLE) FR_TRY(fr_vet_table(passage, from));
    if (from->call) FR_TRY(fr_vet_call(passage, fr_syntax_of(from->call), from));
    if (from->query) FR_TRY(walk_subquery(passage, from->query, NULL));
    FR_TRY(fr_walk_expr(passage, from->condition));
    FR_EACH (row, from->rows) FR_TRY(walk_exprs(passage, row));
    FR_EACH (alias, from->column_aliases) FR_TRY(check_alias(passage, *alias, from->pos));
    return walk_exprs(passage, &from->others);
}

/* Wherever DuckDB did not see such a CTE, the name would be a file or one of its own views. */
static fr_code check_cte_name(const fr_passage *passage, const char *name) {
    static const char *const engine_views[] = {"duckdb_", "pragma_", "sqlite_", "pg_"};
    bool clashes = !name || strpbrk(name, "./\\:");
    for (size_t i = 0; i < FR_COUNT(engine_views) && !clashes; i++)
        clashes = strncasecmp(name, engine_views[i], strlen(engine_views[i])) == 0;
    if (!clashes) return FR_OK;
    return fr_fail(passage->vetter->err, FR_E_DENIED, "Give it a plain name.",
                   "a CTE cannot be called \"%s\", which reads as a file or an engine table",
                   name ? name : "");
}

/* A column named by a word keeps that name when the word is replaced. */
static fr_code walk_select_item(fr_passage *passage, const fr_expr *item) {
    FR_TRY(fr_walk_expr(passage, item));
    const fr_syntax *name = fr_syntax_of(item);
    if (name->form != FR_FORM_NAME || name->alias) return FR_OK;
    const fr_token *next = fr_passage_token(passage, name->end);
    bool bracketed = next > passage->tokens.items + 1 && fr_token_is(next - 2, "(");
    FR_EACH (edit, passage->edits)
        if (edit->range.from == item->pos && edit->range.to == name->end && !bracketed)
            edit->text = fr_sql_str(
                FR_SQL_NEW(arena_of(passage), "%V AS %I", edit->text, fr_path_last(&name->path)));
    return FR_OK;
}

static fr_code walk_query(fr_passage *passage, const fr_query *query, const char *cte_name) {
    size_t outer_ctes = passage->ctes.count;
    FR_EACH (cte, query->ctes) {
        FR_TRY(check_cte_name(passage, cte->name));
        FR_TRY(walk_subquery(passage, cte->query, cte->name));
        FR_PUSH(arena_of(passage), passage->ctes, cte->name);
    }
    for (size_t i = 0; i < query->operands.count; i++) {
        bool sees_itself = query->kind == FR_QUERY_RECURSIVE && i == 1 && cte_name;
        if (sees_itself) FR_PUSH(arena_of(passage), passage->ctes, cte_name);
        FR_TRY(walk_query(passage, query->operands.items[i], NULL));
        passage->ctes.count -= sees_itself;
    }
    if (query->sampled) passage->vetter->out->facts |= FR_FACT_VOLATILE;
    if (query->limit || query->distinct_on.count > 0) passage->vetter->depends_on_order = true;
    if (query->order.count > 0) passage->vetter->has_order_by = true;
    FR_TRY(walk_from(passage, query->from));
    FR_EACH (item, query->select) FR_TRY(walk_select_item(passage, *item));
    const fr_expr *clauses[] = {query->where, query->having, query->qualify, query->limit,
                                query->offset};
    for (size_t i = 0; i < FR_COUNT(clauses); i++) FR_TRY(fr_walk_expr(passage, clauses[i]));
    FR_TRY(walk_exprs(passage, &query->groups));
    FR_TRY(walk_exprs(passage, &query->distinct_on));
    FR_EACH (key, query->order) FR_TRY(fr_walk_expr(passage, key->expr));
    FR_TRY(walk_exprs(passage, &query->others));
    passage->ctes.count = outer_ctes;
    return FR_OK;
}

fr_code fr_walk_passage(fr_passage *passage, fr_query **tree) {
    fr_vetter *vetter = passage->vetter;
    FR_TRY(fr_syntax_parse(vetter->context->conn, passage->text, arena_of(passage), tree,
                           vetter->err));
    FR_TRY(fr_lex(passage->text, arena_of(passage), &passage->tokens, vetter->err));
    fr_fence_distinct_on(passage);
    FR_TRY(walk_query(passage, *tree, NULL));
    FR_EACH (unused, passage->as_ofs)
        if (unused->value)
            return fr_fail_at(vetter->err, FR_E_SYNTAX, unused->pos,
                              "Write FROM name VERSION AS OF 3, for a table or a dynamic table.",
                              "AS OF must follow the name of a table");
    return FR_OK;
}

fr_code fr_walk_inner(const fr_passage *outer, int32_t pos, fr_passage *inner, const char **sql) {
    fr_vetter *vetter = inner->vetter = outer->vetter;
    if (vetter->depth == DEEPEST_PASSAGE || ++vetter->passages > MOST_PASSAGES)
        return fr_fail_at(vetter->err, FR_E_LIMIT, pos,
                          "Look for one that uses itself, or make some of them dynamic tables.",
                          "views and macros nest too deeply here");
    fr_query *tree;
    vetter->depth++;
    fr_code rc = fr_walk_passage(inner, &tree);
    vetter->depth--;
    if (rc == FR_OK)
        *sql = fr_passage_text(inner, (fr_text_range){0, (int32_t)strlen(inner->text)});
    else
        vetter->err->sql_pos = pos;
    return rc;
}

void fr_vetter_note_read(const fr_passage *passage, const fr_object *object) {
    if (!passage->is_users) return;
    fr_names *reads = &passage->vetter->out->reads;
    FR_EACH (read, *reads)
        if (fr_name_equal(read->schema, object->schema) && fr_name_equal(read->name, object->name))
            return;
    fr_arena *arena = arena_of(passage);
    FR_PUSH(arena, *reads,
            {fr_arena_strdup(arena, object->schema), fr_arena_strdup(arena, object->name)});
}
