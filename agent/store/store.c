#include "store/store.h"

#include "core/buffer.h"
#include "core/log.h"
#include "core/text.h"
#include "store/batch_types.h"
#include "store/count_distinct.h"
#include "store/damage.h"
#include "store/directory.h"
#include "store/engine.h"
#include "store/held/columns.h"
#include "store/java_functions.h"
#include "store/marks.h"
#include "store/window_functions.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MEBIBYTE (INT64_C(1) << 20)

static const char *const engine_options[][2] = {
    {"storage_compatibility_version", "v2.0.0"},
    {"autoinstall_known_extensions", "false"},
    {"autoload_known_extensions", "false"},
    {"allow_community_extensions", "false"},
    {"allow_persistent_secrets", "false"},
    {"errors_as_json", "true"},
    /* Compresses each row group as it fills, rather than five in a burst that stalls the decoder.
     */
    {"write_buffer_row_group_count", "1"},
    /* Readers rely on their snapshot starting at BEGIN: see fr_table.last_removal. */
    {"immediate_transaction_mode", "true"},
    {"checkpoint_threshold", FR_CHECKPOINT_THRESHOLD},
};

/* In this order: the last forbids any change to the others. */
static const char *const lockdown[] = {
    "PRAGMA disable_checkpoint_on_shutdown", /* ours leaves a damaged file alone */
    "SET GLOBAL TimeZone = 'UTC'",
    "SET GLOBAL Calendar = 'gregorian'",
    "SET enable_external_access = false",
    ("SET allowed_configs = ['TimeZone', 'enable_progress_bar', 'enable_progress_bar_print',"
     " 'checkpoint_threshold', 'max_memory']"),
    "SET lock_configuration = true",
};

static const char layout[] =
    "CREATE SCHEMA IF NOT EXISTS " FR_INTERNAL_SCHEMA ";"
    "CREATE SCHEMA IF NOT EXISTS " FR_SYSTEM_SCHEMA ";"
    "CREATE TABLE IF NOT EXISTS " FR_INTERNAL_SCHEMA ".tables (id BIGINT, spec VARCHAR);"
    "CREATE TABLE IF NOT EXISTS " FR_INTERNAL_SCHEMA ".objects"
    " (id BIGINT, definition VARCHAR, dropped_at BIGINT);"
    "CREATE TABLE IF NOT EXISTS " FR_INTERNAL_SCHEMA ".marks"
    " (sequence BIGINT, owner BIGINT, key VARCHAR, value BLOB);"
    "CREATE TABLE IF NOT EXISTS " FR_INTERNAL_SCHEMA ".commits"
    " (sequence BIGINT, table_id BIGINT, committed_at BIGINT, operation VARCHAR, changed BOOLEAN,"
    " version BIGINT, added BIGINT, removed BIGINT, last_removal BIGINT,"
    " data_timestamp BIGINT, watermark BIGINT, ended BOOLEAN, snapshotting BOOLEAN, clock BIGINT,"
    " cursors VARCHAR)";

/* A quarter of what the machine or the container has: the engine's limit does not cover Kafka's
 * queues or batches in flight, and the machine seldom runs freshet alone. */
static int64_t default_memory(void) {
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    fr_buffer limit = {0};
    fr_error ignored;
    if (fr_buffer_read_file(&limit, "/sys/fs/cgroup/memory.max", 64, &ignored) == FR_OK) {
        int64_t allowed = strtoll(fr_buffer_str(&limit), NULL, 10);
        if (allowed > 0) bytes = FR_MIN(bytes, allowed);
    }
    fr_buffer_free(&limit);
    return FR_MAX(bytes / 4, 256 * MEBIBYTE);
}

/* Tests set these, to reach with a few rows what large changes and large tables run. */
static bool test_setting(const char *name, int64_t *value) {
    const char *text = getenv(name);
    int64_t given = 0;
    if (!text || !fr_parse_int(text, &given) || given < 0) return false;
    *value = given;
    return true;
}

