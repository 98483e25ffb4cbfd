/* From a table's syntax to its object: what CREATE TABLE and ALTER TABLE share. */
#ifndef FR_SESSION_TABLE_DEFINITION_H
#define FR_SESSION_TABLE_DEFINITION_H

#include "session/definition.h"

/* table_columns.c */

/* Adds the syntax's columns, key, watermark and partitioning to `table`. */
FR_NODISCARD fr_code fr_table_define(fr_run *run, fr_object *table, const fr_table_syntax *syntax);
FR_NODISCARD fr_code fr_column_set_type(fr_run *run, fr_column *column, fr_fragment type);
FR_NODISCARD fr_code fr_column_set_default(fr_run *run, fr_object *table, fr_column *column,
                                           fr_fragment value);
/* Fails if a computed column or the watermark needs a column that `table` no longer has. */
FR_NODISCARD fr_code fr_table_check_expressions(fr_run *run, const fr_object *table, int32_t pos);
/* A type as DuckDB writes it, with `to` for each type `from` in it; `type` itself if it has none.
 */
const char *fr_type_replace(fr_arena *arena, const char *type, const char *from, const char *to);
fr_table_spec fr_table_spec_for(fr_arena *arena, const fr_object *table);

/* table_like.c: as fr_table_define, starting from what LIKE names; its options too. */
FR_NODISCARD fr_code fr_table_define_like(fr_run *run, fr_object *table,
                                          const fr_table_syntax *syntax);

/* table_options.c */

/* Gives a table or dynamic table the options in `syntax`, beside those that it has, checks them
 * all, and stores the secrets. `before` is what is being altered, or NULL. */
FR_NODISCARD fr_code fr_table_set_options(fr_run *run, fr_object *table, const fr_object *before,
                                          const fr_table_syntax *syntax);
/* For a CREATE that has been applied before: takes up the secrets that have changed since. */
FR_NODISCARD fr_code fr_table_renew_secrets(fr_run *run, const fr_object *table,
                                            const fr_with_options *options);
/* A copy with its secrets in clear, as far as they can be had: for checking, never for putting. */
fr_object *fr_table_in_clear(const fr_run *run, const fr_object *table);
void fr_notice_ignored_clauses(fr_run *run, const fr_table_syntax *syntax);

/* alter_table.c */

/* Puts `change`, whose one object is an altered `before`, if its rows and readers allow it. */
FR_NODISCARD fr_code fr_table_put_altered(fr_run *run, const fr_object *before,
                                          fr_catalog_change *change);
/* Adds to `change` the adding of a column. */
void fr_change_add_column(fr_run *run, fr_catalog_change *change, const fr_column *column);
/* The changes that any table, dynamic table or view takes. *done is false if none is next. */
FR_NODISCARD fr_code fr_alter_common(fr_run *run, const fr_object *object, bool *done);
/* Reads [IF EXISTS] name. *out is NULL if there is nothing to alter. */
FR_NODISCARD fr_code fr_alter_start(fr_run *run, fr_object_kind kind, unsigned flags,
                                    const fr_object **out);

/* sources.c: each reads the rest of ALTER TABLE name. */

FR_NODISCARD fr_code fr_source_suspend(fr_run *run, const fr_object *table, bool suspended);
FR_NODISCARD fr_code fr_source_seek(fr_run *run, const fr_object *table);
/* Lets the sources that `object` depends on read what their origins have now. Waits no longer than
 * the session's timeout, and gives a notice for a source that falls short, or fails if `required`.
 */
FR_NODISCARD fr_code fr_sources_catch_up(fr_run *run, const fr_object *object, bool required);
/* The tables with rows of their own that `object` is, or depends on. */
fr_objects fr_base_tables(const fr_run *run, const fr_object *object);

/* dynamic_tables.c: reads the rest of ALTER … name. */
FR_NODISCARD fr_code fr_dynamic_table_alter(fr_run *run, const fr_object *table);

#endif
