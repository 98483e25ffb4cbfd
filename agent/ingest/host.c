#include "ingest/host.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/batch_truncation.h"
#include "core/file_reader.h"
#include "core/log.h"
#include "core/path.h"
#include "core/text.h"
#include "ingest/record.h"

#define FAIL_HINT                                                                                  \
    "The table has 'on-error' = 'fail'. Mend its definition, SEEK past the message, or set "       \
    "'on-error' = 'dead-letter'."

fr_code fr_source_prepare(const fr_ingestor_config *config, fr_object *object, fr_arena *arena,
                          fr_source_plan *plan, fr_error *err) {
    const fr_settings stored = object->options;
    FR_EACH (setting, stored) {
        if (!config->resolve_secret || !fr_option_is_secret(&stored, setting->key)) continue;
        const char *value = NULL;
        FR_TRY(config->resolve_secret(config->context, object, setting->key, setting->value, arena,
                                      &value, err));
        fr_settings_set(arena, &object->options, setting->key, value);
    }
    fr_validation validation = {0};
    return fr_source_plan_make(object, arena, plan, &validation, err);
}

fr_code fr_source_host_open(fr_source_host *host, fr_error *err) {
    host->calls = host->lanes->plan->source;
    host->arena = fr_arena_new();
    host->note = fr_arena_new();
    fr_connector_table *tables = fr_arena_alloc(host->arena, host->lane_count, sizeof *tables);
    fr_bytes *positions = fr_arena_alloc(host->arena, host->lane_count, sizeof *positions);
    for (size_t i = 0; i < host->lane_count; i++) {
        fr_lane *lane = &host->lanes[i];
        tables[i] = lane->plan->table;
        positions[i] = lane->position;
        if (host->calls->flags & FR_SOURCE_MESSAGES)
            FR_TRY(fr_decoder_open(lane->plan, &lane->decoder, err));
    }
    const fr_source_setup setup = {host, tables, host->lane_count, positions[0], positions};
    void *source = NULL;
    FR_TRY(host->calls->open(&setup, &source, err));
    host->source = source;
    return FR_OK;
}

void fr_source_host_close(fr_source_host *host) {
    if (host->source) host->calls->close(host->source);
    for (size_t i = 0; i < host->lane_count; i++) fr_decoder_close(host->lanes[i].decoder);
    fr_arena_free(host->arena);
    fr_arena_free(host->note);
    *host = (fr_source_host){0};
}

void fr_source_host_checkpoint(fr_source_host *host) {
    for (size_t i = 0; i < host->lane_count; i++) {
        fr_load *load = host->lanes[i].load;
        load->facts = fr_no_facts();
        fr_checkpoint checkpoint = {.table = i};
        host->calls->checkpoint(host->source, &checkpoint);
        fr_load_set_checkpoint(load, &checkpoint);
    }
}

static fr_lane *lane_of(fr_source_host *host, size_t table) {
    assert(table < host->lane_count);
    return &host->lanes[table];
}

fr_code fr_connector_fail(fr_error *err, fr_code code, const char *hint, const char *format, ...) {
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return fr_fail(err, code, hint, "%s", message);
}

int64_t fr_source_now(void) {
    return fr_now();
}

static fr_code stop_at(const fr_message *message, const char *reason, fr_error *err) {
    return fr_fail(err, FR_E_DATA, FAIL_HINT, "the message at %s@%" PRId64 " is bad: %s",
                   message->partition ? message->partition : "", message->offset, reason);
}

/* Settles a message whose decoding ended with `rc`. */
static fr_code settle(fr_lane *lane, const fr_message *message, fr_code rc, fr_error *err) {
    fr_load *load = lane->load;
    lane->settled_rows = load->rows->rows;
    if (!fr_is_bad_message(rc)) return rc;
    if (lane->plan->options.on_error == FR_ON_ERROR_FAIL) {
        return stop_at(message, fr_letter_reason(err, &load->scratch), err);
    }
    size_t row = fr_letter_add(load->dead, lane->plan, message, &load->scratch);
    fr_letter_explain(load->dead, row, fr_letter_reason(err, &load->scratch), NULL);
    return FR_OK;
}

static fr_code check_barriers(const fr_lane *lane, const fr_message *message, fr_error *err) {
    FR_EACH (barrier, lane->barriers) {
        if (barrier->offset == message->offset &&
            fr_text_equal(barrier->partition, message->partition)) {
            return stop_at(message, barrier->reason, err);
        }
    }
    return FR_OK;
}

fr_code fr_source_emit(fr_source_host *host, size_t table, const fr_message *message,
                       fr_error *err) {
    fr_lane *lane = lane_of(host, table);
    assert(lane->decoder);
    FR_TRY(check_barriers(lane, message, err));
    fr_load *load = lane->load;
    fr_code rc = fr_decode_message(lane->decoder, message, load, err);
    if (rc == FR_OK || !fr_batch_take_truncation(load->rows)) return settle(lane, message, rc, err);
    fr_load_add_truncation(load, message, fr_letter_reason(err, &load->scratch));
    return FR_OK;
}

fr_batch *fr_source_batch(fr_source_host *host, size_t table) {
    return lane_of(host, table)->load->rows;
}

