#include "ingest/plan.h"

#include <assert.h>
#include <string.h>

#include "core/text.h"
#include "core/value.h"

#define FORMAT_METADATA_PREFIX "value."

typedef FR_LIST(fr_format_column) format_columns;

typedef struct planner {
    fr_source_plan *plan;
    fr_arena *arena;
    fr_validation *validation;
    FR_LIST(fr_data_type) types;
    format_columns value, key;
} planner;

static bool in_primary_key(const fr_object *object, const char *name) {
    FR_EACH (key, object->primary_key) {
        if (fr_name_equal(*key, name)) return true;
    }
    return false;
}

static bool has_index(const fr_indexes *indexes, size_t index) {
    FR_EACH (item, *indexes) {
        if (*item == index) return true;
    }
    return false;
}

static fr_code add_column(planner *p, const fr_column *column, fr_error *err) {
    fr_data_type type;
    p->validation->column = column->name;
    FR_TRY(fr_data_type_of_column(p->arena, column, &type, err));
    if (in_primary_key(p->plan->object, column->name)) {
        type.not_null = true;
        FR_PUSH(p->arena, p->plan->key_columns, p->types.count);
    }
    FR_PUSH(p->arena, p->types, type);
    return FR_OK;
}

/* Among the plain columns, which are all that `types` holds so far. */
static fr_code find_column(const planner *p, const char *name, const char *clause, size_t *out,
                           fr_error *err) {
    fr_nearest nearest = {.word = name};
    for (*out = 0; *out < p->types.count; ++*out) {
        if (fr_name_equal(p->types.items[*out].name, name)) return FR_OK;
        fr_nearest_offer(&nearest, p->types.items[*out].name);
    }
    fr_error_set(err, FR_E_INVALID, -1, "Name columns that are neither computed nor METADATA.",
                 "%s names \"%s\", which is not a plain column of the table", clause, name);
    if (nearest.best) fr_error_hint(err, "Did you mean \"%s\"?", nearest.best);
    return FR_E_INVALID;
}

static fr_code plan_partitions(planner *p, fr_error *err) {
    const char *text = fr_settings_get(&p->plan->object->properties, FR_PROPERTY_PARTITIONED_BY);
    if (!text || !(p->plan->source->flags & FR_SOURCE_FILES)) return FR_OK;
    fr_strings names = {0};
    char *rest = fr_arena_strdup(p->arena, text);
    for (char *name; (name = strsep(&rest, ";"));) {
        size_t index = 0;
        FR_TRY(find_column(p, name, "PARTITIONED BY", &index, err));
        FR_PUSH(p->arena, names, name);
        FR_PUSH(p->arena, p->plan->partition_columns, index);
    }
    p->plan->table.partition_columns = (fr_option_list){names.items, names.count};
    return FR_OK;
}

static fr_code check_key_options(planner *p, fr_error *err) {
    const fr_table_options *options = &p->plan->options;
    bool upserts = p->plan->source->flags & FR_SOURCE_UPSERTS;
    p->validation->option = options->key_fields.count ? "key.fields" : "key.format";
    if (upserts && options->key_fields.count) {
        return fr_fail(err, FR_E_INVALID, "Remove it: the PRIMARY KEY says what the key holds.",
                       "connector '%s' takes no 'key.fields'", options->connector->name);
    }
    bool uses_key =
        upserts || options->key_fields.count || options->value_fields != FR_VALUE_FIELDS_ALL;
    if (uses_key && !options->key.format) {
        return fr_fail(err, FR_E_INVALID, "Add one, such as 'key.format' = 'json'.",
                       "option 'key.format' is missing");
    }
    if (options->key.format && !upserts && !options->key_fields.count) {
        return fr_fail(err, FR_E_INVALID, "Name the key's columns, with ';' between them.",
                       "'key.format' needs the option 'key.fields'");
    }
    const fr_format *changing = upserts ? options->value.format : NULL;
    if (options->key.format && options->key.format->flags & FR_FORMAT_CHANGES)
        changing = options->key.format;
    if (changing && changing->flags & FR_FORMAT_CHANGES) {
        return fr_fail(err, FR_E_INVALID, "Use it as the 'value.format' of the 'kafka' connector.",
                       "format '%s' holds changes, and only plain rows will do here",
                       changing->name);
    }
    return FR_OK;
}

