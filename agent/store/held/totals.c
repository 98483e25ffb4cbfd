/* Merges added and removed rows into the running totals of their groups. */
#include "store/held/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OLD, PLUS, MINUS, SIDES };
enum { WIDEST_DECIMAL = 38 };

typedef struct merge {
    fr_holding *holding;
    const fr_held *sides[SIDES];     /* any may be NULL */
    const uint32_t *group_of[SIDES]; /* for each of their rows */
    fr_held groups;
} merge;

/* One total of every group, as it is being worked out. */
typedef struct running {
    const fr_held_total *total;
    const fr_held_type *type;
    char *values;
    bool *nulls;
} running;

static bool is_number(const fr_held_type *type) {
    return (type->id >= DUCKDB_TYPE_TINYINT && type->id <= DUCKDB_TYPE_UBIGINT) ||
           type->id == DUCKDB_TYPE_HUGEINT;
}

/* The type that SQL gives the total; NULL if it is not one to work out here. */
static const fr_held_type *result_type(const merge *m, const fr_held_total *total,
                                       const fr_held_type *argument) {
    fr_holding *holding = m->holding;
    if (argument && argument->kind == FR_HELD_OPAQUE) return NULL;
    if (total->kind == FR_HELD_COUNT)
        return fr_held_type_new(holding, duckdb_create_logical_type(DUCKDB_TYPE_BIGINT));
    if (!argument) return NULL;
    if (total->kind == FR_HELD_SUM && is_number(argument))
        return fr_held_type_new(holding, duckdb_create_logical_type(DUCKDB_TYPE_HUGEINT));
    if (total->kind == FR_HELD_SUM && argument->id == DUCKDB_TYPE_DECIMAL)
        return fr_held_type_new(
            holding,
            duckdb_create_decimal_type(WIDEST_DECIMAL, duckdb_decimal_scale(argument->logical)));
    if (m->sides[MINUS]) return NULL;
    if (argument->id == DUCKDB_TYPE_DOUBLE) return argument;
    return total->kind != FR_HELD_SUM && fr_held_is_integral(argument) ? argument : NULL;
}

static double real_at(const fr_held_column *column, size_t row) {
    return ((const double *)column->values)[row];
}

/* In SQL a NaN is greater than any other value. */
static bool is_less(const fr_held_column *a, size_t a_row, const fr_held_column *b, size_t b_row) {
    if (a->type->kind != FR_HELD_FLOAT)
        return fr_held_integer(a, a_row) < fr_held_integer(b, b_row);
    double x = real_at(a, a_row), y = real_at(b, b_row);
    return isnan(y) ? !isnan(x) : x < y;
}

static void take_extreme(running *r, size_t group, const fr_held_column *column, size_t row) {
    fr_held_column so_far = {.type = r->type, .values = r->values};
    bool better =
        r->nulls[group] || (r->total->kind == FR_HELD_MIN ? is_less(column, row, &so_far, group)
                                                          : is_less(&so_far, group, column, row));
    if (better)
        memcpy(r->values + group * r->type->width, fr_held_value(column, row), r->type->width);
}

/* False on overflow, which SQL then reports. */
static bool take_value(running *r, int side, size_t group, const fr_held_column *column,
                       size_t row) {
    if (r->total->kind == FR_HELD_COUNT) {
        int64_t rows = side == OLD ? (int64_t)fr_held_integer(column, row) : 1;
        ((int64_t *)r->values)[group] += side == MINUS ? -rows : rows;
    } else if (r->total->kind != FR_HELD_SUM) {
        take_extreme(r, group, column, row);
    } else if (r->type->kind == FR_HELD_FLOAT) {
        ((double *)r->values)[group] += real_at(column, row);
    } else {
        fr_wide *sum = (fr_wide *)r->values + group;
        fr_wide value = fr_held_integer(column, row);
        if (side == MINUS ? __builtin_sub_overflow(*sum, value, sum)
                          : __builtin_add_overflow(*sum, value, sum))
            return false;
    }
    r->nulls[group] = false;
    return true;
}

