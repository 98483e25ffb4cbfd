#include "format/avro_rows.h"

#include "core/number.h"
#include "core/text.h"

#include <string.h>

enum { MOST_PLANS = 200000 };
#define PASSED_OVER SIZE_MAX

/* How to read one type of the writer's into one vector. */
struct fr_avro_plan {
    const fr_avro_type *type;
    size_t index;           /* of a field's vector, or PASSED_OVER */
    bool opens;             /* its members go into vectors, by `members` */
    bool holds_json;        /* a JSON column takes this string as JSON, not as a JSON string */
    fr_avro_plan *members;  /* one for each of the type's */
    fr_avro_plan *defaults; /* for the fields that the writer lacks */
    size_t default_count;
    fr_bytes default_value;
};

fr_code fr_avro_rows_init(fr_avro_rows *rows, const fr_avro_config *config,
                          const fr_format_setup *setup, const char *usual_prefix, fr_error *err) {
    *rows = (fr_avro_rows){.arena = fr_arena_new(), .given_schema = fr_avro_schema_new()};
    rows->targets = fr_targets_of_setup(rows->arena, setup);
    rows->rules = (fr_text_rules){.epoch_unit = fr_timestamp_format_unit(config->timestamp_format),
                                  .days_are_dates = true,
                                  .option_prefix = fr_option_prefix(setup, usual_prefix)};
    if (!config->schema) return FR_OK;
    fr_bytes text = {config->schema, strlen(config->schema)};
    if (fr_avro_schema_parse(rows->given_schema, text, &rows->given, err) == FR_OK) return FR_OK;
    err->code = FR_E_INVALID;
    return fr_error_context(err, "'%sschema'", rows->rules.option_prefix);
}

void fr_avro_rows_free(fr_avro_rows *rows) {
    fr_avro_schema_free(rows->given_schema);
    fr_json_tape_free(rows->tape);
    fr_buffer_free(&rows->scratch);
    fr_arena_free(rows->arena);
}

typedef struct planner {
    fr_arena *arena;
    fr_error *err;
    size_t made;
    bool complete;
} planner;

/* The part of the reader's type that matches the writer's, or NULL. */
static const fr_avro_type *counterpart(const fr_avro_type *writer, const fr_avro_type *reader) {
    if (!reader || reader->kind == writer->kind) return reader;
    const fr_avro_type *found = NULL;
    for (size_t i = 0; reader->kind == FR_AVRO_UNION && i < reader->count; i++) {
        const fr_avro_type *branch = reader->members[i].type;
        if (branch->kind == writer->kind && (!found || fr_text_equal(branch->name, writer->name)))
            found = branch;
    }
    return found;
}

static bool has_alias(const fr_avro_member *field, const char *name) {
    FR_EACH (alias, field->aliases)
        if (fr_name_equal(*alias, name)) return true;
    return false;
}

static const fr_avro_member *find_field(const fr_avro_type *record, const char *name) {
    const fr_avro_member *found = fr_avro_field(record, name);
    for (size_t i = 0; record && !found && i < record->count; i++)
        if (fr_name_equal(record->members[i].name, name)) found = &record->members[i];
    return found;
}

static const fr_avro_member *find_renamed(const fr_avro_plan *plan, const char *name,
                                          const fr_avro_member *wanted) {
    for (size_t i = 0; i < plan->type->count; i++) {
        const fr_avro_member *field = &plan->type->members[i];
        if (plan->members[i].index != PASSED_OVER) continue;
        if (has_alias(field, name) || (wanted && (has_alias(wanted, field->name) ||
                                                  fr_name_equal(wanted->name, field->name))))
            return field;
    }
    return NULL;
}

static fr_code plan_value(planner *self, const fr_avro_type *writer, const fr_avro_type *reader,
                          const fr_data_type *column, fr_avro_plan *plan);

static fr_code start_members(planner *self, fr_avro_plan *plan, size_t extra) {
    self->made += plan->type->count + extra;
    if (self->made > MOST_PLANS)
        return fr_fail(self->err, FR_E_LIMIT, NULL, "the schema opens out into more than %d types",
                       MOST_PLANS);
    plan->opens = true;
    plan->members = fr_arena_alloc(self->arena, plan->type->count, sizeof *plan);
    for (size_t i = 0; i < plan->type->count; i++)
        plan->members[i] = (fr_avro_plan){plan->type->members[i].type, PASSED_OVER};
    return FR_OK;
}

