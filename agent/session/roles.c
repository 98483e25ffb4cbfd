#include "session/roles.h"

#include <string.h>

#include "connect/lookup_desk.h"
#include "connect/sink_plan.h"
#include "core/text.h"
#include "ingest/validate.h"
#include "session/table_definition.h"
#include "store/job.h"
#include "store/look_up.h"

static bool has_role(const fr_object *table, const char *role) {
    return fr_text_equal(fr_connector_role(table), role);
}

static fr_code validate_sink(const fr_run *run, const fr_object *table, fr_validation *validation) {
    return fr_sink_plan_make(table, run->arena, &(fr_sink_plan){0}, validation, run->err);
}

static bool has_option_starting(const fr_object *table, const char *prefix) {
    FR_EACH (option, table->options)
        if (fr_text_starts(option->key, prefix)) return true;
    return false;
}

static const fr_connector *connector_of(const fr_object *table) {
    const fr_connector *connector = NULL;
    const char *name = fr_settings_get(&table->options, "connector");
    return fr_registry_connector(name, &connector, &(fr_error){0}) == FR_OK ? connector : NULL;
}

static bool is_written_later(const fr_run *run, const fr_object *table) {
    FR_EACH (statement, *run->statements) {
        fr_tokens tokens;
        fr_error ignored;
        if (strcasestr(statement->text, table->name) == NULL ||
            fr_lex(statement->text, run->arena, &tokens, &ignored) != FR_OK)
            continue;
        fr_parser parser = fr_parser_start(statement->text, &tokens, run->arena, &ignored);
        while (parser.at != parser.end && !fr_peek(&parser, "INSERT INTO")) parser.at++;
        if (fr_accept(&parser, "INSERT INTO") &&
            fr_name_equal(fr_parse_qualified(&parser, "").name, table->name))
            return true;
    }
    return false;
}

/* A table that is wrong as a source is taken for a sink, unless its options are about reading. */
static fr_code validate_unused(fr_run *run, fr_object *table, fr_validation *validation) {
    const fr_connector *connector = connector_of(table);
    fr_validation as_sink = *validation;
    bool only_writes = connector && connector->sink && !connector->source;
    fr_code rc = only_writes ? FR_E_UNSUPPORTED
                             : fr_raw_table_validate(table, run->arena, validation, run->err);
    if (rc == FR_OK || !connector || !connector->sink) return rc;
    if (!only_writes &&
        (has_option_starting(table, "scan.") || has_option_starting(table, "source.")))
        return rc;
    fr_error as_source = *run->err;
    fr_code sink_rc = validate_sink(run, table, &as_sink);
    if (sink_rc != FR_OK && !only_writes && !has_option_starting(table, "sink.")) {
        *run->err = as_source;
        return rc;
    }
    *validation = as_sink;
    FR_TRY(sink_rc);
    fr_settings_set(run->arena, &table->properties, FR_PROPERTY_ROLE, "sink");
    if (!only_writes && !is_written_later(run, table))
        fr_run_notice(run, "%s can only be written to: %s", fr_run_label(run, table),
                      as_source.message);
    return FR_OK;
}

/* Whether a table with no 'role' is only there for lookups, so that it need not be copied. */
static bool is_for_lookups(const fr_connector *connector, const fr_object *table,
                           const fr_object *before) {
    if (before) return has_role(before, "lookup");
    return (!connector->source && !connector->sink) ||
           (has_option_starting(table, "lookup.") && !has_option_starting(table, "scan."));
}

fr_code fr_role_validate(fr_run *run, fr_object *table, fr_validation *validation) {
    const fr_object *before = fr_catalog_by_id(run->catalog, table->id);
    const char *given = fr_settings_get(&table->options, "role");
    bool is_written = before && fr_catalog_writers(run->catalog, before, run->arena).count > 0;
    if (before && is_written && !given)
        fr_settings_set(run->arena, &table->properties, FR_PROPERTY_ROLE,
                        fr_connector_role(before));
    const fr_connector *connector = connector_of(table);
    bool answers = connector && connector->lookup && !fr_text_equal(given, "source");
    fr_settings_set(run->arena, &table->properties, FR_PROPERTY_ANSWERS_KEYS,
                    answers ? "true" : NULL);
    if (!given && answers && is_for_lookups(connector, table, before))
        fr_settings_set(run->arena, &table->properties, FR_PROPERTY_ROLE, "lookup");
    if (!given && !fr_object_has(table, FR_PROPERTY_ROLE))
        return validate_unused(run, table, validation);
    bool reads = has_role(table, "source") || has_role(table, "both");
    bool writes = has_role(table, "sink") || has_role(table, "both");
    if (!reads && !writes && !has_role(table, "lookup")) {
        validation->option = "role";
        return fr_fail(run->err, FR_E_INVALID,
                       "Give 'source', 'sink', 'both' or 'lookup', or leave it out.",
                       "'role' cannot be '%s'", given);
    }
    if (before && !reads && fr_object_is_raw(before) &&
        fr_catalog_readers(run->catalog, before, run->arena).count > 0) {
        validation->option = "role";
        return fr_fail(run->err, FR_E_CONFLICT, "Give 'both', or drop what reads it first.",
                       "%s is read, so it cannot be only a %s", fr_run_label(run, table),
                       fr_connector_role(table));
    }
    if (!reads && !writes)
        return fr_lookup_plan_make(table, run->arena, &(fr_lookup_plan){0}, validation, run->err);
    if (reads) FR_TRY(fr_raw_table_validate(table, run->arena, validation, run->err));
    return writes ? validate_sink(run, table, validation) : FR_OK;
}

