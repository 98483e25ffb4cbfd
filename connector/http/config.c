#include "http/config.h"

#include <ctype.h>
#include <string.h>

#include "core/options.h"
#include "core/text.h"

#define AT(field) .offset = offsetof(fr_webhook_config, field)

const char *const fr_webhook_methods[] = {"POST", "PUT", "PATCH", NULL};
static const char *const bodies[] = {"batch", "lines", "single", NULL};

const fr_option fr_webhook_options[] = {
    {.name = "url",
     .flags = FR_OPT_REQUIRED | FR_OPT_SECRET,
     AT(url),
     .help =
         "Where requests go. It is kept secret, since a webhook's address often is its password."},
    {.name = "method",
     .type = FR_OPT_CHOICE,
     .choices = fr_webhook_methods,
     .fallback = "POST",
     AT(method),
     .help = "The requests' method."},
    {.name = FR_HEADER_PREFIX "*",
     .type = FR_OPT_PAIRS,
     .flags = FR_OPT_SECRET,
     AT(headers),
     .help = "A header of every request, as in `headers.Authorization`."},
    {.name = "ssl.truststore.location",
     .flags = FR_OPT_PATH,
     AT(client.ca_file),
     .help = "A PEM file of the authorities to trust, in place of the machine's."},
    {.name = "ssl.keystore.location",
     .flags = FR_OPT_PATH,
     AT(client.certificate_file),
     .help = "Our certificate and its key: a PEM file, or PKCS #12 in *.p12 or *.pfx."},
    {.name = "ssl.keystore.password",
     .flags = FR_OPT_SECRET,
     AT(client.key_password),
     .help = "The password of that key."},
    {.name = "sink.body",
     .type = FR_OPT_CHOICE,
     .choices = bodies,
     .fallback = "batch",
     AT(body),
     .help = "`batch` is a JSON array, or lines of CSV or raw text; `lines` is lines of JSON too; "
             "`single` is one message, as Avro always is."},
    {.name = "sink.batch.max-rows",
     .type = FR_OPT_INT,
     .fallback = "500",
     .min = 1,
     .max = 10000000,
     AT(most_rows),
     .help = "The most rows in a request."},
    {.name = "sink.batch.max-size",
     .type = FR_OPT_BYTES,
     .fallback = "1MB",
     .min = 1,
     .max = INT64_C(1) << 30,
     AT(most_bytes),
     .help = "The longest body, unless one row is longer."},
    {.name = "sink.timeout",
     .type = FR_OPT_DURATION,
     .fallback = "30 s",
     .min = FR_MILLISECOND,
     .max = FR_HOUR,
     AT(timeout),
     .help = "How long to wait for a reply."},
    {.name = "sink.max-retries",
     .type = FR_OPT_INT,
     .fallback = "5",
     .max = 1000000,
     AT(most_retries),
     .help = "How often a request is repeated before the job shows the failure. The job keeps "
             "trying after that."},
    {.name = "sink.ignore-status",
     .type = FR_OPT_LIST,
     AT(ignored_statuses),
     .help = "Statuses besides 2xx that count as delivered, with `;` between them."},
    {0},
};

fr_body_layout fr_webhook_layout(const fr_sink_setup *setup) {
    const fr_webhook_config *config = setup->table->config;
    const char *format = fr_sink_format_name(setup->host);
    bool is_json = fr_option_matches("*json", format);
    fr_body_layout layout = {"application/octet-stream", "", NULL, ""};
    if (is_json) layout.content_type = "application/json";
    if (fr_text_equal(format, "csv")) layout.content_type = "text/csv; charset=utf-8";
    if (config->body == FR_BODY_SINGLE) return layout;
    if (is_json && config->body == FR_BODY_BATCH)
        return (fr_body_layout){"application/json", "[", ",", "]"};
    if (is_json) layout.content_type = "application/x-ndjson";
    if (is_json || fr_text_equal(format, "csv") || fr_text_equal(format, "raw"))
        layout.between = layout.end = "\n";
    return layout;
}

static bool has_control(const char *text) {
    for (; *text; text++) {
        if (iscntrl((unsigned char)*text) && *text != '\t') return true;
    }
    return false;
}

static fr_code check_header(fr_option_pair header, fr_error *err) {
    static const char *const ours[] = {"Idempotency-Key", "Content-Length", "Transfer-Encoding",
                                       "Content-Encoding"};
    const char *name = header.key + strlen(FR_HEADER_PREFIX), *at = name;
    while (*at && (isalnum((unsigned char)*at) || strchr("!#$%&'*+-.^_`|~", *at))) at++;
    if (*at || !*name)
        return fr_fail(err, FR_E_INVALID, "Write it as in 'headers.X-Api-Key'.",
                       "'%s' cannot name a header", name);
    for (size_t i = 0; i < FR_COUNT(ours); i++) {
        if (fr_name_equal(name, ours[i]))
            return fr_fail(err, FR_E_INVALID, "Remove it.", "only the sink sets the header %s",
                           ours[i]);
    }
    if (!has_control(header.value)) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "If it comes from a file, look at the file's end.",
                   "the value of header %s holds a line break or another control character", name);
}

fr_code fr_webhook_check(const fr_sink_setup *setup, fr_check_host *host, fr_error *err) {
    const fr_webhook_config *config = setup->table->config;
    fr_check_blame(host, "url");
    if ((!fr_option_matches("http://*", config->url) &&
         !fr_option_matches("https://*", config->url)) ||
        has_control(config->url) || strchr(config->url, ' ')) {
        return fr_fail(err, FR_E_INVALID, "For example: https://example.com/events",
                       "option 'url' must start with http:// or https://, and hold no spaces");
    }
    for (size_t i = 0; i < config->headers.count; i++) {
        fr_check_blame(host, config->headers.items[i].key);
        FR_TRY(check_header(config->headers.items[i], err));
    }
    fr_check_blame(host, "sink.ignore-status");
    for (size_t i = 0; i < config->ignored_statuses.count; i++) {
        const char *text = config->ignored_statuses.items[i];
        int64_t status = 0;
        if (fr_parse_int(text, &status) && status >= 200 && status <= 599) continue;
        return fr_fail(err, FR_E_INVALID, "Write them as in '409;422'.",
                       "'%s' is not an HTTP status", text);
    }
    return FR_OK;
}
