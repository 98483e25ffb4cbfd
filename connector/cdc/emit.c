/* Handing rows to the agent: a transaction's when it commits, and a chunk's less what the log has
 * overtaken. */
#include "cdc/state.h"

#include <string.h>

static bool has_strings(const fr_vector *vector) {
    fr_data_kind kind = vector->type->kind;
    return kind == FR_DATA_STRING || kind == FR_DATA_BYTES || kind == FR_DATA_JSON;
}

static fr_bytes key_of(const fr_cdc_shard *shard, const fr_batch *batch, size_t row,
                       fr_buffer *out) {
    uintptr_t identity = (uintptr_t)shard; /* never used again, since shards are in an arena */
    fr_buffer_clear(out);
    fr_buffer_add(out, &identity, sizeof identity);
    FR_EACH (column, shard->table->key_columns) {
        const fr_vector *vector = &batch->columns[*column];
        if (vector->states[row] != FR_VALUE_SET) continue;
        if (has_strings(vector)) {
            fr_bytes text = fr_vector_string(vector, row);
            fr_buffer_add(out, &text.size, sizeof text.size);
            fr_buffer_add(out, text.data, text.size);
        } else {
            fr_buffer_add(out, (const char *)vector->values + row * vector->width, vector->width);
        }
    }
    return (fr_bytes){out->data, out->size};
}

static void copy_column(fr_vector *to, size_t at, const fr_vector *from, size_t first,
                        size_t count) {
    if (to->children) {
        for (size_t i = 0; i < count; i++) fr_vector_copy(to, at + i, from, first + i);
        return;
    }
    memcpy((char *)to->values + at * to->width, (const char *)from->values + first * to->width,
           count * to->width);
    memcpy(to->states + at, from->states + first, count);
    for (size_t i = 0; has_strings(to) && i < count; i++) {
        const fr_string *text = &FR_VECTOR_GET(from, fr_string, first + i);
        if (from->states[first + i] == FR_VALUE_SET && text->heap.size > FR_STRING_INLINE)
            fr_vector_set_string(to, at + i, text->heap.bytes, text->heap.size);
    }
}

/* The rows are all of one kind of change. */
static fr_code emit(const fr_cdc_shard *shard, const fr_batch *from, size_t first, size_t count,
                    fr_micros time, fr_error *err) {
    if (count == 0) return FR_OK;
    const fr_cdc_table *table = shard->table;
    fr_cdc *cdc = table->cdc;
    fr_batch *to = fr_source_batch(cdc->host, table->index);
    size_t at = to->rows;
    for (size_t i = 0; i < count; i++) fr_batch_add_row(to);
    memcpy(to->changes + at, from->changes + first, count);
    for (size_t i = 0; i < from->schema.count; i++)
        copy_column(&to->columns[i], at, &from->columns[i], first, count);
    const char *database = table->options->database;
    const fr_metadata_value metadata[] = {
        {.text = shard->id.name},
        {.text = database ? database : shard->id.schema},
        {.number = time},
        {.text = from->changes[first] == FR_CHANGE_UPDATE_AFTER ? "+U" : "+I"},
        {.text = shard->id.schema},
    };
    const fr_message message = {
        .metadata = metadata, .partition = shard->id.name, .offset = cdc->place.mark};
    cdc->emitted += count;
    cdc->must_store = true;
    cdc->is_torn = fr_source_emit_rows(cdc->host, table->index, &message, err) != FR_OK;
    return cdc->is_torn ? err->code : FR_OK;
}

/* A dead letter would leave the key's old row standing, so a row that does not fit stops us. */
static fr_code check_rows(const fr_cdc_shard *shard, const fr_batch *rows, fr_error *err) {
    if (fr_batch_check_not_null(rows, 0, err) == FR_OK) return FR_OK;
    fr_error_hint(err, "Declare the column without NOT NULL. A date such as 0000-00-00 is NULL "
                       "too, unless the column is a STRING.");
    return fr_cdc_blame(shard, err);
}

