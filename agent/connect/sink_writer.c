#include "connect/sink_writer.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/file_writer.h"
#include "core/text.h"

#define SCRATCH_FOLDER "sinks"

typedef struct encoder {
    const fr_format *format; /* NULL unless it is open */
    void *state;
} encoder;

struct fr_sink_host {
    const fr_sink_plan *plan;
    const atomic_bool *stopping;
    const char *data_directory;
    fr_buffer scratch; /* empty until it is asked for */
    fr_sink_setup setup;
    fr_sink_range range;
    void *sink;
    bool is_open;
    encoder key, value;
    char name[FR_WRITER_SIZE];
    char known[FR_CURSOR_SIZE], ended[FR_CURSOR_SIZE], completed[FR_CURSOR_SIZE]; /* or "" */
};

struct fr_sink_file {
    encoder encoder;
    char *path;
    fr_file_writer lines; /* unless the format writes its files itself */
};

static fr_code open_encoder(const fr_format_choice *choice, const fr_format_setup *setup,
                            encoder *out, fr_error *err) {
    if (!choice->format) return FR_OK;
    FR_TRY(choice->format->open_encoder(choice->config, setup, &out->state, err));
    out->format = choice->format;
    return FR_OK;
}

static void close_encoder(const encoder *self) {
    if (self->format) self->format->close_encoder(self->state);
}

/* ---- What a sink calls ---- */

void fr_sink_completed(fr_sink_host *host, const char *cursor) {
    fr_text_copy(host->completed, sizeof host->completed, cursor);
}

bool fr_sink_is_stopping(const fr_sink_host *host) {
    return host->stopping && atomic_load(host->stopping);
}

fr_code fr_sink_scratch(fr_sink_host *host, const char **path, fr_error *err) {
    fr_buffer *folder = &host->scratch;
    if (folder->size == 0) {
        const char *temporary = getenv("TMPDIR");
        if (host->data_directory)
            fr_buffer_printf(folder, "%s/" SCRATCH_FOLDER "/", host->data_directory);
        else
            fr_buffer_printf(folder, "%s/freshet-", temporary ? temporary : "/tmp");
        fr_buffer_text(folder, fr_random_name().text);
        fr_code rc = fr_make_parent_folders(folder->data, err);
        if (rc == FR_OK && mkdir(folder->data, S_IRWXU) != 0)
            rc = fr_fail_file(err, "create the folder", folder->data);
        if (rc != FR_OK) fr_buffer_clear(folder);
        FR_TRY(rc);
    }
    *path = folder->data;
    return FR_OK;
}

const char *fr_sink_format_name(const fr_sink_host *host) {
    const fr_format *format = host->plan->options.value.format;
    return format ? format->name : NULL;
}

fr_code fr_sink_encode(fr_sink_host *host, const fr_batch *batch, size_t row, fr_bytes *key,
                       fr_bytes *value, fr_error *err) {
    assert(host->value.format);
    *key = *value = (fr_bytes){0};
    if (host->key.format) FR_TRY(host->key.format->encode(host->key.state, batch, row, key, err));
    if (host->plan->sink->flags & FR_SINK_KEYED && batch->changes[row] == FR_CHANGE_DELETE)
        return FR_OK;
    return host->value.format->encode(host->value.state, batch, row, value, err);
}

fr_code fr_sink_create_file(fr_sink_host *host, const char *path, fr_sink_file **out,
                            fr_error *err) {
    const fr_sink_plan *plan = host->plan;
    const fr_format *format = plan->options.value.format;
    fr_sink_file *file = FR_NEW(fr_sink_file);
    file->path = fr_strdup(path);
    fr_code rc = open_encoder(&plan->options.value, &plan->value_setup, &file->encoder, err);
    if (rc == FR_OK) {
        rc = format->create_file ? format->create_file(file->encoder.state, path, err)
                                 : fr_file_writer_open(&file->lines, path, err);
    }
    if (rc != FR_OK) fr_sink_close_file(file);
    *out = rc == FR_OK ? file : NULL;
    return rc;
}

fr_code fr_sink_write_file(fr_sink_file *file, const fr_batch *batch, size_t row, int64_t *size,
                           fr_error *err) {
    const fr_format *format = file->encoder.format;
    if (format->create_file) return format->write_file(file->encoder.state, batch, row, size, err);
    fr_bytes line;
    FR_TRY(format->encode(file->encoder.state, batch, row, &line, err));
    FR_TRY(fr_file_writer_add(&file->lines, line, err));
    FR_TRY(fr_file_writer_add(&file->lines, (fr_bytes){"\n", 1}, err));
    *size = file->lines.size;
    return FR_OK;
}

