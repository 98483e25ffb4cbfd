/* How to reach S3. What is unset comes from the AWS_* variables of the environment. */
#ifndef FR_STORAGE_S3_CONFIG_H
#define FR_STORAGE_S3_CONFIG_H

#include <freshet/options.h>

typedef struct fr_s3_config {
    const char *endpoint, *region, *access_key, *secret_key, *session_token, *ca_file;
    const char *path_style; /* "true" or "false" */
    int64_t part_size;
} fr_s3_config;

#define FR_S3_AT(base, field) .offset = (base) + offsetof(fr_s3_config, field)
/* Entries for the option table of a struct that has an fr_s3_config at offset `base`. Iceberg and
 * Flink's own file system each have their names. */
// clang-format off
#define FR_S3_OPTIONS(base)                                                                        \
    {.name = "s3.endpoint", FR_S3_AT(base, endpoint),                                              \
     .help = "The address of a service other than Amazon's. Unless set, `AWS_ENDPOINT_URL`."},     \
    {.name = "s3.region", FR_S3_AT(base, region),                                                  \
     .help = "The bucket's region. Unless set, `AWS_REGION`, or else us-east-1."},                 \
    {.name = "client.region", FR_S3_AT(base, region), .help = "The same as `s3.region`."},         \
    {.name = "s3.access-key-id", FR_S3_AT(base, access_key),                                       \
     .help = "Unless set, `AWS_ACCESS_KEY_ID`. With neither, requests are not signed."},           \
    {.name = "s3.access-key", FR_S3_AT(base, access_key),                                          \
     .help = "The same as `s3.access-key-id`."},                                                   \
    {.name = "s3.secret-access-key", .flags = FR_OPT_SECRET, FR_S3_AT(base, secret_key),           \
     .help = "That key's secret."},                                                                \
    {.name = "s3.secret-key", .flags = FR_OPT_SECRET, FR_S3_AT(base, secret_key),                  \
     .help = "The same as `s3.secret-access-key`."},                                               \
    {.name = "s3.session-token", .flags = FR_OPT_SECRET, FR_S3_AT(base, session_token),            \
     .help = "The token of a temporary key."},                                                     \
    {.name = "s3.path-style-access", FR_S3_AT(base, path_style),                                   \
     .help = "`true` puts the bucket in the path, and `false` in the host's name. Unless set, it " \
             "is true with an endpoint."},                                                         \
    {.name = "s3.path.style.access", FR_S3_AT(base, path_style),                                   \
     .help = "The same as `s3.path-style-access`."},                                               \
    {.name = "s3.ssl.truststore.location", .flags = FR_OPT_PATH, FR_S3_AT(base, ca_file),          \
     .help = "A PEM file of the authorities to trust. Unless set, `AWS_CA_BUNDLE`."},              \
    {.name = "s3.multipart.part-size-bytes", .type = FR_OPT_BYTES, .fallback = "16MB",             \
     .min = 5 << 20, .max = 1 << 30, FR_S3_AT(base, part_size),                                    \
     .help = "A larger file goes up in parts of this size."}
// clang-format on

/* Checks what an option table cannot. */
FR_NODISCARD fr_code fr_s3_config_check(const fr_s3_config *config, fr_error *err);

#endif
