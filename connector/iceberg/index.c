#include "iceberg/index.h"

#include <fcntl.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/file_writer.h"
#include "core/value.h"
#include "iceberg/deletes.h"
#include "iceberg/statistics.h"

struct fr_ice_index {
    fr_ice_table *table;
    fr_arena *arena;
    size_t *columns;
    fr_numbered_schema schema; /* of just those */
    EVP_MD *algorithm;
    EVP_MD_CTX *digest;
    fr_buffer bytes;

    fr_buffer wanted;     /* fr_ice_hashed, each with how many rows it still asks for */
    fr_ice_range *ranges; /* of the wanted rows, for each of `columns` */
    fr_ice_hashed *built; /* for the file that is being read */
};

static bool is_less(fr_ice_hash a, fr_ice_hash b) {
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}

static int by_hash(const void *one, const void *other) {
    const fr_ice_hashed *a = one, *b = other;
    if (!fr_ice_hash_equal(a->hash, b->hash)) return is_less(a->hash, b->hash) ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

void fr_ice_sort_hashed(fr_ice_hashed *items, size_t count) {
    qsort(items, count, sizeof *items, by_hash);
}

fr_ice_index *fr_ice_index_new(fr_ice_table *table, const size_t *columns, size_t count) {
    fr_arena *arena = fr_arena_new();
    fr_ice_index *self = FR_ARENA_NEW(arena, fr_ice_index);
    fr_data_type *types = fr_arena_alloc(arena, count, sizeof *types);
    fr_field_id *ids = fr_arena_alloc(arena, count, sizeof *ids);
    *self = (fr_ice_index){table,
                           arena,
                           fr_arena_alloc(arena, count, sizeof *columns),
                           {{types, count}, ids},
                           EVP_MD_fetch(NULL, "SHA256", NULL),
                           EVP_MD_CTX_new(),
                           .ranges = fr_arena_alloc(arena, count, sizeof *self->ranges)};
    if (!self->algorithm || !self->digest) abort();
    for (size_t i = 0; i < count; i++) {
        self->columns[i] = columns[i];
        types[i] = table->schema.types.columns[columns[i]];
        ids[i] = table->schema.ids[columns[i]];
    }
    return self;
}

void fr_ice_index_free(fr_ice_index *index) {
    EVP_MD_free(index->algorithm);
    EVP_MD_CTX_free(index->digest);
    fr_buffer_free(&index->bytes);
    fr_buffer_free(&index->wanted);
    fr_arena_free(index->arena);
}

/* ---- Hashing ---- */

static bool is_nan(const fr_vector *vector, size_t row) {
    if (vector->type->kind == FR_DATA_FLOAT) return isnan(FR_VECTOR_GET(vector, float, row));
    return vector->type->kind == FR_DATA_DOUBLE && isnan(FR_VECTOR_GET(vector, double, row));
}

static void add_value(fr_buffer *out, const fr_vector *vector, size_t row) {
    enum { ABSENT, PRESENT, NOT_A_NUMBER }; /* the last may come back with other bits */
    const fr_data_type *type = vector->type;
    int mark = vector->states[row] != FR_VALUE_SET ? ABSENT
               : is_nan(vector, row)               ? NOT_A_NUMBER
                                                   : PRESENT;
    fr_buffer_char(out, (char)mark);
    if (mark != PRESENT) return;
    if (fr_data_holds_bytes(type->kind)) {
        fr_bytes bytes = fr_vector_string(vector, row);
        fr_buffer_add(out, &(uint32_t){(uint32_t)bytes.size}, sizeof(uint32_t));
        fr_buffer_add(out, bytes.data, bytes.size);
    } else if (type->child_count == 0) {
        fr_buffer_add(out, (const char *)vector->values + row * vector->width, vector->width);
    } else {
        fr_span span =
            type->kind == FR_DATA_ROW ? (fr_span){row, 1} : FR_VECTOR_GET(vector, fr_span, row);
        fr_buffer_add(out, &span.length, sizeof span.length);
        for (size_t item = span.offset; item < span.offset + span.length; item++) {
            for (size_t i = 0; i < type->child_count; i++)
                add_value(out, &vector->children[i], item);
        }
    }
}

/* With no `columns`, the batch has only those that count. */
static fr_ice_hash hash_row(fr_ice_index *self, const fr_batch *batch, const size_t *columns,
                            size_t row) {
    fr_buffer_clear(&self->bytes);
    for (size_t i = 0; i < self->schema.types.count; i++)
        add_value(&self->bytes, &batch->columns[columns ? columns[i] : i], row);
    unsigned char sum[EVP_MAX_MD_SIZE];
    if (!EVP_DigestInit_ex(self->digest, self->algorithm, NULL) ||
        !EVP_DigestUpdate(self->digest, self->bytes.data, self->bytes.size) ||
        !EVP_DigestFinal_ex(self->digest, sum, NULL))
        abort(); /* only for want of memory */
    fr_ice_hash hash;
    memcpy(&hash, sum, sizeof hash);
    return hash;
}

fr_ice_hash fr_ice_index_hash(fr_ice_index *index, const fr_batch *batch, size_t row) {
    return hash_row(index, batch, index->columns, row);
}

/* ---- A file's index ---- */

static fr_code hash_rows(void *context, const fr_batch *rows, int64_t first, fr_error *err) {
    (void)err;
    fr_ice_index *self = context;
    for (size_t row = 0; row < rows->rows; row++) {
        int64_t place = first + (int64_t)row;
        self->built[place] = (fr_ice_hashed){hash_row(self, rows, NULL, row), place};
    }
    return FR_OK;
}

static fr_code save(const char *path, const fr_ice_hashed *items, size_t count, fr_error *err) {
    FILE *file = fopen(path, "wbe");
    if (!file) return fr_fail_file(err, "create", path);
    bool is_whole = fwrite(items, sizeof *items, count, file) == count;
    return fclose(file) == 0 && is_whole ? FR_OK : fr_fail_file(err, "write", path);
}

static fr_code build(fr_ice_index *self, fr_ice_file *file, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    file->index = fr_strdup(fr_ice_scratch_path(self->table, arena));
    fr_arena_free(arena);
    self->built = fr_alloc((size_t)file->rows, sizeof *self->built);
    fr_code rc = fr_ice_read_rows(self->table, file, &self->schema, hash_rows, self, err);
    if (rc == FR_OK) {
        fr_ice_sort_hashed(self->built, (size_t)file->rows);
        rc = save(file->index, self->built, (size_t)file->rows, err);
    }
    free(self->built);
    return rc;
}

/* ---- Searching ---- */

void fr_ice_index_want(fr_ice_index *index, fr_ice_hash hash, int64_t count, const fr_batch *batch,
                       size_t row) {
    for (size_t i = 0; i < index->schema.types.count; i++) {
        fr_ice_range *range = &index->ranges[i], value = FR_ICE_ANY_VALUE;
        if (fr_ice_ordinal(&batch->columns[index->columns[i]], row, &value.low))
            value.high = value.low;
        if (index->wanted.size == 0) *range = value;
        *range = (fr_ice_range){FR_MIN(range->low, value.low), FR_MAX(range->high, value.high)};
    }
    fr_buffer_add(&index->wanted, &(fr_ice_hashed){hash, count}, sizeof(fr_ice_hashed));
}

static bool may_hold_wanted(const fr_ice_index *self, const fr_ice_file *file) {
    if (file->content != FR_ICE_DATA || file->is_removed || file->deleted_rows == file->rows)
        return false;
    for (size_t i = 0; i < self->schema.types.count; i++) {
        fr_ice_range held = file->ranges[self->columns[i]];
        if (held.high < self->ranges[i].low || held.low > self->ranges[i].high) return false;
    }
    return true;
}

/* The first from `at` on that is not less. Steps double, so that a near one is found soon. */
static const fr_ice_hashed *seek(const fr_ice_hashed *at, const fr_ice_hashed *end,
                                 fr_ice_hash hash) {
    ptrdiff_t step = 1;
    for (; step < end - at && is_less(at[step].hash, hash); step *= 2) at += step;
    for (end = step < end - at ? at + step : end; at < end;) {
        const fr_ice_hashed *middle = at + (end - at) / 2;
        if (is_less(middle->hash, hash))
            at = middle + 1;
        else
            end = middle;
    }
    return at;
}

/* Returns how many of the wanted it has met in full. */
static int64_t delete_matches(fr_ice_index *self, fr_ice_file *file, const fr_ice_hashed *at) {
    const fr_ice_hashed *end = at + file->rows;
    fr_ice_hashed *wanted = (fr_ice_hashed *)self->wanted.data;
    int64_t met = 0;
    for (size_t i = 0; i < self->wanted.size / sizeof *wanted && at < end; i++) {
        if (wanted[i].number == 0) continue;
        for (at = seek(at, end, wanted[i].hash);
             wanted[i].number > 0 && at < end && fr_ice_hash_equal(at->hash, wanted[i].hash);
             at++) {
            if (fr_ice_is_deleted(file, at->number)) continue;
            fr_ice_delete(file, at->number);
            met += --wanted[i].number == 0;
        }
    }
    return met;
}

static fr_code search(fr_ice_index *self, fr_ice_file *file, int64_t *missing, fr_error *err) {
    if (!file->index) FR_TRY(build(self, file, err));
    int descriptor = open(file->index, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fr_fail_file(err, "open", file->index);
    size_t size = (size_t)file->rows * sizeof(fr_ice_hashed);
    void *items = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    fr_code rc = items == MAP_FAILED ? fr_fail_file(err, "read", file->index) : FR_OK;
    close(descriptor);
    FR_TRY(rc);
    *missing -= delete_matches(self, file, items);
    munmap(items, size);
    return FR_OK;
}

fr_code fr_ice_index_delete(fr_ice_index *index, int64_t *missing, fr_error *err) {
    fr_ice_table *table = index->table;
    *missing = (int64_t)(index->wanted.size / sizeof(fr_ice_hashed));
    if (*missing == 0) return FR_OK;
    table->depends_on_files = true;
    FR_TRY(fr_ice_deletes_load(table, err));
    FR_ICE_EACH_FILE(file, table)
    if (*missing > 0 && may_hold_wanted(index, file)) FR_TRY(search(index, file, missing, err));
    fr_buffer_free(&index->wanted);
    return FR_OK;
}
