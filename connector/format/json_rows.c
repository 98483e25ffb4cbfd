#include "format/json_rows.h"

#include <stdlib.h>
#include <string.h>

const char *const fr_timestamp_formats[] = {
    "SQL", "ISO-8601", "epoch-seconds", "epoch-millis", "epoch-micros", "epoch-nanos", NULL};
const char *const fr_false_or_true[] = {"false", "true", NULL};
const char *const fr_date_orders[] = {"auto", "day-first", "month-first", NULL};

int64_t fr_timestamp_format_unit(int timestamp_format) {
    static const int64_t units[] = {0, 0, FR_NANOS_A_SECOND, 1000000, 1000, 1};
    return units[timestamp_format];
}

typedef struct match {
    const fr_json_token *value;
    bool exact;
} match;

/* Mirrors a type. A type never holds itself, so one set of `matches` a plan is enough. */
typedef struct plan {
    struct plan *children;
    fr_targets fields;
    match *matches;
} plan;

struct fr_json_rows {
    fr_arena *arena;
    fr_json_config config;
    fr_text_rules rules;
    plan top;
    fr_json_override *override;
    void *context;
    fr_json_tape *inner_tape; /* for JSON inside a string or a cell */
    fr_buffer scratch;
    fr_buffer path; /* of the value that failed, below its column */
};

static bool plan_type(fr_arena *arena, const fr_data_type *type, plan *out) {
    if (type->kind == FR_DATA_MAP &&
        (type->children->child_count > 0 || type->children->kind == FR_DATA_JSON))
        return false;
    if (type->kind == FR_DATA_ROW) {
        out->fields = fr_targets_of_row(arena, type);
        out->matches = fr_arena_alloc(arena, type->child_count, sizeof(match));
    }
    out->children = fr_arena_alloc(arena, type->child_count, sizeof(plan));
    for (size_t i = 0; i < type->child_count; i++)
        if (!plan_type(arena, &type->children[i], &out->children[i])) return false;
    return true;
}

fr_code fr_json_rows_new(const fr_json_config *config, const fr_format_setup *setup,
                         const char *usual_prefix, fr_json_rows **out, fr_error *err) {
    fr_json_rows *rows = FR_NEW(fr_json_rows);
    rows->arena = fr_arena_new();
    rows->config = *config;
    rows->rules = (fr_text_rules){
        .epoch_unit = fr_timestamp_format_unit(config->timestamp_format),
        .option_prefix = fr_option_prefix(setup, usual_prefix),
        .decimal_mark = FR_MARK_POINT,
        .point_is_assumed = true,
        .date_order = (fr_date_order)config->date_order,
    };
    plan *top = &rows->top;
    top->fields = fr_targets_of_setup(rows->arena, setup);
    top->matches = fr_arena_alloc(rows->arena, top->fields.count, sizeof(match));
    top->children = fr_arena_alloc(rows->arena, top->fields.count, sizeof(plan));
    *out = rows;
    for (size_t i = 0; i < top->fields.count; i++) {
        const fr_data_type *type = top->fields.items[i].type;
        if (plan_type(rows->arena, type, &top->children[i])) continue;
        fr_json_rows_free(rows);
        *out = NULL;
        return fr_fail(err, FR_E_UNSUPPORTED, "Declare the keys as STRING.",
                       "column %s has a MAP whose keys are not plain values", type->name);
    }
    return FR_OK;
}

void fr_json_rows_free(fr_json_rows *rows) {
    if (!rows) return;
    fr_json_tape_free(rows->inner_tape);
    fr_buffer_free(&rows->scratch);
    fr_buffer_free(&rows->path);
    fr_arena_free(rows->arena);
    free(rows);
}

const fr_targets *fr_json_rows_targets(const fr_json_rows *rows) {
    return &rows->top.fields;
}

fr_text_rules *fr_json_rows_rules(fr_json_rows *rows) {
    return &rows->rules;
}

void fr_json_rows_override(fr_json_rows *rows, fr_json_override *override, void *context) {
    rows->override = override;
    rows->context = context;
}

/* For the short names that most keys have, two overlapping words beat a call to memcmp. */
static inline bool same_name(fr_bytes a, fr_bytes b) {
    size_t size = a.size;
    if (size != b.size) return false;
    if (size < 4 || size > 16) return memcmp(a.data, b.data, size) == 0;
    if (size < 8)
        return memcmp(a.data, b.data, 4) == 0 &&
               memcmp(a.data + size - 4, b.data + size - 4, 4) == 0;
    return memcmp(a.data, b.data, 8) == 0 && memcmp(a.data + size - 8, b.data + size - 8, 8) == 0;
}

