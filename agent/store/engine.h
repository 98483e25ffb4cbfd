/* The store's insides. Only files in this folder include it. */
#ifndef FR_STORE_ENGINE_H
#define FR_STORE_ENGINE_H

#include "store/catalog.h"
#include "store/gate.h"
#include "store/look_up.h"
#include "store/mirror.h"
#include "store/progress.h"

#include <duckdb.h>
#include <jansson.h>
#include <stdatomic.h>

#define FR_ROW_REMOVED "__fr_removed"
#define FR_ROW_EXPIRED "__fr_expired"
#define FR_NEW_ROW_ID "__fr_new_row_id"
#define FR_MARK_OLDEST "__fr_oldest"
#define FR_MARK_VIEW "__fr_view "
#define FR_MARK_LAST_ID "__fr_last_id"

/* What one row of the commits table records. */
typedef struct fr_table_state {
    fr_point point;
    fr_progress progress;
    fr_micros clock;
    fr_cursors cursors;
    int64_t buried; /* rows on its list; counted at the start instead of recorded */
} fr_table_state;

struct fr_table {
    fr_store *store;
    int64_t id;
    _Atomic(const fr_table_spec *) spec;
    atomic_int holds;
    /* The last version that removed a row. It is raised before that version commits, so that no
     * reader who can see the removal leaves the side table out. */
    _Atomic int64_t last_removal;
    _Atomic int64_t oldest;
    _Atomic int64_t last_row_id; /* during an add */
    fr_micros thinned_at;        /* a timeline's; under purge_turn */
    _Atomic fr_micros columns_changed_at;
    atomic_bool buries; /* see burial.c; it changes only while the gate is closed */
    atomic_int wide_deletes;
    _Atomic fr_micros buried_at;

    /* The rest is under the store's lock. */
    fr_arena *arena; /* only grows: specs and pins */
    fr_arena *cursor_arena;
    fr_table_state state;
    bool progress_unsaved, being_written, dropped;
    fr_micros turn_taken_at;
    int64_t pass_changes; /* added + removed at the point that a pass is on, or -1 */
    FR_LIST(int64_t) pins;
};

/* One table's part in an open transaction. */
typedef struct fr_write {
    fr_table *table;
    int64_t version; /* the one that its new rows carry */
    fr_table_state state;
    int64_t rows_added;
    bool changed, progress_set, cursors_set;
    bool upserting; /* its timeline has been written ahead */
} fr_write;

typedef struct fr_waiting_mark {
    int64_t owner;
    const char *key;
    fr_cell value;
} fr_waiting_mark;
typedef FR_LIST(fr_waiting_mark) fr_mark_list;

typedef struct fr_activity fr_activity;

struct fr_conn {
    fr_store *store;
    duckdb_connection handle;
    idx_t engine_id;
    struct fr_put_off *put_off; /* or NULL */
    char *schema, *time_zone;

    enum { FR_TXN_NONE, FR_TXN_READ, FR_TXN_WRITE } txn;
    fr_arena *arena; /* reset when a transaction ends */
    fr_gate_pass pass;
    const char *operation;
    FR_LIST(fr_write) writes;
    int64_t sequence; /* the highest that it has written to commits or marks, or 0 */
    size_t staged;
    bool spells_lists;
    struct fr_holding *holding; /* or NULL */
    bool adding; /* its statement adds rows to a table, which DuckDB mostly does on one thread */
    fr_arena *mark_arena;
    fr_mark_list marks;
    fr_arena *pin_arena;
    fr_cursors pins;

    /* Under the store's lock. */
    fr_conn *next, *next_waiter;
    fr_micros deadline, limit;
    bool cancelled, running;
    fr_error look_up_failure; /* behind the last FR_LOOK_UP_FAILED */
    fr_activity *activity;    /* or NULL */
};

typedef struct fr_provider fr_provider;
typedef struct fr_keeper fr_keeper;
typedef struct fr_mirrors fr_mirrors;
typedef struct fr_dropped {
    const fr_object *object;
    fr_micros at;
} fr_dropped;

/* Only for when the gate cannot close: its own checkpoints come much sooner. */
#define FR_CHECKPOINT_THRESHOLD "512MB"

