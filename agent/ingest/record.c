#include "ingest/record.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "core/base64.h"
#include "core/text.h"
#include "core/value.h"
#include "store/marks.h"

/* A line of JSON, then the position's bytes. One mark, since each costs a write at every commit. */
#define RECORD_MARK "source"

static fr_strings read_names(const json_t *array, fr_arena *arena) {
    fr_strings names = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        FR_PUSH(arena, names, fr_arena_strdup(arena, json_string_value(json_array_get(array, i))));
    }
    return names;
}

fr_source_record fr_source_record_get(fr_store *store, const fr_object *object, fr_arena *arena) {
    fr_source_record record = {.connector = fr_settings_get(&object->options, "connector"),
                               .facts = fr_no_facts()};
    fr_cell mark = fr_mark_get(store, fr_table_id(object->table), RECORD_MARK, arena);
    const char *end = mark.text ? memchr(mark.text, '\n', mark.size) : NULL;
    json_t *root = end ? json_loadb(mark.text, (size_t)(end - mark.text), 0, NULL) : NULL;
    const char *connector = json_string_value(json_object_get(root, "connector"));
    if (connector && fr_name_equal(connector, record.connector)) {
        if (json_is_true(json_object_get(root, "has_position"))) {
            record.position = (fr_bytes){end + 1, mark.size - (size_t)(end + 1 - mark.text)};
        }
        record.has_rows = json_is_true(json_object_get(root, "has_rows"));
        record.seen = read_names(json_object_get(root, "seen"), arena);
        record.unseen = read_names(json_object_get(root, "unseen"), arena);
        size_t index = 0;
        json_t *item = NULL;
        json_array_foreach (json_object_get(root, "facts"), index, item) {
            if (index < FR_FACT_COUNT && json_is_integer(item))
                record.facts.of[index] = json_integer_value(item);
        }
        json_array_foreach (json_object_get(root, "partitions"), index, item) {
            const char *label = NULL;
            json_int_t position = 0, log_end = 0, lost = 0;
            if (json_unpack(item, "[sIII]", &label, &position, &log_end, &lost) != 0) continue;
            label = fr_arena_strdup(arena, label);
            FR_PUSH(arena, record.partitions,
                    (fr_partition){label, label, position, log_end, lost});
        }
    }
    json_decref(root);
    return record;
}

static void write_text(fr_buffer *out, const char *text) {
    fr_buffer_json_string(out, text, strlen(text));
}

static void write_names(fr_buffer *out, const char *key, const fr_strings *names) {
    fr_buffer_printf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < names->count; i++) {
        if (i > 0) fr_buffer_char(out, ',');
        write_text(out, names->items[i]);
    }
    fr_buffer_char(out, ']');
}

void fr_source_record_put(fr_conn *conn, const fr_object *object, const fr_source_record *record) {
    fr_buffer out = {0};
    fr_buffer_printf(&out, "{\"has_position\":%s,\"has_rows\":%s,\"connector\":",
                     record->position.data ? "true" : "false", record->has_rows ? "true" : "false");
    write_text(&out, record->connector);
    write_names(&out, "seen", &record->seen);
    write_names(&out, "unseen", &record->unseen);
    for (size_t i = 0; i < FR_FACT_COUNT; i++) {
        fr_buffer_text(&out, i == 0 ? ",\"facts\":[" : ",");
        if (record->facts.of[i] == FR_UNKNOWN) {
            fr_buffer_text(&out, "null");
        } else {
            fr_buffer_printf(&out, "%lld", (long long)record->facts.of[i]);
        }
    }
    fr_buffer_text(&out, "],\"partitions\":[");
    FR_EACH (partition, record->partitions) {
        fr_buffer_text(&out, partition == record->partitions.items ? "[" : ",[");
        write_text(&out, partition->label);
        fr_buffer_printf(&out, ",%lld,%lld,%lld]", (long long)partition->position,
                         (long long)partition->end, (long long)partition->lost);
    }
    fr_buffer_text(&out, "]}\n");
    if (record->position.data) fr_buffer_add(&out, record->position.data, record->position.size);
    fr_mark_put(conn, fr_table_id(object->table), RECORD_MARK, out.data, out.size);
    fr_buffer_free(&out);
}

bool fr_source_record_exists(fr_store *store, int64_t table_id) {
    fr_arena *arena = fr_arena_new();
    bool exists = fr_mark_get(store, table_id, RECORD_MARK, arena).text != NULL;
    fr_arena_free(arena);
    return exists;
}

static bool has_name(const fr_strings *names, const char *name) {
    FR_EACH (item, *names) {
        if (fr_text_equal(*item, name)) return true;
    }
    return false;
}

static void sort_columns(const fr_format_setup *setup, const fr_source_record *before,
                         const fr_load *load, fr_arena *arena, fr_source_record *after) {
    for (size_t i = 0; i < setup->column_count; i++) {
        const fr_vector *column = &load->rows->columns[setup->columns[i].index];
        const char *name = column->type->name;
        if (setup->columns[i].metadata_key) continue;
        fr_strings *list =
            column->seen || has_name(&before->seen, name) ? &after->seen : &after->unseen;
        if (!has_name(list, name)) FR_PUSH(arena, *list, fr_arena_strdup(arena, name));
    }
}

fr_source_record fr_source_record_after(const fr_source_record *before, const fr_load *load,
                                        fr_arena *arena) {
    const fr_source_plan *plan = load->plan;
    fr_source_record after = {.connector = fr_arena_strdup(arena, before->connector),
                              .facts = load->facts};
    fr_bytes position = load->position.data ? load->position : before->position;
    if (position.data)
        after.position =
            (fr_bytes){fr_arena_copy(arena, position.data, position.size), position.size};
    FR_EACH (partition, load->partitions) {
        fr_partition copy = *partition;
        copy.name = copy.label =
            fr_arena_strdup(arena, partition->label ? partition->label : partition->name);
        FR_PUSH(arena, after.partitions, copy);
    }
    if (plan->options.value.format) {
        after.has_rows = before->has_rows || load->rows->rows > 0;
        sort_columns(&plan->value_setup, before, load, arena, &after);
        sort_columns(&plan->key_setup, before, load, arena, &after);
    }
    return after;
}

/* A mark's key must be UTF-8, and a file's name need not be. */
static const char *note_mark(const char *name, fr_arena *arena) {
    size_t size = strlen(name);
    if (fr_utf8_valid(name, size)) return fr_arena_printf(arena, "source-note:%s", name);
    fr_buffer encoded = {0};
    fr_base64_encode((fr_bytes){name, size}, &encoded);
    const char *key = fr_arena_printf(arena, "source-note-base64:%s", encoded.data);
    fr_buffer_free(&encoded);
    return key;
}

fr_bytes fr_note_get(fr_store *store, const fr_table *table, const char *name, fr_arena *arena) {
    fr_cell mark = fr_mark_get(store, fr_table_id(table), note_mark(name, arena), arena);
    return (fr_bytes){mark.text, mark.size};
}

void fr_notes_put(fr_conn *conn, const fr_load *load) {
    FR_EACH (note, load->notes) {
        fr_mark_put(conn, fr_table_id(load->plan->object->table),
                    note_mark(note->name, load->arena), note->value.data, note->value.size);
    }
}
