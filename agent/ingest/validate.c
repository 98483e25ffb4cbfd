#include "ingest/validate.h"

#include "ingest/plan.h"

static fr_code check_format(const fr_format_choice *choice, fr_format_setup setup, bool in_file,
                            fr_error *err) {
    const fr_format *format = choice->format;
    if (!format) return FR_OK;
    if (in_file ? !format->split && !format->open_file : !format->decode) {
        return fr_fail(err, FR_E_UNSUPPORTED, "`freshet connectors` lists the formats.",
                       "format '%s' cannot read %s", format->name, in_file ? "files" : "messages");
    }
    void *decoder = NULL;
    setup.in_file = in_file;
    FR_TRY(format->open_decoder(choice->config, &setup, &decoder, err));
    format->close_decoder(decoder);
    return FR_OK;
}

fr_code fr_raw_table_validate(const fr_object *object, fr_arena *arena, fr_validation *validation,
                              fr_error *err) {
    fr_source_plan plan;
    FR_TRY(fr_source_plan_make(object, arena, &plan, validation, err));
    FR_TRY(fr_validate_paths(object, validation, err));
    const fr_table_options *options = &plan.options;
    FR_TRY(
        check_format(&options->value, plan.value_setup, plan.source->flags & FR_SOURCE_FILES, err));
    FR_TRY(check_format(&options->key, plan.key_setup, false, err));
    fr_check_host host = {arena, validation};
    if (options->connector->check) FR_TRY(options->connector->check(&plan.table, &host, err));
    validation->option = NULL;
    FR_EACH (column, object->columns) {
        if (!column->default_sql) continue;
        fr_check_notice(
            &host,
            "the DEFAULT of column \"%s\" serves INSERT; in a message that lacks it, it is NULL",
            column->name);
    }
    return FR_OK;
}

bool fr_raw_table_is_bounded(const fr_object *object) {
    fr_arena *arena = fr_arena_new();
    fr_source_plan plan;
    fr_validation validation = {0};
    fr_error ignored;
    bool bounded = fr_source_plan_make(object, arena, &plan, &validation, &ignored) == FR_OK &&
                   plan.source->is_bounded && plan.source->is_bounded(&plan.table);
    fr_arena_free(arena);
    return bounded;
}

bool fr_raw_table_has_changes(const fr_object *object) {
    fr_arena *arena = fr_arena_new();
    fr_source_plan plan;
    bool changes =
        fr_source_plan_make(object, arena, &plan, &(fr_validation){0}, &(fr_error){0}) == FR_OK &&
        plan.has_changes;
    fr_arena_free(arena);
    return changes;
}
