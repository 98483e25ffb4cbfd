#include "core/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20 };

typedef struct block {
    struct block *older;
    size_t size, used;
    alignas(16) char bytes[];
} block;

struct fr_arena {
    block *newest;
};

static _Noreturn void out_of_memory(void) {
    fputs("freshet: out of memory. Nothing committed is lost; lower --memory or give the process "
          "more.\n",
          stderr);
    abort();
}

static size_t total_size(size_t count, size_t size) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2) out_of_memory();
    return total ? total : 1;
}

void *fr_alloc(size_t count, size_t size) {
    void *memory = calloc(1, total_size(count, size));
    if (!memory) out_of_memory();
    return memory;
}

void *fr_realloc(void *old, size_t count, size_t size) {
    void *memory = realloc(old, total_size(count, size));
    if (!memory) out_of_memory();
    return memory;
}

char *fr_strdup(const char *text) {
    if (!text) return NULL;
    size_t size = strlen(text) + 1;
    return memcpy(fr_realloc(NULL, size, 1), text, size);
}

fr_arena *fr_arena_new(void) {
    return FR_NEW(fr_arena);
}

void fr_arena_reset(fr_arena *arena) {
    while (arena->newest && arena->newest->older) {
        block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    if (arena->newest) arena->newest->used = 0;
}

void fr_arena_free(fr_arena *arena) {
    if (!arena) return;
    fr_arena_reset(arena);
    free(arena->newest);
    free(arena);
}

void *fr_arena_alloc(fr_arena *arena, size_t count, size_t size) {
    size_t wanted = (total_size(count, size) + 15) & ~(size_t)15;
    block *last = arena->newest;
    if (!last || last->size - last->used < wanted) {
        size_t usual = last ? FR_MIN(last->size * 2, LARGEST_BLOCK) : FIRST_BLOCK;
        size_t room = FR_MAX(usual, wanted);
        last = fr_realloc(NULL, 1, sizeof(block) + room);
        *last = (block){.older = arena->newest, .size = room};
        arena->newest = last;
    }
    void *memory = last->bytes + last->used;
    last->used += wanted;
    return memset(memory, 0, wanted);
}

void *fr_arena_copy(fr_arena *arena, const void *bytes, size_t size) {
    char *copy = fr_arena_alloc(arena, size + 1, 1);
    if (size) memcpy(copy, bytes, size);
    return copy;
}

char *fr_arena_strdup(fr_arena *arena, const char *text) {
    return text ? fr_arena_copy(arena, text, strlen(text)) : NULL;
}

char *fr_arena_printf(fr_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = fr_arena_alloc(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *fr_arena_grow(fr_arena *arena, void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity) return items;
    *capacity = count < 4 ? 4 : count * 2;
    void *grown = fr_arena_alloc(arena, *capacity, size);
    if (count) memcpy(grown, items, count * size);
    return grown;
}
