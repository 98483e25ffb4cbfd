#include "session/task_runner.h"

#include <stdlib.h>
#include <string.h>

#include "core/crash_point.h"
#include "core/log.h"
#include "core/text.h"
#include "language/cron.h"
#include "session/run.h"
#include "store/system_view.h"

#define RUNS FR_INTERNAL_SCHEMA ".task_runs"
#define LONGEST_NAP (100 * FR_MILLISECOND)
enum { RUNS_KEPT = 1000, RUNS_BETWEEN_TRIMS = 100, DAYS_KEPT = 7 };

/* What the runner knows of one task. */
typedef struct slot {
    struct slot *next;
    fr_task_runner *runner;
    int64_t id, revision;
    fr_micros due; /* 0 if it is not scheduled */
    bool running, joinable;
    int64_t runs;
    pthread_t thread;
    fr_micros scheduled; /* when the run on `thread` was due */
} slot;

struct fr_task_runner {
    fr_agent *agent;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    pthread_t thread;
    bool started, stopping;
    slot *slots;
};

static fr_code convert(fr_conn *conn, const fr_sql *select, fr_micros *out, fr_error *err) {
    if (fr_conn_query_int(conn, select, out, err) == FR_OK) return FR_OK;
    err->sql_pos = -1;
    return err->code;
}

static fr_code next_in_zone(fr_conn *conn, const fr_cron *cron, const char *zone, fr_micros after,
                            fr_arena *arena, fr_micros *due, fr_error *err) {
    fr_micros wall = 0;
    FR_TRY(convert(conn, FR_SQL_NEW(arena, "SELECT epoch_us(timezone(%L, %T))", zone, after), &wall,
                   err));
    do { /* when clocks go back, a wall-clock time can lie before `after` */
        wall = fr_cron_next(cron, wall);
        FR_TRY(
            convert(conn,
                    FR_SQL_NEW(arena, "SELECT epoch_us(timezone(%L, make_timestamp(%D::BIGINT)))",
                               zone, wall),
                    due, err));
    } while (*due <= after);
    return FR_OK;
}

fr_code fr_task_next_due(fr_conn *conn, const fr_object *task, fr_micros after, fr_micros *due,
                         fr_error *err) {
    const fr_schedule *schedule = &task->schedule;
    if (schedule->kind == FR_SCHEDULE_INTERVAL) {
        /* Counted from its creation, so that neither a restart nor a slow run shifts it. */
        fr_micros periods = FR_MAX(after - task->created_at, 0) / schedule->period + 1;
        *due = task->created_at + periods * schedule->period;
        return FR_OK;
    }
    fr_cron cron;
    FR_TRY(fr_cron_parse(schedule->cron, &cron, err));
    const char *zone = *cron.zone ? cron.zone : task->time_zone;
    *due = fr_cron_next(&cron, after);
    if (!zone) return FR_OK;
    fr_arena *arena = fr_arena_new();
    fr_code rc = next_in_zone(conn, &cron, zone, after, arena, due, err);
    fr_arena_free(arena);
    return rc;
}

static fr_code run_body(fr_agent *agent, const fr_object *task, bool rehearsal,
                        const char *ledger_key, int64_t *changed, fr_error *err) {
    bool owned = fr_settings_get(&task->properties, FR_PROPERTY_TASK_OWNED) != NULL;
    fr_session_config config = {.trust = owned ? FR_TRUST_OWNER : FR_TRUST_NETWORK,
                                .schema = task->search_schema,
                                .dialect = task->dialect ? task->dialect : "default",
                                .time_zone = task->time_zone,
                                .runtime_mode = "batch"};
    fr_statement statement = {.script = &(fr_script){.text = task->body}, .text = task->body};
    fr_run run = {
        .statement = &statement, .as_task = true, .rehearsal = rehearsal, .ledger_key = ledger_key};
    FR_TRY(fr_session_open(agent, &config, &run.session, err));
    run.out = fr_arena_new();
    fr_code rc = fr_run_statement(&run, err);
    *changed = run.result.changed;
    fr_arena_free(run.out);
    fr_session_close(run.session);
    return rc;
}

fr_code fr_task_check(fr_agent *agent, const fr_object *task, fr_error *err) {
    return run_body(agent, task, true, NULL, &(int64_t){0}, err);
}

static fr_code write_history(fr_task_runner *runner, const fr_sql *insert, const fr_sql *trim,
                             fr_error *err) {
    fr_conn *conn = NULL;
    FR_TRY(fr_conn_open(runner->agent->store, &conn, err));
    fr_code rc = fr_conn_begin_write(conn, NULL, 0, "TASK", err);
    if (rc == FR_OK) rc = fr_conn_exec(conn, insert, NULL, err);
    if (rc == FR_OK && trim) rc = fr_conn_exec(conn, trim, NULL, err);
    rc = fr_conn_finish(conn, rc, err);
    fr_conn_close(conn);
    return rc;
}

