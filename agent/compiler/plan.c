#include "compiler/plan.h"

#include <string.h>

#include "binder/binder.h"
#include "compiler/appends.h"
#include "compiler/arrival.h"
#include "compiler/cutter.h"
#include "compiler/derive.h"
#include "compiler/fingerprint.h"
#include "compiler/frozen.h"
#include "compiler/pushdown.h"
#include "core/text.h"
#include "store/job.h"

/* Lists the tables that the query reads, and has each scan name its own by its place there. */
static void number_inputs(fr_plan *plan, const fr_rel *root) {
    fr_rels scans = fr_rel_scans(plan->arena, root);
    FR_EACH (scan, scans) {
        size_t index = 0;
        while (index < plan->facts.inputs.count &&
               plan->facts.inputs.items[index].table != (*scan)->table)
            index++;
        if (index == plan->facts.inputs.count) {
            FR_PUSH(plan->arena, plan->facts.inputs,
                    (fr_plan_input){(*scan)->object_id, (*scan)->table});
            FR_PUSH(plan->arena, plan->input_labels, (*scan)->label);
        }
        (*scan)->object_id = (int64_t)index;
    }
}

static void note_looked_up(void *context, fr_rel *rel) {
    fr_plan *plan = context;
    if (!rel->looks_up_once) return;
    plan->looks_up = true;
    fr_rels scans = fr_rel_scans(plan->arena, rel->inputs.items[1]);
    FR_EACH (scan, scans) plan->facts.inputs.items[fr_scan_source(*scan)].is_looked_up = true;
}

static fr_code check_name(const fr_fields *earlier, const char *name, fr_error *err) {
    FR_EACH (field, *earlier)
        if (fr_name_equal(field->name, name))
            return fr_fail(err, FR_E_INVALID, "Give one of them another name with AS.",
                           "the query has two columns called %s", name);
    return FR_OK;
}

/* Puts a projection on top that has the table's names and types. */
static fr_code shape_result(fr_plan *plan, const fr_bound_query *query,
                            const fr_columns *columns_given, fr_rel **out, fr_error *err) {
    fr_algebra *algebra = plan->algebra;
    size_t listed = 0;
    while (listed < columns_given->count && !columns_given->items[listed].inferred) listed++;
    if (listed > query->fields.count)
        return fr_fail(err, FR_E_INVALID, "Shorten the list, or leave it out.",
                       "the table lists %zu columns, but its query has %zu", listed,
                       query->fields.count);
    fr_cols columns = fr_rel_columns(plan->arena, query->root);
    fr_rel *result = fr_rel_new(algebra, FR_REL_PROJECT, query->root, NULL);
    for (size_t i = 0; i < columns.count; i++) {
        fr_field field = query->fields.items[i];
        if (i < listed) {
            const fr_column *column = &columns_given->items[i];
            field.name = fr_arena_strdup(plan->arena, column->name);
            if (column->declared_type) field.type = fr_arena_strdup(plan->arena, column->type);
        }
        FR_TRY(check_name(&plan->facts.columns, field.name, err));
        FR_PUSH(plan->arena, plan->facts.columns, field);
        fr_expr *value = fr_expr_column(algebra, columns.items[i]);
        if (strcmp(columns.items[i]->type, field.type) != 0)
            value = fr_make_cast(algebra, value, field.type);
        fr_define(algebra, &result->defs, field.name, value);
    }
    *out = result;
    return FR_OK;
}

/* One step that runs the whole query. */
static void plan_full(fr_cutter *cutter, fr_rel *root, const fr_step *cause) {
    fr_plan *plan = cutter->plan;
    fr_step *step = fr_step_new(cutter, FR_STEP_WHOLE, root, cause->construct);
    step->hint = cause->hint;
    step->columns = fr_rel_columns(plan->arena, root);
    step->fields = fr_plan_result_fields(plan);

    plan->steps.count = 0;
    FR_PUSH(plan->arena, plan->steps, step);
    plan->facts.full_reason = cause->construct;
    plan->facts.full_hint = cause->hint;
    plan->facts.full_pos = cause->pos;
}

