/* Cutting scripts into statements, and filling in their variables and parameters. */
#include <string.h>

#include "core/text.h"
#include "language/hints.h"
#include "language/quoting.h"
#include "session/jobs.h"
#include "session/statement.h"
#include "session/variables.h"
#include "session/vendor_statements.h"

void fr_token_normalize(const fr_token *token, fr_sql *out) {
    char *text = fr_arena_strdup(out->arena, token->text);
    for (char *c = text; *c && fr_token_is_name(token); c++)
        if (*c >= 'A' && *c <= 'Z') *c += 'a' - 'A';
    if (token->kind == FR_TOKEN_STRING)
        FR_SQL(out, "%L", text);
    else if (token->kind == FR_TOKEN_QUOTED)
        FR_SQL(out, "%I", text);
    else if (token->kind == FR_TOKEN_VARIABLE)
        FR_SQL(out, "${%V}", text);
    else
        FR_SQL(out, "%V", text);
}

typedef struct splitter {
    const fr_script *script;
    const fr_parameters *parameters;
    fr_script *collecting; /* look variables up and keep them here, instead of reading them */
    const fr_settings *given;
    fr_arena *arena, *scratch;
    fr_error *err;
    fr_splice splice;
    fr_quoting quoting;
    int32_t pos, copied; /* how far the script has been read, and copied to the splice */
    int hint_depth;      /* 1 inside the comment of an OPTIONS hint, and more inside its brackets */
    size_t question_marks, used; /* `used` is the highest parameter that was named */
} splitter;

static fr_sql *replace(splitter *s, int32_t from, int32_t to) {
    fr_splice_copy(&s->splice, s->copied, from);
    s->copied = to;
    return fr_splice_insert(&s->splice, from);
}

/* So that a value stays inside the quotes of the token that starts at `token`. */
static const char *escaped(fr_arena *arena, const char *token, const char *value) {
    bool prefixed = token[0] && token[1] == '\'' && strchr("eEnN", *token);
    char quote = token[prefixed];
    if (!strchr("'\"`", quote)) return value;
    char *out = fr_arena_alloc(arena, 2 * strlen(value) + 1, 1), *end = out;
    for (; *value; value++) {
        if (*value == quote || (*value == '\\' && prefixed && strchr("eE", *token)))
            *end++ = *value;
        *end++ = *value;
    }
    return out;
}

static fr_code look_up(splitter *s, const char *at, fr_reference *reference, const char **value) {
    FR_TRY(fr_reference_read(at, s->arena, reference, s->err));
    *value = fr_settings_get(&s->script->variables, reference->key);
    if (s->collecting) {
        FR_TRY(fr_variable_look_up(reference->key, s->given, s->arena, value, s->err));
        fr_settings_set(s->arena, &s->collecting->variables, reference->key, *value);
    }
    return fr_reference_settle(reference, value, s->err);
}

static fr_code fill_reference(splitter *s, const fr_token *token, int32_t at) {
    const char *text = s->script->text, *value;
    fr_reference reference;
    FR_TRY(look_up(s, text + at, &reference, &value));
    if (value != reference.fallback) value = escaped(s->scratch, text + token->pos, value);
    FR_SQL(replace(s, at, at + (int32_t)reference.size), "%V", value);
    /* After a bare word, as in events_${ENV}, the lexer stopped at the dollar. */
    s->pos = FR_MAX(s->pos, s->copied);
    return FR_OK;
}

static fr_code fill_variables(splitter *s, const fr_token *token) {
    const char *text = s->script->text;
    int32_t at = token->pos;
    if (token->kind == FR_TOKEN_STRING && text[at] == '$')
        at = (int32_t)(strchr(text + at + 1, '$') + 1 - text);
    for (; at < token->end; at = FR_MAX(at + 1, s->copied)) {
        if (token->kind != FR_TOKEN_WORD && fr_text_starts(text + at, "$${")) {
            FR_SQL(replace(s, at, at + 3), "${");
        } else if (fr_text_starts(text + at, "${") && fill_reference(s, token, at) != FR_OK) {
            s->err->sql_pos = at;
            return s->err->code;
        }
    }
    return FR_OK;
}

