/* One call of a function in java_functions.h. Private to the files that define them. */
#ifndef FR_STORE_JAVA_ROW_H
#define FR_STORE_JAVA_ROW_H

#include "core/buffer.h"

__extension__ typedef __int128 fr_wide;

enum { FR_JAVA_MOST_ARGUMENTS = 3 };

typedef struct fr_java_value {
    const char *text;
    size_t size;
    fr_wide number;
} fr_java_value;

typedef struct fr_java_regex fr_java_regex;

/* It serves each row of a chunk in turn. */
typedef struct fr_java_row {
    fr_java_value arguments[FR_JAVA_MOST_ARGUMENTS];
    fr_java_value result;         /* if it has no `text`, a text result is what is in `buffer` */
    fr_buffer buffer;             /* empty at first */
    FR_LIST(fr_java_value) items; /* of a list result, empty at first; one with no `text` is NULL */
    fr_arena *arena;
    fr_java_regex *regex; /* the last pattern */
    const char *error;
} fr_java_row;

/* Returns false for NULL. */
typedef bool fr_java_function(fr_java_row *r);

static inline bool fr_continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

/* java_regex.c */
fr_java_function fr_java_find, fr_java_extract, fr_java_extract_all, fr_java_replace, fr_java_split;
void fr_java_regex_free(fr_java_regex *regex); /* accepts NULL */

#endif
