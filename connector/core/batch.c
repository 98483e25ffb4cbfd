#include <freshet/batch.h>

#include "core/batch_truncation.h"
#include "core/error.h"
#include "core/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* Every vector keeps its states past `count` at FR_VALUE_NULL, so adding a row writes nothing. */

enum { FIRST_CAPACITY = 64, FIRST_HEAP_BLOCK = 4096, LARGEST_HEAP_BLOCK = 1 << 20, FEW_KEYS = 16 };

typedef struct whole_batch {
    fr_batch shown;
    size_t capacity;
    fr_arena *arena; /* long strings, and the rejects */
    size_t arena_bytes;
    char *heap; /* the unused part of the block that strings are cut from */
    size_t heap_room;
    FR_LIST(fr_reject) rejects;
    bool has_truncation;
} whole_batch;

static size_t value_width(const fr_data_type *type) {
    switch (type->kind) {
    case FR_DATA_ROW: return 0;
    case FR_DATA_BOOLEAN:
    case FR_DATA_INT8:
    case FR_DATA_UINT8: return 1;
    case FR_DATA_INT16:
    case FR_DATA_UINT16: return 2;
    case FR_DATA_INT32:
    case FR_DATA_UINT32:
    case FR_DATA_FLOAT:
    case FR_DATA_DATE: return 4;
    case FR_DATA_INT64:
    case FR_DATA_UINT64:
    case FR_DATA_DOUBLE:
    case FR_DATA_TIME:
    case FR_DATA_TIMESTAMP:
    case FR_DATA_TIMESTAMP_TZ:
    case FR_DATA_TIMESTAMP_NS: return 8;
    case FR_DATA_DECIMAL:
        return type->precision <= 4 ? 2 : type->precision <= 9 ? 4 : type->precision <= 18 ? 8 : 16;
    default: return 16;
    }
}

static bool has_items(const fr_vector *vector) {
    return vector->type->kind == FR_DATA_ARRAY || vector->type->kind == FR_DATA_MAP;
}

static bool has_strings(const fr_vector *vector) {
    fr_data_kind kind = vector->type->kind;
    return kind == FR_DATA_STRING || kind == FR_DATA_BYTES || kind == FR_DATA_JSON;
}

static fr_vector *new_vectors(fr_batch *batch, const fr_data_type *types, size_t count) {
    if (count == 0) return NULL;
    fr_vector *vectors = fr_alloc(count, sizeof *vectors);
    for (size_t i = 0; i < count; i++) {
        vectors[i] = (fr_vector){
            .type = &types[i],
            .width = value_width(&types[i]),
            .batch = batch,
            .children = new_vectors(batch, types[i].children, types[i].child_count),
        };
    }
    return vectors;
}

static void free_vectors(fr_vector *vectors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free_vectors(vectors[i].children, vectors[i].type->child_count);
        free(vectors[i].values);
        free(vectors[i].states);
    }
    free(vectors);
}

static void grow(fr_vector *vector) {
    size_t capacity = FR_MAX(vector->capacity * 2, FIRST_CAPACITY);
    vector->values = fr_realloc(vector->values, capacity, vector->width);
    vector->states = fr_realloc(vector->states, capacity, 1);
    memset(vector->states + vector->capacity, FR_VALUE_NULL, capacity - vector->capacity);
    vector->capacity = capacity;
}

static void extend(fr_vector *vectors, size_t count) {
    assert(vectors || count == 0);
    for (fr_vector *vector = vectors; count > 0; vector++, count--) {
        if (vector->count == vector->capacity) grow(vector);
        vector->count++;
        if (vector->width == 0) extend(vector->children, vector->type->child_count);
    }
}

static void shorten(fr_vector *vectors, size_t count, size_t rows) {
    for (fr_vector *vector = vectors; count > 0; vector++, count--) {
        if (rows >= vector->count) continue;
        size_t child_rows = rows;
        if (has_items(vector) && rows > 0) {
            child_rows = SIZE_MAX;
            for (size_t row = rows; row < vector->count; row++) {
                if (vector->states[row] != FR_VALUE_SET) continue;
                child_rows = FR_MIN(child_rows, FR_VECTOR_GET(vector, fr_span, row).offset);
            }
        }
        shorten(vector->children, vector->type->child_count, child_rows);
        memset(vector->states + rows, FR_VALUE_NULL, vector->count - rows);
        vector->count = rows;
    }
}