/* Writes a vendor's string in standard form, with its variables filled in. */
static fr_code restate_string(splitter *s, const fr_token *token) {
    fr_sql filled = fr_sql_start(s->scratch);
    const char *rest = token->text;
    for (const char *at; s->script->has_variables && (at = strstr(rest, "${"));) {
        bool doubled = at > rest && at[-1] == '$';
        fr_reference reference = {.size = strlen("${")};
        const char *value = "{";
        if (!doubled && look_up(s, at, &reference, &value) != FR_OK) {
            s->err->sql_pos = token->pos;
            return s->err->code;
        }
        FR_SQL(&filled, "%V%V", fr_arena_copy(s->scratch, rest, (size_t)(at - rest)), value);
        rest = at + reference.size;
    }
    FR_SQL(&filled, "%V", rest);
    fr_sql_portable_string(replace(s, token->pos, token->end), fr_sql_str(&filled));
    return FR_OK;
}

static bool is_number(const char *text, fr_arena *arena) {
    int32_t pos = *text == '-';
    fr_token token;
    fr_error ignored;
    return fr_lex_next(text, &pos, arena, &token, &ignored) == FR_OK &&
           token.kind == FR_TOKEN_NUMBER && token.pos == (*text == '-') && !text[pos];
}

static fr_code fill_parameter(splitter *s, const fr_token *token) {
    int64_t number = (int64_t)(s->question_marks += !token->text[1]);
    if (token->text[1] && !fr_parse_int(token->text + 1, &number))
        return fr_fail_at(s->err, FR_E_UNSUPPORTED, token->pos, "Write ?, or $1, $2 and so on.",
                          "named parameters are not supported");
    size_t count = s->parameters ? s->parameters->count : 0;
    if (count == 0 && *token->text == '$' && s->quoting == FR_QUOTING_SNOWFLAKE) {
        FR_SQL(replace(s, token->pos, token->end), "%I", token->text); /* a column, by its place */
        return FR_OK;
    }
    if (number < 1 || (size_t)number > count)
        return fr_fail_at(s->err, FR_E_INVALID, token->pos, "Give one value for each parameter.",
                          "parameter %lld has no value: %zu were given", (long long)number, count);
    s->used = FR_MAX(s->used, (size_t)number);
    const fr_parameter *value = &s->parameters->items[number - 1];
    fr_sql *out = replace(s, token->pos, token->end);
    if (value->kind == FR_PARAMETER_NULL)
        FR_SQL(out, " NULL ");
    else if (value->kind == FR_PARAMETER_BOOLEAN)
        FR_SQL(out, " %V ", fr_name_equal(value->text, "true") ? "true" : "false");
    else if (value->kind == FR_PARAMETER_SQL)
        FR_SQL(out, " %V ", value->text);
    else if (value->kind == FR_PARAMETER_TEXT)
        FR_SQL(out, "/**/%L/**/", value->text); /* strings on following lines would be joined */
    else if (is_number(value->text, s->scratch))
        FR_SQL(out, "%V%V%V", *value->text == '-' ? "(" : " ", value->text,
               *value->text == '-' ? ")" : " ");
    else
        return fr_fail_at(s->err, FR_E_INVALID, token->pos, "Send it as a string.",
                          "parameter %lld is not a number", (long long)number);
    return FR_OK;
}

static void enter_hint(splitter *s) {
    const char *text = s->script->text, *comment = NULL;
    const char *name = s->hint_depth ? NULL : fr_hint_find(text + s->pos, "OPTIONS", &comment);
    if (!name) return;
    s->pos = (int32_t)(name - text);
    s->hint_depth = 1;
    FR_SQL(replace(s, (int32_t)(comment - text), s->pos), " WITH ");
}

static void follow_hint(splitter *s, const fr_token *token) {
    s->hint_depth += fr_token_is(token, "(");
    if (!fr_token_is(token, ")") || --s->hint_depth > 1) return;
    const char *text = s->script->text, *end = strstr(text + s->pos, "*/");
    int32_t from = s->pos;
    s->pos = end ? (int32_t)(end + 2 - text) : from;
    s->hint_depth = 0;
    FR_SQL(replace(s, from, s->pos), " ");
}

