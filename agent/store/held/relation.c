/* Makes held relations from others, by picking columns and rows. */
#include "store/engine.h"
#include "store/held/columns.h"

#include <stdlib.h>
#include <string.h>

fr_holding *fr_holding_new(size_t room) {
    fr_holding *holding = FR_NEW(fr_holding);
    holding->arena = fr_arena_new();
    holding->room = room;
    return holding;
}

void fr_conn_start_holding(fr_conn *conn) {
    if (!conn->holding && conn->store->held_bytes > 0)
        conn->holding = fr_holding_new(conn->store->held_bytes);
}

void fr_holding_free(fr_holding *holding) {
    if (!holding) return;
    FR_EACH (type, holding->types) duckdb_destroy_logical_type(type);
    FR_EACH (chunk, holding->chunks) duckdb_destroy_data_chunk(chunk);
    fr_arena_free(holding->arena);
    free(holding);
}

bool fr_holding_reserve(fr_holding *holding, size_t rows, size_t width) {
    if (rows > FR_MOST_HELD_ROWS || rows * width > holding->room) return false;
    holding->room -= rows * width;
    return true;
}

const fr_sql *fr_held_publish(const fr_held *held) {
    fr_holding *holding = held->holding;
    fr_sql *name = FR_SQL_NEW(holding->arena, FR_HELD_SCAN "(%z)", holding->relations.count);
    name->held = fr_arena_copy(holding->arena, held, sizeof *held);
    FR_PUSH(holding->arena, holding->relations, name->held);
    return name;
}

int64_t fr_held_count(const fr_sql *relation) {
    return fr_held_of(relation) ? (int64_t)relation->held->count : -1;
}

const fr_held_column *fr_held_column_named(const fr_held *held, const char *name) {
    if (!held) return NULL;
    FR_EACH (column, held->columns)
        if (strcmp(column->name, name) == 0) return column;
    return NULL;
}

const char *fr_held_type_of(const fr_sql *relation, const char *column) {
    const fr_held_column *found = fr_held_column_named(fr_held_of(relation), column);
    return found ? found->type->text : NULL;
}

bool fr_held_has_null(const fr_sql *relation, const char *column) {
    const bool *nulls = fr_held_column_named(relation->held, column)->nulls;
    return nulls && memchr(nulls, true, relation->held->count);
}

bool fr_held_view(const fr_held *held, const fr_strings *columns, fr_held *out) {
    if (!held) return false;
    *out = (fr_held){held->holding, .count = held->count};
    FR_EACH (name, *columns) {
        const fr_held_column *column = fr_held_column_named(held, *name);
        if (!column) return false;
        FR_PUSH(held->holding->arena, out->columns, *column);
    }
    return true;
}

const fr_sql *fr_held_pick(const fr_sql *relation, const fr_strings *columns,
                           const fr_strings *as) {
    fr_held view;
    if (!fr_held_view(fr_held_of(relation), columns, &view)) return NULL;
    for (size_t i = 0; as && i < view.columns.count; i++)
        view.columns.items[i].name = fr_arena_strdup(view.holding->arena, as->items[i]);
    return fr_held_publish(&view);
}

static size_t row_width(const fr_held *held) {
    size_t width = 0;
    FR_EACH (column, held->columns) width += column->type->width + 1;
    return width;
}

bool fr_held_concatenate(const fr_held *first, const fr_held *second, fr_held *out) {
    fr_holding *holding = first->holding;
    *out = (fr_held){holding, .count = first->count + second->count};
    if (!fr_held_comparable(first, second) ||
        !fr_holding_reserve(holding, out->count, row_width(first)))
        return false;
    for (size_t i = 0; i < first->columns.count; i++) {
        const fr_held_column *a = &first->columns.items[i], *b = &second->columns.items[i];
        size_t width = a->type->width;
        char *values = fr_arena_alloc(holding->arena, out->count, width);
        memcpy(values, a->values, first->count * width);
        memcpy(values + first->count * width, b->values, second->count * width);
        bool *nulls = a->nulls || b->nulls ? fr_arena_alloc(holding->arena, out->count, 1) : NULL;
        if (a->nulls) memcpy(nulls, a->nulls, first->count);
        if (b->nulls) memcpy(nulls + first->count, b->nulls, second->count);
        FR_PUSH(holding->arena, out->columns, (fr_held_column){a->name, a->type, values, nulls});
    }
    return true;
}

