/* Chooses what the job writes, and puts its statements in order. */
#include "flink/translator.h"
#include "store/job.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define USUAL_LAG FR_MINUTE
#define SHORTEST_INTERVAL (100 * FR_MILLISECOND)
#define LONGEST_CHECKPOINT_INTERVAL (5 * FR_MINUTE) /* a Kafka transaction stays open that long */
#define LONGEST_BATCH (5 * FR_SECOND)

void fr_flink_fail(fr_flink_translator *t, const fr_object *object, const char *near,
                   const char *hint, const char *format, ...) {
    if (t->failed) return;
    char text[sizeof t->err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fr_error_set(t->err, object ? FR_E_UNSUPPORTED : FR_E_INVALID, -1, hint, "%s", text);
    if (object) fr_error_context(t->err, "%s", fr_flink_label(t, object));
    *t->blame = (fr_flink_blame){object, near};
    t->failed = true;
}

void fr_flink_notice(fr_flink_translator *t, const char *format, ...) {
    char text[sizeof t->err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    FR_EACH (notice, t->out->notices)
        if (fr_text_equal(*notice, text)) return;
    FR_PUSH(t->arena, t->out->notices, fr_arena_strdup(t->arena, text));
}

const char *fr_flink_label(const fr_flink_translator *t, const fr_object *object) {
    return fr_object_label(t->arena, object);
}

static bool has_control_character(const char *name) {
    while (*name && !iscntrl((unsigned char)*name)) name++;
    return *name != '\0';
}

fr_flink_table *fr_flink_table_of(fr_flink_translator *t, const fr_object *object) {
    FR_EACH (table, t->tables)
        if ((*table)->object->id == object->id) return *table;
    fr_flink_table *table = FR_ARENA_NEW(t->arena, fr_flink_table);
    table->object = object;
    table->name = fr_flink_name(t->arena, fr_flink_label(t, object));
    table->read_columns = fr_arena_alloc(t->arena, object->columns.count, sizeof(bool));
    bool is_odd = has_control_character(table->name);
    FR_EACH (column, object->columns) is_odd |= has_control_character(column->name);
    FR_EACH (other, t->tables)
        if (fr_text_equal((*other)->name, table->name))
            fr_flink_fail(t, object, NULL, "Rename one.",
                          "two tables would have this name in Flink");
    if (is_odd)
        fr_flink_fail(t, object, NULL, "Rename it, or give its column a name with AS.",
                      "a name that has a line break or a control character cannot run on Flink");
    FR_PUSH(t->arena, t->tables, table);
    return table;
}

static bool is_output(const fr_flink_translator *t, const fr_object *object) {
    return object->kind == FR_OBJECT_DYNAMIC_TABLE ||
           (object->kind == FR_OBJECT_TABLE &&
            fr_catalog_writers(t->pipeline->catalog, object, t->arena).count > 0);
}

static bool is_chosen(const fr_flink_translator *t, const fr_object *object) {
    FR_EACH (name, t->config->tables)
        if (fr_name_equal(*name, fr_flink_label(t, object))) return true;
    return t->config->tables.count == 0;
}

static void check_choices(fr_flink_translator *t) {
    FR_EACH (name, t->config->tables) {
        fr_nearest nearest = {.word = *name};
        bool found = false;
        FR_EACH (each, t->pipeline->catalog->objects) {
            if (!is_output(t, *each)) continue;
            found |= fr_name_equal(*name, fr_flink_label(t, *each));
            fr_nearest_offer(&nearest, fr_flink_label(t, *each));
        }
        if (!found)
            fr_flink_fail(t, NULL, NULL,
                          nearest.best ? fr_arena_printf(t->arena, "Did you mean %s?", nearest.best)
                                       : "`freshet check` lists the tables.",
                          "--table %s is neither a dynamic table nor a job's target", *name);
    }
}

static void add_output(fr_flink_translator *t, const fr_object *object) {
    if (fr_object_has_connector(object)) {
        fr_objects jobs = fr_catalog_writers(t->pipeline->catalog, object, t->arena);
        FR_EACH (job, jobs) fr_flink_add_job(t, *job, object);
        return;
    }
    fr_flink_table *table = fr_flink_table_of(t, object);
    fr_flink_define_view(t, table);
    fr_flink_add_result(t, table);
}

static void add_setting(fr_flink_translator *t, const char *key, const char *value) {
    value = fr_arena_strdup(t->arena, value);
    const char *text =
        fr_arena_printf(t->arena, "SET '%s' = %s", key, fr_flink_plain_string(t->arena, value));
    FR_PUSH(t->arena, t->out->statements, {FR_FLINK_SETTING, text, text, key, value});
}

static void add_interval(fr_flink_translator *t, const char *key, fr_micros wanted,
                         fr_micros most) {
    fr_micros length = FR_MAX(FR_MIN(wanted, most), SHORTEST_INTERVAL);
    add_setting(t, key, fr_arena_printf(t->arena, "%" PRId64 " ms", length / FR_MILLISECOND));
}

static void add_settings(fr_flink_translator *t) {
    const char *zone = t->first_query->time_zone;
    add_setting(t, "pipeline.name", t->config->job_name);
    add_setting(t, "execution.runtime-mode", "streaming");
    add_setting(t, "table.local-time-zone", zone ? zone : "UTC");
    /* A result shows at a checkpoint. */
    add_interval(t, "execution.checkpointing.interval", t->lag / 2, LONGEST_CHECKPOINT_INTERVAL);
    /* Without mini-batches Flink 2.2 never takes back a first row that is overtaken. */
    add_setting(t, "table.exec.mini-batch.enabled", "true");
    add_interval(t, "table.exec.mini-batch.allow-latency", t->lag / 8, LONGEST_BATCH);
    add_setting(t, "table.exec.mini-batch.size", "10000");
    add_setting(t, "table.exec.state.ttl", "0 ms");
    add_setting(t, "table.exec.sink.upsert-materialize", t->reorders ? "AUTO" : "NONE");
    if (t->repeats_changes) add_setting(t, "table.exec.source.cdc-events-duplicate", "true");
}

static void add_statements(fr_flink_translator *t) {
    fr_flink_statements *all = &t->out->statements;
    add_settings(t);
    FR_EACH (table, t->tables)
        if (fr_object_has_connector((*table)->object))
            FR_PUSH(t->arena, *all, fr_flink_define_table(t, *table));
    FR_EACH (view, t->views) FR_PUSH(t->arena, *all, *view);
    FR_EACH (sink, t->sinks) FR_PUSH(t->arena, *all, *sink);
    const char *job = fr_arena_printf(t->arena, "EXECUTE STATEMENT SET\nBEGIN\n  %s;\nEND",
                                      fr_flink_join(t->arena, &t->inserts, ";\n  "));
    FR_PUSH(t->arena, *all, {FR_FLINK_JOB, job, job});
}

fr_code fr_flink_translate(const fr_flink_pipeline *pipeline, const fr_flink_config *config,
                           fr_arena *arena, fr_flink_script *out, fr_flink_blame *blame,
                           fr_error *err) {
    fr_flink_translator t = {pipeline, config, arena, out, blame, err};
    check_choices(&t);
    FR_EACH (each, pipeline->catalog->objects)
        if (!t.failed && is_output(&t, *each) && is_chosen(&t, *each)) add_output(&t, *each);
    if (t.inserts.count == 0)
        fr_flink_fail(&t, NULL, NULL, "Name every script of the pipeline, in order.",
                      "the scripts have no dynamic table and no job for Flink to run");
    if (t.lag == 0) t.lag = USUAL_LAG;
    if (!t.failed) add_statements(&t);
    if (t.failed) return err->code;
    out->serving = fr_flink_serving_script(&t);
    return FR_OK;
}
