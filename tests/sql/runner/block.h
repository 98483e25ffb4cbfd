/* One block of a test file: README.md has the format. */
#ifndef FR_TESTS_SQL_BLOCK_H
#define FR_TESTS_SQL_BLOCK_H

#include "session/session.h"

typedef struct block {
    int line;
    fr_strings directives, expected;
    const char *sql; /* "" if there is none */
    bool has_expectations;
} block;
typedef FR_LIST(block) blocks;

blocks read_blocks(const char *text, fr_arena *arena);
/* What follows the block's directive `name`: "" if nothing does, NULL if it has no such one. */
const char *directive(const block *b, const char *name);
const char *after_prefix(const char *line, const char *prefix); /* or NULL */

typedef struct outcome {
    const fr_failure *failure; /* NULL if it succeeded */
    fr_rows rows;
    fr_strings notices;
    int64_t changed;
} outcome;

/* NULL if the outcome is what the block expects; otherwise what is wrong, and what came out. */
const char *judge(const block *b, const outcome *got, fr_arena *arena);

#endif
