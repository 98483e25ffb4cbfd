/* A store with a few tables, views and macros for the binder's tests to query. */
#ifndef FR_TESTS_BINDER_FIXTURE_H
#define FR_TESTS_BINDER_FIXTURE_H

#include "binder/binder.h"
#include "support/store_fixture.h"

typedef struct binder_fixture {
    store_fixture *store;
    fr_bind_context context;
} binder_fixture;

/* t(a, b, c, s, l, ts) and u(a, d, e) have NULLs and repeated keys, and are at version 1. The
 * views are v, over t, and other.w, over v and the clock. The macros are plus(x, y := 1),
 * total(x), biggest(k), which reads u, recent(x), which reads the clock, and the table above(n). */
int binder_setup(void **state);
int binder_teardown(void **state);

/* The result as store_text gives it, sorted. */
const char *binder_rows(binder_fixture *f, const char *select);

#endif
