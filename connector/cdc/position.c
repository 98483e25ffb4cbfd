/* A table's position, as JSON. Each table has its own, so that it can leave or join a source. */
#include "cdc/state.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"

static const char *const step_names[] = {"go-on", "begin", "snapshot", "skip"};

void fr_cdc_place_set(fr_cdc_place *place, int64_t mark, const char *witness) {
    place->mark = mark;
    fr_buffer_clear(&place->witness);
    if (witness) fr_buffer_text(&place->witness, witness);
}

const char *fr_cdc_witness(const fr_cdc_place *place) {
    return place->witness.size > 0 ? place->witness.data : NULL;
}

const fr_cdc_place *fr_cdc_place_of(const fr_cdc_table *table) {
    const fr_cdc_place *reader = &table->cdc->place;
    return table->step == FR_CDC_GO_ON && reader->mark >= table->start.mark ? reader
                                                                            : &table->start;
}

/* What the stored rows were read with. A table that asks for more must read them again. */
static json_t *describe_reading(const fr_cdc_table *table) {
    json_t *parts =
        json_pack("[ss]", table->options->schema_pattern, table->options->table_pattern);
    const fr_connector_table *definition = table->definition;
    for (size_t i = 0; i < definition->primary_key.count; i++)
        json_array_append_new(parts, json_string(definition->primary_key.items[i]));
    json_t *columns = json_object();
    for (size_t i = 0; i < definition->schema.count; i++) {
        const fr_data_type *column = &definition->schema.columns[i];
        json_object_set_new(columns, column->name,
                            json_pack("[iii]", column->kind, column->precision, column->scale));
    }
    return json_pack("{s:o, s:o}", "rows", parts, "columns", columns);
}

static bool asks_for_more(const fr_cdc_table *table, const json_t *stored) {
    json_t *wanted = describe_reading(table), *type = NULL;
    bool more = !json_equal(json_object_get(wanted, "rows"), json_object_get(stored, "rows"));
    const char *name = NULL;
    json_object_foreach (json_object_get(wanted, "columns"), name, type) {
        more |= !json_equal(type, json_object_get(json_object_get(stored, "columns"), name));
    }
    json_decref(wanted);
    return more;
}

static bool read_shards(fr_cdc_table *table, json_t *shards, const json_t *shapes) {
    for (size_t i = 0; i < json_array_size(shards); i++) {
        fr_cdc_name id;
        json_int_t shape = 0, since = 0;
        json_t *cursor = NULL;
        if (json_unpack(json_array_get(shards, i), "[ssIIo]", &id.schema, &id.name, &shape, &since,
                        &cursor) != 0 ||
            !json_array_get(shapes, (size_t)shape))
            return false;
        fr_cdc_shard *shard = fr_cdc_shard_new(table, id);
        shard->shape = json_incref(json_array_get(shapes, (size_t)shape));
        shard->since = FR_MAX((int64_t)since, table->start.mark);
        shard->cursor = fr_strdup(json_string_value(cursor));
        shard->is_read = json_is_true(cursor);
        FR_PUSH(table->cdc->arena, table->shards, shard);
    }
    return true;
}

static int64_t number_at(const json_t *root, const char *key, int64_t otherwise) {
    const json_t *value = json_object_get(root, key);
    return json_is_integer(value) ? json_integer_value(value) : otherwise;
}

void fr_cdc_position_read(fr_cdc_table *table, fr_bytes position) {
    table->step = FR_CDC_BEGIN;
    table->start.mark = FR_UNKNOWN;
    if (!position.data) return;
    json_t *root = json_loadb(position.data, position.size, 0, NULL);
    table->step = FR_CDC_SNAPSHOT;
    for (size_t i = 0; i < FR_COUNT(step_names); i++) {
        if (fr_text_equal(json_string_value(json_object_get(root, "step")), step_names[i]))
            table->step = (fr_cdc_step)i;
    }
    table->nulled = number_at(root, "nulled", 0);
    table->rows_read = number_at(root, "rows_read", 0);
    table->rows_expected = number_at(root, "rows_expected", 0);
    if (table->step == FR_CDC_GO_ON) {
        fr_cdc_place_set(&table->start, number_at(root, "mark", FR_UNKNOWN),
                         json_string_value(json_object_get(root, "witness")));
        table->is_whole = json_is_true(json_object_get(root, "whole"));
        bool copies = table->options->start < FR_CDC_START_LATEST;
        if (!read_shards(table, json_object_get(root, "shards"), json_object_get(root, "shapes")) ||
            (copies && asks_for_more(table, json_object_get(root, "reading")))) {
            table->step = FR_CDC_SNAPSHOT;
            table->is_whole = false;
        }
    }
    json_decref(root);
}

static size_t index_of_shape(json_t *shapes, json_t *shape) {
    size_t index = 0;
    while (index < json_array_size(shapes) && !json_equal(json_array_get(shapes, index), shape))
        index++;
    if (index == json_array_size(shapes)) json_array_append(shapes, shape);
    return index;
}

static void write_shards(const fr_cdc_table *table, json_t *root) {
    json_t *shards = json_array(), *shapes = json_array();
    int64_t mark = fr_cdc_place_of(table)->mark;
    FR_EACH (each, table->shards) {
        const fr_cdc_shard *shard = *each;
        json_t *cursor = shard->is_read  ? json_true()
                         : shard->cursor ? json_string(shard->cursor)
                                         : json_false();
        json_array_append_new(
            shards, json_pack("[ssIIo]", shard->id.schema, shard->id.name,
                              (json_int_t)index_of_shape(shapes, shard->shape),
                              (json_int_t)(shard->since > mark ? shard->since : 0), cursor));
    }
    json_object_set_new(root, "shards", shards);
    json_object_set_new(root, "shapes", shapes);
}

static int append_text(const char *text, size_t size, void *buffer) {
    fr_buffer_add(buffer, text, size);
    return 0;
}

void fr_cdc_position_write(fr_cdc_table *table) {
    fr_buffer_clear(&table->position);
    if (table->step == FR_CDC_BEGIN) return;
    const fr_cdc_place *place = fr_cdc_place_of(table);
    json_t *root =
        json_pack("{s:s, s:I, s:s?, s:I, s:b, s:I, s:I, s:I, s:o}", "step", step_names[table->step],
                  "mark", (json_int_t)place->mark, "witness", fr_cdc_witness(place), "reader",
                  (json_int_t)table->cdc->place.mark, "whole", table->is_whole, "rows_read",
                  (json_int_t)table->rows_read, "rows_expected", (json_int_t)table->rows_expected,
                  "nulled", (json_int_t)table->nulled, "reading", describe_reading(table));
    write_shards(table, root);
    if (json_dump_callback(root, append_text, &table->position, JSON_COMPACT) != 0) abort();
    json_decref(root);
}

int64_t fr_cdc_position_reader(fr_bytes position) {
    json_t *root = json_loadb(position.data, position.size, 0, NULL);
    int64_t mark = number_at(root, "reader", FR_UNKNOWN);
    json_decref(root);
    return mark;
}
