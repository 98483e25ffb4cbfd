/* Where a connector table's columns lie: in its batches, and in its messages' keys and values. */
#ifndef FR_CONNECT_LAYOUT_H
#define FR_CONNECT_LAYOUT_H

#include "connect/table_options.h"

typedef struct fr_layout {
    const fr_object *object;
    const fr_table_options *options;
    fr_carriage carriage;
    fr_arena *arena;
    fr_validation *validation;

    fr_connector_table table;
    FR_LIST(fr_data_type) types; /* of the batches */
    FR_LIST(fr_format_column) value, key;
    fr_indexes partition_columns, key_columns; /* of PARTITIONED BY and the PRIMARY KEY */
} fr_layout;

/* Lays out the plain columns. Borrows all that it is given. */
FR_NODISCARD fr_code fr_layout_start(fr_layout *layout, const fr_object *object,
                                     const fr_table_options *options, fr_arena *arena,
                                     fr_validation *validation, fr_error *err);
/* Adds a column to the batches only. */
FR_NODISCARD fr_code fr_layout_add(fr_layout *layout, const fr_column *column, fr_error *err);
/* After the last column. Each setup has the batches' schema. */
fr_connector_table fr_layout_finish(fr_layout *layout, fr_format_setup *value,
                                    fr_format_setup *key);

bool fr_in_primary_key(const fr_object *object, const char *name);
/* NULL if a column of `type` can hold the metadata; otherwise the type that can. */
const char *fr_metadata_better_type(fr_metadata_kind kind, const fr_data_type *type);

#endif
