#include "session/deployment.h"

#include <inttypes.h>
#include <string.h>

#include "core/crash_point.h"
#include "core/text.h"
#include "session/definition.h"
#include "store/marks.h"

static void report_statement(fr_run *run, const char *action) {
    fr_deployment *deployment = run->deployment;
    if (!deployment) return; /* the body of a task that a script executes */
    FR_PUSH(deployment->arena, deployment->plan,
            {.name = fr_statement_place(run->statement, deployment->arena),
             .role = "statement",
             .action = action,
             .detail = run->result.command});
}

bool fr_deployment_skips(fr_run *run) {
    fr_cell mark = fr_mark_get(run->agent->store, FR_OWNER_STORE, run->ledger_key, run->arena);
    if (!mark.text) return false;
    fr_run_notice(run, "this %s is skipped: it ran at %s", run->result.command, mark.text);
    report_statement(run, "skip");
    return true;
}

fr_setting fr_deployment_record(const fr_run *run) {
    return (fr_setting){run->ledger_key,
                        fr_arena_strdup(run->arena, fr_format_instant(fr_now()).text)};
}

void fr_deployment_mark(fr_run *run) {
    if (!run->ledger_key) return;
    fr_setting record = fr_deployment_record(run);
    fr_mark_put_text(run->conn, FR_OWNER_STORE, record.key, record.value);
    fr_journal_mark(run, run->ledger_key);
    run->ledger_key = NULL;
}

fr_code fr_deployment_ran(fr_run *run) {
    report_statement(run, "run");
    if (run->agent->original) return FR_OK;
    FR_CRASH_POINT("script.statement_ran");
    fr_deployment_mark(run);
    return fr_marks_flush(run->conn, run->err);
}

static struct fr_plan_entry *find_entry(const fr_deployment *deployment, int64_t id) {
    FR_EACH (entry, deployment->plan)
        if (entry->id == id) return entry;
    return NULL;
}

static const char *retirement_key(const fr_run *run, const fr_object *object) {
    const char *name = fr_settings_get(&object->properties, FR_PROPERTY_APPLIED_NAME);
    const char *tokens = fr_settings_get(&object->properties, FR_PROPERTY_APPLIED_TOKENS);
    uint64_t hash = tokens ? fr_hash(FR_HASH_START, tokens, strlen(tokens)) : 0;
    return fr_arena_printf(run->arena, "retired:%016" PRIx64 ":%s", hash, name ? name : "");
}

void fr_deployment_retire(fr_run *run, const fr_object *object) {
    const fr_deployment *deployment = run->deployment;
    const struct fr_plan_entry *entry = deployment ? find_entry(deployment, object->id) : NULL;
    if (!entry || !entry->named) return;
    const char *by = deployment->ledger_keys[deployment->current];
    fr_mark_put(run->conn, FR_OWNER_STORE, retirement_key(run, object), by, strlen(by));
    fr_journal_mark(run, retirement_key(run, object));
}

bool fr_deployment_is_retired(const fr_run *run, const fr_object *definition) {
    const fr_deployment *deployment = run->deployment;
    if (!deployment) return false;
    fr_cell by =
        fr_mark_get(run->agent->store, FR_OWNER_STORE, retirement_key(run, definition), run->arena);
    for (size_t i = deployment->current + 1; by.text && i < deployment->statements.count; i++)
        if (fr_text_equal(deployment->ledger_keys[i], by.text)) return true;
    return false;
}

/* When several statements touch one object, the report shows the weightiest action. */
static int weight(const char *action) {
    static const char *const order[] = {"not named", "unchanged", "rebuild", "change", "create"};
    int rank = 0;
    while (rank < (int)FR_COUNT(order) && !fr_text_equal(order[rank], action)) rank++;
    return rank;
}

void fr_deployment_report(fr_run *run, const fr_object *object, const char *action,
                          const char *detail) {
    fr_deployment *deployment = run->deployment;
    if (!deployment) return;
    fr_arena *arena = deployment->arena;
    if (!find_entry(deployment, object->id))
        FR_PUSH(arena, deployment->plan, {.id = object->id, .action = action});
    struct fr_plan_entry *entry = find_entry(deployment, object->id);
    if (weight(action) > weight(entry->action)) entry->action = action;
    entry->name = fr_arena_strdup(arena, fr_run_label(run, object));
    entry->role = fr_object_role(object);
    if (!detail) detail = fr_settings_get(&object->options, "connector");
    if (detail) entry->detail = fr_arena_strdup(arena, detail);
}

void fr_deployment_name(fr_run *run, const fr_object *object) {
    if (run->deployment) find_entry(run->deployment, object->id)->named = true;
}
