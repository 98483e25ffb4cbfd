/* The inside of held relations. Only the store includes it. */
#ifndef FR_STORE_HELD_COLUMNS_H
#define FR_STORE_HELD_COLUMNS_H

#include "store/held.h"

#include <duckdb.h>
#include <stdatomic.h>

#define FR_HELD_SCAN FR_HIDDEN_PREFIX "held"
#define FR_HELD_TEST FR_HIDDEN_PREFIX "has"

__extension__ typedef __int128 fr_wide;

typedef enum fr_held_kind {
    FR_HELD_SIGNED, /* decimals and times too */
    FR_HELD_UNSIGNED,
    FR_HELD_BYTES, /* equal if its bytes are, but in no order that we know */
    FR_HELD_STRING,
    FR_HELD_FLOAT, /* this and the next have equal values that look different */
    FR_HELD_INTERVAL,
    FR_HELD_OPAQUE, /* an fr_held_place */
} fr_held_kind;

/* A value that stays in the vector in which DuckDB gave it. */
typedef struct fr_held_place {
    duckdb_vector vector;
    idx_t row;
} fr_held_place;

typedef struct fr_held_type {
    duckdb_logical_type logical;
    duckdb_type id;
    fr_held_kind kind;
    size_t width;
    const char *text; /* NULL if opaque */
} fr_held_type;

typedef struct fr_held_column {
    const char *name;
    const fr_held_type *type;
    const char *values; /* laid out as in DuckDB's vectors */
    const bool *nulls;  /* may be NULL for none */
} fr_held_column;

typedef struct fr_holding fr_holding;
typedef struct fr_held {
    fr_holding *holding;
    FR_LIST(fr_held_column) columns;
    size_t count;
} fr_held;

#define FR_NO_GROUP UINT32_MAX

/* Rows grouped by all their columns, with NULL equal to NULL. */
typedef struct fr_held_index {
    fr_held keys;
    size_t groups;
    uint32_t *group_of;  /* for each row */
    uint32_t *first_row; /* for each group */
    uint32_t *slots;     /* a group plus one, or 0 */
    size_t mask;
} fr_held_index;

typedef struct fr_key_set fr_key_set;

/* All that one transaction holds. Statements name relations and sets by their place in a list. */
struct fr_holding {
    fr_arena *arena;
    size_t room; /* bytes */
    FR_LIST(const fr_held *) relations;
    FR_LIST(const fr_key_set *) sets;
    FR_LIST(duckdb_logical_type) types;
    FR_LIST(duckdb_data_chunk) chunks;
    /* What the running statement has yielded. */
    atomic_size_t incoming_rows, incoming_bytes;
    atomic_bool overflowed;
    atomic_size_t rows_tested; /* by FR_HELD_TEST, in all statements */
    struct fr_pouring *pouring;
};

static inline const fr_held *fr_held_of(const fr_sql *relation) {
    return relation ? relation->held : NULL;
}
static inline bool fr_held_is_null(const fr_held_column *column, size_t row) {
    return column->nulls && column->nulls[row];
}
static inline const char *fr_held_value(const fr_held_column *column, size_t row) {
    return column->values + row * column->type->width;
}
static inline const char *fr_held_value_or_null(const fr_held_column *column, size_t row) {
    return fr_held_is_null(column, row) ? NULL : fr_held_value(column, row);
}

/* relation.c */
fr_holding *fr_holding_new(size_t room);
void fr_holding_free(fr_holding *holding); /* accepts NULL */
/* Takes room for that many rows of that many bytes, if there is enough. */
bool fr_holding_reserve(fr_holding *holding, size_t rows, size_t width);
const fr_sql *fr_held_publish(const fr_held *held); /* copies the struct */
const fr_held_column *fr_held_column_named(const fr_held *held, const char *name); /* or NULL */
bool fr_held_view(const fr_held *held, const fr_strings *columns, fr_held *out);
bool fr_held_concatenate(const fr_held *first, const fr_held *second, fr_held *out);
/* Adds the columns of those rows of `from` to `to`, whose `count` says how many there are. */
bool fr_held_gather(const fr_held *from, const uint32_t *rows, fr_held *to);
const fr_sql *fr_held_rows(const fr_held *from, const uint32_t *rows, size_t count);

/* types.c */
const fr_held_type *fr_held_type_new(fr_holding *holding,
                                     duckdb_logical_type logical); /* owns it */
/* From its text; NULL unless it is one of those whose values can be compared here. */
const fr_held_type *fr_held_type_named(fr_holding *holding, const char *text);
bool fr_held_same_type(const fr_held_type *a, const fr_held_type *b); /* never for opaque ones */
static inline bool fr_held_is_integral(const fr_held_type *type) {
    return type->kind <= FR_HELD_UNSIGNED;
}
static inline bool fr_held_can_be_key(const fr_held_type *type) {
    return type->kind <= FR_HELD_STRING;
}
fr_wide fr_held_integer(const fr_held_column *column, size_t row); /* of an integral type */

/* index.c */
/* Whether the columns, in order, can be compared with each other. */
bool fr_held_comparable(const fr_held *a, const fr_held *b);
/* Here a value need not be aligned, and is NULL for NULL. */
uint64_t fr_held_hash_value(uint64_t hash, const fr_held_type *type, const char *value);
bool fr_held_same_value(const fr_held_type *type, const char *a, const char *b);
fr_held_index fr_held_index_of(const fr_held *keys);
/* The group that has the values of a row of `other`, or FR_NO_GROUP. Any thread. */
uint32_t fr_held_find(const fr_held_index *index, const fr_held *other, size_t row);

/* engine.c */
/* The statements that this thread starts from now on may name what is in `holding`, or NULL. */
void fr_holding_offer(fr_holding *holding);
/* The vectors of `input` from `first` on, as rows with the columns of `shape`. They last as long as
 * the chunk and `*memory`, which the caller frees. False if one is of another type. */
bool fr_held_borrow(const fr_held *shape, duckdb_data_chunk input, size_t first, fr_held *out,
                    void **memory);
/* What takes the rows of a statement, some at a time. It is called on any thread, one at once. */
typedef struct fr_held_sink {
    const fr_held *shape;
    bool (*take)(void *context, const fr_held *rows); /* false to be given no more */
    void *context;
} fr_held_sink;
/* Runs a SELECT in a transaction that is holding. *whole says if the sink took every row. */
FR_NODISCARD fr_code fr_conn_pour(fr_conn *conn, const fr_sql *select, const fr_held_sink *sink,
                                  bool *whole, fr_error *err);
FR_NODISCARD fr_code fr_held_register(duckdb_connection connection, fr_error *err);

/* match.c: the body of FR_HELD_TEST. */
void fr_held_run_test(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output);

#endif
