#include "ingest/load.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_BYTES ((size_t)64 << 20)
#define MOST_BYTES ((size_t)192 << 20)

fr_source_facts fr_no_facts(void) {
    fr_source_facts facts;
    for (size_t i = 0; i < FR_FACT_COUNT; i++) facts.of[i] = FR_UNKNOWN;
    return facts;
}

fr_load *fr_load_new(const fr_source_plan *plan) {
    fr_load *load = FR_NEW(fr_load);
    load->plan = plan;
    load->arena = fr_arena_new();
    load->rows = fr_batch_new(&plan->schema);
    load->dead = fr_batch_new(&fr_letter_schema);
    load->originals = fr_batch_new(&fr_letter_schema);
    load->truncations = fr_batch_new(&fr_letter_schema);
    load->complete_at = FR_UNKNOWN;
    return load;
}

void fr_load_clear(fr_load *load) {
    fr_arena_reset(load->arena);
    fr_batch_clear(load->rows);
    fr_batch_clear(load->dead);
    fr_batch_clear(load->originals);
    fr_batch_clear(load->truncations);
    *load = (fr_load){.plan = load->plan,
                      .arena = load->arena,
                      .scratch = load->scratch,
                      .rows = load->rows,
                      .dead = load->dead,
                      .originals = load->originals,
                      .truncations = load->truncations,
                      .sources = load->sources,
                      .source_capacity = load->source_capacity,
                      .complete_at = FR_UNKNOWN};
}

void fr_load_free(fr_load *load) {
    if (!load) return;
    fr_batch_free(load->rows);
    fr_batch_free(load->dead);
    fr_batch_free(load->originals);
    fr_batch_free(load->truncations);
    fr_buffer_free(&load->scratch);
    fr_arena_free(load->arena);
    free(load->sources);
    free(load);
}

size_t fr_load_count(const fr_load *load) {
    return load->rows->rows + load->dead->rows + load->truncations->rows;
}

size_t fr_load_bytes(const fr_load *load) {
    return fr_batch_bytes(load->rows) + fr_batch_bytes(load->dead) +
           fr_batch_bytes(load->originals);
}

size_t fr_load_most_rows(size_t row_bytes, size_t spare_bytes) {
    size_t usual = USUAL_BYTES / FR_MAX(row_bytes, 1);
    if (usual >= FR_MOST_LOAD_ROWS) return FR_MOST_LOAD_ROWS;
    /* A whole row group is written once rather than three times, which is worth some memory. */
    size_t affordable = FR_MAX(USUAL_BYTES, FR_MIN(spare_bytes, MOST_BYTES));
    return row_bytes <= affordable / FR_ROW_GROUP_ROWS ? FR_ROW_GROUP_ROWS : usual;
}

bool fr_batch_leaves_out(const fr_batch *batch, size_t column, size_t first) {
    return first < batch->rows &&
           memchr(batch->columns[column].states + first, FR_VALUE_UNCHANGED, batch->rows - first);
}

static bool may_be_turned_down(const fr_load *load, size_t first) {
    for (size_t i = 0; load->plan->has_changes && i < load->rows->schema.count; i++) {
        if (fr_batch_leaves_out(load->rows, i, first)) return true;
    }
    return load->plan->computed.count > 0;
}

void fr_load_accept(fr_load *load, const fr_message *message, size_t first) {
    size_t rows = load->rows->rows;
    if (rows == first) return;
    if (rows > load->source_capacity) {
        load->source_capacity = rows * 2;
        load->sources = fr_realloc(load->sources, load->source_capacity, sizeof *load->sources);
    }
    fr_strings *names = &load->partition_names;
    const char *partition = message->partition ? message->partition : "";
    if (names->count == 0 || strcmp(names->items[names->count - 1], partition) != 0) {
        FR_PUSH(load->arena, *names, fr_arena_strdup(load->arena, partition));
    }
    fr_row_source source = {(uint32_t)names->count - 1, UINT32_MAX, message->offset};
    if (may_be_turned_down(load, first)) {
        source.original =
            (uint32_t)fr_letter_add(load->originals, load->plan, message, &load->scratch);
    }
    for (size_t row = first; row < rows; row++) load->sources[row] = source;
}

