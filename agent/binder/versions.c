#include "binder/versions.h"

#include "binder/event_time.h"
#include "core/text.h"
#include "store/timeline.h"

typedef struct search {
    fr_resolver *r;
    fr_versions *out;
    fr_col *place; /* the ROW_NUMBER(), until a filter has kept just its first */
} search;

fr_col *fr_versions_origin(const fr_versions *versions, fr_col *col) {
    FR_EACH (copy, versions->copies)
        if (copy->col == col) return copy->expr->col;
    return col;
}

static fr_col *scanned(const fr_rel *scan, const char *name) {
    FR_EACH (col, scan->columns)
        if (fr_name_equal((*col)->name, name)) return *col;
    return NULL;
}

static fr_col *define(search *s, const char *type, fr_expr *value) {
    fr_algebra *algebra = s->r->algebra;
    fr_cols columns = fr_rel_columns(algebra->arena, s->out->rel);
    fr_col *col = fr_col_new(algebra, "version", type);
    value->type = type;
    s->out->rel = fr_rel_keep(algebra, s->out->rel, &columns);
    FR_PUSH(algebra->arena, s->out->rel->defs, {col, value});
    return col;
}

static bool of_table(search *s, fr_rel *scan) {
    fr_algebra *algebra = s->r->algebra;
    fr_versions *out = s->out;
    const fr_object *table = fr_catalog_by_id(s->r->context->catalog, scan->object_id);
    fr_table *timeline = fr_table_get_spec(scan->table)->timeline;
    if (!timeline || !scan->time || !scan->time->event_column) return false;
    FR_EACH (name, table->primary_key) FR_PUSH(algebra->arena, out->key, scanned(scan, *name));
    out->time = scanned(scan, scan->time->event_column);
    out->order = fr_col_new(algebra, FR_ROW_ID, "BIGINT");
    fr_col *ends = fr_col_new(algebra, FR_TIMELINE_ENDS, "BOOLEAN");
    FR_PUSH(algebra->arena, scan->columns, out->order);
    FR_PUSH(algebra->arena, scan->columns, ends);
    scan->table = timeline;
    out->rel = scan;
    out->counts = define(
        s, "BOOLEAN", fr_expr_new(algebra, FR_EXPR_NOT, NULL, fr_expr_column(algebra, ends), NULL));
    return out->key.count > 0;
}

/* Each row that was numbered is the first for a while. */
static bool of_numbering(search *s, fr_rel *rel) {
    fr_algebra *algebra = s->r->algebra;
    fr_versions *out = s->out;
    if (rel->defs.count != 1 || !fr_text_equal(rel->defs.items[0].expr->text, "row_number"))
        return false;
    const fr_window *window = rel->defs.items[0].expr->window;
    if (window->order.count != 1 || !window->order.items[0].descending) return false;
    out->rel = rel->inputs.items[0];
    out->time = window->order.items[0].expr->col;
    fr_time_attribute time;
    if (!fr_time_attribute_of(algebra->arena, out->rel, out->time, &time) ||
        fr_watermark_is_processing_time(&time.watermark))
        return false;
    FR_EACH (part, window->partition) {
        if (!(*part)->col) return false;
        FR_PUSH(algebra->arena, out->key, (*part)->col);
    }
    out->order = fr_time_carry(algebra, &out->rel, out->time, FR_STAMP_ORDER);
    out->counts = define(s, "BOOLEAN", fr_expr_constant(algebra, "true"));
    s->place = rel->defs.items[0].col;
    fr_expr *first =
        fr_expr_new(algebra, FR_EXPR_CAST, "BIGINT", fr_expr_constant(algebra, "1"), NULL);
    first->type = "BIGINT";
    FR_PUSH(algebra->arena, out->rel->defs, {s->place, first});
    return true;
}

static bool keeps_first(const search *s, const fr_expr *test) {
    if (test->kind != FR_EXPR_COMPARE) return false;
    const fr_expr *place = test->args.items[0], *bound = test->args.items[1];
    if (!place->col || fr_versions_origin(s->out, place->col) != s->place ||
        bound->kind != FR_EXPR_CONSTANT)
        return false;
    if (fr_text_equal(test->text, "<")) return fr_text_equal(bound->text, "2");
    return (fr_text_equal(test->text, "=") || fr_text_equal(test->text, "<=")) &&
           fr_text_equal(bound->text, "1");
}

/* A row that a filter turns down still ends the one before it. */
static void through_filter(search *s, const fr_rel *filter) {
    fr_algebra *algebra = s->r->algebra;
    fr_exprs tests = {0};
    fr_expr_conjuncts(algebra->arena, filter->condition, &tests);
    FR_EACH (test, tests)
        if (s->place && keeps_first(s, *test)) s->place = NULL;
    fr_expr *counts = fr_expr_column(algebra, s->out->counts);
    s->out->counts = define(s, "BOOLEAN", fr_expr_and(algebra, counts, filter->condition));
}

static void through_projection(search *s, fr_rel *project) {
    fr_algebra *algebra = s->r->algebra;
    fr_versions *out = s->out;
    FR_EACH (def, project->defs)
        if (def->expr->col && def->expr->col != def->col)
            FR_PUSH(algebra->arena, out->copies,
                    {def->col, fr_expr_column(algebra, fr_versions_origin(out, def->expr->col))});
    fr_cols shown = fr_rel_columns(algebra->arena, project), own = {0};
    FR_EACH (col, out->key) fr_cols_add(algebra->arena, &own, *col);
    fr_col *others[] = {out->time, out->order, out->counts};
    for (size_t i = 0; i < FR_COUNT(others); i++) fr_cols_add(algebra->arena, &own, others[i]);
    FR_EACH (col, own)
        if (!fr_cols_has(&shown, *col))
            FR_PUSH(algebra->arena, project->defs, {*col, fr_expr_column(algebra, *col)});
    project->inputs.items[0] = out->rel;
    out->rel = project;
}

static bool find(search *s, fr_rel *rel) {
    if (rel->kind == FR_REL_SCAN) return of_table(s, rel);
    if (rel->kind == FR_REL_WINDOW) return of_numbering(s, rel);
    if (rel->kind != FR_REL_FILTER && rel->kind != FR_REL_PROJECT) return false;
    if (!find(s, rel->inputs.items[0])) return false;
    if (rel->kind == FR_REL_FILTER)
        through_filter(s, rel);
    else
        through_projection(s, rel);
    return true;
}

bool fr_versions_of(fr_resolver *r, fr_rel *rel, fr_versions *out) {
    *out = (fr_versions){0};
    search s = {r, out};
    return find(&s, rel) && !s.place;
}
