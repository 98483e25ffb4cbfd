/* One statement while it runs: what its handler is given, and what all handlers need. */
#ifndef FR_SESSION_RUN_H
#define FR_SESSION_RUN_H

#include "binder/binder.h"
#include "language/parser.h"
#include "session/state.h"
#include "session/statement.h"

typedef struct fr_deployment fr_deployment;

typedef struct fr_run {
    /* Set by the caller. */
    fr_session *session;
    const fr_statement *statement;
    const fr_statements *statements; /* all of its scripts'; NULL for a task's */
    fr_arena *out;                   /* for the result */
    fr_deployment *deployment;       /* NULL unless scripts are being applied */
    const char *ledger_key;          /* of a deployment's statement, until it is recorded as run */
    bool as_task;
    bool rehearsal; /* check a query or a write without running it; implied in a trial */

    const fr_sql *given_rows; /* a SELECT that takes the place of an INSERT's VALUES; or NULL */

    fr_result result;

    const fr_statement
        *written; /* the caller's statement, if `statement` is now a rewriting of it */
    fr_agent *agent;
    fr_conn *conn;
    fr_arena *arena; /* ends with the statement */
    fr_error *err;   /* positions are in the statement's text */
    const fr_catalog *catalog;
    fr_tokens tokens;
    fr_parser parser; /* a handler finds it after the words that chose the handler */
    bool has_turn;
    bool made_job;          /* so it is a definition, and not a statement that runs once */
    bool may_read_sinks;    /* its handler sees to that */
    fr_columns row_columns; /* these two are as in fr_bind_context */
    const char *row_source;
    struct {
        bool or_replace, or_alter, if_not_exists, temporary;
        const fr_token *kind; /* the first word after those */
    } create;
    FR_LIST(struct fr_vetted_fragment {
        const fr_vetted *vetted;
        int32_t pos;
        const fr_position_map *source; /* if its text was made from the statement's; or NULL */
    }) vetted;
} fr_run;

/* Finds the statement's handler, in handlers.c, and runs it. */
FR_NODISCARD fr_code fr_run_statement(fr_run *run, fr_error *err);
/* Lets other sessions define things while this statement only waits. */
void fr_run_end_turn(fr_run *run);
void fr_run_reload_catalog(fr_run *run);

void fr_run_notice(fr_run *run, const char *format, ...) FR_PRINTF(2, 3);
void fr_run_notices(fr_run *run, const fr_strings *notices);
const char *fr_run_label(const fr_run *run, const fr_object *object);
/* Gives an error that has no position this one, and returns its code. */
fr_code fr_run_blame(const fr_run *run, int32_t pos);
/* Moves an error's position from a fragment that starts at `pos` to the statement; with a `pos` of
 * -1, takes it away. Returns the error's code. */
fr_code fr_run_within(const fr_run *run, int32_t pos);

/* Names. */

const char *fr_run_schema(const fr_run *run); /* where bare names are made */
FR_NODISCARD fr_code fr_run_check_schema(const fr_run *run, const char *schema, int32_t pos);

enum {
    FR_FIND_ANY_RELATION = 1, /* a table, dynamic table or view, whichever `kind` is */
    FR_FIND_OR_NULL = 2,      /* IF EXISTS: a missing object is a notice */
    FR_FIND_HERE = 4,         /* a bare name is not looked for in the default schema too */
};
/* Fails, suggesting the nearest name, if there is no such object or it is of another kind. */
FR_NODISCARD fr_code fr_run_find(fr_run *run, fr_object_kind kind, fr_qualified name,
                                 unsigned flags, const fr_object **out);
/* Reads a name that ends the statement, and finds it. */
FR_NODISCARD fr_code fr_run_find_last(fr_run *run, fr_object_kind kind, unsigned flags,
                                      const fr_object **out);
/* *index is the column's place in `object->columns`. */
FR_NODISCARD fr_code fr_run_find_column(const fr_run *run, const fr_object *object,
                                        fr_fragment name, size_t *index);

/* The user's SQL. */

fr_bind_context fr_run_bind_context(const fr_run *run, bool stored);
typedef fr_code fr_vet_function(const fr_bind_context *context, const char *text, fr_vetted *out,
                                fr_error *err);
/* Vets a fragment with fr_vet_query, _expression or _macro, and passes its notices on. */
FR_NODISCARD fr_code fr_run_vet(fr_run *run, fr_vet_function *vet, fr_fragment fragment,
                                bool stored, const fr_vetted **out);
/* The same, for an expression that is used at once. */
FR_NODISCARD fr_code fr_run_expression(fr_run *run, fr_fragment fragment, const char **sql);
/* Returns `rc`, the outcome of running `sql`. If it failed, the error is moved to its place in
 * whichever vetted fragment it is about. */
fr_code fr_run_outcome(const fr_run *run, const fr_sql *sql, fr_code rc);
/* "FROM " and the fragment, as a query whose positions are still the statement's. */
fr_fragment fr_after_from(const fr_run *run, fr_fragment fragment);
FR_NODISCARD fr_code fr_run_describe(fr_run *run, const fr_sql *select, fr_fields *out);
/* Evaluates a fragment as a TIMESTAMPTZ. */
FR_NODISCARD fr_code fr_run_instant(fr_run *run, fr_fragment fragment, fr_micros *out);
/* Vets a query, and makes it the statement's result. */
FR_NODISCARD fr_code fr_run_query(fr_run *run, fr_fragment query);
/* Makes a SELECT the statement's result. */
FR_NODISCARD fr_code fr_run_select(fr_run *run, const fr_sql *select);
/* Makes text, row by row, the statement's result. `fields` must be constant. */
void fr_run_rows(fr_run *run, const fr_field *fields, size_t count, const fr_strings *cells);
fr_rows fr_rows_from_text(fr_arena *arena, const fr_field *fields, size_t count,
                          const fr_strings *cells);
const char *fr_run_number(const fr_run *run, int64_t number);

#endif
