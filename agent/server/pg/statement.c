#include "server/pg/statement.h"

#include "core/number.h"
#include "core/text.h"

#include <string.h>

enum { UNKNOWN_OID = 705, MOST_PARAMETERS = 65535 };

/* From 1; 0 for any other token. */
static size_t parameter_number(const fr_token *token) {
    int64_t number = 0;
    bool is_one = token->kind == FR_TOKEN_PARAMETER && *token->text == '$' &&
                  fr_parse_int(token->text + 1, &number) && number <= MOST_PARAMETERS;
    return is_one ? (size_t)number : 0;
}

static bool wants_list(const fr_pg_statement *statement, const fr_token *parameter) {
    if (parameter - statement->tokens.items >= 2 && fr_token_is(parameter - 1, "(") &&
        fr_token_in(parameter - 2, "ANY ALL SOME unnest"))
        return true;
    const fr_token *type = parameter + 1;
    if (!fr_token_is(type++, "::")) return false;
    return fr_token_is_name(type) && fr_token_is(type + 1, "[");
}

static void find_row(fr_pg_statement *statement) {
    const fr_token *first = statement->tokens.items, *start = NULL, *end = NULL;
    if (!fr_token_is(first, "INSERT") || !fr_token_is(first + 1, "INTO")) return;
    for (const fr_token *at = first; at->kind != FR_TOKEN_END; at++) {
        bool is_in_row = start && at < end;
        if (fr_token_in(at, "SELECT FROM WHERE NOTHING RETURNING") ||
            (at->kind == FR_TOKEN_PARAMETER && !(is_in_row && parameter_number(at))))
            return;
        if (start || !fr_token_is(at, "VALUES") || !fr_token_is(at + 1, "(")) continue;
        start = at + 1;
        end = fr_token_closer(start);
    }
    if (!start || end->kind == FR_TOKEN_END ||
        !(end[1].kind == FR_TOKEN_END || fr_token_in(end + 1, "; ON")))
        return;
    statement->row_start = start;
    statement->row_end = end;
    for (const fr_token *cell = start + 1; cell < end; cell = fr_token_item_end(cell) + 1)
        if (parameter_number(cell) && fr_token_item_end(cell) == cell + 1)
            statement->slots.items[parameter_number(cell) - 1].is_cell = true;
    for (const fr_token *at = start + 1; at < end; at++)
        if (parameter_number(at) && !(fr_token_in(at - 1, "( ,") && fr_token_in(at + 1, ", )")))
            statement->slots.items[parameter_number(at) - 1].is_cell = false;
}

static void find_key(fr_pg_statement *statement) {
    const fr_token *at = statement->tokens.items;
    if (!at || !fr_token_is(at, "DELETE") || !fr_token_is(++at, "FROM")) return;
    do {
        if (!fr_token_is_name(++at)) return;
    } while (fr_token_is(++at, "."));
    const fr_token *where = at;
    if (!fr_token_is(where, "WHERE")) return;
    do {
        if (!fr_token_is_name(at + 1) || !fr_token_is(at + 2, "=") || !parameter_number(at + 3))
            return;
        at += 4;
    } while (fr_token_is(at, "AND"));
    if (at->kind != FR_TOKEN_END && !fr_token_is(at, ";")) return;
    statement->where = where;
    statement->where_end = at - 1;
}

fr_code fr_pg_statement_read(const char *sql, const fr_pg_numbers *oids, fr_arena *arena,
                             fr_pg_statement *out, fr_error *err) {
    *out = (fr_pg_statement){.sql = fr_arena_strdup(arena, sql), .returns_rows = true};
    FR_EACH (oid, *oids) FR_PUSH(arena, out->slots, {*oid == UNKNOWN_OID ? 0 : *oid});
    /* What does not lex may have a dialect's quotes. If not, running it says what is wrong. */
    if (fr_lex(out->sql, arena, &out->tokens, &(fr_error){0}) != FR_OK) return FR_OK;
    FR_EACH (token, out->tokens) {
        size_t number = parameter_number(token);
        while (out->slots.count < number) FR_PUSH(arena, out->slots, {0});
        if (number) out->slots.items[number - 1].is_list |= wants_list(out, token);
        if (fr_token_is(token, ";") && token[1].kind != FR_TOKEN_END &&
            !fr_token_is(token + 1, ";"))
            return fr_fail(err, FR_E_SYNTAX, "Send them one by one, or without parameters.",
                           "a prepared statement cannot hold several statements");
    }
    out->returns_rows =
        fr_token_in(out->tokens.items, "SELECT WITH FROM VALUES TABLE SUMMARIZE "
                                       "PIVOT UNPIVOT ( SHOW DESC DESCRIBE EXPLAIN VERIFY");
    find_row(out);
    find_key(out);
    return FR_OK;
}

fr_pg_statement fr_pg_statement_copy(const fr_pg_statement *statement, fr_arena *arena) {
    fr_pg_statement copy;
    (void)!fr_pg_statement_read(statement->sql, &(fr_pg_numbers){0}, arena, &copy, &(fr_error){0});
    while (copy.slots.count < statement->slots.count) FR_PUSH(arena, copy.slots, {0});
    return copy;
}

