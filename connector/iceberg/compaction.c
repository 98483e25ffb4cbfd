#include "iceberg/compaction.h"

#include <stdlib.h>
#include <string.h>

#include "iceberg/commit.h"
#include "iceberg/deletes.h"
#include "iceberg/new_file.h"

enum {
    MOST_ROWS = 8 << 20,  /* in a merged file, whose index is sorted in memory */
    THINNED_PERCENT = 30, /* of a file's rows: with so many deleted, it is rewritten */
    FILES_A_TURN = 4,     /* full files' worth of work, so that deliveries do not wait for long */
    TINY_BYTES = 1 << 16, /* a file this small costs nothing to merge again */
};

typedef struct candidate {
    fr_ice_file *file;
    const char *partition;
    int64_t rows, bytes; /* that are not deleted */
} candidate;

typedef struct merging {
    const fr_ice_file *from;
    fr_ice_new_file *to;
} merging;

static fr_code copy_rows(void *context, const fr_batch *rows, int64_t first, fr_error *err) {
    const merging *self = context;
    for (size_t row = 0; row < rows->rows; row++) {
        if (!fr_ice_is_deleted(self->from, first + (int64_t)row))
            FR_TRY(fr_ice_new_file_add(self->to, rows, row, err));
    }
    return FR_OK;
}

static int by_age(const void *one, const void *other) {
    int64_t a = ((const candidate *)one)->file->data_sequence;
    int64_t b = ((const candidate *)other)->file->data_sequence;
    return (a > b) - (a < b);
}

static fr_code merge(fr_ice_table *table, candidate *group, size_t count, int64_t *budget,
                     fr_error *err) {
    table->depends_on_files = true;
    FR_TRY(fr_ice_deletes_load(table, err));
    qsort(group, count, sizeof *group, by_age);
    merging self = {
        .to = fr_ice_new_file_start(table, group->file->spec, group->file->partition, NULL)};
    fr_code rc = FR_OK;
    for (size_t i = 0; rc == FR_OK && i < count; i++) {
        self.from = group[i].file;
        group[i].file->is_removed = true;
        *budget -= group[i].bytes;
        rc = fr_ice_read_rows(table, self.from, &table->schema, copy_rows, &self, err);
    }
    return fr_ice_new_file_finish(self.to, rc, err);
}

/* How many of a partition's files, smallest first, to merge. None may outweigh the rest together,
 * so a row is rewritten only as often as its file can double. */
static size_t count_to_merge(const fr_ice_config *config, const candidate *files, size_t count) {
    int64_t rows = 0, bytes = 0;
    size_t chosen = 0, taken = 0;
    for (; taken < count && bytes + files[taken].bytes <= config->file_size &&
           rows + files[taken].rows <= MOST_ROWS;
         taken++) {
        if (files[taken].bytes <= FR_MAX(bytes, TINY_BYTES)) chosen = taken + 1;
        rows += files[taken].rows;
        bytes += files[taken].bytes;
    }
    /* Fewer will do if no more would fit. */
    bool is_full = chosen == taken && taken < count && files[taken].bytes <= bytes;
    return chosen >= 2 && (is_full || (int64_t)chosen >= config->least_merged) ? chosen : 0;
}

static fr_code compact_partition(fr_ice_table *table, candidate *files, size_t count,
                                 int64_t *budget, fr_error *err) {
    for (size_t step = 0; count > 0 && *budget > 0; files += step, count -= step) {
        const fr_ice_file *file = files->file;
        size_t merged = count_to_merge(table->config, files, count);
        step = FR_MAX(merged, 1);
        if (merged ||
            (file->deleted_rows > 0 && file->deleted_rows * 100 >= file->rows * THINNED_PERCENT))
            FR_TRY(merge(table, files, step, budget, err));
    }
    return FR_OK;
}

static int by_partition_and_size(const void *one, const void *other) {
    const candidate *a = one, *b = other;
    int order = strcmp(a->partition, b->partition);
    return order ? order : (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static candidate candidate_of(fr_ice_file *file, fr_arena *arena) {
    char *values = json_dumps(file->partition, JSON_COMPACT);
    /* One that cannot be spelt is merged with no other. */
    const char *partition = fr_arena_printf(arena, "%lld %s", (long long)file->spec->id,
                                            values ? values : file->location);
    free(values);
    int64_t rows = file->rows - file->deleted_rows;
    return (candidate){
        file, partition, rows,
        (int64_t)((double)file->bytes * (double)rows / (double)FR_MAX(file->rows, 1))};
}

fr_code fr_ice_compact(fr_ice_table *table, fr_error *err) {
    if (table->config->least_merged == 0) return FR_OK;
    fr_arena *arena = fr_arena_new();
    FR_LIST(candidate) all = {0};
    FR_ICE_EACH_FILE(file, table)
    if (file->content == FR_ICE_DATA) FR_PUSH(arena, all, candidate_of(file, arena));
    if (all.count > 0) qsort(all.items, all.count, sizeof *all.items, by_partition_and_size);
    int64_t budget = FILES_A_TURN * FR_MAX(table->config->file_size, table->config->buffer_size);
    fr_code rc = FR_OK;
    for (size_t start = 0, end = 0; rc == FR_OK && start < all.count; start = end) {
        while (end < all.count && strcmp(all.items[end].partition, all.items[start].partition) == 0)
            end++;
        rc = compact_partition(table, all.items + start, end - start, &budget, err);
    }
    fr_arena_free(arena);
    if (rc == FR_OK && table->depends_on_files) rc = fr_ice_commit(table, NULL, err);
    return rc == FR_OK ? FR_OK : fr_error_context(err, "in merging files");
}
