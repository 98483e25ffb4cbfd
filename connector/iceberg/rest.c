/* A catalog behind Iceberg's REST protocol. */
#include <stdlib.h>
#include <string.h>

#include "core/http_client.h"
#include "iceberg/catalog.h"
#include "iceberg/metadata.h"

#define TIMEOUT FR_MINUTE
#define MOST_REPLY_BYTES ((size_t)512 << 20)

typedef struct rest {
    fr_ice_catalog catalog;
    const fr_sink_setup *setup;
    const fr_ice_config *config;
    fr_stop_signal stop;
    fr_arena *arena;
    const char *base;                        /* up to "/v1" */
    const char *namespaces, *tables, *table; /* addresses, once the catalog has given its prefix */
    json_t *levels;                          /* of the namespace */
    json_t *settings;                        /* that the catalog has sent */

    fr_http_client *client;
    fr_http_answer answer;
    fr_buffer authorization; /* the header, or empty */
    json_t *reply;           /* to the last request, or NULL */
} rest;

static fr_code exchange(rest *self, const char *url, const char *type, const char *body,
                        fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_strings headers = {0};
    FR_PUSH(arena, headers, fr_arena_printf(arena, "Content-Type: %s", type));
    FR_PUSH(arena, headers, "Expect:");
    if (!self->config->s3.access_key)
        FR_PUSH(arena, headers, "X-Iceberg-Access-Delegation: vended-credentials");
    if (self->authorization.size) FR_PUSH(arena, headers, self->authorization.data);
    for (size_t i = 0; i < self->config->headers.count; i++) {
        fr_option_pair header = self->config->headers.items[i];
        FR_PUSH(arena, headers,
                fr_arena_printf(arena, "%s: %s", header.key + strlen(FR_ICE_HEADER_PREFIX),
                                header.value));
    }
    FR_PUSH(arena, headers, NULL);
    const fr_http_call call = {.url = url,
                               .headers = headers.items,
                               .body = {body, body ? strlen(body) : 0},
                               .timeout = TIMEOUT,
                               .most_bytes = MOST_REPLY_BYTES,
                               .context = self->stop.context,
                               .should_stop = self->stop.is_set};
    fr_code rc = fr_http_send(self->client, &call, &self->answer, err);
    fr_arena_free(arena);
    json_decref(self->reply);
    self->reply = json_loads(fr_buffer_str(&self->answer.body), 0, NULL);
    if (rc == FR_OK) return FR_OK;
    fr_error_hint(err, "Check that it is up, and 'uri'.");
    return fr_error_context(err, "no answer from the catalog at %s", self->config->uri);
}

static fr_code use_token(rest *self, const char *token, fr_error *err) {
    if (strpbrk(token, "\r\n"))
        return fr_fail(err, FR_E_INVALID, "If it comes from a file, look at the file's end.",
                       "the catalog's token holds a line break");
    fr_buffer_printf(&self->authorization, "Authorization: Bearer %s", token);
    return FR_OK;
}

static fr_code log_in(rest *self, fr_error *err) {
    const fr_ice_config *config = self->config;
    fr_buffer_clear(&self->authorization);
    if (!config->credential) return config->token ? use_token(self, config->token, err) : FR_OK;
    char *client = fr_strdup(config->credential), *secret = strchr(client, ':');
    fr_buffer form = {0}, url = {0};
    fr_buffer_text(&form, "grant_type=client_credentials&scope=");
    fr_buffer_url_part(&form, config->scope);
    if (secret) {
        *secret++ = '\0';
        fr_buffer_text(&form, "&client_id=");
        fr_buffer_url_part(&form, client);
    }
    fr_buffer_text(&form, "&client_secret=");
    fr_buffer_url_part(&form, secret ? secret : client);
    fr_buffer_printf(&url, "%s/oauth/tokens", self->base);
    fr_code rc = exchange(self, config->token_uri ? config->token_uri : url.data,
                          "application/x-www-form-urlencoded", form.data, err);
    fr_buffer_free(&form);
    fr_buffer_free(&url);
    free(client);
    FR_TRY(rc);
    const char *token = fr_ice_text(self->reply, "access_token");
    if (token) return use_token(self, token, err);
    return fr_fail(err, self->answer.status >= 500 ? FR_E_UNAVAILABLE : FR_E_DENIED,
                   "Check 'credential', 'scope' and 'oauth2-server-uri'.",
                   "the request for a token was answered with HTTP %d", self->answer.status);
}

static bool is_unauthorized(int status) {
    return status == 401 || status == 419;
}

