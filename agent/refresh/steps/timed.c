#include "refresh/steps/timed.h"

fr_time_span fr_run_watermark(const fr_run *run, const fr_watermark *watermark) {
    const fr_maintain_job *job = run->job;
    return (fr_time_span){fr_watermark_at(watermark, &job->last_cursors, job->last_clock),
                          fr_watermark_at(watermark, &job->cursors, job->clock)};
}

typedef struct walk {
    fr_run *run;
    fr_stand_ins *stand_ins;
    bool moves;
} walk;

static void note_move(void *context, fr_rel *rel) {
    walk *w = context;
    if (!fr_rel_waits(rel)) return;
    fr_time_span move = fr_run_watermark(w->run, &rel->timing->watermark);
    w->moves |= move.after != move.upto;
}

bool fr_run_watermark_moves(const fr_run *run, const fr_rel *rel) {
    walk w = {(fr_run *)run};
    fr_rel_visit((fr_rel *)rel, note_move, &w);
    return w.moves;
}

void fr_run_release(fr_run *run, const fr_rel *gate, const fr_rel *as, fr_time_span span,
                    fr_stand_ins *stand_ins) {
    fr_sql *rows = FR_SQL_NEW(run->arena, "");
    fr_print_released(rows, gate, fr_render_rel(run->arena, as, stand_ins, run->job->clock), span);
    FR_PUSH(run->arena, *stand_ins, (fr_stand_in){gate, rows});
}

static void release_so_far(void *context, fr_rel *rel) {
    walk *w = context;
    if (!fr_rel_waits(rel)) return;
    fr_micros watermark = fr_run_watermark(w->run, &rel->timing->watermark).upto;
    fr_run_release(w->run, rel, rel, fr_all_time_upto(watermark), w->stand_ins);
}

void fr_run_release_all(fr_run *run, const fr_rel *rel, fr_stand_ins *stand_ins) {
    fr_rel_visit((fr_rel *)rel, release_so_far, &(walk){run, stand_ins});
}

void fr_run_count_late(fr_run *run, const fr_rel *filter, const fr_sql *rows) {
    int64_t late = 0;
    fr_run_numbers(run,
                   FR_SQL_NEW(run->arena, "SELECT count(*) FROM %S WHERE NOT %V", rows,
                              fr_render_expr(run->arena, filter->condition, run->job->clock)),
                   &late, 1);
    run->report->late_rows += late;
}

static void count_from_scratch(void *context, fr_rel *rel) {
    fr_run *run = context;
    if (!rel->drops_late) return;
    int64_t rows_read = run->step_report->rows_read;
    fr_run_count_late(run, rel, fr_run_from_scratch(run, rel->inputs.items[0]));
    run->step_report->rows_read = rows_read;
}

void fr_run_count_all_late(fr_run *run) {
    fr_rel_visit(run->step->rel, count_from_scratch, run);
}
