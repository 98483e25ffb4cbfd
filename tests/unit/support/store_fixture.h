/* A store in a scratch directory, and short ways to write and read it. */
#ifndef FR_TESTS_STORE_FIXTURE_H
#define FR_TESTS_STORE_FIXTURE_H

#include "support/unit.h"

#include "store/catalog.h"
#include "store/progress.h"

typedef struct store_fixture {
    fr_arena *arena;
    fr_store_config config;
    fr_store *store;
    fr_conn *conn;
} store_fixture;

int store_setup(void **state);
int store_teardown(void **state);
#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, store_setup, store_teardown)

/* Closes and opens the store. Table handles from before are no longer valid. */
void store_reopen(store_fixture *f);

/* Makes a plain table with the columns of `select`, and no rows. */
fr_table *store_make_table(store_fixture *f, const char *name, const char *select);
fr_object *store_object(store_fixture *f, const char *name); /* a copy, or NULL */
void store_set_option(store_fixture *f, const char *name, const char *key, const char *value);

/* One commit: removes the rows where `condition` holds, then adds `select`. Either may be NULL. */
void store_write(store_fixture *f, fr_table *table, const char *condition, const char *select);

/* The result as "1,a;2,NULL". */
const char *store_text(store_fixture *f, const fr_sql *select);
#define EXPECT_ROWS(f, want, ...)                                                                  \
    assert_string_equal(store_text(f, FR_SQL_NEW((f)->arena, __VA_ARGS__)), want)

#endif
