#include "ingest/plan.h"

#include "core/text.h"

#define FORMAT_METADATA_PREFIX "value."

typedef struct planner {
    fr_source_plan *plan;
    fr_arena *arena;
    fr_validation *validation;
    fr_layout layout;
} planner;

static fr_code plan_metadata(planner *p, const fr_column *column, fr_error *err) {
    fr_source_plan *plan = p->plan;
    size_t index = p->layout.types.count;
    FR_TRY(fr_layout_add(&p->layout, column, err));
    fr_nearest nearest = {.word = column->metadata_key};
    const char *known = "";
    for (size_t i = 0; i < plan->metadata_key_count; i++) {
        const fr_metadata_key *key = &plan->source->metadata[i];
        fr_nearest_offer(&nearest, key->key);
        known = fr_arena_printf(p->arena, "%s '%s'", known, key->key);
        if (!fr_name_equal(key->key, column->metadata_key)) continue;
        FR_PUSH(p->arena, plan->metadata, (fr_metadata_column){index, i});
        const char *better = fr_metadata_better_type(key->kind, &p->layout.types.items[index]);
        if (!better) return FR_OK;
        fr_error_set(err, FR_E_INVALID, -1, NULL, "column \"%s\" cannot hold the metadata '%s'",
                     column->name, key->key);
        return fr_error_hint(err, "Declare it as %s.", better);
    }
    const fr_format *format = plan->options.value.format;
    for (const fr_format_metadata *key = format ? format->metadata : NULL; key && key->key; key++) {
        const char *name = fr_arena_printf(p->arena, FORMAT_METADATA_PREFIX "%s", key->key);
        fr_nearest_offer(&nearest, name);
        known = fr_arena_printf(p->arena, "%s '%s'", known, name);
        if (!fr_name_equal(name, column->metadata_key)) continue;
        FR_PUSH(p->arena, p->layout.value, (fr_format_column){index, NULL, key->key});
        return FR_OK;
    }
    fr_error_set(err, FR_E_INVALID, -1, "It has no metadata.",
                 "connector '%s' has no metadata '%s', for column \"%s\"",
                 plan->options.connector->name, column->metadata_key, column->name);
    if (nearest.best) return fr_error_hint(err, "Did you mean METADATA FROM '%s'?", nearest.best);
    return *known ? fr_error_hint(err, "It has%s.", known) : FR_E_INVALID;
}

static fr_code check_changes(planner *p, fr_error *err) {
    fr_source_plan *plan = p->plan;
    const fr_format *format = plan->options.value.format;
    bool by_format = format && format->flags & FR_FORMAT_CHANGES;
    plan->has_changes = by_format || plan->source->flags & (FR_SOURCE_UPSERTS | FR_SOURCE_CHANGES);
    if (!plan->has_changes) return FR_OK;
    if (plan->object->primary_key.count == 0) {
        return fr_fail(err, FR_E_INVALID,
                       "Add PRIMARY KEY (…) NOT ENFORCED, to say which row each one is about.",
                       "%s '%s' gives updates and deletes, so the table needs a primary key",
                       by_format ? "format" : "connector",
                       by_format ? format->name : plan->options.connector->name);
    }
    FR_EACH (key, plan->object->primary_key) {
        const fr_column *column = fr_object_column(plan->object, *key);
        if (!column || !column->computed_sql) continue;
        p->validation->column = column->name;
        return fr_fail(err, FR_E_INVALID,
                       "A delete may carry only its key, so use columns of the message.",
                       "the primary key's column \"%s\" is computed", column->name);
    }
    return FR_OK;
}

fr_code fr_source_plan_make(const fr_object *object, fr_arena *arena, fr_source_plan *out,
                            fr_validation *validation, fr_error *err) {
    planner p = {.plan = out, .arena = arena, .validation = validation};
    *out = (fr_source_plan){.object = object};
    FR_TRY(fr_table_options_parse(&object->options, arena, &out->options, validation, err));
    out->source = out->options.connector->source;
    if (!out->source) {
        validation->option = "connector";
        return fr_fail(err, FR_E_INVALID, "Write to the table with INSERT INTO.",
                       "connector '%s' is only a sink", out->options.connector->name);
    }
    while (out->source->metadata && out->source->metadata[out->metadata_key_count].key)
        out->metadata_key_count++;
    FR_TRY(check_changes(&p, err));
    FR_EACH (column, object->columns) {
        if (column->computed_sql) FR_PUSH(arena, out->computed, column);
    }
    FR_TRY(fr_layout_start(&p.layout, object, &out->options, arena, validation, err));
    FR_EACH (column, object->columns) {
        if (column->metadata_key) FR_TRY(plan_metadata(&p, column, err));
    }
    validation->column = NULL;

    out->table = fr_layout_finish(&p.layout, &out->value_setup, &out->key_setup);
    out->schema = out->value_setup.schema;
    out->partition_columns = p.layout.partition_columns;
    out->key_columns = p.layout.key_columns;
    return FR_OK;
}

bool fr_source_plan_tracks_origins(const fr_source_plan *plan) {
    return plan->source->seek && plan->object->primary_key.count == 0;
}

bool fr_source_plan_forbids_null(const fr_source_plan *plan, const fr_column *column) {
    return column->not_null || fr_in_primary_key(plan->object, column->name);
}

void fr_source_plan_sql_goes(fr_sql *sql, const fr_source_plan *plan) {
    if (plan->has_changes) {
        FR_SQL(sql, "%I IN (%d, %d)", FR_BATCH_CHANGE, FR_CHANGE_UPDATE_BEFORE, FR_CHANGE_DELETE);
    } else {
        FR_SQL(sql, "false");
    }
}

void fr_source_plan_sql_value(fr_sql *sql, const fr_source_plan *plan, const fr_column *column) {
    FR_SQL(sql, "CASE WHEN NOT (");
    fr_source_plan_sql_goes(sql, plan);
    FR_SQL(sql, ") THEN CAST((%V) AS %V) END", column->computed_sql, column->type);
}

void fr_source_plan_sql_over(fr_sql *sql, const fr_source_plan *plan, const fr_sql *rows,
                             size_t computed) {
    if (computed == 0) {
        FR_SQL(sql, "%S", rows);
        return;
    }
    const fr_column *column = plan->computed.items[computed - 1];
    FR_SQL(sql, "(SELECT *, coalesce(");
    fr_source_plan_sql_value(sql, plan, column);
    if (fr_source_plan_forbids_null(plan, column)) {
        FR_SQL(sql, ", CASE WHEN NOT (");
        fr_source_plan_sql_goes(sql, plan);
        FR_SQL(sql, ") THEN error('it is NOT NULL, but has no value') END");
    }
    FR_SQL(sql, ") AS %I FROM ", column->name);
    fr_source_plan_sql_over(sql, plan, rows, computed - 1);
    FR_SQL(sql, ")");
}

void fr_source_plan_sql(fr_sql *sql, const fr_source_plan *plan, const fr_batch_scan *scan,
                        size_t computed) {
    fr_sql *rows = FR_SQL_NEW(sql->arena, "(SELECT * FROM ");
    fr_batch_scan_sql(rows, scan);
    FR_SQL(rows, ")");
    fr_source_plan_sql_over(sql, plan, rows, computed);
}
