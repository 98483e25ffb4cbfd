#include "cli/command.h"

#include "cli/link.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "cli/transfer.h"
#include "core/file_reader.h"
#include "core/text.h"
#include "server/json.h"
#include "session/file_load.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const fr_flag flags[] = {
    {"create", FR_FLAG_SWITCH, NULL, "Make a missing table from the first file's columns"},
    {"skip-bad-rows", FR_FLAG_SWITCH, NULL, "Store the good rows, and list the others"},
    {"file-format", FR_FLAG_TEXT, "NAME",
     "json, csv, avro, parquet or raw; else as each file seems"},
    {"encoding", FR_FLAG_TEXT, "NAME", "Of text that is not UTF-8 or UTF-16: windows-1252"},
    {"option", FR_FLAG_PAIR, "NAME=VALUE", "One of the format's options", .letter = 'o',
     .separator = '\n'},
    {0},
};

/* A pipe can be read only once, and a load looks at a file several times. */
static fr_code spool(fr_load_file *file, fr_arena *arena, fr_strings *scratch, fr_error *err) {
    bool is_stdin = fr_text_equal(file->path, "-");
    struct stat status;
    if (!is_stdin &&
        (stat(file->path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return FR_OK;
    if (is_stdin) file->name = "standard input";
    const char *copy = NULL;
    FR_TRY(fr_make_scratch_file(arena, &copy, err));
    FR_PUSH(arena, *scratch, copy);
    FILE *from = is_stdin ? stdin : fopen(file->path, "rb");
    FILE *to = from ? fopen(copy, "wb") : NULL;
    fr_code rc = to ? fr_copy_stream(from, to, err) : FR_OK;
    if ((!to || fclose(to) != 0) && rc == FR_OK)
        rc = fr_fail(err, FR_E_IO, NULL, "cannot copy it to %s: %s", copy, strerror(errno));
    if (from && !is_stdin) fclose(from);
    file->path = copy;
    return rc;
}

static fr_code gather_files(const fr_args *args, fr_file_load *load, fr_strings *scratch,
                            fr_error *err) {
    for (size_t i = 1; i < args->operands.count; i++) {
        const char *path = args->operands.items[i];
        fr_load_file file = {path, path, fr_args_text(args, "file-format")};
        if (spool(&file, args->arena, scratch, err) != FR_OK ||
            (!file.format && fr_file_guess_format(file.path, &file.format, err) != FR_OK))
            return fr_error_context(err, "%s", file.name);
        FR_PUSH(args->arena, load->files, file);
    }
    return FR_OK;
}

static void cancel_load(void *load) {
    ((fr_file_load *)load)->cancelled = true;
}

static void read_local_progress(void *context, fr_progress_reading *reading) {
    const fr_file_load *load = context;
    *reading = (fr_progress_reading){load->rows_read, load->thousandths};
}

static fr_code load_here(fr_agent *agent, fr_file_load *load, fr_arena *arena, fr_error *err) {
    fr_on_signal(cancel_load, load);
    fr_progress_bar *bar = fr_progress_bar_start(read_local_progress, load);
    fr_code rc = fr_file_load_run(agent, load, arena, err);
    fr_progress_bar_end(bar);
    fr_on_signal(NULL, NULL);
    return rc;
}

typedef struct watcher {
    fr_remote *remote;
    const char *route;
} watcher;

static void read_remote_progress(void *context, fr_progress_reading *reading) {
    const watcher *self = context;
    json_t *answer = NULL;
    fr_error ignored;
    if (fr_remote_call(self->remote, self->route, NULL, "rows_read", &answer, &ignored) == FR_OK)
        *reading = (fr_progress_reading){fr_json_integer_at(answer, "rows_read"),
                                         (int)fr_json_integer_at(answer, "thousandths")};
    json_decref(answer);
}

static json_t *describe_load(const fr_file_load *load, const fr_strings *staged) {
    json_t *request =
        json_pack("{s:o, s:o, s:b, s:b, s:{}, s:[]}", "table", fr_json_of_text(load->table),
                  "encoding", fr_json_of_text(load->encoding), "create", load->create,
                  "skip_bad_rows", load->skip_bad_rows, "options", "files");
    FR_EACH (option, load->options)
        json_object_set_new(json_object_get(request, "options"), option->key,
                            fr_json_of_text(option->value));
    for (size_t i = 0; i < staged->count; i++) {
        const fr_load_file *file = &load->files.items[i];
        json_array_append_new(json_object_get(request, "files"),
                              json_pack("{s:s, s:o, s:o}", "staged", staged->items[i], "name",
                                        fr_json_of_text(file->name), "format",
                                        fr_json_of_text(file->format)));
    }
    return request;
}

static fr_code load_there(const fr_args *args, fr_remote *remote, fr_file_load *load,
                          fr_error *err) {
    fr_arena *arena = args->arena;
    const char *directory = fr_args_text(args, "url") ? NULL : fr_args_text(args, "data");
    watcher watch = {fr_remote_twin(remote),
                     fr_arena_printf(arena, "/v1/loads/%s", fr_transfer_name(arena))};
    fr_progress_bar *bar = fr_progress_bar_start(read_remote_progress, &watch);
    fr_strings staged = {0};
    fr_code rc = FR_OK;
    for (size_t i = 0; i < load->files.count && rc == FR_OK; i++) {
        const fr_load_file *file = &load->files.items[i];
        FR_PUSH(arena, staged, fr_transfer_name(arena));
        rc = fr_transfer_up(remote, directory, file->path, staged.items[i], arena, err);
        if (rc != FR_OK) fr_error_context(err, "%s", file->name);
    }
    json_t *answer = NULL;
    if (rc == FR_OK) {
        rc =
            fr_remote_call(remote, watch.route, describe_load(load, &staged), "rows", &answer, err);
        if (rc != FR_OK && !answer)
            fr_error_hint(err, "The agent may have been committing. Look at the table before you "
                               "load again: it has all the rows, or none.");
    }
    fr_progress_bar_end(bar);
    fr_remote_free(watch.remote);
    if (!answer)
        FR_EACH (name, staged) fr_transfer_discard(remote, *name, arena);
    load->rows = fr_json_integer_at(answer, "rows");
    load->skipped = fr_json_integer_at(answer, "skipped");
    load->created = fr_arena_strdup(arena, fr_json_text_at(answer, "created"));
    load->notices = fr_json_texts_at(answer, "notices", arena);
    json_decref(answer);
    return rc;
}

static void report(const fr_file_load *load, fr_code outcome, fr_arena *arena, fr_error *err) {
    if (load->created) fr_print_notice("made the table:\n%s", load->created);
    fr_print_notices(&load->notices);
    if (outcome == FR_E_DATA)
        fr_error_hint(
            err, "%s%sNothing was stored.%s", err->hint, *err->hint ? " " : "",
            load->skip_bad_rows || *err->hint ? "" : " --skip-bad-rows passes over a bad row.");
    if (outcome != FR_OK) return;
    fr_print_notice("loaded %s row%s into %s%s", fr_format_count(load->rows).text,
                    load->rows == 1 ? "" : "s", load->table,
                    load->skipped ? fr_arena_printf(arena, ", and skipped %s",
                                                    fr_format_count(load->skipped).text)
                                  : "");
}

static fr_code run(fr_args *args, fr_failure *failure) {
    fr_error *err = &failure->error;
    fr_file_load load = {.table = args->operands.items[0],
                         .options = fr_args_pairs(args, "option"),
                         .encoding = fr_args_text(args, "encoding"),
                         .create = fr_args_number(args, "create"),
                         .skip_bad_rows = fr_args_number(args, "skip-bad-rows")};
    fr_strings scratch = {0};
    fr_link *link = NULL;
    fr_code rc = gather_files(args, &load, &scratch, err);
    if (rc == FR_OK)
        rc = fr_link_open(args, load.create ? FR_LINK_CREATE : FR_LINK_OPEN, &link, err);
    if (rc == FR_OK) {
        fr_remote *remote = fr_link_remote(link);
        rc = remote ? load_there(args, remote, &load, err)
                    : load_here(fr_link_agent(link), &load, args->arena, err);
        report(&load, rc, args->arena, err);
    }
    fr_link_close(link);
    FR_EACH (path, scratch) unlink(*path);
    return rc;
}

const fr_command fr_command_load = {
    .name = "load",
    .operands = "TABLE FILE...",
    .summary = "Add the rows of files to a table",
    .details = "Reads JSON Lines, a JSON array, CSV, Avro and Parquet, and gzip of all but the\n"
               "last; - is standard input. All the files go in with one commit, and one bad row\n"
               "stops them all unless --skip-bad-rows is given. In a table with a primary key,\n"
               "the last row for a key wins.\n",
    .examples = "freshet load orders orders.csv --create\n"
                "freshet load raw_events 2026-*.jsonl.gz --skip-bad-rows\n"
                "freshet load sales export.csv --encoding windows-1252 -o date-order=day-first",
    .flags = flags,
    .common = "data url token tls-ca memory threads plugin-dir",
    .least_operands = 2,
    .most_operands = FR_ANY_NUMBER,
    .run = run,
};
