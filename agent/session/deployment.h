/* Scripts while they are applied: what has run before, and the report of what they do. Each
 * function does nothing if the statement is not part of a deployment. */
#ifndef FR_SESSION_DEPLOYMENT_H
#define FR_SESSION_DEPLOYMENT_H

#include "session/run.h"
#include "session/undo.h"

struct fr_plan_entry {
    int64_t id; /* 0 for a statement */
    const char *name, *role, *action, *detail;
    bool named; /* a CREATE in the scripts gave it its definition */
};

struct fr_deployment {
    fr_arena *arena;
    fr_statements statements;
    const char **ledger_keys; /* one for each statement */
    size_t current;
    FR_LIST(struct fr_plan_entry) plan;
    fr_journal journal;
};

/* Follows a trial of scripts, and may fail it. */
typedef struct fr_onlooker {
    void *context;
    fr_code (*after_statement)(void *context, const fr_run *run, fr_error *err);
    fr_code (*at_end)(void *context, fr_session *trial, fr_failure *failure);
} fr_onlooker;

/* A dry run of fr_session_apply, whose views and macros have their calls marked for Flink. */
FR_NODISCARD fr_code fr_session_try(fr_session *session, const fr_scripts *scripts,
                                    const fr_onlooker *onlooker, fr_arena *arena,
                                    fr_apply_report *report);

/* Whether the statement has run before; if so the user is told. */
bool fr_deployment_skips(fr_run *run);
/* Has the statement recorded as run with the connection's next commit. */
void fr_deployment_mark(fr_run *run);
/* The mark that says so, for a statement that commits on another connection. Its key is NULL if
 * there is nothing to record. */
fr_setting fr_deployment_record(const fr_run *run);
/* After a statement that runs once: records it, if no commit has. */
FR_NODISCARD fr_code fr_deployment_ran(fr_run *run);

/* A script may create a thing and then drop or replace it. So that running it again changes
 * nothing, the first CREATE is retired for as long as the scripts hold the later statement. */
void fr_deployment_retire(fr_run *run, const fr_object *object); /* with the next commit */
bool fr_deployment_is_retired(const fr_run *run, const fr_object *definition);

/* `action` is one of the report's; `detail` may be NULL. */
void fr_deployment_report(fr_run *run, const fr_object *object, const char *action,
                          const char *detail);
void fr_deployment_name(fr_run *run, const fr_object *object); /* after it has been reported */

#endif
