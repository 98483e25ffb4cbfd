/* Tables that have a connector: their definitions, and how a query reads them. */
#include "flink/translator.h"

#include "connect/table_options.h"
#include "store/job.h"
#include "store/watermark.h"

#include <stdlib.h>
#include <string.h>

enum { WATERMARK_DIGITS = 3, MOST_DIGITS = 6 };

static const char *option(const fr_object *table, const char *key) {
    return fr_settings_get(&table->options, key);
}

static bool has_change_format(const fr_object *table) {
    const char *name =
        option(table, "format") ? option(table, "format") : option(table, "value.format");
    const fr_format *format;
    return name && fr_registry_format(name, &format, &(fr_error){0}) == FR_OK &&
           (format->flags & FR_FORMAT_CHANGES);
}

/* Its rows only come, and here each replaces the one with its key. Flink would ignore the key. */
static bool keeps_last_of_key(const fr_object *table) {
    const char *connector = option(table, "connector");
    bool only_adds = fr_text_equal(connector, "kafka") || fr_text_equal(connector, "filesystem") ||
                     fr_text_equal(connector, "datagen");
    return table->primary_key.count > 0 && only_adds && !has_change_format(table);
}

static size_t index_of(const fr_object *table, const char *name) {
    return (size_t)(fr_object_column(table, name) - table->columns.items);
}

static const char *key_list(fr_arena *arena, const fr_object *table) {
    fr_strings names = {0};
    FR_EACH (name, table->primary_key) FR_PUSH(arena, names, fr_flink_name(arena, *name));
    return fr_flink_join(arena, &names, ", ");
}

static void start_reading(fr_flink_translator *t, fr_flink_table *table) {
    const fr_object *object = table->object;
    table->is_read = true;
    table->key = (fr_flink_key){object->primary_key.count > 0, .in_order = true};
    FR_EACH (name, object->primary_key)
        FR_PUSH(t->arena, table->key.columns, index_of(object, *name));
    for (size_t i = 0; i < object->columns.count; i++) {
        const fr_column *column = &object->columns.items[i];
        if (column->default_sql)
            fr_flink_fail(t, object, column->name, "Use coalesce() in the query.",
                          "the DEFAULT of %s cannot run on Flink", column->name);
        if (!column->not_null && !fr_flink_has_index(&table->key.columns, i)) continue;
        FR_PUSH(t->arena, table->key.never_null, i);
        table->read_columns[i] = true;
    }
    t->repeats_changes |= table->key.exists && has_change_format(object);
    if (fr_catalog_writers(t->pipeline->catalog, object, t->arena).count > 0 &&
        !fr_text_equal(fr_connector_role(object), "both"))
        fr_flink_fail(t, object, NULL, "Write those rows to its topic, or UNION ALL the two.",
                      "a source that a job also adds rows to cannot run on Flink");
}

const char *fr_flink_read_source(fr_flink_translator *t, fr_flink_printer *p, fr_flink_table *table,
                                 const fr_rel *scan) {
    const fr_object *object = table->object;
    if (!table->is_read) start_reading(t, table);
    for (size_t i = 0; i < object->columns.count; i++) {
        const fr_col *col = scan->columns.items[i];
        bool is_arrival = fr_column_is_arrival_time(&object->columns.items[i]);
        table->read_columns[i] |= fr_flink_needs(p, col);
        table->has_watermark |= fr_flink_follows_time(p, col) && !is_arrival;
        if (is_arrival && fr_flink_needs(p, col) && scan->time->updates)
            fr_flink_refuse(p, "Use a time that the rows carry.",
                            "the PROCTIME() of rows that change");
    }
    /* Here such a row is a dead letter. */
    fr_strings tests = {0};
    FR_EACH (index, table->key.never_null)
        if (keeps_last_of_key(object) || !fr_flink_has_index(&table->key.columns, *index))
            FR_PUSH(t->arena, tests,
                    FR_TEXT(p, "%s IS NOT NULL",
                            fr_flink_name(t->arena, object->columns.items[*index].name)));
    if (tests.count == 0) return table->name;
    const char *rows =
        FR_TEXT(p, "%s WHERE %s", table->name, fr_flink_join(t->arena, &tests, " AND "));
    if (!keeps_last_of_key(object)) return FR_TEXT(p, "(SELECT * FROM %s)", rows);
    return FR_TEXT(
        p,
        "(SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY PROCTIME() "
        "DESC) AS " FR_HIDDEN_PREFIX "age FROM %s) WHERE " FR_HIDDEN_PREFIX "age = 1)",
        key_list(t->arena, object), rows);
}

