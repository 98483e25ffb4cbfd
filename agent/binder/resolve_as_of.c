/* JOIN … FOR SYSTEM_TIME AS OF a time of the other side's row. At a processing time it looks the
 * current row up, once. At an event time it is an ASOF JOIN to the rows that the key has had. */
#include "binder/timing.h"
#include "binder/versions.h"
#include "core/text.h"
#include "store/window_functions.h"

typedef struct as_of {
    fr_resolver *r;
    fr_rel *join;
    fr_expr *time;
} as_of;

static void refuse(const as_of *a, const char *message, const char *hint) {
    fr_refuse_query(a->r, a->time->pos, message, hint);
}

static fr_expr *take_time(void *context, fr_expr *expr) {
    as_of *a = context;
    if (expr->kind != FR_EXPR_CALL || !fr_text_equal(expr->text, FR_WINDOW_AS_OF)) return NULL;
    a->time = expr->args.items[0];
    return fr_expr_constant(a->r->algebra, "true");
}

/* Unlike a time attribute, this lasts through any join: a lookup waits for no watermark. */
static bool is_processing_time(fr_arena *arena, const fr_rel *rel, const fr_expr *time) {
    if (!time->col) return fr_expr_is_proctime(time);
    FR_EACH (def, rel->defs)
        if (def->col == time->col && def->expr->col != def->col)
            return is_processing_time(arena, rel->inputs.items[0], def->expr);
    FR_EACH (input, rel->inputs) {
        fr_cols columns = fr_rel_columns(arena, *input);
        if (fr_cols_has(&columns, time->col)) return is_processing_time(arena, *input, time);
    }
    fr_time_attribute found;
    return fr_time_attribute_of(arena, rel, time->col, &found) &&
           fr_watermark_is_processing_time(&found.watermark);
}

static bool is_over(fr_arena *arena, const fr_expr *expr, const fr_rel *rel) {
    fr_cols used = {0}, columns = fr_rel_columns(arena, rel);
    fr_expr_columns(arena, expr, &used);
    FR_EACH (col, used)
        if (!fr_cols_has(&columns, *col)) return false;
    return !(fr_expr_facts(expr) & FR_FACT_SUBQUERY);
}

/* Takes `key = something of the left's` out of `tests`, or gives NULL. */
static fr_expr *take_equality(const as_of *a, const fr_versions *versions, fr_col *key,
                              fr_exprs *tests) {
    fr_algebra *algebra = a->r->algebra;
    FR_EACH (test, *tests) {
        if (!*test || (*test)->kind != FR_EXPR_COMPARE || !fr_text_equal((*test)->text, "="))
            continue;
        for (size_t side = 0; side < 2; side++) {
            fr_expr *own = (*test)->args.items[side], *other = (*test)->args.items[1 - side];
            if (!own->col || fr_versions_origin(versions, own->col) != key ||
                !is_over(algebra->arena, other, a->join->inputs.items[0]))
                continue;
            *test = NULL;
            return fr_expr_new(algebra, FR_EXPR_COMPARE, "=", other, fr_expr_column(algebra, key));
        }
    }
    return NULL;
}

/* Where windows close, a row waits until its version is known, and then stays as it is. */
static void wait_for_versions(const as_of *a, const fr_versions *versions) {
    fr_algebra *algebra = a->r->algebra;
    fr_rel **left = &a->join->inputs.items[0];
    fr_time_attribute own, other;
    if (!fr_time_attribute_of(algebra->arena, *left, a->time->col, &own) ||
        !fr_time_attribute_of(algebra->arena, versions->rel, versions->time, &other) || own.updates)
        return;
    *left = fr_time_hold(algebra, *left, a->time->col,
                         fr_watermark_least(algebra->arena, &own.watermark, &other.watermark, 0));
    a->join->looks_up_once = a->join->keeps_time = a->r->has_closed = true;
}

/* A version that does not count, or fails the other tests, is no match; the one before it is not
 * tried. */
