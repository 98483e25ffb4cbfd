#include "sdk/client.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_PAUSE (25 * FR_MILLISECOND)
enum { HTTP_OK = 200, HTTP_TIMEOUT = 408, HTTP_BUSY = 429, HTTP_FAULT = 500, MOST_DOUBLINGS = 6 };

fr_code fr_sdk_read_options(const void *given, void *known, size_t known_size, fr_error *err) {
    size_t size = given ? *(const size_t *)given : 0;
    if (given && (size < sizeof size || size > known_size))
        return fr_fail(err, FR_E_INVALID,
                       "Start the options from their _INIT, and run with the library version "
                       "that you built against, or a later one.",
                       "the options' struct_size is %zu, where this library knows %zu", size,
                       known_size);
    if (given) memcpy(known, given, size);
    return FR_OK;
}

static const char *given_or_variable(const char *given, const char *variable) {
    const char *value = given ? given : getenv(variable);
    return value && *value ? value : NULL;
}

fr_code fr_client_open(const fr_client_options *options, fr_client **out, fr_error *err) {
    fr_client_options known = FR_CLIENT_OPTIONS_INIT;
    *out = NULL;
    FR_TRY(fr_sdk_read_options(options, &known, sizeof known, err));
    const char *url = given_or_variable(known.url, "FRESHET_URL");
    if (!url) url = "http://127.0.0.1:8470";
    size_t size = strlen(url);
    while (size > 0 && url[size - 1] == '/') size--;
    fr_arena *arena = fr_arena_new();
    *out = FR_ARENA_NEW(arena, fr_client);
    **out = (fr_client){.arena = arena,
                        .url = fr_arena_copy(arena, url, size),
                        .settings = {.bearer_token = fr_arena_strdup(
                                         arena, given_or_variable(known.token, "FRESHET_TOKEN")),
                                     .ca_file = fr_arena_strdup(arena, known.ca_file)}};
    return FR_OK;
}

void fr_client_close(fr_client *client) {
    if (client) fr_arena_free(client->arena);
}

static json_t *parse(const fr_http_answer *answer) {
    return json_loadb(fr_buffer_str(&answer->body), answer->body.size, 0, NULL);
}

static fr_code not_an_agent(int status, fr_error *err) {
    return fr_fail(err, status >= HTTP_FAULT ? FR_E_UNAVAILABLE : FR_E_INVALID,
                   "Check that the URL is a freshet agent's.",
                   "the server gave HTTP status %d, and not an agent's answer", status);
}

fr_code fr_sdk_send(fr_http_client *http, const fr_http_call *call, fr_http_answer *answer,
                    fr_error *err) {
    if (fr_http_send(http, call, answer, err) != FR_OK) {
        fr_error_hint(err, "Check the URL, and that `freshet run` is running there.");
        return fr_error_context(err, "no answer from the agent");
    }
    if (answer->status == HTTP_OK) return FR_OK;
    json_t *root = parse(answer);
    const char *code = NULL;
    const char *message = NULL;
    const char *hint = NULL;
    if (json_unpack(root, "{s:{s:s, s:s, s?s}}", "error", "code", &code, "message", &message,
                    "hint", &hint) == 0)
        fr_error_set(err, fr_code_named(code), -1, hint, "%s", message);
    else
        not_an_agent(answer->status, err);
    json_decref(root);
    err->retryable = answer->status >= HTTP_FAULT || answer->status == HTTP_BUSY ||
                     answer->status == HTTP_TIMEOUT;
    return err->code;
}

fr_code fr_sdk_ask(fr_http_client *http, const fr_http_call *call, const char *member, json_t **out,
                   fr_micros *retry_after, fr_error *err) {
    fr_http_answer answer = {0};
    fr_code rc = fr_sdk_send(http, call, &answer, err);
    *out = rc == FR_OK ? parse(&answer) : NULL;
    *retry_after = answer.retry_after;
    fr_buffer_free(&answer.body);
    if (rc != FR_OK || json_object_get(*out, member)) return rc;
    json_decref(*out);
    *out = NULL;
    return not_an_agent(answer.status, err);
}

fr_code fr_client_query(fr_client *client, const char *sql, const char *params, char **reply,
                        fr_error *err) {
    static const char *const headers[] = {"Content-Type: application/json", "Expect:", NULL};
    *reply = NULL;
    if (!fr_utf8_valid(sql, strlen(sql)))
        return fr_fail(err, FR_E_SYNTAX, NULL, "the SQL is not UTF-8 text");
    fr_buffer url = {0};
    fr_buffer body = {0};
    fr_buffer_printf(&url, "%s/v1/sql", client->url);
    fr_buffer_text(&body, "{\"sql\":");
    fr_buffer_json_string(&body, sql, strlen(sql));
    fr_buffer_printf(&body, ",\"params\":%s}", params ? params : "null");
    fr_http_client *http = fr_http_client_new(&client->settings);
    fr_http_answer answer = {0};
    fr_http_call call = {.url = url.data, .headers = headers, .body = {body.data, body.size}};
    fr_code rc = fr_sdk_send(http, &call, &answer, err);
    if (rc == FR_OK && !fr_text_starts(fr_buffer_str(&answer.body), "{\"columns\""))
        rc = not_an_agent(answer.status, err);
    if (rc == FR_OK)
        *reply = answer.body.data;
    else
        fr_buffer_free(&answer.body);
    fr_http_client_free(http);
    fr_buffer_free(&body);
    fr_buffer_free(&url);
    return rc;
}

void fr_reply_free(char *reply) {
    free(reply);
}

fr_micros fr_sdk_deadline(int64_t wait_ms) {
    bool endless = wait_ms < 0 || wait_ms > INT64_MAX / 2 / FR_MILLISECOND;
    return endless ? INT64_MAX : fr_monotonic() + wait_ms * FR_MILLISECOND;
}

fr_micros fr_sdk_back_off(int failures) {
    fr_micros pause = SHORTEST_PAUSE << FR_MIN(failures, MOST_DOUBLINGS);
    fr_micros now = fr_monotonic();
    return pause / 2 +
           (fr_micros)(fr_hash(FR_HASH_START, &now, sizeof now) % (uint64_t)(pause / 2));
}
