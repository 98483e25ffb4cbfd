/* SQL functions as the vendors define them. Each is a macro whose body is cast to its result:
 *   f(x INT) RETURNS INT AS $$ x + 1 $$     f(x INT) RETURNS INT RETURN x + 1     f(x INT) x + 1 */
#include "language/vendor/syntax.h"
#include "session/restate.h"
#include "session/vendor_statements.h"

#include <string.h>

bool fr_is_vendor_function(const fr_parser *parser) {
    if (!fr_peek(parser, "(")) return false;
    const fr_token *close = fr_token_closer(parser->at);
    return close + 1 < parser->end && !fr_token_is(close + 1, "AS") &&
           (fr_token_is(close + 1, "RETURNS") || fr_token_is(parser->at - 2, "MACRO"));
}

static void copy_fragment(fr_splice *text, fr_fragment fragment) {
    fr_splice_copy(text, fragment.pos, fragment.pos + (int32_t)strlen(fragment.text));
}

static void restate_parameters(fr_run *run, fr_splice *text) {
    fr_parser *parser = &run->parser;
    fr_dialect dialect = fr_dialect_named(run->session->settings.dialect);
    fr_expect(parser, "(");
    FR_SQL(fr_splice_insert(text, parser->at->pos), "(");
    for (size_t count = 0; !parser->failed && !fr_accept(parser, ")"); count++) {
        if (count > 0) fr_expect(parser, ",");
        fr_sql *sql = fr_splice_insert(text, parser->at->pos);
        fr_sql_comma(sql, count);
        FR_SQL(sql, "%I", fr_parse_name(parser, "a parameter's name"));
        fr_fragment type = fr_parse_type(parser);
        if (parser->failed) return;
        FR_SQL(sql, " %V", fr_vendor_type(type.text, dialect, run->arena));
        if (!fr_accept(parser, "DEFAULT")) continue;
        FR_SQL(sql, " := ");
        fr_fragment fallback = fr_parse_until(parser, ",", "a value");
        if (!parser->failed) copy_fragment(text, fallback);
    }
    FR_SQL(fr_splice_insert(text, parser->at->pos), ") AS ");
}

static void skip_traits(fr_parser *parser) {
    const char *comment = NULL;
    while (fr_accept(parser, "NOT NULL|NULL|LANGUAGE SQL|IMMUTABLE|VOLATILE|MEMOIZABLE|"
                             "DETERMINISTIC|NOT DETERMINISTIC|CALLED ON NULL INPUT") ||
           fr_accept_comment(parser, &comment))
        continue;
    fr_refuse(parser, "LANGUAGE", "a function in another language", "Define it in SQL.");
    fr_refuse(parser, "STRICT|RETURNS NULL", "a STRICT function",
              "Leave it out, and test for NULL in the body.");
}

/* A quoted body is SQL of the dialect, with that one's strings and comments. */
static fr_code restate_quoted(fr_run *run, const fr_token *body, fr_splice *text) {
    fr_script script = {.text = body->text};
    fr_statements parts = {0};
    fr_failure failure = {0};
    if (fr_script_split(&script, run->session->settings.dialect, NULL, run->arena, &parts,
                        &failure) != FR_OK) {
        *run->err = failure.error;
        run->err->sql_pos = body->pos;
        return run->err->code;
    }
    if (parts.count != 1)
        return fr_fail_at(run->err, FR_E_UNSUPPORTED, body->pos, "Write one expression or query.",
                          "a function with %zu statements is not supported", parts.count);
    FR_SQL(fr_splice_insert(text, body->pos), "%V\n", parts.items[0].text);
    return FR_OK;
}

fr_code fr_create_vendor_function(fr_run *run) {
    fr_parser *parser = &run->parser;
    fr_splice text = fr_restatement(run);
    fr_splice_copy(&text, 0, parser->at->pos);
    restate_parameters(run, &text);
    fr_fragment result = {0};
    fr_refuse(parser, "RETURNS TABLE", "RETURNS TABLE",
              "Write CREATE FUNCTION name(a INT) AS TABLE query, with no quotes round the query.");
    if (fr_accept(parser, "RETURNS")) {
        result = fr_parse_type(parser);
        skip_traits(parser);
        fr_expect(parser, "RETURN|AS");
    }
    const fr_token *first = parser->at;
    bool is_quoted =
        first->kind == FR_TOKEN_STRING && first + 1 == parser->end && fr_token_is(first - 1, "AS");
    fr_fragment body = fr_parse_until(parser, "", "its body");
    FR_TRY(fr_parse_end(parser));

    FR_SQL(fr_splice_insert(&text, body.pos), "%V(", result.text ? "CAST(" : "");
    if (is_quoted)
        FR_TRY(restate_quoted(run, first, &text));
    else
        copy_fragment(&text, body);
    FR_SQL(fr_splice_insert(&text, body.pos), ")");
    if (result.text) FR_SQL(fr_splice_insert(&text, result.pos), " AS %V)", result.text);
    return fr_run_restated(run, &text);
}
