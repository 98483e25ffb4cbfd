#include "format/avro_steps.h"

#include <string.h>

#include "core/text.h"
#include "format/avro_made_schema.h"

typedef struct planner {
    fr_arena *arena;
    const fr_avro_config *config;
    int64_t plain_unit; /* of a long that has no logical type, or 0 */
    fr_buffer text;
    fr_error *err;
} planner;

static bool suits_time(const planner *p, const fr_avro_type *type, fr_data_kind kind) {
    switch (type->logical.kind) {
    case FR_LOGICAL_DATE: return kind == FR_DATA_DATE;
    case FR_LOGICAL_TIME: return kind == FR_DATA_TIME;
    case FR_LOGICAL_NONE: return p->plain_unit && kind >= FR_DATA_TIMESTAMP;
    default: return kind >= FR_DATA_TIMESTAMP;
    }
}

static bool suits(const planner *p, const fr_avro_type *type, const fr_data_type *column) {
    fr_data_kind kind = column->kind;
    bool is_integer = kind >= FR_DATA_INT8 && kind <= FR_DATA_UINT64;
    switch (type->kind) {
    case FR_AVRO_BOOLEAN: return kind == FR_DATA_BOOLEAN;
    case FR_AVRO_INT:
    case FR_AVRO_LONG: return is_integer || (fr_data_is_time(kind) && suits_time(p, type, kind));
    case FR_AVRO_FLOAT:
    case FR_AVRO_DOUBLE: return fr_data_is_number(kind);
    case FR_AVRO_BYTES:
    case FR_AVRO_FIXED:
        if (type->logical.kind == FR_LOGICAL_DECIMAL) return is_integer || kind == FR_DATA_DECIMAL;
        return kind == FR_DATA_BYTES || (kind == FR_DATA_UUID && type->size == 16);
    case FR_AVRO_STRING: return column->child_count == 0 && kind != FR_DATA_BYTES;
    case FR_AVRO_ENUM: return kind == FR_DATA_STRING;
    case FR_AVRO_RECORD: return kind == FR_DATA_ROW;
    case FR_AVRO_ARRAY: return kind == FR_DATA_ARRAY;
    case FR_AVRO_MAP: return kind == FR_DATA_MAP && column->children->child_count == 0;
    default: return false;
    }
}

/* Of a union's branches, one that would turn the value into text or round it is the last resort. */
static bool is_last_resort(const fr_avro_type *type, fr_data_kind kind) {
    if (type->kind == FR_AVRO_STRING) return kind != FR_DATA_STRING;
    if (type->kind == FR_AVRO_FLOAT) return kind != FR_DATA_FLOAT;
    if (type->kind == FR_AVRO_DOUBLE) return kind != FR_DATA_DOUBLE;
    return type->kind == FR_AVRO_INT && kind == FR_DATA_INT64;
}

static fr_code choose_branch(const planner *p, const fr_avro_type *type, const fr_data_type *column,
                             fr_avro_step *step) {
    bool is_union = type->kind == FR_AVRO_UNION;
    step->branch = step->null_branch = FR_AVRO_NO_BRANCH;
    step->type = !is_union && suits(p, type, column) ? type : NULL;
    for (size_t i = 0; is_union && i < type->count; i++) {
        const fr_avro_type *branch = type->members[i].type;
        if (branch->kind == FR_AVRO_NULL) step->null_branch = (int)i;
        if (!suits(p, branch, column)) continue;
        if (step->type &&
            (!is_last_resort(step->type, column->kind) || is_last_resort(branch, column->kind)))
            continue;
        step->type = branch;
        step->branch = (int)i;
    }
    if (step->type) return FR_OK;
    return fr_fail(p->err, FR_E_INVALID, "Change the column's type, or the schema.",
                   "%s cannot be written as the schema's %s", fr_data_type_name(column).text,
                   fr_avro_kind_name(fr_avro_without_null(type)->kind));
}

/* A field that no column fills takes its default, or else null. */
static fr_code plan_constant(planner *p, const fr_avro_member *field, fr_avro_step *step) {
    fr_buffer_clear(&p->text);
    bool known = field->default_value && fr_avro_encode_default(field, &p->text);
    for (size_t i = 0; !known && field->type->kind == FR_AVRO_UNION && i < field->type->count;
         i++) {
        if (field->type->members[i].type->kind != FR_AVRO_NULL) continue;
        fr_buffer_clear(&p->text);
        fr_avro_add_long(&p->text, (int64_t)i);
        known = true;
    }
    step->constant =
        (fr_bytes){fr_arena_copy(p->arena, fr_buffer_str(&p->text), p->text.size), p->text.size};
    if (known) return FR_OK;
    return fr_fail(p->err, FR_E_INVALID, "Add the column, or give the field a default.",
                   "no column fills the schema's field \"%s\"", field->name);
}

static fr_code plan_value(planner *p, const fr_avro_type *type, const fr_data_type *column,
                          fr_avro_step *step);

