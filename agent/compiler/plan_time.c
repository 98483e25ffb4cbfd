#include "compiler/plan_time.h"

#include "compiler/render.h"
#include "compiler/step.h"
#include "core/text.h"

typedef struct survey {
    fr_plan *plan;
    fr_strings late_filters;
} survey;

static fr_micros reach_of(const fr_rel *rel, const fr_timing *timing) {
    if (rel->windows)
        return rel->windows->size +
               (rel->columns.count > 0 && fr_time_is_zoned(rel->columns.items[2])
                    ? FR_LONGEST_CLOCK_CHANGE
                    : 0);
    if (timing->kind != FR_TIMING_JOIN) return timing->range;
    return FR_MAX(timing->upper, 0) - FR_MIN(timing->lower, 0) + FR_MILLISECOND;
}

/* A CTE that is read twice drops its late rows twice, which must not count twice. */
static void count_late_rows_once(survey *s, fr_rel *filter) {
    fr_arena *arena = s->plan->arena;
    fr_rels scans = fr_rel_scans(arena, filter);
    const char *text =
        fr_arena_printf(arena, "%d %zu %s", filter->pos, fr_scan_source(*scans.items),
                        fr_render_named(arena, filter->condition, false));
    FR_EACH (earlier, s->late_filters) filter->drops_late &= !fr_text_equal(*earlier, text);
    FR_PUSH(arena, s->late_filters, text);
}

static void note_timing(void *context, fr_rel *rel) {
    survey *s = context;
    fr_plan_time *time = &s->plan->time;
    if (rel->drops_late) count_late_rows_once(s, rel);
    const fr_timing *timing = rel->timing ? rel->timing : rel->closed_by;
    if (!timing) return;
    time->awaited = fr_watermark_least(s->plan->arena, &time->awaited, &timing->watermark, 0);
    time->reach = fr_time_plus(time->reach, reach_of(rel, timing));
}

void fr_find_plan_time(fr_plan *plan, fr_rel **root, bool passes_time_on) {
    fr_plan_facts *facts = &plan->facts;
    fr_rel_visit(*root, note_timing, &(survey){plan});
    fr_cols columns = fr_rel_columns(plan->arena, *root);
    for (size_t i = 0; i < columns.count && passes_time_on; i++) {
        fr_time_attribute time;
        if (!fr_time_attribute_of(plan->arena, *root, columns.items[i], &time) ||
            fr_watermark_is_processing_time(&time.watermark))
            continue;
        plan->time.own = time;
        facts->event_column = facts->columns.items[i].name;
        facts->event_time_updates = time.updates;
        facts->stamped = fr_time_has_late_rows(&time);
        if (facts->stamped)
            fr_time_carry(plan->algebra, root, columns.items[i], FR_STAMP_WATERMARK);
        return;
    }
}

static bool has_term(const fr_watermark *watermark, const fr_table *table, bool of_events) {
    FR_EACH (term, *watermark)
        if (term->table == table && (term->kind == FR_TIME_OF_EVENT) == of_events) return true;
    return false;
}

static const fr_cursor *cursor_on(const fr_cursors *cursors, const fr_table *table) {
    FR_EACH (cursor, *cursors)
        if (cursor->input == table) return cursor;
    return NULL;
}

void fr_plan_mark_cursors(const fr_plan *plan, const fr_cursors *before, fr_cursors *cursors,
                          fr_micros clock) {
    fr_micros least = INT64_MAX;
    FR_EACH (term, plan->time.awaited)
        if (term->kind == FR_TIME_OF_EVENT)
            least = FR_MIN(least, fr_watermark_at(&(fr_watermark){term, 1}, cursors, clock));
    FR_EACH (cursor, *cursors) {
        const fr_cursor *old = cursor_on(before, cursor->input);
        bool same = old && old->point.version == cursor->point.version;
        cursor->time.changed_at = same ? old->time.changed_at : clock;
        if (has_term(&plan->time.own.watermark, cursor->input, true))
            cursor->time.use = FR_PASSES_TIME_ON;
        if (!has_term(&plan->time.awaited, cursor->input, true)) continue;
        cursor->time.use = FR_WAITS_FOR_TIME;
        cursor->time.needed_from = fr_time_plus(least, -plan->time.reach);
    }
}

bool fr_plan_time_moves(const fr_plan *plan, const fr_cursors *before, const fr_cursors *cursors) {
    FR_EACH (term, plan->time.awaited) {
        const fr_cursor *old = cursor_on(before, term->table);
        const fr_cursor *now = cursor_on(cursors, term->table);
        if (!old || !now) continue;
        /* The clock always moves, but nothing waits for it once the last rows are out. */
        fr_micros wait = fr_time_plus(plan->time.reach, term->delay + FR_SECOND);
        if (term->kind == FR_TIME_OF_EVENT
                ? old->time.watermark != now->time.watermark
                : old->time.settled < fr_time_plus(old->time.changed_at, wait))
            return true;
    }
    return false;
}

fr_micros fr_plan_watermark(const fr_plan *plan, const fr_cursors *cursors, fr_micros otherwise) {
    if (!plan->facts.event_column) return otherwise;
    return fr_watermark_at(&plan->time.own.watermark, cursors, 0);
}
