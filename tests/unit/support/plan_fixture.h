/* A query kept fresh by hand, without the scheduler, so that a test chooses each refresh's clock.
 */
#ifndef FR_TESTS_PLAN_FIXTURE_H
#define FR_TESTS_PLAN_FIXTURE_H

#include "support/store_fixture.h"

#include "refresh/maintain.h"

/* The clock of every first fill: 2026-01-01 00:00:00 UTC. */
#define PLAN_START (INT64_C(1767225600) * FR_SECOND)

typedef struct kept_query {
    store_fixture *f;
    const char *query;
    fr_plan *plan;
    const fr_plan_facts *facts;
    fr_plan_state state;
    fr_input_range *ranges;
    fr_micros clock;
    fr_maintain_report report; /* of the last refresh */
    int64_t added, removed;    /* what that wrote to the result */
} kept_query;

/* A definition with only a query. Tests change it before they compile it. */
fr_object *plan_definition(store_fixture *f, const char *query);
fr_code plan_compile(store_fixture *f, const fr_object *definition, fr_plan **out);

/* Compiles and fills. `old_result` may be NULL. */
kept_query *plan_start_with(store_fixture *f, const fr_object *definition, fr_table *old_result);
kept_query *plan_start(store_fixture *f, const char *query);
void plan_stop(kept_query *kept);

/* Takes it to the inputs' last commits, `elapsed` after its last refresh. */
fr_code plan_try_refresh(kept_query *kept, fr_micros elapsed);
void plan_refresh(kept_query *kept, fr_micros elapsed);

/* Its sorted rows, as "1,a;2,NULL". */
const char *plan_rows(const kept_query *kept);
/* Fails unless it has the rows that DuckDB gives for the query's own text, with now() set. */
void plan_expect_right(const kept_query *kept);
/* One column of EXPLAIN REFRESH, as "additive linear". */
const char *plan_explained(const kept_query *kept, const char *column);

#endif
