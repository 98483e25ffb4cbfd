#include "session/file_load.h"

#include "connect/registry.h"
#include "core/crash_point.h"
#include "core/file_reader.h"
#include "core/options.h"
#include "core/text.h"
#include "session/intake.h"
#include "session/session.h"
#include "session/table_text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* A row group, which the engine writes straight to disk. More would only delay the first write. */
enum {
    ROWS_A_PIECE = FR_ROW_GROUP_ROWS,
    RECORDS_TO_DESCRIBE = 1000000,
    SKIPPED_ROWS_TO_NAME = 100
};
#define BYTES_A_PIECE ((size_t)64 << 20)

typedef struct source_file {
    const fr_load_file *file;
    const fr_format *format;
    void *config;
    double bytes;
} source_file;

/* One thread decodes the next piece while the caller's writes the last. */
typedef struct loader {
    fr_file_load *load;
    fr_store *store;
    fr_arena *arena; /* the decoding thread's, while that runs */
    FR_LIST(source_file) files;
    double total_bytes;
    const fr_object *object;

    /* The decoding thread's. */
    const source_file *current;
    double bytes_before;
    fr_conn *trial_conn;
    bool *has_values; /* for each column of the batches, in the current file */
    int64_t file_rows;
    fr_error decode_failure;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    fr_parcel piece; /* waits to be written, if it has an arena; the writer frees that */
    bool decoded_all, writer_failed;
} loader;

static fr_code choose_format(loader *self, source_file *source, fr_error *err) {
    fr_file_load *load = self->load;
    FR_TRY(fr_registry_format(source->file->format, &source->format, err));
    const fr_format *format = source->format;
    if (format->flags & FR_FORMAT_CHANGES)
        return fr_fail(err, FR_E_UNSUPPORTED, "Read it with the filesystem connector.",
                       "%s holds changes, and `load` only adds rows", format->name);
    const char *prefix = fr_arena_printf(self->arena, "%s.", format->name);
    FR_LIST(fr_option_pair) given = {0};
    FR_EACH (option, load->options) {
        const char *name = option->key + (fr_text_starts(option->key, prefix) ? strlen(prefix) : 0);
        bool for_another = false;
        FR_EACH (other, load->files)
            for_another |= name == option->key &&
                           fr_text_starts(name, fr_arena_printf(self->arena, "%s.", other->format));
        const fr_option *known = fr_option_find(format->options, name);
        if (known && (known->flags & FR_OPT_PATH))
            return fr_fail(err, FR_E_DENIED, NULL, "%s names a file, which a load may not", name);
        if (!for_another) FR_PUSH(self->arena, given, (fr_option_pair){name, option->value});
    }
    source->config = fr_arena_alloc(self->arena, 1, format->config_size);
    return fr_options_parse(format->options, prefix, &(fr_option_pairs){given.items, given.count},
                            self->arena, source->config, &load->notices, err);
}

static fr_code prepare_files(loader *self, fr_error *err) {
    FR_EACH (file, self->load->files) {
        struct stat status;
        source_file source = {file,
                              .bytes = stat(file->path, &status) == 0 ? (double)status.st_size : 0};
        if (choose_format(self, &source, err) != FR_OK)
            return fr_error_context(err, "%s", file->name);
        self->total_bytes += source.bytes;
        FR_PUSH(self->arena, self->files, source);
    }
    return self->files.count ? FR_OK : fr_fail(err, FR_E_INVALID, NULL, "there is no file to load");
}

static void add_notice(loader *self, const char *text) {
    FR_PUSH(self->arena, self->load->notices,
            fr_arena_printf(self->arena, "%s: %s", self->current->file->name, text));
}

static void free_piece(fr_parcel *piece) {
    fr_parcel_clear(piece);
    fr_arena_free(piece->arena);
    *piece = (fr_parcel){0};
}

