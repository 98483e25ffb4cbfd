/* A job's turn in a pass: its result is refreshed as a dynamic table is, and then delivered, so
 * that what reads its target later in the pass sees one moment. */
#include "core/crash_point.h"
#include "refresh/refresh.h"
#include "store/expiry.h"
#include "store/job.h"

/* The input versions that expiry made, and the one before each run of them. */
static fr_code find_expiries(const fr_refresh *refresh, fr_cursor from, fr_point to,
                             fr_expiries *out, fr_error *err) {
    *out = (fr_expiries){0};
    if (from.point.removed == to.removed || fr_table_get_spec(from.input)->input) return FR_OK;
    return fr_table_expiries(refresh->conn, from.input, from.point, to, refresh->arena, out, err);
}

static fr_reached *reached_of(const fr_refresh *refresh, const fr_table *table) {
    FR_EACH (reached, refresh->reached)
        if (reached->table == table) return reached;
    return NULL;
}

/* Moves one input alone, with the clock and the watermarks where they were. */
static fr_code step_to(const fr_refresh *refresh, fr_table *input, fr_point point, bool expiring,
                       fr_error *err) {
    fr_capture now = {.table = refresh->object->table};
    fr_store_capture(fr_conn_store(refresh->conn), &now, 1, refresh->arena);
    fr_refresh part = *refresh;
    part.reached = (fr_reached_list){0};
    part.clock = now.clock;
    part.expiring = expiring;
    part.idle = (fr_idle_run){0};
    FR_EACH (cursor, now.cursors) {
        now.progress.watermark = cursor->time.watermark;
        now.progress.settled = cursor->time.settled;
        FR_PUSH(refresh->arena, part.reached,
                {cursor->input, cursor->input == input ? point : cursor->point, now.progress});
    }
    return fr_refresh_run(&part, err);
}

static bool goes_on_from(const fr_refresh *refresh, const fr_capture *before) {
    fr_store *store = fr_conn_store(refresh->conn);
    FR_EACH (cursor, before->cursors) {
        const fr_reached *reached = reached_of(refresh, cursor->input);
        if (!reached || reached->progress.snapshotting ||
            cursor->point.version < fr_table_oldest_version(cursor->input))
            return false;
    }
    return !refresh->full_reason &&
           fr_refresh_state_fits(store, refresh->plan, refresh->object, refresh->arena);
}

/* What expiry does to a stored result commits by itself, so that delivery can tell it from other
 * changes. A derived result has its input's own record of why each row went. */
static fr_code take_expiries(const fr_refresh *refresh, fr_error *err) {
    fr_capture before = {.table = refresh->object->table};
    fr_store_capture(fr_conn_store(refresh->conn), &before, 1, refresh->arena);
    if (fr_table_get_spec(before.table)->input || !goes_on_from(refresh, &before)) return FR_OK;
    FR_EACH (cursor, before.cursors) {
        fr_expiries expiries;
        FR_TRY(find_expiries(refresh, *cursor, reached_of(refresh, cursor->input)->point, &expiries,
                             err));
        FR_EACH (expiry, expiries) {
            FR_TRY(step_to(refresh, cursor->input, expiry->before, false, err));
            FR_TRY(step_to(refresh, cursor->input, expiry->after, true, err));
        }
    }
    return FR_OK;
}

fr_code fr_job_run(const fr_refresher *refresher, fr_refresh *refresh, fr_error *err) {
    const char *updates = fr_plan_get_facts(refresh->plan)->updates;
    if (updates && fr_object_has(refresh->object, FR_JOB_APPENDS_ONLY))
        return fr_fail(err, FR_E_UNSUPPORTED,
                       "Change back the view that it reads, or drop the job.",
                       "its query now has %s, and its sink cannot take a row back", updates);
    FR_TRY(take_expiries(refresh, err));
    FR_TRY(fr_refresh_run(refresh, err));
    const fr_reached *result = &refresh->result;
    if (refresh->outdated || result->progress.snapshotting) return FR_OK;
    if (refresh->kind != FR_REFRESH_NO_DATA) FR_CRASH_POINT("job.refreshed");
    return refresher->deliver(refresh->conn, refresh->object->id,
                              (fr_cursor){result->table, result->point}, result->progress, err);
}
