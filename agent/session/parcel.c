#include "session/parcel.h"

#include "core/file_reader.h"
#include "core/text.h"
#include "session/definition.h"
#include "store/batch_scan.h"

#include <inttypes.h>
#include <string.h>

/* Small enough that the memory limits are checked often. */
enum { ROWS_A_BATCH = 32768, NO_COLUMN = 0 };

typedef struct column_rule {
    size_t index;
    size_t absent_flag; /* the index of its flag, or NO_COLUMN if it has no default */
    bool is_key, not_null;
} column_rule;

typedef struct decoding {
    fr_parcel *parcel;
    fr_arena *arena; /* for the schema */
    const fr_parcel_spec *spec;
    fr_file_reader *reader;
    FR_LIST(fr_data_type) columns;
    FR_LIST(fr_format_column) decoded;
    FR_LIST(column_rule) rules;
    FR_LIST(size_t) unseen; /* the columns without a default that no JSON row has had yet */
    size_t operation_column, record_column;
    int64_t records;      /* that are done with, good and bad */
    size_t rejects_taken; /* of the batch in hand */
} decoding;

fr_code fr_operation_parse(fr_bytes text, fr_operation *out, fr_error *err) {
    static const char *const names[] = {"append", "upsert", "delete"};
    for (size_t i = 0; i < FR_COUNT(names); i++) {
        *out = (fr_operation)i;
        if (text.size == strlen(names[i]) && memcmp(text.data, names[i], text.size) == 0)
            return FR_OK;
    }
    return fr_fail(err, FR_E_DATA, NULL, "the operation must be append, upsert or delete");
}

bool fr_parcel_needs_trial(const fr_parcel *parcel) {
    FR_EACH (column, parcel->object->columns)
        if (column->default_sql || column->computed_sql) return true;
    return false;
}

static size_t add_column(decoding *self, fr_data_type type, bool decoded) {
    fr_arena *arena = self->arena;
    size_t index = self->columns.count;
    FR_PUSH(arena, self->columns, type);
    if (decoded) FR_PUSH(arena, self->decoded, (fr_format_column){.index = index});
    return index;
}

static fr_code plan_columns(decoding *self, fr_error *err) {
    const fr_object *object = self->parcel->object;
    fr_arena *arena = self->arena;
    bool is_json = fr_text_equal(self->spec->format->name, "json");
    FR_LIST(size_t) defaulted = {0};
    FR_EACH (column, object->columns) {
        if (column->computed_sql) continue;
        fr_data_type type;
        FR_TRY(fr_data_type_of_column(arena, column, &type, err));
        type.not_null = false; /* a default may fill it, and a delete needs only its key */
        column_rule rule = {.index = add_column(self, type, true),
                            .is_key = fr_is_key_column(object, column->name),
                            .not_null = column->not_null};
        if (!column->default_sql && is_json) FR_PUSH(arena, self->unseen, rule.index);
        if (column->default_sql) FR_PUSH(arena, defaulted, self->rules.count);
        if (column->default_sql || rule.is_key || rule.not_null) FR_PUSH(arena, self->rules, rule);
    }
    /* Other formats would miss it in a header, or count it among the fields. */
    bool may_name_operation = is_json && !self->spec->path;
    self->operation_column =
        add_column(self, (fr_data_type){FR_OPERATION_KEY, FR_DATA_STRING}, may_name_operation);
    if (fr_parcel_needs_trial(self->parcel))
        self->record_column =
            add_column(self, (fr_data_type){FR_RECORD_COLUMN, FR_DATA_INT64}, false);
    FR_EACH (place, defaulted) {
        column_rule *rule = &self->rules.items[*place];
        const char *name =
            fr_arena_printf(arena, FR_ABSENT_COLUMN, self->columns.items[rule->index].name);
        rule->absent_flag = add_column(self, (fr_data_type){name, FR_DATA_BOOLEAN}, false);
    }
    return FR_OK;
}

static fr_code check_operation(const fr_object *object, fr_operation operation, fr_error *err) {
    if (operation == FR_OPERATION_APPEND || object->primary_key.count > 0) return FR_OK;
    return fr_fail(err, FR_E_DATA, "Append the rows, or give the table a PRIMARY KEY.",
                   "table %s has no primary key to %s by", object->name,
                   operation == FR_OPERATION_DELETE ? "delete" : "upsert");
}

static fr_code complete_row(decoding *self, fr_batch *batch, size_t row, fr_error *err) {
    fr_operation operation = self->spec->operation;
    const fr_vector *named = &batch->columns[self->operation_column];
    if (named->states[row] == FR_VALUE_SET) {
        FR_TRY(fr_operation_parse(fr_vector_string(named, row), &operation, err));
        FR_TRY(check_operation(self->parcel->object, operation, err));
    }
    bool deletes = operation == FR_OPERATION_DELETE;
    FR_EACH (rule, self->rules) {
        const fr_vector *vector = &batch->columns[rule->index];
        if (vector->states[row] == FR_VALUE_SET) continue;
        if (rule->absent_flag && !vector->seen && !deletes)
            FR_VECTOR_SET(&batch->columns[rule->absent_flag], bool, row, true);
        else if (rule->is_key || (rule->not_null && !deletes))
            return fr_fail(err, FR_E_DATA, NULL, "column %s is %s, but has no value",
                           vector->type->name,
                           rule->is_key ? "part of the primary key" : "NOT NULL");
    }
    if (deletes) batch->changes[row] = FR_CHANGE_DELETE;
    self->parcel->has_deletes |= deletes;
    if (self->record_column)
        FR_VECTOR_SET(&batch->columns[self->record_column], int64_t, row, self->records + 1);
    return FR_OK;
}

