/* The filesystem source. A note for each file says how far it has been read, so the position stays
 * small however many files there are. */
#include "filesystem/filesystem.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/file_writer.h"
#include "core/log.h"
#include "core/path.h"
#include "core/text.h"
#include "filesystem/config.h"
#include "filesystem/listing.h"

#define LONGEST_SLEEP (50 * FR_MILLISECOND)
#define RESCAN_PAUSE (200 * FR_MILLISECOND)

enum { FILE_PATH, FILE_NAME, FILE_SIZE, FILE_TIME, KEYS };
static const fr_metadata_key metadata_keys[] = {
    [FILE_PATH] = {"file.path", FR_METADATA_TEXT, "The file's whole path."},
    [FILE_NAME] = {"file.name", FR_METADATA_TEXT, "Its name."},
    [FILE_SIZE] = {"file.size", FR_METADATA_INTEGER, "Its size in bytes."},
    [FILE_TIME] = {"file.modification-time", FR_METADATA_INSTANT, "When it was last changed."},
    [KEYS] = {0},
};

/* A note's value. */
typedef struct file_note {
    int64_t records, size;
    int64_t is_done;
} file_note;

/* What this opening knows of a listed file, which may be ahead of the committed notes. */
typedef struct known_file {
    fr_listed_file file;
    file_note note;
    fr_micros absent_at; /* when a scan last did not find it, or FR_UNKNOWN */
    bool has_warned;
} known_file;
typedef FR_LIST(known_file) known_files;
typedef FR_LIST(known_file *) ready_files;

typedef struct files_source {
    fr_source_host *host;
    const fr_connector_table *table;
    const fr_files_config *config;
    fr_storage *remote; /* NULL for a path on this machine */

    fr_arena *arena;   /* of the last scan */
    known_files files; /* sorted by path */
    ready_files ready;
    size_t next; /* in `ready` */
    size_t unsettled;
    fr_micros scanned_at, listed_at; /* the last scan, and the last that worked */
    fr_micros complete_at;           /* holds once `ready` has been read */
    fr_error trouble;

    fr_source_file *open_file;
    fr_metadata_value metadata[KEYS];
    fr_message about;

    int64_t files_done;
    bool has_ended;
    fr_buffer position;
    fr_partition progress;
} files_source;

static bool is_bounded(const fr_connector_table *table) {
    return ((const fr_files_config *)table->config)->monitor_interval == 0;
}

/* Reads numbers with spaces between them, and returns the rest. */
static const char *read_numbers(const char *text, int64_t *const *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char *end = NULL;
        *numbers[i] = strtoll(text, &end, 10);
        text = end;
    }
    return text;
}

static file_note read_note(files_source *source, const char *path) {
    file_note note = {0};
    fr_bytes stored = fr_source_get_note(source->host, path);
    char text[80] = "";
    if (stored.data) memcpy(text, stored.data, FR_MIN(stored.size, sizeof text - 1));
    read_numbers(text, (int64_t *[]){&note.records, &note.size, &note.is_done}, 3);
    return note;
}

static void write_note(files_source *source, const known_file *known) {
    char text[80];
    int size = snprintf(text, sizeof text, "%" PRId64 " %" PRId64 " %" PRId64, known->note.records,
                        known->note.size, known->note.is_done);
    fr_source_put_note(source->host, known->file.path, (fr_bytes){text, (size_t)size});
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const known_file *)a)->file.path, ((const known_file *)b)->file.path);
}

static void sort_out(files_source *source, known_file *known) {
    if (known->note.is_done) {
        if (known->has_warned || known->note.size == known->file.size) return;
        known->has_warned = true;
        fr_log(FR_LOG_WARNING, source->table->name,
               "%s has changed since it was read, and a path is read only once", known->file.path);
    } else if (!is_bounded(source->table) && !source->remote &&
               llabs(fr_machine_time() - known->file.modified_at) < source->config->settle_time) {
        source->unsettled++;
        source->complete_at = FR_MIN(source->complete_at, known->absent_at);
    } else {
        FR_PUSH(source->arena, source->ready, known);
    }
}

