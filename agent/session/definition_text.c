/* An object's definition, written out as SQL. */
#include <string.h>

#include "core/text.h"
#include "ingest/validate.h"
#include "language/interval.h"
#include "session/definition.h"
#include "session/jobs.h"

const char *fr_object_role(const fr_object *object) {
    const char *role = fr_connector_role(object);
    if (fr_text_equal(role, "both")) return "source and sink";
    if (role) return fr_object_is_raw(object) ? "source" : role;
    return fr_object_kind_name(object->kind);
}

const char *fr_schedule_text(fr_arena *arena, const fr_schedule *schedule) {
    switch (schedule->kind) {
    case FR_SCHEDULE_MANUAL: return NULL;
    case FR_SCHEDULE_DOWNSTREAM: return "TARGET_LAG = DOWNSTREAM";
    case FR_SCHEDULE_CRON: return fr_arena_printf(arena, "CRON %s", schedule->cron);
    case FR_SCHEDULE_LAG:
        return fr_arena_printf(arena, "TARGET_LAG = '%s'",
                               fr_interval_text(arena, schedule->period));
    case FR_SCHEDULE_INTERVAL: break;
    }
    fr_sql text = fr_sql_start(arena);
    FR_SQL(&text, "REFRESH");
    if (schedule->start_at)
        FR_SQL(&text, " START WITH %L", fr_format_instant(schedule->start_at).text);
    if (schedule->period) FR_SQL(&text, " INTERVAL %L", fr_interval_text(arena, schedule->period));
    return fr_sql_str(&text);
}

static void add_comment(fr_sql *sql, const char *before, const char *comment) {
    if (comment) FR_SQL(sql, "%VCOMMENT %L", before, comment);
}

static void add_column(fr_sql *sql, const fr_column *column) {
    FR_SQL(sql, "\n  %I", column->name);
    if (!column->computed_sql || column->declared_type)
        FR_SQL(sql, " %V", column->declared_type ? column->declared_type : column->type);
    if (column->computed_sql) FR_SQL(sql, " AS %V", column->computed_sql);
    if (column->metadata_key) FR_SQL(sql, " METADATA FROM %L", column->metadata_key);
    if (column->is_virtual) FR_SQL(sql, " VIRTUAL");
    if (column->default_sql) FR_SQL(sql, " DEFAULT %V", column->default_sql);
    if (column->not_null) FR_SQL(sql, " NOT NULL");
    add_comment(sql, " ", column->comment);
}

static void add_table(fr_sql *sql, const fr_object *table) {
    FR_SQL(sql, " (");
    FR_EACH (column, table->columns) {
        FR_SQL(sql, "%V", column == table->columns.items ? "" : ",");
        add_column(sql, column);
    }
    const char *watermark = fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_SQL);
    if (watermark)
        FR_SQL(sql, ",\n  WATERMARK FOR %I AS %V",
               fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_COLUMN), watermark);
    if (table->primary_key.count > 0) {
        FR_SQL(sql, ",\n  PRIMARY KEY (");
        fr_sql_names(sql, &table->primary_key);
        FR_SQL(sql, ")");
    }
    FR_SQL(sql, "\n)");
    fr_strings partitions = fr_table_partition_columns(sql->arena, table);
    if (partitions.count == 0) return;
    FR_SQL(sql, " PARTITIONED BY (");
    fr_sql_names(sql, &partitions);
    FR_SQL(sql, ")");
}

static void add_options(fr_sql *sql, const fr_settings *options) {
    FR_EACH (option, *options) {
        bool secret = fr_option_is_secret(options, option->key);
        FR_SQL(sql, "%V\n  %L = %L", option == options->items ? " WITH (" : ",", option->key,
               secret ? fr_secret_shown(option->value) : option->value);
    }
    if (options->count > 0) FR_SQL(sql, "\n)");
}

static void add_refresh_clauses(fr_sql *sql, const fr_schedule *schedule) {
    const char *text = fr_schedule_text(sql->arena, schedule);
    if (text) FR_SQL(sql, " %V", text);
    if (schedule->pool) FR_SQL(sql, " WAREHOUSE = %I", schedule->pool);
    if (schedule->mode != FR_MODE_AUTO)
        FR_SQL(sql, " REFRESH_MODE = %V", schedule->mode == FR_MODE_FULL ? "FULL" : "INCREMENTAL");
    if (schedule->initialize_on_schedule) FR_SQL(sql, " INITIALIZE = ON_SCHEDULE");
}

const char *fr_task_schedule_text(fr_arena *arena, const fr_schedule *schedule) {
    return schedule->kind == FR_SCHEDULE_INTERVAL ? fr_interval_text(arena, schedule->period)
                                                  : fr_schedule_text(arena, schedule);
}

const char *fr_object_create_sql(fr_arena *arena, const fr_object *object) {
    static const char *const kinds[] = {[FR_OBJECT_SCHEMA] = "SCHEMA",
                                        [FR_OBJECT_TABLE] = "TABLE",
                                        [FR_OBJECT_DYNAMIC_TABLE] = "DYNAMIC TABLE",
                                        [FR_OBJECT_VIEW] = "VIEW",
                                        [FR_OBJECT_MACRO] = "FUNCTION",
                                        [FR_OBJECT_TASK] = "TASK",
                                        [FR_OBJECT_JOB] = "JOB"};
    if (object->kind == FR_OBJECT_CONNECTION) return object->sql;
    fr_sql *sql = FR_SQL_NEW(arena, "CREATE %V ", kinds[object->kind]);
    if (object->kind != FR_OBJECT_SCHEMA && !fr_name_equal(object->schema, FR_DEFAULT_SCHEMA))
        FR_SQL(sql, "%I.", object->schema);
    FR_SQL(sql, "%I", object->name);
    if (object->kind == FR_OBJECT_MACRO) {
        FR_SQL(sql, "%V", object->body);
        return fr_sql_str(sql);
    }
    if (object->kind == FR_OBJECT_JOB) {
        if (!object->body) return object->sql;
        FR_SQL(sql, " AS %V\n%V", fr_settings_get(&object->properties, FR_JOB_INTO), object->body);
        return fr_sql_str(sql);
    }
    const char *columns = fr_settings_get(&object->properties, FR_PROPERTY_COLUMN_LIST);
    if (columns) FR_SQL(sql, " (%V)", columns);
    if (object->kind == FR_OBJECT_TABLE) add_table(sql, object);
    if (object->kind == FR_OBJECT_DYNAMIC_TABLE) add_refresh_clauses(sql, &object->schedule);
    if (object->frozen_where) FR_SQL(sql, " IMMUTABLE WHERE (%V)", object->frozen_where);
    if (object->kind == FR_OBJECT_TASK && object->schedule.kind != FR_SCHEDULE_MANUAL)
        FR_SQL(sql, " SCHEDULE = %L", fr_task_schedule_text(arena, &object->schedule));
    add_comment(sql, " ", object->comment);
    add_options(sql, &object->options);
    if (object->kind != FR_OBJECT_TABLE && object->body) FR_SQL(sql, " AS\n%V", object->body);
    return fr_sql_str(sql);
}

fr_strings fr_table_partition_columns(fr_arena *arena, const fr_object *table) {
    fr_strings names = {0};
    const char *list = fr_settings_get(&table->properties, FR_PROPERTY_PARTITIONED_BY);
    while (list && *list) {
        size_t size = strcspn(list, ";");
        FR_PUSH(arena, names, fr_arena_copy(arena, list, size));
        list += size + (list[size] == ';');
    }
    return names;
}
