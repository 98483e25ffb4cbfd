/* Decides what one table needs (nothing, its delta or a rebuild) and commits it. */
#include "refresh/refresh.h"

#include "compiler/plan_time.h"
#include "core/crash_point.h"
#include "core/log.h"
#include "core/text.h"
#include "store/activity.h"
#include "store/expiry.h"
#include "store/job.h"
#include "store/look_up.h"
#include "store/marks.h"
#include "store/watermark.h"

#include <string.h>

/* Owned by the result table: which plan wrote it, and with which hidden tables. It commits with the
 * rows, so rows written for a definition that never reached the catalog are found out. */
#define MARK_WRITER "refresh.writer"
/* Owned by a table with IMMUTABLE WHERE: the latest data timestamp that it has had. Unlike the
 * data timestamp itself, it does not go back when a source is replaced. */
#define MARK_FROZEN_AT "refresh.frozen_at"

typedef struct task {
    fr_refresh *refresh;
    const fr_plan_facts *facts;
    fr_plan_state state;
    fr_input_range *ranges;
    fr_cursors cursors;
    fr_progress progress;
    fr_capture before;
} task;

fr_code fr_refresh_compile(fr_conn *conn, const fr_catalog *catalog, const fr_object *object,
                           fr_plan **out, fr_error *err) {
    *out = NULL;
    FR_TRY(fr_conn_use(conn, object->search_schema, object->time_zone, err));
    FR_TRY(fr_plan_make(conn, catalog, object, out, err));
    const fr_plan_facts *facts = fr_plan_get_facts(*out);
    if (object->schedule.mode != FR_MODE_INCREMENTAL || !facts->full_reason) return FR_OK;
    fr_error_set(err, FR_E_UNSUPPORTED, facts->full_pos, NULL,
                 "incremental refresh not supported: %s", facts->full_reason);
    fr_error_hint(err, "%s%sWith REFRESH_MODE = AUTO it is recomputed at each change.",
                  facts->full_hint ? facts->full_hint : "", facts->full_hint ? " " : "");
    fr_plan_free(*out);
    *out = NULL;
    return FR_E_UNSUPPORTED;
}

static const char *writer_of(const fr_plan *plan, const fr_tables *steps, fr_arena *arena) {
    fr_sql *text = FR_SQL_NEW(arena, "%V", fr_plan_get_facts(plan)->fingerprint);
    FR_EACH (step, *steps) FR_SQL(text, " %D", fr_table_id(*step));
    return fr_sql_str(text);
}

bool fr_refresh_state_fits(fr_store *store, const fr_plan *plan, const fr_object *object,
                           fr_arena *arena) {
    fr_cell writer = fr_mark_get(store, fr_table_id(object->table), MARK_WRITER, arena);
    return fr_text_equal(writer.text, writer_of(plan, &object->steps, arena));
}

fr_micros fr_refresh_frozen_at(fr_store *store, const fr_object *object, const fr_capture *capture,
                               fr_arena *arena) {
    fr_cell mark = fr_mark_get(store, object->id, MARK_FROZEN_AT, arena);
    fr_micros stored = FR_NO_TIME;
    if (!mark.text || !fr_parse_int(mark.text, &stored)) return FR_NO_TIME;
    return FR_MAX(stored, capture->progress.data_timestamp);
}

