#include "cli/flink_gateway.h"

#include "core/http_client.h"
#include "core/text.h"
#include "session/vault.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define WHERE_IT_LISTENS                                                                           \
    "Give the address of Flink's SQL Gateway, such as http://HOST:8083; not the JobManager's."
#define LONGEST_STATEMENT (15 * FR_MINUTE)
enum { MOST_REPLY_BYTES = 16 << 20, MOST_TITLE_BYTES = 72 };

typedef struct gateway {
    fr_http_client *client;
    fr_arena *arena;
    fr_error *err;
    const fr_strings *secrets;
    const char *url, *shown_url;
    const char *session; /* its path, once it is open */
    json_t *reply;       /* the last; NULL if it was not JSON */
    int status;          /* of the last reply; 0 if none came */
} gateway;

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static const char *replaced(fr_arena *arena, const char *text, const char *old, const char *new) {
    fr_buffer out = {0};
    for (const char *at; *old && (at = strstr(text, old)); text = at + strlen(old)) {
        fr_buffer_add(&out, text, (size_t)(at - text));
        fr_buffer_text(&out, new);
    }
    text = fr_arena_printf(arena, "%s%s", fr_buffer_str(&out), text);
    fr_buffer_free(&out);
    return text;
}

static int longest_first(const void *a, const void *b) {
    size_t left = strlen(*(const char *const *)a), right = strlen(*(const char *const *)b);
    return (left < right) - (left > right);
}

/* Flink quotes options and SQL in its errors. One secret may be part of another. */
static const char *without_secrets(const gateway *g, const char *text) {
    fr_strings forms = {0};
    FR_EACH (secret, *g->secrets) {
        FR_PUSH(g->arena, forms, *secret);
        FR_PUSH(g->arena, forms, replaced(g->arena, *secret, "'", "''"));
    }
    if (forms.count > 0) qsort(forms.items, forms.count, sizeof *forms.items, longest_first);
    FR_EACH (form, forms) text = replaced(g->arena, text, *form, FR_HIDDEN_SECRET);
    return text;
}

static char *on_one_line(fr_arena *arena, const char *text, size_t size) {
    char *line = fr_arena_alloc(arena, size + 1, 1), *end = line;
    for (const char *at = text; at < text + size; at++) {
        if (!isspace((unsigned char)*at))
            *end++ = *at;
        else if (end > line && end[-1] != ' ')
            *end++ = ' ';
    }
    if (end > line && end[-1] == ' ') end[-1] = '\0';
    return line;
}

/* The innermost exception of a Java stack trace, without its package or its frames. */
static const char *root_cause(fr_arena *arena, const char *trace) {
    static const char *const starts[] = {"<Exception on server side:\n", "\nCaused by: "};
    for (size_t i = 0; i < FR_COUNT(starts); i++)
        for (const char *at; (at = strstr(trace, starts[i]));) trace = at + strlen(starts[i]);
    for (size_t at = strcspn(trace, ": \n"); at > 0 && trace[at] != ' '; at--) {
        if (trace[at - 1] != '.' || !isupper((unsigned char)trace[at])) continue;
        trace += at;
        break;
    }
    size_t size = strlen(trace);
    static const char *const ends[] = {"\n\tat ", "\n\t... ", "\nEnd of exception",
                                       "\nWas expecting", "\nSupported options:"};
    for (size_t i = 0; i < FR_COUNT(ends); i++) {
        const char *end = strstr(trace, ends[i]);
        if (end) size = FR_MIN(size, (size_t)(end - trace));
    }
    return on_one_line(arena, trace, size);
}

static fr_code refusal(const gateway *g) {
    const json_t *errors = json_object_get(g->reply, "errors");
    const char *trace = json_string_value(json_array_get(errors, json_array_size(errors) - 1));
    if (!trace)
        return fr_fail(g->err, FR_E_UNAVAILABLE, NULL, "the reply is HTTP %d, and not a gateway's",
                       g->status);
    const char *cause = root_cause(g->arena, without_secrets(g, trace));
    bool lacks_jar = strstr(cause, "Could not find any") || strstr(cause, "ClassNotFound");
    return fr_fail(g->err, FR_E_INVALID,
                   lacks_jar ? "Put that connector's or driver's jar in the lib folder of the "
                               "gateway and of the cluster, and restart them."
                             : "The gateway's log has the whole trace.",
                   "%s", cause);
}

