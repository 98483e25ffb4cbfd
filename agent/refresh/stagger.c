#include "refresh/stagger.h"

#include <stdlib.h>

/* A reader goes before its inputs, since it takes them along and they need no pass of their own. */
static int in_turn(const void *one, const void *other) {
    const fr_slot *a = one, *b = other;
    if (a->at != b->at) return a->at < b->at ? -1 : 1;
    return (a->place < b->place) - (a->place > b->place);
}

void fr_stagger(fr_slots *slots) {
    if (slots->count < 2) return;
    qsort(slots->items, slots->count, sizeof *slots->items, in_turn);
    fr_micros next = INT64_MAX;
    for (size_t i = slots->count; i-- > 0;) {
        fr_slot *slot = &slots->items[i];
        if (slot->work == 0) continue;
        next = FR_MIN(slot->at, next - slot->work);
        slot->at = FR_MIN(slot->at, FR_MAX(next, slot->earliest));
    }
}
