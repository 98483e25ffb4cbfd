#include "cli/remote.h"

#include "cli/output.h"
#include "cli/signals.h"
#include "core/text.h"
#include "server/json.h"

#include <stdlib.h>
#include <string.h>

#define MOST_REPLY_BYTES ((size_t)2 << 30)
#define STATUS_TIMEOUT (10 * FR_SECOND)
#define READY_PERIOD (100 * FR_MILLISECOND)
enum { HTTP_OK = 200, HTTP_UNAVAILABLE = 503, QUIET_TRIES = 10 };

struct fr_remote {
    fr_http_client *client;
    char *url;
    json_t *session;
};

void fr_remote_move(fr_remote *remote, const char *url, const fr_http_settings *settings) {
    size_t size = strlen(url);
    while (size > 0 && url[size - 1] == '/') size--;
    free(remote->url);
    fr_http_client_free(remote->client);
    remote->url = fr_strdup(url);
    remote->url[size] = '\0';
    remote->client = fr_http_client_new(settings);
}

fr_remote *fr_remote_new(const char *url, const fr_http_settings *settings,
                         const fr_session_config *session) {
    fr_remote *remote = FR_NEW(fr_remote);
    remote->session = fr_json_of_session(session);
    fr_remote_move(remote, url, settings);
    return remote;
}

fr_remote *fr_remote_twin(const fr_remote *remote) {
    return fr_remote_new(remote->url, fr_http_client_settings(remote->client),
                         &(fr_session_config){0});
}

static void end_session(fr_remote *remote);

void fr_remote_free(fr_remote *remote) {
    if (!remote) return;
    if (fr_json_text_at(remote->session, "temporaries")) end_session(remote);
    fr_http_client_free(remote->client);
    json_decref(remote->session);
    free(remote->url);
    free(remote);
}

const char *fr_remote_url(const fr_remote *remote) {
    return remote->url;
}

static bool interrupted(void *unused) {
    (void)unused;
    return fr_signal_received() != 0;
}

static fr_code send_call(fr_remote *remote, const char *path, fr_http_call call,
                         fr_http_answer *reply, fr_error *err) {
    fr_buffer url = {0};
    fr_buffer_printf(&url, "%s%s", remote->url, path);
    call.url = url.data;
    call.most_bytes = MOST_REPLY_BYTES;
    /* Clearing up must still work after an interrupt. */
    call.should_stop = fr_text_equal(call.method, "DELETE") ? NULL : interrupted;
    fr_code rc = fr_http_send(remote->client, &call, reply, err);
    fr_buffer_free(&url);
    if (rc == FR_OK) return FR_OK;
    if (rc == FR_E_CANCELLED) return fr_fail(err, rc, NULL, "interrupted");
    fr_error_hint(err, "%s",
                  rc == FR_E_INVALID && fr_text_starts(remote->url, "https:")
                      ? "If its certificate is from an authority of your own, pass --tls-ca FILE."
                      : "Check the address, and that `freshet run` is running there.");
    return fr_error_context(err, "no answer from the agent at %s", remote->url);
}

static fr_code send_request(fr_remote *remote, const char *path, const fr_buffer *body,
                            fr_http_answer *reply, fr_error *err) {
    static const char *const headers[] = {"Content-Type: application/json", NULL};
    fr_http_call call = {.timeout = STATUS_TIMEOUT};
    if (body) call = (fr_http_call){.headers = headers, .body = {body->data, body->size}};
    return send_call(remote, path, call, reply, err);
}

static void end_session(fr_remote *remote) {
    fr_buffer url = {0}, body = {0};
    fr_http_answer reply = {0};
    fr_buffer_printf(&url, "%s/v1/sql", remote->url);
    fr_json_write(&body, json_pack("{s:s, s:{s:O}}", "sql", "DISCARD TEMPORARY", "session",
                                   "temporaries", json_object_get(remote->session, "temporaries")));
    fr_http_call call = {.url = url.data,
                         .body = {body.data, body.size},
                         .most_bytes = MOST_REPLY_BYTES,
                         .timeout = STATUS_TIMEOUT};
    if (fr_http_send(remote->client, &call, &reply, &(fr_error){0}) != FR_OK ||
        reply.status != HTTP_OK)
        fr_print_notice("this session's temporary objects stay until the agent next starts");
    fr_buffer_free(&reply.body);
    fr_buffer_free(&body);
    fr_buffer_free(&url);
}