static fr_code judge(const rest *self, fr_error *err) {
    int status = self->answer.status;
    if (status / 100 == 2 && json_is_object(self->reply)) return FR_OK;
    const char *message = fr_ice_text(json_object_get(self->reply, "error"), "message");
    const char *hint = "Check 'uri' and 'warehouse', and resume the job.";
    fr_code code = status == 404 ? FR_E_NOT_FOUND : status == 409 ? FR_E_CONFLICT : FR_E_INVALID;
    if (status >= 500 || status == 408 || status == 429) {
        code = FR_E_UNAVAILABLE;
        hint = "The sink keeps trying.";
    } else if (is_unauthorized(status) || status == 403) {
        code = FR_E_DENIED;
        hint = "Check 'token' or 'credential', and what it may do; then resume the job.";
    }
    return fr_fail(err, code, hint, "the catalog answered HTTP %d: %.300s", status,
                   message ? message : "with no reply of Iceberg's");
}

/* A GET, or a POST of `body`, which it takes over. */
static fr_code ask(rest *self, const char *url, json_t *body, fr_error *err) {
    char *text = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    fr_code rc = exchange(self, url, "application/json", text, err);
    if (rc == FR_OK && is_unauthorized(self->answer.status) && self->config->credential) {
        rc = log_in(self, err); /* the token may have expired */
        if (rc == FR_OK) rc = exchange(self, url, "application/json", text, err);
    }
    free(text);
    return rc == FR_OK ? judge(self, err) : rc;
}

static fr_code greet(rest *self, fr_error *err) {
    FR_TRY(log_in(self, err));
    fr_buffer url = {0};
    fr_buffer_printf(&url, "%s/config", self->base);
    if (self->config->warehouse) {
        fr_buffer_text(&url, "?warehouse=");
        fr_buffer_url_part(&url, self->config->warehouse);
    }
    fr_code rc = ask(self, url.data, NULL, err);
    if (rc == FR_E_NOT_FOUND) rc = err->code = FR_E_INVALID; /* it is not about the table */
    if (rc == FR_OK) {
        json_object_update(self->settings, json_object_get(self->reply, "defaults"));
        json_object_update(self->settings, json_object_get(self->reply, "overrides"));
        const char *prefix = fr_ice_text(self->settings, "prefix");
        fr_buffer_clear(&url);
        fr_buffer_printf(&url, "%s%s%s/namespaces", self->base, prefix && *prefix ? "/" : "",
                         prefix ? prefix : "");
        self->namespaces = fr_arena_strdup(self->arena, url.data);
        FR_ICE_EACH(level, self->levels) {
            fr_buffer_text(&url, level_at == 0 ? "/" : "%1F");
            fr_buffer_url_part(&url, json_string_value(level));
        }
        fr_buffer_text(&url, "/tables");
        self->tables = fr_arena_strdup(self->arena, url.data);
        fr_buffer_char(&url, '/');
        fr_buffer_url_part(&url, fr_ice_table_name(self->setup));
        self->table = fr_arena_strdup(self->arena, url.data);
    }
    fr_buffer_free(&url);
    return rc;
}

/* What the table's options leave open comes from the catalog, whose keys may be short-lived. */
static void follow_settings(rest *self, const char *location) {
    json_t *settings = self->settings, *before = json_copy(settings);
    json_object_update(settings, json_object_get(self->reply, "config"));
    size_t longest = 0;
    FR_ICE_EACH(offer, json_object_get(self->reply, "storage-credentials")) {
        const char *prefix = fr_ice_text(offer, "prefix");
        if (!prefix || strlen(prefix) < longest || !fr_text_starts(location, prefix)) continue;
        longest = strlen(prefix);
        json_object_update(settings, json_object_get(offer, "config"));
    }
    bool is_same = json_equal(before, settings);
    json_decref(before);
    if (is_same && self->catalog.storage) return;
    fr_s3_config s3 = self->config->s3;
    if (!s3.endpoint) s3.endpoint = fr_ice_text(settings, "s3.endpoint");
    if (!s3.region) s3.region = fr_ice_text(settings, "s3.region");
    if (!s3.region) s3.region = fr_ice_text(settings, "client.region");
    if (!s3.path_style) s3.path_style = fr_ice_text(settings, "s3.path-style-access");
    if (!s3.access_key) {
        s3.access_key = fr_ice_text(settings, "s3.access-key-id");
        s3.secret_key = fr_ice_text(settings, "s3.secret-access-key");
        s3.session_token = fr_ice_text(settings, "s3.session-token");
    }
    fr_storage_free(self->catalog.storage);
    self->catalog.storage = fr_storage_new(&s3, self->stop);
}

