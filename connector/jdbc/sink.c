/* The sink. A range is one transaction, which also moves the job's row in the commits table from
 * the last cursor to the next. So a range is applied once, and only after the one before it. */
#include "jdbc/remote.h"

#include <stdlib.h>

#include "core/text.h"

#define PING_INTERVAL (30 * FR_SECOND)
enum { USUAL_STATEMENT_ROWS = 1000, MOST_STATEMENT_BYTES = 1 << 20 };

typedef struct table_writer {
    const fr_sink_setup *setup;
    fr_jdbc_remote remote;
    const char *commits; /* quoted */
    fr_buffer cursor, sql;
    fr_micros used_at;
} table_writer;

static bool is_stopping(const void *host) {
    return fr_sink_is_stopping(host);
}

static fr_buffer *new_sql(table_writer *writer) {
    fr_buffer_clear(&writer->sql);
    return &writer->sql;
}

static fr_code run(table_writer *writer, const char *sql, int64_t *changed, fr_error *err) {
    writer->used_at = fr_monotonic();
    return writer->remote.dialect->run(writer->remote.client, sql, changed, err);
}

static fr_code add_own_row(table_writer *writer, fr_error *err) {
    fr_buffer_printf(new_sql(writer), "INSERT INTO %s (writer, reached) VALUES ('%s', '') %s",
                     writer->commits, writer->setup->writer,
                     writer->remote.dialect->keeps_existing);
    return run(writer, writer->sql.data, NULL, err);
}

static fr_code enrol(table_writer *writer, fr_error *err) {
    fr_code rc = add_own_row(writer, err);
    if (rc != FR_E_NOT_FOUND && rc != FR_E_DENIED) return rc;
    const char *create = fr_arena_printf(
        writer->remote.arena,
        "CREATE TABLE IF NOT EXISTS %s (writer VARCHAR(%d) PRIMARY KEY, reached VARCHAR(%d) NOT "
        "NULL)%s",
        writer->commits, FR_WRITER_SIZE, FR_CURSOR_SIZE, writer->remote.dialect->table_options);
    /* If this fails because another job is making it too, the table is there all the same. */
    fr_error not_made = {0};
    fr_code made = run(writer, create, NULL, &not_made);
    rc = add_own_row(writer, err);
    if (rc == FR_OK || err->retryable) return rc;
    if (made != FR_OK && rc == FR_E_NOT_FOUND) *err = not_made;
    fr_error_context(err, "the job cannot store how far it has written");
    return fr_error_hint(err, "Run %s; and grant %s SELECT, INSERT, UPDATE and DELETE on it.",
                         create, writer->remote.url.user);
}

/* The lock waits out a commit that an earlier holder of the name may still have under way. */
static fr_code recover(table_writer *writer, fr_error *err) {
    const fr_sink_setup *setup = writer->setup;
    FR_TRY(enrol(writer, err));
    fr_buffer_printf(new_sql(writer), "SELECT reached FROM %s WHERE writer = '%s' FOR UPDATE",
                     writer->commits, setup->writer);
    FR_TRY(writer->remote.dialect->read_text(writer->remote.client, writer->sql.data,
                                             &writer->cursor, err));
    if (writer->cursor.size > 0) {
        fr_sink_completed(setup->host, writer->cursor.data);
    } else if (setup->completed) {
        return fr_fail(err, FR_E_GAP, NULL,
                       "%s no longer says how far this job has written: the database was replaced, "
                       "or the row was deleted",
                       writer->remote.config->commits_table);
    }
    return FR_OK;
}

static void close_sink(void *sink) {
    table_writer *writer = sink;
    fr_jdbc_close(&writer->remote);
    fr_buffer_free(&writer->cursor);
    fr_buffer_free(&writer->sql);
    free(writer);
}

static fr_code open_sink(const fr_sink_setup *setup, void **sink, fr_error *err) {
    table_writer *writer = FR_NEW(table_writer);
    *writer = (table_writer){setup, {setup->table, is_stopping, setup->host, .writes = true}};
    fr_code rc = fr_jdbc_open(&writer->remote, err);
    if (rc == FR_OK) {
        writer->commits = fr_jdbc_table_sql(&writer->remote, writer->remote.config->commits_table);
        rc = recover(writer, err);
    }
    if (rc != FR_OK) close_sink(writer);
    *sink = rc == FR_OK ? writer : NULL;
    return rc;
}

static fr_code begin_range(void *sink, const fr_sink_range *range, fr_error *err) {
    table_writer *writer = sink;
    FR_TRY(run(writer, "BEGIN", NULL, err));
    /* The agent has vetted the stored cursor by now. */
    fr_buffer_printf(
        new_sql(writer), "UPDATE %s SET reached = '%s' WHERE writer = '%s' AND reached = '%s'",
        writer->commits, range->to, writer->setup->writer, range->from ? range->from : "");
    int64_t changed = 0;
    FR_TRY(run(writer, writer->sql.data, &changed, err));
    if (changed == 1) return FR_OK;
    fr_error_set(err, FR_E_CONFLICT, -1, NULL, "something else has changed this job's row in %s",
                 writer->remote.config->commits_table);
    err->retryable = true;
    return FR_E_CONFLICT;
}

