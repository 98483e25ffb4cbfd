#include "mysql/column.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"

static const struct {
    const char *names;
    fr_mysql_kind kind;
    int64_t size;
    unsigned flags;
} types[] = {
    {"TINYINT|INT1|BOOL|BOOLEAN", FR_MYSQL_INTEGER, 1},
    {"SMALLINT|INT2", FR_MYSQL_INTEGER, 2},
    {"MEDIUMINT|INT3|MIDDLEINT", FR_MYSQL_INTEGER, 3},
    {"INT|INTEGER|INT4", FR_MYSQL_INTEGER, 4},
    {"BIGINT|INT8", FR_MYSQL_INTEGER, 8},
    {"SERIAL", FR_MYSQL_INTEGER, 8, FR_MYSQL_UNSIGNED | FR_MYSQL_NOT_NULL | FR_MYSQL_COUNTS},
    {"DECIMAL|DEC|NUMERIC|FIXED", FR_MYSQL_DECIMAL, 10},
    {"FLOAT|FLOAT4", FR_MYSQL_FLOAT},
    {"DOUBLE PRECISION|DOUBLE|FLOAT8|REAL", FR_MYSQL_DOUBLE},
    {"BIT", FR_MYSQL_BIT, 1},
    {"YEAR", FR_MYSQL_YEAR, 4},
    {"DATE", FR_MYSQL_DATE},
    {"TIME", FR_MYSQL_TIME},
    {"DATETIME", FR_MYSQL_DATETIME},
    {"TIMESTAMP", FR_MYSQL_TIMESTAMP},
    {"VARCHAR|CHAR VARYING|CHARACTER VARYING", FR_MYSQL_TEXT},
    {"CHAR|CHARACTER", FR_MYSQL_TEXT, 1, FR_MYSQL_PADDED},
    {"TINYTEXT", FR_MYSQL_TEXT, UINT8_MAX},
    {"TEXT", FR_MYSQL_TEXT, UINT16_MAX},
    {"MEDIUMTEXT", FR_MYSQL_TEXT, (1 << 24) - 1},
    {"LONGTEXT", FR_MYSQL_TEXT, UINT32_MAX},
    {"VARBINARY", FR_MYSQL_BYTES},
    {"BINARY", FR_MYSQL_BYTES, 1, FR_MYSQL_PADDED},
    {"TINYBLOB", FR_MYSQL_BYTES, UINT8_MAX},
    {"BLOB", FR_MYSQL_BYTES, UINT16_MAX},
    {"MEDIUMBLOB", FR_MYSQL_BYTES, (1 << 24) - 1},
    {"LONGBLOB", FR_MYSQL_BYTES, UINT32_MAX},
    {"ENUM", FR_MYSQL_ENUM},
    {"SET", FR_MYSQL_SET},
    {"JSON", FR_MYSQL_JSON},
    {"GEOMETRY|POINT|LINESTRING|POLYGON|MULTIPOINT|MULTILINESTRING|MULTIPOLYGON|"
     "GEOMETRYCOLLECTION|GEOMCOLLECTION",
     FR_MYSQL_GEOMETRY},
    {"VECTOR", FR_MYSQL_VECTOR},
    {"UUID", FR_MYSQL_UUID, 16, FR_MYSQL_PADDED},
    {"INET4", FR_MYSQL_INET, 4, FR_MYSQL_PADDED},
    {"INET6", FR_MYSQL_INET, 16, FR_MYSQL_PADDED},
};

enum { MOST_FLOAT_BITS = 24 };

static const char *lower_case(fr_arena *arena, const char *text, size_t size) {
    char *lower = fr_arena_copy(arena, text, size);
    for (char *at = lower; *at; at++) *at = (char)tolower((uint8_t)*at);
    return lower;
}

bool fr_mysql_take_charset(fr_mysql_tokens *tokens, const char **charset) {
    if (!fr_mysql_take(tokens, "CHARACTER SET|CHAR SET|CHARSET|COLLATE")) return false;
    fr_mysql_take(tokens, "=");
    const char *name = fr_mysql_take_name(tokens);
    if (!name) return true;
    name = lower_case(tokens->arena, name, strcspn(name, "_"));
    /* These collations of MariaDB's go with any character set. */
    if (fr_text_starts(name, "uca") || (*charset && fr_text_equal(name, "default"))) return true;
    *charset = fr_text_equal(name, "utf8") ? "utf8mb3" : name;
    return true;
}

