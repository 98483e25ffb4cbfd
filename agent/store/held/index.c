/* A hash table over the rows of a held relation. Values are the same if they look the same. */
#include "store/held/columns.h"

#include <math.h>
#include <string.h>

enum { LONGEST_INLINED = sizeof(((duckdb_string_t *)0)->value.inlined.inlined) };

bool fr_held_comparable(const fr_held *a, const fr_held *b) {
    for (size_t i = 0; i < a->columns.count; i++)
        if (!fr_held_same_type(a->columns.items[i].type, b->columns.items[i].type)) return false;
    return true;
}

typedef struct span {
    const char *bytes;
    size_t size;
} span;

/* As in fr_representation_sql, all NaNs are one. */
static span float_bytes(span value) {
    float narrow = 0;
    double wide = 0;
    memcpy(value.size == sizeof narrow ? (void *)&narrow : (void *)&wide, value.bytes, value.size);
    if (!isnan(narrow) && !isnan(wide)) return value;
    return (span){"n", 1};
}

static inline span bytes_of(const fr_held_type *type, const char *value) {
    if (!value) return (span){"", 0};
    if (type->kind == FR_HELD_FLOAT) return float_bytes((span){value, type->width});
    if (type->kind != FR_HELD_STRING) return (span){value, type->width};
    duckdb_string_t string;
    memcpy(&string, value, sizeof string);
    size_t size = string.value.inlined.length;
    return (span){size <= LONGEST_INLINED ? value + offsetof(duckdb_string_t, value.inlined.inlined)
                                          : string.value.pointer.ptr,
                  size};
}

static inline uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

uint64_t fr_held_hash_value(uint64_t hash, const fr_held_type *type, const char *value) {
    span rest = bytes_of(type, value);
    uint64_t word = 0;
    for (; rest.size >= sizeof word; rest.bytes += sizeof word, rest.size -= sizeof word) {
        memcpy(&word, rest.bytes, sizeof word);
        hash = mix(hash, word);
    }
    word = rest.size;
    for (size_t i = 0; i < rest.size; i++) word = word << 8 | (unsigned char)rest.bytes[i];
    return mix(hash, word);
}

bool fr_held_same_value(const fr_held_type *type, const char *a, const char *b) {
    if (!a || !b) return a == b;
    span x = bytes_of(type, a), y = bytes_of(type, b);
    if (x.size != y.size) return false;
    /* A size that the compiler knows needs no call. */
    if (x.size == sizeof(int64_t)) return memcmp(x.bytes, y.bytes, sizeof(int64_t)) == 0;
    return memcmp(x.bytes, y.bytes, x.size) == 0;
}

static uint64_t hash_row(uint64_t hash, const fr_held *held, size_t row) {
    FR_EACH (column, held->columns)
        hash = fr_held_hash_value(hash, column->type, fr_held_value_or_null(column, row));
    return hash;
}

static bool same_row(const fr_held *a, size_t a_row, const fr_held *b, size_t b_row) {
    for (size_t i = 0; i < a->columns.count; i++) {
        const fr_held_column *one = &a->columns.items[i], *other = &b->columns.items[i];
        if (!fr_held_same_value(one->type, fr_held_value_or_null(one, a_row),
                                fr_held_value_or_null(other, b_row)))
            return false;
    }
    return true;
}

/* The slot of that row's group, or the empty one where it would go. The table's address seeds the
 * hash, so that no fixed set of values collides. */
static uint32_t *slot_of(const fr_held_index *index, const fr_held *other, size_t row) {
    for (size_t at = hash_row((uintptr_t)index->slots, other, row);; at++) {
        uint32_t *slot = &index->slots[at & index->mask];
        if (!*slot || same_row(&index->keys, index->first_row[*slot - 1], other, row)) return slot;
    }
}

fr_held_index fr_held_index_of(const fr_held *keys) {
    fr_holding *holding = keys->holding;
    size_t size = 16;
    while (size < 2 * keys->count) size *= 2;
    size_t words = size + 2 * keys->count;
    uint32_t *memory = fr_arena_alloc(holding->arena, words, sizeof *memory);
    holding->room -= FR_MIN(holding->room, words * sizeof *memory);
    fr_held_index index = {.keys = *keys,
                           .group_of = memory,
                           .first_row = memory + keys->count,
                           .slots = memory + 2 * keys->count,
                           .mask = size - 1};
    for (uint32_t row = 0; row < keys->count; row++) {
        uint32_t *slot = slot_of(&index, keys, row);
        if (!*slot) {
            index.first_row[index.groups++] = row;
            *slot = (uint32_t)index.groups;
        }
        index.group_of[row] = *slot - 1;
    }
    return index;
}

uint32_t fr_held_find(const fr_held_index *index, const fr_held *other, size_t row) {
    uint32_t slot = *slot_of(index, other, row);
    return slot ? slot - 1 : FR_NO_GROUP;
}
