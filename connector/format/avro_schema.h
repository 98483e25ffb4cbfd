/* Avro schemas, with the logical types, aliases and defaults that decoding depends on. */
#ifndef FR_FORMAT_AVRO_SCHEMA_H
#define FR_FORMAT_AVRO_SCHEMA_H

#include "format/logical.h"
#include "format/targets.h"

#define FR_MOST_SCHEMA_BYTES ((size_t)4 << 20)

typedef enum fr_avro_kind {
    FR_AVRO_NULL,
    FR_AVRO_BOOLEAN,
    FR_AVRO_INT,
    FR_AVRO_LONG,
    FR_AVRO_FLOAT,
    FR_AVRO_DOUBLE,
    FR_AVRO_BYTES,
    FR_AVRO_STRING,
    FR_AVRO_FIXED,
    FR_AVRO_ENUM,
    FR_AVRO_RECORD,
    FR_AVRO_ARRAY,
    FR_AVRO_MAP,
    FR_AVRO_UNION,
} fr_avro_kind;
const char *fr_avro_kind_name(fr_avro_kind kind);

/* A record's field, an enum's symbol, a union's branch, or the item of an array or a map. */
typedef struct fr_avro_member {
    const char *name;
    const struct fr_avro_type *type;
    fr_strings aliases;
    struct json_t *default_value; /* or NULL */
} fr_avro_member;

typedef struct fr_avro_type {
    fr_avro_kind kind;
    fr_logical logical;
    const char *name; /* in full, for a record, an enum or a fixed */
    size_t size;      /* of a fixed */
    fr_avro_member *members;
    size_t count;
} fr_avro_type;

/* Owns types, and knows the named ones among them. */
typedef struct fr_avro_schema fr_avro_schema;
FR_NONNULL fr_avro_schema *fr_avro_schema_new(void);
void fr_avro_schema_free(fr_avro_schema *schema); /* accepts NULL */

/* The text may use the names that earlier calls defined. FR_E_DATA if it is no schema. */
FR_NODISCARD fr_code fr_avro_schema_parse(fr_avro_schema *schema, fr_bytes text,
                                          const fr_avro_type **out, fr_error *err);

/* The record that Flink writes for these columns. */
FR_NODISCARD fr_code fr_avro_type_of_columns(fr_arena *arena, const fr_targets *targets,
                                             const fr_avro_type **out, fr_error *err);
/* Columns that hold the values of a type. */
fr_schema fr_avro_columns_of_type(fr_arena *arena, const fr_avro_type *type);

/* A union's one branch that is not null, or else the type itself. */
const fr_avro_type *fr_avro_without_null(const fr_avro_type *type);
const fr_avro_member *fr_avro_field(const fr_avro_type *record, const char *name); /* or NULL */

#endif