static bool take_side(const merge *m, running *r, int side, const fr_held_type *argument) {
    const fr_held *rows = m->sides[side];
    if (!rows) return true;
    const char *name = side == OLD ? r->total->name : r->total->argument;
    const fr_held_column *column = name ? fr_held_column_named(rows, name) : &(fr_held_column){0};
    if (name && (!column || !fr_held_same_type(column->type, side == OLD ? r->type : argument)))
        return false;
    for (size_t row = 0; row < rows->count; row++)
        if (!fr_held_is_null(column, row) &&
            !take_value(r, side, m->group_of[side][row], column, row))
            return false;
    return true;
}

static bool fits_decimal(const running *r, size_t groups) {
    fr_wide limit = 1;
    for (int digit = 0; digit < WIDEST_DECIMAL; digit++) limit *= 10;
    const fr_wide *sums = (const fr_wide *)r->values;
    for (size_t group = 0; group < groups; group++)
        if (sums[group] >= limit || sums[group] <= -limit) return false;
    return true;
}

static bool add_total(merge *m, const fr_held_total *total) {
    fr_arena *arena = m->holding->arena;
    const fr_held_type *argument = NULL;
    if (total->argument) {
        const fr_held_column *column =
            fr_held_column_named(m->sides[m->sides[PLUS] ? PLUS : MINUS], total->argument);
        if (!column) return false;
        argument = column->type;
    }
    size_t groups = m->groups.count;
    running r = {total, result_type(m, total, argument)};
    if (!r.type || !fr_holding_reserve(m->holding, groups, r.type->width + 1)) return false;
    r.values = fr_arena_alloc(arena, groups, r.type->width);
    r.nulls = memset(fr_arena_alloc(arena, groups, 1), total->kind != FR_HELD_COUNT, groups);
    for (int side = 0; side < SIDES; side++)
        if (!take_side(m, &r, side, argument)) return false;
    if (total->kind == FR_HELD_SUM && r.type->id == DUCKDB_TYPE_DECIMAL &&
        !fits_decimal(&r, groups))
        return false;
    FR_PUSH(arena, m->groups.columns,
            (fr_held_column){fr_arena_strdup(arena, total->name), r.type, r.values, r.nulls});
    return true;
}

static bool find_groups(merge *m, const fr_strings *key) {
    fr_held all = {0};
    for (int side = 0; side < SIDES; side++) {
        if (!m->sides[side]) continue;
        fr_held before = all, keys;
        if (!fr_held_view(m->sides[side], key, &keys)) return false;
        if (!before.holding)
            all = keys;
        else if (!fr_held_concatenate(&before, &keys, &all))
            return false;
    }
    FR_EACH (column, all.columns)
        if (!fr_held_can_be_key(column->type)) return false;
    fr_held_index index = fr_held_index_of(&all);
    const uint32_t *next = index.group_of;
    for (int side = 0; side < SIDES; side++) {
        m->group_of[side] = next;
        if (m->sides[side]) next += m->sides[side]->count;
    }
    m->groups = (fr_held){m->holding, .count = index.groups};
    return fr_held_gather(&all, index.first_row, &m->groups);
}

const fr_sql *fr_held_merge_totals(const fr_sql *old, const fr_sql *plus, const fr_sql *minus,
                                   const fr_strings *key, const fr_held_totals *totals) {
    const fr_sql *given[SIDES] = {old, plus, minus};
    merge m = {0};
    for (int side = 0; side < SIDES; side++) {
        if (!given[side]) continue;
        if (!(m.sides[side] = given[side]->held)) return NULL;
        m.holding = m.sides[side]->holding;
    }
    if ((!plus && !minus) || !find_groups(&m, key)) return NULL;
    FR_EACH (total, *totals)
        if (!add_total(&m, total)) return NULL;
    const int64_t *counts = (const int64_t *)m.groups.columns.items[key->count].values;
    uint32_t *rows = fr_alloc(m.groups.count, sizeof *rows);
    size_t left = 0;
    for (uint32_t group = 0; group < m.groups.count; group++)
        if (counts[group] > 0 || key->count == 0) rows[left++] = group;
    const fr_sql *merged = fr_held_rows(&m.groups, rows, left);
    free(rows);
    return merged;
}