static void share_memory(fr_store *store, int64_t memory) {
    /* Several refreshes run at once, and a result exists twice while it is being taken over. */
    int64_t held = FR_MIN(memory / 32, 128 * MEBIBYTE), mirrored = memory / 2;
    test_setting("FRESHET_TEST_HELD_BYTES", &held);
    store->keys_always_spread = test_setting("FRESHET_TEST_MIRROR_BYTES", &mirrored);
    store->memory_bytes = memory;
    store->held_bytes = (size_t)held;
    store->mirrors = fr_mirrors_new((size_t)FR_MIN(mirrored, memory / 2));
}

static fr_code open_engine(fr_store *store, const fr_store_config *config, fr_arena *arena,
                           fr_error *err) {
    duckdb_config options = NULL;
    char *problem = NULL;
    duckdb_create_config(&options);
    for (size_t i = 0; i < FR_COUNT(engine_options); i++)
        duckdb_set_config(options, engine_options[i][0], engine_options[i][1]);
    int64_t memory = config->memory_bytes ? config->memory_bytes : default_memory();
    share_memory(store, memory);
    if (!test_setting("FRESHET_TEST_ROW_WEIGHT", &store->row_weight)) store->row_weight = 1;
    duckdb_set_config(options, "memory_limit", fr_arena_printf(arena, "%lldB", (long long)memory));
    if (config->threads)
        duckdb_set_config(options, "threads", fr_arena_printf(arena, "%d", config->threads));
    duckdb_set_config(options, "temp_directory",
                      store->directory ? fr_arena_printf(arena, "%s/spill", store->directory) : "");
    /* 2.0.0 alone lets NULLs through `nullif(s, 'a') LIKE 'a%'`, if all of s starts with a. */
    if (fr_text_equal(duckdb_library_version(), "v2.0.0"))
        duckdb_set_config(options, "disabled_optimizers", "statistics_propagation");
    fr_code rc = FR_OK;
    if (duckdb_open_ext(store->file, &store->database, options, &problem) != DuckDBSuccess)
        rc = fr_store_open_error(store, problem, err);
    duckdb_free(problem);
    duckdb_destroy_config(&options);
    return rc;
}

static fr_code load(fr_conn *conn, fr_arena *arena, fr_error *err) {
    for (size_t i = 0; i < FR_COUNT(lockdown); i++) FR_TRY(fr_conn_control(conn, lockdown[i], err));
    if (conn->store->directory) FR_TRY(fr_damage_check_contents(conn, arena, err));
    FR_TRY(fr_row_ids_register(conn, err));
    FR_TRY(fr_count_distinct_register(conn, err));
    FR_TRY(fr_window_functions_register(conn, err));
    FR_TRY(fr_look_up_register(conn, err));
    FR_TRY(fr_held_register(conn->handle, err));
    FR_TRY(fr_java_functions_register(conn, err));
    FR_TRY(fr_providers_register(conn, err));
    FR_TRY(fr_batch_scan_register(conn->handle, err));
    FR_TRY(fr_conn_begin_write(conn, NULL, 0, "OPEN", err));
    FR_TRY(fr_conn_finish(conn, fr_conn_control(conn, layout, err), err));
    FR_TRY(fr_marks_load(conn, arena, err));
    conn->store->last_id = fr_mark_get_int(conn->store, FR_OWNER_STORE, FR_MARK_LAST_ID);
    FR_TRY(fr_tables_load(conn, arena, err));
    FR_TRY(fr_journal_load(conn, arena, err));
    FR_TRY(fr_burial_load(conn, arena, err));
    return fr_catalog_load(conn, arena, err);
}

