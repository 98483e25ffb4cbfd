#include "storage/s3_request.h"

#include <ctype.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/file_writer.h"
#include "core/text.h"
#include "storage/backend.h"

#define USUAL_PART_SIZE (16 << 20)
#define MOST_TRIES 5
#define FIRST_PAUSE (100 * FR_MILLISECOND)
#define LONGEST_SILENCE FR_MINUTE
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"

/* ---- Settings and locations ---- */

static const char *setting(fr_s3 *s3, const char *given, const char *variable, const char *other) {
    const char *choices[] = {given, getenv(variable), other ? getenv(other) : NULL};
    for (size_t i = 0; i < FR_COUNT(choices); i++) {
        if (choices[i] && *choices[i]) return fr_arena_strdup(s3->arena, choices[i]);
    }
    return NULL;
}

void fr_s3_init(fr_s3 *s3, const fr_s3_config *given, fr_stop_signal stop) {
    *s3 = (fr_s3){fr_arena_new(), .stop = stop};
    fr_s3_config *config = &s3->config;
    config->endpoint = setting(s3, given->endpoint, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    config->region = setting(s3, given->region, "AWS_REGION", "AWS_DEFAULT_REGION");
    if (!config->region) config->region = "us-east-1";
    config->ca_file = setting(s3, given->ca_file, "AWS_CA_BUNDLE", NULL);
    config->path_style = fr_arena_strdup(s3->arena, given->path_style);
    config->part_size = given->part_size ? given->part_size : USUAL_PART_SIZE;
    /* A key's three parts come from one place. */
    if (given->access_key) {
        config->access_key = fr_arena_strdup(s3->arena, given->access_key);
        config->secret_key = fr_arena_strdup(s3->arena, given->secret_key);
        config->session_token = fr_arena_strdup(s3->arena, given->session_token);
    } else {
        config->access_key = setting(s3, NULL, "AWS_ACCESS_KEY_ID", NULL);
        config->secret_key = setting(s3, NULL, "AWS_SECRET_ACCESS_KEY", NULL);
        config->session_token = setting(s3, NULL, "AWS_SESSION_TOKEN", NULL);
    }
}

void fr_s3_free(fr_s3 *s3) {
    fr_http_client_free(s3->client);
    fr_buffer_free(&s3->answer.body);
    fr_arena_free(s3->arena);
}

static bool is_one_word(const char *text) {
    while (text && isgraph((unsigned char)*text)) text++;
    return !text || !*text;
}

static bool is_endpoint(const char *text) {
    if (!fr_text_starts(text, "http://") && !fr_text_starts(text, "https://")) return false;
    const char *host = strstr(text, "://") + 3, *end = host + strspn(host, NAME_LETTERS ":[]");
    return end > host && (!*end || fr_text_equal(end, "/"));
}

fr_code fr_s3_config_check(const fr_s3_config *config, fr_error *err) {
    if (config->endpoint && !is_endpoint(config->endpoint))
        return fr_fail(err, FR_E_INVALID, "Write it as in https://s3.example.com:9000.",
                       "the S3 endpoint must be http:// or https://, a host and no more");
    if (config->region && config->region[strspn(config->region, NAME_LETTERS)])
        return fr_fail(err, FR_E_INVALID, "Write it as in eu-west-1.", "'%s' is not an S3 region",
                       config->region);
    if (!config->access_key != !config->secret_key)
        return fr_fail(err, FR_E_INVALID, "Give both, or neither.",
                       "an S3 access key needs its id and its secret");
    if (!is_one_word(config->access_key) || !is_one_word(config->session_token))
        return fr_fail(err, FR_E_INVALID, "If it comes from a file, look at the file's end.",
                       "the S3 access key or session token holds a space or a line break");
    const char *style = config->path_style;
    if (!style || fr_name_equal(style, "true") || fr_name_equal(style, "false")) return FR_OK;
    return fr_fail(err, FR_E_INVALID, NULL, "'s3.path-style-access' must be true or false");
}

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
    if (bucket.size == 0 || strspn(bucket.data, NAME_LETTERS) != bucket.size)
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

/* ---- Signing ---- */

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

static const char *in_hex(const unsigned char *digest, fr_arena *arena) {
    char *text = fr_arena_alloc(arena, 2 * SHA256_DIGEST_LENGTH + 1, 1);
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++) snprintf(text + 2 * i, 3, "%02x", digest[i]);
    return text;
}

static const char *hash_of(fr_bytes bytes, fr_arena *arena) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    return in_hex(SHA256((const unsigned char *)bytes.data, bytes.size, digest), arena);
}

/* `names` and `lines` are those of the signed headers. */
static const char *authorization(const exchange *self, const char *time, const char *names,
                                 const char *lines) {
    const fr_s3_config *config = &self->s3->config;
    const fr_s3_request *request = self->request;
    fr_arena *arena = self->arena;
    const char *canonical =
        fr_arena_printf(arena, "%s\n%s\n%s\n%s\n%s\n%s", request->method, self->path,
                        request->query ? request->query : "", lines, names, self->body_hash);
    const char *day = fr_arena_copy(arena, time, strlen("20260102"));
    const char *scope = fr_arena_printf(arena, "%s/%s/s3/aws4_request", day, config->region);
    const char *chain[] = {
        day, config->region, "s3", "aws4_request",
        fr_arena_printf(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope,
                        hash_of((fr_bytes){canonical, strlen(canonical)}, arena))};
    const char *secret = fr_arena_printf(arena, "AWS4%s", config->secret_key);
    fr_bytes key = {secret, strlen(secret)};
    unsigned char digests[FR_COUNT(chain)][SHA256_DIGEST_LENGTH];
    for (size_t i = 0; i < FR_COUNT(chain); i++) {
        HMAC(EVP_sha256(), key.data, (int)key.size, (const unsigned char *)chain[i],
             strlen(chain[i]), digests[i], NULL);
        key = (fr_bytes){(const char *)digests[i], SHA256_DIGEST_LENGTH};
    }
    return fr_arena_printf(
        arena, "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
        config->access_key, scope, names, in_hex(digests[FR_COUNT(chain) - 1], arena));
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
    if (self->s3->config.access_key)
        FR_PUSH(arena, headers, authorization(self, stamp, names, lines));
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
    self.body_hash = hash_of(request->body, self.arena);
    fr_code rc = try_once(&self, err);
    for (int tries = 1; rc == FR_E_UNAVAILABLE && tries < MOST_TRIES && !is_stopping(&self);
         tries++) {
        fr_sleep(FIRST_PAUSE << (tries - 1));
        rc = try_once(&self, err);
    }
    fr_arena_free(self.arena);
    return rc == FR_OK ? FR_OK : fr_error_context(err, "%s", request->location);
}
