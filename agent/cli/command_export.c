#include "cli/command.h"

#include "cli/link.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "cli/transfer.h"
#include "core/text.h"
#include "server/json.h"
#include "session/file_export.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const fr_flag flags[] = {
    {"file-format", FR_FLAG_CHOICE, "parquet|csv|json", "Unless given, as the file's name says"},
    {0},
};

typedef struct exporting {
    const fr_args *args;
    const char *query, *file, *format;
    /* Its path is where the file is written first, so that no reader ever sees half of one. */
    fr_export_target target;
    bool is_stream; /* standard output, a pipe or a device, which cannot be renamed over */
    int64_t rows;
} exporting;

static fr_code choose_format(exporting *self, fr_error *err) {
    static const char *const endings[][2] = {{".parquet", "parquet"},
                                             {".csv", "csv"},
                                             {".json", "json"},
                                             {".jsonl", "json"},
                                             {".ndjson", "json"}};
    char *name = fr_arena_strdup(self->args->arena, self->file);
    char *ending = strrchr(name, '.');
    self->target.gzip = fr_name_equal(ending, ".gz");
    if (ending && self->target.gzip) *ending = '\0';
    self->format = fr_args_text(self->args, "file-format");
    for (size_t i = 0; i < FR_COUNT(endings) && !self->format; i++)
        if (fr_name_equal(strrchr(name, '.'), endings[i][0])) self->format = endings[i][1];
    if (!self->format)
        return fr_fail(err, FR_E_INVALID,
                       "End the name in .parquet, .csv or .jsonl, or give --file-format.",
                       "the name %s does not say what to write", self->file);
    FR_TRY(fr_export_format_parse(self->format, &self->target.format, err));
    if (!self->target.gzip || self->target.format != FR_EXPORT_PARQUET) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "Leave out the .gz.", "Parquet is compressed already");
}

static fr_code write_failure(const exporting *self, fr_error *err) {
    return fr_fail(err, FR_E_IO, NULL, "cannot write %s: %s", self->file, strerror(errno));
}

static fr_code choose_place(exporting *self, fr_error *err) {
    fr_arena *arena = self->args->arena;
    struct stat status;
    self->is_stream = fr_text_equal(self->file, "-") || fr_text_starts(self->file, "/dev/") ||
                      (stat(self->file, &status) == 0 && !S_ISREG(status.st_mode));
    if (self->is_stream) return fr_make_scratch_file(arena, &self->target.path, err);
    char *folder = realpath(dirname(fr_arena_strdup(arena, self->file)), NULL);
    if (!folder) return write_failure(self, err);
    char *data = realpath(fr_args_text(self->args, "data"), NULL);
    bool in_data = fr_text_equal(folder, data) && access(self->file, F_OK) == 0;
    const char *path = fr_arena_printf(arena, "%s/.freshet-%s", folder, fr_transfer_name(arena));
    free(folder);
    free(data);
    if (in_data)
        return fr_fail(err, FR_E_DENIED, "Write it somewhere else.",
                       "%s is a file of the data directory", self->file);
    FILE *file = fopen(path, "wbx");
    if (!file) return write_failure(self, err);
    fclose(file);
    self->target.path = path;
    return FR_OK;
}

static fr_code export_here(exporting *self, fr_agent *agent, fr_error *err) {
    fr_file_export *export = NULL;
    FR_TRY(fr_file_export_open(agent, &(fr_session_config){.trust = FR_TRUST_OWNER}, &export, err));
    fr_on_signal(fr_file_export_cancel, export);
    fr_code rc = fr_file_export_run(export, self->query, &self->target, &self->rows, err);
    fr_on_signal(NULL, NULL);
    fr_file_export_close(export);
    return rc;
}

static fr_code export_there(exporting *self, fr_remote *remote, fr_error *err) {
    fr_arena *arena = self->args->arena;
    const char *name = fr_transfer_name(arena);
    const char *route = fr_arena_printf(arena, "/v1/exports/%s?format=%s&gzip=%s", name,
                                        self->format, self->target.gzip ? "true" : "false");
    json_t *request = json_pack("{s:s}", "sql", self->query);
    if (!request) return fr_fail(err, FR_E_SYNTAX, NULL, "the query is not UTF-8 text");
    json_t *answer = NULL;
    fr_code rc = fr_remote_call(remote, route, request, "rows", &answer, err);
    self->rows = fr_json_integer_at(answer, "rows");
    json_decref(answer);
    if (rc != FR_OK) return rc;
    FILE *file = fopen(self->target.path, "wb");
    if (file) rc = fr_transfer_down(remote, name, file, arena, err);
    if ((!file || fclose(file) != 0) && rc == FR_OK) rc = write_failure(self, err);
    fr_transfer_discard(remote, name, arena);
    return rc;
}

static fr_code publish(const exporting *self, fr_error *err) {
    FILE *from = fopen(self->target.path, "rb");
    if (!from) return write_failure(self, err);
    fr_code rc = FR_OK;
    if (self->is_stream) {
        bool to_stdout = fr_text_equal(self->file, "-");
        FILE *to = to_stdout ? stdout : fopen(self->file, "wb");
        if (to) rc = fr_copy_stream(from, to, err);
        if (!to || (!to_stdout && fclose(to) != 0)) rc = write_failure(self, err);
    } else if (fsync(fileno(from)) != 0 || rename(self->target.path, self->file) != 0) {
        rc = write_failure(self, err);
    }
    fclose(from);
    return rc;
}

static fr_code run(fr_args *args, fr_failure *failure) {
    fr_error *err = &failure->error;
    exporting self = {args, args->operands.items[0], args->operands.items[1]};
    fr_link *link = NULL;
    FR_TRY(choose_format(&self, err));
    fr_code rc = fr_link_open(args, FR_LINK_OPEN, &link, err);
    if (rc == FR_OK) rc = choose_place(&self, err);
    if (rc == FR_OK) {
        fr_remote *remote = fr_link_remote(link);
        rc = remote ? export_there(&self, remote, err)
                    : export_here(&self, fr_link_agent(link), err);
    }
    fr_link_close(link);
    if (rc == FR_OK) rc = publish(&self, err);
    if (self.target.path) unlink(self.target.path);
    if (rc == FR_OK && !self.is_stream)
        fr_print_notice("wrote %s row%s to %s", fr_format_count(self.rows).text,
                        self.rows == 1 ? "" : "s", self.file);
    return rc;
}

const fr_command fr_command_export = {
    .name = "export",
    .operands = "QUERY FILE",
    .summary = "Write the result of a query to a file",
    .details = "Writes Parquet, CSV or JSON Lines; a name that ends in .gz gives gzip, and - is\n"
               "standard output. QUERY may be just a table's name. The file appears only once it\n"
               "is whole.\n",
    .examples = "freshet export behavior_by_minute minutes.parquet\n"
                "freshet export \"SELECT * FROM raw_events WHERE user_id = 7\" user7.csv.gz",
    .flags = flags,
    .common = "data url token tls-ca dialect timeout memory threads",
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