/* Finds each field's value. An exact key beats one in another case, and a later key an earlier. */
static void match_keys(const plan *self, const fr_json_token *object) {
    const fr_targets *fields = &self->fields;
    memset(self->matches, 0, fields->count * sizeof(match));
    size_t next = 0; /* keys mostly come in the order of the columns */
    FR_EACH_JSON_KEY (key, object) {
        const fr_target *field = &fields->items[next];
        bool exact = next < fields->count && same_name(field->name, key->text);
        if (!exact) {
            field = fr_targets_find(fields, key->text);
            if (!field) continue;
            exact = same_name(field->name, key->text);
            next = (size_t)(field - fields->items);
        }
        if (exact || !self->matches[next].exact) self->matches[next] = (match){key + 1, exact};
        next++;
    }
}

/* Forgives a failure inside a value, or puts the step in `scratch` in front of its path. */
static fr_code failed_inside(fr_json_rows *rows, fr_vector *vector, size_t row, fr_error *err) {
    if (rows->config.ignore_parse_errors) {
        fr_vector_set_null(vector, row);
        fr_buffer_clear(&rows->path);
        fr_buffer_clear(&rows->scratch);
        return FR_OK;
    }
    fr_buffer_add(&rows->scratch, fr_buffer_str(&rows->path), rows->path.size);
    fr_buffer swapped = rows->path;
    rows->path = rows->scratch;
    rows->scratch = swapped;
    return err->code;
}

#define FAILED_INSIDE(rows, vector, row, err, ...)                                                 \
    (fr_buffer_clear(&(rows)->scratch), fr_buffer_printf(&(rows)->scratch, __VA_ARGS__),           \
     failed_inside(rows, vector, row, err))

static fr_code put_value(fr_json_rows *rows, const plan *self, const fr_json_token *value,
                         fr_vector *vector, size_t row, fr_error *err);

static fr_code check_present(const fr_json_rows *rows, const fr_target *field, fr_error *err) {
    if (!rows->config.fail_on_missing_field) return FR_OK;
    return fr_fail(err, FR_E_DATA, NULL, "there is no key %s, and '%sfail-on-missing-field' is set",
                   fr_excerpt_of(field->name).text, rows->rules.option_prefix);
}

static fr_code put_row(fr_json_rows *rows, const plan *self, const fr_json_token *object,
                       fr_vector *vector, size_t row, fr_error *err) {
    match_keys(self, object);
    for (size_t i = 0; i < self->fields.count; i++) {
        const fr_json_token *value = self->matches[i].value;
        fr_vector *child = &vector->children[i];
        if (!value)
            FR_TRY(check_present(rows, &self->fields.items[i], err));
        else if (put_value(rows, &self->children[i], value, child, row, err) != FR_OK)
            FR_TRY(FAILED_INSIDE(rows, child, row, err, ".%s", child->type->name));
    }
    return FR_OK;
}

static fr_code put_array(fr_json_rows *rows, const plan *self, const fr_json_token *array,
                         fr_vector *vector, size_t row, fr_error *err) {
    size_t number = 0;
    FR_EACH_JSON_ITEM (value, array) {
        size_t item = fr_vector_add_item(vector, row);
        number++;
        if (put_value(rows, self->children, value, vector->children, item, err) != FR_OK)
            FR_TRY(FAILED_INSIDE(rows, vector->children, item, err, "[%zu]", number));
    }
    return FR_OK;
}

static fr_code put_map(fr_json_rows *rows, const plan *self, const fr_json_token *object,
                       fr_vector *vector, size_t row, fr_error *err) {
    fr_vector *values = &vector->children[1];
    FR_EACH_JSON_KEY (key, object) {
        size_t item = fr_vector_add_item(vector, row);
        if (put_value(rows, self->children, key, vector->children, item, err) != FR_OK)
            return fr_error_context(err, "a key");
        if (vector->children->states[item] != FR_VALUE_SET)
            return fr_fail(err, FR_E_DATA, NULL, "a key is empty");
        if (put_value(rows, &self->children[1], key + 1, values, item, err) != FR_OK)
            FR_TRY(FAILED_INSIDE(rows, values, item, err, "[%s]", fr_excerpt_of(key->text).text));
    }
    fr_vector_end_map(vector, row);
    return FR_OK;
}