fr_code fr_source_emit_rows(fr_source_host *host, size_t table, const fr_message *message,
                            fr_error *err) {
    fr_lane *lane = lane_of(host, table);
    fr_batch *batch = lane->load->rows;
    size_t first = lane->settled_rows;
    fr_code rc = check_barriers(lane, message, err);
    bool barred = rc != FR_OK;
    if (rc == FR_OK) rc = fr_complete_rows(lane->plan, message, batch, first, err);
    if (rc == FR_OK) {
        fr_load_accept(lane->load, message, first);
    } else {
        fr_batch_truncate(batch, first);
    }
    return barred ? rc : settle(lane, message, rc, err);
}

static fr_load *drop_unstored_rows(fr_lane *lane) {
    fr_batch_truncate(lane->load->rows, 0);
    lane->settled_rows = 0;
    return lane->load;
}

void fr_source_truncate(fr_source_host *host, size_t table) {
    drop_unstored_rows(lane_of(host, table))->truncates = true;
}

void fr_source_begin_snapshot(fr_source_host *host, size_t table) {
    drop_unstored_rows(lane_of(host, table))->begins_snapshot = true;
}

void fr_source_fail_alone(fr_source_host *host, size_t table) {
    lane_of(host, table)->fails_alone = true;
}

void fr_source_set_fact(fr_source_host *host, size_t table, fr_source_fact fact, int64_t value) {
    if (fact < FR_FACT_COUNT) lane_of(host, table)->load->facts.of[fact] = value;
}

void fr_source_log(fr_source_host *host, size_t table, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fr_log(FR_LOG_INFO, lane_of(host, table)->plan->table.name, "%s", text);
}

bool fr_source_is_stopping(const fr_source_host *host) {
    return host->stopping && *host->stopping;
}

void fr_source_put_note(fr_source_host *host, const char *name, fr_bytes value) {
    fr_load_put_note(host->lanes->load, name, value);
}

fr_bytes fr_source_get_note(fr_source_host *host, const char *name) {
    fr_arena_reset(host->note);
    return fr_note_get(host->store, host->lanes->plan->object->table, name, host->note);
}

struct fr_source_file {
    fr_lane *lane;
    fr_file_reader *reader;
    fr_file_spec spec;
    fr_message about;
    int64_t settled; /* records that are now rows or dead letters; the reader also counts one that
                        failed */
};

static fr_code complete_file_rows(void *context, fr_batch *batch, size_t first, fr_error *err) {
    fr_source_file *file = context;
    FR_TRY(fr_complete_rows(file->lane->plan, &file->about, batch, first, err));
    fr_load_accept(file->lane->load, &file->about, first);
    file->settled++;
    return FR_OK;
}

static void log_notice(void *context, const char *text) {
    const fr_source_file *file = context;
    fr_log(FR_LOG_INFO, file->lane->plan->table.name, "%s: %s", file->spec.path, text);
}

fr_code fr_source_open_file(fr_source_host *host, size_t table, const char *path,
                            const char *encoding, int64_t skip, fr_source_file **out,
                            fr_error *err) {
    fr_lane *lane = lane_of(host, table);
    assert(lane->plan->options.value.format);
    *out = NULL;
    /* Closing any descriptor of the database's file would drop this process's lock on it. */
    const char *data = fr_store_directory(host->store);
    if (data && fr_path_is_under(path, data)) {
        return fr_fail(err, FR_E_DENIED, "Keep the data directory out of the table's path.",
                       "it is in freshet's own data directory");
    }
    const fr_table_options *options = &lane->plan->options;
    fr_source_file *file = FR_NEW(fr_source_file);
    file->lane = lane;
    file->settled = skip;
    file->spec = (fr_file_spec){.path = fr_strdup(path),
                                .format = options->value.format,
                                .config = options->value.config,
                                .setup = lane->plan->value_setup,
                                .encoding = fr_strdup(encoding),
                                .stop_at_bad_record = options->on_error == FR_ON_ERROR_FAIL,
                                .complete_rows = complete_file_rows,
                                .context = file};
    file->spec.setup.notice = log_notice;
    file->spec.setup.context = file;
    fr_code rc = fr_file_reader_open(&file->spec, &file->reader, err);
    if (rc == FR_OK && skip > 0) rc = fr_file_reader_skip(file->reader, (uint64_t)skip, err);
    if (rc != FR_OK) fr_source_close_file(file);
    *out = rc == FR_OK ? file : NULL;
    return rc;
}

fr_code fr_source_read_file(fr_source_file *file, const fr_message *about, size_t most,
                            int64_t *records, bool *ended, fr_error *err) {
    fr_load *load = file->lane->load;
    fr_batch *batch = load->rows;
    size_t known_rejects = batch->reject_count;
    file->about = *about;
    file->about.offset = FR_UNKNOWN;
    fr_code rc =
        fr_file_reader_read(file->reader, batch, batch->rows + known_rejects + most, ended, err);
    for (size_t i = known_rejects; i < batch->reject_count; i++) {
        fr_message message = file->about;
        message.value = batch->rejects[i].payload;
        size_t row = fr_letter_add(load->dead, load->plan, &message, &load->scratch);
        fr_letter_explain(load->dead, row, batch->rejects[i].reason, batch->rejects[i].position);
    }
    file->lane->settled_rows = batch->rows;
    file->settled += (int64_t)(batch->reject_count - known_rejects);
    *records = file->settled;
    return rc;
}

void fr_source_close_file(fr_source_file *file) {
    if (!file) return;
    fr_file_reader_close(file->reader);
    free((char *)file->spec.path);
    free((char *)file->spec.encoding);
    free(file);
}
