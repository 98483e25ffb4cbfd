/* The catalog: every named thing, as its user defined it. A catalog is a snapshot that never
 * changes, so threads share it freely. */
#ifndef FR_STORE_CATALOG_H
#define FR_STORE_CATALOG_H

#include "store/table.h"

typedef enum fr_object_kind {
    FR_OBJECT_SCHEMA,
    FR_OBJECT_TABLE, /* plain, or raw if it has a 'connector' option */
    FR_OBJECT_DYNAMIC_TABLE,
    FR_OBJECT_VIEW,
    FR_OBJECT_MACRO,
    FR_OBJECT_TASK,
    FR_OBJECT_JOB,        /* see job.h */
    FR_OBJECT_CONNECTION, /* `options` for the external tables that name it */
} fr_object_kind;

typedef struct fr_column {
    const char *name;
    const char *type;          /* as DuckDB writes it */
    const char *declared_type; /* as the user wrote it, such as TIMESTAMP(3); may be NULL */
    const char *comment;
    const char *default_sql;  /* vetted DuckDB SQL, or NULL */
    const char *computed_sql; /* vetted DuckDB SQL over the other columns; stored when written */
    const char *metadata_key; /* the connector's, or NULL */
    bool is_virtual, not_null;
    bool inferred; /* a dynamic table's: named by its query, not by a column list */
} fr_column;
typedef FR_LIST(fr_column) fr_columns;

typedef struct fr_setting {
    const char *key, *value;
} fr_setting;
typedef FR_LIST(fr_setting) fr_settings;
const char *fr_settings_get(const fr_settings *settings, const char *key); /* or NULL */
/* Leaves lists that share its items alone. A NULL `value` removes the key. */
void fr_settings_set(fr_arena *arena, fr_settings *settings, const char *key, const char *value);

/* Keys of a table's `properties`. A dynamic table can have only the first. */
#define FR_PROPERTY_WATERMARK_COLUMN "watermark.column"
#define FR_PROPERTY_WATERMARK_SQL "watermark.sql" /* vetted DuckDB SQL over the columns */

typedef struct fr_schedule {
    enum {
        FR_SCHEDULE_MANUAL,
        FR_SCHEDULE_LAG,        /* at most `period` stale */
        FR_SCHEDULE_DOWNSTREAM, /* as often as its readers need */
        FR_SCHEDULE_INTERVAL,   /* every `period`; with a period of 0, once at `start_at` */
        FR_SCHEDULE_CRON,       /* tasks only */
    } kind;
    fr_micros period;
    fr_micros start_at; /* or 0 */
    const char *cron;
    const char *pool; /* VCLUSTER or WAREHOUSE; NULL is "default" */
    enum { FR_MODE_AUTO, FR_MODE_INCREMENTAL, FR_MODE_FULL } mode;
    bool initialize_on_schedule;
} fr_schedule;

typedef struct fr_name {
    const char *schema, *name;
} fr_name;
typedef FR_LIST(fr_name) fr_names;
typedef FR_LIST(fr_table *) fr_tables;

typedef struct fr_object {
    int64_t id;       /* stays through ALTER, RENAME and OR REPLACE; 0 asks for a new one */
    int64_t revision; /* set by the catalog, anew at each change */
    fr_object_kind kind;
    const char *schema, *name; /* a schema has its name in both */
    const char *comment;
    fr_micros created_at; /* set by the catalog */
    bool suspended;

    const char *sql;  /* the CREATE statement as the user wrote it, secrets left out */
    const char *body; /* the user's text of the query, the macro's body or the task's statement */
    const char *frozen_where; /* the user's text of a dynamic table's IMMUTABLE WHERE, or NULL */
    const char *dialect, *time_zone, *search_schema; /* in force when it was made; may be NULL */
    /* Views and macros: vetted DuckDB SQL. A view's is a SELECT; a macro's is what follows its
     * name, such as `(a, b) AS a + b`. */
    const char *engine_sql;
    fr_names reads; /* the tables, views and macros that `body` names itself */

    fr_columns columns; /* the visible ones; `table` may have hidden ones too */
    fr_strings primary_key;
    fr_settings options;    /* WITH (…) */
    fr_settings properties; /* anything else that a higher layer wants kept */
    fr_schedule schedule;

    fr_table *table;     /* its rows: the object's name is a view of this table's `columns` */
    fr_tables steps;     /* a dynamic table's or a job's hidden tables */
    fr_table *delivered; /* a job's */
} fr_object;

