#include "support/format_fixture.h"

#include "core/buffer.h"
#include "core/file_reader.h"
#include "core/options.h"
#include "core/text.h"
#include "store/batch_scan.h"

typedef struct trial {
    store_fixture *f;
    fr_buffer remarks;
    fr_file_spec spec;
} trial;

static void add_notice(void *context, const char *text) {
    fr_buffer_printf(&((trial *)context)->remarks, " ? %s", text);
}

static void add_failure(trial *self) {
    fr_buffer_printf(&self->remarks, " ! %s. %s", unit_error.message, unit_error.hint);
}

static void read_columns(trial *self, const char *text) {
    fr_arena *arena = self->f->arena;
    FR_LIST(fr_data_type) types = {0};
    FR_LIST(fr_format_column) columns = {0};
    char *rest = fr_arena_strdup(arena, text);
    for (char *column; (column = strsep(&rest, ";"));) {
        const char *name = strsep(&column, " ");
        char *type_text = strsep(&column, "@");
        char *not_null = strstr(type_text, " NOT NULL");
        if (not_null) *not_null = '\0';
        fr_data_type type;
        EXPECT_OK(fr_data_type_parse(arena, name, type_text, NULL, &type, &unit_error));
        type.not_null = not_null != NULL;
        FR_PUSH(arena, columns, (fr_format_column){types.count, .metadata_key = column});
        FR_PUSH(arena, types, type);
    }
    self->spec.setup = (fr_format_setup){
        {types.items, types.count}, columns.items, columns.count, .notice = add_notice, self};
}

static void read_options(trial *self, const char *text) {
    fr_arena *arena = self->f->arena;
    FR_LIST(fr_option_pair) given = {0};
    char *rest = fr_arena_strdup(arena, text);
    for (char *option; (option = strsep(&rest, "&"));) {
        const char *key = strsep(&option, "=");
        if (fr_text_equal(key, "encoding"))
            self->spec.encoding = option;
        else
            FR_PUSH(arena, given, (fr_option_pair){key, option});
    }
    void *config = fr_arena_alloc(arena, 1, self->spec.format->config_size);
    self->spec.config = config;
    EXPECT_OK(fr_options_parse(self->spec.format->options, NULL,
                               &(fr_option_pairs){given.items, given.count}, arena, config, NULL,
                               &unit_error));
}

static const char *show_rows(store_fixture *f, const fr_batch *batch) {
    fr_batch_scan *scan = fr_batch_scan_open(&batch, 1);
    fr_sql *sql = FR_SQL_NEW(f->arena, "SELECT ['', '-U ', '+U ', '-D '][%I + 1] || concat_ws(','",
                             FR_BATCH_CHANGE);
    for (size_t i = 0; i < batch->schema.count; i++)
        FR_SQL(sql, ", coalesce(%I::VARCHAR, 'NULL')", batch->schema.columns[i].name);
    FR_SQL(sql, ") FROM ");
    fr_batch_scan_sql(sql, scan);
    const char *text = store_text(f, sql);
    fr_batch_scan_close(scan);
    return text;
}

static const char *show_columns(fr_arena *arena, const fr_schema *schema) {
    fr_sql *sql = FR_SQL_NEW(arena, "");
    for (size_t i = 0; i < schema->count; i++) {
        FR_SQL(sql, "%V%V ", i ? ";" : "", schema->columns[i].name);
        fr_data_type_sql(sql, &schema->columns[i]);
    }
    return fr_sql_str(sql);
}

