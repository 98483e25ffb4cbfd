#include "language/type_name.h"

#include "core/text.h"

enum { DEEPEST_TYPE = 64, MICROSECOND_DIGITS = 6, NANOSECOND_DIGITS = 9 };

typedef struct type_reader {
    const fr_token *at;
    fr_type_use use;
    fr_sql *out;
    fr_error *err;
    int depth;
} type_reader;

static fr_code read_type(type_reader *reader);

static bool take(type_reader *reader, const char *choices) {
    if (!fr_token_in(reader->at, choices)) return false;
    reader->at++;
    return true;
}

static fr_code expected(const type_reader *reader, const char *what) {
    const char *hint = "Types look like INT, DECIMAL(10, 2), ARRAY<STRING>, MAP<STRING, INT> or "
                       "ROW<id INT, name STRING>.";
    if (reader->at->kind == FR_TOKEN_END)
        return fr_fail_at(reader->err, FR_E_SYNTAX, reader->at->pos, hint,
                          "expected %s, but the text ends", what);
    return fr_fail_at(reader->err, FR_E_SYNTAX, reader->at->pos, hint, "expected %s, not \"%s\"",
                      what, reader->at->text);
}

static fr_code expect(type_reader *reader, const char *word) {
    return take(reader, word) ? FR_OK : expected(reader, word);
}

/* Reads (n), if it is there; otherwise *size is -1. */
static fr_code read_size(type_reader *reader, int64_t *size) {
    *size = -1;
    if (!take(reader, "(")) return FR_OK;
    if (reader->at->kind != FR_TOKEN_NUMBER || !fr_parse_int(reader->at->text, size))
        return expected(reader, "a whole number");
    reader->at++;
    return expect(reader, ")");
}

/* Copies arguments such as (10, 2) or ('a', 'b'), if there are any. */
static fr_code read_arguments(type_reader *reader) {
    if (!take(reader, "(")) return FR_OK;
    FR_SQL(reader->out, "(");
    size_t count = 0;
    do {
        fr_sql_comma(reader->out, count++);
        if (reader->at->kind == FR_TOKEN_STRING)
            FR_SQL(reader->out, "%L", reader->at->text);
        else if (reader->at->kind == FR_TOKEN_NUMBER)
            FR_SQL(reader->out, "%V", reader->at->text);
        else
            return expected(reader, "a number");
        reader->at++;
    } while (take(reader, ","));
    FR_SQL(reader->out, ")");
    return expect(reader, ")");
}

static fr_code read_inner_type(type_reader *reader) {
    FR_TRY(read_type(reader));
    if (take(reader, "NOT")) return expect(reader, "NULL");
    take(reader, "NULL");
    return FR_OK;
}

static fr_code read_fields(type_reader *reader) {
    size_t count = 0;
    do {
        if (!fr_token_is_name(reader->at)) return expected(reader, "a field's name");
        fr_sql_comma(reader->out, count++);
        FR_SQL(reader->out, "%I ", reader->at++->text);
        take(reader, ":");
        FR_TRY(read_inner_type(reader));
        take(reader, "COMMENT");
        if (reader->at->kind == FR_TOKEN_STRING) reader->at++;
    } while (take(reader, ","));
    return FR_OK;
}

/* The reader is on the bracket after `name`. */
static fr_code read_nested(type_reader *reader, const fr_token *name) {
    const char *close = fr_token_is(reader->at++, "<") ? ">" : ")";
    if (fr_token_is(name, "ARRAY")) {
        FR_TRY(read_inner_type(reader));
        FR_SQL(reader->out, "[]");
    } else if (fr_token_is(name, "MULTISET")) {
        FR_SQL(reader->out, "MAP(");
        FR_TRY(read_inner_type(reader));
        FR_SQL(reader->out, ", INTEGER)");
    } else if (fr_token_is(name, "MAP")) {
        FR_SQL(reader->out, "MAP(");
        FR_TRY(read_inner_type(reader));
        FR_TRY(expect(reader, ","));
        FR_SQL(reader->out, ", ");
        FR_TRY(read_inner_type(reader));
        FR_SQL(reader->out, ")");
    } else {
        FR_SQL(reader->out, "%V(", fr_token_is(name, "UNION") ? "UNION" : "STRUCT");
        FR_TRY(read_fields(reader));
        FR_SQL(reader->out, ")");
    }
    return expect(reader, close);
}

static fr_code read_time(type_reader *reader, const fr_token *name) {
    int64_t digits;
    FR_TRY(read_size(reader, &digits));
    if (digits > NANOSECOND_DIGITS)
        return fr_fail_at(reader->err, FR_E_INVALID, name->pos, "Use a precision from 0 to 9.",
                          "%s cannot hold %lld digits of a second", name->text, (long long)digits);
    bool zoned = fr_token_in(name, "TIMESTAMP_LTZ TIMESTAMP_TZ TIMESTAMPTZ");
    if (fr_token_in(reader->at, "WITH WITHOUT") && fr_token_in(reader->at + 1, "TIME LOCAL")) {
        zoned = fr_token_is(reader->at++, "WITH");
        take(reader, "LOCAL");
        FR_TRY(expect(reader, "TIME"));
        FR_TRY(expect(reader, "ZONE"));
    }
    if (fr_token_is(name, "TIME"))
        FR_SQL(reader->out, "%V", zoned ? "TIMETZ" : "TIME");
    else if (zoned)
        FR_SQL(reader->out, "TIMESTAMP WITH TIME ZONE");
    else if (digits > MICROSECOND_DIGITS || (digits >= 0 && reader->use == FR_TYPE_IN_CAST))
        FR_SQL(reader->out, "TIMESTAMP(%D)", digits);
    else
        FR_SQL(reader->out, "TIMESTAMP");
    return FR_OK;
}

