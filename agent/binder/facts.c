/* What evaluating an expression or a relation may do. Each fact errs towards being present. */
#include "binder/algebra.h"
#include "binder/functions.h"
#include "core/text.h"

#include <string.h>

/* Not a public fact: the value may be, or hold, an instant, which most operations read in the
 * time zone. */
enum { HOLDS_INSTANT = 1U << 16 };

static unsigned rel_facts(fr_arena *scratch, const fr_rel *rel);

static bool is_zoned(const char *type) {
    return type && (strcasestr(type, "TIME ZONE") || strcasestr(type, "TZ"));
}

static bool is_number(const char *type) {
    static const char *const types[] = {"TINYINT", "SMALLINT", "INTEGER",
                                        "BIGINT",  "FLOAT",    "DOUBLE"};
    for (size_t i = 0; i < FR_COUNT(types); i++)
        if (fr_text_equal(type, types[i])) return true;
    return false;
}

/* Whether they meet without a cast that could fail for some rows and not for others. */
static bool meets_safely(const fr_expr *value, const fr_expr *other) {
    if (!value->type) return false;
    if (other->kind != FR_EXPR_CONSTANT)
        return fr_text_equal(value->type, other->type) ||
               (is_number(value->type) && is_number(other->type));
    if (other->text[0] == '\'' || strcmp(other->text, "NULL") == 0) return true;
    if (strcmp(other->text, "true") == 0 || strcmp(other->text, "false") == 0)
        return strcmp(value->type, "BOOLEAN") == 0;
    return is_number(value->type) && strlen(other->text) < 16;
}

static unsigned comparison_facts(const fr_expr *expr) {
    const fr_expr *first = expr->args.items[0];
    for (size_t i = 1; i < expr->args.count; i++)
        if (!meets_safely(first, expr->args.items[i]) && !meets_safely(expr->args.items[i], first))
            return FR_FACT_THROWS;
    return 0;
}

/* Rows that tie in such an order give the same arguments, so it does not matter which is first. */
static bool ordered_by_all_arguments(const fr_expr *call) {
    FR_EACH (arg, call->args) {
        bool found = (*arg)->kind == FR_EXPR_CONSTANT;
        FR_EACH (key, call->order) found = found || fr_expr_equal(key->expr, *arg);
        if (!found) return false;
    }
    return call->order.count > 0;
}

static unsigned call_facts(const fr_expr *call) {
    unsigned facts = fr_function_facts(call->text);
    if (facts & FR_FACT_ZONE) facts |= HOLDS_INSTANT;
    if (call->kind == FR_EXPR_CALL || ordered_by_all_arguments(call)) facts &= ~FR_FACT_ORDER;
    const fr_frame *frame = call->window ? &call->window->frame : NULL;
    if (frame && frame->unit == FR_FRAME_ROWS &&
        (frame->start != FR_BOUND_UNBOUNDED || frame->end != FR_BOUND_UNBOUNDED))
        facts |= FR_FACT_ORDER;
    return facts;
}

static unsigned own_facts(const fr_expr *expr) {
    switch (expr->kind) {
    case FR_EXPR_COLUMN: return is_zoned(expr->col->type) ? HOLDS_INSTANT : 0;
    case FR_EXPR_CLOCK:
        return (fr_expr_is_proctime(expr) ? FR_FACT_VOLATILE : FR_FACT_CLOCK) | HOLDS_INSTANT;
    case FR_EXPR_COMPARE:
    case FR_EXPR_BETWEEN:
    case FR_EXPR_IN: return comparison_facts(expr);
    case FR_EXPR_CAST:
        return (expr->is_try ? 0 : FR_FACT_THROWS) |
               (is_zoned(expr->text) ? FR_FACT_ZONE | HOLDS_INSTANT : 0);
    case FR_EXPR_CALL:
    case FR_EXPR_AGGREGATE:
    case FR_EXPR_WINDOW: return call_facts(expr);
    case FR_EXPR_CASE:
    case FR_EXPR_INDEX: return FR_FACT_THROWS;
    case FR_EXPR_SCALAR:
    case FR_EXPR_ANY: return FR_FACT_SUBQUERY | FR_FACT_THROWS;
    case FR_EXPR_EXISTS: return FR_FACT_SUBQUERY;
    default: return 0;
    }
}