/* The caller has set `running`, and this clears it. `scheduled` is 0 for a run by hand. */
static fr_code run_and_record(slot *state, const fr_object *task, fr_micros scheduled,
                              const char *ledger_key, fr_error *err) {
    fr_task_runner *runner = state->runner;
    fr_arena *arena = fr_arena_new();
    const char *label = fr_object_label(arena, task);
    fr_micros start = fr_now();
    int64_t changed = -1;
    fr_code rc = run_body(runner->agent, task, false, ledger_key, &changed, err);
    FR_CRASH_POINT("task.ran");
    bool interrupted = rc == FR_E_CANCELLED && runner->agent->stopping;
    if (rc != FR_OK && !interrupted && scheduled) fr_log_error(label, err);

    const fr_sql *insert = FR_SQL_NEW(
        arena, "INSERT INTO " RUNS " VALUES (%D, %L, %T, %T, %T, %L, %L, nullif(%D, -1), %L)",
        task->id, label, scheduled ? scheduled : start, start, fr_now(),
        rc == FR_OK   ? "SUCCEED"
        : interrupted ? "CANCELLED"
                      : "FAILED",
        scheduled ? "SYSTEM_SCHEDULED" : "MANUAL", rc == FR_OK ? changed : -1,
        rc == FR_OK ? NULL : err->message);
    const fr_sql *trim = FR_SQL_NEW(
        arena,
        "DELETE FROM " RUNS " WHERE start_time < %T OR (task_id = %D AND start_time <= (SELECT "
        "start_time FROM " RUNS " WHERE task_id = %D ORDER BY start_time DESC OFFSET %d LIMIT 1))",
        start - DAYS_KEPT * FR_DAY, task->id, task->id, RUNS_KEPT);
    fr_error unrecorded;
    if (write_history(runner, insert, state->runs++ % RUNS_BETWEEN_TRIMS == 0 ? trim : NULL,
                      &unrecorded) != FR_OK)
        fr_log_error(label, &unrecorded);
    fr_arena_free(arena);
    pthread_mutex_lock(&runner->lock);
    state->running = false;
    pthread_mutex_unlock(&runner->lock);
    return rc;
}

/* A copy of the task, so that a long run does not hold old tables through the catalog. */
static void *run_scheduled(void *context) {
    slot *state = context;
    fr_arena *arena = fr_arena_new();
    const fr_catalog *catalog = fr_catalog_acquire(state->runner->agent->store);
    const fr_object *task = fr_catalog_by_id(catalog, state->id);
    task = task && !task->suspended ? fr_object_copy(arena, task) : NULL;
    fr_catalog_release(catalog);
    if (task) {
        run_and_record(state, task, state->scheduled, NULL, &(fr_error){0});
    } else {
        pthread_mutex_lock(&state->runner->lock);
        state->running = false;
        pthread_mutex_unlock(&state->runner->lock);
    }
    fr_arena_free(arena);
    return NULL;
}

static slot *find_slot(fr_task_runner *runner, int64_t id) {
    slot *state = runner->slots;
    while (state && state->id != id) state = state->next;
    if (state) return state;
    state = FR_NEW(slot);
    *state = (slot){.next = runner->slots, .runner = runner, .id = id};
    return runner->slots = state;
}

fr_code fr_task_run_now(fr_task_runner *runner, const fr_object *task, const char *ledger_key,
                        fr_error *err) {
    pthread_mutex_lock(&runner->lock);
    slot *state = find_slot(runner, task->id);
    bool busy = state->running;
    state->running = true;
    pthread_mutex_unlock(&runner->lock);
    if (!busy) return run_and_record(state, task, 0, ledger_key, err);
    return fr_fail(err, FR_E_CONFLICT, "Runs never overlap: try again when it has finished.",
                   "the task %s is running", task->name);
}

static void join(slot *state) {
    if (state->joinable) pthread_join(state->thread, NULL);
    state->joinable = false;
}

/* With the lock held. A time that comes while the task is still running is skipped. */
static void tend(fr_task_runner *runner, fr_conn *conn, const fr_object *task) {
    slot *state = find_slot(runner, task->id);
    fr_micros now = fr_now();
    if (state->revision != task->revision) {
        state->due = 0;
        if (runner->agent->scripts_defining > 0 && state->revision == 0) return;
    } else if (state->due == 0 || now < state->due) {
        return;
    } else if (!state->running) {
        join(state);
        state->scheduled = state->due;
        state->running = state->joinable =
            pthread_create(&state->thread, NULL, run_scheduled, state) == 0;
        if (!state->running) fr_log(FR_LOG_ERROR, task->name, "cannot start a thread for the task");
    }
    state->revision = task->revision;
    state->due = 0;
    fr_error err;
    if (!task->suspended && task->schedule.kind != FR_SCHEDULE_MANUAL &&
        fr_task_next_due(conn, task, now, &state->due, &err) != FR_OK) {
        fr_log_error(task->name, &err);
        state->due = 0;
    }
}