/* A recomputed step that makes the other steps pointless, because any change has one read all of an
 * input again; or NULL. */
static const fr_step *find_full_cause(const fr_plan *plan) {
    bool *exposed = fr_arena_alloc(plan->arena, plan->facts.inputs.count + 1, sizeof(bool));
    const fr_step *cause = NULL;
    FR_EACH (step, plan->steps)
        if ((*step)->hint && fr_plan_exposed_inputs(plan, plan->arena, (*step)->rel, exposed) &&
            !cause)
            cause = *step;
    for (size_t i = 0; i < plan->facts.inputs.count; i++)
        if (!exposed[i]) return NULL;
    return cause;
}

static void lay_out_memory(fr_plan *plan, fr_step *step) {
    fr_fields fields = {0};
    FR_EACH (col, step->remembered)
        FR_PUSH(plan->arena, fields,
                {fr_arena_printf(plan->arena, "m%zu", fields.count), (*col)->type});
    step->memory = plan->hidden.count;
    if (fields.count > 0) FR_PUSH(plan->arena, plan->hidden, fields);
}

static void lay_out_tables(fr_plan *plan) {
    FR_EACH (step, plan->steps) lay_out_memory(plan, *step);
    for (size_t i = 0; i + 1 < plan->steps.count; i++) {
        fr_step *step = plan->steps.items[i];
        step->table = plan->hidden.count;
        FR_PUSH(plan->arena, plan->hidden, step->fields);
        FR_EACH (distinct, step->distincts) {
            fr_fields fields = {0};
            for (size_t key = 0; key < step->key.count; key++)
                FR_PUSH(plan->arena, fields, step->fields.items[key]);
            FR_PUSH(plan->arena, fields, (fr_field){"value", distinct->argument->type});
            FR_PUSH(plan->arena, fields, (fr_field){"copies", "BIGINT"});
            distinct->table = plan->hidden.count;
            FR_PUSH(plan->arena, plan->hidden, fields);
        }
    }
}

/* A clock that is an input is the same for whoever runs the query again at that time. */
static bool shows_clock_once(const fr_plan *plan) {
    FR_EACH (step, plan->steps)
        if ((*step)->evaluates_once && (fr_node_facts(plan->arena, (*step)->rel) & FR_FACT_CLOCK))
            return true;
    return false;
}

static void trace_comparability(fr_plan *plan, const fr_rel *query) {
    fr_plan_facts *facts = &plan->facts;
    unsigned *by_column =
        fr_arena_alloc(plan->arena, (size_t)plan->algebra->columns, sizeof(unsigned));
    unsigned of_rows = fr_rel_trace_facts(query, by_column);
    unsigned once = FR_FACT_VOLATILE | (shows_clock_once(plan) ? FR_FACT_CLOCK : 0);
    unsigned of_any = of_rows;
    fr_cols columns = fr_rel_columns(plan->arena, query);
    for (size_t i = 0; i < facts->columns.count; i++) {
        unsigned of_column = by_column[columns.items[i]->id];
        if (of_column & once)
            FR_PUSH(plan->arena, facts->evaluated_once, facts->columns.items[i].name);
        else
            of_any |= of_column;
    }
    if (of_rows & FR_FACT_VOLATILE)
        facts->not_comparable = "a random value or PROCTIME() decides which rows it has";
    if (of_any & FR_FACT_ORDER)
        facts->order_dependent = "its query depends on the order of rows, as ties and estimates do";
    if (plan->looks_up)
        facts->order_dependent = "its rows keep what they looked up when they were written";
}

static void add_notices(fr_plan *plan) {
    fr_plan_facts *facts = &plan->facts;
    if (facts->full_reason) return;
    FR_EACH (step, plan->steps) {
        if (!(*step)->hint) continue;
        if (!facts->partial_reason) facts->partial_reason = (*step)->construct;
        FR_PUSH(plan->arena, facts->notices,
                fr_arena_printf(plan->arena,
                                "%s is recomputed whenever what it reads changes; the rest of the "
                                "query is incremental. %s",
                                (*step)->construct, (*step)->hint));
    }
    FR_EACH (name, facts->evaluated_once)
        FR_PUSH(plan->arena, facts->notices,
                fr_arena_printf(plan->arena, "column %s is evaluated once, when its row is written",
                                *name));
}