static const fr_object *with_role(fr_run *run, const fr_object *table, const char *role) {
    fr_object *changed = fr_object_copy(run->arena, table);
    fr_settings_set(run->arena, &changed->properties, FR_PROPERTY_ROLE, role);
    return changed;
}

static bool is_in_use(const fr_run *run, const fr_object *source) {
    return fr_table_point(source->table).added > 0 ||
           fr_catalog_readers(run->catalog, source, run->arena).count > 0;
}

fr_code fr_role_for_writing(fr_run *run, const fr_object *target, fr_catalog_change *change) {
    if (!has_role(target, "source") && !has_role(target, "lookup")) return FR_OK;
    const char *label = fr_run_label(run, target);
    if (fr_settings_get(&target->options, "role"))
        return fr_fail(run->err, FR_E_INVALID,
                       "Correct its rows with UPDATE, DELETE or `freshet load`. To write to its "
                       "connector too, set 'role' = 'both'.",
                       "%s has 'role' = '%s', and an INSERT would write to its connector", label,
                       fr_connector_role(target));
    fr_validation validation = {0};
    if (validate_sink(run, fr_table_in_clear(run, target), &validation) != FR_OK) {
        const fr_connector *connector = connector_of(target);
        if (connector && !connector->sink)
            fr_error_hint(run->err, "Its rows come from its source. Correct them with UPDATE, "
                                    "DELETE or `freshet load`.");
        return fr_error_context(run->err, "an INSERT into %s would write to its connector", label);
    }
    fr_run_notices(run, &validation.notices);
    bool is_read = has_role(target, "source") && is_in_use(run, target);
    if (is_read) fr_run_notice(run, "%s is now a sink, and still a source", label);
    FR_PUSH(run->arena, change->put, with_role(run, target, is_read ? "both" : "sink"));
    return FR_OK;
}

fr_code fr_refuse_reading_sinks(const fr_run *run, const fr_objects *tables, int32_t pos) {
    FR_EACH (table, *tables) {
        if (has_role(*table, "lookup"))
            return fr_fail_at(run->err, FR_E_INVALID, pos,
                              "Join it FOR SYSTEM_TIME AS OF PROCTIME(). To keep a copy and join "
                              "that instead, set 'role' = 'source'.",
                              "%s is for lookups: it has no rows here", fr_run_label(run, *table));
        if (!has_role(*table, "sink")) continue;
        const fr_connector *connector = connector_of(*table);
        const char *label = fr_run_label(run, *table);
        return fr_fail_at(
            run->err, FR_E_INVALID, pos,
            connector && connector->source
                ? fr_arena_printf(run->arena,
                                  "To read it back, run ALTER TABLE %s SET ('role' = 'both').",
                                  label)
                : "Read what its job reads.",
            "%s is a sink: it has no rows here", label);
    }
    return FR_OK;
}

static fr_code read_too(fr_run *run, const fr_object *table) {
    if (fr_settings_get(&table->options, "role"))
        return fr_refuse_reading_sinks(run, &(fr_objects){&table, 1}, -1);
    const char *role = fr_connector_role(table), *label = fr_run_label(run, table);
    fr_validation validation = {0};
    const fr_object *both = with_role(run, table, has_role(table, "sink") ? "both" : "source");
    if (fr_raw_table_validate(fr_table_in_clear(run, both), run->arena, &validation, run->err) !=
        FR_OK)
        return fr_error_context(run->err, "the %s %s cannot be read", role, label);
    fr_run_notice(run, "%s is now a source, and still a %s", label, role);
    return fr_run_put(run, both);
}

static bool is_not_read(const fr_object *table) {
    return has_role(table, "sink") || has_role(table, "lookup");
}

fr_code fr_roles_for_reading(fr_run *run, const fr_object *reader) {
    bool any = false;
    FR_EACH (object, run->catalog->objects)
        any = any || is_not_read(*object) || fr_object_has(*object, FR_PROPERTY_ANSWERS_KEYS);
    fr_bind_context context = fr_run_bind_context(run, false);
    fr_vetted vetted;
    /* Compiling it will say what is wrong with it. */
    if (!any || fr_vet_query(&context, reader->body, &vetted, &(fr_error){0}) != FR_OK)
        return FR_OK;
    FR_EACH (table, vetted.tables)
        if (is_not_read(*table)) FR_TRY(read_too(run, *table));
    FR_EACH (table, vetted.looked_up) {
        if (has_role(*table, "source") && !is_in_use(run, *table))
            FR_TRY(fr_run_put(run, with_role(run, *table, "lookup")));
    }
    return FR_OK;
}
