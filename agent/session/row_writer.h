/* Every statement that writes rows comes down to rows to remove and rows to add. */
#ifndef FR_SESSION_ROW_WRITER_H
#define FR_SESSION_ROW_WRITER_H

#include "language/write_syntax.h"
#include "session/draft.h"
#include "session/run.h"

/* A staged row's place among those that the statement was given: for one key, the last wins. */
#define FR_ORDER FR_HIDDEN_PREFIX "order"

typedef struct fr_row_writer fr_row_writer;
struct fr_row_writer {
    fr_run *run;
    const fr_object *table;
    const fr_write_syntax *syntax; /* may be NULL */
    void *context;
    /* Runs inside the transaction. In a rehearsal it must not write. */
    fr_code (*write)(fr_row_writer *writer);
    /* Its rows do not depend on any table's, so a rehearsal can compute them too. */
    bool is_constant;
    bool only_adds;
    bool has_looked; /* what it adds depends on which keys it found */
    fr_draft *draft; /* set by fr_write_rows in a client's transaction */
};

/* Finds a table that users may write to. */
FR_NODISCARD fr_code fr_find_target(fr_run *run, fr_qualified name, const fr_object **out);
/* Takes the table's turn, calls `write`, and commits with the statement's mark. */
FR_NODISCARD fr_code fr_write_rows(fr_row_writer *writer);

/* The current rows, as `alias`, for a FROM clause. */
const fr_sql *fr_target_sql(const fr_row_writer *writer, const char *alias);
/* Appends `CAST(value AS type) AS name` for each column that is not computed, each after a comma
 * unless `first`. `values` has vetted SQL, or NULL for the default, for each of the table's
 * columns. */
void fr_add_values_sql(fr_sql *sql, const fr_object *table, const char *const *values, bool first);
/* From a relation with the columns that are not computed: a SELECT of whole rows, which fails for a
 * NULL where none may be. */
const fr_sql *fr_whole_rows_sql(const fr_row_writer *writer, const fr_sql *relation);
/* Finds the column that a statement sets, and refuses one that is computed or is set already. */
FR_NODISCARD fr_code fr_find_settable(const fr_row_writer *writer, fr_fragment name,
                                      const char *const *values, size_t *index);
/* Fills in `values`, which starts all NULL, from `column = value` pairs. */
FR_NODISCARD fr_code fr_assign_values(const fr_row_writer *writer,
                                      const fr_assignments *assignments, const char **values);

/* Runs a SELECT once. In a rehearsal it is only checked, unless the writer `is_constant`. */
FR_NODISCARD fr_code fr_stage_rows(const fr_row_writer *writer, const fr_sql *select,
                                   const fr_sql **relation, int64_t *count);
/* Adds whole rows; with a primary key, each replaces the row that has its key. */
/* If they are `stamped`, they have one more column, as for fr_object_put_rows. */
FR_NODISCARD fr_code fr_put_rows(const fr_row_writer *writer, const fr_sql *whole_rows,
                                 bool stamped, int64_t *count);

/* Removes the rows whose FR_ROW_ID is in `ids`, a SELECT; with NULL, all. */
FR_NODISCARD fr_code fr_remove_rows(const fr_row_writer *writer, const fr_sql *ids, int64_t *count);

/* Whether the table computes columns, and was made in another time zone than the session's. Every
 * writer computes them in the table's, so a statement must first stage what its user wrote. */
bool fr_computes_in_other_zone(const fr_run *run, const fr_object *table);
/* Entering does nothing for any other table. Leaving passes `rc` on. */
FR_NODISCARD fr_code fr_enter_table_zone(fr_run *run, const fr_object *table);
FR_NODISCARD fr_code fr_leave_table_zone(fr_run *run, fr_code rc);

/* merge.c: applies the syntax's actions to the target and `source`, a FROM item with FR_ORDER,
 * matched by `on`. `also_insert`, which may be NULL, is a relation of whole rows with FR_ORDER. */
FR_NODISCARD fr_code fr_merge_rows(fr_row_writer *writer, const fr_sql *source, const char *on,
                                   const fr_sql *also_insert);
/* insert.c: for CREATE TABLE … AS. Writes to the columns `names`, and applies `change`, which makes
 * the table. */
FR_NODISCARD fr_code fr_fill_new_table(fr_run *run, const fr_object *table,
                                       const fr_fragments *names, const fr_sql *select,
                                       const fr_catalog_change *change);

#endif