/* Takes `body`, which may be NULL. */
static fr_code ask(gateway *g, const char *method, const char *path, json_t *body) {
    char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    fr_http_call call = {.method = method,
                         .url = fr_arena_printf(g->arena, "%s/v2%s", g->url, path),
                         .headers = (const char *[]){"Content-Type: application/json", NULL},
                         .body = {text, text ? strlen(text) : 0},
                         .timeout = 2 * FR_MINUTE,
                         .most_bytes = MOST_REPLY_BYTES};
    fr_http_answer answer = {0};
    fr_code rc = fr_http_send(g->client, &call, &answer, g->err);
    json_decref(g->reply);
    g->reply = json_loadb(fr_buffer_str(&answer.body), answer.body.size, 0, NULL);
    g->status = rc == FR_OK ? answer.status : 0;
    fr_buffer_free(&answer.body);
    json_decref(body);
    free(text);
    if (rc != FR_OK) return rc;
    return g->status == 200 && json_is_object(g->reply) ? FR_OK : refusal(g);
}

/* `parent`, and then the handle that the last reply has under `key`. */
static fr_code path_of(const gateway *g, const char *parent, const char *key, const char **out) {
    const char *handle = text_at(g->reply, key);
    if (!handle) return fr_fail(g->err, FR_E_INVALID, WHERE_IT_LISTENS, "the reply has no %s", key);
    fr_buffer part = {0};
    fr_buffer_url_part(&part, handle);
    *out = fr_arena_printf(g->arena, "%s/%s", parent, fr_buffer_str(&part));
    fr_buffer_free(&part);
    return FR_OK;
}

static fr_code open_session(gateway *g) {
    if (ask(g, "GET", "/info", NULL) != FR_OK && g->status == 0) {
        fr_error_context(g->err, "cannot reach the SQL Gateway at %s", g->shown_url);
        return fr_error_hint(g->err, strstr(g->err->message, "certificate")
                                         ? "Name its authority with --tls-ca."
                                         : "Check the address, and that sql-gateway.sh has "
                                           "been started there.");
    }
    if (g->status == 401 || g->status == 403)
        return fr_fail(g->err, FR_E_DENIED, "Write the address as https://USER:PASSWORD@HOST.",
                       "%s refuses access (HTTP %d)", g->shown_url, g->status);
    if (!text_at(g->reply, "productName"))
        return fr_fail(g->err, FR_E_INVALID, WHERE_IT_LISTENS,
                       "%s does not answer as a SQL Gateway does (HTTP %d)", g->shown_url,
                       g->status);
    if (ask(g, "POST", "/sessions", json_pack("{ss}", "sessionName", "freshet")) != FR_OK ||
        path_of(g, "/sessions", "sessionHandle", &g->session) != FR_OK)
        return fr_error_context(g->err, "%s opens no session", g->shown_url);
    return FR_OK;
}

/* Leaves the first page of its result in `reply`. */
static fr_code execute(gateway *g, const char *statement) {
    const char *operation = NULL;
    json_t *body = json_pack("{ss}", "statement", statement);
    if (!body) return fr_fail(g->err, FR_E_INVALID, NULL, "it holds bytes that are not UTF-8");
    FR_TRY(ask(g, "POST", fr_arena_printf(g->arena, "%s/statements", g->session), body));
    FR_TRY(path_of(g, fr_arena_printf(g->arena, "%s/operations", g->session), "operationHandle",
                   &operation));
    const char *result = fr_arena_printf(g->arena, "%s/result/0", operation);
    fr_micros deadline = fr_monotonic() + LONGEST_STATEMENT;
    for (fr_micros pause = 10 * FR_MILLISECOND;; pause = FR_MIN(2 * pause, FR_SECOND / 2)) {
        FR_TRY(ask(g, "GET", result, NULL));
        if (!fr_text_equal(text_at(g->reply, "resultType"), "NOT_READY")) return FR_OK;
        if (fr_monotonic() > deadline)
            return fr_fail(g->err, FR_E_UNAVAILABLE, NULL, "it has not ended after %s",
                           fr_format_duration(LONGEST_STATEMENT).text);
        fr_sleep(pause);
    }
}

