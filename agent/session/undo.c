#include "session/undo.h"

#include "core/crash_point.h"
#include "core/log.h"
#include "core/text.h"
#include "refresh/refresher.h"
#include "session/deployment.h"
#include "store/marks.h"
#include "store/replace.h"
#include "store/upsert.h"
#include "store/watermark.h"

typedef struct fr_journal_step {
    size_t statement;
    enum { STEP_DEFINITIONS, STEP_ROWS, STEP_MARK, STEP_FINAL } kind;
    fr_objects before;         /* as they were; for STEP_ROWS and STEP_FINAL, the one table */
    fr_objects created;        /* they have names, but no ids yet */
    fr_catalog_change columns; /* only the column changes that lead back */
    bool requery;
    int64_t from, to;
    const char *mark;
} step;

static step *add_step(fr_run *run, int kind) {
    fr_deployment *deployment = run->deployment;
    if (!deployment || run->agent->original) return NULL;
    FR_PUSH(deployment->arena, deployment->journal.steps,
            {.statement = deployment->current, .kind = kind});
    return &deployment->journal.steps.items[deployment->journal.steps.count - 1];
}

static void for_each_table(const fr_object *object, void (*call)(fr_table *table)) {
    if (object->table) call(object->table);
    if (object->delivered) call(object->delivered);
    FR_EACH (table, object->steps) call(*table);
}

static void keep(fr_run *run, step *into, const fr_object *object) {
    fr_arena *arena = run->deployment->arena;
    for_each_table(object, fr_table_retain);
    FR_PUSH(arena, into->before, fr_object_copy(arena, object));
}

void fr_journal_definitions(fr_run *run, const fr_catalog_change *change, bool requery) {
    step *added = add_step(run, STEP_DEFINITIONS);
    if (!added) return;
    fr_arena *arena = run->deployment->arena;
    added->requery = requery;
    for (size_t i = change->drop.count; i-- > 0;) keep(run, added, change->drop.items[i]);
    FR_EACH (object, change->put) {
        const fr_object *before = fr_catalog_by_id(run->catalog, (*object)->id);
        if (before)
            keep(run, added, before);
        else
            FR_PUSH(arena, added->created, fr_object_copy(arena, *object));
    }
    for (size_t i = change->column_changes.count; i-- > 0;) {
        const fr_column_change *made = &change->column_changes.items[i];
        fr_column_change back = {FR_COLUMN_DROP, fr_arena_strdup(arena, made->name)};
        if (made->kind == FR_COLUMN_RENAME)
            back = (fr_column_change){FR_COLUMN_RENAME, fr_arena_strdup(arena, made->new_name),
                                      .new_name = back.name};
        if (made->kind != FR_COLUMN_DROP) FR_PUSH(arena, added->columns.column_changes, back);
    }
}

void fr_journal_rows(fr_run *run, const fr_object *table, int64_t from, int64_t to) {
    step *added = from != to ? add_step(run, STEP_ROWS) : NULL;
    if (!added) return;
    keep(run, added, table);
    added->from = from;
    added->to = to;
    fr_table_pin(table->table, from);
}

void fr_journal_mark(fr_run *run, const char *key) {
    step *added = add_step(run, STEP_MARK);
    if (added) added->mark = fr_arena_strdup(run->deployment->arena, key);
}

void fr_journal_final(fr_run *run, const fr_object *object) {
    step *added = add_step(run, STEP_FINAL);
    if (added) keep(run, added, object);
}

void fr_journal_release(fr_journal *journal) {
    FR_EACH (each, journal->steps) {
        if (each->kind == STEP_ROWS) fr_table_unpin(each->before.items[0]->table, each->from);
        FR_EACH (object, each->before) for_each_table(*object, fr_table_release);
    }
}

/* Whether the table is the deployment's own, and so goes altogether. */
static bool is_new(const fr_journal *journal, const fr_object *table) {
    if (!table->table) return false; /* a task, which writes to other tables */
    FR_EACH (each, journal->steps) {
        FR_EACH (object, each->before)
            if ((*object)->id == table->id) return (*object)->table != table->table;
        FR_EACH (object, each->created)
            if (fr_name_equal((*object)->schema, table->schema) &&
                fr_name_equal((*object)->name, table->name) && (*object)->table == table->table)
                return true;
    }
    return false;
}

