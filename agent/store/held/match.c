/* Matches held rows with each other, and with rows that DuckDB is scanning. */
#include "store/held/columns.h"

#include <stdlib.h>
#include <string.h>

/* A sieve has this many bits for each key, within bounds that keep it in the processor's cache. */
enum { BITS_FOR_A_KEY = 256, FEWEST_BITS = 1 << 12, MOST_BITS = 1 << 22 };

typedef struct row_list {
    uint32_t *rows;
    size_t count;
} row_list;

static row_list room_for(size_t rows) {
    return (row_list){fr_alloc(rows, sizeof(uint32_t))};
}

static const fr_sql *take_rows(const fr_held *from, row_list list) {
    const fr_sql *rows = fr_held_rows(from, list.rows, list.count);
    free(list.rows);
    return rows;
}

bool fr_held_compare(const fr_sql *first, const fr_sql *second, const fr_strings *columns,
                     fr_held_comparison *out) {
    fr_held a, b;
    if (!fr_held_view(fr_held_of(first), columns, &a) ||
        !fr_held_view(fr_held_of(second), columns, &b) || !fr_held_comparable(&a, &b))
        return false;
    fr_held_index index = fr_held_index_of(&b);
    uint32_t *unpaired = fr_alloc(index.groups, sizeof *unpaired);
    for (size_t row = 0; row < b.count; row++) unpaired[index.group_of[row]]++;
    row_list only_a = room_for(a.count), only_b = room_for(b.count), both = room_for(a.count);
    for (uint32_t row = 0; row < a.count; row++) {
        uint32_t group = fr_held_find(&index, &a, row);
        bool paired = group != FR_NO_GROUP && unpaired[group] > 0;
        if (paired) unpaired[group]--;
        row_list *list = paired ? &both : &only_a;
        list->rows[list->count++] = row;
    }
    for (uint32_t row = 0; row < b.count; row++) {
        if (unpaired[index.group_of[row]] == 0) continue;
        unpaired[index.group_of[row]]--;
        only_b.rows[only_b.count++] = row;
    }
    free(unpaired);
    out->only_first = take_rows(first->held, only_a);
    out->only_second = take_rows(second->held, only_b);
    out->both = take_rows(first->held, both);
    return out->only_first && out->only_second && out->both;
}

struct fr_key_set {
    fr_held_index index;
    const bool *null_matches; /* for each column */
    /* For a lone integer: a bit for each value of its low bits, set if some key has them. */
    const uint64_t *sieve;
    uint64_t sieve_mask;
};

static bool key_columns(const fr_sql *relation, const fr_held_keys *on, bool left, fr_held *out) {
    const fr_held *held = fr_held_of(relation);
    if (!held) return false;
    *out = (fr_held){held->holding, .count = held->count};
    FR_EACH (key, *on) {
        const fr_held_column *column = fr_held_column_named(held, left ? key->left : key->right);
        if (!column || !fr_held_can_be_key(column->type)) return false;
        FR_PUSH(held->holding->arena, out->columns, *column);
    }
    return true;
}

static fr_key_set *set_of(const fr_held *keys, const fr_held_keys *on) {
    fr_arena *arena = keys->holding->arena;
    bool *null_matches = fr_arena_alloc(arena, on->count, sizeof(bool));
    for (size_t i = 0; i < on->count; i++) null_matches[i] = on->items[i].null_matches;
    fr_key_set *set = FR_ARENA_NEW(arena, fr_key_set);
    *set = (fr_key_set){fr_held_index_of(keys), null_matches};
    return set;
}

static uint32_t group_matching(const fr_key_set *set, const fr_held *other, size_t row) {
    for (size_t i = 0; i < other->columns.count; i++)
        if (!set->null_matches[i] && fr_held_is_null(&other->columns.items[i], row))
            return FR_NO_GROUP;
    return fr_held_find(&set->index, other, row);
}

/* The right side's keys, and in *probe the left's; or NULL. */
static const fr_key_set *prepare_join(const fr_sql *left, const fr_sql *right,
                                      const fr_held_keys *on, fr_held *probe) {
    fr_held keys;
    bool possible = key_columns(left, on, true, probe) && key_columns(right, on, false, &keys) &&
                    fr_held_comparable(probe, &keys);
    return possible ? set_of(&keys, on) : NULL;
}

const fr_sql *fr_held_semi_join(const fr_sql *left, const fr_sql *right, const fr_held_keys *on) {
    fr_held probe;
    const fr_key_set *set = prepare_join(left, right, on, &probe);
    if (!set) return NULL;
    row_list found = room_for(probe.count);
    for (uint32_t row = 0; row < probe.count; row++)
        if (group_matching(set, &probe, row) != FR_NO_GROUP) found.rows[found.count++] = row;
    return take_rows(left->held, found);
}

