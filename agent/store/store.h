/* The data directory: one DuckDB file, held by one process. Any thread may call these. */
#ifndef FR_STORE_STORE_H
#define FR_STORE_STORE_H

#include "core/clock.h"
#include "core/error.h"
#include "core/memory.h"

/* DuckDB compresses rows in groups of this many. A commit of fewer goes through its log first, and
 * a checkpoint compresses again any groups that it can merge with a small one. */
#define FR_ROW_GROUP_ROWS 122880

/* Physical tables and the store's own live here. No user's statement may name this schema, nor
 * any column, function or table that starts with FR_HIDDEN_PREFIX. */
#define FR_INTERNAL_SCHEMA "__fr_store"
#define FR_HIDDEN_PREFIX "__fr_"
#define FR_SYSTEM_SCHEMA "freshet"
#define FR_DEFAULT_SCHEMA "main"

typedef struct fr_store fr_store;

typedef struct fr_store_config {
    const char *directory; /* made if missing; NULL keeps everything in memory */
    int64_t memory_bytes;  /* the engine's limit, past which it spills; 0 for the default */
    int threads;           /* 0 for one a core */
    fr_micros reader_hold; /* how long removed rows wait for a reader; 0 for 7 days */
} fr_store_config;

/* Fails with FR_E_CONFLICT, naming the process, if another has the directory open. */
FR_NODISCARD fr_code fr_store_open(const fr_store_config *config, fr_store **out, fr_error *err);
/* A store in memory with the same catalog and marks, and every table empty: a place to try a
 * script before it is applied. */
FR_NODISCARD fr_code fr_store_open_shadow(fr_store *original, fr_store **out, fr_error *err);
void fr_store_close(fr_store *store); /* close its connections first; accepts NULL */

const char *fr_store_directory(const fr_store *store); /* NULL in memory */
int64_t fr_store_memory_bytes(const fr_store *store);
/* What `rows` count as where their number picks a path: themselves, unless a test says more. */
int64_t fr_store_weigh(const fr_store *store, int64_t rows);

/* 0 until a restore, and another number after each, since versions then repeat. */
int64_t fr_store_history(const fr_store *store);

/* A number for a new object or table, never given out before. */
int64_t fr_store_new_id(fr_store *store);

typedef struct fr_store_health {
    int64_t storage_bytes, wal_bytes, disk_free_bytes, disk_total_bytes;
    int64_t checkpoints;       /* gated ones, since the start */
    fr_micros last_checkpoint; /* or when the store opened */
    bool disk_low;             /* writes that add rows fail with FR_E_BUSY until there is room */
    bool failed;               /* the engine is unusable, and the process must exit */
    char failure[512];
} fr_store_health;
fr_store_health fr_store_check_health(fr_store *store); /* never waits for a transaction */
/* FR_E_FATAL, with the cause and what to do, once it has `failed`. */
FR_NODISCARD fr_code fr_store_check_usable(fr_store *store, fr_error *err);

/* Counts commits, catalog changes and advances of data timestamps. Returns the count once it is
 * past `seen`, or after `longest`. */
uint64_t fr_store_wait_for_change(fr_store *store, uint64_t seen, fr_micros longest);
void fr_store_signal_change(fr_store *store);

/* Closes the gate, waits for open transactions, and checkpoints. The store does this by itself. */
FR_NODISCARD fr_code fr_store_checkpoint(fr_store *store, fr_error *err);
/* Deletes the removed rows, old commits and dropped tables that nothing needs any more. The store
 * does this by itself too. */
FR_NODISCARD fr_code fr_store_purge(fr_store *store, fr_error *err);

#endif
