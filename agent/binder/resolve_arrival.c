/* Aggregates that go by the order in which their rows arrived, as Flink's LAST_VALUE does. */
#include "binder/event_time.h"
#include "binder/resolve.h"
#include "core/text.h"
#include "store/window_functions.h"

static bool is_arrival(const fr_expr *expr) {
    return expr->kind == FR_EXPR_CALL && fr_text_equal(expr->text, FR_WINDOW_ARRIVAL);
}

/* Whether each row comes from one row of one table. */
static bool has_order(const fr_rel *rel) {
    bool passes_rows = rel->kind == FR_REL_PROJECT || rel->kind == FR_REL_FILTER ||
                       rel->kind == FR_REL_UNNEST || rel->kind == FR_REL_TIME_WINDOWS ||
                       (rel->kind == FR_REL_JOIN && fr_join_keeps_time(rel));
    return rel->kind == FR_REL_SCAN || (passes_rows && has_order(rel->inputs.items[0]));
}

void fr_resolve_arrival(fr_resolver *r, fr_rel *aggregate) {
    fr_col *arrival = NULL;
    FR_EACH (def, aggregate->defs) {
        fr_expr *call = def->expr;
        bool sorts = call->order.count == 1 && is_arrival(call->order.items[0].expr);
        if (!sorts && !(call->args.count == 2 && is_arrival(call->args.items[1]))) continue;
        r->needs_algebra = true;
        if (has_order(aggregate->inputs.items[0])) {
            if (!arrival)
                arrival = fr_time_carry(r->algebra, aggregate->inputs.items, NULL, FR_STAMP_ORDER);
            *(sorts ? &call->order.items[0].expr : &call->args.items[1]) =
                fr_expr_column(r->algebra, arrival);
        } else if (sorts) {
            call->order.count = 0;
        } else {
            fr_refuse_query(r, call->pos,
                            "FIRST_VALUE and LAST_VALUE go by the order of arrival, which rows "
                            "lose in a join, a UNION or a GROUP BY",
                            "Say what orders them: arg_min(value, time) or arg_max(value, time).");
        }
    }
}
