/* A connector table's WITH (…), shared out among the table itself, its connector and its formats.
 */
#ifndef FR_CONNECT_TABLE_OPTIONS_H
#define FR_CONNECT_TABLE_OPTIONS_H

#include "connect/registry.h"
#include "connect/validation.h"

#define FR_OPTION_IDLE_TIMEOUT "scan.watermark.idle-timeout"
#define FR_OPTION_ALIGNMENT_GROUP "scan.watermark.alignment.group"

typedef struct fr_format_choice {
    const fr_format *format; /* NULL if the table has none */
    const void *config;
    const char *prefix; /* of its options, such as "key.json." */
} fr_format_choice;

typedef struct fr_table_options {
    const fr_connector *connector;
    const void *connector_config;
    fr_format_choice value, key;

    int on_error; /* FR_ON_ERROR_… */
    fr_micros dead_letter_retention;
    fr_micros idle_timeout, most_drift;
    const char *alignment_group;
    fr_option_list key_fields;
    const char *key_prefix;
    int value_fields;           /* FR_VALUE_FIELDS_… */
    const char *read_elsewhere; /* where options go that are read before these, or by others */
} fr_table_options;
enum { FR_ON_ERROR_DEAD_LETTER, FR_ON_ERROR_FAIL };
enum { FR_VALUE_FIELDS_ALL, FR_VALUE_FIELDS_EXCEPT_KEY };

/* How a connector carries rows, in any of its roles. */
typedef struct fr_carriage {
    bool messages, files; /* either needs a format */
    bool keys;            /* messages have keys */
    bool keyed;           /* the key is the PRIMARY KEY, and no value means a delete */
    bool partitions;      /* it has no format, and yet heeds PARTITIONED BY */
} fr_carriage;
fr_carriage fr_connector_carriage(const fr_connector *connector);

/* The options that the agent reads for a table of this connector. Ends with NULL. */
const fr_option *const *fr_common_options(const fr_connector *connector, fr_arena *arena);

/* Fills `out`, in `arena`, and the results in `validation`. */
FR_NODISCARD fr_code fr_table_options_parse(const fr_settings *given, fr_arena *arena,
                                            fr_table_options *out, fr_validation *validation,
                                            fr_error *err);
/* The entry that `key` takes among a table's options, or NULL. */
const fr_option *fr_table_option_find(const fr_settings *given, const char *key);
/* Needs neither the connector nor the secrets. */
fr_micros fr_dead_letter_retention(const fr_object *object);

#endif