typedef struct fr_image_hold {
    atomic_bool is_held;
    pthread_mutex_t turn; /* for the rest */
    int file;
    fr_micros taken_at, used_at;
    int64_t size;
    char headers[3 * 4096]; /* DuckDB's three, which say where its checkpoint is */
} fr_image_hold;

struct fr_store {
    char *directory, *file;
    int lock_fd, witness_fd;
    bool is_loaded;
    atomic_bool is_damaged;
    fr_micros reader_hold;
    size_t held_bytes; /* that one transaction may hold */
    int64_t memory_bytes;
    int64_t row_weight; /* 1, except in tests */
    fr_mirrors *mirrors;
    bool keys_always_spread;       /* for tests: mirrors and burial at any size */
    atomic_bool ran_out_of_memory; /* since the mirrors were last tidied */
    duckdb_database database;
    fr_gate gate;
    fr_keeper *keeper;
    fr_answerer answerer;
    void *answerer_context;
    fr_image_hold image;
    int64_t history;
    _Atomic int64_t last_id, last_sequence;
    _Atomic int64_t unsettled_rows; /* written since the last checkpoint */
    atomic_bool checkpoint_wanted;
    pthread_mutex_t catalog_turn, purge_turn; /* each is taken before any other lock */
    int64_t compacted_sequence;               /* under purge_turn */

    pthread_mutex_t lock; /* never held across a statement */
    pthread_cond_t changed, turn_over;
    fr_arena *arena;
    uint64_t changes;
    fr_store_health health;
    fr_conn *conns, *waiters;
    fr_tables tables;
    json_t *marks; /* owner -> key -> bytes */
    const fr_catalog *catalog;
    FR_LIST(fr_dropped) dropped;
    fr_provider *providers;
};

/* store.c */
void fr_store_note_change(fr_store *store); /* with the lock held */
void fr_store_fail(fr_store *store, const fr_error *cause);
void fr_store_measure_disk(fr_store *store);

/* conn.c */
/* Runs a statement inside the gate. The caller destroys *result, after a failure too. A streamed
 * one must be read inside a transaction, and then ended with fr_conn_end_statement. */
FR_NODISCARD fr_code fr_conn_run(fr_conn *conn, const fr_sql *sql, duckdb_result *result,
                                 fr_error *err);
FR_NODISCARD fr_code fr_conn_start_statement(fr_conn *conn, fr_error *err);
void fr_conn_end_statement(fr_conn *conn);
/* For BEGIN, COMMIT and the like: no gate and no deadline. */
FR_NODISCARD fr_code fr_conn_control(fr_conn *conn, const char *statement, fr_error *err);
/* The same for one statement that takes long. It does not spin while another thread runs that. */
FR_NODISCARD fr_code fr_conn_control_calmly(fr_conn *conn, const char *statement, fr_error *err);
fr_code fr_conn_check_cancelled(const fr_conn *conn, fr_error *err); /* with the lock held */
void fr_store_interrupt_overdue(fr_store *store);
/* Makes err->sql_pos count from `start`, where `part` was put into a longer statement. */
fr_code fr_error_within(fr_error *err, size_t start, const fr_sql *part);

/* engine_error.c */
fr_code fr_store_open_error(const fr_store *store, const char *text, fr_error *err);
fr_code fr_conn_engine_error(fr_conn *conn, const char *text, fr_error *err);

/* activity.c */
void fr_store_log_activities(fr_store *store);

/* transaction.c */
/* fr_conn_finish, calling `on_commit` before the next writer gets its turn. */
fr_code fr_conn_finish_then(fr_conn *conn, fr_code outcome, void (*on_commit)(void *context),
                            void *context, fr_error *err);
fr_write *fr_conn_write_of(const fr_conn *conn, const fr_table *table); /* or NULL */

/* journal.c */
FR_NODISCARD fr_code fr_journal_write(fr_conn *conn, fr_error *err);
FR_NODISCARD fr_code fr_journal_load(fr_conn *conn, fr_arena *arena, fr_error *err);

/* look_up.c */
#define FR_LOOK_UP_FAILED FR_LOOK_UP " failed"
FR_NODISCARD fr_code fr_look_up_register(fr_conn *conn, fr_error *err);
idx_t fr_engine_connection_id(duckdb_connection handle);