/* False if the pass lacks an input: the catalog has changed since it started. */
static bool aim_at_pass(task *t) {
    fr_refresh *refresh = t->refresh;
    t->ranges = fr_arena_alloc(refresh->arena, t->facts->inputs.count, sizeof *t->ranges);
    t->progress = (fr_progress){refresh->clock, FR_NO_TIME};
    for (size_t i = 0; i < t->facts->inputs.count; i++) {
        const fr_reached *input = NULL;
        FR_EACH (reached, refresh->reached)
            if (reached->table == t->facts->inputs.items[i].table) input = reached;
        if (!input) return false;
        /* An earlier pass waited for a job that has since been stopped, and so saw a later version.
         */
        FR_EACH (read, t->before.cursors)
            if (read->input == input->table && read->point.version > input->point.version)
                return false;
        t->ranges[i].to = input->point;
        FR_PUSH(refresh->arena, t->cursors,
                (fr_cursor){input->table, input->point, fr_input_time_of(&input->progress)});
        fr_progress *own = &t->progress;
        own->data_timestamp = FR_MIN(own->data_timestamp, input->progress.data_timestamp);
        /* A row that looked into half a table would keep its wrong answer for ever. */
        bool half_read =
            t->facts->inputs.items[i].is_looked_up && input->progress.data_timestamp == FR_NO_TIME;
        own->snapshotting = own->snapshotting || input->progress.snapshotting || half_read;
        fr_micros watermark = input->progress.watermark;
        if (watermark != FR_NO_TIME && (own->watermark == FR_NO_TIME || watermark < own->watermark))
            own->watermark = watermark;
        if (input->progress.zone_offset) own->zone_offset = input->progress.zone_offset;
    }
    fr_plan_mark_cursors(refresh->plan, &t->before.cursors, &t->cursors, refresh->clock);
    t->progress.watermark = fr_plan_watermark(refresh->plan, &t->cursors, t->progress.watermark);
    t->progress.settled = refresh->clock;
    return true;
}

static const char *input_label(const task *t, size_t index) {
    const fr_object *input =
        fr_catalog_by_id(t->refresh->catalog, t->facts->inputs.items[index].object_id);
    return input ? fr_object_label(t->refresh->arena, input) : "an input";
}

/* Fills in where each range starts, or says why the stored state is of no use. */
static const char *find_starts(task *t) {
    fr_arena *arena = t->refresh->arena;
    fr_store *store = fr_conn_store(t->refresh->conn);
    if (!t->state.result) return "the first fill";
    if (t->refresh->defining) return "its definition was replaced";
    if (!t->before.clock) return t->before.point.version ? "it was left behind" : "the first fill";
    if (!fr_refresh_state_fits(store, t->refresh->plan, t->refresh->object, arena))
        return "its plan, or what it reads, has changed";
    for (size_t i = 0; i < t->cursors.count; i++) {
        const fr_cursor *old = NULL;
        FR_EACH (cursor, t->before.cursors)
            if (cursor->input == t->cursors.items[i].input) old = cursor;
        if (!old) return fr_arena_printf(arena, "%s was replaced", input_label(t, i));
        if (old->point.version < fr_table_oldest_version(old->input))
            return fr_arena_printf(arena, "changes to %s were purged before it read them",
                                   input_label(t, i));
        t->ranges[i].from = old->point;
    }
    return NULL;
}

static bool has_work(const task *t) {
    for (size_t i = 0; i < t->cursors.count; i++)
        if (t->ranges[i].from.version != t->ranges[i].to.version) return true;
    return t->facts->uses_clock || t->refresh->full_reason ||
           fr_plan_time_moves(t->refresh->plan, &t->before.cursors, &t->cursors);
}

