/* Runs one dynamic table's plan: the seam between the scheduler and the compiler. */
#ifndef FR_REFRESH_MAINTAIN_H
#define FR_REFRESH_MAINTAIN_H

#include "store/catalog.h"

/* Never changes once made, and borrows nothing from the catalog. */
typedef struct fr_plan fr_plan;

typedef struct fr_plan_input {
    int64_t object_id; /* a table or dynamic table; views are seen through */
    fr_table *table;
} fr_plan_input;

typedef struct fr_plan_facts {
    fr_fields columns;             /* the visible ones, named as the definition asks */
    FR_LIST(fr_plan_input) inputs; /* each once */
    fr_names reads;                /* for fr_object.reads */
    const char *full_reason;       /* the construct that makes every refresh FULL, or NULL */
    const char *full_hint;
    int32_t full_pos;
    fr_strings notices;
    bool uses_clock; /* it may change though no input has */
    /* Equal for two plans only if the state that one wrote is right for the other, given the same
     * input tables: it covers the state's layout and the query's meaning, views and macros too. */
    const char *fingerprint;
} fr_plan_facts;

/* Binds and compiles `definition->body`, in the definition's dialect, zone and schema, which the
 * caller has set on `conn`. It writes nothing. Columns in the definition rename the query's, and
 * cast those that have a declared_type. err->sql_pos is an offset in the body. */
FR_NODISCARD fr_code fr_plan_make(fr_conn *conn, const fr_catalog *catalog,
                                  const fr_object *definition, fr_plan **out, fr_error *err);
const fr_plan_facts *fr_plan_get_facts(const fr_plan *plan);
void fr_plan_free(fr_plan *plan); /* accepts NULL */

/* Where a plan keeps its rows. */
typedef struct fr_plan_state {
    fr_table *result;
    fr_tables steps;
} fr_plan_state;

/* Makes empty tables for the plan; the caller releases each. If `old_result` is not NULL and can
 * hold the plan's rows, it becomes the result and is not the caller's to release: the rebuild is
 * then written as a difference, and its readers stay incremental. */
FR_NODISCARD fr_code fr_plan_create_state(fr_conn *conn, const fr_plan *plan, fr_table *old_result,
                                          fr_arena *arena, fr_plan_state *out, fr_error *err);

typedef struct fr_input_range {
    fr_point from, to;
} fr_input_range;

typedef struct fr_maintain_job {
    const fr_plan *plan;
    fr_plan_state state;
    const fr_input_range *ranges; /* one for each of the plan's inputs */
    fr_micros last_clock, clock;
    bool rebuild; /* ignore `from`, `last_clock` and what the steps hold; write the difference */
} fr_maintain_job;

typedef struct fr_step_report {
    const char *rule; /* a constant, such as "merge" */
    int64_t rows_read;
    fr_micros duration;
} fr_step_report;

typedef struct fr_maintain_report {
    const char *recomputed; /* why the whole was recomputed though the plan is incremental */
    int64_t rows_read;
    FR_LIST(fr_step_report) steps;
} fr_maintain_report;

/* Takes the state to the ranges' `to`, inside the caller's write to all of its tables. */
FR_NODISCARD fr_code fr_maintain(fr_conn *conn, const fr_maintain_job *job, fr_arena *arena,
                                 fr_maintain_report *report, fr_error *err);

/* The rows of EXPLAIN REFRESH. `last` may be NULL. */
fr_rows fr_plan_explain(const fr_plan *plan, const fr_plan_state *state,
                        const fr_maintain_report *last, fr_arena *arena);

#endif
