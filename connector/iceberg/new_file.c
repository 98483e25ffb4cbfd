/* Rows gather in memory. A file that outgrows the buffer is written in pieces, and those joined. */
#include "iceberg/new_file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/file_writer.h"
#include "iceberg/manifest.h"
#include "iceberg/statistics.h"

enum { LONGEST_BOUND = 16, ROWS_BETWEEN_LOOKS = 1024, MOST_GROUP_ROWS = 1 << 20 };

static const fr_data_type delete_columns[] = {{"file_path", FR_DATA_STRING, .not_null = true},
                                              {"pos", FR_DATA_INT64, .not_null = true}};
static const fr_field_id delete_ids[] = {{2147483546}, {2147483545}};
const fr_numbered_schema fr_ice_delete_schema = {{delete_columns, 2}, delete_ids};

struct fr_ice_new_file {
    fr_ice_table *table;
    const fr_ice_spec *spec;
    json_t *partition;
    const fr_ice_file *target;
    fr_arena *arena;
    fr_parquet_target output;
    fr_batch *piece;
    fr_strings pieces;
    fr_ice_statistics *statistics;
    int64_t rows;
};

fr_ice_new_file *fr_ice_new_file_start(fr_ice_table *table, const fr_ice_spec *spec,
                                       json_t *partition, const fr_ice_file *target) {
    const fr_numbered_schema *schema = target ? &fr_ice_delete_schema : &table->schema;
    fr_arena *arena = fr_arena_new();
    fr_ice_new_file *self = FR_ARENA_NEW(arena, fr_ice_new_file);
    *self = (fr_ice_new_file){
        table,
        spec,
        partition,
        target,
        arena,
        {NULL, schema, fr_ice_compressions[table->config->compression], MOST_GROUP_ROWS},
        fr_batch_new(&schema->types)};
    /* Equal bounds on the whole location tell readers which one file the deletes are about. */
    self->statistics = fr_ice_statistics_new(schema, target ? SIZE_MAX : LONGEST_BOUND);
    return self;
}

static fr_code write_piece(fr_ice_new_file *self, fr_error *err) {
    if (fr_sink_is_stopping(self->table->setup->host))
        return fr_fail(err, FR_E_CANCELLED, NULL, "the sink was stopped");
    self->output.path = fr_ice_scratch_path(self->table, self->arena);
    FR_PUSH(self->arena, self->pieces, self->output.path);
    FR_TRY(fr_parquet_write(self->table->parquet, self->piece, &self->output, err));
    fr_ice_statistics_add(self->statistics, self->piece);
    fr_batch_clear(self->piece);
    return FR_OK;
}

fr_code fr_ice_new_file_add(fr_ice_new_file *file, const fr_batch *batch, size_t row,
                            fr_error *err) {
    fr_batch *piece = file->piece;
    if (piece->rows > 0 && piece->rows % ROWS_BETWEEN_LOOKS == 0 &&
        fr_batch_bytes(piece) > (size_t)file->table->config->buffer_size) {
        /* So that joining them needs no more memory than a piece does. */
        file->output.group_rows = FR_MIN(file->output.group_rows, piece->rows);
        FR_TRY(write_piece(file, err));
    }
    size_t added = fr_batch_add_row(piece);
    for (size_t i = 0; i < piece->schema.count; i++)
        fr_vector_copy(&piece->columns[i], added, &batch->columns[i], row);
    file->rows++;
    return FR_OK;
}

static fr_code store(fr_ice_new_file *self, fr_error *err) {
    fr_ice_table *table = self->table;
    FR_TRY(write_piece(self, err));
    if (self->pieces.count > 1) {
        self->output.path = fr_ice_scratch_path(table, self->arena);
        FR_TRY(fr_parquet_join(table->parquet, self->pieces.items, self->pieces.count,
                               &self->output, err));
    }
    struct stat status;
    if (stat(self->output.path, &status) != 0) return fr_fail_file(err, "find", self->output.path);
    const char *location = fr_ice_new_location(
        table, "data", self->target ? "-deletes.parquet" : ".parquet", self->arena);
    FR_TRY(fr_storage_put_file(table->catalog->storage, self->output.path, location, err));
    json_t *record = json_pack(
        "{si ss ss sO sI sI ss*}", "content", self->target ? FR_ICE_DELETES : FR_ICE_DATA,
        "file_path", location, "file_format", "PARQUET", "partition", self->partition,
        "record_count", (json_int_t)self->rows, "file_size_in_bytes", (json_int_t)status.st_size,
        "referenced_data_file", self->target ? self->target->location : NULL);
    fr_ice_statistics_write(self->statistics, record);
    fr_code rc = fr_ice_file_add(table, self->spec, record, &(fr_ice_file *){NULL}, err);
    json_decref(record);
    return rc;
}

fr_code fr_ice_new_file_finish(fr_ice_new_file *file, fr_code rc, fr_error *err) {
    if (rc == FR_OK && file->rows > 0) rc = store(file, err);
    FR_EACH (path, file->pieces) unlink(*path);
    fr_ice_statistics_free(file->statistics);
    fr_batch_free(file->piece);
    fr_arena_free(file->arena);
    return rc;
}