/* With the lock held. Returns how long there is until the next task is due. */
static fr_micros tend_all(fr_task_runner *runner, fr_conn *conn) {
    const fr_catalog *catalog = fr_catalog_acquire(runner->agent->store);
    FR_EACH (object, catalog->objects)
        if ((*object)->kind == FR_OBJECT_TASK) tend(runner, conn, *object);
    fr_micros nap = LONGEST_NAP;
    for (slot **link = &runner->slots; *link;) {
        slot *state = *link;
        bool dropped = !fr_catalog_by_id(catalog, state->id);
        if (!dropped && state->due) nap = FR_MIN(nap, state->due - fr_now());
        if (!dropped || state->running) {
            link = &state->next;
            continue;
        }
        join(state);
        *link = state->next;
        free(state);
    }
    fr_catalog_release(catalog);
    return nap;
}

static void *schedule_tasks(void *context) {
    fr_task_runner *runner = context;
    fr_conn *conn = NULL;
    fr_error err;
    if (fr_conn_open(runner->agent->store, &conn, &err) != FR_OK) {
        fr_log_error("tasks", &err);
        return NULL;
    }
    pthread_mutex_lock(&runner->lock);
    while (!runner->stopping)
        fr_cond_wait_for(&runner->wake, &runner->lock, tend_all(runner, conn));
    pthread_mutex_unlock(&runner->lock);
    fr_conn_close(conn);
    return NULL;
}

static fr_code define_history(fr_conn *conn, fr_arena *arena, fr_error *err) {
    const fr_sql *create = FR_SQL_NEW(
        arena,
        "CREATE TABLE IF NOT EXISTS " RUNS " (task_id BIGINT, name VARCHAR, scheduled_time "
        "TIMESTAMPTZ, start_time TIMESTAMPTZ, end_time TIMESTAMPTZ, state VARCHAR, run_trigger "
        "VARCHAR, rows_changed BIGINT, error_message VARCHAR)");
    FR_TRY(fr_conn_exec(conn, create, NULL, err));
    const fr_sql *view = FR_SQL_NEW(
        arena, "SELECT name, state, scheduled_time, start_time, end_time, end_time - start_time AS "
               "duration, run_trigger, rows_changed, error_message FROM " RUNS);
    return fr_system_view_define(conn, "task_history", view, err);
}

fr_code fr_task_runner_open(fr_agent *agent, fr_task_runner **out, fr_error *err) {
    fr_conn *conn = NULL;
    fr_arena *arena = fr_arena_new();
    fr_code rc = fr_conn_open(agent->store, &conn, err);
    if (rc == FR_OK) rc = define_history(conn, arena, err);
    fr_conn_close(conn);
    fr_arena_free(arena);
    if (rc != FR_OK) return rc;
    fr_task_runner *runner = *out = FR_NEW(fr_task_runner);
    runner->agent = agent;
    pthread_mutex_init(&runner->lock, NULL);
    pthread_cond_init(&runner->wake, NULL);
    return FR_OK;
}

void fr_task_runner_start(fr_task_runner *runner) {
    pthread_mutex_lock(&runner->lock);
    if (!runner->started && !runner->stopping) {
        runner->started = pthread_create(&runner->thread, NULL, schedule_tasks, runner) == 0;
        if (!runner->started) fr_log(FR_LOG_ERROR, "tasks", "cannot start a thread: none will run");
    }
    pthread_mutex_unlock(&runner->lock);
}

void fr_task_runner_stop(fr_task_runner *runner) {
    pthread_mutex_lock(&runner->lock);
    runner->stopping = true;
    pthread_cond_signal(&runner->wake);
    pthread_mutex_unlock(&runner->lock);
    if (runner->started) pthread_join(runner->thread, NULL);
    pthread_mutex_lock(&runner->lock);
    slot *slots = runner->slots; /* any that are added now go before these, and have no thread */
    pthread_mutex_unlock(&runner->lock);
    for (slot *state = slots; state; state = state->next) join(state);
}

void fr_task_runner_close(fr_task_runner *runner) {
    if (!runner) return;
    while (runner->slots) {
        slot *state = runner->slots;
        runner->slots = state->next;
        free(state);
    }
    pthread_cond_destroy(&runner->wake);
    pthread_mutex_destroy(&runner->lock);
    free(runner);
}