static fr_code adopt_reply(rest *self, fr_error *err) {
    json_t *metadata = json_object_get(self->reply, "metadata");
    const char *location = fr_ice_text(metadata, "location");
    if (!location)
        return fr_fail(err, FR_E_UNAVAILABLE, "Check 'uri'.", "the catalog's reply holds no table");
    json_decref(self->catalog.metadata);
    self->catalog.metadata = json_incref(metadata);
    follow_settings(self, location);
    return FR_OK;
}

static fr_code rest_load(fr_ice_catalog *catalog, fr_error *err) {
    rest *self = (rest *)catalog;
    if (!self->table) FR_TRY(greet(self, err));
    FR_TRY(ask(self, self->table, NULL, err));
    return adopt_reply(self, err);
}

static fr_code rest_create(fr_ice_catalog *catalog, json_t *request, fr_error *err) {
    rest *self = (rest *)catalog;
    json_object_set_new(request, "name", json_string(fr_ice_table_name(self->setup)));
    json_object_set_new(json_object_get(request, "properties"), "format-version", json_string("2"));
    fr_code rc = ask(self, self->tables, json_incref(request), err);
    if (rc == FR_E_NOT_FOUND) {
        rc = ask(self, self->namespaces,
                 json_pack("{sO s{}}", "namespace", self->levels, "properties"), err);
        if (rc == FR_OK || rc == FR_E_CONFLICT)
            rc = ask(self, self->tables, json_incref(request), err);
    }
    return rc == FR_OK ? adopt_reply(self, err) : rc;
}

static json_t *requirements_of(const json_t *metadata) {
    static const char *const asserted[][3] = {
        {"assert-table-uuid", "uuid", "table-uuid"},
        {"assert-current-schema-id", "current-schema-id", "current-schema-id"},
        {"assert-last-assigned-field-id", "last-assigned-field-id", "last-column-id"},
        {"assert-default-spec-id", "default-spec-id", "default-spec-id"},
    };
    int64_t snapshot = fr_ice_current_snapshot_id(metadata);
    json_t *list =
        json_pack("[{ss ss so}]", "type", "assert-ref-snapshot-id", "ref", "main", "snapshot-id",
                  snapshot == FR_ICE_NO_SNAPSHOT ? json_null() : json_integer(snapshot));
    for (size_t i = 0; i < FR_COUNT(asserted); i++)
        json_array_append_new(list, json_pack("{ss sO}", "type", asserted[i][0], asserted[i][1],
                                              json_object_get(metadata, asserted[i][2])));
    return list;
}

static fr_code rest_commit(fr_ice_catalog *catalog, json_t *updates, fr_error *err) {
    rest *self = (rest *)catalog;
    json_t *body = json_pack("{s{sO ss} so sO}", "identifier", "namespace", self->levels, "name",
                             fr_ice_table_name(self->setup), "requirements",
                             requirements_of(catalog->metadata), "updates", updates);
    FR_TRY(ask(self, self->table, body, err));
    return adopt_reply(self, err);
}

static void rest_close(fr_ice_catalog *catalog) {
    rest *self = (rest *)catalog;
    json_decref(catalog->metadata);
    fr_storage_free(catalog->storage);
    json_decref(self->levels);
    json_decref(self->settings);
    json_decref(self->reply);
    fr_http_client_free(self->client);
    fr_buffer_free(&self->answer.body);
    fr_buffer_free(&self->authorization);
    fr_arena_free(self->arena);
    free(self);
}

fr_ice_catalog *fr_ice_rest_catalog(const fr_sink_setup *setup, fr_stop_signal stop) {
    const fr_ice_config *config = setup->table->config;
    rest *self = FR_NEW(rest);
    *self = (rest){
        {.load = rest_load, .create = rest_create, .commit = rest_commit, .close = rest_close},
        setup,
        config,
        stop,
        fr_arena_new(),
        .levels = json_array(),
        .settings = json_object(),
        .client = fr_http_client_new(&(fr_http_settings){.ca_file = config->ca_file})};
    size_t size = strlen(config->uri);
    self->base = fr_arena_printf(self->arena, "%s%sv1", config->uri,
                                 config->uri[size - 1] == '/' ? "" : "/");
    char *names = fr_arena_strdup(self->arena, fr_ice_database(setup));
    for (char *level; (level = strsep(&names, "."));)
        json_array_append_new(self->levels, json_string(level));
    return &self->catalog;
}
