#include "iceberg/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/value.h"

/* A field that is in no ARRAY or MAP, and has no fields itself. */
typedef struct leaf {
    int32_t id;
    const fr_data_type *type;
    size_t width;
    int64_t values, nulls, nans;
    bool has_bounds;
    fr_int128 integers[2]; /* the lower bound, then the upper */
    double floats[2];
    fr_buffer texts[2];
} leaf;

struct fr_ice_statistics {
    fr_arena *arena;
    size_t longest;
    FR_LIST(leaf) leaves;
};

static bool is_floating(fr_data_kind kind) {
    return kind == FR_DATA_FLOAT || kind == FR_DATA_DOUBLE;
}

static void find_leaves(fr_ice_statistics *self, const fr_data_type *types, const fr_field_id *ids,
                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (types[i].kind == FR_DATA_ROW)
            find_leaves(self, types[i].children, ids[i].children, types[i].child_count);
        if (types[i].child_count == 0) FR_PUSH(self->arena, self->leaves, {ids[i].id, &types[i]});
    }
}

fr_ice_statistics *fr_ice_statistics_new(const fr_numbered_schema *schema, size_t longest) {
    fr_arena *arena = fr_arena_new();
    fr_ice_statistics *self = FR_ARENA_NEW(arena, fr_ice_statistics);
    *self = (fr_ice_statistics){arena, longest};
    find_leaves(self, schema->types.columns, schema->ids, schema->types.count);
    return self;
}

void fr_ice_statistics_free(fr_ice_statistics *statistics) {
    FR_EACH (each, statistics->leaves) {
        fr_buffer_free(&each->texts[0]);
        fr_buffer_free(&each->texts[1]);
    }
    fr_arena_free(statistics->arena);
}

/* ---- Gathering ---- */

static int compare_text(fr_bytes text, const fr_buffer *bound) {
    int order = memcmp(text.data, fr_buffer_str(bound), FR_MIN(text.size, bound->size));
    return order ? order : (text.size > bound->size) - (text.size < bound->size);
}

static void take_text(leaf *self, fr_bytes text) {
    for (int side = 0; side < 2; side++) {
        int order = compare_text(text, &self->texts[side]);
        if (self->has_bounds && (side ? order <= 0 : order >= 0)) continue;
        fr_buffer_clear(&self->texts[side]);
        fr_buffer_add(&self->texts[side], text.data, text.size);
    }
}

/* To Iceberg, -0.0 is less than 0.0. */
static bool is_below(double a, double b) {
    return a < b || (a == b && signbit(a) && !signbit(b));
}

static void take_value(leaf *self, const fr_vector *vector, size_t row) {
    fr_data_kind kind = vector->type->kind;
    if (fr_data_holds_bytes(kind)) {
        take_text(self, fr_vector_string(vector, row));
    } else if (is_floating(kind)) {
        double value = kind == FR_DATA_FLOAT ? FR_VECTOR_GET(vector, float, row)
                                             : FR_VECTOR_GET(vector, double, row);
        self->nans += isnan(value) != 0;
        if (isnan(value)) return;
        if (!self->has_bounds || is_below(value, self->floats[0])) self->floats[0] = value;
        if (!self->has_bounds || is_below(self->floats[1], value)) self->floats[1] = value;
    } else {
        fr_int128 value = fr_vector_integer(vector, row);
        if (!self->has_bounds || value < self->integers[0]) self->integers[0] = value;
        if (!self->has_bounds || value > self->integers[1]) self->integers[1] = value;
    }
    self->has_bounds = true;
}

/* Returns the leaf after those of these vectors. */
static leaf *take_vectors(leaf *next, const fr_vector *vectors, size_t count, size_t rows) {
    for (const fr_vector *vector = vectors; vector < vectors + count; vector++) {
        if (vector->type->kind == FR_DATA_ROW)
            next = take_vectors(next, vector->children, vector->type->child_count, rows);
        if (vector->type->child_count > 0) continue;
        next->width = vector->width;
        next->values += (int64_t)rows;
        for (size_t row = 0; row < rows; row++) {
            if (vector->states[row] == FR_VALUE_SET)
                take_value(next, vector, row);
            else
                next->nulls++;
        }
        next++;
    }
    return next;
}

void fr_ice_statistics_add(fr_ice_statistics *statistics, const fr_batch *batch) {
    take_vectors(statistics->leaves.items, batch->columns, batch->schema.count, batch->rows);
}

/* ---- Writing ---- */

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

/* A cut upper bound has its last character raised, or an earlier one if the next after that would
 * need other bytes changed. NULL if none can be. */