static const char *decode_messages(trial *self, fr_batch *batch) {
    const fr_format *format = self->spec.format;
    void *decoder = NULL;
    if (format->open_decoder(self->spec.config, &self->spec.setup, &decoder, &unit_error) !=
        FR_OK) {
        add_failure(self);
        return "";
    }
    const char *end = self->spec.bytes.data + self->spec.bytes.size;
    for (const char *at = self->spec.bytes.data, *next = at; next; at = next ? next + 1 : NULL) {
        next = memchr(at, '\f', (size_t)(end - at));
        fr_bytes message = {at, (size_t)((next ? next : end) - at)};
        size_t first = batch->rows;
        if (format->decode(decoder, message, batch, first, &unit_error) == FR_OK &&
            fr_batch_check_not_null(batch, first, &unit_error) == FR_OK)
            continue;
        assert_true(fr_is_bad_message(unit_error.code));
        fr_batch_truncate(batch, first);
        add_failure(self);
    }
    format->close_decoder(decoder);
    for (size_t i = 0; i < batch->schema.count && batch->rows > 0; i++)
        if (memchr(batch->columns[i].states, FR_VALUE_UNCHANGED, batch->rows))
            fr_buffer_printf(&self->remarks, " ? %s is unchanged", batch->schema.columns[i].name);
    return show_rows(self->f, batch);
}

static const char *read_file(trial *self, fr_batch *batch) {
    fr_file_reader *reader = NULL;
    const char *columns = "";
    fr_schema schema;
    fr_code rc = fr_file_reader_open(&self->spec, &reader, &unit_error);
    if (rc == FR_OK && batch->schema.count == 0) {
        rc = fr_file_reader_describe(reader, UINT64_MAX, &schema, &unit_error);
        if (rc == FR_OK) columns = show_columns(self->f->arena, &schema);
    }
    for (bool ended = batch->schema.count == 0; rc == FR_OK && !ended;)
        rc = fr_file_reader_read(reader, batch, SIZE_MAX, &ended, &unit_error);
    fr_file_reader_close(reader);
    for (size_t i = 0; i < batch->reject_count; i++)
        fr_buffer_printf(&self->remarks, " ! %s: %s", batch->rejects[i].position,
                         batch->rejects[i].reason);
    if (rc != FR_OK) add_failure(self);
    return batch->schema.count ? show_rows(self->f, batch) : columns;
}

static const char *next_remark(const char *text) {
    for (; *text; text++)
        if (fr_text_starts(text, " ! ") || fr_text_starts(text, " ? ")) break;
    return text;
}

/* The rows must be equal, and each remark must start as the wanted one does. */
static bool agrees(const char *rows, const char *remarks, const char *want) {
    const char *end = next_remark(want);
    if (strlen(rows) != (size_t)(end - want) || !fr_text_starts(want, rows)) return false;
    for (want = end; *want && *remarks; want = end, remarks = next_remark(remarks + 1)) {
        end = next_remark(want + 1);
        if (strncmp(remarks, want, (size_t)(end - want)) != 0) return false;
    }
    return !*want && !*remarks;
}

static void check(store_fixture *f, const fr_format *format, const format_case *cases, size_t count,
                  const char *(*run)(trial *, fr_batch *)) {
    size_t failures = 0;
    for (const format_case *one = cases; one < cases + count; one++) {
        trial self = {f, .spec = {.bytes = {one->input, one->size ? one->size : strlen(one->input)},
                                  .format = format}};
        if (one->columns) read_columns(&self, one->columns);
        read_options(&self, one->options);
        fr_batch *batch = fr_batch_new(&self.spec.setup.schema);
        const char *rows = run(&self, batch);
        if (!agrees(rows, fr_buffer_str(&self.remarks), one->want)) {
            print_error("%s:\n   got %.600s%.600s\n  want %.600s\n", one->why, rows,
                        fr_buffer_str(&self.remarks), one->want);
            failures++;
        }
        fr_batch_free(batch);
        fr_buffer_free(&self.remarks);
    }
    assert_int_equal(failures, 0);
}

void check_messages(store_fixture *f, const fr_format *format, const format_case *cases,
                    size_t count) {
    check(f, format, cases, count, decode_messages);
}

void check_files(store_fixture *f, const fr_format *format, const format_case *cases,
                 size_t count) {
    check(f, format, cases, count, read_file);
}
