/* Keys that the log has given lately. It may hold one for longer than it is asked to. */
#ifndef FR_CDC_KEY_SET_H
#define FR_CDC_KEY_SET_H

#include <freshet/batch.h>

#include "core/memory.h"

typedef struct fr_key_generation {
    fr_arena *arena;
    fr_bytes *slots;
    size_t count, capacity;
    int64_t last_mark;
} fr_key_generation;

/* All zeros is empty. */
typedef struct fr_key_set {
    fr_key_generation newer, older;
} fr_key_set;

void fr_key_set_add(fr_key_set *set, fr_bytes key, int64_t mark); /* copies it */
bool fr_key_set_has(const fr_key_set *set, fr_bytes key);
bool fr_key_set_is_empty(const fr_key_set *set);
/* The keys that came at or before the mark are no longer needed. */
void fr_key_set_forget(fr_key_set *set, int64_t mark);
void fr_key_set_clear(fr_key_set *set); /* frees all */

#endif