static json_t *text_bound(const fr_buffer *whole, size_t longest, bool is_text, bool is_upper) {
    const char *text = fr_buffer_str(whole);
    size_t size = 0;
    for (size_t characters = 0; size < whole->size && characters < longest; characters++) {
        size++;
        while (is_text && continues_character(text[size])) size++;
    }
    if (!is_upper || size == whole->size) return json_stringn_nocheck(text, size);
    while (size > 0) {
        unsigned char last = (unsigned char)text[size - 1];
        if (is_text ? last != 0x7F && last != 0xBF : last != 0xFF) break;
        for (size--; is_text && size > 0 && continues_character(text[size]);) size--;
    }
    if (size == 0) return NULL;
    char *raised = fr_alloc(size, 1);
    memcpy(raised, text, size);
    raised[size - 1]++;
    json_t *bound = json_stringn_nocheck(raised, size);
    free(raised);
    return bound;
}

/* Two's complement, high byte first, and no longer than it must be. */
static json_t *decimal_bound(fr_int128 value) {
    char bytes[sizeof value];
    size_t size = 1;
    for (fr_int128 rest = value < 0 ? ~value : value; rest >= 0x80; rest >>= 8) size++;
    for (size_t i = 0; i < size; i++) bytes[i] = (char)(value >> (8 * (size - 1 - i)));
    return json_stringn_nocheck(bytes, size);
}

static json_t *bound_of(const leaf *self, size_t longest, int side) {
    fr_data_kind kind = self->type->kind;
    /* Readers do not agree on the order of UUIDs. */
    if (!self->has_bounds || kind == FR_DATA_UUID) return NULL;
    if (fr_data_holds_bytes(kind))
        return text_bound(&self->texts[side], longest, kind == FR_DATA_STRING, side);
    if (kind == FR_DATA_DECIMAL) return decimal_bound(self->integers[side]);
    float narrow = (float)self->floats[side];
    const void *bytes = &self->integers[side];
    if (is_floating(kind))
        bytes = kind == FR_DATA_FLOAT ? (const void *)&narrow : &self->floats[side];
    return json_stringn_nocheck(bytes, self->width);
}

static void put(json_t *record, const char *map, int32_t id, json_t *value) {
    if (!json_object_get(record, map)) json_object_set_new(record, map, json_array());
    if (value)
        json_array_append_new(json_object_get(record, map),
                              json_pack("{si so}", "key", id, "value", value));
}

void fr_ice_statistics_write(const fr_ice_statistics *statistics, json_t *record) {
    FR_EACH (each, statistics->leaves) {
        put(record, "value_counts", each->id, json_integer(each->values));
        put(record, "null_value_counts", each->id, json_integer(each->nulls));
        if (is_floating(each->type->kind))
            put(record, "nan_value_counts", each->id, json_integer(each->nans));
        put(record, "lower_bounds", each->id, bound_of(each, statistics->longest, 0));
        put(record, "upper_bounds", each->id, bound_of(each, statistics->longest, 1));
    }
}

/* ---- Ranges ---- */

static bool counts_in_steps(fr_data_kind kind) {
    return kind == FR_DATA_INT32 || kind == FR_DATA_INT64 || fr_data_is_time(kind);
}

/* By its first seven bytes. */
static int64_t ordinal_of_text(fr_bytes text) {
    int64_t ordinal = 0;
    for (size_t i = 0; i < sizeof ordinal - 1; i++)
        ordinal = ordinal << 8 | (i < text.size ? (unsigned char)text.data[i] : 0);
    return ordinal;
}

bool fr_ice_ordinal(const fr_vector *vector, size_t row, int64_t *out) {
    fr_data_kind kind = vector->type->kind;
    if (vector->states[row] != FR_VALUE_SET) return false;
    if (fr_data_holds_bytes(kind)) *out = ordinal_of_text(fr_vector_string(vector, row));
    if (counts_in_steps(kind)) *out = (int64_t)fr_vector_integer(vector, row);
    return fr_data_holds_bytes(kind) || counts_in_steps(kind);
}

static void read_bound(const json_t *bounds, int32_t id, fr_data_kind kind, int64_t *out) {
    const json_t *bound = json_object_get(fr_ice_find(bounds, "key", id), "value");
    fr_bytes bytes = {json_string_value(bound), json_string_length(bound)};
    int32_t narrow = 0;
    if (bytes.data && fr_data_holds_bytes(kind)) *out = ordinal_of_text(bytes);
    if (!bytes.data || !counts_in_steps(kind)) return;
    if (bytes.size == sizeof *out) memcpy(out, bytes.data, sizeof *out);
    if (bytes.size != sizeof narrow) return;
    memcpy(&narrow, bytes.data, sizeof narrow);
    *out = narrow;
}

fr_ice_range *fr_ice_ranges_of(const fr_numbered_schema *schema, const json_t *record) {
    fr_ice_range *ranges = fr_alloc(schema->types.count, sizeof *ranges);
    for (size_t i = 0; i < schema->types.count; i++) {
        fr_data_kind kind = schema->types.columns[i].kind;
        ranges[i] = FR_ICE_ANY_VALUE;
        read_bound(json_object_get(record, "lower_bounds"), schema->ids[i].id, kind,
                   &ranges[i].low);
        read_bound(json_object_get(record, "upper_bounds"), schema->ids[i].id, kind,
                   &ranges[i].high);
    }
    return ranges;
}