static fr_code plan_formats(planner *p, fr_error *err) {
    fr_source_plan *plan = p->plan;
    const fr_table_options *options = &plan->options;
    FR_TRY(check_key_options(p, err));
    bool upserts = plan->source->flags & FR_SOURCE_UPSERTS;
    fr_option_list fields = upserts ? plan->table.primary_key : options->key_fields;
    const char *prefix = options->key_prefix ? options->key_prefix : "";
    fr_indexes in_key = {0};
    for (size_t i = 0; i < fields.count; i++) {
        size_t index = 0;
        FR_TRY(find_column(p, fields.items[i], upserts ? "the PRIMARY KEY" : "'key.fields'", &index,
                           err));
        assert(index < p->types.count && p->types.items);
        const char *name = p->types.items[index].name;
        if (!fr_text_starts(name, prefix)) {
            return fr_fail(err, FR_E_INVALID, "Rename the column, or change 'key.fields-prefix'.",
                           "key column \"%s\" does not start with '%s'", name, prefix);
        }
        FR_PUSH(p->arena, in_key, index);
        FR_PUSH(p->arena, p->key, (fr_format_column){index, name + strlen(prefix), NULL});
    }
    bool key_only = options->value_fields == FR_VALUE_FIELDS_EXCEPT_KEY || *prefix;
    for (size_t i = 0; i < p->types.count; i++) {
        if (has_index(&plan->partition_columns, i) || (key_only && has_index(&in_key, i))) continue;
        FR_PUSH(p->arena, p->value, (fr_format_column){.index = i});
    }
    p->validation->option = NULL;
    return FR_OK;
}

static bool is_header_pair(const fr_data_type *pair) {
    return pair->child_count == 2 && pair->children[0].kind == FR_DATA_STRING &&
           (pair->children[1].kind == FR_DATA_BYTES || pair->children[1].kind == FR_DATA_STRING);
}

/* NULL if the column can hold the metadata; otherwise the type that can. */
static const char *better_type(fr_metadata_kind kind, const fr_data_type *type) {
    bool is_text = type->kind == FR_DATA_STRING;
    switch (kind) {
    case FR_METADATA_TEXT: return is_text || type->kind == FR_DATA_BYTES ? NULL : "STRING";
    case FR_METADATA_INTEGER: return is_text || fr_data_is_number(type->kind) ? NULL : "BIGINT";
    case FR_METADATA_INSTANT:
        return is_text || type->kind == FR_DATA_INT64 || fr_data_is_time(type->kind)
                   ? NULL
                   : "TIMESTAMP_LTZ(3)";
    case FR_METADATA_HEADER_MAP:
        return type->kind == FR_DATA_MAP && is_header_pair(type) ? NULL : "MAP<STRING, BYTES>";
    case FR_METADATA_HEADER_LIST:
        if (type->kind == FR_DATA_ARRAY && type->children->kind == FR_DATA_ROW &&
            is_header_pair(type->children))
            return NULL;
        return "ARRAY<ROW<`key` STRING, `value` BYTES>>";
    }
    return "another type";
}

static fr_code plan_metadata(planner *p, const fr_column *column, fr_error *err) {
    fr_source_plan *plan = p->plan;
    size_t index = p->types.count;
    FR_TRY(add_column(p, column, err));
    fr_nearest nearest = {.word = column->metadata_key};
    const char *known = "";
    for (size_t i = 0; i < plan->metadata_key_count; i++) {
        const fr_metadata_key *key = &plan->source->metadata[i];
        fr_nearest_offer(&nearest, key->key);
        known = fr_arena_printf(p->arena, "%s '%s'", known, key->key);
        if (!fr_name_equal(key->key, column->metadata_key)) continue;
        FR_PUSH(p->arena, plan->metadata, (fr_metadata_column){index, i});
        const char *better = better_type(key->kind, &p->types.items[index]);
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
        FR_PUSH(p->arena, p->value, (fr_format_column){index, NULL, key->key});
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
    while (out->source->metadata && out->source->metadata[out->metadata_key_count].key)
        out->metadata_key_count++;
    out->table = (fr_connector_table){
        .name = fr_object_label(arena, object),
        .config = out->options.connector_config,
        .primary_key = {object->primary_key.items, object->primary_key.count},
    };
    FR_TRY(check_changes(&p, err));
    FR_EACH (column, object->columns) {
        if (column->computed_sql) FR_PUSH(arena, out->computed, column);
        if (!column->computed_sql && !column->metadata_key) FR_TRY(add_column(&p, column, err));
    }
    validation->column = NULL;
    size_t plain = p.types.count;
    FR_TRY(plan_partitions(&p, err));
    FR_TRY(plan_formats(&p, err));
    FR_EACH (column, object->columns) {
        if (column->metadata_key) FR_TRY(plan_metadata(&p, column, err));
    }
    validation->column = NULL;

    out->schema = (fr_schema){p.types.items, p.types.count};
    out->table.schema = (fr_schema){p.types.items, plain};
    /* Never NULL, which to a file reader would mean every column. */
    if (!p.value.items) p.value.items = FR_ARENA_NEW(arena, fr_format_column);
    out->value_setup =
        (fr_format_setup){out->schema, p.value.items, p.value.count, out->options.value.prefix};
    out->key_setup =
        (fr_format_setup){out->schema, p.key.items, p.key.count, out->options.key.prefix};
    return FR_OK;
}

bool fr_source_plan_tracks_origins(const fr_source_plan *plan) {
    return plan->source->seek && plan->object->primary_key.count == 0;
}

bool fr_source_plan_forbids_null(const fr_source_plan *plan, const fr_column *column) {
    return column->not_null || in_primary_key(plan->object, column->name);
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