static fr_code put_json_text(fr_json_rows *rows, const fr_json_token *value, fr_vector *vector,
                             size_t row) {
    fr_buffer_clear(&rows->scratch);
    fr_buffer_json_token(&rows->scratch, value);
    fr_vector_set_string(vector, row, rows->scratch.data, rows->scratch.size);
    return FR_OK;
}

static fr_code put_other(fr_json_rows *rows, const plan *self, const fr_json_token *value,
                         fr_vector *vector, size_t row, fr_error *err) {
    fr_data_kind kind = vector->type->kind;
    if (kind == FR_DATA_JSON || kind == FR_DATA_STRING)
        return put_json_text(rows, value, vector, row);
    if (kind == FR_DATA_BYTES && value->kind == FR_JSON_STRING)
        return fr_value_from_base64(vector, row, value->text, err);
    if (kind < FR_DATA_ROW ||
        value->kind != (kind == FR_DATA_ARRAY ? FR_JSON_ARRAY : FR_JSON_OBJECT))
        return fr_fail(err, FR_E_DATA, NULL, "%s is not a valid %s", fr_json_kind_name(value->kind),
                       fr_data_type_name(vector->type).text);
    fr_vector_begin(vector, row);
    if (kind == FR_DATA_ROW) return put_row(rows, self, value, vector, row, err);
    if (kind == FR_DATA_ARRAY) return put_array(rows, self, value, vector, row, err);
    return put_map(rows, self, value, vector, row, err);
}

static inline fr_code put_value(fr_json_rows *rows, const plan *self, const fr_json_token *value,
                                fr_vector *vector, size_t row, fr_error *err) {
    fr_data_kind kind = vector->type->kind;
    if (value->kind == FR_JSON_NULL) {
        fr_vector_set_null(vector, row);
        return FR_OK;
    }
    if (value->kind > FR_JSON_STRING || kind >= FR_DATA_ROW || kind == FR_DATA_JSON ||
        kind == FR_DATA_BYTES)
        return put_other(rows, self, value, vector, row, err);
    if (rows->rules.lenient && value->text.size == 0 && kind != FR_DATA_STRING) return FR_OK;
    return fr_value_from_text(vector, row, value->text, &rows->rules, err);
}

fr_code fr_json_rows_failed(fr_json_rows *rows, const fr_target *target, fr_vector *vector,
                            size_t row, fr_error *err) {
    fr_code rc = FAILED_INSIDE(rows, vector, row, err, "%s", target->type->name);
    if (rc != FR_OK) fr_error_context(err, "column %s", fr_buffer_str(&rows->path));
    fr_buffer_clear(&rows->path);
    return rc;
}

fr_code fr_json_rows_fill(fr_json_rows *rows, const fr_json_token *object, fr_batch *batch,
                          size_t row, fr_error *err) {
    if (object->kind != FR_JSON_OBJECT)
        return fr_fail(err, FR_E_DATA, NULL, "a row must be a JSON object, but this is %s",
                       fr_json_kind_name(object->kind));
    const plan *top = &rows->top;
    match_keys(top, object);
    for (size_t i = 0; i < top->fields.count; i++) {
        const fr_target *target = &top->fields.items[i];
        const fr_json_token *value = top->matches[i].value;
        if (!value) {
            FR_TRY(check_present(rows, target, err));
            continue;
        }
        fr_vector *vector = &batch->columns[target->index];
        vector->seen = true;
        bool stored = false;
        fr_code rc = FR_OK;
        if (rows->override && value->kind != FR_JSON_NULL)
            rc = rows->override(rows->context, target, value, vector, row, &stored, err);
        if (rc == FR_OK && !stored)
            rc = put_value(rows, &top->children[i], value, vector, row, err);
        if (rc != FR_OK) FR_TRY(fr_json_rows_failed(rows, target, vector, row, err));
    }
    return FR_OK;
}

fr_code fr_json_rows_put_text(fr_json_rows *rows, const fr_target *target, fr_bytes text,
                              fr_vector *vector, size_t row, fr_error *err) {
    if (!rows->inner_tape) rows->inner_tape = fr_json_tape_new();
    const fr_json_token *value = NULL;
    FR_TRY(fr_json_tape_parse(rows->inner_tape, text, &value, err));
    return fr_json_rows_put(rows, target, value, vector, row, err);
}

fr_code fr_json_rows_put(fr_json_rows *rows, const fr_target *target, const fr_json_token *value,
                         fr_vector *vector, size_t row, fr_error *err) {
    return put_value(rows, &rows->top.children[target - rows->top.fields.items], value, vector, row,
                     err);
}
