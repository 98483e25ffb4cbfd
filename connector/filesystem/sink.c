/* The filesystem sink: a file for each partition grows through ranges until it is time to commit.
 */
#include "filesystem/filesystem.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "filesystem/partitions.h"
#include "filesystem/stage.h"

#define MOST_OPEN_FILES 512 /* each has a buffer */

typedef struct files_sink {
    const fr_sink_setup *setup;
    const fr_files_config *config;
    fr_stage *stage;
    size_t *partition_columns;
    fr_buffer folder;

    json_t *places;                       /* of each partition's file in `files` */
    fr_sink_file *files[MOST_OPEN_FILES]; /* NULL where one is full */

    /* Since the last commit. */
    char cursor[FR_CURSOR_SIZE]; /* of the last range that ended, or "" */
    int64_t watermark;
    bool has_rows, has_full_file;
    fr_micros first_row_at, last_row_at;
} files_sink;

static fr_code check(const fr_sink_setup *setup, fr_check_host *host, fr_error *err) {
    const fr_files_config *config = setup->table->config;
    FR_TRY(fr_files_check(setup->table, host, err));
    if (config->commit_policy && !fr_name_equal(config->commit_policy, "success-file")) {
        fr_check_blame(host, "sink.partition-commit.policy.kind");
        return fr_fail(err, FR_E_UNSUPPORTED, "Use 'success-file'.",
                       "the commit policy '%s' is not supported", config->commit_policy);
    }
    if (fr_location_is_remote(config->path) && config->file_size > FR_STORAGE_MOST_MOVED / 2) {
        fr_check_blame(host, "sink.rolling-policy.file-size");
        return fr_fail(err, FR_E_LIMIT, "Give 2GB or less.", "such files are too large for S3");
    }
    const char *name = config->success_name;
    if (strchr(name, '/') || !name[strspn(name, ".")] || fr_text_starts(name, "part-")) {
        fr_check_blame(host, "sink.partition-commit.success-file.name");
        return fr_fail(err, FR_E_INVALID, "Give a name such as '_SUCCESS'.",
                       "'%s' cannot name a success file", name);
    }
    return fr_partitions_check(setup->table, host, err);
}

static fr_code finish(fr_sink_file **file, fr_error *err) {
    fr_code rc = *file ? fr_sink_finish_file(*file, err) : FR_OK;
    fr_sink_close_file(*file);
    *file = NULL;
    return rc;
}

static fr_code finish_all(files_sink *self, fr_error *err) {
    for (size_t i = 0; i < json_object_size(self->places); i++) {
        if (fr_sink_is_stopping(self->setup->host))
            return fr_fail(err, FR_E_CANCELLED, NULL, "the sink was stopped");
        FR_TRY(finish(&self->files[i], err));
    }
    json_object_clear(self->places);
    return FR_OK;
}

static fr_code file_for(files_sink *self, const char *folder, fr_sink_file ***out, fr_error *err) {
    json_t *place = json_object_get(self->places, folder);
    if (!place) {
        if (json_object_size(self->places) == MOST_OPEN_FILES) FR_TRY(finish_all(self, err));
        place = json_integer((json_int_t)json_object_size(self->places));
        json_object_set_new_nocheck(self->places, folder, place);
    }
    *out = &self->files[json_integer_value(place)];
    if (**out) return FR_OK;
    return fr_sink_create_file(self->setup->host, fr_stage_add(self->stage, folder), *out, err);
}

static fr_code files_write(void *sink, const fr_batch *batch, fr_error *err) {
    files_sink *self = sink;
    if (batch->rows == 0) return FR_OK;
    self->last_row_at = fr_monotonic();
    if (!self->has_rows) self->first_row_at = self->last_row_at;
    self->has_rows = true;
    for (size_t row = 0; row < batch->rows; row++) {
        fr_sink_file **file = NULL;
        int64_t size = 0;
        FR_TRY(fr_partition_folder(self->setup->table, self->partition_columns, batch, row,
                                   &self->folder, err));
        FR_TRY(file_for(self, fr_buffer_str(&self->folder), &file, err));
        FR_TRY(fr_sink_write_file(*file, batch, row, &size, err));
        if (size < self->config->file_size) continue;
        self->has_full_file = true;
        FR_TRY(finish(file, err));
    }
    return FR_OK;
}

static bool is_time_to_commit(const files_sink *self) {
    const fr_files_config *config = self->config;
    fr_micros now = fr_monotonic();
    return !self->has_rows || self->has_full_file || self->watermark == INT64_MAX ||
           now - self->first_row_at >= config->rollover_interval ||
           now - self->last_row_at >= config->inactivity_interval;
}

static fr_code files_tick(void *sink, bool flush, fr_error *err) {
    files_sink *self = sink;
    if (!*self->cursor || !(flush || is_time_to_commit(self)))
        return fr_stage_announce(self->stage, err);
    FR_TRY(finish_all(self, err));
    FR_TRY(fr_stage_commit(self->stage, self->cursor, self->watermark, err));
    *self->cursor = '\0';
    self->has_rows = self->has_full_file = false;
    return FR_OK;
}

static fr_code files_end(void *sink, const fr_sink_range *range, fr_error *err) {
    files_sink *self = sink;
    fr_text_copy(self->cursor, sizeof self->cursor, range->to);
    self->watermark = range->watermark;
    return files_tick(sink, false, err);
}

static fr_code files_open(const fr_sink_setup *setup, void **sink, fr_error *err) {
    const fr_connector_table *table = setup->table;
    fr_stage *stage = NULL;
    FR_TRY(fr_stage_open(setup, &stage, err));
    files_sink *self = FR_NEW(files_sink);
    *self = (files_sink){setup, table->config, stage, .places = json_object()};
    self->partition_columns = fr_alloc(table->partition_columns.count + 1, sizeof(size_t));
    for (size_t i = 0; i < table->partition_columns.count; i++)
        self->partition_columns[i] = fr_partition_column(table, table->partition_columns.items[i]);
    *sink = self;
    return FR_OK;
}

static void files_close(void *sink) {
    files_sink *self = sink;
    for (size_t i = 0; i < MOST_OPEN_FILES; i++) fr_sink_close_file(self->files[i]);
    fr_stage_close(self->stage);
    json_decref(self->places);
    fr_buffer_free(&self->folder);
    free(self->partition_columns);
    free(self);
}

static void files_forget(void *sink) {
    fr_stage_forget(((files_sink *)sink)->stage);
}

const fr_sink fr_filesystem_sink = {
    .struct_size = sizeof(fr_sink),
    .flags = FR_SINK_FILES,
    .open = files_open,
    .write = files_write,
    .end = files_end,
    .close = files_close,
    .tick = files_tick,
    .check = check,
    .forget = files_forget,
};
