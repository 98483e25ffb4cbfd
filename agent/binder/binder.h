/* A user's SQL in; SQL that is safe to run, or algebra, out. Every err->sql_pos is a byte offset
 * in the `text` that was given, and every result lives in the context's arena. */
#ifndef FR_BINDER_BINDER_H
#define FR_BINDER_BINDER_H

#include "binder/algebra.h"
#include "language/dialect.h"
#include "language/splice.h"
#include "store/progress.h"

/* How a client's transaction sees a table. */
typedef struct fr_pin {
    const fr_table *table;
    int64_t version;    /* -1 for the present */
    const fr_sql *rows; /* if not NULL, a relation that stands in for the table */
} fr_pin;

/* A past state to read. The SQL made for it is right in any transaction that holds the versions. */
typedef struct fr_moment {
    fr_cursors cursors;   /* other tables are read as they are */
    FR_LIST(fr_pin) pins; /* in place of cursors; the last for a table counts */
    fr_micros clock;      /* 0 leaves the clock running */
} fr_moment;

typedef struct fr_bind_context {
    fr_conn *conn; /* already set to `schema` and the time zone */
    const fr_catalog *catalog;
    fr_arena *arena;
    const char *schema;  /* where bare names are looked up before the default one; may be NULL */
    const char *dialect; /* may be NULL */
    /* What an expression's names refer to, for a dialect to learn their types: either of these. */
    fr_columns row_columns;
    const char *row_source; /* a vetted FROM clause */
    /* The SQL goes into the catalog, as a view, a macro or a column's expression: names get their
     * schemas, and what would go stale (AS OF, parameters) is refused. */
    bool stored;
    bool in_batch;        /* the inputs count as whole, so the dialect closes no window */
    bool without_history; /* a trial on empty tables: any version that is asked for is the latest */
    bool marks_calls;     /* see dialect/mark.h */
    const fr_moment *moment; /* followed through views and macros; may be NULL */
    fr_strings parameters;   /* vetted SQL for each ? or $n, in order */
} fr_bind_context;

typedef struct fr_vetted {
    const char *sql; /* DuckDB's SQL, with no comment or semicolon, so it can go inside other SQL */
    fr_names reads;  /* the tables, views and macros that it names itself, each once */
    fr_objects tables; /* the tables and dynamic tables that it reads, through views and macros */
    fr_objects looked_up; /* those left out of `tables` since only their connectors are asked */
    fr_strings notices;
    unsigned facts;      /* FR_FACT_VOLATILE, _CLOCK and _SUBQUERY, through views and macros */
    bool has_aggregate;  /* or a window function or UNNEST, outside any subquery */
    fr_position_map map; /* from `sql` back to the text */
} fr_vetted;

/* Vetting rewrites dialect syntax, finds each table and function, and refuses all that could reach
 * files, settings or the store's own tables. It does not look at columns: the engine does that
 * when the SQL runs or is described, and fr_vetted_explain makes its complaint the user's. */

/* One SELECT, VALUES, FROM, WITH, DESCRIBE, SUMMARIZE, PIVOT or UNPIVOT. If its meaning depends on
 * watermarks or on when rows arrived, its SQL is printed from its algebra, unless it is `stored`.
 */
FR_NODISCARD fr_code fr_vet_query(const fr_bind_context *context, const char *text, fr_vetted *out,
                                  fr_error *err);
/* One expression. Its SQL comes in brackets. */
FR_NODISCARD fr_code fr_vet_expression(const fr_bind_context *context, const char *text,
                                       fr_vetted *out, fr_error *err);
/* What follows a macro's name: `(a, b INT, c := 1) AS expression` or `(a) AS TABLE query`. */
FR_NODISCARD fr_code fr_vet_macro(const fr_bind_context *context, const char *text, fr_vetted *out,
                                  fr_error *err);
/* For an error from running SQL that had `vetted->sql` at `offset`: moves its position to the
 * user's text (-1 if it lies outside), and words it for the user. Returns its code. */
fr_code fr_vetted_explain(const fr_vetted *vetted, size_t offset, fr_error *err);

/* A notice that names what in a query, which is read in the default dialect, would mean something
 * else in `dialect`; or NULL. */
const char *fr_clash_notice(const fr_bind_context *context, const char *query, fr_dialect dialect);

/* A column's type as written, such as ARRAY<ROW<at TIMESTAMP_LTZ(3) NOT NULL>>, as DuckDB writes
 * it. language/type_name.h finds where one ends. */
FR_NODISCARD fr_code fr_bind_type(fr_conn *conn, const char *text, fr_arena *arena,
                                  const char **out, fr_error *err);
/* A macro may not take such a name, or stored plans would change their meaning. */
bool fr_function_is_built_in(const char *name);

typedef struct fr_bound_query {
    fr_vetted vetted;
    fr_algebra *algebra;
    fr_rel *root;     /* borrows nothing from the catalog; its columns are those of `fields` */
    fr_fields fields; /* as DuckDB names and types the user's own query; names may repeat */
} fr_bound_query;

/* Vets a dynamic table's query and resolves it. A valid query that we do not understand in full
 * still binds, with FR_REL_OPAQUE for that part or for the whole. */
FR_NODISCARD fr_code fr_bind_query(const fr_bind_context *context, const char *text,
                                   fr_bound_query *out, fr_error *err);

#endif
