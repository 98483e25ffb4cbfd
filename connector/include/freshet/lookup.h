/* The plugin interface of a lookup: a connector's role that finds rows in another system by key,
 * for JOIN … FOR SYSTEM_TIME AS OF a processing time.
 *
 * The agent gathers the keys into batches, leaves out those that it has cached, and tries again
 * after a `retryable` failure. Several may be open on one table. Each is used by one thread at a
 * time, and is closed after any failure. */
#ifndef FRESHET_LOOKUP_H
#define FRESHET_LOOKUP_H

#include <freshet/connector.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fr_lookup_host fr_lookup_host;

/* From inside `open` or `find`: the agent will wait no longer. Ask about ten times a second while
 * waiting, and then fail with FR_E_CANCELLED. */
FR_EXPORT bool fr_lookup_is_stopping(const fr_lookup_host *host);

/* What it points to lasts until the lookup is closed. New fields go last. */
typedef struct fr_lookup_setup {
    fr_lookup_host *host;
    const fr_connector_table *table;
} fr_lookup_setup;

/* It comes filled with the defaults. New fields go last. */
typedef struct fr_lookup_policy {
    int64_t most_keys;   /* in one call of `find`; 1,000 */
    int64_t retries;     /* 3 */
    int64_t cached_rows; /* 0 for no cache */
    /* How long an answer is used after it came, and after it was last used; 0 for no limit. */
    int64_t keep_after_write, keep_after_access;
    bool caches_missing; /* that a key has no row; true */
} fr_lookup_policy;

typedef struct fr_lookup_source {
    uint32_t struct_size; /* sizeof(fr_lookup_source) */

    /* May wait for the network. `close` follows even after a failure, if *lookup was set. */
    fr_code (*open)(const fr_lookup_setup *setup, void **lookup, fr_error *err);
    /* `keys` has some of the table's columns, by name, with no NULL and no row twice. Adds to
     * `rows`, which has the table's `schema`, each row that equals one of them, once and in any
     * order. Any other row is dropped. */
    fr_code (*find)(void *lookup, const fr_batch *keys, fr_batch *rows, fr_error *err);
    void (*close)(void *lookup);

    /* May be NULL. */
    void (*policy)(const fr_connector_table *table, fr_lookup_policy *policy);
} fr_lookup_source;

#ifdef __cplusplus
}
#endif

#endif
