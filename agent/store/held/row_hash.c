#include "store/held/row_hash.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_ROWS = 256 };
/* Rows whose buckets are fetched together: nearly every one is a miss in the processor's cache. */
enum { STRIDE = 32 };
/* Removed rows stay for readers of earlier versions until they are this share of the others. */
enum { REMOVED_SHARE = 32 };
enum { STEPS_FOR_A_ROW = 200, SPARE_STEPS = 100000 };

/* A row is this, then its values without padding, then a bit for each that is NULL. Rows are
 * numbered from 1. */
typedef struct row_head {
    uint32_t next;    /* in its bucket, or among the free ones; 0 after the last */
    uint32_t removed; /* its version less the table's `first_version`; 0 if it is still there */
} row_head;

struct fr_row_hash {
    fr_holding *own; /* the types, the lists below, and the text of long strings */
    fr_held shape;
    size_t key_count, row_size;
    size_t *offsets;              /* of each value, and then of the bits */
    FR_LIST(char *) slabs, pages; /* each slab is cut into pages */
    uint32_t *buckets;
    size_t bucket_count;
    uint32_t last_row, first_free;
    int64_t count;
    FR_LIST(uint32_t) removed; /* oldest first */
    int64_t first_version, oldest_version;
    fr_allowance *allowance;
    size_t bytes, unused_text;
};

static bool take_bytes(fr_row_hash *hash, size_t bytes) {
    hash->bytes += bytes;
    hash->allowance->used += bytes;
    return hash->allowance->used <= hash->allowance->limit;
}

static row_head *row_at(const fr_row_hash *hash, uint32_t number) {
    return (row_head *)(hash->pages.items[number / PAGE_ROWS] +
                        number % PAGE_ROWS * hash->row_size);
}

/* NULL for NULL. */
static const char *value_in(const fr_row_hash *hash, const row_head *row, size_t column) {
    const char *bytes = (const char *)row;
    const unsigned char *nulls =
        (const unsigned char *)bytes + hash->offsets[hash->shape.columns.count];
    return nulls[column / 8] >> column % 8 & 1 ? NULL : bytes + hash->offsets[column];
}

enum { ID_FROM_END = 2, VERSION_FROM_END = 1 };

static int64_t number_in(const fr_row_hash *hash, const row_head *row, size_t from_end) {
    int64_t number = 0;
    memcpy(&number, (const char *)row + hash->offsets[hash->shape.columns.count - from_end],
           sizeof number);
    return number;
}

static uint32_t *bucket_for(const fr_row_hash *hash, uint64_t code) {
    return &hash->buckets[(code >> 32) * hash->bucket_count >> 32];
}

static uint32_t *bucket_of_stored(const fr_row_hash *hash, const row_head *row) {
    uint64_t code = (uintptr_t)hash;
    for (size_t i = 0; i < hash->key_count; i++)
        code = fr_held_hash_value(code, hash->shape.columns.items[i].type, value_in(hash, row, i));
    return bucket_for(hash, code);
}

/* The buckets of up to STRIDE rows from `first` on, counted in `order` if that is not NULL. */
static void find_buckets(const fr_row_hash *hash, const fr_held *rows, const uint32_t *order,
                         size_t first, size_t count, uint32_t **buckets) {
    for (size_t i = 0; i < count; i++) {
        uint64_t code = (uintptr_t)hash;
        for (size_t k = 0; k < hash->key_count; k++) {
            const fr_held_column *column = &rows->columns.items[k];
            code = fr_held_hash_value(
                code, column->type,
                fr_held_value_or_null(column, order ? order[first + i] : first + i));
        }
        __builtin_prefetch(buckets[i] = bucket_for(hash, code));
    }
}

/* Brings the buckets' first rows into the cache side by side, so that their misses overlap. */
static void fetch_rows(const fr_row_hash *hash, uint32_t *const *buckets, size_t count) {
    enum { DEEPEST = 64 };
    uint32_t numbers[STRIDE];
    for (size_t i = 0; i < count; i++) numbers[i] = *buckets[i];
    for (int depth = 0; depth < DEEPEST && count > 0; depth++) {
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            if (!numbers[i]) continue;
            const char *row = (const char *)row_at(hash, numbers[left++] = numbers[i]);
            __builtin_prefetch(row);
            __builtin_prefetch(row + hash->row_size - 1);
        }
        count = left;
        atomic_signal_fence(memory_order_seq_cst); /* or the compiler drops all this as useless */
        for (size_t i = 0; i < count; i++) numbers[i] = row_at(hash, numbers[i])->next;
    }
}

