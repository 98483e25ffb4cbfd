#include "storage/s3_request.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/file_writer.h"
#include "core/text.h"
#include "storage/backend.h"
#include "storage/s3_signature.h"

#define MOST_TRIES 5
#define FIRST_PAUSE (100 * FR_MILLISECOND)
#define LONGEST_SILENCE FR_MINUTE

/* ---- Locations ---- */

static fr_bytes bucket_of(const char *location) {
    const char *start = strstr(location, "://") + 3;
    return (fr_bytes){start, strcspn(start, "/")};
}

const char *fr_s3_key(const char *location) {
    fr_bytes bucket = bucket_of(location);
    return bucket.data + bucket.size + (bucket.data[bucket.size] == '/');
}

fr_code fr_s3_check_location(const char *location, fr_error *err) {
    fr_bytes bucket = bucket_of(location);
    if (bucket.size == 0 || strspn(bucket.data, FR_S3_NAME_LETTERS) != bucket.size)
        return fr_fail(err, FR_E_INVALID, "Write it as in s3://bucket/folder.",
                       "'%s' names no bucket", location);
    for (const char *part = bucket.data; part; part = strchr(part, '/')) {
        part += *part == '/';
        size_t size = strcspn(part, "/");
        if (size > 0 && size <= 2 && strspn(part, ".") == size)
            return fr_fail(err, FR_E_INVALID, "S3 has no folders to step out of.",
                           "'%s' has a part that is '.' or '..'", location);
    }
    return FR_OK;
}

static void add_escaped(fr_buffer *out, const char *key) {
    for (; *key; key++) {
        if (*key == '/')
            fr_buffer_char(out, '/');
        else
            fr_buffer_url_part(out, (const char[]){*key, '\0'});
    }
}

void fr_buffer_s3_path(fr_buffer *out, const char *location) {
    fr_buffer_char(out, '/');
    add_escaped(out, bucket_of(location).data);
}

/* ---- Address and headers ---- */

typedef struct exchange {
    fr_s3 *s3;
    const fr_s3_request *request;
    fr_arena *arena;
    const char *host, *path, *url, *body_hash;
} exchange;

static void address(exchange *self) {
    const fr_s3_config *config = &self->s3->config;
    const fr_s3_request *request = self->request;
    fr_bytes bucket = bucket_of(request->location);
    const char *endpoint = config->endpoint;
    if (!endpoint)
        endpoint = fr_arena_printf(self->arena, "https://s3.%s.amazonaws.com%s", config->region,
                                   fr_text_starts(config->region, "cn-") ? ".cn" : "");
    /* Amazon's certificate does not cover a bucket's name that has dots. */
    bool in_path = config->path_style ? fr_name_equal(config->path_style, "true")
                                      : config->endpoint || memchr(bucket.data, '.', bucket.size);
    const char *host = strstr(endpoint, "://") + 3;
    self->host = fr_arena_printf(self->arena, "%.*s%s%.*s", in_path ? 0 : (int)bucket.size,
                                 bucket.data, in_path ? "" : ".", (int)strcspn(host, "/"), host);
    fr_buffer path = {0};
    if (in_path) fr_buffer_printf(&path, "/%.*s", (int)bucket.size, bucket.data);
    fr_buffer_char(&path, '/');
    if (!request->of_bucket) add_escaped(&path, fr_s3_key(request->location));
    self->path = fr_arena_strdup(self->arena, path.data);
    fr_buffer_free(&path);
    self->url = fr_arena_printf(self->arena, "%.*s%s%s%s%s", (int)(host - endpoint), endpoint,
                                self->host, self->path, request->query ? "?" : "",
                                request->query ? request->query : "");
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const fr_option_pair *)a)->key, ((const fr_option_pair *)b)->key);
}

static const char *const *headers_of(const exchange *self) {
    fr_arena *arena = self->arena;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ",
             gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    fr_option_pair extra = self->request->header;
    fr_option_pair pairs[] = {
        {"content-type", self->request->body.data ? "application/octet-stream" : NULL},
        {"host", self->host},
        {"x-amz-content-sha256", self->body_hash},
        {"x-amz-date", stamp},
        {"x-amz-security-token", self->s3->config.session_token},
        {extra.key ? extra.key : "", extra.value},
    };
    qsort(pairs, FR_COUNT(pairs), sizeof *pairs, by_name);
    fr_strings headers = {0};
    const char *names = "", *lines = "";
    for (size_t i = 0; i < FR_COUNT(pairs); i++) {
        if (!pairs[i].value) continue;
        names = fr_arena_printf(arena, "%s%s%s", names, *names ? ";" : "", pairs[i].key);
        lines = fr_arena_printf(arena, "%s%s:%s\n", lines, pairs[i].key, pairs[i].value);
        FR_PUSH(arena, headers, fr_arena_printf(arena, "%s: %s", pairs[i].key, pairs[i].value));
    }
    const fr_s3_signed parts = {
        self->request->method, self->path, self->request->query, stamp, names, lines,
        self->body_hash};
    if (self->s3->config.access_key)
        FR_PUSH(arena, headers, fr_s3_authorization(&self->s3->config, &parts, arena));
    FR_PUSH(arena, headers, "Expect:");
    FR_PUSH(arena, headers, NULL);
    return headers.items;
}

/* ---- Sending ---- */

