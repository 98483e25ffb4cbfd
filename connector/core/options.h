/* Reading options by their table. */
#ifndef FR_CORE_OPTIONS_H
#define FR_CORE_OPTIONS_H

#include <freshet/options.h>

#include "core/error.h"
#include "core/memory.h"

/* The entry that `name` takes, or NULL. `table` may be NULL. */
const fr_option *fr_option_find(const fr_option *table, const char *name);
/* Whether `name` matches `pattern`, in which each `*` stands for any text. */
bool fr_option_matches(const char *pattern, const char *name);
/* The last value given for `key`, or NULL. */
const char *fr_option_pairs_get(const fr_option_pairs *pairs, const char *key);
const char *fr_option_type_name(fr_option_type type); /* "duration" */

/* Fills the zeroed `config` from `given` and the table's fallbacks, copying text to `arena`. An
 * option that the table lacks is an error that suggests the nearest. `prefix`, such as "json.",
 * goes before names in messages only. `prefix` and `notices` may be NULL. */
FR_NODISCARD fr_code fr_options_parse(const fr_option *table, const char *prefix,
                                      const fr_option_pairs *given, fr_arena *arena, void *config,
                                      fr_strings *notices, fr_error *err);

#endif