/* With small pages, nearly every row that is read would also miss in the page tables' cache. */
static void ask_for_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t huge = 2 << 20;
    size_t skipped = (huge - (uintptr_t)memory % huge) % huge;
    if (size >= skipped + huge)
        (void)madvise((char *)memory + skipped, (size - skipped) / huge * huge, MADV_HUGEPAGE);
#else
    (void)memory, (void)size;
#endif
}

static bool spread_over(fr_row_hash *hash, size_t bucket_count) {
    if (!take_bytes(hash, (bucket_count - hash->bucket_count) * sizeof(uint32_t))) return false;
    uint32_t *old = hash->buckets;
    size_t old_count = hash->bucket_count;
    hash->buckets = fr_alloc(bucket_count, sizeof *old);
    hash->bucket_count = bucket_count;
    ask_for_huge_pages(hash->buckets, bucket_count * sizeof *old);
    for (size_t i = 0; i < old_count; i++) {
        for (uint32_t number = old[i], next = 0; number; number = next) {
            row_head *row = row_at(hash, number);
            uint32_t *bucket = bucket_of_stored(hash, row);
            next = row->next;
            row->next = *bucket;
            *bucket = number;
        }
    }
    free(old);
    return true;
}

static bool lay_out(fr_row_hash *hash, const fr_fields *fields) {
    fr_arena *arena = hash->own->arena;
    hash->offsets = fr_arena_alloc(arena, fields->count + 1, sizeof *hash->offsets);
    hash->offsets[0] = sizeof(row_head);
    for (size_t i = 0; i < fields->count; i++) {
        const fr_held_type *type = fr_held_type_named(hash->own, fields->items[i].type);
        if (!type) return false;
        FR_PUSH(arena, hash->shape.columns,
                (fr_held_column){fr_arena_strdup(arena, fields->items[i].name), type});
        hash->offsets[i + 1] = hash->offsets[i] + type->width;
    }
    hash->row_size = (hash->offsets[fields->count] + (fields->count + 7) / 8 + 3) / 4 * 4;
    return true;
}

fr_row_hash *fr_row_hash_new(const fr_fields *fields, size_t key_count, int64_t rows,
                             int64_t version, fr_allowance *allowance) {
    fr_row_hash *hash = FR_NEW(fr_row_hash);
    *hash = (fr_row_hash){.own = fr_holding_new(0),
                          .key_count = key_count,
                          .first_version = version - 1,
                          .oldest_version = version,
                          .allowance = allowance};
    size_t roomy = (size_t)(rows + rows / 8 + 1);
    if (lay_out(hash, fields) && roomy < UINT32_MAX / 4 &&
        allowance->used + roomy * (hash->row_size + sizeof(uint32_t)) <= allowance->limit &&
        spread_over(hash, roomy))
        return hash;
    fr_row_hash_free(hash);
    return NULL;
}

void fr_row_hash_free(fr_row_hash *hash) {
    if (!hash) return;
    FR_EACH (slab, hash->slabs) free(*slab);
    free(hash->buckets);
    fr_holding_free(hash->own);
    hash->allowance->used -= hash->bytes;
    free(hash);
}

const fr_held *fr_row_hash_shape(const fr_row_hash *hash) {
    return &hash->shape;
}

int64_t fr_row_hash_count(const fr_row_hash *hash) {
    return hash->count;
}

static bool add_slab(fr_row_hash *hash) {
    size_t pages = hash->pages.count / 16 + 1, page_size = PAGE_ROWS * hash->row_size;
    if (!take_bytes(hash, pages * page_size)) return false;
    char *slab = fr_realloc(NULL, pages, page_size);
    ask_for_huge_pages(slab, pages * page_size);
    FR_PUSH(hash->own->arena, hash->slabs, slab);
    for (size_t i = 0; i < pages; i++) FR_PUSH(hash->own->arena, hash->pages, slab + i * page_size);
    return true;
}

/* 0 if there is no room. */
static uint32_t new_row(fr_row_hash *hash) {
    uint32_t number = hash->first_free;
    if (number) {
        hash->first_free = row_at(hash, number)->next;
        return number;
    }
    if (hash->last_row == UINT32_MAX / 2) return 0;
    if (++hash->last_row / PAGE_ROWS == hash->pages.count && !add_slab(hash)) return 0;
    return hash->last_row;
}