/* For each row, the next of its group, or 0 after the last. */
static uint32_t *chain_groups(const fr_held_index *index) {
    uint32_t *next = fr_alloc(index->keys.count, sizeof *next);
    for (uint32_t row = 0; row < index->keys.count; row++) {
        uint32_t first = index->first_row[index->group_of[row]];
        if (first == row) continue;
        next[row] = next[first];
        next[first] = row;
    }
    return next;
}

const fr_sql *fr_held_join(const fr_sql *left, const fr_sql *right, const fr_held_keys *on) {
    fr_held probe;
    const fr_key_set *set = prepare_join(left, right, on, &probe);
    if (!set) return NULL;
    fr_arena *scratch = fr_arena_new();
    uint32_t *next = chain_groups(&set->index);
    FR_LIST(uint32_t) lefts = {0}, rights = {0};
    for (uint32_t row = 0; row < probe.count && lefts.count <= FR_MOST_HELD_ROWS; row++) {
        uint32_t group = group_matching(set, &probe, row);
        if (group == FR_NO_GROUP) continue;
        uint32_t partner = set->index.first_row[group];
        do {
            FR_PUSH(scratch, lefts, row);
            FR_PUSH(scratch, rights, partner);
        } while ((partner = next[partner]));
    }
    fr_held pairs = {probe.holding, .count = lefts.count};
    bool fits = fr_held_gather(left->held, lefts.items, &pairs) &&
                fr_held_gather(right->held, rights.items, &pairs);
    free(next);
    fr_arena_free(scratch);
    return fits ? fr_held_publish(&pairs) : NULL;
}

static void add_sieve(fr_key_set *set) {
    const fr_held *keys = &set->index.keys;
    const fr_held_column *column = keys->columns.items;
    if (keys->columns.count != 1 || !fr_held_is_integral(column->type)) return;
    size_t bits = FEWEST_BITS;
    while (bits < MOST_BITS && bits < BITS_FOR_A_KEY * set->index.groups) bits *= 2;
    uint64_t *sieve = fr_arena_alloc(keys->holding->arena, bits / 64, sizeof *sieve);
    for (size_t row = 0; row < keys->count; row++) {
        uint64_t bit = (uint64_t)fr_held_integer(column, row) & (bits - 1);
        sieve[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    set->sieve = sieve;
    set->sieve_mask = bits - 1;
}

const fr_sql *fr_held_test(const fr_sql *right, const fr_held_keys *on, size_t *distinct) {
    fr_held keys;
    if (!key_columns(right, on, false, &keys)) return NULL;
    fr_holding *holding = keys.holding;
    fr_key_set *set = set_of(&keys, on);
    add_sieve(set);
    *distinct = set->index.groups;
    fr_sql *test = FR_SQL_NEW(holding->arena, FR_HELD_TEST "(%z", holding->sets.count);
    FR_PUSH(holding->arena, holding->sets, set);
    FR_EACH (key, *on) FR_SQL(test, ", %V", key->left);
    FR_SQL(test, ")");
    return test;
}

/* Clears `maybe` for most of the rows that match no key. */
static void sift(const fr_key_set *set, const fr_held *rows, bool *maybe) {
    const fr_held_column *column = rows->columns.items;
    const uint64_t *sieve = set->sieve;
    uint64_t mask = set->sieve_mask;
    size_t count = rows->count;
    size_t width = sieve && !column->nulls ? column->type->width : 0;
#define SIFT(c_type)                                                                               \
    for (size_t row = 0; row < count; row++) {                                                     \
        uint64_t bit = ((const c_type *)column->values)[row] & mask;                               \
        maybe[row] = sieve[bit / 64] >> bit % 64 & 1;                                              \
    }
    if (width == sizeof(uint64_t)) {
        SIFT(uint64_t)
    } else if (width == sizeof(uint32_t)) {
        SIFT(uint32_t)
    } else {
        memset(maybe, true, count);
    }
#undef SIFT
}

void fr_held_run_test(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    fr_holding *holding = duckdb_scalar_function_get_bind_data(info);
    size_t count = duckdb_data_chunk_get_size(input);
    if (count == 0) return;
    const int32_t *number = duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 0));
    const fr_key_set *set = holding->sets.items[*number];
    fr_held rows;
    void *memory = NULL;
    holding->rows_tested += count;
    if (fr_held_borrow(&set->index.keys, input, 1, &rows, &memory)) {
        bool *matches = duckdb_vector_get_data(output);
        sift(set, &rows, matches);
        for (bool *at = matches; (at = memchr(at, true, (size_t)(matches + count - at))); at++)
            *at = group_matching(set, &rows, (size_t)(at - matches)) != FR_NO_GROUP;
    } else {
        duckdb_scalar_function_set_error(info, "a key was compared with a value of another type");
    }
    free(memory);
}
