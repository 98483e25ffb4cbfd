/* A sink table's definition, worked out. No network; any thread. */
#ifndef FR_CONNECT_SINK_PLAN_H
#define FR_CONNECT_SINK_PLAN_H

#include "connect/layout.h"

typedef struct fr_sink_plan {
    const fr_object *object;
    fr_table_options options;
    const fr_sink *sink;
    fr_connector_table table;
    fr_sink_input input;

    /* Of the batches, under the columns' own names: the plain columns, then the METADATA ones that
     * are not VIRTUAL. */
    fr_schema schema;
    fr_format_setup value_setup, key_setup;
    const size_t *metadata_columns; /* as in fr_sink_setup */
} fr_sink_plan;

/* Checks all of the definition, its paths too. Borrows `object`, which has its secrets in clear and
 * needs no `table` or id; the rest of *out is in `arena`. */
FR_NODISCARD fr_code fr_sink_plan_make(const fr_object *object, fr_arena *arena, fr_sink_plan *out,
                                       fr_validation *validation, fr_error *err);

/* The part of a sink's setup that the definition gives. It points into `plan`. */
fr_sink_setup fr_sink_plan_setup(const fr_sink_plan *plan);

/* For a plan that takes only appends: what to change in the table so that it takes updates. */
const char *fr_sink_plan_mend(const fr_sink_plan *plan);

#endif
