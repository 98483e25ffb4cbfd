#include "support/binder_fixture.h"

static void put(binder_fixture *f, const fr_object *object) {
    if (object) EXPECT_OK(fr_catalog_put(f->store->conn, object, &unit_error));
    fr_catalog_release(f->context.catalog);
    f->context.catalog = fr_catalog_acquire(f->store->store);
}

static void define(binder_fixture *f, const char *schema, const char *name, const char *text) {
    fr_bind_context context = f->context;
    context.stored = true;
    bool is_macro = text[0] == '(';
    fr_vetted vetted;
    EXPECT_OK((is_macro ? fr_vet_macro : fr_vet_query)(&context, text, &vetted, &unit_error));
    put(f, &(fr_object){.kind = is_macro ? FR_OBJECT_MACRO : FR_OBJECT_VIEW,
                        .schema = schema,
                        .name = name,
                        .engine_sql = vetted.sql,
                        .reads = vetted.reads});
}

static void fill(binder_fixture *f, const char *name, const char *select) {
    store_write(f->store, store_make_table(f->store, name, select), NULL, select);
}

int binder_setup(void **state) {
    store_setup(state);
    store_fixture *store = *state;
    binder_fixture *f = *state = FR_ARENA_NEW(store->arena, binder_fixture);
    *f = (binder_fixture){store, {.conn = store->conn, .arena = store->arena}};
    fill(f, "t",
         "SELECT a, b, c::DECIMAL(6, 2) AS c, {'x': a * 2, 'y': {'z': b}} AS s, l,"
         " TIMESTAMP '2020-01-01' + to_days(coalesce(a, 0)) AS ts FROM (VALUES"
         " (1, 'p', 1.5, [1, 2]), (1, 'q', 2.5, []), (2, 'p', NULL, NULL), (3, NULL, 4, [3, NULL]),"
         " (NULL, 'r', 5, [5])) AS t(a, b, c, l)");
    fill(f, "u",
         "SELECT a::BIGINT AS a, d, e::JSON AS e FROM (VALUES (1, 10, '{\"k\": 1}'),"
         " (3, 30, '[1, 2]'), (3, 31, NULL), (4, NULL, '7'), (NULL, 50, '{}')) AS u(a, d, e)");
    put(f, &(fr_object){.kind = FR_OBJECT_SCHEMA, .schema = "other", .name = "other"});
    define(f, "main", "v", "SELECT a, sum(c) AS total FROM t GROUP BY a");
    define(f, "other", "w", "SELECT * FROM v WHERE now() > '2010-01-01'");
    define(f, "main", "plus", "(x, y := 1) AS x + y");
    define(f, "main", "total", "(x BIGINT) AS sum(x) * 2");
    define(f, "main", "biggest", "(k) AS (SELECT max(d) FROM u WHERE u.a = k)");
    define(f, "main", "recent", "(x) AS x > ago(INTERVAL 1 DAY)");
    define(f, "main", "above", "(n) AS TABLE SELECT a, d FROM u WHERE d > n");
    return 0;
}

int binder_teardown(void **state) {
    binder_fixture *f = *state;
    fr_catalog_release(f->context.catalog);
    *state = f->store;
    return store_teardown(state);
}

const char *binder_rows(binder_fixture *f, const char *select) {
    return store_text(f->store, FR_SQL_NEW(f->store->arena, "FROM (%V) ORDER BY ALL", select));
}
