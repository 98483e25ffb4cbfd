#include "filesystem/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/crash_point.h"
#include "core/file_writer.h"
#include "core/log.h"
#include "core/path.h"
#include "core/text.h"
#include "filesystem/partitions.h"

#define HOME "_freshet"
#define MARKER ".marker"
#define AT_THE_END (INT64_MAX - 1) /* only the last watermark is past this */
#define RIVAL_HINT "Stop the agent that runs on a copy of this data directory, and resume the job."

struct fr_stage {
    const fr_sink_setup *setup;
    const fr_files_config *config;
    fr_arena *arena;
    fr_storage *storage;
    bool is_remote;
    /* Each ends with a slash. Files are written in `workshop`, which is `folder` if that is here.
     */
    const char *root, *folder, *workshop;
    const char *ending, *marker;
    fr_storage_tag marker_tag;
    int lock;        /* the folder, or -1 */
    bool is_settled; /* every file that the marker lists has been moved */
    fr_buffer path, other_path;

    /* A file's number is the time at which it was begun, in milliseconds, or the next that is free.
     * So names sort in the order of writing, and never come twice even if the marker is lost. */
    json_int_t last_number;
    json_int_t watermark;
    json_t *files;   /* not yet moved: {".number": [folder, name]}, in order */
    json_t *waiting; /* partitions that are owed a success file: {folder: when} */
};

static const char *join(fr_buffer *out, const char *first, const char *second, const char *third) {
    fr_buffer_clear(out);
    fr_buffer_printf(out, "%s%s%s", first, second, third);
    return out->data;
}

static fr_code move_files(fr_stage *stage, bool is_repeat, fr_error *err) {
    const char *number = NULL, *folder = NULL, *name = NULL;
    json_t *place = NULL;
    json_object_foreach (stage->files, number, place) {
        if (json_unpack(place, "[ss]", &folder, &name) != 0) continue;
        fr_code rc = fr_storage_move(stage->storage, join(&stage->path, stage->folder, number, ""),
                                     join(&stage->other_path, stage->root, folder, name), err);
        if (rc != FR_E_NOT_FOUND || !is_repeat) FR_TRY(rc); /* or it was moved before a crash */
        FR_CRASH_POINT("files.one_moved");
    }
    json_object_clear(stage->files);
    stage->is_settled = true;
    return FR_OK;
}

static fr_code sweep(fr_stage *stage, fr_error *err) {
    fr_stored_files files;
    FR_TRY(fr_storage_list(stage->storage, stage->folder, stage->arena, &files, err));
    FR_EACH (file, files) {
        if (!fr_text_equal(file->location, stage->marker))
            FR_TRY(fr_storage_remove(stage->storage, file->location, err));
    }
    return FR_OK;
}

static fr_code write_marker(fr_stage *stage, const char *cursor, fr_error *err) {
    /* S3 tells contents apart by their hash, so no two may be the same. */
    json_t *marker = json_pack("{ss sI sI sO sO ss}", "cursor", cursor, "last", stage->last_number,
                               "watermark", stage->watermark, "files", stage->files, "waiting",
                               stage->waiting, "salt", fr_random_name().text);
    char *text = json_dumps(marker, JSON_COMPACT);
    json_decref(marker);
    stage->is_settled = false;
    fr_code rc = fr_storage_write(stage->storage, stage->marker, (fr_bytes){text, strlen(text)},
                                  &stage->marker_tag, err);
    free(text);
    return rc == FR_E_CONFLICT ? fr_error_hint(err, RIVAL_HINT) : rc;
}

