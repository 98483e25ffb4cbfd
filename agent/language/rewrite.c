#include "language/rewrite.h"

#include "core/text.h"
#include "language/type_name.h"
#include "language/vendor/syntax.h"
#include "language/window_syntax.h"
#include "store/store.h"
#include "store/window_functions.h"

#include <string.h>
#include <strings.h>

/* DuckDB's parser and ours both recurse, and a thread's stack is finite. */
enum { DEEPEST_BRACKETS = 200 };

typedef struct rewriter {
    const fr_token *first, *at;
    fr_dialect dialect;
    fr_splice splice;
    const fr_strings *parameters;
    size_t parameters_taken;
    const fr_token *open[DEEPEST_BRACKETS];
    size_t depth;
    fr_rewritten *out;
    fr_error *err;
} rewriter;

/* A rule looks at rewriter->at. If it applies, it writes the new text and moves past the old. */
typedef fr_code rewrite_rule(rewriter *r);

static fr_code rewrite_step(rewriter *r);

static bool follows(const rewriter *r, const char *choices) {
    return r->at > r->first && fr_token_in(r->at - 1, choices);
}

static bool starts_with(const fr_token *at, const char *first, const char *second,
                        const char *third) {
    return fr_token_in(at, first) && fr_token_in(at + 1, second) &&
           (!third || fr_token_in(at + 2, third));
}

static fr_sql *insert(rewriter *r) {
    return fr_splice_insert(&r->splice, r->at->pos);
}

static fr_code rewrite_backticks(rewriter *r) {
    if (r->at->kind != FR_TOKEN_QUOTED || r->splice.source[r->at->pos] != '`') return FR_OK;
    FR_SQL(insert(r), "%I", r->at->text);
    r->at++;
    return FR_OK;
}

static fr_code rewrite_parameter(rewriter *r) {
    const fr_token *token = r->at;
    if (token->kind == FR_TOKEN_VARIABLE)
        return fr_fail_at(r->err, FR_E_SYNTAX, token->pos,
                          "Variables are filled in only in scripts given on the command line.",
                          "${%s} has no value here", token->text);
    if (token->kind != FR_TOKEN_PARAMETER) return FR_OK;
    int64_t number = 0;
    if (!token->text[1])
        number = (int64_t)++r->parameters_taken;
    else if (!fr_parse_int(token->text + 1, &number))
        number = 0;
    if (number < 1 || (uint64_t)number > r->parameters->count)
        return fr_fail_at(r->err, FR_E_INVALID, token->pos,
                          "Send one value for each ? or $1, $2, ..., or write the value in place.",
                          "no value was given for the parameter %s", token->text);
    FR_SQL(insert(r), "(%V)", r->parameters->items[number - 1]);
    r->at++;
    return FR_OK;
}

static fr_code rewrite_cast_type(rewriter *r) {
    const fr_token *open = r->depth ? r->open[r->depth - 1] : r->first;
    bool in_cast = open > r->first && fr_token_in(open - 1, "CAST TRY_CAST");
    if (!follows(r, "::") && !(in_cast && follows(r, "AS"))) return FR_OK;
    const fr_token *end = r->at;
    fr_sql type = fr_sql_start(r->splice.text.arena);
    fr_code rc = fr_type_name_read(&end, FR_TYPE_IN_CAST, &type, r->err);
    /* A spelling that we do not know may still be DuckDB's, unless it has angle brackets. */
    if (rc != FR_OK) return starts_with(r->at, "ARRAY MAP ROW STRUCT", "<", NULL) ? rc : FR_OK;
    FR_SQL(insert(r), "%S ", &type);
    r->at = end;
    return FR_OK;
}

/* DuckDB's tree gives no position for the table in `TABLE t` or `DESCRIBE t`, as it does in FROM.
 */
static fr_code rewrite_bare_table(rewriter *r) {
    const fr_token *at = r->at;
    if (at > r->first && !follows(r, "( ) UNION EXCEPT INTERSECT ALL")) return FR_OK;
    if (!fr_token_in(at, "TABLE DESCRIBE SUMMARIZE") || !fr_token_is_name(at + 1) ||
        fr_token_in(at + 1, "SELECT FROM WITH VALUES TABLE PIVOT UNPIVOT"))
        return FR_OK;
    FR_SQL(insert(r), "%V FROM", fr_token_is(at, "TABLE") ? "" : at->text);
    r->at++;
    return FR_OK;
}

static const fr_token *past_group(const fr_token *open) {
    const fr_token *close = fr_token_closer(open);
    return close + (close->kind != FR_TOKEN_END);
}