static void note_contents(loader *self, const fr_parcel *piece) {
    fr_file_load *load = self->load;
    FR_EACH (notice, piece->notices) add_notice(self, *notice);
    FR_EACH (rejection, piece->rejections) {
        if (++load->skipped <= SKIPPED_ROWS_TO_NAME)
            add_notice(self, fr_arena_printf(self->arena, "%s %" PRId64 " is skipped: %s",
                                             rejection->line ? "line" : "record",
                                             rejection->line ? rejection->line : rejection->row,
                                             rejection->reason));
    }
    self->file_rows += piece->rows;
    FR_EACH (batch, piece->batches) {
        size_t count = FR_MIN((*batch)->schema.count, self->object->columns.count);
        for (size_t i = 0; i < count && (*batch)->rows > 0; i++)
            self->has_values[i] = self->has_values[i] ||
                                  memchr((*batch)->columns[i].states, FR_VALUE_SET, (*batch)->rows);
    }
}

static fr_code hand_over(loader *self, fr_parcel *parcel, fr_error *err) {
    fr_parcel piece = *parcel;
    *parcel = (fr_parcel){.arena = fr_arena_new(), .object = self->object};
    fr_code rc = FR_OK;
    if (self->trial_conn)
        rc = fr_parcel_try(&piece, !self->load->skip_bad_rows, self->trial_conn, err);
    if (rc == FR_OK) note_contents(self, &piece);
    pthread_mutex_lock(&self->lock);
    while (self->piece.arena && !self->writer_failed)
        pthread_cond_wait(&self->changed, &self->lock);
    if (rc == FR_OK && self->writer_failed) rc = fr_fail(err, FR_E_CANCELLED, NULL, "stopped");
    if (rc == FR_OK) self->piece = piece;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (rc != FR_OK) free_piece(&piece);
    return rc;
}

static fr_code take_batch(void *context, fr_parcel *parcel, double share, fr_error *err) {
    loader *self = context;
    fr_file_load *load = self->load;
    if (load->cancelled) return fr_fail(err, FR_E_CANCELLED, NULL, "interrupted");
    load->rows_read += (int64_t)parcel->batches.items[parcel->batches.count - 1]->rows;
    double done = self->bytes_before + share * self->current->bytes;
    load->thousandths = (int)(1000 * done / FR_MAX(self->total_bytes, 1));
    size_t bytes = 0;
    FR_EACH (batch, parcel->batches) bytes += fr_batch_bytes(*batch);
    if (parcel->rows + (int64_t)parcel->rejections.count < ROWS_A_PIECE && bytes < BYTES_A_PIECE)
        return FR_OK;
    return hand_over(self, parcel, err);
}

/* A key or a header that is spelt differently would otherwise give NULLs without a word. */
static fr_code check_columns(loader *self, fr_error *err) {
    fr_strings empty = {0};
    size_t index = 0;
    FR_EACH (column, self->object->columns) {
        if (column->computed_sql || self->has_values[index++]) continue;
        if (!column->metadata_key && !column->default_sql)
            FR_PUSH(self->arena, empty, column->name);
    }
    if (self->file_rows == 0) {
        add_notice(self, "it gives no rows");
        return FR_OK;
    }
    if (!memchr(self->has_values, true, index))
        return fr_fail(err, FR_E_DATA,
                       "Its keys or columns must have the table's names, at the top level.",
                       "no row has a value for any column of %s", self->load->table);
    FR_EACH (name, empty)
        add_notice(self, fr_arena_printf(self->arena, "no row has a value for column %s", *name));
    return FR_OK;
}