/* The narrowest that holds it exactly; NULL if none does. */
static const char *decimal_type(const char *text, fr_arena *arena) {
    fr_number number;
    if (!fr_number_parse((fr_bytes){text, strlen(text)}, &number) || number.cut) return NULL;
    int64_t digits = 1;
    for (fr_uint128 rest = number.digits / 10; rest > 0; rest /= 10) digits++;
    int64_t scale = FR_MAX(-number.exponent, 0);
    int64_t width = FR_MAX(digits + number.exponent, 0) + scale;
    if (width > FR_MOST_DECIMAL_DIGITS) return NULL;
    return fr_arena_printf(arena, "DECIMAL(%d,%d)", (int)FR_MAX(width, 1), (int)scale);
}

/* NULL for a bare literal, which takes the type that its place asks for. */
static const char *engine_type(fr_pg_type type, const char *text, fr_arena *arena) {
    const fr_pg_scalar *scalar = type.scalar;
    const char *name =
        fr_arena_copy(arena, scalar->engine_types, strcspn(scalar->engine_types, " "));
    if (scalar->kind == FR_PG_NUMERIC && type.is_array)
        name = "VARCHAR"; /* no one scale fits all */
    if (type.is_array) return fr_arena_printf(arena, "%s[]", name);
    if (scalar->kind == FR_PG_NUMERIC) return text ? decimal_type(text, arena) : name;
    return scalar->category == 'S' && text ? NULL : name;
}

/* JDBC sends a date with no type and with a zone, "2026-02-28 +01", which the engine cannot read.
 */
static size_t size_without_zone(const char *text) {
    if (!text) return 0;
    size_t size = strspn(text, "0123456789-");
    bool has_zone = size >= strlen("2026-02-28") && text[size] == ' ' &&
                    (text[size + 1] == '+' || text[size + 1] == '-');
    return has_zone && !text[size + 2 + strspn(text + size + 2, "0123456789:")] ? size : 0;
}

static fr_parameter as_parameter(const fr_pg_slot *slot, fr_pg_type type, const char *text,
                                 bool has_dialect, fr_arena *arena) {
    fr_pg_kind kind = type.scalar->kind;
    bool is_plain = slot->is_cell && !type.is_array;
    if (!text && (is_plain || (!slot->oid && !type.is_array)))
        return (fr_parameter){FR_PARAMETER_NULL};
    const char *cast = engine_type(type, text, arena);
    if (is_plain && (kind == FR_PG_INTEGER || kind == FR_PG_BOOLEAN))
        return (fr_parameter){kind == FR_PG_INTEGER ? FR_PARAMETER_NUMBER : FR_PARAMETER_BOOLEAN,
                              text};
    if (!cast || (is_plain && kind == FR_PG_NUMERIC))
        return (fr_parameter){FR_PARAMETER_TEXT, text, slot->oid ? 0 : size_without_zone(text)};
    fr_sql *sql = FR_SQL_NEW(arena, "%V", has_dialect ? "duckdb(" : "");
    fr_pg_cast_text(sql, FR_SQL_NEW(arena, "%L", text), cast);
    FR_SQL(sql, "%V", has_dialect ? ")" : "");
    return (fr_parameter){FR_PARAMETER_SQL, fr_sql_str(sql)};
}

static fr_code read_value(fr_pg_type type, fr_bytes sent, bool binary, fr_arena *arena,
                          const char **text, fr_error *err) {
    fr_buffer decoded = {0};
    fr_code rc = fr_pg_decode(type, sent, binary, &decoded, err);
    *text = fr_arena_strdup(arena, fr_buffer_str(&decoded));
    fr_buffer_free(&decoded);
    return rc;
}

fr_code fr_pg_statement_bind(const fr_pg_statement *statement, const fr_pg_message *bind,
                             bool has_dialect, fr_arena *arena, fr_parameters *out, fr_error *err) {
    *out = (fr_parameters){0};
    if (bind && bind->values.count != statement->slots.count)
        return fr_fail(err, FR_E_INVALID, "Give one value for each parameter.",
                       "%zu values were given for %zu parameters", bind->values.count,
                       statement->slots.count);
    for (size_t i = 0; i < statement->slots.count; i++) {
        const fr_pg_slot *slot = &statement->slots.items[i];
        fr_pg_type type = fr_pg_type_with_oid(slot->oid);
        bool binary = bind && fr_pg_is_binary(&bind->formats, i);
        const char *text = NULL;
        if (!type.scalar && slot->oid && binary)
            return fr_fail(err, FR_E_UNSUPPORTED, "Send it as text.",
                           "parameter %zu is of a type that freshet lacks (OID %d)", i + 1,
                           slot->oid);
        if (!type.scalar) type = (fr_pg_type){fr_pg_scalars, slot->is_list};
        if (bind && bind->values.items[i].data &&
            read_value(type, bind->values.items[i], binary, arena, &text, err) != FR_OK)
            return fr_error_context(err, "parameter %zu", i + 1);
        FR_PUSH(arena, *out, as_parameter(slot, type, text, has_dialect, arena));
    }
    return FR_OK;
}
