#include "format/shape.h"

#include "core/number.h"

#include <string.h>
#include <strings.h>

enum {
    SEEN_BOOLEAN = 1 << 0,
    SEEN_INTEGER = 1 << 1,
    SEEN_HUGE_INTEGER = 1 << 2,
    SEEN_FRACTION = 1 << 3,
    SEEN_DATE = 1 << 4,
    SEEN_TIME = 1 << 5,
    SEEN_TIMESTAMP = 1 << 6,
    SEEN_NANOS = 1 << 7,
    SEEN_INSTANT = 1 << 8,
    SEEN_TEXT = 1 << 9,
    SEEN_ARRAY = 1 << 10,
    SEEN_OBJECT = 1 << 11,
    SEEN_ODD_KEYS = 1 << 12, /* too many, or one that cannot be a name */
};
/* An object with more keys than a ROW may have is more likely a dictionary. */
enum { MOST_COLUMNS = 2000, MOST_ROW_FIELDS = 100 };

fr_shape *fr_shape_field(fr_arena *arena, fr_shape *shape, fr_bytes name) {
    FR_EACH (field, shape->fields) {
        if (strlen((*field)->name) == name.size &&
            strncasecmp((*field)->name, name.data, name.size) == 0)
            return *field;
    }
    if (shape->fields.count == MOST_COLUMNS || name.size == 0 || memchr(name.data, 0, name.size)) {
        shape->kinds |= SEEN_ODD_KEYS;
        return NULL;
    }
    fr_shape *field = FR_ARENA_NEW(arena, fr_shape);
    field->name = fr_arena_copy(arena, name.data, name.size);
    FR_PUSH(arena, shape->fields, field);
    return field;
}

static unsigned kind_of_number(fr_bytes text) {
    fr_number number;
    fr_int128 value = 0;
    bool exact = false;
    if (!fr_number_parse(text, &number)) return SEEN_TEXT;
    size_t digits = 0;
    for (size_t at = 0; at < text.size; at++) digits += fr_is_digit(text.data[at]);
    if (digits + !fr_is_digit(text.data[0]) < text.size || text.data[0] == '.')
        return SEEN_FRACTION;
    if (!fr_number_scaled(&number, 0, &value, &exact)) return SEEN_TEXT;
    return value == (int64_t)value ? SEEN_INTEGER : SEEN_HUGE_INTEGER;
}

static unsigned kind_of_time(fr_bytes text) {
    fr_civil_time time;
    if (!fr_civil_time_parse(text, &time)) return SEEN_TEXT;
    if (!time.has_date) return time.has_zone ? SEEN_TEXT : SEEN_TIME;
    if (time.has_zone) return SEEN_INSTANT;
    return time.nanos % 1000 ? SEEN_NANOS : time.has_time ? SEEN_TIMESTAMP : SEEN_DATE;
}

void fr_shape_see_json(fr_arena *arena, fr_shape *shape, const fr_json_token *value) {
    switch (value->kind) {
    case FR_JSON_NULL: break;
    case FR_JSON_BOOLEAN: shape->kinds |= SEEN_BOOLEAN; break;
    case FR_JSON_NUMBER: shape->kinds |= kind_of_number(value->text); break;
    case FR_JSON_STRING: shape->kinds |= kind_of_time(value->text); break;
    case FR_JSON_ARRAY:
        shape->kinds |= SEEN_ARRAY;
        if (!shape->element) shape->element = FR_ARENA_NEW(arena, fr_shape);
        FR_EACH_JSON_ITEM (item, value) fr_shape_see_json(arena, shape->element, item);
        break;
    case FR_JSON_OBJECT:
        shape->kinds |= SEEN_OBJECT;
        FR_EACH_JSON_KEY (key, value) {
            fr_shape *field = fr_shape_field(arena, shape, key->text);
            if (field) fr_shape_see_json(arena, field, key + 1);
        }
    }
}

bool fr_cell_is_code(fr_bytes text) {
    if (text.size < 2) return false;
    size_t points = 0;
    for (size_t at = 0; at < text.size; at++) points += text.data[at] == '.';
    bool grouped = points > 1 || memchr(text.data, ' ', text.size);
    return text.data[0] == '+' || text.data[0] == '(' || text.data[text.size - 1] == '-' ||
           (text.data[0] == '0' && fr_is_digit(text.data[1])) ||
           (grouped && !memchr(text.data, ',', text.size));
}

void fr_shape_see_text(fr_shape *shape, fr_bytes text) {
    unsigned kind = fr_cell_is_code(text) ? SEEN_TEXT : kind_of_number(text);
    shape->kinds |= kind == SEEN_TEXT ? kind_of_time(text) : kind;
}