static fr_code decode_file(loader *self, fr_error *err) {
    fr_parcel_spec spec = {.path = self->current->file->path,
                           .format = self->current->format,
                           .config = self->current->config,
                           .encoding = self->load->encoding,
                           .all_or_nothing = !self->load->skip_bad_rows,
                           .take = take_batch,
                           .context = self};
    self->has_values = fr_arena_alloc(self->arena, self->object->columns.count, sizeof(bool));
    self->file_rows = 0;
    fr_parcel parcel = {.arena = fr_arena_new(), .object = self->object};
    fr_code rc = fr_parcel_stream(&parcel, &spec, self->arena, err);
    if (rc == FR_OK) rc = hand_over(self, &parcel, err);
    FR_EACH (notice, parcel.notices) add_notice(self, *notice); /* they may explain a failure */
    free_piece(&parcel);
    self->bytes_before += self->current->bytes;
    if (rc == FR_OK) rc = check_columns(self, err);
    if (rc == FR_OK || rc == FR_E_CANCELLED) return rc;
    return fr_error_context(err, "%s", self->current->file->name);
}

static void *decode_files(void *context) {
    loader *self = context;
    fr_error err;
    fr_code rc = FR_OK;
    for (size_t i = 0; i < self->files.count && rc == FR_OK; i++) {
        self->current = &self->files.items[i];
        rc = decode_file(self, &err);
    }
    pthread_mutex_lock(&self->lock);
    if (rc != FR_OK) self->decode_failure = err;
    self->decoded_all = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static fr_code write_pieces(loader *self, fr_conn *conn, fr_error *err) {
    fr_code rc = FR_OK;
    pthread_mutex_lock(&self->lock);
    while (!self->decoded_all || self->piece.arena) {
        if (!self->piece.arena) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        fr_parcel piece = self->piece;
        bool wanted = rc == FR_OK && self->decode_failure.code == FR_OK;
        pthread_mutex_unlock(&self->lock);
        if (wanted) rc = fr_parcels_write(conn, &(const fr_parcel *){&piece}, 1, err);
        self->load->rows += piece.rows;
        free_piece(&piece);
        pthread_mutex_lock(&self->lock);
        self->piece = piece;
        self->writer_failed = rc != FR_OK;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return rc;
}

/* Columns cannot change during the write, but the table can go at any time. */
static fr_code check_table(const loader *self, fr_error *err) {
    const fr_catalog *now = fr_catalog_acquire(self->store);
    const fr_object *object = fr_catalog_by_id(now, self->object->id);
    bool same = object && object->table == self->object->table;
    fr_catalog_release(now);
    if (same) return FR_OK;
    return fr_fail(err, FR_E_CONFLICT, "Load the files again.",
                   "table %s was replaced or dropped meanwhile", self->load->table);
}

static fr_code judge(const loader *self, fr_error *err) {
    const fr_file_load *load = self->load;
    if (self->decode_failure.code != FR_OK) {
        *err = self->decode_failure;
        return err->code;
    }
    if (load->cancelled) return fr_fail(err, FR_E_CANCELLED, NULL, "interrupted");
    if (load->rows == 0 && load->skipped > 0)
        return fr_fail(err, FR_E_DATA, NULL, "all %" PRId64 " rows are bad", load->skipped);
    return check_table(self, err);
}

static fr_code open_conn(const loader *self, fr_conn **out, fr_error *err) {
    FR_TRY(fr_conn_open(self->store, out, err));
    return fr_conn_use(*out, self->object->search_schema, self->object->time_zone, err);
}

static fr_code write_files(loader *self, fr_error *err) {
    fr_conn *conn = NULL;
    pthread_t decoder;
    fr_code rc = open_conn(self, &conn, err);
    if (rc == FR_OK && fr_parcel_needs_trial(&(fr_parcel){.object = self->object}))
        rc = open_conn(self, &self->trial_conn, err);
    if (rc == FR_OK) rc = fr_begin_write_to(conn, self->object, "LOAD", err);
    if (rc == FR_OK && pthread_create(&decoder, NULL, decode_files, self) != 0)
        rc = fr_fail(err, FR_E_LIMIT, NULL, "cannot start a thread");
    if (rc == FR_OK) {
        rc = write_pieces(self, conn, err);
        pthread_join(decoder, NULL);
    }
    if (rc == FR_OK) rc = judge(self, err);
    if (conn) rc = fr_conn_finish(conn, rc, err);
    fr_conn_close(self->trial_conn);
    fr_conn_close(conn);
    return rc;
}

static fr_code run_statement(fr_agent *agent, const fr_sql *sql, fr_error *err) {
    fr_session *session = NULL;
    fr_reply reply = {0};
    FR_TRY(fr_session_open(agent, &(fr_session_config){0}, &session, err));
    fr_code rc = fr_session_run(session, &(fr_script){.text = fr_sql_str(sql), .generated = true},
                                NULL, sql->arena, &reply);
    fr_session_close(session);
    if (rc != FR_OK) *err = reply.failure.error;
    return rc;
}

static const fr_sql *quoted_name(fr_arena *arena, const char *name) {
    const char *dot = strchr(name, '.');
    if (!dot) return FR_SQL_NEW(arena, "%I", name);
    return FR_SQL_NEW(arena, "%I.%I", fr_arena_copy(arena, name, (size_t)(dot - name)), dot + 1);
}

static fr_code create_table(loader *self, fr_agent *agent, fr_error *err) {
    const source_file *first = self->files.items;
    fr_file_spec spec = {.path = first->file->path,
                         .format = first->format,
                         .config = first->config,
                         .encoding = self->load->encoding};
    fr_file_reader *reader = NULL;
    fr_schema schema;
    fr_sql *create =
        FR_SQL_NEW(self->arena, "CREATE TABLE %S ", quoted_name(self->arena, self->load->table));
    fr_code rc = fr_file_reader_open(&spec, &reader, err);
    if (rc == FR_OK) rc = fr_file_reader_describe(reader, RECORDS_TO_DESCRIBE, &schema, err);
    if (rc == FR_OK) fr_sql_column_list(create, &schema, NULL);
    fr_file_reader_close(reader);
    if (rc != FR_OK) return fr_error_context(err, "%s", first->file->name);
    FR_TRY(run_statement(agent, create, err));
    self->load->created = fr_sql_str(create);
    return FR_OK;
}

static fr_code load_into_table(loader *self, fr_error *err) {
    const fr_catalog *catalog = fr_catalog_acquire(self->store);
    fr_code rc = fr_find_stored_table(catalog, self->load->table, self->arena, &self->object, err);
    if (rc == FR_OK) rc = write_files(self, err);
    fr_catalog_release(catalog);
    return rc;
}

fr_code fr_file_load_run(fr_agent *agent, fr_file_load *load, fr_arena *arena, fr_error *err) {
    loader self = {.load = load,
                   .store = fr_agent_store(agent),
                   .arena = arena,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER};
    FR_TRY(prepare_files(&self, err));
    fr_code rc = load_into_table(&self, err);
    if (rc == FR_E_NOT_FOUND && !self.object) {
        if (!load->create && !strstr(err->hint, "Did you mean"))
            return fr_error_hint(err, "Create it first, or add --create.");
        if (!load->create) return rc;
        FR_TRY(create_table(&self, agent, err));
        FR_CRASH_POINT("load.table_created");
        rc = load_into_table(&self, err);
    }
    if (load->skipped > SKIPPED_ROWS_TO_NAME)
        FR_PUSH(arena, load->notices,
                fr_arena_printf(arena, "%" PRId64 " more rows are skipped",
                                load->skipped - SKIPPED_ROWS_TO_NAME));
    if (rc == FR_OK) return FR_OK;
    fr_error ignored;
    if (load->created &&
        run_statement(agent, FR_SQL_NEW(arena, "DROP TABLE %S", quoted_name(arena, load->table)),
                      &ignored) == FR_OK)
        load->created = NULL;
    load->rows = 0;
    return rc;
}
