/* EXPLAIN REFRESH: what each step keeps, and what makes it work harder. */
#include <inttypes.h>
#include <string.h>

#include "compiler/render.h"
#include "compiler/step.h"
#include "core/text.h"
#include "refresh/maintain.h"

typedef struct explainer {
    const fr_plan *plan;
    const fr_plan_state *state;
    fr_arena *arena;
    fr_rows rows;
} explainer;

static void add_cell(explainer *self, const char *text) {
    FR_PUSH(self->arena, self->rows.cells, (fr_cell){text, text ? strlen(text) : 0});
}

static void add_number(explainer *self, int64_t number) {
    add_cell(self, fr_arena_printf(self->arena, "%" PRId64, number));
}

static void add_once(fr_arena *arena, fr_strings *list, const char *text) {
    FR_EACH (item, *list)
        if (fr_text_equal(*item, text)) return;
    FR_PUSH(arena, *list, text);
}

static const char *joined(fr_arena *arena, const fr_strings *list, const char *separator) {
    const char *text = NULL;
    FR_EACH (item, *list)
        text = text ? fr_arena_printf(arena, "%s%s%s", text, separator, *item) : *item;
    return text;
}

static const char *sources_of(const explainer *self, const fr_step *step) {
    size_t inputs = self->plan->facts.inputs.count;
    fr_strings names = {0};
    fr_rels scans = fr_rel_scans(self->arena, step->rel);
    FR_EACH (scan, scans) {
        size_t source = fr_scan_source(*scan);
        add_once(self->arena, &names,
                 source < inputs ? self->plan->input_labels.items[source]
                                 : fr_arena_printf(self->arena, "step %zu", source - inputs + 1));
    }
    return joined(self->arena, &names, ", ");
}

/* What a walk over a step's linear trees finds. */
typedef struct findings {
    fr_arena *arena;
    fr_strings keys, costs;
} findings;

static void add_links(findings *found, const fr_links *links) {
    fr_arena *arena = found->arena;
    FR_EACH (link, *links)
        add_once(arena, &found->keys,
                 fr_arena_printf(arena, "%s %s %s", fr_render_named(arena, link->inner, false),
                                 link->compare, fr_render_named(arena, link->outer, false)));
}

static void look_at_node(void *context, fr_rel *rel) {
    findings *found = context;
    fr_arena *arena = found->arena;
    fr_expr_slots exprs = fr_rel_exprs(arena, rel);
    FR_EACH (slot, exprs)
        if (fr_expr_facts(**slot) & FR_FACT_CLOCK)
            add_once(arena, &found->costs,
                     "the clock passes stored rows (every row is tried unless one side of the "
                     "comparison has only the clock, as in ts > now() - INTERVAL 1 HOUR)");
    if (!fr_rel_is_plain_join(rel)) return;
    fr_cols left = fr_rel_columns(arena, rel->inputs.items[0]);
    fr_cols right = fr_rel_columns(arena, rel->inputs.items[1]);
    fr_exprs conjuncts = {0};
    fr_expr_conjuncts(arena, rel->condition, &conjuncts);
    fr_links links = {0};
    fr_find_links(arena, &conjuncts, &left, &right, &links);
    add_links(found, &links);
    add_once(arena, &found->costs,
             links.count > 0
                 ? "a changed row joins many"
                 : "either side of a join without a key changes: the other is read whole");
}

static void look_at_totals(findings *found, const fr_step *step) {
    FR_EACH (total, step->totals) {
        if (total->kind >= FR_TOTAL_MIN)
            add_once(found->arena, &found->costs,
                     "the row with a group's min or max goes: the group is read again");
        if (total->kind == FR_TOTAL_FLOAT_SUM)
            add_once(
                found->arena, &found->costs,
                "a row leaves a floating-point sum: its group is read again (DECIMAL avoids it)");
        if (total->distinct)
            add_once(found->arena, &found->costs, "many rows of a group share a DISTINCT value");
    }
}

