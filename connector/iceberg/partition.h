/* Partition specs. A partition is a JSON array of its fields' values. */
#ifndef FR_ICEBERG_PARTITION_H
#define FR_ICEBERG_PARTITION_H

#include "core/buffer.h"
#include "format/avro_schema.h"
#include "iceberg/schema.h"

#define FR_ICE_FIRST_PARTITION_ID 1000

/* The spec that the table declares, over `schema`. The caller frees *out, after a failure too. */
FR_NODISCARD fr_code fr_ice_spec_new(const fr_connector_table *table, const json_t *schema,
                                     json_t **out, fr_error *err);
/* Whether they cut rows the same way. */
bool fr_ice_specs_agree(const json_t *a, const json_t *b);

typedef struct fr_ice_spec_field {
    int transform; /* private */
    size_t column;
    size_t width; /* of a value in a manifest list; 0 for text */
} fr_ice_spec_field;

typedef struct fr_ice_spec {
    int64_t id;
    FR_LIST(fr_ice_spec_field) fields;
    const char *fields_json; /* as a manifest's header has them */
    const char *avro_fields; /* of a manifest's record for a partition */
    fr_avro_schema *avro;    /* set by fr_ice_manifest_prepare; owns `entry_type` */
    const fr_avro_type *entry_type;
    const char *unwritable; /* a transform that cannot be computed here, or NULL */
} fr_ice_spec;

/* All of *out is in `arena`. */
FR_NODISCARD fr_code fr_ice_spec_read(const json_t *spec, const fr_numbered_schema *schema,
                                      fr_arena *arena, fr_ice_spec *out, fr_error *err);
/* Sets `out` to the text of a row's partition. */
FR_NODISCARD fr_code fr_ice_partition_of(const fr_ice_spec *spec, const fr_batch *batch, size_t row,
                                         fr_buffer *out, fr_error *err);
/* What a manifest list says of an array of partitions. The caller frees it. */
json_t *fr_ice_partitions_summary(const fr_ice_spec *spec, const json_t *partitions);

#endif