/* Reads up to the next semicolon. `start` is -1 if nothing came before it. */
static fr_code read_statement(splitter *s, fr_statement *out) {
    *out = (fr_statement){.script = s->script, .start = -1, .hash = FR_HASH_START};
    s->splice = fr_splice_start(s->arena, s->script->text, NULL);
    s->hint_depth = 0;
    static const char *const opener[] = {"STATEMENT", "SET", "BEGIN"}; /* has no semicolon */
    for (size_t matched = 0; matched < FR_COUNT(opener); fr_arena_reset(s->scratch)) {
        fr_token token;
        bool foreign;
        if (out->start >= 0) enter_hint(s);
        FR_TRY(fr_lex_next_quoted(s->script->text, &s->pos, s->quoting, s->scratch, &token,
                                  &foreign, s->err));
        if (foreign && token.kind != FR_TOKEN_STRING) {
            if (out->start >= 0) FR_SQL(replace(s, token.pos, token.pos), "-- ");
            continue;
        }
        if (token.kind == FR_TOKEN_END || fr_token_is(&token, ";")) break;
        if (out->start < 0) s->copied = out->start = token.pos;
        if (token.kind == FR_TOKEN_PARAMETER && !s->collecting) FR_TRY(fill_parameter(s, &token));
        if (foreign) FR_TRY(restate_string(s, &token));
        if (s->script->has_variables && !foreign) FR_TRY(fill_variables(s, &token));
        if (s->hint_depth) follow_hint(s, &token);
        out->end = s->pos;
        matched = fr_token_is(&token, opener[matched]) ? matched + 1 : 0;

        fr_sql normal = fr_sql_start(s->scratch);
        fr_token_normalize(&token, &normal);
        out->hash = fr_hash(out->hash, fr_sql_str(&normal), normal.size + 1);
        out->hash = fr_hash(out->hash, s->script->text + token.end, (size_t)(s->pos - token.end));
    }
    if (out->start >= 0) fr_splice_copy(&s->splice, s->copied, out->end);
    out->text = fr_sql_str(&s->splice.text);
    out->map = s->splice.map;
    fr_move_with_into_insert(out, s->arena);
    s->quoting = fr_quoting_after(out->text, s->quoting, s->scratch);
    return FR_OK;
}

static fr_code split(splitter *s, fr_statements *out, fr_failure *failure) {
    const char *text = s->script->text;
    fr_code rc = FR_OK;
    s->err = &failure->error;
    s->scratch = fr_arena_new();
    if (strlen(text) > INT32_MAX / 2)
        rc = fr_fail(s->err, FR_E_LIMIT, "Split it, or load the rows from a file.",
                     "a script may be 1 GB at most");
    while (rc == FR_OK && text[s->pos]) {
        fr_statement statement;
        rc = read_statement(s, &statement);
        if (rc == FR_OK && statement.start >= 0) FR_PUSH(s->arena, *out, statement);
    }
    if (rc == FR_OK && s->parameters && s->used < s->parameters->count)
        rc = fr_fail(s->err, FR_E_INVALID, "Give one value for each parameter.",
                     "%zu values were given for %zu parameters", s->parameters->count, s->used);
    fr_arena_free(s->scratch);
    return rc == FR_OK ? FR_OK : fr_script_locate(s->script, s->err->sql_pos, s->arena, failure);
}

fr_code fr_script_split(const fr_script *script, const char *dialect,
                        const fr_parameters *parameters, fr_arena *arena, fr_statements *out,
                        fr_failure *failure) {
    splitter s = {.script = script, .parameters = parameters, .arena = arena};
    s.quoting = fr_quoting_of(script->generated ? NULL : dialect);
    size_t first = out->count;
    const fr_statement *blamed = NULL;
    FR_TRY(split(&s, out, failure));
    if (first == out->count || fr_check_statement_sets(out->items + first, out->items + out->count,
                                                       arena, &blamed, &failure->error) == FR_OK)
        return FR_OK;
    return fr_script_locate(script, blamed->start, arena, failure);
}

fr_code fr_script_find_variables(fr_script *script, const fr_settings *given, fr_arena *arena,
                                 fr_failure *failure) {
    *failure = (fr_failure){0};
    script->has_variables = true;
    splitter s = {.script = script, .collecting = script, .given = given, .arena = arena};
    splitter with_escapes = s;
    with_escapes.quoting = FR_QUOTING_HIVE;
    fr_code rc = split(&s, &(fr_statements){0}, failure);
    /* Only the session knows the dialect that the script starts in. */
    bool reads =
        rc == FR_E_SYNTAX && split(&with_escapes, &(fr_statements){0}, &(fr_failure){0}) == FR_OK;
    return reads ? FR_OK : rc;
}

bool fr_script_is_complete(const char *text) {
    fr_arena *arena = fr_arena_new();
    fr_tokens tokens;
    fr_error err;
    bool complete = fr_lex(text, arena, &tokens, &err) == FR_OK
                        ? tokens.count > 1 && fr_token_is(&tokens.items[tokens.count - 2], ";") &&
                              !fr_ends_in_statement_set(&tokens)
                        : !strstr(err.message, "never closed"); /* more text cannot mend others */
    fr_arena_free(arena);
    return complete;
}