/* marks.c */
FR_NODISCARD fr_code fr_marks_write(fr_conn *conn, fr_error *err);
void fr_marks_publish(fr_conn *conn);                       /* with the lock held */
void fr_marks_forget_owner(fr_store *store, int64_t owner); /* with the lock held */
FR_NODISCARD fr_code fr_marks_load(fr_conn *conn, fr_arena *arena, fr_error *err);
void fr_mark_put_int(fr_conn *conn, int64_t owner, const char *key, int64_t value);
int64_t fr_mark_get_int(fr_store *store, int64_t owner, const char *key);

/* table.c */
#define FR_LIVE FR_INTERNAL_SCHEMA ".t%D"
#define FR_GONE FR_INTERNAL_SCHEMA ".t%D_gone"
fr_table *fr_store_table(fr_store *store, int64_t id);       /* or NULL */
fr_tables fr_store_tables(fr_store *store, fr_arena *arena); /* inputs before derived tables */
void fr_table_store_cursors(fr_table *table, const fr_cursors *cursors); /* with the lock held */
void fr_table_sql_columns(fr_sql *sql, const fr_table_spec *spec);       /* each ends in ", " */
fr_strings fr_table_column_names(const fr_table *table, fr_arena *arena);
fr_strings fr_table_stored_columns(const fr_table *table, fr_arena *arena); /* hidden ones too */
FR_NODISCARD fr_code fr_table_create_as(fr_conn *conn, int64_t id, const fr_table_spec *spec,
                                        fr_table **out, fr_error *err);
FR_NODISCARD fr_code fr_tables_load(fr_conn *conn, fr_arena *arena, fr_error *err);
/* Runs inside a catalog change, which gives *altered to fr_table_set_spec once it has committed. */
FR_NODISCARD fr_code fr_table_alter(fr_conn *conn, const fr_catalog_change *change, fr_arena *arena,
                                    fr_table_spec *altered, fr_error *err);
void fr_table_set_spec(fr_table *table, const fr_table_spec *spec);
FR_NODISCARD fr_code fr_table_drop(fr_conn *conn, fr_table *table, fr_error *err);
void fr_table_free(fr_table *table);

/* table_read.c: the live and the removed rows that meet a condition each; NULL takes none. */
void fr_table_sql_where(fr_sql *sql, const fr_table *table, const fr_sql *live, const fr_sql *gone);

/* table_write.c */
FR_NODISCARD fr_code fr_row_ids_register(fr_conn *conn, fr_error *err);
/* Adds held rows that have just the table's columns. *stored is those rows with their ids and
 * version; it is NULL, and nothing is added, if there is no room for that. */
FR_NODISCARD fr_code fr_table_add_held(fr_conn *conn, fr_table *table, const fr_sql *rows,
                                       const fr_sql **stored, fr_error *err);
/* As fr_table_remove, where `rows` is a relation of the very rows that `condition` picks. */
FR_NODISCARD fr_code fr_table_remove_known(fr_conn *conn, fr_table *table, const fr_sql *condition,
                                           const fr_sql *rows, fr_error *err);

/* replace.c */
/* Removes `old`, a relation of current rows with their hidden columns. */
FR_NODISCARD fr_code fr_table_remove_rows(fr_conn *conn, fr_table *table, const fr_sql *old,
                                          fr_arena *arena, fr_error *err);

/* mirror.c */
fr_mirrors *fr_mirrors_new(size_t bytes);
void fr_mirrors_free(fr_mirrors *all); /* accepts NULL */
size_t fr_mirrors_bytes(const fr_mirrors *all);
bool fr_table_is_mirrored(const fr_table *table);
/* Hands the table's mirrors all that the open write has changed since `before`: held rows with
 * their hidden columns, or NULL for none. Otherwise they read it from the table when next used. */
void fr_mirrors_follow(fr_conn *conn, const fr_table *table, fr_point before, const fr_sql *removed,
                       const fr_sql *added);
void fr_mirrors_end_write(const fr_write *write, bool committed); /* before it is published */
void fr_mirrors_tidy(fr_mirrors *all, bool give_up_memory);