static fr_code plan_default(planner *self, const fr_avro_member *wanted, const fr_target *target,
                            fr_avro_plan *plan) {
    fr_buffer encoded = {0};
    bool suits = wanted->default_value && fr_avro_encode_default(wanted, &encoded);
    plan->index = target->index;
    plan->default_value =
        (fr_bytes){fr_arena_copy(self->arena, encoded.data, encoded.size), encoded.size};
    fr_buffer_free(&encoded);
    if (suits) return plan_value(self, wanted->type, NULL, target->type, plan);
    return fr_fail(self->err, FR_E_DATA,
                   "Give the field a default in the reader's schema: the 'schema' option, or else "
                   "the subject's latest version.",
                   "the writer's schema has no field %s, and the reader's has no %sdefault for it",
                   wanted->name, wanted->default_value ? "valid " : "");
}

static fr_code plan_record(planner *self, const fr_avro_type *reader, const fr_targets *targets,
                           fr_avro_plan *plan) {
    const fr_avro_type *writer = plan->type;
    FR_TRY(start_members(self, plan, targets->count));
    plan->defaults = fr_arena_alloc(self->arena, targets->count, sizeof *plan);
    /* Every name first, so that no alias takes a field which another column names. */
    for (int by_alias = 0; by_alias <= 1; by_alias++) {
        for (size_t i = 0; i < targets->count; i++) {
            const fr_target *target = &targets->items[i];
            const fr_avro_member *field = find_field(writer, target->name.data);
            if (by_alias == (field != NULL)) continue;
            const fr_avro_member *wanted = find_field(reader, target->name.data);
            for (size_t r = 0; reader && !wanted && r < reader->count; r++)
                if (has_alias(&reader->members[r], target->name.data)) wanted = &reader->members[r];
            if (!field) field = find_renamed(plan, target->name.data, wanted);
            if (field) {
                fr_avro_plan *member = &plan->members[field - writer->members];
                member->index = target->index;
                FR_TRY(plan_value(self, field->type, wanted ? wanted->type : NULL, target->type,
                                  member));
                continue;
            }
            self->complete = false;
            if (wanted)
                FR_TRY(plan_default(self, wanted, target, &plan->defaults[plan->default_count++]));
        }
    }
    return FR_OK;
}

static fr_code plan_value(planner *self, const fr_avro_type *writer, const fr_avro_type *reader,
                          const fr_data_type *column, fr_avro_plan *plan) {
    plan->type = writer;
    plan->holds_json = writer->kind == FR_AVRO_STRING;
    if (writer->kind == FR_AVRO_UNION) {
        FR_TRY(start_members(self, plan, 0));
        bool mixed = fr_avro_without_null(writer) == writer;
        for (size_t i = 0; i < writer->count; i++) {
            FR_TRY(plan_value(self, writer->members[i].type, reader, column, &plan->members[i]));
            if (mixed) plan->members[i].holds_json = false;
        }
        return FR_OK;
    }
    reader = counterpart(writer, reader);
    if (writer->kind == FR_AVRO_RECORD && column->kind == FR_DATA_ROW) {
        fr_targets fields = fr_targets_of_row(self->arena, column);
        return plan_record(self, reader, &fields, plan);
    }
    bool is_map = writer->kind == FR_AVRO_MAP && column->kind == FR_DATA_MAP &&
                  column->children->kind != FR_DATA_JSON;
    if (!is_map && (writer->kind != FR_AVRO_ARRAY || column->kind != FR_DATA_ARRAY)) return FR_OK;
    FR_TRY(start_members(self, plan, 0));
    return plan_value(self, writer->members->type, reader ? reader->members->type : NULL,
                      &column->children[is_map], plan->members);
}

static fr_code plan_message(planner *self, const fr_avro_type *reader, const fr_targets *targets,
                            fr_avro_plan *plan) {
    const fr_avro_type *writer = plan->type;
    plan->index = PASSED_OVER;
    if (writer->kind == FR_AVRO_RECORD)
        return plan_record(self, counterpart(writer, reader), targets, plan);
    bool holds_record = false;
    for (size_t i = 0; writer->kind == FR_AVRO_UNION && i < writer->count; i++)
        holds_record |= writer->members[i].type->kind == FR_AVRO_RECORD;
    if (holds_record) {
        FR_TRY(start_members(self, plan, 0));
        for (size_t i = 0; i < writer->count; i++)
            FR_TRY(plan_message(self, reader, targets, &plan->members[i]));
        return FR_OK;
    }
    /* A key is often a bare string or number. */
    if (targets->count != 1) return FR_OK;
    plan->index = targets->items->index;
    return plan_value(self, writer, reader, targets->items->type, plan);
}

fr_code fr_avro_plan_make(const fr_avro_rows *rows, const fr_avro_type *writer,
                          const fr_avro_type *reader, fr_arena *arena, const fr_avro_plan **out,
                          bool *complete, fr_error *err) {
    planner self = {.arena = arena, .err = err, .complete = true};
    fr_avro_plan *plan = FR_ARENA_NEW(arena, fr_avro_plan);
    plan->type = writer;
    fr_code rc = plan_message(&self, reader, &rows->targets, plan);
    *out = rc == FR_OK ? plan : NULL;
    *complete = self.complete;
    return rc;
}