static const fr_token *past_operand(const fr_token *at) {
    if (at->kind == FR_TOKEN_END || (at->kind == FR_TOKEN_SYMBOL && !fr_token_is(at, "(")))
        return at;
    if (fr_token_is(at, "(")) return past_group(at);
    if (fr_token_is(at, "INTERVAL") && !fr_token_is(at + 1, "INTERVAL")) {
        at = past_operand(at + 1);
        return at + fr_token_in(at, "MILLISECOND MILLISECONDS SECOND SECONDS MINUTE MINUTES HOUR "
                                    "HOURS DAY DAYS WEEK WEEKS MONTH MONTHS YEAR YEARS");
    }
    if (!fr_token_is_name(at++)) return at;
    if (at->kind == FR_TOKEN_STRING) return at + 1;
    while (fr_token_is(at, ".") && fr_token_is_name(at + 1)) at += 2;
    return fr_token_is(at, "(") ? past_group(at) : at;
}

/* An alias may follow the value of AS OF, so we must find its end: a sum of simple terms. */
static const fr_token *past_value(const fr_token *at) {
    for (at = past_operand(at); fr_token_in(at, "+ - * / :: ||");) at = past_operand(at + 1);
    return at;
}

static fr_code take_as_of(rewriter *r, bool is_version, const fr_token *value,
                          const fr_token *value_end, const fr_token *end) {
    if (value >= value_end)
        return fr_fail_at(r->err, FR_E_SYNTAX, value->pos,
                          "Write VERSION AS OF 3, or TIMESTAMP AS OF '2030-01-01 12:00:00'.",
                          "expected a version or a time");
    fr_splice around = r->splice;
    fr_arena *arena = around.text.arena;
    r->splice = fr_splice_start(arena, around.source, NULL);
    size_t others = r->out->as_ofs.count;
    for (r->at = value; r->at < value_end;) FR_TRY(rewrite_step(r));
    if (r->out->as_ofs.count != others)
        return fr_fail_at(r->err, FR_E_UNSUPPORTED, value->pos, "Work out the value first.",
                          "the value of AS OF cannot itself use AS OF");
    FR_PUSH(arena, r->out->as_ofs,
            {(int32_t)around.text.size, is_version, fr_sql_str(&r->splice.text)});
    r->splice = around;
    r->at = end;
    return FR_OK;
}

/* The ON of a join whose AS OF names a time of the other side's row; NULL for time travel. */
static const fr_token *on_after_as_of(const fr_token *value, const fr_token *end) {
    bool is_column = fr_token_is_name(value) && value[1].kind != FR_TOKEN_STRING &&
                     !fr_token_is(value + 1, "(") &&
                     !fr_token_in(value, "CURRENT_TIMESTAMP CURRENT_DATE LOCALTIMESTAMP INTERVAL");
    if (!is_column && !fr_token_is(value, "PROCTIME")) return NULL;
    end += fr_token_is(end, "AS");
    end += fr_token_is_name(end) && !fr_token_is(end, "ON");
    return fr_token_is(end, "ON") ? end : NULL;
}

static fr_code move_as_of_into_on(rewriter *r, const fr_token *value, const fr_token *end,
                                  const fr_token *on) {
    for (r->at = end; r->at <= on;) FR_TRY(rewrite_step(r));
    r->at = value;
    FR_SQL(insert(r), " " FR_WINDOW_AS_OF "(");
    while (r->at < end) FR_TRY(rewrite_step(r));
    FR_SQL(insert(r), ") AND ");
    r->at = on + 1;
    return FR_OK;
}

static fr_code rewrite_as_of(rewriter *r) {
    const fr_token *at = r->at;
    if (r->at == r->first || !fr_token_is_name(at - 1) || follows(r, "SELECT DISTINCT"))
        return FR_OK;
    if (starts_with(at, "AT", "(", "VERSION TIMESTAMP") && fr_token_is(at + 3, "=>"))
        return take_as_of(r, fr_token_is(at + 2, "VERSION"), at + 4, fr_token_closer(at + 1),
                          past_group(at + 1));
    at += fr_token_is(at, "FOR");
    if (!starts_with(at, "VERSION TIMESTAMP SYSTEM_TIME", "AS", "OF")) return FR_OK;
    const fr_token *end = past_value(at + 3);
    const fr_token *on = fr_token_is(at, "SYSTEM_TIME") ? on_after_as_of(at + 3, end) : NULL;
    if (on) return move_as_of_into_on(r, at + 3, end, on);
    return take_as_of(r, fr_token_is(at, "VERSION"), at + 3, end, end);
}