fr_code fr_sink_finish_file(fr_sink_file *file, fr_error *err) {
    const fr_format *format = file->encoder.format;
    FR_TRY(format->create_file ? format->finish_file(file->encoder.state, err)
                               : fr_file_writer_flush(&file->lines, err));
    return fr_sync_path(file->path, err);
}

void fr_sink_close_file(fr_sink_file *file) {
    if (!file) return;
    close_encoder(&file->encoder);
    fr_file_writer_close(&file->lines);
    free(file->path);
    free(file);
}

/* ---- What the agent calls ---- */

static fr_code open_sink(fr_sink_writer *writer, fr_error *err) {
    const fr_sink_plan *plan = writer->plan;
    if (plan->sink->flags & FR_SINK_MESSAGES) {
        FR_TRY(open_encoder(&plan->options.value, &plan->value_setup, &writer->value, err));
        FR_TRY(open_encoder(&plan->options.key, &plan->key_setup, &writer->key, err));
    }
    FR_TRY(plan->sink->open(&writer->setup, &writer->sink, err));
    writer->is_open = true;
    return FR_OK;
}

fr_code fr_sink_writer_open(const fr_sink_opening *opening, fr_sink_writer **out, fr_error *err) {
    const fr_sink_plan *plan = opening->plan;
    assert(strlen(opening->writer) < FR_WRITER_SIZE);
    fr_sink_writer *writer = FR_NEW(fr_sink_writer);
    writer->plan = plan;
    writer->stopping = opening->stopping;
    writer->data_directory = opening->data_directory;
    fr_text_copy(writer->name, sizeof writer->name, opening->writer);
    if (opening->completed) fr_text_copy(writer->known, sizeof writer->known, opening->completed);
    fr_sink_completed(writer, writer->known);
    writer->setup = fr_sink_plan_setup(plan);
    writer->setup.host = writer;
    writer->setup.writer = writer->name;
    writer->setup.completed = opening->completed ? writer->known : NULL;
    writer->setup.once = opening->once;
    fr_code rc = open_sink(writer, err);
    if (rc != FR_OK) fr_sink_writer_close(writer);
    *out = rc == FR_OK ? writer : NULL;
    return rc;
}

void fr_sink_writer_close(fr_sink_writer *writer) {
    if (!writer) return;
    if (writer->is_open) writer->plan->sink->close(writer->sink);
    close_encoder(&writer->key);
    close_encoder(&writer->value);
    if (writer->scratch.size > 0) fr_remove_tree(writer->scratch.data);
    fr_buffer_free(&writer->scratch);
    free(writer);
}

void fr_sink_writer_forget(fr_sink_writer *writer) {
    if (writer->plan->sink->forget) writer->plan->sink->forget(writer->sink);
}

void fr_sink_scratch_clear(const char *data_directory) {
    if (!data_directory) return;
    fr_buffer folder = {0};
    fr_buffer_printf(&folder, "%s/" SCRATCH_FOLDER, data_directory);
    fr_remove_tree(folder.data);
    fr_buffer_free(&folder);
}

const char *fr_sink_writer_completed(const fr_sink_writer *writer) {
    return *writer->completed ? writer->completed : NULL;
}

fr_code fr_sink_writer_begin(fr_sink_writer *writer, const fr_sink_range *range, fr_error *err) {
    const fr_sink *sink = writer->plan->sink;
    assert(*range->to && strlen(range->to) < FR_CURSOR_SIZE);
    writer->range = *range;
    return sink->begin ? sink->begin(writer->sink, &writer->range, err) : FR_OK;
}

fr_code fr_sink_writer_write(fr_sink_writer *writer, const fr_batch *batch, fr_error *err) {
    assert(writer->plan->input != FR_SINK_APPENDS || fr_batch_only_inserts(batch));
    FR_TRY(fr_batch_check_not_null(batch, 0, err));
    return writer->plan->sink->write(writer->sink, batch, err);
}

fr_code fr_sink_writer_end(fr_sink_writer *writer, fr_error *err) {
    fr_text_copy(writer->ended, sizeof writer->ended, writer->range.to);
    return writer->plan->sink->end(writer->sink, &writer->range, err);
}

fr_code fr_sink_writer_tick(fr_sink_writer *writer, bool flush, fr_error *err) {
    const fr_sink *sink = writer->plan->sink;
    if (sink->tick) FR_TRY(sink->tick(writer->sink, flush, err));
    if (!flush || !*writer->ended || fr_text_equal(writer->ended, writer->completed)) return FR_OK;
    return fr_fail(err, FR_E_INTERNAL, "It must call fr_sink_completed.",
                   "connector '%s' was flushed, and did not complete its last range",
                   writer->plan->options.connector->name);
}
