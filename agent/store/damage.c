#include "store/damage.h"

#include "core/buffer.h"
#include "core/file_writer.h"
#include "core/text.h"
#include "store/directory.h"
#include "store/engine.h"
#include "store/marks.h"
#include "store/wal_check.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_NOTE = 4096 };

static const char *path_of(const fr_store *store, const char *name, fr_arena *arena) {
    return fr_arena_printf(arena, "%s/%s", store->directory, name);
}

static const char *first_line(const char *path, fr_arena *arena) {
    fr_buffer text = {0};
    const char *line = NULL;
    if (fr_buffer_read_file(&text, path, LONGEST_NOTE, &(fr_error){0}) == FR_OK)
        line = fr_arena_copy(arena, fr_buffer_str(&text), strcspn(fr_buffer_str(&text), "\n"));
    fr_buffer_free(&text);
    return line;
}

fr_code fr_damage_check_files(const fr_store *store, fr_arena *arena, fr_error *err) {
    const char *note = path_of(store, FR_DAMAGE_FILE, arena), *finding = first_line(note, arena);
    if (finding)
        return fr_fail(err, FR_E_FATAL, FR_DAMAGE_HINT, "%s is damaged, as %s records: %s",
                       store->file, note, finding);
    /* The second takes the commits that come during a checkpoint. */
    FR_TRY(fr_wal_check(fr_arena_printf(arena, "%s.wal", store->file), err));
    return fr_wal_check(fr_arena_printf(arena, "%s.wal.checkpoint", store->file), err);
}

static fr_code check_last_commit(fr_conn *conn, fr_arena *arena, fr_error *err) {
    const char *witness = path_of(conn->store, FR_WITNESS_FILE, arena);
    const char *line = first_line(witness, arena);
    int64_t made = line ? strtoll(line, NULL, 10) : 0, held = 0;
    if (made <= 0) return FR_OK;
    const fr_sql *highest =
        FR_SQL_NEW(arena, "SELECT max(sequence) FROM (SELECT sequence FROM " FR_INTERNAL_SCHEMA
                          ".commits UNION ALL SELECT sequence FROM " FR_INTERNAL_SCHEMA ".marks)");
    fr_code rc = fr_conn_query_int(conn, highest, &held, err);
    if (rc != FR_E_INVALID) FR_TRY(rc); /* or even those tables were in the log */
    if (held >= made) return FR_OK;
    return fr_fail(err, FR_E_FATAL, FR_DAMAGE_HINT,
                   "%s.wal is damaged or missing: the database ends at commit %" PRId64
                   ", but %s records %" PRId64,
                   conn->store->file, held, witness, made);
}

/* The engine would write on past the end of a file that was cut, and leave a hole. */
static fr_code check_length(fr_conn *conn, fr_arena *arena, fr_error *err) {
    fr_rows sizes, tables;
    struct stat status;
    FR_TRY(fr_conn_query(conn,
                         FR_SQL_NEW(arena, "SELECT block_size, total_blocks FROM "
                                           "pragma_database_size() WHERE block_size > 0"),
                         arena, &sizes, err));
    if (sizes.count == 0 || stat(conn->store->file, &status) != 0) return FR_OK;
    int64_t blocks = (status.st_size - FR_DATABASE_HEADER_BYTES) / fr_rows_int(&sizes, 0, 0);
    if (blocks >= fr_rows_int(&sizes, 0, 1)) return FR_OK;

    /* The engine itself cuts off free blocks, so only one that is in use proves anything. */
    FR_TRY(fr_conn_query(conn,
                         FR_SQL_NEW(arena, "SELECT table_name FROM duckdb_tables() WHERE "
                                           "schema_name = '" FR_INTERNAL_SCHEMA "'"),
                         arena, &tables, err));
    for (size_t i = 0; i < tables.count; i++) {
        const char *table =
            fr_arena_printf(arena, FR_INTERNAL_SCHEMA ".%s", fr_rows_text(&tables, i, 0));
        const fr_sql *highest =
            FR_SQL_NEW(arena,
                       "SELECT coalesce(max(greatest(block_id, list_max(additional_block_ids))), "
                       "-1) FROM pragma_storage_info(%L) WHERE persistent",
                       table);
        int64_t last = -1;
        FR_TRY(fr_conn_query_int(conn, highest, &last, err));
        if (last >= blocks)
            return fr_fail(err, FR_E_FATAL, FR_DAMAGE_HINT,
                           "%s is damaged: it ends after %" PRId64 " blocks, but has rows in block "
                           "%" PRId64,
                           conn->store->file, blocks, last + 1);
    }
    return FR_OK;
}

fr_code fr_damage_check_contents(fr_conn *conn, fr_arena *arena, fr_error *err) {
    FR_TRY(check_length(conn, arena, err));
    return check_last_commit(conn, arena, err);
}

bool fr_is_damage(const fr_store *store, const char *kind, const char *message) {
    /* Errors of other kinds can quote a user's own words. */
    bool is_about_files = fr_text_starts(kind, "IO") || fr_text_starts(kind, "FATAL");
    if (!store->file) return false;
    if (fr_text_starts(kind, "Data Corruption") || fr_text_starts(kind, "DataCorruption"))
        return true;
    return is_about_files &&
           (strstr(message, "Corrupt database file") ||
            (strstr(message, "Could not read enough bytes") && strstr(message, FR_DATABASE_FILE)));
}

fr_code fr_damage_report(fr_store *store, const char *finding, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    const char *line = fr_arena_printf(arena, "%.*s\n", (int)strcspn(finding, "\n"), finding);
    fr_error_set(err, FR_E_FATAL, -1, FR_DAMAGE_HINT, "%s is damaged: %.*s", store->file,
                 (int)strlen(line) - 1, line);
    bool is_first = !atomic_exchange(&store->is_damaged, true);
    /* Without the note, the next start would only run until it met the same bytes. */
    if (is_first)
        (void)!fr_replace_file(path_of(store, FR_DAMAGE_FILE, arena),
                               (fr_bytes){line, strlen(line)}, FR_PRIVATE_FILE, &(fr_error){0});
    fr_store_fail(store, err);
    fr_arena_free(arena);
    return FR_E_FATAL;
}

void fr_witness_open(fr_store *store, fr_arena *arena) {
    store->witness_fd = open(path_of(store, FR_WITNESS_FILE, arena), O_WRONLY | O_CREAT | O_CLOEXEC,
                             FR_PRIVATE_FILE);
}

void fr_witness_commit(fr_store *store, int64_t sequence) {
    if (store->witness_fd < 0 || sequence == 0) return;
    char line[24];
    int size = snprintf(line, sizeof line, "%020" PRId64 "\n", sequence);
    (void)!pwrite(store->witness_fd, line, (size_t)size, 0);
}

void fr_witness_keep_sequence(fr_conn *conn) {
    fr_mark_put_int(conn, FR_OWNER_STORE, "__fr_purged_at", fr_now());
}