static rewrite_rule *const rules[] = {
    rewrite_cast_type, rewrite_backticks, rewrite_parameter, rewrite_bare_table, rewrite_as_of,
};

static fr_code copy_token(rewriter *r) {
    const fr_token *token = r->at++;
    if (fr_token_is(token, ";"))
        return fr_fail_at(r->err, FR_E_SYNTAX, token->pos, "Remove the semicolon.",
                          "only one statement can go here");
    if (fr_token_in(token, "( [ {")) {
        if (r->depth == DEEPEST_BRACKETS)
            return fr_fail_at(r->err, FR_E_LIMIT, token->pos, "Move inner parts into views.",
                              "brackets may nest %d deep at most", DEEPEST_BRACKETS);
        r->open[r->depth++] = token;
    } else if (fr_token_in(token, ") ] }")) {
        if (r->depth == 0)
            return fr_fail_at(r->err, FR_E_SYNTAX, token->pos, "Remove it, or add its partner.",
                              "this %s closes nothing", token->text);
        r->depth--;
    }
    fr_splice_copy(&r->splice, token->pos, token->end);
    return FR_OK;
}

static fr_code rewrite_step(rewriter *r) {
    const fr_token *start = r->at;
    if (start > r->first && start[-1].end < start->pos) {
        bool one_space = start[-1].end + 1 == start->pos && r->splice.source[start[-1].end] == ' ';
        if (one_space)
            fr_splice_copy(&r->splice, start[-1].end, start->pos);
        else
            FR_SQL(insert(r), " ");
    }
    for (size_t i = 0; i < FR_COUNT(rules) && r->at == start; i++) FR_TRY(rules[i](r));
    return r->at == start ? copy_token(r) : FR_OK;
}

static fr_code rewrite_all(const char *text, fr_tokens tokens, fr_dialect dialect,
                           const fr_strings *parameters, fr_arena *arena, fr_rewritten *out,
                           fr_error *err) {
    const fr_token *end = &tokens.items[tokens.count - 1];
    while (end > tokens.items && fr_token_is(end - 1, ";")) end--;

    *out = (fr_rewritten){0};
    rewriter r = {.first = tokens.items,
                  .at = tokens.items,
                  .dialect = dialect,
                  .splice = fr_splice_start(arena, text, NULL),
                  .parameters = parameters,
                  .out = out,
                  .err = err};
    while (r.at < end) FR_TRY(rewrite_step(&r));
    if (r.depth > 0)
        return fr_fail_at(err, FR_E_SYNTAX, r.open[r.depth - 1]->pos, "Add its closing bracket.",
                          "this %s is never closed", r.open[r.depth - 1]->text);
    out->text = fr_sql_str(&r.splice.text);
    out->map = r.splice.map;
    return FR_OK;
}

/* Each may put a text in the place of the one before it. */
typedef fr_code earlier_pass(const char *text, const fr_tokens *tokens, fr_dialect dialect,
                             fr_arena *arena, const fr_splice **out, fr_error *err);
static earlier_pass *const earlier_passes[] = {fr_rewrite_windows, fr_vendor_rewrite};

fr_code fr_rewrite(const char *text, fr_dialect dialect, const fr_strings *parameters,
                   fr_arena *arena, fr_rewritten *out, fr_error *err) {
    fr_tokens tokens;
    FR_TRY(fr_lex(text, arena, &tokens, err));
    FR_EACH (token, tokens)
        if (fr_token_is_name(token) &&
            strncasecmp(token->text, FR_HIDDEN_PREFIX, strlen(FR_HIDDEN_PREFIX)) == 0)
            return fr_fail_at(err, FR_E_DENIED, token->pos, "Choose another name.",
                              "names that start with " FR_HIDDEN_PREFIX " are freshet's own: %s",
                              token->text);
    const fr_position_map *map = NULL;
    fr_code rc = FR_OK;
    for (size_t i = 0; i < FR_COUNT(earlier_passes) && rc == FR_OK; i++) {
        const fr_splice *plain = NULL;
        rc = earlier_passes[i](text, &tokens, dialect, arena, &plain, err);
        if (rc != FR_OK || !plain) continue;
        fr_position_map *later = fr_arena_copy(arena, &plain->map, sizeof *later);
        later->earlier = map;
        map = later;
        text = fr_sql_str(&plain->text);
        rc = fr_lex(text, arena, &tokens, err);
    }
    if (rc == FR_OK) rc = rewrite_all(text, tokens, dialect, parameters, arena, out, err);
    if (rc == FR_OK)
        out->map.earlier = map;
    else
        err->sql_pos = fr_position_in_source(map, err->sql_pos);
    return rc;
}
