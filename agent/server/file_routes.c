/* What `freshet load` and `export` ask of a running agent. A request never names a path: files go
 * through the staging folder. */
#include "server/routes.h"

#include "core/text.h"
#include "server/json.h"
#include "server/sql_request.h"
#include "server/staging.h"
#include "session/file_export.h"
#include "session/file_load.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static fr_store *store_of(const fr_request *request) {
    return fr_agent_store(fr_request_agent(request));
}

static fr_code find_staged(const fr_request *request, const char *name, const char **path,
                           fr_error *err) {
    return fr_staged_path(fr_store_directory(store_of(request)), name, request->arena, path, err);
}

static fr_code check_room(const fr_request *request, fr_error *err) {
    if (!fr_store_check_health(store_of(request)).disk_low) return FR_OK;
    return fr_fail(err, FR_E_BUSY, "Free some space there.", "the agent's disk is nearly full");
}

static fr_code file_failure(const fr_request *request, fr_error *err) {
    fr_code code = errno == ENOENT ? FR_E_NOT_FOUND : FR_E_IO;
    return fr_fail(err, code, NULL, "staged file %s: %s", request->path_name, strerror(errno));
}

static fr_code read_offset(const fr_request *request, int64_t *offset, fr_error *err) {
    const char *text = fr_request_parameter(request, "offset");
    *offset = 0;
    if (!text || (fr_parse_int(text, offset) && *offset >= 0)) return FR_OK;
    return fr_fail(err, FR_E_INVALID, NULL, "offset must be a whole number from 0 up");
}

static fr_code append_piece(fr_request *request, int file, int64_t offset, fr_error *err) {
    struct stat status;
    if (fstat(file, &status) != 0) return file_failure(request, err);
    /* One with a second name is a link to a user's own file. */
    if (status.st_size != offset || status.st_nlink > 1)
        return fr_fail(err, FR_E_CONFLICT, "Delete it, and send it again from its start.",
                       "staged file %s has %lld bytes already", request->path_name,
                       (long long)status.st_size);
    for (size_t done = 0; done < request->body.size;) {
        ssize_t written = write(file, request->body.data + done, request->body.size - done);
        if (written < 0) return file_failure(request, err);
        done += (size_t)written;
    }
    fr_json_write(&request->reply,
                  json_pack("{s:I}", "size", offset + (json_int_t)request->body.size));
    return FR_OK;
}

fr_code fr_route_put_file(fr_request *request, fr_error *err) {
    const char *path = NULL;
    int64_t offset = 0;
    FR_TRY(find_staged(request, request->path_name, &path, err));
    FR_TRY(read_offset(request, &offset, err));
    FR_TRY(check_room(request, err));
    int file =
        open(path, O_WRONLY | O_APPEND | O_CLOEXEC | (offset ? 0 : O_CREAT), S_IRUSR | S_IWUSR);
    if (file < 0) return file_failure(request, err);
    fr_code rc = append_piece(request, file, offset, err);
    close(file);
    return rc;
}

fr_code fr_route_get_file(fr_request *request, fr_error *err) {
    const char *path = NULL;
    int64_t offset = 0;
    FR_TRY(find_staged(request, request->path_name, &path, err));
    FR_TRY(read_offset(request, &offset, err));
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return file_failure(request, err);
    ssize_t size = pread(file, fr_buffer_reserve(&request->reply, FR_STAGED_PIECE_BYTES),
                         FR_STAGED_PIECE_BYTES, offset);
    fr_code rc = size < 0 ? file_failure(request, err) : FR_OK;
    close(file);
    if (rc != FR_OK) return rc;
    request->reply.size = (size_t)size;
    request->content_type = "application/octet-stream";
    return FR_OK;
}

fr_code fr_route_delete_file(fr_request *request, fr_error *err) {
    const char *path = NULL;
    FR_TRY(find_staged(request, request->path_name, &path, err));
    if (unlink(path) != 0) return file_failure(request, err);
    fr_json_write(&request->reply, json_object());
    return FR_OK;
}

typedef struct running_load {
    struct running_load *next;
    const char *name;
    fr_file_load load;
} running_load;

static pthread_mutex_t running_lock = PTHREAD_MUTEX_INITIALIZER;
static running_load *running;

static const char *copy_text(fr_arena *arena, const json_t *object, const char *key) {
    return fr_arena_strdup(arena, fr_json_text_at(object, key));
}

