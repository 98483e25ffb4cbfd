#include "connect/sink_plan.h"

#include "core/text.h"

static size_t count_keys(const fr_metadata_key *keys) {
    size_t count = 0;
    while (keys && keys[count].key) count++;
    return count;
}

/* Reading converts to any type that can hold the value; writing takes only the value's own. */
static const char *better_type(fr_metadata_kind kind, const fr_data_type *type) {
    if (kind == FR_METADATA_INSTANT) {
        bool fits = type->kind == FR_DATA_TIMESTAMP || type->kind == FR_DATA_TIMESTAMP_TZ;
        return fits ? NULL : "TIMESTAMP_LTZ(3)";
    }
    if (kind == FR_METADATA_INTEGER)
        return type->kind >= FR_DATA_INT8 && type->kind <= FR_DATA_INT64 ? NULL : "BIGINT";
    return fr_metadata_better_type(kind, type);
}

static fr_code plan_metadata(fr_layout *layout, const fr_column *column, size_t *places,
                             fr_error *err) {
    const fr_connector *connector = layout->options->connector;
    const fr_metadata_key *keys = connector->sink->metadata;
    size_t index = layout->types.count;
    FR_TRY(fr_layout_add(layout, column, err));
    const char *known = "";
    for (size_t i = 0; i < count_keys(keys); i++) {
        known = fr_arena_printf(layout->arena, "%s '%s'", known, keys[i].key);
        if (!fr_name_equal(keys[i].key, column->metadata_key)) continue;
        if (places[i] != FR_NO_COLUMN) {
            return fr_fail(err, FR_E_INVALID, "Make one of them VIRTUAL.",
                           "two columns write the metadata '%s'", keys[i].key);
        }
        places[i] = index;
        const char *better = better_type(keys[i].kind, &layout->types.items[index]);
        if (!better) return FR_OK;
        fr_error_set(err, FR_E_INVALID, -1, NULL, "column \"%s\" cannot give the metadata '%s'",
                     column->name, keys[i].key);
        return fr_error_hint(err, "Declare it as %s.", better);
    }
    fr_error_set(err, FR_E_INVALID, -1, "Declare the column VIRTUAL, so that it is not written.",
                 "connector '%s' cannot write the metadata '%s', for column \"%s\"",
                 connector->name, column->metadata_key, column->name);
    return *known ? fr_error_hint(err, "%s It writes%s.", err->hint, known) : FR_E_INVALID;
}

static fr_code check_format(const fr_format_choice *choice, const fr_format_setup *setup,
                            fr_error *err) {
    const fr_format *format = choice->format;
    if (!format) return FR_OK;
    bool has_lines = format->encode && format->split;
    if (!format->open_encoder ||
        (setup->in_file ? !format->create_file && !has_lines : !format->encode)) {
        return fr_fail(err, FR_E_UNSUPPORTED, "`freshet connectors` lists the formats.",
                       "format '%s' cannot write %s", format->name,
                       setup->in_file ? "files" : "messages");
    }
    void *encoder = NULL;
    FR_TRY(format->open_encoder(choice->config, setup, &encoder, err));
    format->close_encoder(encoder);
    return FR_OK;
}

static fr_code plan_input(fr_sink_plan *plan, fr_error *err) {
    const fr_format *format = plan->options.value.format;
    if (plan->sink->accepts) {
        plan->input = plan->sink->accepts(&plan->table);
    } else if (plan->sink->flags & FR_SINK_KEYED) {
        plan->input = FR_SINK_UPSERTS;
    } else if (format && format->flags & FR_FORMAT_CHANGES) {
        plan->input = FR_SINK_CHANGES;
    }
    if (plan->input != FR_SINK_UPSERTS) return FR_OK;
    if (plan->object->primary_key.count == 0) {
        return fr_fail(err, FR_E_INVALID,
                       "Add PRIMARY KEY (…) NOT ENFORCED, to say which row each one is about.",
                       "connector '%s' writes upserts, so the table needs a primary key",
                       plan->options.connector->name);
    }
    return FR_OK;
}

fr_code fr_sink_plan_make(const fr_object *object, fr_arena *arena, fr_sink_plan *out,
                          fr_validation *validation, fr_error *err) {
    *out = (fr_sink_plan){.object = object};
    FR_TRY(fr_table_options_parse(&object->options, arena, &out->options, validation, err));
    out->sink = out->options.connector->sink;
    if (!out->sink) {
        validation->option = "connector";
        return fr_fail(err, FR_E_UNSUPPORTED, "`freshet connectors` says which are sinks.",
                       "connector '%s' cannot be written to", out->options.connector->name);
    }
    fr_layout layout;
    FR_TRY(fr_layout_start(&layout, object, &out->options, arena, validation, err));
    size_t key_count = count_keys(out->sink->metadata);
    size_t *places = fr_arena_alloc(arena, key_count + 1, sizeof *places);
    for (size_t i = 0; i < key_count; i++) places[i] = FR_NO_COLUMN;
    FR_EACH (column, object->columns) {
        if (column->metadata_key && !column->is_virtual)
            FR_TRY(plan_metadata(&layout, column, places, err));
    }
    validation->column = NULL;
    out->metadata_columns = places;
    out->table = fr_layout_finish(&layout, &out->value_setup, &out->key_setup);
    out->schema = out->value_setup.schema;
    out->value_setup.in_file = out->sink->flags & FR_SINK_FILES;
    const char *topic = out->sink->destination ? out->sink->destination(&out->table) : NULL;
    if (topic) {
        out->value_setup.subject = fr_arena_printf(arena, "%s-value", topic);
        out->key_setup.subject = fr_arena_printf(arena, "%s-key", topic);
    }

    FR_TRY(plan_input(out, err));
    FR_TRY(fr_validate_paths(object, validation, err));
    fr_check_host host = {arena, validation};
    const fr_sink_setup setup = fr_sink_plan_setup(out);
    if (out->sink->check) FR_TRY(out->sink->check(&setup, &host, err));
    validation->option = NULL;
    FR_TRY(check_format(&out->options.value, &out->value_setup, err));
    return check_format(&out->options.key, &out->key_setup, err);
}

fr_sink_setup fr_sink_plan_setup(const fr_sink_plan *plan) {
    return (fr_sink_setup){.table = &plan->table,
                           .input = plan->input,
                           .schema = plan->schema,
                           .metadata_columns = plan->metadata_columns,
                           .schema_name = plan->object->schema,
                           .table_name = plan->object->name};
}

const char *fr_sink_plan_mend(const fr_sink_plan *plan) {
    if (plan->sink->flags & FR_SINK_KEYS) {
        return "Use 'connector' = 'upsert-kafka' with a PRIMARY KEY, or a format that holds "
               "changes, such as 'format' = 'debezium-json'.";
    }
    if (plan->options.value.format && !plan->sink->accepts)
        return "Use a format that holds changes, such as 'format' = 'debezium-json'.";
    return "Give the table a PRIMARY KEY if its connector can upsert, or choose one that can.";
}