/* The size of the text that a value keeps elsewhere. */
static size_t outside_size(const fr_held_type *type, const char *value) {
    duckdb_string_t string;
    if (!value || type->kind != FR_HELD_STRING) return 0;
    memcpy(&string, value, sizeof string);
    return string.value.inlined.length > sizeof string.value.inlined.inlined
               ? string.value.inlined.length
               : 0;
}

static void move_text_to(fr_arena *arena, char *value) {
    duckdb_string_t string;
    memcpy(&string, value, sizeof string);
    string.value.pointer.ptr =
        fr_arena_copy(arena, string.value.pointer.ptr, string.value.pointer.length);
    memcpy(value, &string, sizeof string);
}

static size_t as_allocated(size_t text_size) {
    return text_size ? (text_size + 16) / 16 * 16 : 0;
}

static inline void copy_value(char *to, const char *from, size_t width) {
    if (width == sizeof(int64_t)) /* a size that the compiler knows needs no call */
        memcpy(to, from, sizeof(int64_t));
    else
        memcpy(to, from, width);
}

static bool fill_row(fr_row_hash *hash, char *bytes, const fr_held *rows, size_t row) {
    unsigned char *nulls = (unsigned char *)bytes + hash->offsets[rows->columns.count];
    for (size_t i = 0; i < rows->columns.count; i++) {
        const fr_held_column *column = &rows->columns.items[i];
        const char *value = fr_held_value_or_null(column, row);
        nulls[i / 8] = (unsigned char)((i % 8 ? nulls[i / 8] : 0) | !value << i % 8);
        if (!value) continue;
        copy_value(bytes + hash->offsets[i], value, column->type->width);
        size_t text = outside_size(column->type, value);
        if (text == 0) continue;
        if (!take_bytes(hash, as_allocated(text))) return false;
        move_text_to(hash->own->arena, bytes + hash->offsets[i]);
    }
    return true;
}

bool fr_row_hash_add(fr_row_hash *hash, const fr_held *rows) {
    size_t total = (size_t)hash->count + rows->count;
    if (!fr_held_comparable(&hash->shape, rows) ||
        (total > 2 * hash->bucket_count && !spread_over(hash, total + total / 2)))
        return false;
    for (size_t first = 0; first < rows->count; first += STRIDE) {
        uint32_t *buckets[STRIDE];
        size_t count = FR_MIN(rows->count - first, (size_t)STRIDE);
        find_buckets(hash, rows, NULL, first, count, buckets);
        for (size_t i = 0; i < count; i++) {
            uint32_t number = new_row(hash);
            if (!number || !fill_row(hash, (char *)row_at(hash, number), rows, first + i))
                return false;
            *row_at(hash, number) = (row_head){*buckets[i]};
            *buckets[i] = number;
        }
    }
    hash->count += (int64_t)rows->count;
    return true;
}

void fr_row_hash_forget_before(fr_row_hash *hash, int64_t version) {
    hash->oldest_version = FR_MAX(hash->oldest_version, version);
}

static void free_row(fr_row_hash *hash, uint32_t number, uint32_t *link) {
    row_head *row = row_at(hash, number);
    while (*link != number) link = &row_at(hash, *link)->next;
    *link = row->next;
    row->next = hash->first_free;
    hash->first_free = number;
    fr_row_hash_forget_before(hash, hash->first_version + row->removed);
    for (size_t i = 0; i < hash->shape.columns.count; i++)
        hash->unused_text +=
            as_allocated(outside_size(hash->shape.columns.items[i].type, value_in(hash, row, i)));
}

static void free_oldest_removed(fr_row_hash *hash) {
    size_t kept = FR_MIN((size_t)hash->count / REMOVED_SHARE, hash->removed.count);
    size_t going = hash->removed.count - kept;
    uint32_t *numbers = hash->removed.items;
    for (size_t first = 0; first < going; first += STRIDE) {
        uint32_t *buckets[STRIDE];
        size_t count = FR_MIN(going - first, (size_t)STRIDE);
        for (size_t i = 0; i < count; i++) __builtin_prefetch(row_at(hash, numbers[first + i]));
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(buckets[i] =
                                   bucket_of_stored(hash, row_at(hash, numbers[first + i])));
        fetch_rows(hash, buckets, count);
        for (size_t i = 0; i < count; i++) free_row(hash, numbers[first + i], buckets[i]);
    }
    if (going > 0) memmove(numbers, numbers + going, kept * sizeof *numbers);
    hash->removed.count = kept;
}

