#include "binder/typing.h"

#include "binder/binder.h"
#include "binder/print.h"
#include "core/text.h"
#include "language/type_name.h"

#include <string.h>
#include <strings.h>

/* What does not bear on the type is left out, above all a subquery's tables. */
static bool print_stand_in(void *context, const fr_expr *expr, fr_sql *sql) {
    (void)context;
    const char *type;
    if (expr->kind == FR_EXPR_SCALAR)
        type = fr_rel_columns(sql->arena, expr->subquery).items[0]->type;
    else if (expr->subquery)
        type = "BOOLEAN";
    else if (expr->kind == FR_EXPR_GROUPING)
        type = "BIGINT";
    else
        return false;
    FR_SQL(sql, "(SELECT CAST(NULL AS %V))", type);
    return true;
}

void fr_typing_expr(fr_sql *sql, const fr_expr *expr) {
    fr_print_expr(sql, expr, &(fr_print_hooks){.expr = print_stand_in});
}

void fr_typing_from(fr_sql *sql, const fr_exprs *exprs) {
    fr_cols columns = {0};
    FR_EACH (expr, *exprs) fr_expr_columns(sql->arena, *expr, &columns);
    FR_SQL(sql, " FROM (SELECT true");
    FR_EACH (col, columns) {
        FR_SQL(sql, ", CAST(NULL AS %V) AS ", (*col)->type);
        fr_print_col(sql, *col);
    }
    FR_SQL(sql, ")");
}

void fr_typing_select(fr_sql *sql, const fr_exprs *exprs) {
    FR_SQL(sql, "SELECT ");
    for (size_t i = 0; i < exprs->count; i++) {
        fr_sql_comma(sql, i);
        fr_typing_expr(sql, exprs->items[i]);
        FR_SQL(sql, " AS t%z", i);
    }
    fr_typing_from(sql, exprs);
}

/* The engine's own spelling of a common type, or NULL for one that it has to be asked about. */
static const char *common_type(const char *text) {
    static const char *const names[] = {"BIGINT", "BOOLEAN", "DATE",      "DOUBLE",
                                        "FLOAT",  "INTEGER", "TIMESTAMP", "VARCHAR"};
    size_t size = strlen(text);
    while (size > 0 && text[size - 1] == ' ') size--;
    for (size_t i = 0; i < FR_COUNT(names); i++)
        if (strlen(names[i]) == size && strncasecmp(text, names[i], size) == 0) return names[i];
    return NULL;
}

static const char *evident_type(fr_arena *arena, const fr_expr *expr) {
    switch (expr->kind) {
    case FR_EXPR_COLUMN: return expr->col->type;
    case FR_EXPR_CLOCK: return "TIMESTAMP WITH TIME ZONE";
    case FR_EXPR_GROUPING: return "BIGINT";
    case FR_EXPR_CAST: return common_type(expr->text);
    case FR_EXPR_SCALAR: return fr_rel_columns(arena, expr->subquery).items[0]->type;
    case FR_EXPR_AND:
    case FR_EXPR_OR:
    case FR_EXPR_NOT:
    case FR_EXPR_IS_NULL:
    case FR_EXPR_IS_NOT_NULL:
    case FR_EXPR_COMPARE:
    case FR_EXPR_BETWEEN:
    case FR_EXPR_IN:
    case FR_EXPR_EXISTS:
    case FR_EXPR_ANY: return "BOOLEAN";
    default: return NULL;
    }
}

fr_code fr_type_exprs(fr_conn *conn, fr_arena *arena, const fr_exprs *exprs, fr_error *err) {
    fr_arena *scratch = fr_arena_new();
    fr_exprs groups[2] = {{0}}; /* aggregates need a SELECT of their own */
    FR_EACH (item, *exprs) {
        fr_expr *expr = *item;
        if (!expr->type) expr->type = evident_type(scratch, expr);
        if (!expr->type) FR_PUSH(scratch, groups[expr->kind == FR_EXPR_AGGREGATE], expr);
    }
    fr_sql select = fr_sql_start(scratch);
    for (size_t i = 0; i < FR_COUNT(groups); i++) {
        if (groups[i].count == 0) continue;
        FR_SQL(&select, "%V(", select.size ? ", " : "SELECT * FROM ");
        fr_typing_select(&select, &groups[i]);
        FR_SQL(&select, ")");
    }
    fr_fields fields = {0};
    fr_code rc = select.size ? fr_conn_describe(conn, &select, scratch, &fields, err) : FR_OK;
    if (rc == FR_OK && fields.count != groups[0].count + groups[1].count)
        rc = fr_fail(err, FR_E_INTERNAL, NULL, "an expression has more than one column");
    if (rc != FR_OK) err->sql_pos = -1;
    FR_EACH (aggregate, groups[1]) FR_PUSH(scratch, groups[0], *aggregate);
    for (size_t i = 0; rc == FR_OK && i < fields.count && i < groups[0].count; i++)
        groups[0].items[i]->type = fr_arena_strdup(arena, fields.items[i].type);
    fr_arena_free(scratch);
    return rc;
}

