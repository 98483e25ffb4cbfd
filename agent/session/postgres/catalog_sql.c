/* PostgreSQL's own spellings, as clients use them on its catalog. */
#include "core/text.h"
#include "session/postgres/catalog.h"

typedef struct rewriter {
    const fr_run *run;
    fr_sql *sql;
} rewriter;

static const fr_token *past_schema(const fr_token *at) {
    bool has_schema = fr_token_is_name(at) && fr_name_equal(at->text, "pg_catalog");
    return has_schema && fr_token_is(at + 1, ".") ? at + 2 : at;
}

static void copy_token(const rewriter *r, const fr_token *token) {
    const char *text = r->run->statement->text;
    bool is_apart = token > r->run->tokens.items && token[-1].end < token->pos;
    FR_SQL(r->sql, "%V%V", is_apart ? " " : "",
           fr_arena_copy(r->run->arena, text + token->pos, (size_t)(token->end - token->pos)));
}

/* Each of these takes the tokens from `at` on that it knows, and gives the next; or `at` itself. */

/* `~ 'pattern'`. Names match in either case here, as they do in queries. */
static const fr_token *match_pattern(const rewriter *r, const fr_token *at) {
    bool is_wrapped = fr_token_is(at, "OPERATOR") && fr_token_is(at + 1, "(");
    const fr_token *next = is_wrapped ? past_schema(at + 2) : at;
    bool is_negated = fr_token_is(next, "!");
    next += is_negated;
    if (!fr_token_is(next, "~")) {
        if (!is_wrapped || is_negated || next->kind == FR_TOKEN_END || !fr_token_is(next + 1, ")"))
            return at;
        FR_SQL(r->sql, " ");
        copy_token(r, next);
        return next + 2;
    }
    next += 1 + fr_token_is(next + 1, "*");
    next += is_wrapped && fr_token_is(next, ")");
    if (next->kind != FR_TOKEN_STRING) return at;
    FR_SQL(r->sql, " %V SIMILAR TO %L", is_negated ? "NOT" : "",
           fr_arena_printf(r->run->arena, "(?is).*(?:%s).*", next->text));
    return next + 1;
}

static const fr_token *drop_collation(const rewriter *r, const fr_token *at) {
    (void)r;
    if (!fr_token_is(at, "COLLATE") || !fr_token_is_name(past_schema(at + 1))) return at;
    return past_schema(at + 1) + 1;
}

/* A name becomes an OID, and an OID a name. */
static const fr_token *cast_to_object(const rewriter *r, const fr_token *at) {
    bool is_name = at->kind == FR_TOKEN_STRING;
    if (!is_name && !fr_token_is_name(at)) return at;
    const fr_token *end = at + 1;
    if (!is_name && fr_token_is(end, ".") && fr_token_is_name(end + 1)) end += 2;
    if (!fr_token_is(end, "::")) return at;
    const fr_token *type = past_schema(end + 1);
    if (!fr_token_in(type, "regclass regtype regnamespace")) return at;
    FR_SQL(r->sql, " %V%V(", is_name ? "to_" : "name_of_", type->text);
    for (; at < end; at++) copy_token(r, at);
    FR_SQL(r->sql, ")");
    return type + 1;
}

static const fr_token *cast_name_to_class(const rewriter *r, const fr_token *at) {
    fr_parser parser = r->run->parser;
    parser.at = at;
    if (!fr_accept(&parser, "CAST ( ' AS REGCLASS )")) return at;
    FR_SQL(r->sql, " to_regclass(%L)", at[2].text);
    return parser.at;
}

static void copy_range(const rewriter *r, const fr_token *at, const fr_token *end);

/* In PostgreSQL the alias of such a function names its one column too. */
static const fr_token *name_function_column(const rewriter *r, const fr_token *at) {
    if (!fr_token_in(at, "generate_series unnest") || !fr_token_is(at + 1, "(")) return at;
    const fr_token *before = at - (fr_token_is(at - 1, ".") ? 3 : 1),
                   *close = fr_token_closer(at + 1);
    if (!fr_token_in(before, "FROM JOIN") || close->kind == FR_TOKEN_END) return at;
    const fr_token *alias = close + 1 + fr_token_is(close + 1, "AS");
    if (!fr_token_starts_alias(alias) || fr_token_is(alias + 1, "(")) return at;
    copy_token(r, at);
    copy_range(r, at + 1, close + 1);
    FR_SQL(r->sql, " AS %I(%I)", alias->text, alias->text);
    return alias + 1;
}

static const fr_token *rename_word(const rewriter *r, const fr_token *at) {
    if (past_schema(at) != at) {
        FR_SQL(r->sql, " ");
        return at + 2;
    }
    if (fr_token_is_name(at) && fr_name_equal(at->text, "information_schema") &&
        fr_token_is(at + 1, "."))
        FR_SQL(r->sql, " standard");
    else if (fr_token_in(at, "current_user session_user current_schema current_catalog") &&
             !fr_token_is(at + 1, "(") && !fr_token_is(at - 1, "AS"))
        FR_SQL(r->sql, " main.%I()", at->text);
    else if (fr_token_is(at, "json_build_object"))
        FR_SQL(r->sql, " json_object");
    else if (at->kind == FR_TOKEN_QUOTED && fr_text_equal(at->text, "char"))
        FR_SQL(r->sql, " VARCHAR");
    else
        return at;
    return at + 1;
}

static void copy_range(const rewriter *r, const fr_token *at, const fr_token *end) {
    static const fr_token *(*const rules[])(const rewriter *, const fr_token *) = {
        match_pattern,      drop_collation,       cast_to_object,
        cast_name_to_class, name_function_column, rename_word};
    while (at < end) {
        const fr_token *next = at;
        for (size_t i = 0; next == at && i < FR_COUNT(rules); i++) next = rules[i](r, at);
        if (next == at) copy_token(r, next++);
        at = next;
    }
}

const fr_sql *fr_pg_catalog_sql(const fr_run *run) {
    rewriter r = {run, FR_SQL_NEW(run->arena, "")};
    /* The first is the query's keyword, so every rule has a token to look back at. */
    copy_token(&r, run->tokens.items);
    copy_range(&r, run->tokens.items + 1, run->parser.end);
    return r.sql;
}
