/* Keeping views, functions and dynamic tables valid when what they read changes. */
#ifndef FR_SESSION_READERS_H
#define FR_SESSION_READERS_H

#include "session/run.h"

const char *fr_list_objects(const fr_run *run, const fr_objects *objects); /* "view a, table b" */

/* Tasks are not readers: their statements are bound anew at each run. So for one that seems to name
 * an object that is being dropped or renamed, there is only a notice. */
void fr_notice_tasks(fr_run *run, const fr_object *object);

/* Fails if a new object in a schema would take a bare name by which a definition made there reads
 * one in the default schema. */
FR_NODISCARD fr_code fr_check_no_capture(const fr_run *run, const fr_object *object, int32_t pos);

/* Fails if `object`, with these `reads`, would come to read itself. */
FR_NODISCARD fr_code fr_check_no_cycle(const fr_run *run, const fr_object *object, int32_t pos);

/* Sets a view's or macro's engine_sql and reads from its body. `context` gives the
 * connection and catalog. err->sql_pos is in the body. `notices` may be NULL. */
FR_NODISCARD fr_code fr_object_compile(fr_bind_context context, fr_object *object,
                                       fr_strings *notices, fr_error *err);

/* The catalog holds no columns for a view, since a star in it follows what it reads, and that can
 * change in any refresh. This replaces a view by a copy with today's; any other object stays. */
FR_NODISCARD fr_code fr_view_with_columns(fr_run *run, const fr_object **object);
const char *fr_view_comment_key(fr_arena *arena, const char *column); /* of a view's property */

/* `change` puts one object, in place of one in the catalog. Tries it on an empty copy of the store,
 * and fails, naming them, if readers would break. After a rename, adds to `change` the readers with
 * the new name in their queries. `new_rows` says that the object gets a new table, with its
 * `columns`. */
FR_NODISCARD fr_code fr_readers_follow(fr_run *run, fr_catalog_change *change, bool new_rows);

/* By name and type, in order. */
bool fr_same_columns(const fr_object *a, const fr_object *b);

#endif
