#include "mysql/table_map.h"

#include <string.h>

#include "mysql/packed_value.h"

enum {
    TINY = 1,
    SHORT = 2,
    LONG = 3,
    FLOAT = 4,
    DOUBLE = 5,
    LONG_LONG = 8,
    INT24 = 9,
    DATE = 10,
    YEAR = 13,
    VARCHAR = 15,
    BIT = 16,
    TIMESTAMP2 = 17,
    DATETIME2 = 18,
    TIME2 = 19,
    COMPRESSED_BLOB = 140,
    COMPRESSED_VARCHAR = 141,
    VECTOR = 242,
    JSON = 245,
    DECIMAL = 246,
    ENUM = 247,
    SET = 248,
    BLOB = 252,
    STRING = 254,
    GEOMETRY = 255
};
enum { NAMES_FIELD = 4, SET_LABELS_FIELD = 5, ENUM_LABELS_FIELD = 6 };

static const char *read_name(fr_mysql_wire *body) {
    fr_bytes name = fr_wire_bytes(body, fr_wire_number(body, 1) + 1);
    body->is_broken |= name.size == 0 || name.data[name.size - 1] != '\0';
    return body->is_broken ? "" : name.data;
}

void fr_mysql_read_table_name(fr_mysql_wire *body, uint64_t *table_id, fr_cdc_name *id) {
    *table_id = fr_wire_number(body, 6);
    fr_wire_bytes(body, 2);
    id->schema = read_name(body);
    id->name = read_name(body);
}

static uint8_t read_up_to(fr_mysql_wire *details, uint8_t most) {
    uint8_t value = (uint8_t)fr_wire_number(details, 1);
    details->is_broken |= value > most;
    return FR_MIN(value, most);
}

static fr_mysql_field timed(fr_mysql_kind kind, uint32_t size, fr_mysql_wire *details) {
    uint8_t scale = read_up_to(details, 6);
    return (fr_mysql_field){kind, size + (scale + 1U) / 2, .scale = scale};
}

static fr_mysql_field long_string(fr_mysql_kind kind, fr_mysql_wire *details) {
    return (fr_mysql_field){kind, .prefix = read_up_to(details, 4)};
}

static fr_mysql_field short_string(fr_mysql_kind kind, uint64_t longest) {
    return (fr_mysql_field){kind, .prefix = longest > UINT8_MAX ? 2 : 1};
}

/* Two bits of a CHAR's length lie, inverted, in the byte of its real type. */
static fr_mysql_field fixed_string(fr_mysql_wire *details) {
    uint64_t type = fr_wire_number(details, 1);
    if (type == ENUM) return (fr_mysql_field){FR_MYSQL_ENUM, read_up_to(details, 2)};
    if (type == SET) return (fr_mysql_field){FR_MYSQL_SET, read_up_to(details, 8)};
    return short_string(FR_MYSQL_BYTES, (~type & 0x30) << 4 | fr_wire_number(details, 1));
}

static fr_mysql_field decimal(fr_mysql_wire *details) {
    uint8_t precision = read_up_to(details, FR_MYSQL_MOST_DIGITS);
    uint8_t scale = read_up_to(details, precision);
    return (fr_mysql_field){FR_MYSQL_DECIMAL, fr_mysql_decimal_size(precision, scale),
                            .precision = precision, .scale = scale};
}

static fr_mysql_field bits(fr_mysql_wire *details) {
    uint32_t count = read_up_to(details, 7);
    count += 8U * read_up_to(details, count ? 7 : 8);
    return (fr_mysql_field){FR_MYSQL_BIT, (count + 7) / 8};
}

