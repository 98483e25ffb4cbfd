/* A client's settings: a table's options, then the environment, then the usual values. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "storage/s3_request.h"

#define USUAL_PART_SIZE (16 << 20)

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
    const char *host = strstr(text, "://") + 3,
               *end = host + strspn(host, FR_S3_NAME_LETTERS ":[]");
    return end > host && (!*end || fr_text_equal(end, "/"));
}

fr_code fr_s3_config_check(const fr_s3_config *config, fr_error *err) {
    if (config->endpoint && !is_endpoint(config->endpoint))
        return fr_fail(err, FR_E_INVALID, "Write it as in https://s3.example.com:9000.",
                       "the S3 endpoint must be http:// or https://, a host and no more");
    if (config->region && config->region[strspn(config->region, FR_S3_NAME_LETTERS)])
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
