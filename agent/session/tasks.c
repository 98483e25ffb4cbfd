/* CREATE, ALTER and EXECUTE TASK. */
#include <string.h>
#include <strings.h>

#include "language/cron.h"
#include "language/interval.h"
#include "session/handlers.h"
#include "session/table_definition.h"
#include "session/task_runner.h"
#include "session/undo.h"

static const char *after_word(const char *text, const char *word) {
    text += strspn(text, " ");
    return strncasecmp(text, word, strlen(word)) == 0 ? text + strlen(word) : NULL;
}

static void read_schedule(fr_parser *parser, fr_schedule *schedule) {
    (void)fr_accept(parser, "=");
    const fr_token *token = parser->at;
    const char *using = after_word(token->text, "USING ");
    const char *cron = after_word(using ? using : token->text, "CRON");
    if (token->kind != FR_TOKEN_STRING || !cron) {
        *schedule = (fr_schedule){.kind = FR_SCHEDULE_INTERVAL, .period = fr_parse_period(parser)};
        return;
    }
    parser->at++;
    *schedule = (fr_schedule){.kind = FR_SCHEDULE_CRON, .cron = cron + strspn(cron, " ")};
    if (fr_cron_parse(schedule->cron, &(fr_cron){0}, parser->err) == FR_OK) return;
    parser->err->sql_pos = token->pos;
    fr_parse_abandon(parser);
}

typedef struct task_clauses {
    fr_schedule schedule;
    int32_t schedule_pos;
    const char *comment;
    bool names_pool;
} task_clauses;

static void read_clauses(fr_parser *parser, task_clauses *clauses) {
    for (;; (void)fr_accept(parser, ",")) {
        fr_refuse(parser, "AFTER|WHEN", "a task that waits for another or for a condition",
                  "Give it a SCHEDULE, or use dynamic tables, which follow each other.");
        if (fr_accept(parser, "SCHEDULE")) {
            clauses->schedule_pos = parser->at->pos;
            read_schedule(parser, &clauses->schedule);
        } else if (fr_accept(parser, "WAREHOUSE|VCLUSTER")) {
            (void)fr_accept(parser, "=");
            fr_parse_value(parser, "a pool's name");
            clauses->names_pool = true;
        } else if (!fr_accept_comment(parser, &clauses->comment)) {
            return;
        }
    }
}

static fr_code take_clauses(fr_run *run, fr_object *task, const task_clauses *clauses) {
    task->schedule = clauses->schedule;
    task->comment = clauses->comment;
    if (clauses->names_pool)
        fr_run_notice(run, "a task needs no pool: each run has its own thread");
    if (task->schedule.kind == FR_SCHEDULE_MANUAL)
        fr_run_notice(run, "%s has no SCHEDULE, so it runs only by EXECUTE TASK",
                      fr_run_label(run, task));
    if (task->schedule.kind != FR_SCHEDULE_CRON ||
        fr_task_next_due(run->conn, task, fr_now(), &(fr_micros){0}, run->err) == FR_OK)
        return FR_OK;
    fr_error_hint(run->err, "After its five fields a CRON expression may name a time zone, such "
                            "as Europe/Berlin.");
    run->err->code = FR_E_INVALID;
    return fr_run_blame(run, clauses->schedule_pos);
}

fr_code fr_create_task(fr_run *run) {
    fr_parser *parser = &run->parser;
    fr_creation creation = fr_creation_start(run);
    task_clauses clauses = {0};
    read_clauses(parser, &clauses);
    fr_expect(parser, "AS");
    fr_fragment body = fr_parse_until(parser, "", "a statement");
    FR_TRY(fr_creation_settle(run, FR_OBJECT_TASK, &creation));
    fr_object *task = creation.object;
    if (!task) return FR_OK;
    task->body = body.text;
    if (run->session->trust == FR_TRUST_OWNER)
        fr_settings_set(run->arena, &task->properties, FR_PROPERTY_TASK_OWNED, "true");
    FR_TRY(take_clauses(run, task, &clauses));
    if (fr_task_check(run->agent, task, run->err) == FR_OK) return fr_run_put(run, task);
    return fr_run_within(run, body.pos);
}

fr_code fr_alter_task(fr_run *run) {
    fr_parser *parser = &run->parser;
    const fr_object *before = NULL;
    FR_TRY(fr_alter_start(run, FR_OBJECT_TASK, 0, &before));
    if (!before) return FR_OK;
    fr_object *task = fr_object_copy(run->arena, before);
    if (fr_accept(parser, "SET")) {
        task_clauses clauses = {.schedule = task->schedule, .comment = task->comment};
        const fr_token *first = parser->at;
        read_clauses(parser, &clauses);
        if (parser->at == first) fr_parse_unexpected(parser, NULL);
        FR_TRY(fr_parse_end(parser));
        FR_TRY(take_clauses(run, task, &clauses));
        return fr_run_put_altered(run, task);
    }
    task->suspended = fr_accept(parser, "SUSPEND");
    if (!task->suspended) fr_expect(parser, "RESUME");
    FR_TRY(fr_parse_end(parser));
    return fr_run_put(run, task);
}

fr_code fr_execute_task(fr_run *run) {
    const fr_object *task = NULL;
    FR_TRY(fr_run_find_last(run, FR_OBJECT_TASK, 0, &task));
    if (run->rehearsal) return FR_OK;
    if (fr_task_run_now(run->agent->tasks, task, run->ledger_key, run->err) != FR_OK) {
        run->err->sql_pos = -1;
        return fr_error_context(run->err, "task %s", fr_run_label(run, task));
    }
    fr_journal_final(run, task);
    return FR_OK;
}