void fr_load_add_truncation(fr_load *load, const fr_message *message, const char *reason) {
    reason = fr_arena_strdup(load->arena, reason); /* it may lie in the scratch buffer */
    size_t letter = fr_letter_add(load->truncations, load->plan, message, &load->scratch);
    fr_letter_explain(load->truncations, letter, reason, NULL);
    load->truncated_rows = load->rows->rows;
}

static void drop_first_rows(fr_load *load, size_t count) {
    fr_batch *kept = fr_batch_new(&load->plan->schema);
    for (size_t row = count; row < load->rows->rows; row++)
        load->sources[fr_batch_copy_row(kept, load->rows, row)] = load->sources[row];
    for (size_t i = 0; i < kept->schema.count; i++)
        kept->columns[i].seen = load->rows->columns[i].seen;
    fr_batch_free(load->rows);
    load->rows = kept;
}

void fr_load_settle_truncations(fr_load *load) {
    if (load->truncations->rows == 0) return;
    if (load->partitions.count == 1) {
        drop_first_rows(load, load->truncated_rows);
        load->truncates = true;
    } else {
        for (size_t row = 0; row < load->truncations->rows; row++)
            fr_batch_copy_row(load->dead, load->truncations, row);
    }
    fr_batch_clear(load->truncations);
}

static fr_bytes copy_bytes(fr_arena *arena, fr_bytes bytes) {
    return (fr_bytes){bytes.data ? fr_arena_copy(arena, bytes.data, bytes.size) : NULL, bytes.size};
}

void fr_load_put_note(fr_load *load, const char *name, fr_bytes value) {
    FR_PUSH(load->arena, load->notes,
            (fr_note){fr_arena_strdup(load->arena, name), copy_bytes(load->arena, value)});
}

void fr_load_set_checkpoint(fr_load *load, const fr_checkpoint *checkpoint) {
    load->position = copy_bytes(load->arena, checkpoint->position);
    load->snapshotting = checkpoint->snapshotting;
    load->partitions = (fr_partitions){0};
    for (size_t i = 0; i < checkpoint->partition_count; i++) {
        fr_partition partition = checkpoint->partitions[i];
        partition.name = fr_arena_strdup(load->arena, partition.name);
        partition.label = fr_arena_strdup(load->arena, partition.label);
        FR_PUSH(load->arena, load->partitions, partition);
    }
}

size_t fr_batch_copy_row(fr_batch *to, const fr_batch *from, size_t row) {
    size_t copy = fr_batch_add_row(to);
    for (size_t i = 0; i < from->schema.count; i++) {
        fr_vector_copy(&to->columns[i], copy, &from->columns[i], row);
    }
    to->changes[copy] = from->changes[row];
    return copy;
}

void fr_load_turn_down(fr_load *load, const char *const *reasons) {
    bool *goes = fr_alloc(load->originals->rows + 1, sizeof *goes);
    for (size_t row = 0; row < load->rows->rows; row++) {
        uint32_t original = load->sources[row].original;
        if (!reasons[row] || goes[original]) continue;
        goes[original] = true;
        fr_letter_explain(load->dead, fr_batch_copy_row(load->dead, load->originals, original),
                          reasons[row], NULL);
    }
    fr_batch *kept = fr_batch_new(&load->plan->schema);
    for (size_t row = 0; row < load->rows->rows; row++) {
        uint32_t original = load->sources[row].original;
        if (original != UINT32_MAX && goes[original]) continue;
        load->sources[fr_batch_copy_row(kept, load->rows, row)] = load->sources[row];
    }
    fr_batch_free(load->rows);
    load->rows = kept;
    free(goes);
}