static fr_store *new_store(const fr_store_config *config, fr_arena *arena) {
    fr_store *store = FR_NEW(fr_store);
    store->lock_fd = store->witness_fd = store->image.file = -1;
    store->directory = fr_strdup(config->directory);
    /* "./" keeps DuckDB from reading a name such as "md:x" or "~" as anything but a path. */
    if (config->directory)
        store->file =
            fr_strdup(fr_arena_printf(arena, "%s%s/" FR_DATABASE_FILE,
                                      config->directory[0] == '/' ? "" : "./", config->directory));
    store->reader_hold = config->reader_hold ? config->reader_hold : 7 * FR_DAY;
    store->arena = fr_arena_new();
    store->marks = json_object();
    store->health.last_checkpoint = fr_now();
    fr_gate_init(&store->gate);
    pthread_mutex_init(&store->catalog_turn, NULL);
    pthread_mutex_init(&store->purge_turn, NULL);
    pthread_mutex_init(&store->image.turn, NULL);
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->changed, NULL);
    pthread_cond_init(&store->turn_over, NULL);
    return store;
}

fr_code fr_store_open(const fr_store_config *config, fr_store **out, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_store *store = new_store(config, arena);
    fr_conn *conn = NULL;
    fr_code rc = FR_OK;
    if (store->directory) rc = fr_directory_claim(store->directory, &store->lock_fd, err);
    if (store->directory) store->history = fr_directory_history(store->directory);
    if (rc == FR_OK && store->directory) rc = fr_damage_check_files(store, arena, err);
    if (rc == FR_OK) rc = open_engine(store, config, arena, err);
    if (rc == FR_OK) rc = fr_conn_open(store, &conn, err);
    if (rc == FR_OK) rc = load(conn, arena, err);
    fr_conn_close(conn);
    if (rc == FR_OK && store->directory) rc = fr_directory_establish(store->directory, err);
    if (rc == FR_OK && store->directory) fr_witness_open(store, arena);
    store->is_loaded = rc == FR_OK;
    fr_store_measure_disk(store);
    if (rc == FR_OK) rc = fr_keeper_start(store, err);
    if (rc != FR_OK) fr_store_close(store);
    *out = rc == FR_OK ? store : NULL;
    fr_arena_free(arena);
    return rc;
}

static void save_progress(fr_store *store) {
    fr_tables unsaved = {0};
    FR_EACH (table, store->tables)
        if ((*table)->progress_unsaved && !(*table)->dropped)
            FR_PUSH(store->arena, unsaved, *table);
    if (unsaved.count == 0 || store->health.failed) return;
    fr_conn *conn = NULL;
    fr_error err;
    fr_code rc = fr_conn_open(store, &conn, &err);
    if (rc == FR_OK) rc = fr_conn_begin_write(conn, unsaved.items, unsaved.count, "CLOSE", &err);
    if (rc == FR_OK) {
        FR_EACH (table, unsaved) fr_table_set_progress(conn, *table, fr_table_progress(*table));
        rc = fr_conn_finish(conn, rc, &err);
    }
    if (rc != FR_OK) fr_log_error("store", &err);
    fr_conn_close(conn);
}

static void save_all(fr_store *store) {
    fr_error err;
    save_progress(store);
    if (!store->health.failed && fr_store_checkpoint(store, &err) != FR_OK)
        fr_log_error("checkpoint", &err);
}

void fr_store_close(fr_store *store) {
    if (!store) return;
    fr_keeper_stop(store);
    if (store->is_loaded && store->directory) save_all(store);
    duckdb_close(&store->database);
    if (store->image.file >= 0) close(store->image.file);
    if (store->witness_fd >= 0) close(store->witness_fd);
    if (store->lock_fd >= 0) close(store->lock_fd);
    fr_mirrors_free(store->mirrors);
    fr_catalog_release(store->catalog);
    FR_EACH (dropped, store->dropped) fr_object_release(dropped->object);
    FR_EACH (table, store->tables) fr_table_free(*table);
    json_decref(store->marks);
    fr_arena_free(store->arena);
    pthread_cond_destroy(&store->turn_over);
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->lock);
    pthread_mutex_destroy(&store->image.turn);
    pthread_mutex_destroy(&store->purge_turn);
    pthread_mutex_destroy(&store->catalog_turn);
    fr_gate_destroy(&store->gate);
    free(store->file);
    free(store->directory);
    free(store);
}