static const char *time_type(fr_arena *arena, const fr_column *column, int most_digits) {
    const char *bracket = column->declared_type ? strchr(column->declared_type, '(') : NULL;
    int digits = bracket ? (int)strtol(bracket + 1, NULL, 10) : MOST_DIGITS;
    return fr_arena_printf(arena, "TIMESTAMP%s(%d)",
                           fr_flink_is(column->type, "instant") ? "_LTZ" : "",
                           FR_MIN(digits, most_digits));
}

/* NULL for a column that the job can do without. */
static const char *define_column(fr_flink_translator *t, const fr_flink_table *table,
                                 const fr_column *column, bool is_watermark) {
    fr_arena *arena = t->arena;
    const fr_object *object = table->object;
    const char *name = fr_flink_name(arena, column->name),
               *type = fr_flink_find_type(arena, column->type);
    bool is_read = table->read_columns[column - object->columns.items];
    if (column->computed_sql && !is_read) return NULL;
    if (fr_column_is_arrival_time(column)) return fr_arena_printf(arena, "%s AS PROCTIME()", name);
    if (!type) {
        fr_flink_fail(t, object, column->name,
                      "Declare it with a type that Flink has, such as STRING.",
                      "the column %s, of type %s, cannot run on Flink", column->name, column->type);
        return NULL;
    }
    if (fr_flink_is(column->type, "timestamp|instant"))
        type = time_type(arena, column, is_watermark ? WATERMARK_DIGITS : MOST_DIGITS);
    if (column->computed_sql)
        return fr_arena_printf(
            arena, "%s AS CAST(%s AS %s)", name,
            fr_flink_row_expression(t, object, column->name, column->computed_sql, column->type),
            type);
    if (!column->metadata_key) return fr_arena_printf(arena, "%s %s", name, type);
    return fr_arena_printf(arena, "%s %s METADATA FROM %s%s", name, type,
                           fr_flink_plain_string(arena, column->metadata_key),
                           column->is_virtual ? " VIRTUAL" : "");
}

static const char *define_watermark(fr_flink_translator *t, const fr_object *table,
                                    const fr_column *column) {
    const char *sql = fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_SQL);
    return fr_arena_printf(t->arena, "WATERMARK FOR %s AS CAST(%s AS %s)",
                           fr_flink_name(t->arena, column->name),
                           fr_flink_row_expression(t, table, "WATERMARK", sql, column->type),
                           time_type(t->arena, column, WATERMARK_DIGITS));
}

fr_flink_statement fr_flink_define_table(fr_flink_translator *t, const fr_flink_table *table) {
    fr_arena *arena = t->arena;
    const fr_object *object = table->object;
    const char *time = fr_settings_get(&object->properties, FR_PROPERTY_WATERMARK_COLUMN);
    const fr_column *watermark =
        table->has_watermark && time ? fr_object_column(object, time) : NULL;
    fr_strings parts = {0};
    FR_EACH (column, object->columns) {
        const char *text = define_column(t, table, column, column == watermark);
        if (text) FR_PUSH(arena, parts, text);
    }
    if (watermark) FR_PUSH(arena, parts, define_watermark(t, object, watermark));
    if (object->primary_key.count > 0 && !keeps_last_of_key(object))
        FR_PUSH(arena, parts,
                fr_arena_printf(arena, "PRIMARY KEY (%s) NOT ENFORCED", key_list(arena, object)));
    fr_sql *head = FR_SQL_NEW(arena, "CREATE TEMPORARY TABLE %V (\n  %V\n)", table->name,
                              fr_flink_join(arena, &parts, ",\n  "));
    const char *partitions = fr_settings_get(&object->properties, FR_PROPERTY_PARTITIONED_BY);
    if (partitions && fr_text_equal(option(object, "connector"), "filesystem"))
        FR_SQL(head, " PARTITIONED BY (%V)",
               fr_template_fill(arena, fr_flink_name(arena, partitions), ';', "`, `"));
    fr_flink_options options = fr_flink_table_options(t, table);
    return fr_flink_with(t, fr_sql_str(head), &options);
}
