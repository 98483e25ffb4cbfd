#include "core/http_client.h"

#include "core/text.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct fr_http_client {
    CURL *curl;
    fr_arena *arena;
    fr_http_settings settings;
};

typedef struct transfer {
    CURL *curl;
    const fr_http_call *call;
    fr_http_answer *answer;
    bool too_long;
} transfer;

static void start_curl(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

fr_http_client *fr_http_client_new(const fr_http_settings *settings) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    fr_http_client *client = FR_NEW(fr_http_client);
    client->curl = curl_easy_init();
    client->arena = fr_arena_new();
    if (settings) client->settings = *settings;
    fr_http_settings *kept = &client->settings;
    const char **texts[] = {&kept->user_info,        &kept->bearer_token, &kept->ca_file,
                            &kept->certificate_file, &kept->key_file,     &kept->key_password};
    for (size_t i = 0; i < FR_COUNT(texts); i++)
        *texts[i] = fr_arena_strdup(client->arena, *texts[i]);
    if (kept->connect_timeout == 0) kept->connect_timeout = 10 * FR_SECOND;
    return client;
}

const fr_http_settings *fr_http_client_settings(const fr_http_client *client) {
    return &client->settings;
}

void fr_http_client_free(fr_http_client *client) {
    if (!client) return;
    curl_easy_cleanup(client->curl);
    fr_arena_free(client->arena);
    free(client);
}

static int status_of(CURL *curl) {
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static size_t take_data(char *data, size_t one, size_t size, void *context) {
    (void)one;
    transfer *self = context;
    const fr_http_call *call = self->call;
    if (call->on_data && status_of(self->curl) / 100 == 2)
        return call->on_data(call->context, (fr_bytes){data, size}) ? size : 0;
    self->too_long = call->most_bytes > 0 && self->answer->body.size + size > call->most_bytes;
    if (self->too_long) return 0;
    fr_buffer_add(&self->answer->body, data, size);
    return size;
}

static size_t take_header(char *line, size_t one, size_t size, void *context) {
    (void)one;
    static const char name[] = "etag:";
    fr_http_answer *answer = ((transfer *)context)->answer;
    if (size < sizeof name || strncasecmp(line, name, sizeof name - 1) != 0) return size;
    size_t length = 0;
    for (size_t at = sizeof name - 1; at < size && length + 1 < sizeof answer->etag; at++) {
        if (line[at] > ' ') answer->etag[length++] = line[at];
    }
    answer->etag[length] = '\0';
    return size;
}

static size_t give_data(char *buffer, size_t one, size_t size, void *context) {
    (void)one;
    const fr_http_call *call = ((transfer *)context)->call;
    size_t given = call->read_body(call->context, buffer, size);
    return given == SIZE_MAX ? CURL_READFUNC_ABORT : given;
}

static int check_stop(void *context, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
                      curl_off_t up) {
    (void)down_total, (void)down, (void)up_total, (void)up;
    const fr_http_call *call = ((transfer *)context)->call;
    return call->should_stop(call->context);
}

static void apply_settings(CURL *curl, const fr_http_settings *settings) {
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "freshet/" FRESHET_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS,
                     (long)(settings->connect_timeout / FR_MILLISECOND));
    if (settings->user_info) curl_easy_setopt(curl, CURLOPT_USERPWD, settings->user_info);
    if (settings->bearer_token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, settings->bearer_token);
    }
    if (settings->ca_file) curl_easy_setopt(curl, CURLOPT_CAINFO, settings->ca_file);
    if (settings->any_name) {
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    if (!settings->certificate_file) return;
    const char *ending = strrchr(settings->certificate_file, '.');
    if (fr_name_equal(ending, ".p12") || fr_name_equal(ending, ".pfx"))
        curl_easy_setopt(curl, CURLOPT_SSLCERTTYPE, "P12");
    curl_easy_setopt(curl, CURLOPT_SSLCERT, settings->certificate_file);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, settings->key_file);
    curl_easy_setopt(curl, CURLOPT_KEYPASSWD, settings->key_password ? settings->key_password : "");
}