static fr_code put_value(fr_avro_rows *rows, const fr_avro_plan *plan, fr_avro_cursor *cursor,
                         fr_vector *vector, size_t row, fr_error *err);

static fr_code put_field(fr_avro_rows *rows, const fr_avro_plan *field, fr_avro_cursor *cursor,
                         fr_vector *vectors, size_t row, fr_error *err) {
    fr_vector *vector = &vectors[field->index];
    vector->seen = true;
    if (put_value(rows, field, cursor, vector, row, err) == FR_OK) return FR_OK;
    return fr_error_context(err, "%s %s", vectors == vector->batch->columns ? "column" : "field",
                            vector->type->name);
}

static fr_code put_record(fr_avro_rows *rows, const fr_avro_plan *plan, fr_avro_cursor *cursor,
                          fr_vector *vectors, size_t row, fr_error *err) {
    FR_TRY(fr_avro_count_values(cursor, plan->type->count + plan->default_count, err));
    for (size_t i = 0; i < plan->type->count; i++) {
        const fr_avro_plan *field = &plan->members[i];
        FR_TRY(field->index == PASSED_OVER ? fr_avro_walk(cursor, field->type, NULL, err)
                                           : put_field(rows, field, cursor, vectors, row, err));
    }
    for (size_t i = 0; i < plan->default_count; i++) {
        fr_avro_cursor value = fr_avro_cursor_of(plan->defaults[i].default_value);
        FR_TRY(put_field(rows, &plan->defaults[i], &value, vectors, row, err));
    }
    return FR_OK;
}

static fr_code put_items(fr_avro_rows *rows, const fr_avro_plan *plan, fr_avro_cursor *cursor,
                         fr_vector *vector, size_t row, fr_error *err) {
    bool is_map = plan->type->kind == FR_AVRO_MAP;
    for (size_t count = 1; count > 0;) {
        FR_TRY(fr_avro_read_block(cursor, &count, err));
        for (size_t i = 0; i < count; i++) {
            size_t item = fr_vector_add_item(vector, row);
            fr_bytes key;
            if (is_map) FR_TRY(fr_avro_read_string(cursor, &key, err));
            if (is_map) FR_TRY(fr_value_from_text(vector->children, item, key, NULL, err));
            FR_TRY(put_value(rows, plan->members, cursor, &vector->children[is_map], item, err));
        }
    }
    if (is_map) fr_vector_end_map(vector, row);
    return FR_OK;
}

static fr_code mismatch(const fr_avro_type *type, const fr_vector *vector, fr_error *err) {
    return fr_fail(err, FR_E_DATA, NULL, "an Avro %s is not a valid %s",
                   fr_avro_kind_name(type->kind), fr_data_type_name(vector->type).text);
}

static fr_code put_as_json(fr_avro_rows *rows, const fr_avro_plan *plan, fr_avro_cursor *cursor,
                           fr_vector *vector, size_t row, fr_error *err) {
    fr_buffer *json = &rows->scratch;
    fr_buffer_clear(json);
    if (plan->holds_json) {
        fr_bytes text;
        const fr_json_token *root = NULL;
        if (!rows->tape) rows->tape = fr_json_tape_new();
        FR_TRY(fr_avro_read_string(cursor, &text, err));
        FR_TRY(fr_json_tape_parse(rows->tape, text, &root, err));
        fr_buffer_json_token(json, root);
    } else {
        FR_TRY(fr_avro_walk(cursor, plan->type, json, err));
    }
    /* A STRING takes a UUID or a duration without the quotes that JSON gives it. */
    size_t quotes = vector->type->kind == FR_DATA_STRING && json->data[0] == '"';
    fr_vector_set_string(vector, row, json->data + quotes, json->size - 2 * quotes);
    return FR_OK;
}

static fr_code put_integer(fr_avro_rows *rows, const fr_avro_type *type, int64_t value,
                           fr_vector *vector, size_t row, fr_error *err) {
    if (type->logical.unit) return fr_logical_put_count(&type->logical, value, vector, row, err);
    if (!fr_data_is_time(vector->type->kind)) return fr_value_from_integer(vector, row, value, err);
    fr_buffer_clear(&rows->scratch);
    fr_buffer_decimal(&rows->scratch, value, 0);
    return fr_value_from_text(vector, row, (fr_bytes){rows->scratch.data, rows->scratch.size},
                              &rows->rules, err);
}