static fr_code read_marker(fr_stage *stage, const char **cursor, fr_error *err) {
    fr_buffer *text = &stage->path;
    fr_code rc = fr_storage_read(stage->storage, stage->marker, text, &stage->marker_tag, err);
    if (rc != FR_OK) return rc == FR_E_NOT_FOUND ? FR_OK : rc;
    json_t *marker = json_loadb(text->data, text->size, 0, NULL), *files = NULL, *waiting = NULL;
    bool is_whole =
        json_unpack(marker, "{ss sI sI so so}", "cursor", cursor, "last", &stage->last_number,
                    "watermark", &stage->watermark, "files", &files, "waiting", &waiting) == 0 &&
        json_object_update(stage->files, files) == 0 &&
        json_object_update(stage->waiting, waiting) == 0;
    *cursor = fr_arena_strdup(stage->arena, *cursor);
    json_decref(marker);
    if (is_whole) return FR_OK;
    return fr_fail(err, FR_E_GAP, "Remove it, and set 'sink.on-missing-marker' = 'continue'.",
                   "the marker %s is damaged", stage->marker);
}

static fr_code lock_folder(fr_stage *stage, fr_error *err) {
    FR_TRY(fr_make_parent_folders(stage->folder, err));
    stage->lock = open(stage->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (stage->lock < 0) return fr_fail_file(err, "open", stage->folder);
    /* A file system without locks gives another error, and is used as it is. */
    if (flock(stage->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return FR_OK;
    return fr_fail(err, FR_E_CONFLICT, RIVAL_HINT,
                   "another agent writes to %s under this job's name", stage->root);
}

static fr_code recover(fr_stage *stage, fr_error *err) {
    const fr_sink_setup *setup = stage->setup;
    const char *cursor = "", *scratch = NULL;
    FR_TRY(stage->is_remote ? fr_sink_scratch(setup->host, &scratch, err)
                            : lock_folder(stage, err));
    stage->workshop = scratch ? fr_arena_printf(stage->arena, "%s/", scratch) : stage->folder;
    FR_TRY(read_marker(stage, &cursor, err));
    if (!*cursor && setup->completed && !stage->config->trusts_agent) {
        return fr_fail(
            err, FR_E_GAP,
            "The folder was emptied, or the table now points elsewhere. To go on from the last "
            "delivery on record, set 'sink.on-missing-marker' = 'continue'.",
            "the marker of what was delivered is missing from %s", stage->folder);
    }
    if (!*cursor && setup->completed) cursor = setup->completed;
    /* S3 has no locks. This makes any earlier holder's commit fail, even one that is on its way. */
    if (write_marker(stage, cursor, err) != FR_OK) {
        err->retryable |= err->code == FR_E_CONFLICT;
        return err->code;
    }
    FR_TRY(move_files(stage, true, err));
    if (*cursor) fr_sink_completed(setup->host, cursor);
    return sweep(stage, err);
}

static bool is_stopping(void *host) {
    return fr_sink_is_stopping(host);
}

fr_code fr_stage_open(const fr_sink_setup *setup, fr_stage **out, fr_error *err) {
    fr_stage *stage = FR_NEW(fr_stage);
    *stage = (fr_stage){setup,
                        setup->table->config,
                        fr_arena_new(),
                        .lock = -1,
                        .watermark = FR_UNKNOWN,
                        .files = json_object(),
                        .waiting = json_object()};
    const char *path = fr_path_without_scheme(stage->config->path);
    const char *format = fr_sink_format_name(setup->host), *dash = strrchr(format, '-');
    stage->ending = dash ? dash + 1 : format;
    stage->root =
        fr_arena_printf(stage->arena, "%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/");
    stage->folder = fr_arena_printf(stage->arena, "%s" HOME "/%s/", stage->root, setup->writer);
    stage->marker = fr_arena_printf(stage->arena, "%s" MARKER, stage->folder);
    stage->is_remote = fr_location_is_remote(path);
    stage->storage = fr_storage_new(&stage->config->s3, (fr_stop_signal){is_stopping, setup->host});
    fr_code rc = recover(stage, err);
    if (rc != FR_OK) fr_stage_close(stage);
    *out = rc == FR_OK ? stage : NULL;
    return rc;
}

void fr_stage_forget(fr_stage *stage) {
    if (fr_storage_remove(stage->storage, stage->marker, &(fr_error){0}) != FR_OK ||
        stage->is_remote)
        return;
    rmdir(stage->folder);
    rmdir(join(&stage->path, stage->root, HOME, "")); /* unless another writer has it */
}

void fr_stage_close(fr_stage *stage) {
    if (!stage) return;
    fr_error err;
    if (stage->is_settled && !stage->is_remote && sweep(stage, &err) != FR_OK)
        fr_log_error(stage->setup->table->name, &err);
    fr_storage_free(stage->storage);
    if (stage->lock >= 0) close(stage->lock);
    json_decref(stage->files);
    json_decref(stage->waiting);
    fr_buffer_free(&stage->path);
    fr_buffer_free(&stage->other_path);
    fr_arena_free(stage->arena);
    free(stage);
}

static int64_t when_due(const fr_stage *stage, const char *folder) {
    const fr_connector_table *table = stage->setup->table;
    fr_micros start = fr_now();
    if (!stage->config->by_partition_time || fr_partition_time(table, folder, &start))
        return start + stage->config->commit_delay;
    fr_log(FR_LOG_WARNING, table->name,
           "partition %s spells no time, so it gets its success file only when the job ends",
           folder);
    return AT_THE_END;
}

const char *fr_stage_add(fr_stage *stage, const char *folder) {
    char number[24];
    stage->last_number = FR_MAX(stage->last_number + 1, fr_now() / FR_MILLISECOND);
    snprintf(number, sizeof number, ".%" PRId64, (int64_t)stage->last_number);
    fr_buffer_clear(&stage->path);
    fr_buffer_printf(&stage->path, "part-%s-%s.%s", number + 1, stage->setup->writer,
                     stage->ending);
    json_object_set_new(stage->files, number, json_pack("[ss]", folder, stage->path.data));
    if (stage->config->commit_policy && !json_object_get(stage->waiting, folder))
        json_object_set_new(stage->waiting, folder, json_integer(when_due(stage, folder)));
    return join(&stage->path, stage->workshop, number, "");
}

/* The files must be in the folder for good before a marker that lists them. */
static fr_code secure_files(fr_stage *stage, fr_error *err) {
    if (!stage->is_remote) return fr_sync_path(stage->folder, err);
    const char *number = NULL;
    json_t *place = NULL;
    json_object_foreach (stage->files, number, place) {
        FR_TRY(fr_storage_put_file(stage->storage, join(&stage->path, stage->workshop, number, ""),
                                   join(&stage->other_path, stage->folder, number, ""), err));
    }
    return FR_OK;
}

fr_code fr_stage_commit(fr_stage *stage, const char *cursor, int64_t watermark, fr_error *err) {
    stage->watermark = FR_MAX(stage->watermark, watermark);
    FR_TRY(secure_files(stage, err));
    FR_CRASH_POINT("files.staged");
    FR_TRY(write_marker(stage, cursor, err));
    FR_CRASH_POINT("files.marked");
    FR_TRY(move_files(stage, false, err));
    FR_TRY(fr_stage_announce(stage, err));
    fr_sink_completed(stage->setup->host, cursor);
    return FR_OK;
}

static bool has_file_waiting(const fr_stage *stage, const char *folder) {
    const char *number = NULL;
    json_t *place = NULL;
    json_object_foreach (stage->files, number, place) {
        if (fr_text_equal(json_string_value(json_array_get(place, 0)), folder)) return true;
    }
    return false;
}

fr_code fr_stage_announce(fr_stage *stage, fr_error *err) {
    bool by_watermark = stage->config->by_partition_time || stage->watermark == INT64_MAX;
    int64_t reached = by_watermark ? stage->watermark : fr_now() + 1;
    const char *folder = NULL;
    json_t *due = NULL;
    void *next = NULL;
    json_object_foreach_safe(stage->waiting, next, folder, due) {
        if (json_integer_value(due) >= reached || has_file_waiting(stage, folder)) continue;
        const char *path = join(&stage->path, stage->root, folder, stage->config->success_name);
        FR_TRY(fr_storage_write(stage->storage, path, (fr_bytes){"", 0}, NULL, err));
        json_object_del(stage->waiting, folder);
    }
    return FR_OK;
}