int64_t fr_store_memory_bytes(const fr_store *store) {
    return store->memory_bytes;
}

int64_t fr_store_weigh(const fr_store *store, int64_t rows) {
    return rows * store->row_weight;
}

const char *fr_store_directory(const fr_store *store) {
    return store->directory;
}

int64_t fr_store_history(const fr_store *store) {
    return store->history;
}

int64_t fr_store_new_id(fr_store *store) {
    return ++store->last_id;
}

static int64_t file_size(const char *path, const char *suffix) {
    fr_buffer name = {0};
    fr_buffer_printf(&name, "%s%s", path, suffix);
    struct stat status;
    int64_t size = stat(fr_buffer_str(&name), &status) == 0 ? status.st_size : 0;
    fr_buffer_free(&name);
    return size;
}

void fr_store_measure_disk(fr_store *store) {
    struct statvfs disk;
    if (!store->directory || statvfs(store->directory, &disk) != 0) return;
    int64_t storage = file_size(store->file, "");
    int64_t wal = file_size(store->file, ".wal");
    pthread_mutex_lock(&store->lock);
    fr_store_health *health = &store->health;
    health->storage_bytes = storage;
    health->wal_bytes = wal;
    health->disk_free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    /* As df does, it leaves out the blocks that are reserved for others. */
    health->disk_total_bytes =
        (int64_t)((disk.f_blocks - disk.f_bfree + disk.f_bavail) * disk.f_frsize);
    /* A checkpoint that finds no room is fatal, so writes stop while one still fits. */
    int64_t reserve = FR_MIN(256 * MEBIBYTE, health->disk_total_bytes / 4) + wal;
    health->disk_low = health->disk_free_bytes < reserve;
    pthread_mutex_unlock(&store->lock);
}

fr_store_health fr_store_check_health(fr_store *store) {
    fr_store_measure_disk(store);
    pthread_mutex_lock(&store->lock);
    fr_store_health health = store->health;
    pthread_mutex_unlock(&store->lock);
    return health;
}

void fr_store_fail(fr_store *store, const fr_error *cause) {
    pthread_mutex_lock(&store->lock);
    if (!store->health.failed)
        fr_text_copy(store->health.failure, sizeof store->health.failure, cause->message);
    store->health.failed = true;
    fr_store_note_change(store);
    pthread_mutex_unlock(&store->lock);
}

fr_code fr_store_check_usable(fr_store *store, fr_error *err) {
    pthread_mutex_lock(&store->lock);
    fr_code rc = store->health.failed ? FR_E_FATAL : FR_OK;
    if (rc != FR_OK)
        fr_error_set(err, rc, -1,
                     store->is_damaged ? FR_DAMAGE_HINT
                                       : "Every commit is safe. Check the disk, then start again "
                                         "to carry on from there.",
                     "the store cannot go on: %s", store->health.failure);
    pthread_mutex_unlock(&store->lock);
    return rc;
}

void fr_store_note_change(fr_store *store) {
    store->changes++;
    pthread_cond_broadcast(&store->changed);
}

void fr_store_signal_change(fr_store *store) {
    pthread_mutex_lock(&store->lock);
    fr_store_note_change(store);
    pthread_mutex_unlock(&store->lock);
}

uint64_t fr_store_wait_for_change(fr_store *store, uint64_t seen, fr_micros longest) {
    fr_micros until = fr_monotonic() + FR_MIN(longest, FR_DAY);
    pthread_mutex_lock(&store->lock);
    while (store->changes <= seen &&
           fr_cond_wait_for(&store->changed, &store->lock, until - fr_monotonic()))
        continue;
    uint64_t changes = store->changes;
    pthread_mutex_unlock(&store->lock);
    return changes;
}
