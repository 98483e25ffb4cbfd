/* One text being vetted, and the edits that it needs. The user's text is one passage, and each view
 * and macro that it reaches is another. Private to the binder. */
#ifndef FR_BINDER_PASSAGE_H
#define FR_BINDER_PASSAGE_H

#include "binder/binder.h"
#include "binder/lookup.h"
#include "language/rewrite.h"

/* In SQL with holes, input n is this name followed by n. */
#define FR_INPUT_NAME "__fr_input_"

typedef struct fr_vetter {
    const fr_bind_context *context;
    fr_vetted *out;
    fr_error *err;
    bool for_dynamic_table;
    bool with_holes; /* each of out->tables becomes an input, and the clock FR_CLOCK_NAME */
    bool depends_on_order, has_order_by;
    /* What bears on whether its text has its whole meaning. */
    bool has_markers; /* calls that only the resolver gives a meaning */
    bool has_windows, has_over, has_join, has_proctime;
    bool may_close; /* some of it is written where windows close */
    FR_LIST(struct fr_read_version {
        const fr_table *table;
        int64_t version; /* or -1 for the present */
    }) versions;
    /* Running counts; a difference tells what a part holds. */
    size_t tables_replaced, clocks_replaced, aggregates, names;
    size_t depth, passages;
} fr_vetter;

typedef struct fr_edit {
    fr_text_range range;
    const char *text;
} fr_edit;

typedef struct fr_passage {
    fr_vetter *vetter;
    const char *text;
    fr_tokens tokens;
    const char *schema;
    bool is_users; /* not a view's or a macro's */
    FR_LIST(fr_as_of) as_ofs;
    FR_LIST(fr_edit) edits;
    fr_objects renamed; /* tables that became subqueries, and so lost their schemas */
    fr_strings shadows; /* columns and aliases that hide a word such as current_date */
    fr_strings ctes;    /* those in scope */
    fr_strings lambda_parameters;
    const fr_macro *macro; /* if this is a macro's body */
    fr_strings arguments;  /* the SQL for each of its parameters, if it is being inlined */
} fr_passage;

/* The first token at or after `pos`. */
const fr_token *fr_passage_token(const fr_passage *passage, int32_t pos);
/* An edit hides those that were made inside its range. */
void fr_passage_edit(fr_passage *passage, fr_text_range range, const fr_sql *text);
/* Appends the range, edited, to a splice of the passage's text. */
void fr_passage_render(fr_passage *passage, fr_text_range range, fr_splice *out);
const char *fr_passage_text(fr_passage *passage, fr_text_range range);
/* Where a table is named: its dotted name or its call, without any alias. */
FR_NODISCARD fr_code fr_passage_table_range(const fr_passage *passage, const fr_from *from,
                                            fr_text_range *out);
/* Puts a bracketed SELECT in the place of a table, which it stays known as. */
FR_NODISCARD fr_code fr_passage_replace_table(fr_passage *passage, const fr_from *from,
                                              const fr_sql *select);

/* vet_walk.c. Parses and checks `passage->text`, and records its edits. */
FR_NODISCARD fr_code fr_walk_passage(fr_passage *passage, fr_query **tree);
/* The same for a view, a macro or a value that `outer` reaches at `pos`; gives its edited SQL. The
 * caller sets `text` and `schema`, and `macro` and `arguments` if there are any. */
FR_NODISCARD fr_code fr_walk_inner(const fr_passage *outer, int32_t pos, fr_passage *inner,
                                   const char **sql);
FR_NODISCARD fr_code fr_walk_expr(fr_passage *passage, const fr_expr *expr);
void fr_vetter_note_read(const fr_passage *passage, const fr_object *object);

/* vet_call.c. A function, a macro, or a word that calls one. `from` is NULL unless it is a table.
 */
FR_NODISCARD fr_code fr_vet_call(fr_passage *passage, const fr_syntax *call, const fr_from *from);
FR_NODISCARD fr_code fr_vet_name(fr_passage *passage, const fr_syntax *name);

/* vet_table.c */
FR_NODISCARD fr_code fr_vet_table(fr_passage *passage, const fr_from *from);
FR_NODISCARD fr_code fr_vet_table_changes(fr_passage *passage, const fr_from *from);

/* bind.c */
/* Whether windows close in a query with this text, which is written in that dialect. */
bool fr_closes_windows(const fr_bind_context *context, const char *dialect, const char *text);
/* Whether what has been vetted would surely mean something else if it ran as it is. */
bool fr_needs_resolving(const fr_vetter *vetter);
/* Gives a vetted query the SQL of its algebra, if its own text would mean something else. */
FR_NODISCARD fr_code fr_follow_time(fr_vetter *vetter, const char *text, const fr_query *tree,
                                    const fr_splice *tree_text);

/* vet.c. Vets a query as `vetter` asks. `tree` is the parse of `tree_text`, which is the query
 * before its edits. */
FR_NODISCARD fr_code fr_vetter_query(fr_vetter *vetter, const char *text, fr_query **tree,
                                     fr_splice *tree_text);

#endif