static void adopt_listing(files_source *source, const fr_listing *listing, fr_arena *arena,
                          fr_micros now) {
    const known_files before = source->files;
    fr_arena *spent = source->arena;
    source->arena = arena;
    source->files = (known_files){0};
    source->ready = (ready_files){0};
    source->next = source->unsettled = 0;
    source->complete_at = now;
    FR_EACH (file, *listing) {
        known_file known = {.file = *file, .absent_at = source->listed_at};
        const known_file *old =
            before.count ? bsearch(&known, before.items, before.count, sizeof known, by_path)
                         : NULL;
        if (old) known = *old;
        known.file = *file;
        if (!old) known.note = read_note(source, file->path);
        FR_PUSH(arena, source->files, known);
    }
    if (source->files.items)
        qsort(source->files.items, source->files.count, sizeof(known_file), by_path);
    FR_EACH (known, source->files) sort_out(source, known);
    source->listed_at = now;
    fr_arena_free(spent);
}

static fr_code list(const files_source *source, fr_arena *arena, fr_listing *out, fr_error *err) {
    const char *path = fr_path_without_scheme(source->config->path);
    if (source->remote) return fr_list_remote_files(source->remote, path, arena, out, err);
    char *root = realpath(path, NULL);
    if (!root)
        return fr_fail(err, FR_E_NOT_FOUND, "Create it, or correct the 'path' option.",
                       "cannot read %s: %s", path, strerror(errno));
    fr_code rc = fr_list_files(root, arena, out, err);
    free(root);
    return rc;
}

static fr_code scan(files_source *source, fr_error *err) {
    fr_micros now = source->scanned_at = fr_source_now();
    fr_arena *arena = fr_arena_new();
    fr_listing listing;
    fr_code rc = list(source, arena, &listing, err);
    if (rc == FR_OK) {
        adopt_listing(source, &listing, arena, now);
    } else {
        fr_arena_free(arena);
    }
    return rc;
}

static fr_code describe_file(files_source *source, const fr_listed_file *file, fr_error *err) {
    fr_option_list columns = source->table->partition_columns;
    const char **values = fr_arena_alloc(source->arena, columns.count + 1, sizeof *values);
    for (size_t i = 0; i < columns.count; i++) {
        const char *value = fr_partition_folder_value(file->path, columns.items[i], source->arena);
        if (!value)
            return fr_fail(err, FR_E_INVALID, NULL, "it lies in no folder called %s=…",
                           columns.items[i]);
        bool is_null = fr_text_equal(value, source->config->default_partition) ||
                       fr_text_equal(value, "__HIVE_DEFAULT_PARTITION__");
        values[i] = is_null ? NULL : value;
    }
    source->metadata[FILE_PATH].text = file->path;
    source->metadata[FILE_NAME].text = strrchr(file->path, '/') + 1;
    source->metadata[FILE_SIZE].number = file->size;
    source->metadata[FILE_TIME].number = file->modified_at;
    source->about = (fr_message){.metadata = source->metadata,
                                 .partition = file->path,
                                 .offset = FR_UNKNOWN,
                                 .partition_values = values};
    return FR_OK;
}

/* An object is read from a copy, whose name goes as soon as it is open. */
static fr_code open_file(files_source *source, const known_file *known, fr_error *err) {
    const char *path = known->file.path, *temporary = getenv("TMPDIR");
    FR_TRY(describe_file(source, &known->file, err));
    fr_code rc = FR_OK;
    if (source->remote) {
        char *copy =
            fr_arena_printf(source->arena, "%s/freshet-XXXXXX", temporary ? temporary : "/tmp");
        int file = mkstemp(copy);
        if (file < 0) return fr_fail_file(err, "create", copy);
        close(file);
        rc = fr_storage_get_file(source->remote, path, copy, err);
        path = copy;
    }
    if (rc == FR_OK)
        rc = fr_source_open_file(source->host, 0, path, source->config->encoding,
                                 known->note.records, &source->open_file, err);
    if (source->remote) unlink(path);
    return rc;
}

static fr_code read_some(files_source *source, known_file *known, size_t most, fr_error *err) {
    bool ended = false;
    fr_code rc = fr_source_read_file(source->open_file, &source->about, most, &known->note.records,
                                     &ended, err);
    known->note.size = known->file.size;
    known->note.is_done = rc == FR_OK && ended;
    write_note(source, known);
    if (!known->note.is_done) return rc;
    fr_source_close_file(source->open_file);
    source->open_file = NULL;
    source->files_done++;
    source->next++;
    return FR_OK;
}

