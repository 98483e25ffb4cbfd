/* A dynamic table's definition in, the plan that keeps it fresh out. */
#ifndef FR_COMPILER_PLAN_H
#define FR_COMPILER_PLAN_H

#include "store/catalog.h"

/* Never changes once made, and borrows nothing from the catalog. */
typedef struct fr_plan fr_plan;

typedef struct fr_plan_input {
    int64_t object_id;    /* a table or dynamic table; views are seen through */
    fr_table *table;      /* its own, or its timeline */
    bool is_looked_up;    /* once for each row, so that it must have caught up before */
    bool passes_removals; /* a row that goes from it can take a row of the result away */
} fr_plan_input;

typedef struct fr_plan_facts {
    fr_fields columns;             /* the visible ones, named as the definition asks */
    FR_LIST(fr_plan_input) inputs; /* each once */
    fr_names reads;                /* for fr_object.reads */
    const char *full_reason;       /* the construct that makes every refresh FULL, or NULL */
    const char *full_hint;
    int32_t full_pos;
    /* Of an incremental plan: a construct that is recomputed as a step of its own, or NULL. */
    const char *partial_reason;
    /* The construct that can take a row back though no input does, or NULL. */
    const char *updates;
    int32_t updates_pos;
    fr_strings notices;
    bool freezes;    /* it has IMMUTABLE WHERE */
    bool uses_clock; /* it may change though no input has */
    /* Equal for two plans only if the state that one wrote is right for the other, given the same
     * input tables: it covers the state's layout and the query's meaning, views and macros too. */
    const char *fingerprint;

    const char *event_column; /* the column that the table's watermark speaks for, or NULL */
    bool event_time_updates;  /* rows can change after they have shown it */
    bool stamped;             /* each row keeps the watermark that its event arrived with */

    /* For comparing the table with its query run again. */
    fr_strings evaluated_once;   /* columns that keep the value they were written with */
    const char *not_comparable;  /* why even the other columns cannot be compared, or NULL */
    const char *order_dependent; /* why a difference need not be a fault, or NULL */
} fr_plan_facts;

/* Binds and compiles `definition->body`, in the definition's dialect, zone and schema, which the
 * caller has set on `conn`. It writes nothing. Columns in the definition rename the query's, and
 * cast those that have a declared_type. err->sql_pos is an offset in the body. */
FR_NODISCARD fr_code fr_plan_make(fr_conn *conn, const fr_catalog *catalog,
                                  const fr_object *definition, fr_plan **out, fr_error *err);
const fr_plan_facts *fr_plan_get_facts(const fr_plan *plan);
/* A relation of those of `rows`, which have the plan's columns, that are (or are not) frozen at
 * `at`. None are at FR_NO_TIME. */
const fr_sql *fr_plan_rows_frozen(const fr_plan *plan, const fr_sql *rows, fr_micros at,
                                  bool frozen);
void fr_plan_free(fr_plan *plan); /* accepts NULL */

#endif