static fr_code read_load(fr_request *request, json_t *body, fr_file_load *load, fr_error *err) {
    static const char shape[] = "It needs \"table\", and \"files\" with \"staged\" and \"format\".";
    fr_arena *arena = request->arena;
    load->table = copy_text(arena, body, "table");
    load->encoding = copy_text(arena, body, "encoding");
    load->create = json_is_true(json_object_get(body, "create"));
    load->skip_bad_rows = json_is_true(json_object_get(body, "skip_bad_rows"));
    if (load->create) FR_TRY(fr_access_require(request->access, 0, "create a table", err));
    if (!load->table) return fr_fail(err, FR_E_INVALID, shape, "the body does not describe a load");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(body, "options"), key, value) {
        if (!json_is_string(value))
            return fr_fail(err, FR_E_INVALID, NULL, "the option %.100s is not a string", key);
        FR_PUSH(arena, load->options,
                (fr_setting){fr_arena_strdup(arena, key),
                             fr_arena_strdup(arena, json_string_value(value))});
    }
    size_t index = 0;
    json_array_foreach (json_object_get(body, "files"), index, value) {
        const char *staged = copy_text(arena, value, "staged");
        fr_load_file file = {.name = copy_text(arena, value, "name"),
                             .format = copy_text(arena, value, "format")};
        FR_TRY(find_staged(request, staged, &file.path, err));
        if (!file.format) return fr_fail(err, FR_E_INVALID, shape, "a file has no format");
        if (!file.name) file.name = staged;
        FR_PUSH(arena, load->files, file);
    }
    return FR_OK;
}

static void cancel_load(void *load) {
    ((fr_file_load *)load)->cancelled = true;
}

static fr_code run_listed(fr_request *request, running_load *self, fr_error *err) {
    pthread_mutex_lock(&running_lock);
    self->next = running;
    running = self;
    pthread_mutex_unlock(&running_lock);
    fr_request_on_abort(request, cancel_load, &self->load);
    fr_code rc = fr_file_load_run(fr_request_agent(request), &self->load, request->arena, err);
    fr_request_on_abort(request, NULL, NULL);
    pthread_mutex_lock(&running_lock);
    running_load **link = &running;
    while (*link != self) link = &(*link)->next;
    *link = self->next;
    pthread_mutex_unlock(&running_lock);
    return rc;
}

fr_code fr_route_load(fr_request *request, fr_error *err) {
    running_load *self = FR_ARENA_NEW(request->arena, running_load);
    const fr_file_load *load = &self->load;
    self->name = request->path_name;
    json_t *body = json_loadb(fr_buffer_str(&request->body), request->body.size, 0, NULL);
    fr_code rc = read_load(request, body, &self->load, err);
    json_decref(body);
    if (rc != FR_OK) return rc;
    rc = run_listed(request, self, err);
    FR_EACH (file, load->files) unlink(file->path);

    /* A failure goes in the reply by hand, so that the notices go with it. */
    json_t *reply = json_pack("{s:I, s:I, s:o, s:o}", "rows", (json_int_t)load->rows, "skipped",
                              (json_int_t)load->skipped, "created", fr_json_of_text(load->created),
                              "notices", fr_json_of_texts(&load->notices));
    if (rc != FR_OK) {
        request->status = fr_http_status_of(rc);
        json_object_set_new(reply, "error",
                            json_pack("{s:s, s:o, s:o}", "code", fr_code_name(rc), "message",
                                      fr_json_of_text(err->message), "hint",
                                      fr_json_of_text(*err->hint ? err->hint : NULL)));
    }
    fr_json_write(&request->reply, reply);
    return FR_OK;
}

fr_code fr_route_load_progress(fr_request *request, fr_error *err) {
    pthread_mutex_lock(&running_lock);
    const running_load *found = running;
    while (found && !fr_text_equal(found->name, request->path_name)) found = found->next;
    if (found)
        fr_json_write(&request->reply,
                      json_pack("{s:I, s:i}", "rows_read", (json_int_t)found->load.rows_read,
                                "thousandths", (int)found->load.thousandths));
    pthread_mutex_unlock(&running_lock);
    return found ? FR_OK : fr_fail(err, FR_E_NOT_FOUND, NULL, "no such load is running");
}

fr_code fr_route_export(fr_request *request, fr_error *err) {
    fr_sql_request asked;
    fr_export_target target = {.gzip =
                                   fr_text_equal(fr_request_parameter(request, "gzip"), "true")};
    fr_file_export *export = NULL;
    int64_t rows = 0;
    FR_TRY(fr_export_format_parse(fr_request_parameter(request, "format"), &target.format, err));
    FR_TRY(find_staged(request, request->path_name, &target.path, err));
    FR_TRY(fr_sql_request_read(request, "sql session", &asked, err));
    FR_TRY(check_room(request, err));
    unlink(target.path); /* it could be a link to a user's own file */
    FR_TRY(fr_file_export_open(fr_request_agent(request), &asked.session, &export, err));
    fr_request_on_abort(request, fr_file_export_cancel, export);
    fr_code rc = fr_file_export_run(export, asked.scripts.items->text, &target, &rows, err);
    fr_request_on_abort(request, NULL, NULL);
    fr_file_export_close(export);
    if (rc == FR_OK) fr_json_write(&request->reply, json_pack("{s:I}", "rows", (json_int_t)rows));
    return rc;
}