/* A line does not tell the rows of a JSON array apart, so each reject is numbered too: those that
 * are new are the records that followed the last one counted. */
static void take_rejects(decoding *self, const fr_batch *batch) {
    static const char line[] = "line ";
    fr_parcel *parcel = self->parcel;
    for (; self->rejects_taken < batch->reject_count; self->rejects_taken++) {
        const fr_reject *reject = &batch->rejects[self->rejects_taken];
        fr_rejection rejection = {.row = ++self->records,
                                  .reason = fr_arena_strdup(parcel->arena, reject->reason)};
        if (fr_text_starts(reject->position, line))
            fr_parse_int(reject->position + strlen(line), &rejection.line);
        FR_PUSH(parcel->arena, parcel->rejections, rejection);
    }
}

static fr_code complete_rows(void *context, fr_batch *batch, size_t first, fr_error *err) {
    decoding *self = context;
    take_rejects(self, batch);
    for (size_t row = first; row < batch->rows; row++) FR_TRY(complete_row(self, batch, row, err));
    self->records++;
    for (size_t i = self->unseen.count; i-- > 0;)
        if (batch->columns[self->unseen.items[i]].seen)
            self->unseen.items[i] = self->unseen.items[--self->unseen.count];
    return FR_OK;
}

static void take_notice(void *context, const char *text) {
    fr_parcel *parcel = context;
    FR_PUSH(parcel->arena, parcel->notices, fr_arena_strdup(parcel->arena, text));
}

/* JSON's unknown keys are passed over, so this is the only sign of a misspelt one. */
static void note_unseen_columns(const decoding *self) {
    fr_parcel *parcel = self->parcel;
    if (parcel->has_deletes || parcel->rows == 0) return;
    FR_EACH (index, self->unseen)
        FR_PUSH(parcel->arena, parcel->notices,
                fr_arena_printf(parcel->arena, "no row has the key \"%s\", so that column is NULL",
                                self->columns.items[*index].name));
}

static fr_code check_rejections(const fr_parcel *parcel, fr_error *err) {
    if (parcel->rejections.count <= FR_MOST_REJECTED) return FR_OK;
    return fr_fail(
        err, FR_E_DATA, "Check the Content-Type, and that the rows are for this table.",
        "more than %d rows are bad, so none was stored; the first is row %" PRId64 ": %s",
        FR_MOST_REJECTED, parcel->rejections.items[0].row, parcel->rejections.items[0].reason);
}

static fr_code read_batches(decoding *self, const fr_schema *schema, fr_error *err) {
    fr_parcel *parcel = self->parcel;
    size_t total = 0;
    for (bool ended = false; !ended;) {
        fr_batch *batch = fr_batch_new(schema);
        FR_PUSH(parcel->arena, parcel->batches, batch);
        FR_TRY(fr_file_reader_read(self->reader, batch, ROWS_A_BATCH, &ended, err));
        take_rejects(self, batch);
        self->rejects_taken = 0;
        parcel->rows += (int64_t)batch->rows;
        if (ended) note_unseen_columns(self);
        if (self->spec->take) {
            FR_TRY(self->spec->take(self->spec->context, parcel, fr_file_reader_share(self->reader),
                                    err));
            continue;
        }
        FR_TRY(check_rejections(parcel, err));
        total += fr_batch_bytes(batch);
        if (total > FR_MOST_DECODED_BYTES)
            return fr_fail(err, FR_E_LIMIT, "Send them as several smaller requests.",
                           "the rows take more than %zu bytes once decoded", FR_MOST_DECODED_BYTES);
        FR_TRY(self->spec->charge(self->spec->context, fr_batch_bytes(batch), err));
    }
    return FR_OK;
}

fr_code fr_parcel_decode(const fr_object *object, const fr_parcel_spec *spec, fr_arena *arena,
                         fr_parcel *out, fr_error *err) {
    *out = (fr_parcel){.arena = arena, .object = object};
    return fr_parcel_stream(out, spec, arena, err);
}

fr_code fr_parcel_stream(fr_parcel *parcel, const fr_parcel_spec *spec, fr_arena *lasting,
                         fr_error *err) {
    const fr_object *object = parcel->object;
    decoding self = {.parcel = parcel, .arena = lasting, .spec = spec};
    FR_TRY(check_operation(object, spec->operation, err));
    FR_TRY(plan_columns(&self, err));
    fr_schema schema = {self.columns.items, self.columns.count};
    fr_file_spec file = {.path = spec->path,
                         .bytes = spec->body,
                         .format = spec->format,
                         .config = spec->config,
                         .setup = {schema, self.decoded.items, self.decoded.count,
                                   .notice = take_notice, .context = parcel},
                         .seen_by_record = self.record_column != NO_COLUMN,
                         .encoding = spec->encoding,
                         .most_bytes = spec->path ? 0 : FR_MOST_PLAIN_BYTES,
                         .stop_at_bad_record = spec->all_or_nothing,
                         .complete_rows = complete_rows,
                         .context = &self};
    FR_TRY(fr_file_reader_open(&file, &self.reader, err));
    fr_code rc = read_batches(&self, &schema, err);
    fr_file_reader_close(self.reader);
    return rc;
}

void fr_parcel_clear(fr_parcel *parcel) {
    FR_EACH (batch, parcel->batches) fr_batch_free(*batch);
    parcel->batches = (fr_batches){0};
}