static fr_code plan_fields(planner *p, const fr_targets *targets, fr_avro_step *record) {
    const fr_avro_type *type = record->type;
    bool *used = fr_arena_alloc(p->arena, targets->count + 1, sizeof *used);
    record->parts = fr_arena_alloc(p->arena, type->count + 1, sizeof *record->parts);
    for (size_t i = 0; i < type->count; i++) {
        const fr_avro_member *field = &type->members[i];
        const fr_target *target =
            fr_targets_find(targets, (fr_bytes){field->name, strlen(field->name)});
        if (!target) continue;
        used[target - targets->items] = true;
        record->parts[i] = (fr_avro_step){.from = FR_AVRO_COLUMN, .column = target->index};
        if (plan_value(p, field->type, target->type, &record->parts[i]) != FR_OK)
            return fr_error_context(p->err, "column %s", target->type->name);
    }
    for (size_t i = 0; i < targets->count; i++) {
        if (used[i]) continue;
        return fr_fail(p->err, FR_E_INVALID, "Add the field, or remove the column.",
                       "the schema has no field for column %s", targets->items[i].type->name);
    }
    for (size_t i = 0; i < type->count; i++) {
        if (record->parts[i].from == FR_AVRO_CONSTANT)
            FR_TRY(plan_constant(p, &type->members[i], &record->parts[i]));
    }
    return FR_OK;
}

static fr_code plan_value(planner *p, const fr_avro_type *type, const fr_data_type *column,
                          fr_avro_step *step) {
    FR_TRY(choose_branch(p, type, column, step));
    step->unit = step->type->logical.unit ? step->type->logical.unit : p->plain_unit;
    if (column->kind == FR_DATA_ROW) {
        fr_targets fields = fr_targets_of_row(p->arena, column);
        return plan_fields(p, &fields, step);
    }
    if (column->child_count == 0) return FR_OK;
    step->parts = FR_ARENA_NEW(p->arena, fr_avro_step);
    return plan_value(p, step->type->members->type, &column->children[column->kind == FR_DATA_MAP],
                      step->parts);
}

static fr_code plan_envelope(planner *p, const fr_targets *targets, fr_avro_step *record) {
    const fr_avro_type *type = record->type;
    size_t found = 0;
    record->parts = fr_arena_alloc(p->arena, type->count + 1, sizeof *record->parts);
    for (size_t i = 0; i < type->count; i++) {
        const fr_avro_member *field = &type->members[i];
        fr_avro_step *step = &record->parts[i];
        if (fr_text_equal(field->name, "op")) {
            step->from = FR_AVRO_OPERATION;
            FR_TRY(choose_branch(p, field->type, &(fr_data_type){.kind = FR_DATA_STRING}, step));
            found += step->type->kind == FR_AVRO_STRING;
        } else if (fr_text_equal(field->name, "before") || fr_text_equal(field->name, "after")) {
            step->from = *field->name == 'b' ? FR_AVRO_BEFORE : FR_AVRO_AFTER;
            FR_TRY(choose_branch(p, field->type, &(fr_data_type){.kind = FR_DATA_ROW}, step));
            FR_TRY(plan_fields(p, targets, step));
            found += step->null_branch != FR_AVRO_NO_BRANCH;
        } else {
            FR_TRY(plan_constant(p, field, step));
        }
    }
    if (found == 3) return FR_OK;
    return fr_fail(
        p->err, FR_E_INVALID, "Leave the schema out, and it is made from the columns.",
        "the schema needs a \"before\" and an \"after\" that may be null, and a string \"op\"");
}

static fr_code plan_all(planner *p, fr_avro_writer *writer, fr_avro_writing how) {
    const fr_targets *targets = &writer->rows.targets;
    fr_avro_step *record = FR_ARENA_NEW(p->arena, fr_avro_step);
    writer->record = record;
    writer->schema_text = p->config->schema;
    record->type = writer->rows.given;
    if (!record->type) FR_TRY(fr_avro_make_schema(writer, p->config, how, &record->type, p->err));
    if (!how.enveloped && record->type->kind != FR_AVRO_RECORD && targets->count == 1) {
        /* A key's schema is often a bare string or long. */
        const fr_avro_type *type = record->type;
        *record = (fr_avro_step){.from = FR_AVRO_COLUMN, .column = targets->items->index};
        return plan_value(p, type, targets->items->type, record);
    }
    if (record->type->kind != FR_AVRO_RECORD)
        return fr_fail(p->err, FR_E_INVALID, NULL, "the schema is not a record's");
    return how.enveloped ? plan_envelope(p, targets, record) : plan_fields(p, targets, record);
}

fr_code fr_avro_plan_writing(fr_avro_writer *writer, const fr_avro_config *config,
                             fr_avro_writing how, fr_error *err) {
    planner p = {writer->rows.arena, config, writer->rows.rules.epoch_unit, .err = err};
    fr_code rc = plan_all(&p, writer, how);
    fr_buffer_free(&p.text);
    return rc;
}