static bool moves_with_clock(const fr_step *step) {
    if (step->kind != FR_STEP_ROWWISE || !step->evaluates_once)
        return fr_rel_facts(step->rel) & FR_FACT_CLOCK;
    unsigned facts = fr_rel_facts(step->input);
    FR_EACH (lookup, step->lookups) facts |= fr_rel_facts(lookup->rel);
    return facts & FR_FACT_CLOCK;
}

static fr_code compile(fr_plan *plan, const fr_bind_context *context, const fr_bound_query *query,
                       const fr_object *definition, fr_error *err) {
    fr_rel *root = NULL;
    FR_TRY(shape_result(plan, query, &definition->columns, &root, err));
    if (definition->frozen_where)
        FR_TRY(fr_bind_frozen(plan, context, definition->frozen_where, root, err));
    number_inputs(plan, root);
    fr_find_updates(plan, context->catalog, root);
    fr_rel_visit(root, note_looked_up, plan);
    fr_find_plan_time(plan, &root, definition->kind != FR_OBJECT_JOB && !plan->frozen);
    const fr_object *target = fr_job_target(context->catalog, definition);
    if (target && target->primary_key.count > 0) fr_keep_arrival(plan, &root);
    fr_cutter cutter = {plan, plan->algebra, plan->arena, context->conn, .err = err};
    const fr_step *cause = &(fr_step){
        .construct = "REFRESH_MODE = FULL", .hint = "Set REFRESH_MODE = AUTO.", .pos = -1};
    if (definition->schedule.mode != FR_MODE_FULL) {
        fr_rel *copy = fr_rel_copy(plan->algebra, root, NULL);
        fr_cut_query(&cutter, fr_push_conditions(plan->algebra, copy));
        FR_TRY(cutter.rc);
        fr_share_equal_steps(plan);
        cause = find_full_cause(plan);
    }
    if (cause) plan_full(&cutter, root, cause);
    lay_out_tables(plan);
    trace_comparability(plan, root);
    add_notices(plan);
    FR_EACH (step, plan->steps) plan->facts.uses_clock |= moves_with_clock(*step);
    plan->derivation = plan->frozen || plan->arrival_type ? NULL : fr_find_derivation(plan);
    plan->prefers_derived =
        plan->derivation &&
        (definition->schedule.kind == FR_SCHEDULE_DOWNSTREAM || definition->kind == FR_OBJECT_JOB);
    plan->has_local_time = definition->time_zone && !fr_name_equal(definition->time_zone, "UTC");
    plan->facts.fingerprint = fr_fingerprint(plan, definition->time_zone);
    return FR_OK;
}

fr_code fr_plan_make(fr_conn *conn, const fr_catalog *catalog, const fr_object *definition,
                     fr_plan **out, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_plan *plan = FR_ARENA_NEW(arena, fr_plan);
    plan->arena = arena;
    plan->facts.full_pos = -1;
    fr_bind_context context = {.conn = conn,
                               .catalog = catalog,
                               .arena = arena,
                               .schema = definition->search_schema,
                               .dialect = definition->dialect};
    fr_bound_query query;
    fr_code rc = fr_bind_query(&context, definition->body, &query, err);
    if (rc == FR_OK) {
        plan->algebra = query.algebra;
        FR_EACH (name, query.vetted.reads)
            FR_PUSH(arena, plan->facts.reads,
                    (fr_name){fr_arena_strdup(arena, name->schema),
                              fr_arena_strdup(arena, name->name)});
        FR_EACH (notice, query.vetted.notices) FR_PUSH(arena, plan->facts.notices, *notice);
        rc = compile(plan, &context, &query, definition, err);
    }
    if (rc != FR_OK) fr_arena_free(arena);
    *out = rc == FR_OK ? plan : NULL;
    return rc;
}

const fr_plan_facts *fr_plan_get_facts(const fr_plan *plan) {
    return &plan->facts;
}

void fr_plan_free(fr_plan *plan) {
    if (plan) fr_arena_free(plan->arena);
}
