#include "iceberg/deletes.h"

#include <stdlib.h>
#include <string.h>

#include "iceberg/new_file.h"

static void mark(fr_ice_file *file, int64_t row) {
    if (!file->deleted) file->deleted = fr_alloc((size_t)file->rows / 8 + 1, 1);
    file->deleted[row / 8] |= (uint8_t)(1U << (row % 8));
    file->deleted_rows++;
}

void fr_ice_delete(fr_ice_file *file, int64_t row) {
    mark(file, row);
    file->has_new_deletes = true;
}

typedef struct loading {
    FR_LIST(fr_ice_file *) data;
    json_t *places;       /* in `data`, by location */
    fr_ice_file *deletes; /* which is being read */
    fr_buffer location;   /* that the last row named */
    fr_ice_file *target;  /* the file there, or NULL if the deletes do not apply to one */
} loading;

static void aim(loading *self, fr_bytes location) {
    fr_buffer_clear(&self->location);
    fr_buffer_add(&self->location, location.data, location.size);
    const json_t *place = json_object_get(self->places, fr_buffer_str(&self->location));
    self->target = place ? self->data.items[json_integer_value(place)] : NULL;
    if (self->target && self->target->data_sequence > self->deletes->data_sequence)
        self->target = NULL;
    if (self->target)
        json_object_set_new_nocheck(self->deletes->targets, self->target->location, json_true());
}

static fr_code load_rows(void *context, const fr_batch *rows, int64_t first, fr_error *err) {
    loading *self = context;
    FR_TRY(fr_batch_check_not_null(rows, 0, err));
    for (size_t row = 0; row < rows->rows; row++) {
        fr_bytes location = fr_vector_string(&rows->columns[0], row);
        if ((first == 0 && row == 0) || location.size != self->location.size ||
            memcmp(location.data, fr_buffer_str(&self->location), location.size) != 0)
            aim(self, location);
        int64_t position = FR_VECTOR_GET(&rows->columns[1], int64_t, row);
        if (self->target && position >= 0 && position < self->target->rows &&
            !fr_ice_is_deleted(self->target, position))
            mark(self->target, position);
    }
    return FR_OK;
}

fr_code fr_ice_deletes_load(fr_ice_table *table, fr_error *err) {
    if (table->knows_deletes) return FR_OK;
    fr_arena *arena = fr_arena_new();
    loading self = {.places = json_object()};
    FR_ICE_EACH_FILE(file, table) {
        if (file->content != FR_ICE_DATA) continue;
        json_object_set_new_nocheck(self.places, file->location,
                                    json_integer((json_int_t)self.data.count));
        FR_PUSH(arena, self.data, file);
    }
    fr_code rc = FR_OK;
    FR_ICE_EACH_FILE(file, table) {
        if (rc != FR_OK || file->content != FR_ICE_DELETES || file->is_removed) continue;
        self.deletes = file;
        file->targets = json_object();
        rc = fr_ice_read_rows(table, file, &fr_ice_delete_schema, load_rows, &self, err);
    }
    table->knows_deletes = true;
    json_decref(self.places);
    fr_buffer_free(&self.location);
    fr_arena_free(arena);
    return rc;
}

static fr_code write_deletes_of(fr_ice_table *table, fr_ice_file *target, fr_error *err) {
    fr_ice_new_file *deletes =
        fr_ice_new_file_start(table, target->spec, target->partition, target);
    fr_batch *one = fr_batch_new(&fr_ice_delete_schema.types);
    fr_vector_set_string(&one->columns[0], fr_batch_add_row(one), target->location,
                         strlen(target->location));
    fr_code rc = FR_OK;
    for (int64_t row = 0; rc == FR_OK && row < target->rows; row++) {
        if (!fr_ice_is_deleted(target, row)) continue;
        FR_VECTOR_SET(&one->columns[1], int64_t, 0, row);
        rc = fr_ice_new_file_add(deletes, one, 0, err);
    }
    fr_batch_free(one);
    FR_TRY(fr_ice_new_file_finish(deletes, rc, err));
    table->files->targets = json_pack("{sb}", target->location, true);
    target->has_new_deletes = false;
    return FR_OK;
}

/* `superseded` is the set of data files that need their old deletes no more. */
static void release_targets(fr_ice_file *deletes, const json_t *superseded) {
    const char *location = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(deletes->targets, next, location, value) {
        if (json_object_get(superseded, location)) json_object_del(deletes->targets, location);
    }
    deletes->is_removed |= json_object_size(deletes->targets) == 0;
}

fr_code fr_ice_deletes_write(fr_ice_table *table, fr_error *err) {
    if (!table->depends_on_files) return FR_OK;
    json_t *superseded = json_object();
    FR_ICE_EACH_FILE(file, table) {
        file->is_removed |= file->has_new_deletes && file->deleted_rows == file->rows;
        if (file->is_removed || file->has_new_deletes)
            json_object_set_new_nocheck(superseded, file->location, json_true());
    }
    FR_ICE_EACH_FILE(file, table)
    if (file->targets) release_targets(file, superseded);
    json_decref(superseded);
    FR_ICE_EACH_FILE(file, table)
    if (file->has_new_deletes && !file->is_removed) FR_TRY(write_deletes_of(table, file, err));
    return FR_OK;
}
