/* One table in a catalog, which holds its metadata and swaps that atomically.
 *
 * A change is a JSON array of the REST protocol's updates, whichever the catalog. Each call that
 * works replaces `metadata`. */
#ifndef FR_ICEBERG_CATALOG_H
#define FR_ICEBERG_CATALOG_H

#include "iceberg/config.h"
#include "iceberg/tree.h"

typedef struct fr_ice_catalog fr_ice_catalog;
struct fr_ice_catalog {
    json_t *metadata;
    fr_storage *storage; /* reaches the table's files; any call may replace it */

    /* FR_E_NOT_FOUND if there is no such table. */
    fr_code (*load)(fr_ice_catalog *catalog, fr_error *err);
    /* From a "schema", a "partition-spec" and "properties". FR_E_CONFLICT if it exists. */
    fr_code (*create)(fr_ice_catalog *catalog, json_t *request, fr_error *err);
    /* FR_E_CONFLICT if the table is no longer as `metadata` has it. After any other failure the
     * change may have been made, or may yet be. */
    fr_code (*commit)(fr_ice_catalog *catalog, json_t *updates, fr_error *err);
    void (*close)(fr_ice_catalog *catalog);
};

/* Each borrows `setup`, and uses neither the disk nor the network yet. */
fr_ice_catalog *fr_ice_hadoop_catalog(const fr_sink_setup *setup, fr_stop_signal stop);
fr_ice_catalog *fr_ice_rest_catalog(const fr_sink_setup *setup, fr_stop_signal stop);

#endif