static char unescape(const char **at) {
    static const char *const names[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    for (size_t i = 0; i < FR_COUNT(names); i++) {
        if (!fr_text_starts(*at, names[i])) continue;
        *at += strlen(names[i]);
        return "&<>\"'"[i];
    }
    if (!fr_text_starts(*at, "&#")) return *(*at)++;
    char *end = NULL;
    bool is_hex = (*at)[2] == 'x';
    long code = strtol(*at + 2 + is_hex, &end, is_hex ? 16 : 10);
    if (*end != ';' || code <= 0 || code >= 0x80) return *(*at)++;
    *at = end + 1;
    return (char)code;
}

const char *fr_xml_next(const char **at, const char *element, fr_arena *arena) {
    const char *start = strstr(*at, fr_arena_printf(arena, "<%s>", element));
    if (!start) return NULL;
    start += strlen(element) + 2;
    const char *end = start + strcspn(start, "<");
    char *text = fr_arena_alloc(arena, (size_t)(end - start) + 1, 1);
    for (char *out = text; start < end;) *out++ = unescape(&start);
    *at = end;
    return text;
}

static const char *reply_field(const exchange *self, const char *element) {
    const char *text =
        fr_xml_next(&(const char *){fr_buffer_str(&self->s3->answer.body)}, element, self->arena);
    return text ? text : "";
}

static fr_code judge(const exchange *self, fr_error *err) {
    int status = self->s3->answer.status;
    /* A copy, or the end of an upload, can fail after its status has been sent. */
    bool failed_late = status == 200 && !fr_text_equal(self->request->method, "GET") &&
                       strstr(fr_buffer_str(&self->s3->answer.body), "<Error>");
    if (status / 100 == 2 && !failed_late) return FR_OK;
    const char *name = reply_field(self, "Code"), *hint = NULL;
    fr_code code = FR_E_INVALID;
    if (failed_late || (status >= 500 && status != 501) || status == 408 || status == 409 ||
        status == 429 || fr_text_equal(name, "RequestTimeout") ||
        fr_text_equal(name, "NoSuchUpload")) {
        code = FR_E_UNAVAILABLE;
    } else if (fr_text_equal(name, "NoSuchBucket")) {
        hint = "Create the bucket, or correct its name.";
    } else if (status == 404 || status == 412) {
        code = status == 404 ? FR_E_NOT_FOUND : FR_E_CONFLICT;
    } else if (status / 100 == 3 || fr_text_equal(name, "AuthorizationHeaderMalformed")) {
        hint = "Set 's3.region', or AWS_REGION, to the bucket's region.";
    } else if (status == 401 || status == 403 || strstr(name, "Token")) {
        code = FR_E_DENIED;
        hint = self->s3->config.access_key
                   ? "Check the access key, its secret and what it may do."
                   : "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a table's 's3.*' keys.";
    }
    fr_error_set(err, code, -1, hint, "S3 answered %d %.60s: %.200s", status, name,
                 reply_field(self, "Message"));
    /* A bucket can be made, and a policy mended, with no change to the table. */
    err->retryable = code != FR_E_NOT_FOUND && code != FR_E_CONFLICT;
    return code;
}

static bool is_stopping(void *context) {
    fr_stop_signal stop = ((exchange *)context)->s3->stop;
    return stop.is_set && stop.is_set(stop.context);
}

static bool save(void *context, fr_bytes piece) {
    return fwrite(piece.data, 1, piece.size, ((exchange *)context)->request->download) ==
           piece.size;
}

static fr_code try_once(exchange *self, fr_error *err) {
    const fr_s3_request *request = self->request;
    if (request->download) {
        rewind(request->download);
        if (ftruncate(fileno(request->download), 0) != 0)
            return fr_fail_file(err, "save", request->location);
    }
    const fr_http_call call = {
        .method = request->method,
        .url = self->url,
        .headers = headers_of(self),
        .body = request->body,
        .longest_silence = LONGEST_SILENCE,
        .most_bytes = FR_STORAGE_MOST_READ,
        .context = self,
        .on_data = request->download ? save : NULL,
        .should_stop = is_stopping,
    };
    if (fr_http_send(self->s3->client, &call, &self->s3->answer, err) == FR_OK)
        return judge(self, err);
    if (request->download && ferror(request->download))
        return fr_fail_file(err, "save", request->location);
    fr_error_hint(err, "Check that it is up, and 's3.endpoint' or AWS_ENDPOINT_URL.");
    return fr_error_context(err, "cannot reach S3 at %s", self->host);
}

fr_code fr_s3_send(fr_s3 *s3, const fr_s3_request *request, fr_error *err) {
    FR_TRY(fr_s3_config_check(&s3->config, err));
    if (!s3->client)
        s3->client = fr_http_client_new(&(fr_http_settings){.ca_file = s3->config.ca_file});
    exchange self = {s3, request, fr_arena_new()};
    address(&self);
    self.body_hash = fr_s3_hash(request->body, self.arena);
    fr_code rc = try_once(&self, err);
    for (int tries = 1; rc == FR_E_UNAVAILABLE && tries < MOST_TRIES && !is_stopping(&self);
         tries++) {
        fr_sleep(FIRST_PAUSE << (tries - 1));
        rc = try_once(&self, err);
    }
    fr_arena_free(self.arena);
    return rc == FR_OK ? FR_OK : fr_error_context(err, "%s", request->location);
}