fr_batch *fr_batch_new(const fr_schema *schema) {
    whole_batch *whole = FR_NEW(whole_batch);
    whole->arena = fr_arena_new();
    whole->shown.schema = *schema;
    whole->shown.columns = new_vectors(&whole->shown, schema->columns, schema->count);
    return &whole->shown;
}

void fr_batch_free(fr_batch *batch) {
    if (!batch) return;
    free_vectors(batch->columns, batch->schema.count);
    free(batch->changes);
    fr_arena_free(((whole_batch *)batch)->arena);
    free(batch);
}

void fr_batch_clear(fr_batch *batch) {
    whole_batch *whole = (whole_batch *)batch;
    fr_batch_truncate(batch, 0);
    for (size_t i = 0; i < batch->schema.count; i++) batch->columns[i].seen = false;
    batch->rejects = NULL;
    batch->reject_count = 0;
    fr_arena_reset(whole->arena);
    *whole = (whole_batch){.shown = *batch, .capacity = whole->capacity, .arena = whole->arena};
}

size_t fr_batch_add_row(fr_batch *batch) {
    whole_batch *whole = (whole_batch *)batch;
    if (batch->rows == whole->capacity) {
        whole->capacity = FR_MAX(whole->capacity * 2, FIRST_CAPACITY);
        batch->changes = fr_realloc(batch->changes, whole->capacity, 1);
    }
    extend(batch->columns, batch->schema.count);
    batch->changes[batch->rows] = FR_CHANGE_INSERT;
    return batch->rows++;
}

void fr_batch_truncate(fr_batch *batch, size_t rows) {
    shorten(batch->columns, batch->schema.count, rows);
    batch->rows = FR_MIN(batch->rows, rows);
}

void fr_batch_mark_truncation(fr_batch *batch) {
    ((whole_batch *)batch)->has_truncation = true;
}

bool fr_batch_take_truncation(fr_batch *batch) {
    whole_batch *whole = (whole_batch *)batch;
    bool marked = whole->has_truncation;
    whole->has_truncation = false;
    return marked;
}

static fr_bytes keep_bytes(whole_batch *whole, fr_bytes bytes) {
    if (!bytes.data) return (fr_bytes){0};
    whole->arena_bytes += bytes.size;
    return (fr_bytes){fr_arena_copy(whole->arena, bytes.data, bytes.size), bytes.size};
}

static const char *keep_text(whole_batch *whole, const char *text) {
    return text ? keep_bytes(whole, (fr_bytes){text, strlen(text)}).data : NULL;
}

void fr_batch_reject(fr_batch *batch, const fr_reject *reject) {
    whole_batch *whole = (whole_batch *)batch;
    fr_message_header *headers =
        fr_arena_alloc(whole->arena, reject->header_count, sizeof *headers);
    for (size_t i = 0; i < reject->header_count; i++) {
        headers[i].name = keep_text(whole, reject->headers[i].name);
        headers[i].value = keep_bytes(whole, reject->headers[i].value);
    }
    FR_PUSH(whole->arena, whole->rejects,
            (fr_reject){
                .position = keep_text(whole, reject->position),
                .reason = keep_text(whole, reject->reason),
                .key = keep_bytes(whole, reject->key),
                .payload = keep_bytes(whole, reject->payload),
                .headers = headers,
                .header_count = reject->header_count,
            });
    whole->arena_bytes += sizeof(fr_reject) + reject->header_count * sizeof *headers;
    batch->rejects = whole->rejects.items;
    batch->reject_count = whole->rejects.count;
}

static size_t vector_bytes(const fr_vector *vectors, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += vectors[i].count * (vectors[i].width + 1);
        if (vectors[i].children)
            bytes += vector_bytes(vectors[i].children, vectors[i].type->child_count);
    }
    return bytes;
}

size_t fr_batch_bytes(const fr_batch *batch) {
    const whole_batch *whole = (const whole_batch *)batch;
    return vector_bytes(batch->columns, batch->schema.count) + whole->arena_bytes -
           whole->heap_room;
}

bool fr_batch_only_inserts(const fr_batch *batch) {
    uint8_t others = 0;
    for (size_t row = 0; row < batch->rows; row++) others |= batch->changes[row];
    return others == FR_CHANGE_INSERT;
}

