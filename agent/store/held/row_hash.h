/* A hash table of stored rows that lasts from one transaction to the next, and knows in which
 * version each row came and went. One thread at a time. */
#ifndef FR_STORE_HELD_ROW_HASH_H
#define FR_STORE_HELD_ROW_HASH_H

#include "store/held/columns.h"

/* Memory that several of them share. */
typedef struct fr_allowance {
    atomic_size_t used;
    size_t limit;
} fr_allowance;

typedef struct fr_row_hash fr_row_hash;

/* `fields` starts with the key's `key_count` columns, and ends with the row's id and version. NULL
 * if one has a type that cannot be held, or if `rows` rows would not fit. */
fr_row_hash *fr_row_hash_new(const fr_fields *fields, size_t key_count, int64_t rows,
                             int64_t version, fr_allowance *allowance);
void fr_row_hash_free(fr_row_hash *hash);                  /* accepts NULL */
const fr_held *fr_row_hash_shape(const fr_row_hash *hash); /* its columns, without rows */
int64_t fr_row_hash_count(const fr_row_hash *hash);        /* of the rows that are not removed */

/* `rows` has those columns, in order. After a false the table is good only for freeing: memory ran
 * out, a row was not there, or so many share a key that finding one takes too long. */
bool fr_row_hash_add(fr_row_hash *hash, const fr_held *rows);
bool fr_row_hash_remove(fr_row_hash *hash, const fr_held *rows, int64_t version);
void fr_row_hash_forget_before(fr_row_hash *hash, int64_t version);

typedef struct fr_row_search {
    const fr_held *keys;
    const fr_held_keys *on;    /* for each of their columns, whether NULL matches */
    int64_t born_by, there_at; /* versions */
    const fr_strings *columns;
    size_t most_rows;
} fr_row_search;
/* A relation in the keys' holding. NULL if it does not fit, or that version has been forgotten. */
const fr_sql *fr_row_hash_find(const fr_row_hash *hash, const fr_row_search *search);

#endif