/* Only for such a URL is the proxy set aside, so that `no_proxy` still applies to the others. */
static bool is_loopback(const char *url) {
    CURLU *parts = curl_url();
    char *host = NULL;
    bool loopback = curl_url_set(parts, CURLUPART_URL, url, CURLU_GUESS_SCHEME) == CURLUE_OK &&
                    curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                    (fr_name_equal(host, "localhost") || strcmp(host, "[::1]") == 0 ||
                     (fr_text_starts(host, "127.") && !host[strspn(host, ".0123456789")]));
    curl_free(host);
    curl_url_cleanup(parts);
    return loopback;
}

static void apply_call(transfer *self) {
    CURL *curl = self->curl;
    const fr_http_call *call = self->call;
    curl_easy_setopt(curl, CURLOPT_URL, call->url);
    if (is_loopback(call->url)) curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(call->timeout / FR_MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, self);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, (long)(call->longest_silence > 0));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)(call->longest_silence / FR_SECOND));
    if (call->read_body) {
        curl_easy_setopt(curl, CURLOPT_POST, 1L);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_data);
        curl_easy_setopt(curl, CURLOPT_READDATA, self);
    } else if (call->body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body.data);
    }
    if (call->method) curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    if (call->should_stop) {
        curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
        curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_stop);
        curl_easy_setopt(curl, CURLOPT_XFERINFODATA, self);
    }
}

static fr_code code_of(CURLcode result) {
    switch (result) {
    case CURLE_ABORTED_BY_CALLBACK:
    case CURLE_WRITE_ERROR: return FR_E_CANCELLED;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_FAILED_INIT: return FR_E_INVALID;
    default: return FR_E_UNAVAILABLE;
    }
}

fr_code fr_http_send(fr_http_client *client, const fr_http_call *call, fr_http_answer *answer,
                     fr_error *err) {
    CURL *curl = client->curl;
    if (!curl) return fr_fail(err, FR_E_INTERNAL, NULL, "libcurl did not start");
    const char *token = client->settings.bearer_token;
    if (token && strpbrk(token, "\r\n"))
        return fr_fail(err, FR_E_INVALID, NULL, "the token holds a line break");
    fr_buffer_clear(&answer->body);
    *answer->etag = '\0';
    transfer self = {.curl = curl, .call = call, .answer = answer};
    struct curl_slist *headers = NULL;
    for (const char *const *line = call->headers; line && *line; line++)
        headers = curl_slist_append(headers, *line);
    char detail[CURL_ERROR_SIZE] = "";
    apply_settings(curl, &client->settings);
    apply_call(&self);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);

    CURLcode result = curl_easy_perform(curl);
    curl_off_t retry_seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_seconds);
    answer->retry_after = FR_MIN(FR_MAX(retry_seconds, 0), 86400) * FR_SECOND;
    answer->status = status_of(curl);
    curl_easy_reset(curl); /* keeps the connections */
    curl_slist_free_all(headers);

    if (result == CURLE_OK) return FR_OK;
    if (self.too_long)
        return fr_fail(err, FR_E_LIMIT, NULL, "the reply is longer than %zu bytes",
                       call->most_bytes);
    /* "after 3 ms" differs at every try, and would make one error look new. */
    char *timing = result == CURLE_COULDNT_CONNECT ? strstr(detail, " after ") : NULL;
    if (timing) *timing = '\0';
    return fr_fail(err, code_of(result), NULL, "%s", *detail ? detail : curl_easy_strerror(result));
}

void fr_buffer_url_part(fr_buffer *buffer, const char *text) {
    for (; *text; text++) {
        char lower = (char)(*text | 0x20);
        if ((lower >= 'a' && lower <= 'z') || strchr("0123456789-._~", *text))
            fr_buffer_char(buffer, *text);
        else
            fr_buffer_printf(buffer, "%%%02X", (unsigned char)*text);
    }
}