static void read_labels(fr_mysql_tokens list, fr_mysql_column *out) {
    for (fr_mysql_tokens item; fr_mysql_take_item(&list, &item);) {
        const char *text = item.at->text;
        size_t size = strlen(text);
        while (size > 0 && text[size - 1] == ' ') size--;
        if (item.end - item.at != 1 || item.at->kind != FR_MYSQL_STRING ||
            !fr_utf8_valid(text, size)) {
            out->flags |= FR_MYSQL_UNSURE_LABELS;
            size = 0;
        }
        FR_PUSH(list.arena, out->labels, fr_arena_copy(list.arena, text, size));
    }
}

static void read_sizes(fr_mysql_tokens list, fr_mysql_column *out) {
    int64_t first = 0;
    if (!fr_parse_int(list.at < list.end ? list.at++->text : "", &first)) return;
    bool has_scale = fr_mysql_take(&list, ",") && fr_parse_int(list.at->text, &out->scale);
    if (out->kind >= FR_MYSQL_TIME && out->kind <= FR_MYSQL_TIMESTAMP) {
        out->scale = first;
        if (first > 6) out->kind = FR_MYSQL_UNKNOWN;
    } else if (out->kind == FR_MYSQL_FLOAT && !has_scale) {
        if (first > MOST_FLOAT_BITS) out->kind = FR_MYSQL_DOUBLE;
    } else if (out->kind != FR_MYSQL_INTEGER && out->kind < FR_MYSQL_UUID) {
        out->size = first;
    }
    /* YEAR(2) shows other digits than it stores. */
    if (out->kind == FR_MYSQL_YEAR && first != 4) out->kind = FR_MYSQL_UNKNOWN;
}

static void read_type(fr_mysql_tokens *tokens, fr_mysql_column *out) {
    out->type = lower_case(tokens->arena, tokens->at->text, strlen(tokens->at->text));
    for (size_t i = 0; i < FR_COUNT(types) && out->kind == FR_MYSQL_UNKNOWN; i++) {
        if (!fr_mysql_take(tokens, types[i].names)) continue;
        out->kind = types[i].kind;
        out->size = types[i].size;
        out->flags = types[i].flags;
    }
    if (fr_text_equal(out->type, "real") && tokens->sql_mode & FR_MYSQL_REAL_AS_FLOAT)
        out->kind = FR_MYSQL_FLOAT;
    if (out->kind == FR_MYSQL_DATE && tokens->sql_mode & FR_MYSQL_ORACLE)
        out->kind = FR_MYSQL_DATETIME;
    if (out->kind == FR_MYSQL_JSON && tokens->is_mariadb)
        *out = (fr_mysql_column){out->name, "longtext", FR_MYSQL_TEXT, 0, UINT32_MAX, 0, "utf8mb4"};
    bool has_labels = out->kind == FR_MYSQL_ENUM || out->kind == FR_MYSQL_SET;
    (has_labels ? read_labels : read_sizes)(fr_mysql_take_brackets(tokens), out);
}

static void read_attribute(fr_mysql_tokens *tokens, fr_mysql_column *out) {
    if (fr_mysql_take(tokens, "UNSIGNED|ZEROFILL")) {
        out->flags |= FR_MYSQL_UNSIGNED;
    } else if (fr_mysql_take(tokens, "NOT NULL")) {
        out->flags |= FR_MYSQL_NOT_NULL;
    } else if (fr_mysql_take(tokens, "AS")) {
        out->flags |= FR_MYSQL_GENERATED;
    } else if (fr_mysql_take(tokens, "AUTO_INCREMENT|SERIAL")) {
        out->flags |= FR_MYSQL_COUNTS;
    } else if (fr_mysql_take(tokens, "ASCII")) {
        out->charset = "latin1";
    } else if (fr_mysql_take(tokens, "UNICODE")) {
        out->charset = "ucs2";
    } else if (fr_mysql_take(tokens, "BYTE")) {
        out->charset = "binary";
    } else if (fr_mysql_take(tokens, "COMPRESSED")) {
        out->kind = FR_MYSQL_UNKNOWN;
        out->type = "compressed";
    } else if (!fr_mysql_take_charset(tokens, &out->charset)) {
        fr_mysql_take(tokens, "REFERENCES"); /* a table's name follows, which may be any word */
        fr_mysql_skip(tokens);
    }
}