const char *fr_type_element(fr_arena *arena, const char *type) {
    size_t size = strlen(type);
    const char *bracket = size > 0 && type[size - 1] == ']' ? strrchr(type, '[') : NULL;
    return bracket ? fr_arena_copy(arena, type, (size_t)(bracket - type)) : NULL;
}

fr_fields fr_type_fields(fr_arena *arena, const char *type) {
    fr_fields fields = {0};
    fr_tokens tokens;
    fr_error ignored;
    if (!fr_text_starts(type, "STRUCT(") || fr_type_element(arena, type) ||
        fr_lex(type, arena, &tokens, &ignored) != FR_OK)
        return fields;
    for (const fr_token *at = tokens.items + 1;
         fr_token_in(at, "( ,") && fr_token_is_name(at + 1);) {
        const fr_token *name = at + 1;
        at = fr_token_item_end(name);
        FR_PUSH(arena, fields,
                {name->text,
                 fr_arena_copy(arena, type + name[1].pos, (size_t)(at->pos - name[1].pos))});
    }
    return fields;
}

/* The first word in a type that names no type that the engine has. */
static fr_code explain_unknown_type(const fr_tokens *tokens, fr_error *err) {
    static const char *const common[] = {
        "BIGINT", "BOOLEAN", "BYTES",     "DATE",    "DECIMAL",       "DOUBLE", "FLOAT",
        "INT",    "INTEGER", "INTERVAL",  "JSON",    "SMALLINT",      "STRING", "TEXT",
        "TIME",   "TINYINT", "TIMESTAMP", "VARCHAR", "TIMESTAMP_LTZ", "UUID",   "ARRAY"};
    const char *named = strstr(err->message, "Type with name ");
    if (!named) return fr_error_hint(err, "Check the type's arguments, as in DECIMAL(10, 2).");
    named += strlen("Type with name ");
    named += *named == '"';
    FR_EACH (token, *tokens) {
        size_t size = strlen(token->text);
        if (!fr_token_is_name(token) || strncmp(named, token->text, size) != 0 ||
            !strchr(" \"", named[size]))
            continue;
        fr_nearest nearest = {.word = token->text};
        for (size_t i = 0; i < FR_COUNT(common); i++) fr_nearest_offer(&nearest, common[i]);
        fr_error_set(err, FR_E_INVALID, token->pos,
                     "Common types are STRING, INT, BIGINT, DOUBLE, DECIMAL(10, 2) and TIMESTAMP.",
                     "there is no type %s", token->text);
        return nearest.best ? fr_error_hint(err, "Did you mean %s?", nearest.best) : err->code;
    }
    return err->code;
}

fr_code fr_bind_type(fr_conn *conn, const char *text, fr_arena *arena, const char **out,
                     fr_error *err) {
    fr_tokens tokens;
    FR_TRY(fr_lex(text, arena, &tokens, err));
    const fr_token *at = tokens.items;
    fr_sql *select = FR_SQL_NEW(arena, "SELECT CAST(NULL AS ");
    size_t start = select->size;
    FR_TRY(fr_type_name_read(&at, FR_TYPE_OF_COLUMN, select, err));
    *out = common_type(fr_sql_str(select) + start);
    FR_SQL(select, ")");
    if (at->kind != FR_TOKEN_END)
        return fr_fail_at(err, FR_E_SYNTAX, at->pos, "Remove it, or put a comma before it.",
                          "\"%s\" is not part of this type", at->text);
    if (*out) return FR_OK;
    fr_fields fields;
    if (fr_conn_describe(conn, select, arena, &fields, err) != FR_OK) {
        err->sql_pos = 0;
        return explain_unknown_type(&tokens, err);
    }
    *out = fields.items[0].type;
    return FR_OK;
}
