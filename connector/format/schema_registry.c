#include "format/schema_registry.h"

#include "core/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define TIMEOUT (10 * FR_SECOND)
enum { MOST_REFERENCES = 200, NO_SUCH_SUBJECT = 40401, NO_SUCH_SCHEMA = 40403 };

struct fr_schema_registry {
    fr_arena *arena;
    fr_strings urls;
    size_t current; /* the one that answered last */
    fr_http_client *client;
    fr_http_answer answer;
    fr_buffer path;
    fr_bytes body; /* of the request, if it is a POST */
};

fr_code fr_schema_registry_open(const char *urls, const fr_http_settings *settings,
                                fr_schema_registry **out, fr_error *err) {
    fr_schema_registry *registry = FR_NEW(fr_schema_registry);
    registry->arena = fr_arena_new();
    fr_code rc = FR_OK;
    do {
        urls += strspn(urls, ", ");
        size_t size = strcspn(urls, ", ");
        char *url = fr_arena_copy(registry->arena, urls, size);
        urls += size;
        while (size > 0 && url[size - 1] == '/') url[--size] = '\0';
        if (strchr(url, '@'))
            rc = fr_fail(err, FR_E_INVALID, "Put them in 'basic-auth.user-info', which is secret.",
                         "the registry's URL holds a user name or a password");
        else if (!fr_text_starts(url, "http://") && !fr_text_starts(url, "https://"))
            rc = fr_fail(err, FR_E_INVALID, "For example: http://localhost:8081",
                         "the registry's URL must start with http:// or https://");
        FR_PUSH(registry->arena, registry->urls, url);
    } while (rc == FR_OK && urls[strspn(urls, ", ")]);
    if (rc == FR_OK) registry->client = fr_http_client_new(settings);
    if (rc != FR_OK) fr_schema_registry_close(registry);
    *out = rc == FR_OK ? registry : NULL;
    return rc;
}

void fr_schema_registry_close(fr_schema_registry *registry) {
    if (!registry) return;
    fr_http_client_free(registry->client);
    fr_buffer_free(&registry->answer.body);
    fr_buffer_free(&registry->path);
    fr_arena_free(registry->arena);
    free(registry);
}

/* FR_E_NOT_FOUND only where the body shows that a registry said so, and not a wrong server. */
static fr_code judge_answer(int status, const json_t *body, fr_error *err) {
    json_int_t code = json_integer_value(json_object_get(body, "error_code"));
    if (status == 200 && body) return FR_OK;
    if (status == 404 && code >= NO_SUCH_SUBJECT && code <= NO_SUCH_SCHEMA)
        return fr_fail(err, FR_E_NOT_FOUND, NULL, "it has no such schema");
    const char *reason = json_string_value(json_object_get(body, "message"));
    if ((status == 409 || status == 422) && reason)
        return fr_fail(err, FR_E_CONFLICT,
                       "Change the columns or the subject, or the subject's compatibility level, "
                       "and resume the job.",
                       "it refused the schema: %.600s", reason);
    if (status == 401 || status == 403)
        return fr_fail(err, FR_E_DENIED, "Check 'basic-auth.user-info' or 'bearer-auth.token'.",
                       "it refused us with HTTP %d", status);
    if (status >= 500 || status == 408 || status == 429)
        return fr_fail(err, FR_E_UNAVAILABLE, NULL, "it answered HTTP %d", status);
    return fr_fail(err, FR_E_INVALID, "Is that the registry's URL?",
                   "it answered HTTP %d, and not as a registry does", status);
}

static fr_code ask(fr_schema_registry *registry, const char *base, json_t **out, fr_error *err) {
    static const char *const headers[] = {
        "Accept: application/vnd.schemaregistry.v1+json, application/json",
        "Content-Type: application/vnd.schemaregistry.v1+json", NULL};
    fr_buffer url = {0};
    fr_buffer_printf(&url, "%s%s", base, fr_buffer_str(&registry->path));
    fr_http_call call = {.url = url.data,
                         .headers = headers,
                         .body = registry->body,
                         .timeout = TIMEOUT,
                         .most_bytes = 2 * FR_MOST_SCHEMA_BYTES};
    fr_http_answer *answer = &registry->answer;
    answer->status = 0;
    fr_code rc = fr_http_send(registry->client, &call, answer, err);
    fr_buffer_free(&url);
    if (rc == FR_OK) {
        *out = json_loadb(fr_buffer_str(&answer->body), answer->body.size, 0, NULL);
        rc = judge_answer(answer->status, *out, err);
    }
    if (rc == FR_OK) return FR_OK;
    json_decref(*out);
    *out = NULL;
    err->retryable = rc != FR_E_NOT_FOUND && rc != FR_E_LIMIT && rc != FR_E_CONFLICT;
    return fr_error_context(err, "the schema registry at %s", base);
}

/* Gets registry->path. The caller frees *out. */
static fr_code get(fr_schema_registry *registry, json_t **out, fr_error *err) {
    fr_code rc = FR_E_UNAVAILABLE;
    *out = NULL;
    for (size_t tried = 0; rc == FR_E_UNAVAILABLE && tried < registry->urls.count; tried++) {
        rc = ask(registry, registry->urls.items[registry->current], out, err);
        if (rc == FR_E_UNAVAILABLE)
            registry->current = (registry->current + 1) % registry->urls.count;
    }
    return rc;
}

