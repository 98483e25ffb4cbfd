/* Avro records into columns, by a plan made once for each writer's schema. */
#ifndef FR_FORMAT_AVRO_ROWS_H
#define FR_FORMAT_AVRO_ROWS_H

#include "format/avro_wire.h"
#include "format/json_rows.h"

/* What the Avro formats share. Each one's config starts with this. */
typedef struct fr_avro_config {
    int timestamp_format; /* an index in fr_timestamp_formats */
    const char *schema;
    bool legacy_timestamps;
} fr_avro_config;

#define FR_AVRO_UNIT_OPTION                                                                        \
    {                                                                                              \
        .name = "timestamp-format.standard", .type = FR_OPT_CHOICE, .fallback = "SQL",             \
        .choices = fr_timestamp_formats, .offset = offsetof(fr_avro_config, timestamp_format),     \
        .help = "The unit of a long that has no logical type, and stands for a timestamp."         \
    }
#define FR_AVRO_MAPPING_OPTION                                                                     \
    {                                                                                              \
        .name = "timestamp_mapping.legacy", .type = FR_OPT_BOOL, .fallback = "true",               \
        .offset = offsetof(fr_avro_config, legacy_timestamps),                                     \
        .help = "Whether a schema made from the columns calls a TIMESTAMP `timestamp-millis`, "    \
                "and not `local-timestamp-millis`."                                                \
    }

typedef struct fr_avro_rows {
    fr_arena *arena;
    fr_targets targets;
    fr_text_rules rules;
    fr_avro_schema *given_schema;
    const fr_avro_type *given; /* from the 'schema' option, or NULL */
    fr_json_tape *tape;
    fr_buffer scratch;
} fr_avro_rows;

/* Free `rows` even after a failure. */
FR_NODISCARD fr_code fr_avro_rows_init(fr_avro_rows *rows, const fr_avro_config *config,
                                       const fr_format_setup *setup, const char *usual_prefix,
                                       fr_error *err);
void fr_avro_rows_free(fr_avro_rows *rows);

typedef struct fr_avro_plan fr_avro_plan;

/* Matches the writer's fields to the columns: exactly, else ignoring case, else by an alias in
 * either schema. A column that is left over takes its default from `reader`, which may be NULL; if
 * `reader` has that field but no default for it, this fails with FR_E_DATA. The plan is in `arena`,
 * and borrows both schemas. *complete says whether the writer had every column and field. */
FR_NODISCARD fr_code fr_avro_plan_make(const fr_avro_rows *rows, const fr_avro_type *writer,
                                       const fr_avro_type *reader, fr_arena *arena,
                                       const fr_avro_plan **out, bool *complete, fr_error *err);
FR_NODISCARD fr_code fr_avro_rows_fill(fr_avro_rows *rows, const fr_avro_plan *plan,
                                       fr_avro_cursor *cursor, fr_batch *batch, size_t row,
                                       fr_error *err);

#endif
