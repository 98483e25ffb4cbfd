/* Manifests, and the lists of them that make snapshots. Both are Avro. */
#ifndef FR_ICEBERG_MANIFEST_H
#define FR_ICEBERG_MANIFEST_H

#include "iceberg/table.h"

/* Lets files of that spec be added. */
FR_NODISCARD fr_code fr_ice_manifest_prepare(fr_ice_table *table, fr_ice_spec *spec, fr_error *err);
/* Adds a snapshot's manifests and files to the table. */
FR_NODISCARD fr_code fr_ice_manifests_load(fr_ice_table *table, const json_t *snapshot,
                                           fr_error *err);
/* Adds the file that a manifest's `data_file` describes to the table. */
FR_NODISCARD fr_code fr_ice_file_add(fr_ice_table *table, const fr_ice_spec *spec,
                                     const json_t *record, fr_ice_file **out, fr_error *err);

/* Adds to the set `found` the location of each file that a snapshot needs. A manifest that is in
 * `found` or `known` is not read, and what is in `known` is not added. */
FR_NODISCARD fr_code fr_ice_snapshot_files(const fr_ice_table *table, const json_t *snapshot,
                                           const json_t *known, json_t *found, fr_error *err);

/* The snapshot that is being made. */
typedef struct fr_ice_draft {
    int64_t id, sequence;
} fr_ice_draft;

/* Writes a manifest of files of one content and spec, each as added, existing or deleted. *out is
 * the caller's, and is set on success. */
FR_NODISCARD fr_code fr_ice_manifest_write(const fr_ice_table *table, fr_ice_draft draft,
                                           fr_ice_file *const *files, size_t count,
                                           fr_ice_manifest **out, fr_error *err);
FR_NODISCARD fr_code fr_ice_manifest_list_write(const fr_ice_table *table, fr_ice_draft draft,
                                                const json_t *entries, const char *location,
                                                fr_error *err);

#endif
