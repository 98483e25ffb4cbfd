#include "connect/layout.h"

#include <assert.h>
#include <string.h>

#include "core/text.h"
#include "core/value.h"
#include "store/batch_scan.h"

bool fr_in_primary_key(const fr_object *object, const char *name) {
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

fr_code fr_layout_add(fr_layout *layout, const fr_column *column, fr_error *err) {
    fr_data_type type;
    layout->validation->column = column->name;
    FR_TRY(fr_data_type_of_column(layout->arena, column, &type, err));
    if (fr_in_primary_key(layout->object, column->name)) {
        type.not_null = true;
        FR_PUSH(layout->arena, layout->key_columns, layout->types.count);
    }
    FR_PUSH(layout->arena, layout->types, type);
    return FR_OK;
}

/* Among the plain columns, which are all that `types` holds so far. */
static fr_code find_column(const fr_layout *layout, const char *name, const char *clause,
                           size_t *out, fr_error *err) {
    fr_nearest nearest = {.word = name};
    for (*out = 0; *out < layout->types.count; ++*out) {
        if (fr_name_equal(layout->types.items[*out].name, name)) return FR_OK;
        fr_nearest_offer(&nearest, layout->types.items[*out].name);
    }
    fr_error_set(err, FR_E_INVALID, -1, "Name columns that are neither computed nor METADATA.",
                 "%s names \"%s\", which is not a plain column of the table", clause, name);
    if (nearest.best) fr_error_hint(err, "Did you mean \"%s\"?", nearest.best);
    return FR_E_INVALID;
}

static fr_code plan_partitions(fr_layout *layout, fr_error *err) {
    const char *text = fr_settings_get(&layout->object->properties, FR_PROPERTY_PARTITIONED_BY);
    if (!text || !(layout->carriage.files || layout->carriage.partitions)) return FR_OK;
    fr_strings names = {0};
    char *rest = fr_arena_strdup(layout->arena, text);
    for (char *name; (name = strsep(&rest, ";"));) {
        size_t index = 0;
        FR_TRY(find_column(layout, name, "PARTITIONED BY", &index, err));
        FR_PUSH(layout->arena, names, name);
        FR_PUSH(layout->arena, layout->partition_columns, index);
    }
    layout->table.partition_columns = (fr_option_list){names.items, names.count};
    return FR_OK;
}

static fr_code check_key_options(fr_layout *layout, fr_error *err) {
    const fr_table_options *options = layout->options;
    bool upserts = layout->carriage.keyed;
    layout->validation->option = options->key_fields.count ? "key.fields" : "key.format";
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

static fr_code plan_formats(fr_layout *layout, fr_error *err) {
    const fr_table_options *options = layout->options;
    FR_TRY(check_key_options(layout, err));
    bool upserts = layout->carriage.keyed;
    fr_option_list fields = upserts ? layout->table.primary_key : options->key_fields;
    const char *prefix = options->key_prefix ? options->key_prefix : "";
    fr_indexes in_key = {0};
    for (size_t i = 0; i < fields.count; i++) {
        size_t index = 0;
        FR_TRY(find_column(layout, fields.items[i], upserts ? "the PRIMARY KEY" : "'key.fields'",
                           &index, err));
        assert(index < layout->types.count && layout->types.items);
        const char *name = layout->types.items[index].name;
        if (!fr_text_starts(name, prefix)) {
            return fr_fail(err, FR_E_INVALID, "Rename the column, or change 'key.fields-prefix'.",
                           "key column \"%s\" does not start with '%s'", name, prefix);
        }
        FR_PUSH(layout->arena, in_key, index);
        FR_PUSH(layout->arena, layout->key, (fr_format_column){index, name + strlen(prefix), NULL});
    }
    bool key_only = options->value_fields == FR_VALUE_FIELDS_EXCEPT_KEY || *prefix;
    for (size_t i = 0; i < layout->types.count; i++) {
        if (has_index(&layout->partition_columns, i) || (key_only && has_index(&in_key, i)))
            continue;
        FR_PUSH(layout->arena, layout->value, (fr_format_column){.index = i});
    }
    layout->validation->option = NULL;
    return FR_OK;
}

static bool is_header_pair(const fr_data_type *pair) {
    return pair->child_count == 2 && pair->children[0].kind == FR_DATA_STRING &&
           (pair->children[1].kind == FR_DATA_BYTES || pair->children[1].kind == FR_DATA_STRING);
}

const char *fr_metadata_better_type(fr_metadata_kind kind, const fr_data_type *type) {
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

fr_code fr_layout_start(fr_layout *layout, const fr_object *object, const fr_table_options *options,
                        fr_arena *arena, fr_validation *validation, fr_error *err) {
    *layout = (fr_layout){
        .object = object,
        .options = options,
        .carriage = fr_connector_carriage(options->connector),
        .arena = arena,
        .validation = validation,
        .table = {.name = fr_object_label(arena, object),
                  .config = options->connector_config,
                  .primary_key = {object->primary_key.items, object->primary_key.count}},
    };
    FR_EACH (column, object->columns) {
        if (!column->computed_sql && !column->metadata_key)
            FR_TRY(fr_layout_add(layout, column, err));
    }
    validation->column = NULL;
    layout->table.schema.count = layout->types.count;
    FR_TRY(plan_partitions(layout, err));
    return plan_formats(layout, err);
}

fr_connector_table fr_layout_finish(fr_layout *layout, fr_format_setup *value,
                                    fr_format_setup *key) {
    const fr_table_options *options = layout->options;
    fr_schema schema = {layout->types.items, layout->types.count};
    /* Never NULL, which to a file reader would mean every column. */
    if (!layout->value.items) layout->value.items = FR_ARENA_NEW(layout->arena, fr_format_column);
    *value =
        (fr_format_setup){schema, layout->value.items, layout->value.count, options->value.prefix};
    *key = (fr_format_setup){schema, layout->key.items, layout->key.count, options->key.prefix};
    layout->table.schema.columns = schema.columns;
    return layout->table;
}
