/* SQL text, and the values of the `${…}` references in it. Looking values up is apart from filling
 * them in, so that a command can look them up on its own machine and send both to an agent. */
#ifndef FR_SESSION_SCRIPT_H
#define FR_SESSION_SCRIPT_H

#include "store/catalog.h"

typedef struct fr_script {
    const char *name; /* for messages, such as the file's path; may be NULL */
    const char *text; /* as written, references and all */
    /* If false, as for SQL from the network, `${…}` is ordinary text. */
    bool has_variables;
    bool generated; /* by store/sql.h, so its quotes are standard in any dialect */
    /* Keys are "NAME" or "file:PATH". Values may be secrets: never print or log them. */
    fr_settings variables;
} fr_script;
typedef FR_LIST(fr_script) fr_scripts;

/* An error and where it is. The strings last as long as the arena given to the failing call. */
typedef struct fr_failure {
    fr_error error;
    const char *file;    /* the script's name, or NULL */
    int line, column;    /* from 1, the column in characters; 0 if the error has no place */
    const char *excerpt; /* that line and a caret under it, without secrets; or NULL */
} fr_failure;

/* Sets `has_variables`, and looks up each reference in `text`: `${NAME}` and `${NAME:-default}` in
 * `given` (which may be NULL) and then in the environment, `${file:PATH}` in that file. Fails if
 * one has neither a value nor a default. */
FR_NODISCARD fr_code fr_script_find_variables(fr_script *script, const fr_settings *given,
                                              fr_arena *arena, fr_failure *failure);

/* For a prompt: whether `text` ends in a semicolon that is outside any quote or comment. */
bool fr_script_is_complete(const char *text);

#endif