fr_code fr_batch_check_not_null(const fr_batch *batch, size_t first, fr_error *err) {
    for (size_t i = 0; i < batch->schema.count; i++) {
        if (!batch->schema.columns[i].not_null) continue;
        for (size_t row = first; row < batch->rows; row++) {
            /* A row that goes may carry no more than its key. */
            if (fr_row_goes(batch, row) || batch->columns[i].states[row] != FR_VALUE_NULL) continue;
            return fr_fail(err, FR_E_DATA, NULL, "column %s is NOT NULL, but has no value",
                           batch->schema.columns[i].name);
        }
    }
    return FR_OK;
}

void fr_vector_set_integer(fr_vector *vector, size_t row, fr_int128 value) {
    switch (vector->width) {
    case 1: FR_VECTOR_SET(vector, uint8_t, row, (uint8_t)value); break;
    case 2: FR_VECTOR_SET(vector, uint16_t, row, (uint16_t)value); break;
    case 4: FR_VECTOR_SET(vector, uint32_t, row, (uint32_t)value); break;
    case 8: FR_VECTOR_SET(vector, uint64_t, row, (uint64_t)value); break;
    default: FR_VECTOR_SET(vector, fr_int128, row, value);
    }
}

fr_int128 fr_vector_integer(const fr_vector *vector, size_t row) {
    switch (vector->type->kind) {
    case FR_DATA_UINT8: return FR_VECTOR_GET(vector, uint8_t, row);
    case FR_DATA_UINT16: return FR_VECTOR_GET(vector, uint16_t, row);
    case FR_DATA_UINT32: return FR_VECTOR_GET(vector, uint32_t, row);
    case FR_DATA_UINT64: return FR_VECTOR_GET(vector, uint64_t, row);
    default: break;
    }
    switch (vector->width) {
    case 1: return FR_VECTOR_GET(vector, int8_t, row);
    case 2: return FR_VECTOR_GET(vector, int16_t, row);
    case 4: return FR_VECTOR_GET(vector, int32_t, row);
    case 8: return FR_VECTOR_GET(vector, int64_t, row);
    default: return FR_VECTOR_GET(vector, fr_int128, row);
    }
}

static char *take_heap(whole_batch *whole, size_t size) {
    if (size > whole->heap_room) {
        size_t block = FR_MIN(FR_MAX(whole->arena_bytes, FIRST_HEAP_BLOCK), LARGEST_HEAP_BLOCK);
        whole->heap_room = FR_MAX(block, size);
        whole->heap = fr_arena_alloc(whole->arena, whole->heap_room, 1);
        whole->arena_bytes += whole->heap_room;
    }
    whole->heap += size;
    whole->heap_room -= size;
    return whole->heap - size;
}