static fr_code read_next(files_source *source, size_t most, fr_error *err) {
    known_file *known = source->ready.items[source->next];
    fr_code rc = source->open_file ? FR_OK : open_file(source, known, err);
    if (rc == FR_E_NOT_FOUND) { /* it has gone since it was listed */
        source->next++;
        return FR_OK;
    }
    if (rc == FR_OK && read_some(source, known, most, err) == FR_OK) return FR_OK;
    if (!err->hint[0]) fr_error_hint(err, "Mend or remove the file, then ALTER TABLE … RESUME.");
    return fr_error_context(err, "%s", known->file.path);
}

static fr_micros time_to_scan(const files_source *source, const fr_poll *poll) {
    if (source->scanned_at == FR_UNKNOWN || poll->wanted_at > source->scanned_at) return 0;
    fr_micros pause = source->config->monitor_interval;
    if (source->unsettled > 0 || source->trouble.code) pause = FR_MIN(pause, RESCAN_PAUSE);
    return source->scanned_at + pause - fr_source_now();
}

static fr_code files_poll(void *state, fr_poll *poll, fr_error *err) {
    files_source *source = state;
    if ((poll->ended = source->has_ended)) return FR_OK;
    if (source->next < source->ready.count) {
        FR_TRY(read_next(source, poll->most_messages, err));
    } else if (time_to_scan(source, poll) > 0) {
        fr_sleep(FR_MIN(poll->longest_wait, LONGEST_SLEEP));
    } else if ((source->trouble.code = scan(source, &source->trouble)) &&
               is_bounded(source->table)) {
        *err = source->trouble;
        return err->code;
    }
    poll->trouble = source->trouble.code ? &source->trouble : NULL;
    if (source->next < source->ready.count) return FR_OK;
    poll->ended = source->has_ended = is_bounded(source->table);
    poll->complete_at = source->complete_at;
    source->complete_at = FR_UNKNOWN;
    return FR_OK;
}

/* "<files read>", then " <path>" once a single scan of that path has ended. */
static void files_checkpoint(void *state, fr_checkpoint *out) {
    files_source *source = state;
    fr_buffer_clear(&source->position);
    fr_buffer_printf(&source->position, "%" PRId64, source->files_done);
    if (source->has_ended) fr_buffer_printf(&source->position, " %s", source->config->path);
    size_t waiting = source->ready.count - source->next + source->unsettled;
    source->progress = (fr_partition){.name = "files",
                                      .position = source->files_done,
                                      .end = source->files_done + (int64_t)waiting,
                                      .lost = FR_UNKNOWN};
    *out = (fr_checkpoint){{source->position.data, source->position.size}, &source->progress, 1};
}

static bool is_stopping(void *host) {
    return fr_source_is_stopping(host);
}

static fr_code files_open(const fr_source_setup *setup, void **out, fr_error *err) {
    (void)err;
    files_source *source = FR_NEW(files_source);
    source->host = setup->host;
    source->table = setup->tables;
    source->config = setup->tables->config;
    if (fr_location_is_remote(source->config->path))
        source->remote =
            fr_storage_new(&source->config->s3, (fr_stop_signal){is_stopping, setup->host});
    source->scanned_at = source->listed_at = source->complete_at = FR_UNKNOWN;
    if (setup->position.data)
        fr_buffer_add(&source->position, setup->position.data, setup->position.size);
    const char *rest =
        read_numbers(fr_buffer_str(&source->position), (int64_t *[]){&source->files_done}, 1);
    source->has_ended =
        is_bounded(source->table) && *rest && fr_text_equal(rest + 1, source->config->path);
    *out = source;
    return FR_OK;
}

static void files_close(void *state) {
    files_source *source = state;
    fr_source_close_file(source->open_file);
    fr_storage_free(source->remote);
    fr_arena_free(source->arena);
    fr_buffer_free(&source->position);
    free(source);
}

static const fr_source files = {
    .struct_size = sizeof(fr_source),
    .flags = FR_SOURCE_FILES,
    .metadata = metadata_keys,
    .open = files_open,
    .poll = files_poll,
    .checkpoint = files_checkpoint,
    .close = files_close,
    .is_bounded = is_bounded,
};

const fr_connector fr_filesystem_connector = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "filesystem",
    .help = "Reads the files under a folder, in one scan or as they arrive, or writes them; "
            "exactly once.",
    .options = fr_files_options,
    .config_size = sizeof(fr_files_config),
    .check = fr_files_check,
    .source = &files,
    .sink = &fr_filesystem_sink,
};