/* A deep copy, to edit or to keep. */
fr_object *fr_object_copy(fr_arena *arena, const fr_object *object);
/* "name" in the default schema, else "schema.name": for messages and metric labels, not SQL. */
const char *fr_object_label(fr_arena *arena, const fr_object *object);
const char *fr_object_kind_name(fr_object_kind kind);                         /* "dynamic table" */
const fr_column *fr_object_column(const fr_object *object, const char *name); /* or NULL */
bool fr_object_is_refreshed(const fr_object *object); /* a dynamic table, or a job with a query */
bool fr_object_is_raw(const fr_object *object);       /* a table that a source connector fills */

typedef FR_LIST(const fr_object *) fr_objects;
bool fr_objects_have(const fr_objects *objects, int64_t id);

typedef struct fr_catalog {
    uint64_t generation; /* differs after any change */
    fr_objects objects;  /* in order of id; the default schema is not among them */
} fr_catalog;

/* Never waits for a transaction. Objects are borrowed until the catalog is released. */
const fr_catalog *fr_catalog_acquire(fr_store *store);
const fr_catalog *fr_catalog_retain(const fr_catalog *catalog); /* to be released once more */
void fr_catalog_release(const fr_catalog *catalog);             /* accepts NULL */

/* Tables, dynamic tables and views share their names; each other kind has its own. So asking for
 * one of those three finds any of them. Each returns NULL if there is no such object. */
const fr_object *fr_catalog_find(const fr_catalog *catalog, fr_object_kind kind, const char *schema,
                                 const char *name);
const fr_object *fr_catalog_by_id(const fr_catalog *catalog, int64_t id);
/* The objects whose `reads` name `object`. */
fr_objects fr_catalog_readers(const fr_catalog *catalog, const fr_object *object, fr_arena *arena);
/* All that reads `object`, directly or not, each after what it reads. */
fr_objects fr_catalog_all_readers(const fr_catalog *catalog, const fr_object *object,
                                  fr_arena *arena);

typedef struct fr_catalog_change {
    /* Copied. One with the id of an existing object replaces it, and must carry its revision.
     * Any other has revision 0, so that a stale copy cannot bring a dropped object back. */
    fr_objects put;
    fr_objects drop; /* before `put`, and in this order */
    /* If set, the catalog that the caller read, and has since kept all but refreshes from changing.
     * A job that one has rebuilt meanwhile then keeps what that gave it, and is no conflict. */
    const fr_catalog *based_on;
    /* Columns to change in one stored table, whose object is among `put`. */
    fr_table *altered;
    FR_LIST(fr_column_change) column_changes;
} fr_catalog_change;

/* Applies all of a change or none, with DuckDB's views, macros and schemas, and waiting marks, in
 * a transaction of its own. FR_E_CONFLICT if an object has changed since the caller read it, and
 * FR_E_EXISTS if a name is taken. Keeping readers valid is the caller's business. */
FR_NODISCARD fr_code fr_catalog_apply(fr_conn *conn, const fr_catalog_change *change,
                                      fr_error *err);
FR_NODISCARD fr_code fr_catalog_put(fr_conn *conn, const fr_object *object, fr_error *err);

/* Whether the catalog still has this revision of the object. */
bool fr_object_is_current(fr_store *store, const fr_object *object);
/* fr_conn_begin_write for an object's rows. Fails with FR_E_CONFLICT if the object has changed
 * since the caller read it, so that rows prepared for old columns never reach new ones. */
FR_NODISCARD fr_code fr_begin_write_to(fr_conn *conn, const fr_object *object,
                                       const char *operation, fr_error *err);

/* A copy of the table or dynamic table last dropped under this name, while its 'time-travel'
 * lasts, or NULL. Putting it back undrops it. */
fr_object *fr_catalog_find_dropped(fr_store *store, const char *schema, const char *name,
                                   fr_arena *arena);
typedef FR_LIST(struct fr_dropped_object {
    const fr_object *object;
    fr_micros at;
}) fr_dropped_objects;
/* Copies of all whose 'time-travel' lasts. */
fr_dropped_objects fr_catalog_dropped(fr_store *store, fr_arena *arena);

#endif
