/* The one builder of SQL text. Names and values from outside go in only through its quoting. */
#ifndef FR_STORE_SQL_H
#define FR_STORE_SQL_H

#include "core/clock.h"
#include "core/memory.h"

typedef struct fr_sql {
    fr_arena *arena;
    char *text;
    size_t size, capacity;
    const struct fr_held *held; /* the rows that the text names, if they are held: see held.h */
} fr_sql;

fr_sql fr_sql_start(fr_arena *arena);
FR_NONNULL const char *fr_sql_str(const fr_sql *sql); /* lasts as long as the arena */

/* Appends a template, which must be a string constant. Each mark takes one argument:
 *   %I  const char *    a name, quoted              %d  int
 *   %L  const char *    a string literal, or NULL   %z  size_t
 *   %S  const fr_sql *  text from this builder      %D  int64_t
 *   %T  fr_micros       a TIMESTAMPTZ literal       %%  a percent sign
 *   %V  const char *    vetted SQL: text that came from this builder, a type that DuckDB printed,
 *                       or a user's SQL that has passed the binder's checks */
#define FR_SQL(sql, ...) fr_sql_template(sql, "" __VA_ARGS__)
/* The same, into a new builder in `arena`. */
#define FR_SQL_NEW(arena, ...) fr_sql_new_template(arena, "" __VA_ARGS__)
void fr_sql_template(fr_sql *sql, const char *text, ...);
FR_NONNULL fr_sql *fr_sql_new_template(fr_arena *arena, const char *text, ...);

void fr_sql_blob(fr_sql *sql, const void *bytes, size_t size);
void fr_sql_names(fr_sql *sql, const fr_strings *names); /* "a", "b" */
/* Appends ", " unless `index` is 0. */
void fr_sql_comma(fr_sql *sql, size_t index);

#endif
