#include "mysql/rows.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/text.h"
#include "mysql/layout.h"
#include "mysql/log_value.h"

#define UNREAD SIZE_MAX

/* Where a field's values go. */
typedef struct outlet {
    size_t column; /* of our table, or UNREAD */
    bool is_key;
} outlet;

typedef struct target {
    fr_cdc_shard *shard;
    fr_mysql_binding binding; /* opened at its first rows */
    uint64_t table_id;

    /* From the last map, which is mostly the same as the one before. */
    fr_arena *arena;
    fr_bytes map;
    fr_mysql_fields fields;
    outlet *outlets; /* one for each field */
} target;

struct fr_mysql_rows {
    fr_cdc *cdc;
    const fr_mysql_traits *traits;
    fr_buffer inflated, scratch;
    int64_t mark;

    uint64_t generation;
    fr_arena *arena;
    FR_LIST(target) targets;  /* in the order of their names */
    FR_LIST(target *) mapped; /* in this transaction */
};

fr_mysql_rows *fr_mysql_rows_new(fr_cdc *cdc, const fr_mysql_traits *traits) {
    fr_mysql_rows *rows = FR_NEW(fr_mysql_rows);
    *rows = (fr_mysql_rows){cdc, traits, .generation = UINT64_MAX};
    return rows;
}

static void drop_targets(fr_mysql_rows *rows) {
    FR_EACH (each, rows->targets) {
        fr_mysql_binding_close(&each->binding);
        fr_arena_free(each->arena);
    }
    fr_arena_free(rows->arena);
    *rows = (fr_mysql_rows){rows->cdc, rows->traits, rows->inflated, rows->scratch, rows->mark};
}

void fr_mysql_rows_free(fr_mysql_rows *rows) {
    drop_targets(rows);
    fr_buffer_free(&rows->inflated);
    fr_buffer_free(&rows->scratch);
    free(rows);
}

static int compare_names(fr_cdc_name a, fr_cdc_name b) {
    int order = strcasecmp(a.name, b.name);
    return order != 0 ? order : strcasecmp(a.schema, b.schema);
}

static int compare_targets(const void *a, const void *b) {
    return compare_names(((const target *)a)->shard->id, ((const target *)b)->shard->id);
}

static void follow_shards(fr_mysql_rows *rows) {
    if (rows->generation == fr_cdc_generation(rows->cdc)) return;
    drop_targets(rows);
    rows->generation = fr_cdc_generation(rows->cdc);
    rows->arena = fr_arena_new();
    fr_cdc_shards shards = fr_cdc_all_shards(rows->cdc, rows->arena);
    FR_EACH (shard, shards) FR_PUSH(rows->arena, rows->targets, (target){*shard});
    if (shards.count > 0) qsort(rows->targets.items, shards.count, sizeof(target), compare_targets);
}

/* The first target of that name from *at on, or NULL. Start with *at at 0. */
static target *next_named(const fr_mysql_rows *rows, fr_cdc_name id, size_t *at) {
    for (size_t end = rows->targets.count; *at < end;) {
        size_t middle = (*at + end) / 2;
        if (compare_names(rows->targets.items[middle].shard->id, id) < 0)
            *at = middle + 1;
        else
            end = middle;
    }
    while (*at < rows->targets.count) {
        target *found = &rows->targets.items[(*at)++];
        fr_cdc_name own = found->shard->id;
        if (compare_names(own, id) != 0) break;
        if (rows->traits->folds_names ||
            (fr_text_equal(own.name, id.name) && fr_text_equal(own.schema, id.schema)))
            return found;
    }
    return NULL;
}

bool fr_mysql_rows_are_wanted(fr_mysql_rows *rows, fr_cdc_name id) {
    follow_shards(rows);
    return next_named(rows, id, &(size_t){0}) != NULL;
}

void fr_mysql_rows_begin(fr_mysql_rows *rows, int64_t mark) {
    follow_shards(rows);
    rows->mark = mark;
    rows->mapped.count = 0;
}

static fr_code fail_damaged(const target *to, fr_error *err) {
    fr_error_set(err, FR_E_GAP, -1, NULL, "an event of its rows is damaged");
    return fr_cdc_blame(to->shard, err);
}

