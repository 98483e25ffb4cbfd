/* How far a writer has come, as the Iceberg table records it: in the summary of each snapshot that
 * the writer makes, and in a property, which outlasts them. */
#ifndef FR_ICEBERG_MARKER_H
#define FR_ICEBERG_MARKER_H

#include "iceberg/table.h"

/* Sets the table's `cursor`, and tells the host. FR_E_GAP if it has been lost or rolled back. */
FR_NODISCARD fr_code fr_ice_marker_recover(fr_ice_table *table, fr_error *err);
/* FR_E_GAP unless the writer may do without a marker. */
FR_NODISCARD fr_code fr_ice_marker_excuse(const fr_ice_table *table, fr_error *err);
/* Whether the latest metadata still has the table's `cursor`. */
bool fr_ice_marker_stands(const fr_ice_table *table);
/* Adds it to a commit. */
void fr_ice_marker_write(const fr_ice_table *table, const char *cursor, json_t *summary,
                         json_t *updates);

#endif