bool fr_row_hash_remove(fr_row_hash *hash, const fr_held *rows, int64_t version) {
    if (!fr_held_comparable(&hash->shape, rows) || version - hash->first_version > UINT32_MAX)
        return false;
    const fr_held_column *ids = &rows->columns.items[rows->columns.count - ID_FROM_END];
    size_t steps = SPARE_STEPS + STEPS_FOR_A_ROW * rows->count;
    for (size_t first = 0; first < rows->count; first += STRIDE) {
        uint32_t *buckets[STRIDE];
        size_t count = FR_MIN(rows->count - first, (size_t)STRIDE);
        find_buckets(hash, rows, NULL, first, count, buckets);
        fetch_rows(hash, buckets, count);
        for (size_t i = 0; i < count; i++) {
            int64_t id = ((const int64_t *)ids->values)[first + i];
            uint32_t number = *buckets[i];
            for (; number && number_in(hash, row_at(hash, number), ID_FROM_END) != id;
                 number = row_at(hash, number)->next)
                if (steps-- == 0) return false;
            if (!number || row_at(hash, number)->removed) return false;
            row_at(hash, number)->removed = (uint32_t)(version - hash->first_version);
            FR_PUSH(hash->own->arena, hash->removed, number);
        }
    }
    hash->count -= (int64_t)rows->count;
    free_oldest_removed(hash);
    return hash->unused_text <= hash->bytes / 2;
}

static bool is_wanted(const fr_row_hash *hash, const row_head *row, const fr_row_search *search,
                      size_t key_row) {
    for (size_t i = 0; i < hash->key_count; i++) {
        const fr_held_column *column = &search->keys->columns.items[i];
        const char *key = fr_held_value_or_null(column, key_row);
        if ((!key && !search->on->items[i].null_matches) ||
            !fr_held_same_value(column->type, key, value_in(hash, row, i)))
            return false;
    }
    return number_in(hash, row, VERSION_FROM_END) <= search->born_by &&
           (!row->removed || hash->first_version + row->removed > search->there_at);
}

typedef FR_LIST(const row_head *) row_list;

static bool copy_column(const fr_row_hash *hash, const char *name, const row_list *rows,
                        fr_held *to) {
    fr_holding *holding = to->holding;
    const fr_held_column *own = fr_held_column_named(&hash->shape, name);
    size_t width = own->type->width, index = (size_t)(own - hash->shape.columns.items);
    if (!fr_holding_reserve(holding, rows->count, width + 1)) return false;
    char *values = fr_arena_alloc(holding->arena, rows->count, width);
    bool *nulls = NULL;
    for (size_t i = 0; i < rows->count; i++) {
        const char *value = value_in(hash, rows->items[i], index);
        if (!value) {
            if (!nulls) nulls = fr_arena_alloc(holding->arena, rows->count, sizeof *nulls);
            nulls[i] = true;
            continue;
        }
        copy_value(values + i * width, value, width);
        size_t text = outside_size(own->type, value);
        if (text == 0) continue;
        if (!fr_holding_reserve(holding, 1, text)) return false;
        move_text_to(holding->arena, values + i * width);
    }
    FR_PUSH(holding->arena, to->columns,
            (fr_held_column){fr_arena_strdup(holding->arena, name),
                             fr_held_type_named(holding, own->type->text), values, nulls});
    return true;
}

const fr_sql *fr_row_hash_find(const fr_row_hash *hash, const fr_row_search *search) {
    const fr_held *keys = search->keys;
    if (search->there_at < hash->oldest_version || !fr_held_comparable(keys, &hash->shape))
        return NULL;
    fr_held_index distinct = fr_held_index_of(keys);
    fr_arena *scratch = fr_arena_new();
    row_list rows = {0};
    for (size_t first = 0; first < distinct.groups; first += STRIDE) {
        uint32_t *buckets[STRIDE];
        size_t count = FR_MIN(distinct.groups - first, (size_t)STRIDE);
        find_buckets(hash, keys, distinct.first_row, first, count, buckets);
        fetch_rows(hash, buckets, count);
        for (size_t i = 0; i < count; i++)
            for (uint32_t number = *buckets[i]; number && rows.count <= search->most_rows;
                 number = row_at(hash, number)->next)
                if (is_wanted(hash, row_at(hash, number), search, distinct.first_row[first + i]))
                    FR_PUSH(scratch, rows, row_at(hash, number));
    }
    fr_held found = {keys->holding, .count = rows.count};
    bool fits = rows.count <= search->most_rows;
    FR_EACH (name, *search->columns) fits = fits && copy_column(hash, *name, &rows, &found);
    fr_arena_free(scratch);
    return fits ? fr_held_publish(&found) : NULL;
}
