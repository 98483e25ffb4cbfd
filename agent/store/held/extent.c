/* The ranges in which a column's values lie, by which DuckDB can skip row groups. */
#include "store/held/columns.h"

#include <stdlib.h>
#include <string.h>

/* A gap is left out if it is this share of what the ranges still cover. Twice as many buckets are
 * sure to find it, with no need to sort. */
enum { NARROWEST_GAP_SHARE = 8, BUCKETS = 2 * NARROWEST_GAP_SHARE };

typedef struct range {
    int64_t low, high;
} range;

static const range no_values = {INT64_MAX, INT64_MIN};

static uint64_t width_of(range r) {
    return (uint64_t)r.high - (uint64_t)r.low;
}

static void widen(range *r, int64_t value) {
    r->low = FR_MIN(r->low, value);
    r->high = FR_MAX(r->high, value);
}

/* The values on either side of the widest gap within `whole`, if it spans a bucket. */
static range widest_gap(const int64_t *values, size_t count, range whole) {
    int shift = 0;
    while (width_of(whole) >> shift >= 2 * (uint64_t)BUCKETS) shift++;
    range buckets[2 * BUCKETS];
    for (size_t i = 0; i < FR_COUNT(buckets); i++) buckets[i] = no_values;
    for (size_t i = 0; i < count; i++)
        if (values[i] >= whole.low && values[i] <= whole.high)
            widen(&buckets[width_of((range){whole.low, values[i]}) >> shift], values[i]);
    range widest = {0}, gap = {whole.low};
    for (size_t i = 0; i < FR_COUNT(buckets); i++) {
        if (buckets[i].low > buckets[i].high) continue;
        gap.high = buckets[i].low;
        if (width_of(gap) > width_of(widest)) widest = gap;
        gap.low = buckets[i].high;
    }
    return widest;
}

typedef struct piece {
    range values, gap;
} piece;

/* Splits pieces[0] at its widest gaps. Returns the number of pieces, and sets their share. */
static size_t split(const int64_t *values, size_t count, piece *pieces, size_t most,
                    double *share) {
    uint64_t whole = width_of(pieces[0].values), covered = whole;
    if (most > 1) pieces[0].gap = widest_gap(values, count, pieces[0].values);
    size_t used = 1;
    for (; used < most; used++) {
        piece *best = pieces;
        for (piece *each = pieces; each < pieces + used; each++)
            if (width_of(each->gap) > width_of(best->gap)) best = each;
        range gap = best->gap;
        if (width_of(gap) <= 1 || width_of(gap) < covered / NARROWEST_GAP_SHARE) break;
        covered -= width_of(gap);
        memmove(best + 1, best, (size_t)(pieces + used - best) * sizeof *best);
        best[0].values.high = gap.low;
        best[1].values.low = gap.high;
        for (size_t i = 0; i < 2; i++) best[i].gap = widest_gap(values, count, best[i].values);
    }
    *share = whole ? (double)covered / (double)whole : 1;
    return used;
}

/* NULL for a type that has no ranges. */
static duckdb_value value_of(duckdb_type id, int64_t number) {
    switch (id) {
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_UINTEGER: return duckdb_create_int64(number);
    case DUCKDB_TYPE_DATE: return duckdb_create_date((duckdb_date){(int32_t)number});
    case DUCKDB_TYPE_TIMESTAMP: return duckdb_create_timestamp((duckdb_timestamp){number});
    case DUCKDB_TYPE_TIMESTAMP_TZ: return duckdb_create_timestamp_tz((duckdb_timestamp){number});
    case DUCKDB_TYPE_TIMESTAMP_MS: return duckdb_create_timestamp_ms((duckdb_timestamp_ms){number});
    default: return NULL;
    }
}

static const char *text_of(fr_arena *arena, duckdb_type id, int64_t number) {
    duckdb_value value = value_of(id, number);
    if (!value) return NULL;
    char *text = duckdb_get_varchar(value);
    const char *copy = fr_arena_strdup(arena, text);
    duckdb_free(text);
    duckdb_destroy_value(&value);
    return copy;
}

bool fr_held_find_extent(const fr_sql *relation, const char *column, size_t most_ranges,
                         fr_held_extent *out) {
    const fr_held *held = fr_held_of(relation);
    const fr_held_column *found = fr_held_column_named(held, column);
    *out = (fr_held_extent){.share = 1};
    if (!found || !text_of(held->holding->arena, found->type->id, 0)) return false;
    fr_arena *arena = held->holding->arena;
    int64_t *values = fr_alloc(held->count, sizeof *values);
    piece *pieces = fr_alloc(most_ranges, sizeof *pieces);
    size_t count = 0;
    pieces[0].values = no_values;
    for (size_t row = 0; row < held->count; row++) {
        if (fr_held_is_null(found, row)) continue;
        values[count] = (int64_t)fr_held_integer(found, row);
        widen(&pieces[0].values, values[count++]);
    }
    size_t used = count > 0 ? split(values, count, pieces, most_ranges, &out->share) : 0;
    for (size_t i = 0; i < used; i++)
        FR_PUSH(arena, out->ranges,
                (fr_held_range){text_of(arena, found->type->id, pieces[i].values.low),
                                text_of(arena, found->type->id, pieces[i].values.high)});
    free(pieces);
    free(values);
    return true;
}