static unsigned kind_of_cell(fr_bytes text, fr_decimal_mark mark) {
    if ((text.size == 4 && strncasecmp(text.data, "true", 4) == 0) ||
        (text.size == 5 && strncasecmp(text.data, "false", 5) == 0))
        return SEEN_BOOLEAN;
    fr_respelt respelt;
    fr_spelling spelling = fr_respell_number(text, &mark, &respelt);
    if (spelling == FR_SPELT_WELL)
        return fr_cell_is_code(text) ? SEEN_TEXT
                                     : kind_of_number((fr_bytes){respelt.text, respelt.size});
    /* Reading such a value will then ask for the option that settles it. */
    if (spelling == FR_SPELT_AMBIGUOUSLY) return SEEN_FRACTION;
    fr_date_order order = FR_ORDER_DAY_FIRST;
    spelling = fr_respell_time(text, &order, &respelt);
    order = FR_ORDER_MONTH_FIRST;
    if (spelling != FR_SPELT_WELL) spelling = fr_respell_time(text, &order, &respelt);
    return spelling == FR_SPELT_WELL ? kind_of_time((fr_bytes){respelt.text, respelt.size})
                                     : SEEN_TEXT;
}

void fr_shape_see_cell(fr_shape *shape, fr_bytes text, fr_decimal_mark mark) {
    text = fr_bytes_trim(text);
    if (text.size > 0 && !(shape->kinds & SEEN_TEXT)) shape->kinds |= kind_of_cell(text, mark);
}

bool fr_cell_is_value(fr_bytes text) {
    return text.size > 0 && kind_of_cell(text, FR_MARK_UNKNOWN) != SEEN_TEXT;
}

static fr_data_type type_of(fr_arena *arena, const fr_shape *shape, const char *name);

static fr_data_type row_of(fr_arena *arena, const fr_shape *shape, const char *name) {
    fr_data_type *fields = fr_arena_alloc(arena, shape->fields.count, sizeof *fields);
    for (size_t i = 0; i < shape->fields.count; i++)
        fields[i] = type_of(arena, shape->fields.items[i], shape->fields.items[i]->name);
    return (fr_data_type){name, FR_DATA_ROW, .children = fields,
                          .child_count = shape->fields.count};
}

static fr_data_type type_of(fr_arena *arena, const fr_shape *shape, const char *name) {
    static const struct {
        unsigned holds;
        fr_data_kind kind;
        uint8_t precision;
    } scalars[] = {
        {0, FR_DATA_STRING},
        {SEEN_BOOLEAN, FR_DATA_BOOLEAN},
        {SEEN_INTEGER, FR_DATA_INT64},
        {SEEN_INTEGER | SEEN_HUGE_INTEGER, FR_DATA_INT128},
        {SEEN_INTEGER | SEEN_FRACTION, FR_DATA_DOUBLE},
        {SEEN_DATE, FR_DATA_DATE},
        {SEEN_TIME, FR_DATA_TIME, 6},
        {SEEN_DATE | SEEN_TIMESTAMP, FR_DATA_TIMESTAMP, 6},
        {SEEN_DATE | SEEN_TIMESTAMP | SEEN_NANOS, FR_DATA_TIMESTAMP_NS, 9},
        {SEEN_DATE | SEEN_TIMESTAMP | SEEN_INSTANT, FR_DATA_TIMESTAMP_TZ, 6},
        {SEEN_ARRAY - 1, FR_DATA_STRING},
    };
    if (shape->is_declared) {
        fr_data_type declared = shape->declared;
        declared.name = name;
        return declared;
    }
    for (size_t i = 0; i < FR_COUNT(scalars); i++) {
        if ((shape->kinds & ~scalars[i].holds) == 0)
            return (fr_data_type){name, scalars[i].kind, scalars[i].precision};
    }
    if (shape->kinds == SEEN_ARRAY) {
        fr_data_type *element = FR_ARENA_NEW(arena, fr_data_type);
        *element = type_of(arena, shape->element, "element");
        return (fr_data_type){name, FR_DATA_ARRAY, .children = element, .child_count = 1};
    }
    size_t count = shape->fields.count;
    if (shape->kinds == SEEN_OBJECT && count > 0 && count <= MOST_ROW_FIELDS)
        return row_of(arena, shape, name);
    return (fr_data_type){name, FR_DATA_JSON};
}

fr_code fr_shape_describe(fr_arena *arena, const fr_shape *shape, fr_schema *out, fr_error *err) {
    if (shape->fields.count == MOST_COLUMNS)
        return fr_fail(err, FR_E_LIMIT, "Create the table yourself, with the columns you need.",
                       "the data has %d columns or more", MOST_COLUMNS);
    fr_data_type row = row_of(arena, shape, NULL);
    *out = (fr_schema){row.children, row.child_count};
    return FR_OK;
}