/* By value, not by row id: undoing a later statement has given its rows new ids. */
static fr_code write_back(fr_run *run, const step *rows) {
    const fr_object *object = rows->before.items[0];
    fr_sql added = fr_sql_start(run->arena), removed = fr_sql_start(run->arena);
    fr_table_sql_added(&added, NULL, object->table, rows->from, rows->to);
    fr_table_sql_removed(&removed, NULL, object->table, rows->from, rows->to);
    fr_written written;
    FR_TRY(fr_table_apply(run->conn, object->table, &added, NULL, run->arena, &written, run->err));
    if (written.diverged)
        return fr_fail(run->err, FR_E_CONFLICT, NULL, "its rows have been changed since");
    if (fr_object_keeps_stamps(object))
        return fr_table_add_stamped(run->conn, object->table,
                                    fr_rows_with_stamps(run->arena, &removed), NULL, run->err);
    fr_sql *values = FR_SQL_NEW(run->arena, "");
    fr_table_sql_values(values, object->table, &removed);
    FR_SQL(values, " ORDER BY " FR_ROW_ID);
    fr_upsert back = {.select = values, .key = object->primary_key};
    return back.key.count > 0 ? fr_table_upsert(run->conn, object->table, &back, run->err)
                              : fr_table_add(run->conn, object->table, back.select, NULL, run->err);
}

static fr_code undo_rows(fr_run *run, const step *rows) {
    fr_code rc = fr_conn_begin_write(run->conn, &rows->before.items[0]->table, 1, "UNDO", run->err);
    if (rc == FR_OK) rc = write_back(run, rows);
    return fr_conn_finish(run->conn, rc, run->err);
}

static fr_code undo_definitions(fr_run *run, const step *done) {
    fr_catalog_change change = done->columns;
    FR_EACH (each, done->created) {
        const fr_object *made =
            fr_catalog_find(run->catalog, (*each)->kind, (*each)->schema, (*each)->name);
        if (made) FR_PUSH(run->arena, change.drop, made);
    }
    FR_EACH (each, done->before) {
        fr_object *old = fr_object_copy(run->arena, *each);
        const fr_object *now = fr_catalog_by_id(run->catalog, old->id);
        if (now && now->revision == old->revision) continue;
        old->revision = now ? now->revision : 0;
        if (now && old->kind == FR_OBJECT_DYNAMIC_TABLE && done->requery)
            return fr_refresher_create(run->agent->refresher, run->conn, old, run->arena,
                                       &(fr_strings){0}, run->err);
        if (now && fr_object_is_refreshed(old)) { /* a rebuild may have moved its rows */
            old->table = now->table;
            old->steps = now->steps;
            if (old->kind != FR_OBJECT_JOB) old->columns = now->columns;
        }
        if (old->kind == FR_OBJECT_TABLE && change.column_changes.count > 0)
            change.altered = old->table;
        FR_PUSH(run->arena, change.put, old);
    }
    if (change.put.count + change.drop.count == 0) return FR_OK;
    return fr_catalog_apply(run->conn, &change, run->err);
}

static fr_code undo_statement(fr_run *run, const fr_deployment *deployment, size_t statement) {
    const fr_journal *journal = &deployment->journal;
    FR_EACH (each, journal->steps) {
        if (each->statement != statement) continue;
        if (each->kind == STEP_FINAL && !is_new(journal, each->before.items[0]))
            return fr_fail(run->err, FR_E_UNSUPPORTED, NULL, "it cannot be taken back");
        if (each->kind == STEP_MARK) fr_mark_put(run->conn, FR_OWNER_STORE, each->mark, NULL, 0);
    }
    for (size_t i = journal->steps.count; i-- > 0;) {
        const step *each = &journal->steps.items[i];
        if (each->statement != statement) continue;
        if (each->kind == STEP_ROWS && !is_new(journal, each->before.items[0]))
            FR_TRY(undo_rows(run, each));
        fr_run_reload_catalog(run);
        if (each->kind == STEP_DEFINITIONS) FR_TRY(undo_definitions(run, each));
    }
    FR_TRY(fr_marks_flush(run->conn, run->err));
    FR_CRASH_POINT("script.statement_undone");
    return FR_OK;
}

void fr_journal_undo(fr_session *session, fr_deployment *deployment, fr_error *failure) {
    fr_error err;
    fr_run run = {.session = session,
                  .agent = session->agent,
                  .conn = session->conn,
                  .arena = deployment->arena,
                  .err = &err};
    size_t left = deployment->current + 1;
    while (left > 0 && undo_statement(&run, deployment, left - 1) == FR_OK) left--;
    fr_marks_discard(run.conn);
    fr_catalog_release(run.catalog);

    const char *gap = *failure->hint ? " " : "";
    if (left == 0) {
        fr_error_hint(failure, "%s%sWhat the scripts had changed has been put back.", failure->hint,
                      gap);
        return;
    }
    const char *place = fr_statement_place(&deployment->statements.items[left - 1], run.arena);
    fr_log(FR_LOG_WARNING, place, "this statement was not undone: %s", err.message);
    fr_error_hint(failure,
                  "%s%sThe statements up to %s stay applied, since that one could not be undone; "
                  "the mended script will go on from there.",
                  failure->hint, gap, place);
}
