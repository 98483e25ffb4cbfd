/* A table's metadata file, as a JSON tree. What is returned is borrowed from it, unless said. */
#ifndef FR_ICEBERG_METADATA_H
#define FR_ICEBERG_METADATA_H

#include "iceberg/tree.h"

#define FR_ICE_NO_SNAPSHOT (-1)
#define FR_ICE_OLD_VERSIONS "write.metadata.previous-versions-max"
#define FR_ICE_DELETES_OLD_VERSIONS "write.metadata.delete-after-commit.enabled"

/* Each may be NULL. */
json_t *fr_ice_current_schema(const json_t *metadata);
json_t *fr_ice_spec_by_id(const json_t *metadata, int64_t id);
json_t *fr_ice_snapshot_by_id(const json_t *metadata, int64_t id);
json_t *fr_ice_current_snapshot(const json_t *metadata);
/* NULL too for a parent that is not older, so that a walk always ends. */
json_t *fr_ice_parent(const json_t *metadata, const json_t *snapshot);
const char *fr_ice_property(const json_t *metadata, const char *name);

int64_t fr_ice_current_snapshot_id(const json_t *metadata);
int64_t fr_ice_number_property(const json_t *metadata, const char *name, int64_t otherwise);
/* Now, in milliseconds; but not before the last change, whose clock may have been ahead. */
int64_t fr_ice_next_time(const json_t *metadata);

/* For a catalog that has no server to do these. The caller frees what they return. */
json_t *fr_ice_metadata_new(const json_t *request, const char *location);
json_t *fr_ice_metadata_updated(const json_t *metadata, const char *file, const json_t *updates);

#endif
