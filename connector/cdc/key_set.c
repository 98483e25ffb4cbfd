#include "cdc/key_set.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"

enum { FIRST_CAPACITY = 256 };

/* The key's slot, or the free one where it belongs. */
static fr_bytes *find(const fr_key_generation *keys, fr_bytes key) {
    uint64_t hash = fr_hash(FR_HASH_START, key.data, key.size);
    for (size_t at = hash ^ hash >> 32;; at++) {
        fr_bytes *slot = &keys->slots[at & (keys->capacity - 1)];
        if (!slot->data || (slot->size == key.size && memcmp(slot->data, key.data, key.size) == 0))
            return slot;
    }
}

static void grow(fr_key_generation *keys) {
    fr_key_generation before = *keys;
    if (!keys->arena) keys->arena = fr_arena_new();
    keys->capacity = FR_MAX(keys->capacity * 2, FIRST_CAPACITY);
    keys->slots = fr_alloc(keys->capacity, sizeof *keys->slots);
    for (size_t i = 0; i < before.capacity; i++)
        if (before.slots[i].data) *find(keys, before.slots[i]) = before.slots[i];
    free(before.slots);
}

void fr_key_set_add(fr_key_set *set, fr_bytes key, int64_t mark) {
    fr_key_generation *keys = &set->newer;
    if (keys->count * 2 >= keys->capacity) grow(keys);
    keys->last_mark = mark;
    fr_bytes *slot = find(keys, key);
    if (slot->data) return;
    *slot = (fr_bytes){fr_arena_copy(keys->arena, key.data, key.size), key.size};
    keys->count++;
}

bool fr_key_set_has(const fr_key_set *set, fr_bytes key) {
    return (set->newer.count > 0 && find(&set->newer, key)->data) ||
           (set->older.count > 0 && find(&set->older, key)->data);
}

bool fr_key_set_is_empty(const fr_key_set *set) {
    return set->newer.count + set->older.count == 0;
}

static void age(fr_key_set *set) {
    fr_arena_free(set->older.arena);
    free(set->older.slots);
    set->older = set->newer;
    set->newer = (fr_key_generation){0};
}

void fr_key_set_forget(fr_key_set *set, int64_t mark) {
    if (set->older.count == 0 || set->older.last_mark <= mark) age(set);
}

void fr_key_set_clear(fr_key_set *set) {
    age(set);
    age(set);
}
