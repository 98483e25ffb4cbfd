/* The interactive prompt of `freshet sql`. */
#ifndef FR_CLI_PROMPT_H
#define FR_CLI_PROMPT_H

#include "cli/link.h"

/* Runs a script, and prints the result of each statement that succeeded. */
FR_NODISCARD fr_code fr_run_and_print(fr_link *link, const fr_script *script, fr_arena *arena,
                                      fr_failure *failure);
/* Reads and runs statements until the user leaves. */
void fr_prompt(const fr_args *args, fr_link *link);

#endif