static fr_code write_changes(task *t, fr_error *err) {
    fr_refresh *refresh = t->refresh;
    fr_conn *conn = refresh->conn;
    fr_table *result = t->state.result;
    fr_point before = fr_table_point_in(conn, result);
    fr_maintain_job job = {.plan = refresh->plan,
                           .state = t->state,
                           .ranges = t->ranges,
                           .last_clock = t->before.clock,
                           .clock = refresh->clock,
                           .last_cursors = t->before.cursors,
                           .cursors = t->cursors,
                           .rebuild = refresh->full_reason != NULL,
                           .frozen_at = fr_refresh_frozen_at(fr_conn_store(conn), refresh->object,
                                                             &t->before, refresh->arena),
                           .replaced = t->before.table};
    FR_TRY(fr_maintain(conn, &job, refresh->arena, &refresh->report, err));
    if (fr_look_ups_are_put_off(conn)) return fr_fail(err, FR_E_BUSY, NULL, "a lookup was put off");
    if (!refresh->full_reason) refresh->full_reason = t->facts->full_reason;
    if (!refresh->full_reason) refresh->full_reason = refresh->report.recomputed;
    if (refresh->full_reason) refresh->kind = FR_REFRESH_FULL;

    refresh->result = (fr_reached){result, fr_table_point_in(conn, result), t->progress};
    refresh->inserted = refresh->result.point.added - before.added;
    refresh->deleted = refresh->result.point.removed - before.removed;
    FR_EACH (cursor, t->cursors)
        cursor->time.needed_from = FR_MIN(cursor->time.needed_from, refresh->report.needed_from);
    fr_table_set_cursors(conn, result, &t->cursors, refresh->clock);
    fr_table_set_progress(conn, result, t->progress);
    if (job.rebuild) {
        const char *writer = writer_of(refresh->plan, &t->state.steps, refresh->arena);
        fr_mark_put(conn, fr_table_id(result), MARK_WRITER, writer, strlen(writer));
    }
    if (t->facts->freezes) {
        const char *at = fr_arena_printf(
            refresh->arena, "%lld", (long long)FR_MAX(job.frozen_at, t->progress.data_timestamp));
        fr_mark_put(conn, refresh->object->id, MARK_FROZEN_AT, at, strlen(at));
    } else if (job.rebuild) {
        fr_mark_put(conn, refresh->object->id, MARK_FROZEN_AT, NULL, 0);
    }
    if (refresh->was_failing) fr_mark_put(conn, refresh->object->id, FR_MARK_FAILURE, NULL, 0);
    return fr_history_write(refresh, NULL, err);
}

/* A lookup in a slow system is waited for between two tries, with no transaction open. */
static fr_code transact(task *t, const fr_tables *tables, fr_error *err) {
    fr_conn *conn = t->refresh->conn;
    const char *operation = t->refresh->expiring ? FR_OPERATION_EXPIRE : "REFRESH";
    fr_code rc = FR_OK;
    fr_look_ups_allow_putting_off(conn);
    do {
        rc = fr_conn_begin_write(conn, tables->items, tables->count, operation, err);
        if (rc == FR_OK) rc = write_changes(t, err);
        rc = fr_conn_finish(conn, rc, err);
    } while (fr_look_ups_are_put_off(conn) && (rc = fr_look_ups_catch_up(conn, err)) == FR_OK);
    fr_look_ups_finish(conn);
    return rc;
}

static fr_code commit_changes(task *t, fr_error *err) {
    fr_refresh *refresh = t->refresh;
    fr_tables tables = {0};
    FR_PUSH(refresh->arena, tables, t->state.result);
    FR_EACH (step, t->state.steps) FR_PUSH(refresh->arena, tables, *step);
    fr_waiting_marks *callers = fr_marks_set_aside(refresh->conn);
    if (refresh->full_reason)
        fr_activity_begin(refresh->conn, fr_object_label(refresh->arena, refresh->object),
                          refresh->full_reason);
    fr_code rc = transact(t, &tables, err);
    fr_activity_end(refresh->conn);
    fr_marks_take_back(refresh->conn, callers);
    return rc;
}

static fr_columns result_columns(const task *t, const fr_object *object) {
    fr_columns columns = {0};
    FR_EACH (field, t->facts->columns) {
        const fr_column *given = fr_object_column(object, field->name);
        fr_column column = given ? *given : (fr_column){.inferred = true};
        column.name = field->name;
        column.type = field->type;
        FR_PUSH(t->refresh->arena, columns, column);
    }
    return columns;
}

static fr_code put_in_catalog(const task *t, fr_error *err) {
    fr_arena *arena = t->refresh->arena;
    fr_object object = *t->refresh->object;
    object.columns = result_columns(t, &object);
    object.reads = t->facts->reads;
    object.table = t->state.result;
    object.steps = t->state.steps;
    fr_settings_set(arena, &object.properties, FR_PROPERTY_FULL_REASON, t->facts->full_reason);
    fr_settings_set(arena, &object.properties, FR_PROPERTY_PARTIAL_REASON,
                    t->facts->partial_reason);
    if (object.kind == FR_OBJECT_JOB) {
        fr_settings_set(arena, &object.properties, FR_JOB_UPDATES, t->facts->updates);
        fr_settings_set(arena, &object.properties, FR_JOB_RESYNC, NULL);
    }
    fr_settings_set(arena, &object.properties, FR_PROPERTY_WATERMARK_COLUMN,
                    t->facts->event_column);
    fr_settings_set(arena, &object.properties, FR_PROPERTY_TIME_UPDATES,
                    t->facts->event_time_updates ? "true" : NULL);
    return fr_catalog_put(t->refresh->conn, &object, err);
}

