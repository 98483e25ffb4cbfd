/* What a plan as a whole has to do with time: the watermarks that it waits for, the rows that it
 * still needs, and the event time that its result has. */
#ifndef FR_COMPILER_PLAN_TIME_H
#define FR_COMPILER_PLAN_TIME_H

#include "binder/event_time.h"
#include "compiler/plan.h"

typedef struct fr_plan_time {
    fr_watermark awaited;  /* has the terms of every timed node */
    fr_micros reach;       /* how far behind that its steps may read */
    fr_time_attribute own; /* of the result's event time, if facts.event_column is set */
} fr_plan_time;

/* Fills in plan->time and the facts about time. If the result is to have stamps, they become one
 * more column of *root. */
void fr_find_plan_time(fr_plan *plan, fr_rel **root, bool passes_time_on);

/* Completes the time of each of `cursors`, to which a reader is about to move from `before`. */
void fr_plan_mark_cursors(const fr_plan *plan, const fr_cursors *before, fr_cursors *cursors,
                          fr_micros clock);
/* Whether rows may come out in that move, though no input changes. */
bool fr_plan_time_moves(const fr_plan *plan, const fr_cursors *before, const fr_cursors *cursors);
/* The watermark of the result's event time; `otherwise` if it has none. */
fr_micros fr_plan_watermark(const fr_plan *plan, const fr_cursors *cursors, fr_micros otherwise);

#endif
