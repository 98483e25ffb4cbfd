#include "filesystem/stage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/file_writer.h"
#include "core/log.h"
#include "core/path.h"
#include "core/text.h"
#include "filesystem/partitions.h"

#define HOME "_freshet"
#define MARKER ".marker"
#define AT_THE_END (INT64_MAX - 1) /* only the last watermark is past this */

struct fr_stage {
    const fr_sink_setup *setup;
    const fr_files_config *config;
    fr_arena *arena;
    const char *root, *folder; /* each ends with a slash */
    const char *ending;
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

/* `path` ends with a slash. A new folder's name is flushed, since files will depend on it. */
static fr_code make_folders(const char *path, fr_error *err) {
    if (access(path, F_OK) == 0) return FR_OK;
    char *part = fr_strdup(path);
    fr_buffer parent = {0};
    fr_code rc = FR_OK;
    for (char *slash = part; rc == FR_OK && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(part, 0777) == 0)
            rc = fr_sync_path(join(&parent, part, "/..", ""), err);
        else if (errno != EEXIST)
            rc = fr_fail_file(err, "create the folder", part);
        *slash = '/';
    }
    fr_buffer_free(&parent);
    free(part);
    return rc;
}

static fr_code move_files(fr_stage *stage, bool is_repeat, fr_error *err) {
    const char *number = NULL, *folder = NULL, *name = NULL;
    json_t *place = NULL;
    json_object_foreach (stage->files, number, place) {
        if (json_unpack(place, "[ss]", &folder, &name) != 0) continue;
        if (access(join(&stage->path, stage->folder, number, ""), F_OK) != 0) {
            if (errno == ENOENT && is_repeat) continue; /* moved before a crash */
            return fr_fail_file(err, "find", stage->path.data);
        }
        FR_TRY(make_folders(join(&stage->other_path, stage->root, folder, ""), err));
        if (rename(stage->path.data, join(&stage->other_path, stage->root, folder, name)) != 0)
            return fr_fail_file(err, "move a file to", stage->other_path.data);
        FR_TRY(fr_sync_path(join(&stage->other_path, stage->root, folder, "."), err));
    }
    json_object_clear(stage->files);
    stage->is_settled = true;
    return FR_OK;
}

static void sweep(fr_stage *stage, bool marker_too) {
    DIR *folder = opendir(stage->folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (marker_too || !fr_text_equal(entry->d_name, MARKER))
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder) closedir(folder);
}

static fr_code start_without_marker(fr_stage *stage, fr_error *err) {
    if (!stage->setup->completed || stage->config->trusts_agent) return FR_OK;
    return fr_fail(
        err, FR_E_GAP,
        "The folder was emptied, or the table now points elsewhere. To go on from the last "
        "delivery on record, set 'sink.on-missing-marker' = 'continue'.",
        "the marker of what was delivered is missing from %s", stage->folder);
}

static fr_code read_marker(fr_stage *stage, fr_error *err) {
    const char *path = join(&stage->path, stage->folder, MARKER, ""), *cursor = NULL;
    if (access(path, R_OK) != 0)
        return errno == ENOENT ? start_without_marker(stage, err) : fr_fail_file(err, "read", path);
    json_t *marker = json_load_file(path, 0, NULL), *files = NULL, *waiting = NULL;
    bool is_whole =
        json_unpack(marker, "{ss sI sI so so}", "cursor", &cursor, "last", &stage->last_number,
                    "watermark", &stage->watermark, "files", &files, "waiting", &waiting) == 0 &&
        json_object_update(stage->files, files) == 0 &&
        json_object_update(stage->waiting, waiting) == 0;
    if (is_whole) fr_sink_completed(stage->setup->host, cursor);
    json_decref(marker);
    if (is_whole) return FR_OK;
    return fr_fail(err, FR_E_GAP, "Remove it, and set 'sink.on-missing-marker' = 'continue'.",
                   "the marker %s is damaged", path);
}

static fr_code recover(fr_stage *stage, fr_error *err) {
    FR_TRY(make_folders(stage->folder, err));
    stage->lock = open(stage->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (stage->lock < 0) return fr_fail_file(err, "open", stage->folder);
    /* A file system without locks gives another error, and is used as it is. */
    if (flock(stage->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return fr_fail(
            err, FR_E_CONFLICT,
            "Stop the agent that runs on a copy of this data directory, and resume the job.",
            "another agent writes to %s under this job's name", stage->root);
    }
    FR_TRY(read_marker(stage, err));
    FR_TRY(move_files(stage, true, err));
    sweep(stage, false);
    return FR_OK;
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
    fr_code rc = recover(stage, err);
    if (rc != FR_OK) fr_stage_close(stage);
    *out = rc == FR_OK ? stage : NULL;
    return rc;
}

void fr_stage_close(fr_stage *stage) {
    if (!stage) return;
    if (stage->is_settled) sweep(stage, stage->setup->once);
    if (stage->is_settled && stage->setup->once) {
        rmdir(stage->folder);
        rmdir(join(&stage->path, stage->root, HOME, "")); /* unless another writer has it */
    }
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
    return join(&stage->path, stage->folder, number, "");
}

static fr_code write_marker(fr_stage *stage, const char *cursor, fr_error *err) {
    const char *draft = join(&stage->path, stage->folder, MARKER, ".new");
    json_t *marker =
        json_pack("{ss sI sI sO sO}", "cursor", cursor, "last", stage->last_number, "watermark",
                  stage->watermark, "files", stage->files, "waiting", stage->waiting);
    int failed = json_dump_file(marker, draft, JSON_COMPACT);
    json_decref(marker);
    if (failed) return fr_fail_file(err, "write", draft);
    FR_TRY(fr_sync_path(draft, err));
    /* The files' names must reach the disk before a marker that lists them. */
    if (json_object_size(stage->files) > 0) FR_TRY(fr_sync_path(stage->folder, err));
    if (rename(draft, join(&stage->other_path, stage->folder, MARKER, "")) != 0)
        return fr_fail_file(err, "rename", draft);
    stage->is_settled = false;
    return fr_sync_path(stage->folder, err);
}

fr_code fr_stage_commit(fr_stage *stage, const char *cursor, int64_t watermark, fr_error *err) {
    stage->watermark = stage->setup->once ? INT64_MAX : FR_MAX(stage->watermark, watermark);
    FR_TRY(write_marker(stage, cursor, err));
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
        int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (file >= 0) {
            close(file);
            FR_TRY(fr_sync_path(join(&stage->path, stage->root, folder, "."), err));
        } else if (errno != ENOENT) { /* a reader may have taken the partition away */
            return fr_fail_file(err, "write", path);
        }
        json_object_del(stage->waiting, folder);
    }
    return FR_OK;
}
