#include "format/confluent.h"

#include <string.h>

#include "core/text.h"

#define OPTION(option_name, field, option_flags, help_text)                                        \
    {                                                                                              \
        .name = (option_name), .flags = (option_flags),                                            \
        .offset = offsetof(fr_confluent_config, field), .help = (help_text)                        \
    }
const fr_option fr_confluent_options[] = {
    OPTION("url", url, 0,
           "The registry. Required. Of several, with commas, each is tried in turn."),
    OPTION("schema-registry.url", old_url, 0, "The older name of 'url'."),
    OPTION("schema", shared.schema, 0,
           "The schema to write with, in place of one made from the columns. In reading it gives "
           "defaults and aliases for the columns that a writer's "
           "schema lacks. Unless set, the subject's latest version does."),
    OPTION(
        "subject", subject, 0,
        "Where the schema is registered; unless set, TOPIC-value or TOPIC-key. In reading, the "
        "subject whose latest version gives defaults; unless set, that of the message's schema."),
    FR_AVRO_UNIT_OPTION,
    FR_AVRO_MAPPING_OPTION,
    OPTION("basic-auth.user-info", http.user_info, FR_OPT_SECRET,
           "user:password for the registry."),
    OPTION("bearer-auth.token", http.bearer_token, FR_OPT_SECRET, "A token for the registry."),
    OPTION("ssl.truststore.location", http.ca_file, FR_OPT_PATH,
           "A PEM file of the authorities to trust."),
    OPTION("ssl.keystore.location", http.certificate_file, FR_OPT_PATH,
           "Our certificate and its key: a PEM file, or PKCS #12 in *.p12 or *.pfx."),
    OPTION("ssl.keystore.password", http.key_password, FR_OPT_SECRET, "The password of that key."),
    {.name = "ssl.truststore.password",
     .flags = FR_OPT_IGNORED | FR_OPT_SECRET,
     .help = "A PEM file has no password."},
    {.name = "*-auth.credentials-source",
     .flags = FR_OPT_IGNORED,
     .help = "Credentials always come from the table's options."},
    {.name = "properties.*",
     .flags = FR_OPT_IGNORED | FR_OPT_SECRET,
     .help = "It is a setting of the Java client."},
    {0},
};

fr_code fr_confluent_open_registry(const fr_confluent_config *config, const char *prefix,
                                   fr_schema_registry **out, fr_error *err) {
    const char *url = config->url ? config->url : config->old_url;
    if (!url)
        return fr_fail(err, FR_E_INVALID, "For example: http://localhost:8081",
                       "'%surl' is required", prefix);
    const char *files[] = {config->http.ca_file, config->http.certificate_file};
    for (size_t i = 0; i < FR_COUNT(files); i++) {
        if (files[i] && fr_name_equal(strrchr(files[i], '.'), ".jks"))
            return fr_fail(err, FR_E_UNSUPPORTED, "Export it as PEM with `keytool -list -rfc`.",
                           "%s is a Java key store, which is not read", files[i]);
    }
    return fr_schema_registry_open(url, &config->http, out, err);
}