static void aim_at_version(fr_schema_registry *registry, const char *subject, json_int_t version) {
    fr_buffer *path = &registry->path;
    fr_buffer_clear(path);
    fr_buffer_text(path, "/subjects/");
    fr_buffer_url_part(path, subject);
    if (version < 0)
        fr_buffer_text(path, "/versions/latest");
    else /* a schema may still refer to a version that was deleted */
        fr_buffer_printf(path, "/versions/%lld?deleted=true", (long long)version);
}

/* `loaded` holds the paths that have been parsed, so that each is fetched once. */
static fr_code load(fr_schema_registry *registry, json_t *loaded, fr_avro_schema *schema,
                    const fr_avro_type **out, fr_error *err) {
    if (json_object_get(loaded, fr_buffer_str(&registry->path))) return FR_OK;
    if (json_object_size(loaded) > MOST_REFERENCES)
        return fr_fail(err, FR_E_LIMIT, NULL, "it refers to more than %d others", MOST_REFERENCES);
    json_object_set_new(loaded, fr_buffer_str(&registry->path), json_true());
    json_t *body = NULL;
    FR_TRY(get(registry, &body, err));
    const json_t *text = json_object_get(body, "schema");
    const char *kind = json_string_value(json_object_get(body, "schemaType"));
    const json_t *references = json_object_get(body, "references");
    fr_code rc = FR_OK;
    if (!json_is_string(text))
        rc = fr_fail(err, FR_E_UNAVAILABLE, "Is that the registry's URL?",
                     "the schema registry's answer holds no schema");
    else if (kind && strcmp(kind, "AVRO") != 0)
        rc = fr_fail(err, FR_E_DATA, NULL, "it is a %s schema, not an Avro one", kind);
    for (size_t i = 0; rc == FR_OK && i < json_array_size(references); i++) {
        const json_t *reference = json_array_get(references, i);
        const char *subject = json_string_value(json_object_get(reference, "subject"));
        aim_at_version(registry, subject ? subject : "",
                       json_integer_value(json_object_get(reference, "version")));
        rc = load(registry, loaded, schema, out, err);
    }
    if (rc == FR_OK)
        rc = fr_avro_schema_parse(
            schema, (fr_bytes){json_string_value(text), json_string_length(text)}, out, err);
    json_decref(body);
    return rc;
}

static fr_code load_all(fr_schema_registry *registry, fr_avro_schema *schema,
                        const fr_avro_type **out, fr_error *err) {
    json_t *loaded = json_object();
    fr_code rc = load(registry, loaded, schema, out, err);
    json_decref(loaded);
    if (rc != FR_OK) *out = NULL;
    return rc;
}

fr_code fr_schema_registry_by_id(fr_schema_registry *registry, uint32_t id, fr_avro_schema *schema,
                                 const fr_avro_type **out, fr_error *err) {
    fr_buffer_clear(&registry->path);
    fr_buffer_printf(&registry->path, "/schemas/ids/%" PRIu32, id);
    if (load_all(registry, schema, out, err) == FR_OK) return FR_OK;
    if (err->code == FR_E_NOT_FOUND) err->code = FR_E_DATA;
    return fr_error_context(err, "schema %" PRIu32, id);
}

fr_code fr_schema_registry_latest(fr_schema_registry *registry, const char *subject, uint32_t id,
                                  fr_avro_schema *schema, const fr_avro_type **out, fr_error *err) {
    json_t *versions = NULL;
    fr_code rc = FR_OK;
    *out = NULL;
    if (!subject) {
        fr_buffer_clear(&registry->path);
        fr_buffer_printf(&registry->path, "/schemas/ids/%" PRIu32 "/versions", id);
        rc = get(registry, &versions, err);
        /* Not every registry has this route. */
        if (rc != FR_OK && registry->answer.status == 404) return FR_OK;
        subject = json_string_value(json_object_get(json_array_get(versions, 0), "subject"));
    }
    if (subject) {
        aim_at_version(registry, subject, -1);
        rc = load_all(registry, schema, out, err);
    }
    json_decref(versions);
    if (rc == FR_OK || rc == FR_E_NOT_FOUND) return FR_OK;
    return fr_error_context(err, "the latest version of schema %" PRIu32, id);
}

fr_code fr_schema_registry_add(fr_schema_registry *registry, const char *subject,
                               const char *schema, uint32_t *id, fr_error *err) {
    fr_buffer body = {0};
    fr_buffer_text(&body, "{\"schema\":");
    fr_buffer_json_string(&body, schema, strlen(schema));
    fr_buffer_char(&body, '}');
    fr_buffer_clear(&registry->path);
    fr_buffer_text(&registry->path, "/subjects/");
    fr_buffer_url_part(&registry->path, subject);
    fr_buffer_text(&registry->path, "/versions");
    json_t *reply = NULL;
    registry->body = (fr_bytes){body.data, body.size};
    fr_code rc = get(registry, &reply, err);
    registry->body = (fr_bytes){0};
    fr_buffer_free(&body);
    const json_t *number = json_object_get(reply, "id");
    *id = (uint32_t)json_integer_value(number);
    if (rc == FR_OK && (!json_is_integer(number) || *id != json_integer_value(number)))
        rc = fr_fail(err, FR_E_INVALID, "Is that the registry's URL?",
                     "the schema registry's answer holds no id");
    json_decref(reply);
    return rc == FR_OK ? FR_OK : fr_error_context(err, "subject '%s'", subject);
}