/* burial.c */
#define FR_STORED FR_INTERNAL_SCHEMA ".t%D_stored"
#define FR_BURIED FR_INTERNAL_SCHEMA ".t%D_buried"
#define FR_BURIED_ID "__fr_buried_id"
#define FR_BURIED_VERSION "__fr_buried_version" /* that added the row */
/* What takes the place of FR_LIVE in an INSERT, ALTER or DROP. Ask inside the transaction. */
const char *fr_table_stored_name(fr_arena *arena, const fr_table *table);
FR_NODISCARD fr_code fr_burial_start(fr_conn *conn, int64_t id, fr_error *err);
FR_NODISCARD fr_code fr_burial_define_view(fr_conn *conn, int64_t id, fr_error *err);
FR_NODISCARD fr_code fr_burial_drop_list(fr_conn *conn, int64_t id, fr_error *err);
/* `select` gives the id and version of current rows. */
FR_NODISCARD fr_code fr_burial_add(fr_conn *conn, fr_write *write, const fr_sql *select,
                                   int64_t *count, fr_error *err);
void fr_burial_note_delete(const fr_conn *conn, fr_table *table, fr_scan_meter meter,
                           int64_t deleted);
FR_NODISCARD fr_code fr_burial_end_if_idle(fr_conn *conn, fr_table *table, fr_error *err);
/* With the gate closed: has tables start or stop burying, as their deletes have called for. */
FR_NODISCARD fr_code fr_burial_rearrange(fr_conn *conn, fr_error *err);
FR_NODISCARD fr_code fr_burial_load(fr_conn *conn, fr_arena *arena, fr_error *err);

/* timeline.c */
fr_table_spec fr_timeline_spec(fr_arena *arena, const fr_table_spec *table);
/* `rows` has the table's columns, and FR_ROW_ID for their order; `ends` is a condition on them. */
FR_NODISCARD fr_code fr_timeline_add(fr_conn *conn, const fr_table *table, const fr_sql *rows,
                                     const char *ends, fr_error *err);
/* The same before an upsert, whose rows have these two columns as well. */
#define FR_UPSERT_DELETES "__fr_deletes"
#define FR_UPSERT_UPDATES "__fr_updates" /* the delete is the first half of an update */
FR_NODISCARD fr_code fr_timeline_add_upserts(fr_conn *conn, const fr_table *table,
                                             const fr_sql *given, const fr_strings *key,
                                             fr_error *err);
/* Applies 'versions.retention', if the object has a timeline. */
FR_NODISCARD fr_code fr_timeline_thin(fr_conn *conn, const fr_object *object, fr_error *err);

/* object.c */
char *fr_object_to_json(const fr_object *object); /* the caller frees it; NULL if not UTF-8 */
fr_object *fr_object_from_json(fr_store *store, const char *text, fr_arena *arena); /* or NULL */
fr_micros fr_object_duration(const fr_object *object, const char *option, fr_micros fallback);
fr_micros fr_object_time_travel(const fr_object *object);

/* catalog.c */
/* A counted copy, which holds its tables. */
const fr_object *fr_object_share(const fr_object *object);
const fr_object *fr_object_retain(const fr_object *shared);
void fr_object_release(const fr_object *shared);
/* Retains each of `objects`, which must be shared ones. */
const fr_catalog *fr_catalog_new(const fr_objects *objects, uint64_t generation);
FR_NODISCARD fr_code fr_catalog_load(fr_conn *conn, fr_arena *arena, fr_error *err);

/* system_view.c */
FR_NODISCARD fr_code fr_providers_register(fr_conn *conn, fr_error *err);

/* image.c */
bool fr_image_is_held(fr_store *store); /* lets go of one that has not been read for too long */

/* keeper.c */
FR_NODISCARD fr_code fr_keeper_start(fr_store *store, fr_error *err);
void fr_keeper_stop(fr_store *store);

/* retention.c */
/* Removes an object's rows that are past its 'retention', and no later than `read_by_all`. */
FR_NODISCARD fr_code fr_retention_apply(fr_conn *conn, const fr_catalog *catalog,
                                        const fr_object *object, int64_t read_by_all,
                                        fr_error *err);

#endif
