/* Flink's OPTIONS hint, which follows a table's name. It changes what a statement means, so as a
 * script is cut into statements it stops being a comment, and becomes WITH OPTIONS (…). */
#ifndef FR_LANGUAGE_HINTS_H
#define FR_LANGUAGE_HINTS_H

#include "language/lexer.h"

/* Looks among the spaces and comments at `text` for a hint of this name. Returns where the name is,
 * or NULL; *comment is where its comment starts. */
const char *fr_hint_find(const char *text, const char *name, const char **comment);
/* Whether WITH OPTIONS (…) starts here, and not a WITH clause. */
bool fr_is_options_hint(const fr_token *at);

#endif