bool fr_mysql_column_parse(fr_mysql_tokens *tokens, fr_mysql_column *out) {
    *out = (fr_mysql_column){fr_mysql_take_name(tokens)};
    if (!out->name || tokens->at == tokens->end || tokens->at->kind != FR_MYSQL_WORD) return false;
    read_type(tokens, out);
    while (tokens->at < tokens->end && !fr_mysql_sees(*tokens, "FIRST|AFTER"))
        read_attribute(tokens, out);
    return true;
}

bool fr_mysql_column_has_charset(const fr_mysql_column *column) {
    return column->kind == FR_MYSQL_TEXT || column->kind == FR_MYSQL_ENUM ||
           column->kind == FR_MYSQL_SET;
}

void fr_mysql_column_settle(fr_mysql_column *column, const char *charset) {
    if (!column->charset) column->charset = charset;
    if (column->kind == FR_MYSQL_TEXT && fr_text_equal(column->charset, "binary"))
        column->kind = FR_MYSQL_BYTES;
    if (!fr_mysql_column_has_charset(column)) column->charset = NULL;
}

/* A value goes over by its label, and a SET is written in the order of its labels. */
static bool keeps_labels(const fr_mysql_column *before, const fr_mysql_column *after) {
    size_t at = 0;
    FR_EACH (label, before->labels) {
        if (before->kind == FR_MYSQL_ENUM) at = 0;
        while (at < after->labels.count && !fr_text_equal(*label, after->labels.items[at])) at++;
        if (at == after->labels.count) return false;
    }
    return true;
}

bool fr_mysql_column_keeps_values(const fr_mysql_column *before, const fr_mysql_column *after,
                                  bool strict) {
    unsigned gained = after->flags & ~before->flags, lost = before->flags & ~after->flags;
    bool recodes = !fr_text_equal(before->charset, after->charset);
    if (before->kind != after->kind || before->scale != after->scale ||
        gained & (FR_MYSQL_PADDED | FR_MYSQL_COUNTS | FR_MYSQL_GENERATED) ||
        (recodes && !fr_text_equal(after->charset, "utf8mb4")))
        return false;
    if (!strict && (recodes || gained & (FR_MYSQL_NOT_NULL | FR_MYSQL_UNSIGNED))) return false;
    switch (after->kind) {
    case FR_MYSQL_INTEGER:
        return strict || after->size >= before->size + (lost & FR_MYSQL_UNSIGNED ? 1 : 0);
    case FR_MYSQL_DECIMAL:
    case FR_MYSQL_TEXT: return after->size >= before->size;
    case FR_MYSQL_BYTES:
        return after->flags & FR_MYSQL_PADDED ? after->size == before->size
                                              : after->size >= before->size;
    case FR_MYSQL_ENUM:
    case FR_MYSQL_SET: return keeps_labels(before, after);
    /* Even a strict statement turns NULL into the present time. */
    case FR_MYSQL_TIMESTAMP: return !(gained & FR_MYSQL_NOT_NULL);
    default: return after->size == before->size;
    }
}

json_t *fr_mysql_column_save(const fr_mysql_column *column) {
    json_t *saved = json_pack("[ssiiIIs?]", column->name, column->type, column->kind, column->flags,
                              (json_int_t)column->size, (json_int_t)column->scale, column->charset);
    FR_EACH (label, column->labels) json_array_append_new(saved, json_string(*label));
    return saved;
}

bool fr_mysql_column_load(json_t *saved, fr_arena *arena, fr_mysql_column *out) {
    enum { FIRST_LABEL = 7 };
    const char *name = NULL, *type = NULL;
    int kind = 0, flags = 0;
    json_int_t size = 0, scale = 0;
    json_t *charset = NULL;
    if (json_unpack(saved, "[ssiiIIo]", &name, &type, &kind, &flags, &size, &scale, &charset) !=
            0 ||
        kind < 0 || kind >= FR_MYSQL_KIND_COUNT)
        return false;
    *out = (fr_mysql_column){.name = fr_arena_strdup(arena, name),
                             .type = fr_arena_strdup(arena, type),
                             .kind = (fr_mysql_kind)kind,
                             .flags = (unsigned)flags,
                             .size = size,
                             .scale = scale,
                             .charset = fr_arena_strdup(arena, json_string_value(charset))};
    for (size_t i = FIRST_LABEL; i < json_array_size(saved); i++) {
        const char *label = json_string_value(json_array_get(saved, i));
        if (!label) return false;
        FR_PUSH(arena, out->labels, fr_arena_strdup(arena, label));
    }
    return true;
}