static fr_code build_new_state(task *t, bool fill, fr_error *err) {
    fr_refresh *refresh = t->refresh;
    fr_table *old = t->state.result;
    FR_TRY(fr_plan_create_state(refresh->conn, refresh->plan, old, refresh->arena, &t->state, err));
    fr_code rc = fill ? commit_changes(t, err) : FR_OK;
    if (rc == FR_OK && fr_store_directory(fr_conn_store(refresh->conn)))
        FR_CRASH_POINT("rebuild.filled");
    if (rc == FR_OK) rc = put_in_catalog(t, err);
    if (t->state.result != old) fr_table_release(t->state.result);
    FR_EACH (step, t->state.steps) fr_table_release(*step);
    return rc;
}

static task start_task(fr_refresh *refresh) {
    task t = {.refresh = refresh,
              .facts = fr_plan_get_facts(refresh->plan),
              .state = {refresh->object->table, refresh->object->steps},
              .before = {refresh->object->table, .progress = {FR_NO_TIME, FR_NO_TIME}}};
    if (t.before.table)
        fr_store_capture(fr_conn_store(refresh->conn), &t.before, 1, refresh->arena);
    return t;
}

fr_code fr_refresh_define_empty(fr_refresh *refresh, fr_error *err) {
    task t = start_task(refresh);
    refresh->kind = FR_REFRESH_NO_DATA;
    return build_new_state(&t, false, err);
}

static fr_code stand_still(const task *t, fr_error *err) {
    fr_refresh *refresh = t->refresh;
    refresh->kind = FR_REFRESH_NO_DATA;
    refresh->result = (fr_reached){t->state.result, t->before.point, t->progress};
    fr_table_set_progress(refresh->conn, t->state.result, t->progress);
    if (!refresh->was_failing) return FR_OK;
    fr_mark_put(refresh->conn, refresh->object->id, FR_MARK_FAILURE, NULL, 0);
    return fr_marks_flush(refresh->conn, err);
}

fr_code fr_refresh_run(fr_refresh *refresh, fr_error *err) {
    task t = start_task(refresh);
    refresh->outdated = !aim_at_pass(&t);
    if (refresh->outdated) return FR_OK;
    if (t.progress.snapshotting) {
        if (refresh->defining && t.before.table)
            return fr_fail(err, FR_E_BUSY, "Repeat the statement once it has its snapshot.",
                           "a source of this table is still taking its snapshot");
        if (refresh->defining) return fr_refresh_define_empty(refresh, err);
        t.progress = t.before.progress;
        t.progress.snapshotting = true;
        return stand_still(&t, err);
    }

    const char *stale = find_starts(&t);
    if (!stale) {
        /* After a restart a source may know less than was stored here. */
        t.progress.data_timestamp =
            FR_MAX(t.progress.data_timestamp, t.before.progress.data_timestamp);
        if (!has_work(&t)) return stand_still(&t, err);
    }
    if (stale) refresh->full_reason = stale;
    if (refresh->full_reason || t.facts->full_reason) refresh->kind = FR_REFRESH_FULL;
    FR_TRY(fr_conn_use(refresh->conn, refresh->object->search_schema, refresh->object->time_zone,
                       err));
    if (!stale) {
        FR_TRY(commit_changes(&t, err));
        FR_CRASH_POINT("refresh.committed");
        return FR_OK;
    }
    bool starts_job = refresh->object->kind == FR_OBJECT_JOB && !t.before.clock;
    if (!refresh->defining && !starts_job)
        fr_log(FR_LOG_INFO, fr_object_label(refresh->arena, refresh->object), "FULL refresh: %s",
               stale);
    return build_new_state(&t, true, err);
}