static fr_code put_bytes(const fr_logical *logical, fr_bytes bytes, fr_vector *vector, size_t row,
                         fr_error *err) {
    fr_data_kind kind = vector->type->kind;
    if (logical->kind == FR_LOGICAL_DECIMAL && kind != FR_DATA_BYTES)
        return fr_logical_put_decimal(bytes, logical->scale, vector, row, err);
    if (logical->kind != FR_LOGICAL_DURATION || kind != FR_DATA_INTERVAL)
        return fr_value_from_bytes(vector, row, bytes, err);
    fr_interval duration;
    FR_TRY(fr_avro_duration(bytes, &duration, err));
    FR_VECTOR_SET(vector, fr_interval, row, duration);
    return FR_OK;
}

static fr_code put_scalar(fr_avro_rows *rows, const fr_avro_type *type, fr_avro_cursor *cursor,
                          fr_vector *vector, size_t row, fr_error *err) {
    fr_avro_scalar value;
    FR_TRY(fr_avro_read_scalar(cursor, type, &value, err));
    switch (type->kind) {
    case FR_AVRO_BOOLEAN:
        value.bytes = value.integer ? (fr_bytes){"true", 4} : (fr_bytes){"false", 5};
        return fr_value_from_text(vector, row, value.bytes, NULL, err);
    case FR_AVRO_INT:
    case FR_AVRO_LONG: return put_integer(rows, type, value.integer, vector, row, err);
    case FR_AVRO_FLOAT:
    case FR_AVRO_DOUBLE:
        return fr_value_from_floating(vector, row, value.floating, type->kind == FR_AVRO_FLOAT,
                                      err);
    case FR_AVRO_BYTES:
    case FR_AVRO_FIXED: return put_bytes(&type->logical, value.bytes, vector, row, err);
    default: return fr_value_from_text(vector, row, value.bytes, &rows->rules, err);
    }
}

static fr_code put_scaled_decimal(fr_avro_cursor *cursor, fr_vector *vector, size_t row,
                                  fr_error *err) {
    int64_t scale = 0;
    fr_bytes unscaled;
    FR_TRY(fr_avro_read_long(cursor, &scale, err));
    FR_TRY(fr_avro_read_bytes(cursor, &unscaled, err));
    return fr_logical_put_decimal(unscaled, scale, vector, row, err);
}

static fr_code take_branch(const fr_avro_plan **plan, fr_avro_cursor *cursor, fr_error *err) {
    if ((*plan)->type->kind != FR_AVRO_UNION || !(*plan)->opens) return FR_OK;
    size_t branch = 0;
    FR_TRY(fr_avro_read_choice(cursor, (*plan)->type, &branch, err));
    *plan = &(*plan)->members[branch];
    return FR_OK;
}

static fr_code put_value(fr_avro_rows *rows, const fr_avro_plan *plan, fr_avro_cursor *cursor,
                         fr_vector *vector, size_t row, fr_error *err) {
    FR_TRY(take_branch(&plan, cursor, err));
    const fr_avro_type *type = plan->type;
    fr_data_kind kind = vector->type->kind;
    if (type->kind == FR_AVRO_NULL) {
        fr_vector_set_null(vector, row);
        return FR_OK;
    }
    if (plan->opens) {
        fr_vector_begin(vector, row);
        return kind == FR_DATA_ROW ? put_record(rows, plan, cursor, vector->children, row, err)
                                   : put_items(rows, plan, cursor, vector, row, err);
    }
    if (kind >= FR_DATA_ROW) return mismatch(type, vector, err);
    if (type->logical.kind == FR_LOGICAL_SCALED_DECIMAL)
        return put_scaled_decimal(cursor, vector, row, err);
    bool has_text_form = type->kind == FR_AVRO_FIXED && type->logical.kind >= FR_LOGICAL_UUID;
    bool nested = type->kind > FR_AVRO_ENUM;
    if (kind == FR_DATA_JSON || (kind == FR_DATA_STRING && (nested || has_text_form)))
        return put_as_json(rows, plan, cursor, vector, row, err);
    return nested ? mismatch(type, vector, err) : put_scalar(rows, type, cursor, vector, row, err);
}

fr_code fr_avro_rows_fill(fr_avro_rows *rows, const fr_avro_plan *plan, fr_avro_cursor *cursor,
                          fr_batch *batch, size_t row, fr_error *err) {
    if (plan->index == PASSED_OVER) FR_TRY(take_branch(&plan, cursor, err));
    if (plan->index != PASSED_OVER) return put_field(rows, plan, cursor, batch->columns, row, err);
    if (plan->opens) return put_record(rows, plan, cursor, batch->columns, row, err);
    return fr_fail(err, FR_E_DATA, NULL, "a row must be an Avro record, but this is a bare %s",
                   fr_avro_kind_name(plan->type->kind));
}