static findings look_at_step(fr_arena *arena, const fr_step *step) {
    findings found = {arena};
    switch (step->kind) {
    case FR_STEP_LINEAR: break;
    case FR_STEP_ADDITIVE: look_at_totals(&found, step); break;
    case FR_STEP_KEYED:
        add_once(arena, &found.costs,
                 step->contenders.count > 0
                     ? "one of a key's first rows goes: all the rows of that key are read"
                     : "a touched key has many rows: all of them are read");
        break;
    case FR_STEP_ROWWISE:
        if (step->clock_tests) add_once(arena, &found.costs, "the clock passes stored rows");
        FR_EACH (lookup, step->lookups) {
            if (lookup->clock_tests) add_once(arena, &found.costs, "the clock passes stored rows");
            add_links(&found, &lookup->links);
            add_once(arena, &found.costs,
                     lookup->links.count > 0
                         ? "a looked-up row changes: every row that matches it is read"
                         : "what it looks up without a key changes: every row is read");
        }
        break;
    case FR_STEP_TOP:
        add_once(arena, &found.costs,
                 fr_arena_printf(arena,
                                 "fewer than %" PRId64 " of the %" PRId64
                                 " rows that it holds are left: its input is read again",
                                 step->wanted, step->capacity));
        break;
    case FR_STEP_CLOSING:
        add_once(arena, &found.costs,
                 "a row goes that the watermark had passed: the rows near its time are read again");
        break;
    case FR_STEP_OVER:
        add_once(arena, &found.costs,
                 step->remembered.count > 0
                     ? "a row goes that the watermark had passed: all the rows of its key are read"
                     : "a touched key has many rows: all of them are read");
        break;
    case FR_STEP_SESSIONS:
        add_once(arena, &found.costs,
                 "a session is long, or an event is old or goes: its key is read from there on");
        break;
    case FR_STEP_CLOSURE:
        add_once(arena, &found.costs, "many rows follow from a changed one: all of them are read");
        break;
    case FR_STEP_WHOLE:
        if (step->hint)
            add_once(
                arena, &found.costs,
                fr_arena_printf(arena, "anything changes: it reads everything. %s", step->hint));
        return found;
    }
    if (step->kind != FR_STEP_ROWWISE)
        FR_EACH (col, step->key)
            add_once(
                arena, &found.keys,
                fr_render_named(arena, &(fr_expr){.kind = FR_EXPR_COLUMN, .col = *col}, false));
    fr_rel_visit(step->input, look_at_node, &found);
    FR_EACH (lookup, step->lookups) fr_rel_visit(lookup->rel, look_at_node, &found);
    return found;
}

static const char *kind_of(const fr_step *step, const fr_table *table) {
    static const char *const names[] = {"linear",     "additive", "keyed", "keyed", "top",
                                        "recomputed", "keyed",    "timed", "timed", "sessions"};
    if (table && fr_table_get_spec(table)->input) return "derived";
    return step->kind == FR_STEP_WHOLE && !step->hint ? "bounded" : names[step->kind];
}

static void add_step(explainer *self, size_t index, const fr_step_report *last) {
    const fr_step *step = self->plan->steps.items[index];
    const fr_plan_state *state = self->state;
    const fr_table *table = NULL;
    if (state && state->steps.count == self->plan->hidden.count)
        table =
            index + 1 == self->plan->steps.count ? state->result : state->steps.items[step->table];
    findings found = look_at_step(self->arena, step);
    add_number(self, (int64_t)index + 1);
    add_cell(self, kind_of(step, table));
    add_cell(self, fr_arena_strdup(self->arena, step->construct));
    add_cell(self, fr_arena_strdup(self->arena, sources_of(self, step)));
    add_cell(self, fr_arena_strdup(self->arena, joined(self->arena, &found.keys, ", ")));
    if (table) {
        int64_t rows = fr_table_get_spec(table)->input ? 0 : fr_point_rows(fr_table_point(table));
        FR_EACH (distinct, step->distincts)
            rows += fr_point_rows(fr_table_point(state->steps.items[distinct->table]));
        if (step->remembered.count > 0)
            rows += fr_point_rows(fr_table_point(state->steps.items[step->memory]));
        add_number(self, rows);
    } else {
        add_cell(self, NULL);
    }
    add_cell(self, joined(self->arena, &found.costs, "; "));
    if (last) {
        add_cell(self, last->rule ? last->rule : "nothing to do");
        add_number(self, last->rows_read);
        add_cell(self,
                 fr_arena_printf(self->arena, "%.1f", (double)last->duration / FR_MILLISECOND));
    } else {
        for (int i = 0; i < 3; i++) add_cell(self, NULL);
    }
    self->rows.count++;
}

fr_rows fr_plan_explain(const fr_plan *plan, const fr_plan_state *state,
                        const fr_maintain_report *last, fr_arena *arena) {
    static const fr_field fields[] = {{"step", "BIGINT"},
                                      {"kind", "VARCHAR"},
                                      {"computes", "VARCHAR"},
                                      {"reads", "VARCHAR"},
                                      {"key", "VARCHAR"},
                                      {"stored_rows", "BIGINT"},
                                      {"reads_more_when", "VARCHAR"},
                                      {"last_rule", "VARCHAR"},
                                      {"last_rows_read", "BIGINT"},
                                      {"last_ms", "DOUBLE"}};
    explainer self = {plan, state, arena};
    for (size_t i = 0; i < FR_COUNT(fields); i++) FR_PUSH(arena, self.rows.fields, fields[i]);
    bool known = last && last->steps.count == plan->steps.count;
    for (size_t i = 0; i < plan->steps.count; i++)
        add_step(&self, i, known ? &last->steps.items[i] : NULL);
    return self.rows;
}
