/* A job's turn in a pass: its result is refreshed as a dynamic table is, and then delivered, so
 * that what reads its target later in the pass sees one moment. */
#include "core/crash_point.h"
#include "core/text.h"
#include "refresh/refresh.h"
#include "store/expiry.h"
#include "store/job.h"

/* The input versions that expiry made, and the one before each run of them. */
static fr_code find_expiries(const fr_refresh *refresh, fr_cursor from, fr_point to,
                             fr_expiries *out, fr_error *err) {
    if (from.point.removed == to.removed || fr_table_get_spec(from.input)->input) return FR_OK;
    return fr_table_expiries(refresh->conn, from.input, from.point, to, refresh->arena, out, err);
}

static fr_reached *reached_of(const fr_refresh *refresh, const fr_table *table) {
    FR_EACH (reached, refresh->reached)
        if (reached->table == table) return reached;
    return NULL;
}

/* Moves one input alone, or none, with the clock and the watermarks where they were. */
static fr_code step_to(const fr_refresh *refresh, fr_cursor to, bool expiring, fr_error *err) {
    fr_capture now = {.table = refresh->object->table};
    fr_store_capture(fr_conn_store(refresh->conn), &now, 1, refresh->arena);
    fr_refresh part = *refresh;
    part.reached = (fr_reached_list){0};
    part.clock = now.clock;
    part.expiring = expiring;
    part.full_reason = NULL;
    part.idle = (fr_idle_run){0};
    FR_EACH (reached, refresh->reached) FR_PUSH(refresh->arena, part.reached, *reached);
    now.progress.snapshotting = false;
    FR_EACH (cursor, now.cursors) {
        fr_reached *reached = reached_of(&part, cursor->input);
        if (!reached) continue;
        reached->point = cursor->input == to.input ? to.point : cursor->point;
        reached->progress = now.progress;
        reached->progress.watermark = cursor->time.watermark;
        reached->progress.settled = cursor->time.settled;
    }
    fr_code rc = fr_refresh_run(&part, err);
    if (rc == FR_E_DATA)
        fr_error_hint(err, "Rows have expired since that one came, so the job meets it even if it "
                           "is deleted. CREATE OR REPLACE JOB with a query that leaves it out, or "
                           "that uses TRY_CAST.");
    return rc;
}

static bool awaits_snapshot(const fr_refresh *refresh) {
    FR_EACH (input, fr_plan_get_facts(refresh->plan)->inputs) {
        const fr_reached *reached = reached_of(refresh, input->table);
        if (!reached || reached->progress.snapshotting) return true;
    }
    return false;
}

static bool may_have_missed_expiry(const fr_refresh *refresh, const fr_capture *before) {
    FR_EACH (input, fr_plan_get_facts(refresh->plan)->inputs) {
        const fr_object *object = fr_catalog_by_id(refresh->catalog, input->object_id);
        if (!object || !fr_settings_get(&object->options, "retention")) continue;
        FR_EACH (cursor, before->cursors)
            if (cursor->input == input->table &&
                cursor->point.removed != fr_table_point(input->table).removed)
                return true;
    }
    return false;
}

/* The rebuild that follows cannot tell rows that expired from rows that were deleted. */
static fr_code start_over(fr_refresh *refresh, const fr_capture *before, fr_error *err) {
    if (fr_plan_get_facts(refresh->plan)->updates || !may_have_missed_expiry(refresh, before))
        return FR_OK;
    const char *resync = fr_settings_get(&refresh->object->properties, FR_JOB_RESYNC);
    refresh->expiring = fr_text_equal(resync, FR_RESYNC_FROM_NOW); /* so delivery leaves it out */
    if (resync) return FR_OK;
    fr_error_set(err, FR_E_GAP, -1, NULL,
                 "changes that it had yet to read were held for as long as is allowed, and have "
                 "been purged");
    return fr_job_offer_resync(refresh->object, err);
}

static bool goes_on_from(const fr_refresh *refresh, const fr_capture *before) {
    FR_EACH (cursor, before->cursors)
        if (!reached_of(refresh, cursor->input)) return false;
    return fr_refresh_state_fits(fr_conn_store(refresh->conn), refresh->plan, refresh->object,
                                 refresh->arena);
}

static bool target_follows_expiry(const fr_refresh *refresh) {
    const fr_object *target = fr_job_target(refresh->catalog, refresh->object);
    return fr_plan_get_facts(refresh->plan)->updates && target && !fr_object_has_connector(target);
}

/* What expiry does to a stored result commits by itself, so that delivery can tell it from other
 * changes. A derived result has its input's own record of why each row went. */
static fr_code take_expiries(fr_refresh *refresh, fr_error *err) {
    fr_capture before = {.table = refresh->object->table};
    fr_store_capture(fr_conn_store(refresh->conn), &before, 1, refresh->arena);
    bool goes_on = goes_on_from(refresh, &before);
    bool is_derived = fr_table_get_spec(before.table)->input != NULL;
    if ((is_derived && goes_on) || awaits_snapshot(refresh) || target_follows_expiry(refresh))
        return FR_OK;
    if (fr_job_has_lost_hold(&before))
        return is_derived ? FR_OK : start_over(refresh, &before, err);
    FR_EACH (cursor, before.cursors) {
        const fr_reached *reached = reached_of(refresh, cursor->input);
        fr_expiries expiries = {0};
        if (reached) FR_TRY(find_expiries(refresh, *cursor, reached->point, &expiries, err));
        /* A new plan is filled where the old one stood, and takes the expiry in the next pass. */
        if (expiries.count > 0 && !goes_on) {
            FR_TRY(step_to(refresh, (fr_cursor){0}, false, err));
            refresh->outdated = true;
            return FR_OK;
        }
        FR_EACH (expiry, expiries) {
            FR_TRY(step_to(refresh, (fr_cursor){cursor->input, expiry->before}, false, err));
            FR_TRY(step_to(refresh, (fr_cursor){cursor->input, expiry->after}, true, err));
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
    if (!refresh->outdated) FR_TRY(fr_refresh_run(refresh, err));
    const fr_reached *result = &refresh->result;
    if (refresh->outdated || result->progress.snapshotting) return FR_OK;
    if (refresh->kind != FR_REFRESH_NO_DATA) FR_CRASH_POINT("job.refreshed");
    return refresher->deliver(refresh->conn, refresh->object->id,
                              (fr_cursor){result->table, result->point}, result->progress, err);
}