const fr_sql *fr_held_union(const fr_sql *first, const fr_sql *second, const fr_strings *columns) {
    fr_held a, b, both;
    bool done = fr_held_view(fr_held_of(first), columns, &a) &&
                fr_held_view(fr_held_of(second), columns, &b) && fr_held_concatenate(&a, &b, &both);
    return done ? fr_held_publish(&both) : NULL;
}

static const void *gathered(const fr_held *to, const char *from, size_t width,
                            const uint32_t *rows) {
    char *values = fr_arena_alloc(to->holding->arena, to->count, width);
#define COPY(size)                                                                                 \
    for (size_t i = 0; i < to->count; i++)                                                         \
    memcpy(values + i * (size), from + (size_t)rows[i] * (size), size)
    switch (width) { /* a size that the compiler knows needs no call */
    case 4: COPY(4); break;
    case 8: COPY(8); break;
    case 16: COPY(16); break;
    default: COPY(width);
    }
#undef COPY
    return values;
}

bool fr_held_gather(const fr_held *from, const uint32_t *rows, fr_held *to) {
    if (!fr_holding_reserve(to->holding, to->count, row_width(from))) return false;
    FR_EACH (column, from->columns) {
        fr_held_column copy = *column;
        copy.values = gathered(to, column->values, column->type->width, rows);
        if (column->nulls) copy.nulls = gathered(to, (const char *)column->nulls, 1, rows);
        FR_PUSH(to->holding->arena, to->columns, copy);
    }
    return true;
}

/* `rows` are in order, so as many as there are can only be all of them. */
const fr_sql *fr_held_rows(const fr_held *from, const uint32_t *rows, size_t count) {
    if (count == from->count) return fr_held_publish(from);
    fr_held some = {from->holding, .count = count};
    return fr_held_gather(from, rows, &some) ? fr_held_publish(&some) : NULL;
}

const fr_sql *fr_held_where(const fr_sql *relation, const char *column, int64_t value) {
    const fr_held *held = fr_held_of(relation);
    const fr_held_column *tested = fr_held_column_named(held, column);
    if (!tested || !fr_held_is_integral(tested->type)) return NULL;
    uint32_t *rows = fr_alloc(held->count, sizeof *rows);
    size_t count = 0;
    for (uint32_t row = 0; row < held->count; row++)
        if (!fr_held_is_null(tested, row) && fr_held_integer(tested, row) == value)
            rows[count++] = row;
    const fr_sql *found = fr_held_rows(held, rows, count);
    free(rows);
    return found;
}

/* The caller fills in *values. */
static const fr_sql *with_column(const fr_held *held, const char *name, duckdb_type id,
                                 void **values) {
    if (!held) return NULL;
    fr_holding *holding = held->holding;
    const fr_held_type *type = fr_held_type_new(holding, duckdb_create_logical_type(id));
    if (!fr_holding_reserve(holding, held->count, type->width)) return NULL;
    fr_held wider = {holding, .count = held->count};
    FR_EACH (column, held->columns) FR_PUSH(holding->arena, wider.columns, *column);
    *values = fr_arena_alloc(holding->arena, held->count, type->width);
    FR_PUSH(holding->arena, wider.columns,
            (fr_held_column){fr_arena_strdup(holding->arena, name), type, *values});
    return fr_held_publish(&wider);
}

const fr_sql *fr_held_with_flag(const fr_sql *relation, const char *column, bool value) {
    void *values = NULL;
    const fr_sql *wider = with_column(fr_held_of(relation), column, DUCKDB_TYPE_BOOLEAN, &values);
    if (wider) memset(values, value, wider->held->count);
    return wider;
}

const fr_sql *fr_held_with_numbers(const fr_sql *relation, const char *column, int64_t first,
                                   int64_t step) {
    void *values = NULL;
    const fr_sql *wider = with_column(fr_held_of(relation), column, DUCKDB_TYPE_BIGINT, &values);
    for (int64_t row = 0; row < fr_held_count(wider); row++)
        ((int64_t *)values)[row] = first + row * step;
    return wider;
}