static fr_code read_interval(type_reader *reader) {
    FR_SQL(reader->out, "INTERVAL");
    int64_t ignored;
    do {
        if (!take(reader, "YEAR MONTH DAY HOUR MINUTE SECOND")) break;
        FR_TRY(read_size(reader, &ignored));
    } while (take(reader, "TO"));
    return FR_OK;
}

/* Other systems' names for types that need no length here. */
static const char *plain_synonym(const fr_token *name, fr_type_use use) {
    static const struct {
        const char *names, *type;
        bool columns_only;
    } synonyms[] = {
        {"STRING TEXT VARCHAR CHAR CHARACTER NVARCHAR NCHAR VARCHAR2", "VARCHAR"},
        {"BYTES BINARY VARBINARY", "BLOB"},
        {"BYTEINT", "TINYINT"},
        {"DOUBLE", "DOUBLE"},
        {"OBJECT", "JSON"},
        {"VARIANT", "JSON", true},
    };
    for (size_t i = 0; i < FR_COUNT(synonyms); i++)
        if (fr_token_in(name, synonyms[i].names) &&
            (!synonyms[i].columns_only || use == FR_TYPE_OF_COLUMN))
            return synonyms[i].type;
    return NULL;
}

static fr_code read_base_type(type_reader *reader) {
    const fr_token *name = reader->at;
    if (!fr_token_is_name(name) || fr_token_in(name, "NOT NULL AS PRIMARY DEFAULT COMMENT"))
        return expected(reader, "a type");
    reader->at++;
    if (fr_token_in(name, "ARRAY MULTISET MAP ROW STRUCT UNION")) {
        if (fr_token_in(reader->at, "< (")) return read_nested(reader, name);
        if (!fr_token_is(name, "ARRAY")) return expected(reader, "< and what it holds");
        FR_SQL(reader->out, "JSON"); /* Snowflake's array of anything */
        return FR_OK;
    }
    if (fr_token_in(name, "TIME TIMESTAMP DATETIME TIMESTAMP_NTZ TIMESTAMP_LTZ TIMESTAMP_TZ "
                          "TIMESTAMPTZ"))
        return read_time(reader, name);
    if (fr_token_is(name, "INTERVAL")) return read_interval(reader);
    const char *synonym = plain_synonym(name, reader->use);
    if (synonym) {
        int64_t ignored;
        FR_SQL(reader->out, "%V", synonym);
        take(reader, "VARYING PRECISION");
        return read_size(reader, &ignored);
    }
    if (fr_token_is(name, "NUMBER"))
        FR_SQL(reader->out, "DECIMAL%V", fr_token_is(reader->at, "(") ? "" : "(38, 0)");
    else if (name->kind == FR_TOKEN_QUOTED)
        FR_SQL(reader->out, "%I", name->text);
    else
        FR_SQL(reader->out, "%V", name->text);
    return read_arguments(reader);
}

/* Reads [] or [n]; anything else in brackets is a subscript of the value being cast. */
static bool read_brackets(type_reader *reader) {
    const fr_token *at = reader->at;
    if (!fr_token_is(at, "[")) return false;
    bool sized = at[1].kind == FR_TOKEN_NUMBER;
    if (!fr_token_is(&at[1 + sized], "]")) return false;
    FR_SQL(reader->out, "[%V]", sized ? at[1].text : "");
    reader->at += 2 + sized;
    return true;
}

static fr_code read_type(type_reader *reader) {
    if (++reader->depth > DEEPEST_TYPE)
        return fr_fail_at(reader->err, FR_E_LIMIT, reader->at->pos, "Keep the inner part as JSON.",
                          "types may nest %d deep at most", DEEPEST_TYPE);
    FR_TRY(read_base_type(reader));
    for (;;) {
        const fr_token *at = reader->at;
        if (fr_token_is(at, "NOT") && fr_token_is(at + 1, "NULL") && fr_token_is(at + 2, "ARRAY"))
            reader->at += 2;
        bool array = take(reader, "ARRAY");
        if (read_brackets(reader)) continue;
        if (!array) break;
        FR_SQL(reader->out, "[]");
    }
    reader->depth--;
    return FR_OK;
}

fr_code fr_type_name_read(const fr_token **at, fr_type_use use, fr_sql *out, fr_error *err) {
    type_reader reader = {.at = *at, .use = use, .out = out, .err = err};
    FR_TRY(read_type(&reader));
    *at = reader.at;
    return FR_OK;
}