/* Asked apart, since a 503 from a statement could mean that some of it ran. */
static fr_code wait_until_ready(fr_remote *remote, fr_error *err) {
    fr_http_answer reply = {0};
    fr_code rc;
    for (int tries = 1; (rc = send_request(remote, "/readyz", NULL, &reply, err)) == FR_OK;
         tries++) {
        if (reply.status != HTTP_UNAVAILABLE || !strstr(fr_buffer_str(&reply.body), "\"hint\""))
            break;
        if (tries == QUIET_TRIES) fr_print_notice("waiting for the agent to finish starting");
        if (!fr_signal_wait(READY_PERIOD)) continue;
        rc = fr_fail(err, FR_E_CANCELLED, NULL, "interrupted");
        break;
    }
    fr_buffer_free(&reply.body);
    return rc;
}

static fr_code read_failure(const json_t *error, fr_arena *arena, fr_failure *failure) {
    const char *message = fr_json_text_at(error, "message");
    fr_code code = fr_code_named(fr_json_text_at(error, "code"));
    fr_error_set(&failure->error, code, -1, fr_json_text_at(error, "hint"), "%s", message);
    if (!arena) return code;
    failure->file = fr_arena_strdup(arena, fr_json_text_at(error, "file"));
    failure->excerpt = fr_arena_strdup(arena, fr_json_text_at(error, "excerpt"));
    failure->line = (int)fr_json_integer_at(error, "line");
    failure->column = (int)fr_json_integer_at(error, "column");
    return code;
}

/* POSTs `request`, which it frees, or with NULL does a GET. *answer may be set on failure too. A
 * good answer has the member `expected`. */
static fr_code exchange(fr_remote *remote, const char *path, json_t *request, const char *expected,
                        fr_arena *arena, json_t **answer, fr_failure *failure) {
    fr_buffer body = {0};
    fr_http_answer reply = {0};
    fr_code rc = FR_OK;
    if (request) {
        json_object_set(request, "session", remote->session);
        fr_json_write(&body, request);
        rc = wait_until_ready(remote, &failure->error);
    }
    if (rc == FR_OK)
        rc = send_request(remote, path, request ? &body : NULL, &reply, &failure->error);
    *answer = rc == FR_OK
                  ? json_loadb(fr_buffer_str(&reply.body), reply.body.size, JSON_ALLOW_NUL, NULL)
                  : NULL;
    const json_t *error = json_object_get(*answer, "error");
    if (fr_json_text_at(error, "message"))
        rc = read_failure(error, arena, failure);
    else if (rc == FR_OK && (reply.status != HTTP_OK || !json_object_get(*answer, expected)))
        rc =
            fr_fail(&failure->error, FR_E_INVALID, "Check that --url is a freshet agent's address.",
                    "%s gave HTTP status %d, and not an agent's answer", remote->url, reply.status);
    fr_buffer_free(&body);
    fr_buffer_free(&reply.body);
    return rc;
}

static const char *copy_text(fr_arena *arena, const json_t *object, const char *key) {
    const char *text = fr_json_text_at(object, key);
    return fr_arena_strdup(arena, text ? text : "");
}

static fr_rows read_rows(const json_t *object, fr_arena *arena) {
    const json_t *columns = json_object_get(object, "columns");
    const json_t *lines = json_object_get(object, "rows");
    fr_rows rows = {.count = json_array_size(lines)};
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        fr_field field = {copy_text(arena, column, "name"), copy_text(arena, column, "type")};
        FR_PUSH(arena, rows.fields, field);
    }
    for (size_t row = 0; row < rows.count; row++) {
        for (size_t i = 0; i < rows.fields.count; i++) {
            const json_t *value = json_array_get(json_array_get(lines, row), i);
            fr_cell cell = {json_string_value(value), json_string_length(value)};
            if (cell.text) cell.text = fr_arena_copy(arena, cell.text, cell.size);
            FR_PUSH(arena, rows.cells, cell);
        }
    }
    return rows;
}

static fr_result read_result(const json_t *object, fr_arena *arena) {
    const json_t *changed = json_object_get(object, "changed");
    return (fr_result){.command = copy_text(arena, object, "command"),
                       .rows = read_rows(object, arena),
                       .changed = changed ? json_integer_value(changed) : -1,
                       .notices = fr_json_texts_at(object, "notices", arena)};
}

/* Mending bytes that are not UTF-8 would change what the script means. */
static fr_code write_script(const fr_script *script, json_t **out, fr_failure *failure) {
    json_t *variables = script->has_variables ? json_object() : json_null();
    bool valid = true;
    FR_EACH (variable, script->variables)
        valid &= json_object_set_new(variables, variable->key, json_string(variable->value)) == 0;
    *out = json_pack("{s:o, s:o, s:s}", "name", fr_json_of_text(script->name), "variables",
                     variables, "text", script->text);
    if (*out && valid) return FR_OK;
    json_decref(*out);
    failure->file = script->name;
    return fr_fail(&failure->error, FR_E_SYNTAX, "Save it as UTF-8.",
                   "the script, or the value of one of its variables, is not UTF-8 text");
}