static bool has_name(const fr_mysql_field *field, const char *name) {
    return !field->name.data || (field->name.size == strlen(name) &&
                                 strncasecmp(field->name.data, name, field->name.size) == 0);
}

static fr_code check_fields(const target *to, fr_error *err) {
    const fr_mysql_layout *layout = &to->binding.layout;
    size_t count = to->fields.count;
    while (layout->may_hash && count > layout->columns.count &&
           to->fields.items[count - 1].kind == FR_MYSQL_INTEGER &&
           to->fields.items[count - 1].size == 8)
        count--;
    if (count != layout->columns.count) {
        return fr_cdc_cannot_follow(to->shard, err,
                                    "has %zu columns in the log and not %zu, by a change that the "
                                    "log does not show",
                                    count, layout->columns.count);
    }
    for (size_t i = 0; i < count; i++) {
        const fr_mysql_field *field = &to->fields.items[i];
        const fr_mysql_column *column = &layout->columns.items[i];
        if (!fr_mysql_field_fits(field, column) || !has_name(field, column->name)) {
            return fr_cdc_cannot_follow(to->shard, err,
                                        "has another column in the log in place of %s, by a change "
                                        "that the log does not show",
                                        column->name);
        }
        if (to->outlets[i].column != UNREAD && column->flags & FR_MYSQL_UNSURE_LABELS &&
            !field->labels.at) {
            return fr_cdc_cannot_follow(to->shard, err,
                                        "needs binlog_row_metadata = FULL for the labels of %s",
                                        column->name);
        }
    }
    return FR_OK;
}

static fr_code take_fields(target *to, fr_bytes map, fr_error *err) {
    if (to->map.data && to->map.size == map.size && memcmp(to->map.data, map.data, map.size) == 0)
        return FR_OK;
    const fr_connector_table *ours = to->shard->definition;
    if (!to->arena) {
        to->arena = fr_arena_new();
        if (fr_mysql_binding_open(&to->binding, to->shard->shape, ours, err) != FR_OK)
            return fr_cdc_cannot_follow(to->shard, err, "does not fit: %s", err->message);
    }
    fr_arena_reset(to->arena);
    to->map = (fr_bytes){fr_arena_copy(to->arena, map.data, map.size), map.size};
    fr_mysql_wire wire = fr_wire_over(to->map);
    int unknown = fr_mysql_read_fields(&wire, to->arena, &to->fields);
    if (wire.is_broken) return fail_damaged(to, err);
    if (unknown >= 0)
        return fr_cdc_cannot_follow(to->shard, err, "has a column of the unknown type %d", unknown);
    size_t count = FR_MAX(to->fields.count, to->binding.layout.columns.count);
    to->outlets = fr_arena_alloc(to->arena, count, sizeof(outlet));
    for (size_t i = 0; i < count; i++) to->outlets[i].column = UNREAD;
    for (size_t i = 0; i < to->binding.converters.count; i++) {
        const fr_mysql_column *column = to->binding.converters.items[i].column;
        to->outlets[column - to->binding.layout.columns.items] =
            (outlet){i, fr_cdc_is_key(ours, i)};
    }
    return check_fields(to, err);
}

static fr_code take_map(fr_mysql_rows *rows, fr_mysql_wire body, fr_error *err) {
    uint64_t table_id = 0;
    fr_cdc_name id;
    fr_mysql_read_table_name(&body, &table_id, &id);
    FR_EACH (each, rows->mapped)
        if ((*each)->table_id == table_id) (*each)->table_id = UINT64_MAX;
    target *to = NULL;
    for (size_t at = 0; (to = next_named(rows, id, &at));) {
        if (to->shard->since >= rows->mark) continue;
        FR_TRY(take_fields(to, fr_wire_rest(&body), err));
        bool is_listed = false;
        FR_EACH (each, rows->mapped) is_listed |= *each == to;
        if (!is_listed) FR_PUSH(rows->arena, rows->mapped, to);
        to->table_id = table_id;
    }
    return FR_OK;
}

static bool has_bit(fr_bytes bits, size_t at) {
    return (uint8_t)bits.data[at / 8] >> at % 8 & 1;
}

/* A row as it was or as it is now, of which the event has some or all fields. */
typedef struct image {
    fr_change change;
    fr_bytes present;
    size_t count;
} image;