fr_code fr_cdc_emit_chunk(fr_cdc_shard *shard, const fr_cdc_chunk *chunk, fr_error *err) {
    fr_cdc *cdc = shard->table->cdc;
    const fr_batch *rows = chunk->rows;
    FR_TRY(check_rows(shard, rows, err));
    size_t first = 0;
    for (size_t row = 0; row < rows->rows && !fr_key_set_is_empty(&cdc->touched); row++) {
        if (!fr_key_set_has(&cdc->touched, key_of(shard, rows, row, &cdc->key))) continue;
        FR_TRY(emit(shard, rows, first, row - first, 0, err));
        first = row + 1;
    }
    FR_TRY(emit(shard, rows, first, rows->rows - first, 0, err));
    shard->table->rows_read += (int64_t)rows->rows;
    shard->table->nulled += chunk->nulled;
    return FR_OK;
}

fr_batch *fr_cdc_rows(fr_cdc_shard *shard, fr_micros time) {
    fr_cdc_table *table = shard->table;
    const fr_cdc_run *last = table->runs.count ? &table->runs.items[table->runs.count - 1] : NULL;
    if (!last || last->shard != shard || last->time != time)
        FR_PUSH(table->cdc->arena, table->runs, (fr_cdc_run){shard, table->changes->rows, time});
    return table->changes;
}

void fr_cdc_count_nulled(fr_cdc_shard *shard, int64_t values) {
    shard->table->changes_nulled += values;
}

static void forget_changes(fr_cdc_table *table) {
    fr_batch_clear(table->changes);
    table->runs.count = 0;
    table->changes_nulled = 0;
    table->truncated = NULL;
}

void fr_cdc_truncate(fr_cdc_shard *shard) {
    forget_changes(shard->table);
    shard->table->truncated = shard;
}

/* Whether the row is the old image of an update that keeps its key, which the upsert replaces. */
static bool is_superfluous(const fr_cdc_run *run, const fr_batch *rows, size_t row, size_t end) {
    if (rows->changes[row] != FR_CHANGE_UPDATE_BEFORE || row + 1 == end) return false;
    fr_cdc *cdc = run->shard->table->cdc;
    fr_bytes before = key_of(run->shard, rows, row, &cdc->key);
    fr_bytes after = key_of(run->shard, rows, row + 1, &cdc->other_key);
    return before.size == after.size && memcmp(before.data, after.data, after.size) == 0;
}

static fr_code emit_run(const fr_cdc_run *run, size_t end, int64_t mark, fr_error *err) {
    fr_cdc *cdc = run->shard->table->cdc;
    const fr_batch *rows = run->shard->table->changes;
    for (size_t row = run->first; row < end; row++) {
        if (is_superfluous(run, rows, row, end)) continue;
        if (!run->shard->is_read)
            fr_key_set_add(&cdc->touched, key_of(run->shard, rows, row, &cdc->key), mark);
        FR_TRY(emit(run->shard, rows, row, 1, run->time, err));
    }
    return FR_OK;
}

static fr_code emit_changes(fr_cdc_table *table, int64_t mark, fr_error *err) {
    fr_cdc *cdc = table->cdc;
    cdc->must_store = true;
    /* Nothing says which rows are one shard's, and a chunk in hand may be older than this. */
    if (table->truncated && (table->shards.count > 1 || fr_cdc_has_chunks(table))) {
        table->step = FR_CDC_SNAPSHOT;
        table->is_whole = false;
        return FR_OK;
    }
    if (table->truncated) fr_source_truncate(cdc->host, table->index);
    FR_EACH (run, table->runs) {
        bool is_last = run + 1 == table->runs.items + table->runs.count;
        FR_TRY(emit_run(run, is_last ? table->changes->rows : run[1].first, mark, err));
    }
    table->nulled += table->changes_nulled;
    return FR_OK;
}

fr_code fr_cdc_commit(fr_cdc *cdc, int64_t mark, const char *witness, fr_error *err) {
    FR_EACH (table, cdc->tables)
        if (table->runs.count > 0)
            FR_TRY(check_rows(table->runs.items->shard, table->changes, err));
    FR_EACH (table, cdc->tables) {
        if (table->runs.count == 0 && !table->truncated) continue;
        FR_TRY(emit_changes(table, mark, err));
        forget_changes(table);
    }
    if (mark < cdc->place.mark) return FR_OK;
    /* The first witness is stored at once: until then, another log could pass for this one. */
    cdc->must_store |= witness && cdc->place.witness.size == 0;
    fr_cdc_place_set(&cdc->place, mark, witness);
    return FR_OK;
}
