/* Builds a text from pieces of another, and remembers where each piece came from. */
#ifndef FR_LANGUAGE_SPLICE_H
#define FR_LANGUAGE_SPLICE_H

#include "store/sql.h"

typedef struct fr_text_span {
    int32_t pos, source_pos;
    bool copied; /* otherwise all of it stands for the one place */
} fr_text_span;

typedef struct fr_position_map {
    FR_LIST(fr_text_span) spans;
    const struct fr_position_map *earlier; /* if the source was itself spliced */
} fr_position_map;

/* The offset in the first source of what is at `pos`; -1 stays -1. */
int32_t fr_position_in_source(const fr_position_map *map, int32_t pos);

typedef struct fr_splice {
    const char *source;
    fr_sql text;
    fr_position_map map;
} fr_splice;

fr_splice fr_splice_start(fr_arena *arena, const char *source, const fr_position_map *earlier);
void fr_splice_copy(fr_splice *splice, int32_t from, int32_t to);
/* Adds all of another splice of the same source. */
void fr_splice_append(fr_splice *splice, const fr_splice *other);
/* Where what was at `source_pos` now is; if it was replaced, where the text before it ends. */
int32_t fr_splice_find(const fr_splice *splice, int32_t source_pos);
/* Returns the builder, for new text that stands for what is at `source_pos`. */
fr_sql *fr_splice_insert(fr_splice *splice, int32_t source_pos);

#endif