static fr_code open_image(const target *to, fr_mysql_wire *body, fr_change change, image *out,
                          fr_error *err) {
    *out = (image){change, fr_wire_bytes(body, (to->fields.count + 7) / 8)};
    if (body->is_broken) return fail_damaged(to, err);
    bool goes = change == FR_CHANGE_DELETE || change == FR_CHANGE_UPDATE_BEFORE;
    for (size_t i = 0; i < to->fields.count; i++) {
        const outlet *way = &to->outlets[i];
        if (has_bit(out->present, i)) {
            out->count++;
        } else if (goes ? way->is_key : way->column != UNREAD) {
            return fr_cdc_cannot_follow(to->shard, err,
                                        "was changed by a session whose binlog_row_image is not "
                                        "FULL, so the log lacks column %s",
                                        to->binding.layout.columns.items[i].name);
        }
    }
    return out->count > 0 ? FR_OK : fail_damaged(to, err);
}

static fr_code read_image(fr_mysql_rows *rows, target *to, const image *form, fr_mysql_wire *body,
                          fr_batch *batch, fr_error *err) {
    fr_bytes nulls = fr_wire_bytes(body, (form->count + 7) / 8);
    size_t row = fr_batch_add_row(batch), seen = 0;
    batch->changes[row] = (uint8_t)form->change;
    bool goes = fr_row_goes(batch, row);
    for (size_t i = 0; i < to->fields.count && !body->is_broken; i++) {
        if (!has_bit(form->present, i) || has_bit(nulls, seen++)) continue;
        const fr_mysql_field *field = &to->fields.items[i];
        fr_bytes stored = fr_mysql_field_value(field, body);
        size_t column = to->outlets[i].column;
        if (column == UNREAD || (goes && !to->outlets[i].is_key) || body->is_broken) continue;
        if (fr_mysql_put_logged(&to->binding.converters.items[column], field, stored,
                                &rows->scratch, &batch->columns[column], row, err) != FR_OK)
            return fr_cdc_blame(to->shard, err);
    }
    return body->is_broken ? fail_damaged(to, err) : FR_OK;
}

static fr_code read_rows(fr_mysql_rows *rows, target *to, const fr_mysql_event *event,
                         fr_mysql_wire body, fr_error *err) {
    static const fr_change firsts[] = {FR_CHANGE_INSERT, FR_CHANGE_UPDATE_BEFORE, FR_CHANGE_DELETE};
    if (event->type == FR_EVENT_PARTIAL_UPDATE) {
        return fr_cdc_cannot_follow(
            to->shard, err,
            "was changed by a session whose binlog_row_value_options is PARTIAL_JSON");
    }
    fr_mysql_rows_kind kind;
    fr_mysql_holds_rows(event->type, &kind);
    fr_wire_bytes(&body, 2); /* flags */
    if (kind.has_extra) fr_wire_bytes(&body, fr_wire_number(&body, 2) - 2);
    if (fr_wire_packed(&body) != to->fields.count) return fail_damaged(to, err);
    bool is_update = kind.change == FR_MYSQL_UPDATED;
    image first, second;
    FR_TRY(open_image(to, &body, firsts[kind.change], &first, err));
    if (is_update) FR_TRY(open_image(to, &body, FR_CHANGE_UPDATE_AFTER, &second, err));
    if (kind.is_compressed) fr_mysql_inflate(&body, &rows->inflated);
    if (body.is_broken) return fail_damaged(to, err);
    fr_batch *batch = fr_cdc_rows(to->shard, event->time * FR_SECOND);
    while (body.at < body.end) {
        FR_TRY(read_image(rows, to, &first, &body, batch, err));
        if (is_update) FR_TRY(read_image(rows, to, &second, &body, batch, err));
    }
    fr_cdc_count_nulled(to->shard, fr_mysql_binding_take_nulled(&to->binding));
    return FR_OK;
}

fr_code fr_mysql_rows_take(fr_mysql_rows *rows, const fr_mysql_event *event, fr_error *err) {
    fr_mysql_wire body = event->body;
    if (event->type == FR_EVENT_TABLE_MAP) return take_map(rows, body, err);
    uint64_t table_id = fr_wire_number(&body, 6);
    FR_EACH (each, rows->mapped)
        if ((*each)->table_id == table_id) FR_TRY(read_rows(rows, *each, event, body, err));
    return FR_OK;
}