/* Overlapping copies of fixed sizes, which cost far less than a call to memcpy. */
static void copy_short(char *to, const char *from, size_t size) {
    if (size >= 4) {
        size_t middle = size >= 8 ? 4 : 0;
        memcpy(to, from, 4);
        memcpy(to + middle, from + middle, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size > 0) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}

void fr_vector_set_string(fr_vector *vector, size_t row, const char *bytes, size_t size) {
    assert(size <= UINT32_MAX);
    fr_string *value = (fr_string *)vector->values + row;
    *value = (fr_string){.inlined.size = (uint32_t)size};
    if (size <= FR_STRING_INLINE) {
        copy_short(value->inlined.bytes, bytes, size);
    } else {
        memcpy(value->heap.prefix, bytes, sizeof value->heap.prefix);
        value->heap.bytes = memcpy(take_heap((whole_batch *)vector->batch, size), bytes, size);
    }
    vector->states[row] = FR_VALUE_SET;
}

fr_bytes fr_vector_string(const fr_vector *vector, size_t row) {
    const fr_string *value = (const fr_string *)vector->values + row;
    size_t size = value->inlined.size;
    return (fr_bytes){size <= FR_STRING_INLINE ? value->inlined.bytes : value->heap.bytes, size};
}

void fr_vector_set_uuid(fr_vector *vector, size_t row, const uint8_t bytes[16]) {
    __extension__ unsigned __int128 value = bytes[0] ^ 0x80U;
    for (size_t i = 1; i < 16; i++) value = value << 8 | bytes[i];
    FR_VECTOR_SET(vector, fr_int128, row, (fr_int128)value);
}

void fr_vector_set_null(fr_vector *vector, size_t row) {
    if (vector->children && vector->states[row] == FR_VALUE_SET) {
        size_t count = vector->type->child_count;
        if (has_items(vector)) {
            /* Half-written items must not stay behind, where a scan would copy them. */
            fr_span span = FR_VECTOR_GET(vector, fr_span, row);
            if (span.offset + span.length == vector->children->count)
                shorten(vector->children, count, span.offset);
        } else {
            for (size_t i = 0; i < count; i++) fr_vector_set_null(&vector->children[i], row);
        }
    }
    vector->states[row] = FR_VALUE_NULL;
}

void fr_vector_begin(fr_vector *vector, size_t row) {
    fr_vector_set_null(vector, row);
    if (has_items(vector)) ((fr_span *)vector->values)[row] = (fr_span){vector->children->count, 0};
    vector->states[row] = FR_VALUE_SET;
}

size_t fr_vector_add_item(fr_vector *vector, size_t row) {
    fr_span *span = (fr_span *)vector->values + row;
    assert(span->offset + span->length == vector->children->count);
    extend(vector->children, vector->type->child_count);
    return span->offset + span->length++;
}

static void copy_items(fr_vector *to, size_t to_row, const fr_vector *from, size_t from_item) {
    size_t item = fr_vector_add_item(to, to_row);
    for (size_t i = 0; i < to->type->child_count; i++)
        fr_vector_copy(&to->children[i], item, &from->children[i], from_item);
}

void fr_vector_copy(fr_vector *to, size_t to_row, const fr_vector *from, size_t from_row) {
    if (from->states[from_row] != FR_VALUE_SET) {
        fr_vector_set_null(to, to_row);
        to->states[to_row] = from->states[from_row];
    } else if (has_items(to)) {
        fr_span span = FR_VECTOR_GET(from, fr_span, from_row);
        fr_vector_begin(to, to_row);
        for (size_t i = 0; i < span.length; i++) copy_items(to, to_row, from, span.offset + i);
    } else if (to->type->kind == FR_DATA_ROW) {
        fr_vector_begin(to, to_row);
        for (size_t i = 0; i < to->type->child_count; i++)
            fr_vector_copy(&to->children[i], to_row, &from->children[i], from_row);
    } else if (has_strings(to) && to->batch != from->batch) {
        fr_bytes bytes = fr_vector_string(from, from_row);
        fr_vector_set_string(to, to_row, bytes.data, bytes.size);
    } else {
        memmove((char *)to->values + to_row * to->width,
                (const char *)from->values + from_row * to->width, to->width);
        to->states[to_row] = FR_VALUE_SET;
    }
}

typedef struct map_key {
    fr_bytes bytes;
    size_t item;
} map_key;

static int compare_key_bytes(const map_key *a, const map_key *b) {
    if (a->bytes.size != b->bytes.size) return a->bytes.size < b->bytes.size ? -1 : 1;
    return memcmp(a->bytes.data, b->bytes.data, a->bytes.size);
}

static int compare_key_items(const void *a, const void *b) {
    return ((const map_key *)a)->item < ((const map_key *)b)->item ? -1 : 1;
}

static int compare_keys(const void *a, const void *b) {
    int order = compare_key_bytes(a, b);
    return order ? order : compare_key_items(a, b);
}

void fr_vector_end_map(fr_vector *vector, size_t row) {
    const fr_vector *key_vector = vector->children;
    fr_span span = FR_VECTOR_GET(vector, fr_span, row);
    if (span.length < 2 || key_vector->children) return;
    map_key few[FEW_KEYS];
    map_key *keys = span.length <= FEW_KEYS ? few : fr_alloc(span.length, sizeof *keys);
    for (size_t i = 0; i < span.length; i++) {
        size_t item = span.offset + i;
        fr_bytes plain = {(char *)key_vector->values + item * key_vector->width, key_vector->width};
        keys[i] =
            (map_key){has_strings(key_vector) ? fr_vector_string(key_vector, item) : plain, item};
    }
    qsort(keys, span.length, sizeof *keys, compare_keys);
    size_t kept = 0;
    for (size_t i = 0; i < span.length; i++) {
        if (i + 1 == span.length || compare_key_bytes(&keys[i], &keys[i + 1]) != 0)
            keys[kept++] = keys[i];
    }
    if (kept < span.length) {
        qsort(keys, kept, sizeof *keys, compare_key_items);
        ((fr_span *)vector->values)[row] = (fr_span){key_vector->count, 0};
        for (size_t i = 0; i < kept; i++) copy_items(vector, row, vector, keys[i].item);
    }
    if (keys != few) free(keys);
}