static fr_code add_row(table_writer *writer, const fr_batch *batch, size_t row, bool only_key,
                       fr_error *err) {
    fr_jdbc_remote *remote = &writer->remote;
    const char *separator = "(";
    for (size_t i = 0; i < remote->table->schema.count; i++) {
        const fr_vector *column = &batch->columns[i];
        if (only_key && !remote->columns[i].is_key) continue;
        fr_buffer_text(&writer->sql, separator);
        separator = ",";
        if (column->states[row] != FR_VALUE_SET) {
            fr_buffer_text(&writer->sql, "NULL");
        } else if (!remote->dialect->sql_value(remote, &writer->sql, i, column, row)) {
            return fr_fail(err, FR_E_DATA, "Replace such values in the job's query.",
                           "column %s has a value that the database cannot hold, such as a NUL "
                           "character, a NaN or an infinite date",
                           column->type->name);
        }
    }
    fr_buffer_char(&writer->sql, ')');
    return FR_OK;
}

static void start_statement(table_writer *writer, bool deletes) {
    fr_buffer *sql = new_sql(writer);
    fr_buffer_printf(sql, deletes ? "DELETE FROM %s WHERE (" : "INSERT INTO %s (",
                     writer->remote.table_sql);
    fr_jdbc_sql_columns(&writer->remote, sql, deletes);
    fr_buffer_text(sql, deletes ? ") IN (" : ") VALUES ");
}

static fr_code finish_statement(table_writer *writer, bool deletes, fr_error *err) {
    if (deletes)
        fr_buffer_char(&writer->sql, ')');
    else if (writer->setup->input == FR_SINK_UPSERTS)
        writer->remote.dialect->sql_upsert(&writer->remote, &writer->sql);
    fr_code rc = run(writer, writer->sql.data, NULL, err);
    if (rc != FR_OK && !err->retryable && !*err->hint)
        fr_error_hint(err, "Mend the table there, or the row here, and resume the job.");
    return rc;
}

static fr_code write_rows(table_writer *writer, const fr_batch *batch, bool deletes,
                          fr_error *err) {
    int64_t most = writer->remote.config->statement_rows, count = 0;
    if (most == 0 || (deletes && most > USUAL_STATEMENT_ROWS)) most = USUAL_STATEMENT_ROWS;
    for (size_t row = 0; row < batch->rows; row++) {
        if (fr_row_goes(batch, row) != deletes) continue;
        if (count++ == 0)
            start_statement(writer, deletes);
        else
            fr_buffer_char(&writer->sql, ',');
        FR_TRY(add_row(writer, batch, row, deletes, err));
        if (count < most && writer->sql.size < MOST_STATEMENT_BYTES) continue;
        FR_TRY(finish_statement(writer, deletes, err));
        count = 0;
    }
    return count > 0 ? finish_statement(writer, deletes, err) : FR_OK;
}

/* Deletes go first: the database may take two of our keys, such as 'a' and 'A', for one. */
static fr_code write_batch(void *sink, const fr_batch *batch, fr_error *err) {
    FR_TRY(write_rows(sink, batch, true, err));
    return write_rows(sink, batch, false, err);
}

static fr_code end_range(void *sink, const fr_sink_range *range, fr_error *err) {
    table_writer *writer = sink;
    FR_TRY(run(writer, "COMMIT", NULL, err));
    fr_sink_completed(writer->setup->host, range->to);
    return FR_OK;
}

/* A server or a proxy closes a connection that stays idle. */
static fr_code tick(void *sink, bool flush, fr_error *err) {
    (void)flush;
    table_writer *writer = sink;
    if (fr_monotonic() - writer->used_at < PING_INTERVAL) return FR_OK;
    return run(writer, "SELECT 1", NULL, err);
}

/* A row that stays behind does no harm. */
static void forget(void *sink) {
    table_writer *writer = sink;
    fr_buffer_printf(new_sql(writer), "DELETE FROM %s WHERE writer = '%s'", writer->commits,
                     writer->setup->writer);
    run(writer, writer->sql.data, NULL, &(fr_error){0});
}

static fr_code check_sink(const fr_sink_setup *setup, fr_check_host *host, fr_error *err) {
    return fr_jdbc_check(setup->table, host, err);
}

static fr_sink_input accepts(const fr_connector_table *table) {
    return table->primary_key.count > 0 ? FR_SINK_UPSERTS : FR_SINK_APPENDS;
}

const fr_sink fr_jdbc_sink = {
    .struct_size = sizeof(fr_sink),
    .open = open_sink,
    .write = write_batch,
    .end = end_range,
    .close = close_sink,
    .begin = begin_range,
    .tick = tick,
    .check = check_sink,
    .accepts = accepts,
    .forget = forget,
};