static unsigned expr_facts(fr_arena *scratch, const fr_expr *expr) {
    unsigned inner = expr->subquery ? rel_facts(scratch, expr->subquery) : 0;
    fr_expr_slots parts = fr_expr_parts(scratch, expr);
    FR_EACH (part, parts) inner |= expr_facts(scratch, **part);
    if (expr->kind == FR_EXPR_IS_NULL || expr->kind == FR_EXPR_IS_NOT_NULL)
        inner &= ~(unsigned)HOLDS_INSTANT;
    if ((inner & HOLDS_INSTANT) && expr->kind != FR_EXPR_FIELD) inner |= FR_FACT_ZONE;
    return inner | own_facts(expr);
}

static unsigned node_facts(const fr_rel *rel) {
    if (rel->kind == FR_REL_OPAQUE) return rel->opaque->facts;
    if (rel->windows && is_zoned(rel->times[0].time->col->type)) return FR_FACT_ZONE;
    bool picks_rows = rel->kind == FR_REL_LIMIT || rel->on.count > 0 ||
                      (rel->asof && !rel->has_no_ties) || rel->looks_up_once;
    return picks_rows ? FR_FACT_ORDER : 0;
}

static unsigned rel_facts(fr_arena *scratch, const fr_rel *rel) {
    unsigned facts = node_facts(rel);
    FR_EACH (input, rel->inputs) facts |= rel_facts(scratch, *input);
    fr_expr_slots exprs = fr_rel_exprs(scratch, rel);
    FR_EACH (expr, exprs) facts |= expr_facts(scratch, **expr);
    return facts;
}

unsigned fr_expr_facts(const fr_expr *expr) {
    if (!expr) return 0;
    fr_arena *scratch = fr_arena_new();
    unsigned facts = expr_facts(scratch, expr);
    fr_arena_free(scratch);
    return facts & ~(unsigned)HOLDS_INSTANT;
}

unsigned fr_rel_facts(const fr_rel *rel) {
    fr_arena *scratch = fr_arena_new();
    unsigned facts = rel_facts(scratch, rel);
    fr_arena_free(scratch);
    return facts & ~(unsigned)HOLDS_INSTANT;
}

typedef struct tracer {
    fr_arena *scratch;
    unsigned *by_id;
} tracer;

static unsigned trace_expr(const tracer *t, const fr_expr *expr) {
    unsigned facts = expr_facts(t->scratch, expr) & ~(unsigned)HOLDS_INSTANT;
    fr_cols columns = {0};
    fr_expr_columns(t->scratch, expr, &columns);
    FR_EACH (col, columns) facts |= t->by_id[(*col)->id];
    return facts;
}

/* The facts of all of an input's values; a set operation's columns take them on by position. */
static unsigned trace_values(const tracer *t, const fr_rel *rel, const fr_rel *input) {
    unsigned all = 0;
    fr_cols columns = fr_rel_columns(t->scratch, input);
    for (size_t i = 0; i < columns.count; i++) {
        unsigned facts = t->by_id[columns.items[i]->id];
        if (rel->kind == FR_REL_SET) t->by_id[rel->columns.items[i]->id] |= facts;
        all |= facts;
    }
    return all;
}

static unsigned trace_rel(const tracer *t, const fr_rel *rel) {
    unsigned rows = node_facts(rel);
    bool compares_rows = rel->kind == FR_REL_OPAQUE ||
                         (rel->kind == FR_REL_DISTINCT && rel->on.count == 0) ||
                         (rel->kind == FR_REL_SET && (rel->set != FR_SET_UNION || !rel->all));
    FR_EACH (input, rel->inputs) {
        rows |= trace_rel(t, *input);
        unsigned values = trace_values(t, rel, *input);
        if (compares_rows) rows |= values;
    }
    FR_EACH (key, rel->keys) rows |= t->by_id[key->col->id] = trace_expr(t, key->expr);
    FR_EACH (def, rel->defs) {
        t->by_id[def->col->id] = trace_expr(t, def->expr);
        if (rel->kind == FR_REL_UNNEST) rows |= t->by_id[def->col->id];
    }
    if (rel->timing) rows |= trace_expr(t, rel->times[0].time);
    if (rel->keys.count > 0 || rel->defs.count > 0) return rows;
    fr_expr_slots exprs = fr_rel_exprs(t->scratch, rel);
    FR_EACH (expr, exprs) rows |= trace_expr(t, **expr);
    return rows;
}

unsigned fr_rel_trace_facts(const fr_rel *rel, unsigned *by_column_id) {
    tracer t = {.scratch = fr_arena_new()};
    t.by_id = by_column_id;
    unsigned rows = trace_rel(&t, rel);
    fr_arena_free(t.scratch);
    return rows;
}