fr_code fr_remote_run(fr_remote *remote, const fr_script *script, fr_arena *arena,
                      fr_reply *reply) {
    json_t *written = NULL;
    json_t *answer = NULL;
    FR_TRY(write_script(script, &written, &reply->failure));
    fr_code rc = exchange(remote, "/v1/script", json_pack("{s:o}", "script", written), "results",
                          arena, &answer, &reply->failure);
    const json_t *results = json_object_get(answer, "results");
    for (size_t i = 0; i < json_array_size(results); i++)
        FR_PUSH(arena, reply->results, read_result(json_array_get(results, i), arena));
    json_object_update(remote->session, json_object_get(answer, "session"));
    json_decref(answer);
    return rc;
}

fr_code fr_remote_apply(fr_remote *remote, const fr_scripts *scripts, bool dry_run, fr_arena *arena,
                        fr_apply_report *report) {
    json_t *request = json_pack("{s:[], s:b}", "scripts", "dry_run", dry_run);
    FR_EACH (script, *scripts) {
        json_t *written = NULL;
        fr_code rc = write_script(script, &written, &report->failure);
        if (rc != FR_OK) {
            json_decref(request);
            return rc;
        }
        json_array_append_new(json_object_get(request, "scripts"), written);
    }
    json_t *answer = NULL;
    fr_code rc = exchange(remote, "/v1/apply", request, "rows", arena, &answer, &report->failure);
    report->plan = read_rows(answer, arena);
    report->notices = fr_json_texts_at(answer, "notices", arena);
    const json_t *results = json_object_get(answer, "results");
    for (size_t i = 0; i < json_array_size(results); i++)
        FR_PUSH(arena, report->results, read_result(json_array_get(results, i), arena));
    json_decref(answer);
    return rc;
}

fr_code fr_remote_verify(fr_remote *remote, const fr_strings *tables, fr_arena *arena, fr_rows *out,
                         bool *passed, fr_error *err) {
    fr_failure failure = {0};
    json_t *answer = NULL;
    json_t *request = json_pack("{s:o}", "tables", fr_json_of_texts(tables));
    fr_code rc = exchange(remote, "/v1/verify", request, "passed", NULL, &answer, &failure);
    *out = read_rows(answer, arena);
    *passed = json_is_true(json_object_get(answer, "passed"));
    json_decref(answer);
    if (rc != FR_OK) *err = failure.error;
    return rc;
}

fr_code fr_remote_status(fr_remote *remote, json_t **out, fr_error *err) {
    fr_code rc = fr_remote_call(remote, "/v1/status", NULL, "tables", out, err);
    if (rc == FR_OK) return FR_OK;
    json_decref(*out);
    *out = NULL;
    return rc;
}

fr_code fr_remote_call(fr_remote *remote, const char *path, json_t *request, const char *expected,
                       json_t **answer, fr_error *err) {
    fr_failure failure = {0};
    fr_code rc = exchange(remote, path, request, expected, NULL, answer, &failure);
    if (rc != FR_OK) *err = failure.error;
    return rc;
}

fr_code fr_remote_send(fr_remote *remote, const char *method, const char *path, fr_bytes body,
                       fr_buffer *reply, fr_error *err) {
    static const char *const headers[] = {"Content-Type: application/octet-stream", NULL};
    fr_http_call call = {.method = method, .headers = body.data ? headers : NULL, .body = body};
    if (fr_text_equal(method, "DELETE")) call.timeout = STATUS_TIMEOUT;
    if (body.data) FR_TRY(wait_until_ready(remote, err));
    fr_http_answer answer = {.body = reply ? *reply : (fr_buffer){0}};
    fr_code rc = send_call(remote, path, call, &answer, err);
    if (rc == FR_OK && answer.status != HTTP_OK) {
        fr_failure failure = {0};
        json_t *problem = json_loadb(fr_buffer_str(&answer.body), answer.body.size, 0, NULL);
        const json_t *error = json_object_get(problem, "error");
        rc = fr_json_text_at(error, "message")
                 ? read_failure(error, NULL, &failure)
                 : fr_fail(&failure.error, FR_E_INVALID, NULL, "%s gave HTTP status %d",
                           remote->url, answer.status);
        *err = failure.error;
        json_decref(problem);
    }
    if (reply)
        *reply = answer.body;
    else
        fr_buffer_free(&answer.body);
    return rc;
}