static void blank_unless(const as_of *a, fr_expr *matches, const fr_cols *right,
                         fr_source_rows *rows) {
    fr_algebra *algebra = a->r->algebra;
    fr_cols left = fr_rel_columns(algebra->arena, a->join->inputs.items[0]);
    rows->rel = fr_rel_keep(algebra, a->join, &left);
    fr_defs renamed = {0};
    FR_EACH (col, *right) {
        fr_expr *value =
            fr_expr_new(algebra, FR_EXPR_CASE, NULL, matches, fr_expr_column(algebra, *col));
        FR_PUSH(algebra->arena, value->args, fr_expr_constant(algebra, "NULL"));
        value->type = (*col)->type;
        fr_col *shown = fr_col_new(algebra, (*col)->name, (*col)->type);
        FR_PUSH(algebra->arena, rows->rel->defs, {shown, value});
        FR_PUSH(algebra->arena, renamed, {*col, fr_expr_column(algebra, shown)});
    }
    FR_EACH (binding, rows->bindings)
        binding->value = fr_expr_substitute(algebra, binding->value, &renamed);
}

static void join_versions(const as_of *a, fr_source_rows *rows) {
    fr_algebra *algebra = a->r->algebra;
    fr_rel *join = a->join;
    fr_cols right = fr_rel_columns(algebra->arena, join->inputs.items[1]);
    fr_versions versions;
    if (!fr_versions_of(a->r, join->inputs.items[1], &versions)) {
        refuse(a, "the table after JOIN keeps no versions to join at this time",
               "Create it with a PRIMARY KEY and a WATERMARK, or join a view of each key's latest "
               "row. To look its current row up, write AS OF PROCTIME().");
        return;
    }
    fr_exprs tests = {0};
    fr_expr_conjuncts(algebra->arena, join->condition, &tests);
    fr_expr *time = fr_expr_new(algebra, FR_EXPR_CAST, versions.time->type, a->time, NULL);
    join->condition = fr_expr_new(
        algebra, FR_EXPR_COMPARE,
        ">=", fr_time_rank(algebra, time, fr_expr_constant(algebra, "9223372036854775807")),
        fr_time_rank(algebra, fr_expr_column(algebra, versions.time),
                     fr_expr_column(algebra, versions.order)));
    FR_EACH (key, versions.key) {
        fr_expr *equality = take_equality(a, &versions, *key, &tests);
        if (!equality)
            refuse(a,
                   fr_arena_printf(algebra->arena,
                                   "a temporal join must match the whole key, and "
                                   "nothing in ON equals %s",
                                   (*key)->name),
                   "Compare each column of the key with the other side, joined by AND.");
        join->condition = fr_expr_and(algebra, equality, join->condition);
    }
    join->inputs.items[1] = versions.rel;
    join->asof = join->has_no_ties = true;
    join->label = "a temporal join";
    if (a->r->closes) wait_for_versions(a, &versions);

    fr_expr *matches = fr_expr_column(algebra, versions.counts);
    FR_EACH (test, tests) matches = fr_expr_and(algebra, matches, *test);
    if (join->join == FR_JOIN_LEFT)
        blank_unless(a, matches, &right, rows);
    else
        rows->rel = fr_rel_filter(algebra, join, matches);
}

void fr_resolve_as_of(fr_resolver *r, fr_source_rows *rows) {
    fr_rel *join = rows->rel;
    as_of a = {r, join};
    fr_expr *rest = fr_expr_rewrite(r->algebra, join->condition, take_time, &a);
    if (!a.time) return;
    join->condition = rest;
    r->needs_algebra = true;
    fr_rel *left = join->inputs.items[0];
    fr_settle_time(r, left);
    fr_resolve_types(r, &(fr_exprs){.items = &a.time, .count = 1}, join->pos);
    if (join->asof || join->lateral ||
        (join->join != FR_JOIN_INNER && join->join != FR_JOIN_LEFT)) {
        refuse(&a, "this kind of join cannot take FOR SYSTEM_TIME AS OF",
               "Write JOIN or LEFT JOIN.");
    } else if (!is_over(r->arena, a.time, left) || !fr_text_starts(a.time->type, "TIMESTAMP")) {
        refuse(&a, "AS OF needs a timestamp of the rows before JOIN",
               "Name their event time, or write PROCTIME().");
    } else if (is_processing_time(r->arena, left, a.time)) {
        join->label = "a lookup join";
        join->looks_up_once = join->keeps_time = true;
        fr_look_outside(r, join);
    } else {
        join_versions(&a, rows);
    }
}