static fr_code blame(const gateway *g, const fr_flink_statement *statement) {
    char title[MOST_TITLE_BYTES];
    fr_text_copy(title, sizeof title,
                 on_one_line(g->arena, statement->text, strcspn(statement->text, "(\n")));
    if (g->err->code == FR_E_INVALID) return fr_error_context(g->err, "Flink refused %s", title);
    fr_error_context(g->err, "%s gave no answer to %s", g->shown_url, title);
    return fr_error_hint(g->err, statement->kind == FR_FLINK_JOB
                                     ? "The job may have started: look at Flink's list of jobs "
                                       "before you submit it again."
                                     : "Nothing has started: submit it again.");
}

static const char *field_of(const json_t *row, size_t index) {
    return json_string_value(json_array_get(json_object_get(row, "fields"), index));
}

static bool has_ended(const char *state) {
    return fr_text_equal(state, "FINISHED") || fr_text_equal(state, "CANCELED") ||
           fr_text_equal(state, "FAILED");
}

/* Only a session cluster lists its jobs, so a failure here is none of the job's. */
static void look_up(gateway *g, fr_flink_job *job) {
    enum { ID, NAME, STATE };
    if (execute(g, "SHOW JOBS") != FR_OK) return;
    const json_t *rows = json_object_get(json_object_get(g->reply, "results"), "data");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!fr_text_equal(field_of(row, ID), job->id)) continue;
        job->name = fr_arena_strdup(g->arena, field_of(row, NAME));
        job->state = fr_arena_strdup(g->arena, field_of(row, STATE));
    }
    for (size_t i = 0; job->name && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *id = field_of(row, ID);
        if (id && !fr_text_equal(id, job->id) && fr_text_equal(field_of(row, NAME), job->name) &&
            !has_ended(field_of(row, STATE)))
            FR_PUSH(g->arena, job->twins, fr_arena_strdup(g->arena, id));
    }
}

static fr_code run_script(gateway *g, const fr_flink_script *script, fr_flink_job *job) {
    FR_TRY(open_session(g));
    FR_EACH (statement, script->statements)
        if (execute(g, statement->with_secrets) != FR_OK) return blame(g, statement);
    job->id = fr_arena_strdup(g->arena, text_at(g->reply, "jobID"));
    if (!job->id)
        return fr_fail(g->err, FR_E_UNAVAILABLE, "Look at Flink's list of jobs.",
                       "%s took the script, and named no job", g->shown_url);
    look_up(g, job);
    if (!fr_text_equal(job->state, "FAILED")) return FR_OK;
    return fr_fail(g->err, FR_E_INVALID, "Flink's dashboard shows why, under Exceptions.",
                   "job %s has failed at once", job->id);
}

static fr_code read_url(gateway *g, const char *url) {
    const char *host = strstr(url, "://");
    if (!(fr_text_starts(url, "http://") || fr_text_starts(url, "https://")) ||
        strpbrk(url, "?# ") || host[3] == '\0' || host[3] == '/')
        return fr_fail(g->err, FR_E_INVALID, WHERE_IT_LISTENS,
                       "--submit takes an http:// or https:// address, with no ?, # or space");
    host += 3;
    size_t size = strlen(url);
    while (url[size - 1] == '/') size--;
    g->url = fr_arena_copy(g->arena, url, size);
    const char *login_end = strrchr(g->url, '@');
    g->shown_url = login_end
                       ? fr_arena_printf(g->arena, "%.*s%s", (int)(host - url), url, login_end + 1)
                       : g->url;
    return FR_OK;
}

fr_code fr_flink_submit(const char *url, const char *ca_file, const fr_flink_script *script,
                        fr_arena *arena, fr_flink_job *out, fr_error *err) {
    gateway g = {.arena = arena, .err = err, .secrets = &script->secrets};
    *out = (fr_flink_job){0};
    FR_TRY(read_url(&g, url));
    g.client = fr_http_client_new(&(fr_http_settings){.ca_file = ca_file});
    fr_code rc = run_script(&g, script, out);
    g.err = &(fr_error){0}; /* a session that stays open expires */
    if (g.session && g.status != 0) (void)!ask(&g, "DELETE", g.session, NULL);
    json_decref(g.reply);
    fr_http_client_free(g.client);
    return rc;
}