/* Has no size and no prefix if the type is unknown. */
static fr_mysql_field read_field(uint8_t type, fr_mysql_wire *details) {
    if (type == FLOAT || type == DOUBLE) fr_wire_bytes(details, 1);
    switch (type) {
    case TINY: return (fr_mysql_field){FR_MYSQL_INTEGER, 1};
    case SHORT: return (fr_mysql_field){FR_MYSQL_INTEGER, 2};
    case INT24: return (fr_mysql_field){FR_MYSQL_INTEGER, 3};
    case LONG: return (fr_mysql_field){FR_MYSQL_INTEGER, 4};
    case LONG_LONG: return (fr_mysql_field){FR_MYSQL_INTEGER, 8};
    case FLOAT: return (fr_mysql_field){FR_MYSQL_FLOAT, 4};
    case DOUBLE: return (fr_mysql_field){FR_MYSQL_DOUBLE, 8};
    case DECIMAL: return decimal(details);
    case BIT: return bits(details);
    case YEAR: return (fr_mysql_field){FR_MYSQL_YEAR, 1};
    case DATE: return (fr_mysql_field){FR_MYSQL_DATE, 3};
    case TIME2: return timed(FR_MYSQL_TIME, 3, details);
    case TIMESTAMP2: return timed(FR_MYSQL_TIMESTAMP, 4, details);
    case DATETIME2: return timed(FR_MYSQL_DATETIME, 5, details);
    case STRING: return fixed_string(details);
    case VARCHAR: return short_string(FR_MYSQL_BYTES, fr_wire_number(details, 2));
    case COMPRESSED_VARCHAR: return short_string(FR_MYSQL_UNKNOWN, fr_wire_number(details, 2));
    case BLOB:
    case VECTOR:
    case GEOMETRY: return long_string(FR_MYSQL_BYTES, details);
    case COMPRESSED_BLOB: return long_string(FR_MYSQL_UNKNOWN, details);
    case JSON: return long_string(FR_MYSQL_JSON, details);
    default: return (fr_mysql_field){0};
    }
}

static void read_extra(uint64_t type, fr_mysql_wire *extra, const fr_mysql_fields *fields) {
    FR_EACH (field, *fields) {
        if (type == NAMES_FIELD) field->name = fr_wire_packed_bytes(extra);
        if ((type != SET_LABELS_FIELD || field->kind != FR_MYSQL_SET) &&
            (type != ENUM_LABELS_FIELD || field->kind != FR_MYSQL_ENUM))
            continue;
        field->labels = *extra;
        for (uint64_t left = fr_wire_packed(extra); left > 0 && !extra->is_broken; left--)
            fr_wire_packed_bytes(extra);
    }
}

int fr_mysql_read_fields(fr_mysql_wire *body, fr_arena *arena, fr_mysql_fields *out) {
    *out = (fr_mysql_fields){0};
    fr_bytes types = fr_wire_packed_bytes(body);
    fr_mysql_wire details = fr_wire_over(fr_wire_packed_bytes(body));
    for (size_t i = 0; i < types.size; i++) {
        fr_mysql_field field = read_field((uint8_t)types.data[i], &details);
        if (field.size + field.prefix == 0) return (uint8_t)types.data[i];
        FR_PUSH(arena, *out, field);
    }
    body->is_broken |= details.is_broken || details.at != details.end;
    fr_wire_bytes(body, (types.size + 7) / 8); /* which may be NULL */
    while (body->at < body->end) {
        uint64_t type = fr_wire_number(body, 1);
        fr_mysql_wire extra = fr_wire_over(fr_wire_packed_bytes(body));
        read_extra(type, &extra, out);
        body->is_broken |= extra.is_broken;
    }
    return -1;
}

bool fr_mysql_field_fits(const fr_mysql_field *field, const fr_mysql_column *column) {
    switch (column->kind) {
    case FR_MYSQL_UNKNOWN: return true;
    case FR_MYSQL_INTEGER: return field->kind == column->kind && field->size == column->size;
    case FR_MYSQL_TEXT:
    case FR_MYSQL_GEOMETRY:
    case FR_MYSQL_VECTOR:
    case FR_MYSQL_UUID:
    case FR_MYSQL_INET: return field->kind == FR_MYSQL_BYTES;
    case FR_MYSQL_DECIMAL:
    case FR_MYSQL_TIME:
    case FR_MYSQL_DATETIME:
    case FR_MYSQL_TIMESTAMP: return field->kind == column->kind && field->scale == column->scale;
    default: return field->kind == column->kind;
    }
}
