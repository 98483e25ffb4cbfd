/* Small facts about text. */
#ifndef FR_CORE_TEXT_H
#define FR_CORE_TEXT_H

#include "core/memory.h"

/* Exact comparison, where NULL equals only NULL. */
bool fr_text_equal(const char *a, const char *b);
/* Compares names as DuckDB does: ASCII letters in either case, all else exactly. */
bool fr_name_equal(const char *a, const char *b);
bool fr_text_starts(const char *text, const char *prefix);
/* Copies as much as fits, never cutting a UTF-8 character in two. */
void fr_text_copy(char *out, size_t size, const char *text);

/* The length of the UTF-8 character at `text`, or 0 if there is no valid one. */
size_t fr_utf8_char_size(const char *text, size_t size);
bool fr_utf8_valid(const char *text, size_t size);

/* The whole text as a decimal integer. */
bool fr_parse_int(const char *text, int64_t *out);
/* "512MB", "2 GiB", "4096": units are powers of 1024. */
bool fr_parse_bytes(const char *text, int64_t *out);

/* Finds the likeliest meant of several names: start with {.word = typo} and offer each. */
typedef struct fr_nearest {
    const char *word;
    const char *best; /* NULL while nothing is close enough */
    size_t distance;
} fr_nearest;
void fr_nearest_offer(fr_nearest *nearest, const char *candidate);

#define FR_HASH_START UINT64_C(0xcbf29ce484222325)
/* FNV-1a. Stored values depend on it, so it never changes. Not for hostile input. */
uint64_t fr_hash(uint64_t hash, const void *bytes, size_t size);

#endif
