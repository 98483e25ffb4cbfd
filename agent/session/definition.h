/* Making and changing objects: what every CREATE and ALTER shares. */
#ifndef FR_SESSION_DEFINITION_H
#define FR_SESSION_DEFINITION_H

#include "language/table_syntax.h"
#include "session/run.h"
#include "store/whole_rows.h"

/* The CREATE that was last applied, whatever ALTERs followed: its name, its tokens after the name,
 * and, under the prefix, what the catalog was given for each secret option. */
#define FR_PROPERTY_APPLIED_NAME "applied.name"
#define FR_PROPERTY_APPLIED_TOKENS "applied.tokens"
#define FR_PROPERTY_APPLIED_SECRET "applied.secret."
/* The column list that the user gave a view or a dynamic table, as SQL. */
#define FR_PROPERTY_COLUMN_LIST "column-list"

typedef struct fr_creation {
    fr_qualified name;
    const fr_token *first, *last; /* the definition's tokens, after the name; `last` is past them */
    const fr_with_options *options; /* where it may have secrets; or NULL */

    const fr_object *existing; /* what it replaces or alters, or NULL */
    /* To fill in and put. NULL if there is nothing to do; then `unchanged` is set if that is
     * because the same definition has been applied before. */
    fr_object *object;
    const fr_object *unchanged;
} fr_creation;

/* Reads [IF NOT EXISTS] name. */
fr_creation fr_creation_start(fr_run *run);
/* Requires the end of the statement, and settles what the CREATE has to do. */
FR_NODISCARD fr_code fr_creation_settle(fr_run *run, fr_object_kind kind, fr_creation *creation);
bool fr_same_create(const fr_object *a, const fr_object *b); /* was last applied to both */
FR_NODISCARD fr_code fr_check_new_name(const fr_run *run, fr_fragment name);
/* Gives `object` the session's dialect, time zone and schema. */
void fr_object_take_settings(const fr_run *run, fr_object *object);

/* Applies a change, with the statement's mark, and records it for the report and for undoing. */
FR_NODISCARD fr_code fr_run_change(fr_run *run, const fr_catalog_change *change);
/* For a change that no reader can notice. */
FR_NODISCARD fr_code fr_run_put(fr_run *run, const fr_object *object);
/* The same after an ALTER, which brings the object's CREATE text up to date. */
FR_NODISCARD fr_code fr_run_put_altered(fr_run *run, fr_object *object);
/* Reports the object that is now in the catalog under the name of `object`. */
void fr_run_report_put(fr_run *run, const fr_object *object, const fr_object *before);
/* RENAME TO, for a table, a dynamic table or a view. Reads the new name. */
FR_NODISCARD fr_code fr_run_rename(fr_run *run, const fr_object *object);

/* definition_text.c */

const char *fr_object_role(const fr_object *object); /* "source", "dynamic table"… */
const char *fr_schedule_text(fr_arena *arena, const fr_schedule *schedule); /* NULL if manual */
const char *fr_task_schedule_text(fr_arena *arena, const fr_schedule *schedule);
fr_strings fr_table_partition_columns(fr_arena *arena, const fr_object *table);
/* A CREATE statement for the object as it is now, without its secrets. */
const char *fr_object_create_sql(fr_arena *arena, const fr_object *object);

#endif
