/* Heap and arena memory. Nothing here returns NULL: every commit is durable, so a process that
 * cannot get memory says so and ends, and starts again where it was. Sizes that come from outside
 * must therefore be checked against a limit first. */
#ifndef FR_CORE_MEMORY_H
#define FR_CORE_MEMORY_H

#include <freshet/error.h>
#include <stddef.h>

#define FR_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FR_MAX(a, b) ((a) > (b) ? (a) : (b))
#define FR_NONNULL __attribute__((returns_nonnull))

/* Zeroed. The caller frees these with free(). */
FR_NONNULL void *fr_alloc(size_t count, size_t size);
FR_NONNULL void *fr_realloc(void *old, size_t count, size_t size); /* new bytes are not zeroed */
char *fr_strdup(const char *text);                                 /* NULL gives NULL */
#define FR_NEW(type) ((type *)fr_alloc(1, sizeof(type)))

/* Memory that goes all at once. An arena belongs to one thread at a time. */
typedef struct fr_arena fr_arena;
FR_NONNULL fr_arena *fr_arena_new(void);
void fr_arena_reset(fr_arena *arena); /* keeps the first block for reuse */
void fr_arena_free(fr_arena *arena);  /* accepts NULL */

FR_NONNULL void *fr_arena_alloc(fr_arena *arena, size_t count, size_t size);     /* zeroed */
FR_NONNULL void *fr_arena_copy(fr_arena *arena, const void *bytes, size_t size); /* adds a NUL */
char *fr_arena_strdup(fr_arena *arena, const char *text); /* NULL gives NULL */
FR_NONNULL char *fr_arena_printf(fr_arena *arena, const char *format, ...) FR_PRINTF(2, 3);
#define FR_ARENA_NEW(arena, type) ((type *)fr_arena_alloc(arena, 1, sizeof(type)))

/* A growing array in an arena; all zeros is empty. A copy of a list shares its items. */
#define FR_LIST(type)                                                                              \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }
#define FR_PUSH(arena, list, ...)                                                                  \
    do {                                                                                           \
        __typeof__(*(list).items) pushed_ = __VA_ARGS__;                                           \
        (list).items = fr_arena_grow(arena, (list).items, (list).count, &(list).capacity,          \
                                     sizeof(__typeof__(pushed_)));                                 \
        (list).items[(list).count++] = pushed_;                                                    \
    } while (0)
/* Loops over a list, with `item` pointing at each element. */
#define FR_EACH(item, list)                                                                        \
    for (__typeof__(*(list).items) *(item) = (list).items;                                         \
         (item) && (item) < (list).items + (list).count; (item)++)
FR_NONNULL void *fr_arena_grow(fr_arena *arena, void *items, size_t count, size_t *capacity,
                               size_t size);

typedef FR_LIST(const char *) fr_strings;
typedef FR_LIST(size_t) fr_indexes;

#endif
