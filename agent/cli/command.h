/* A command of the freshet program. To add one, define it and give it a line in commands.c. */
#ifndef FR_CLI_COMMAND_H
#define FR_CLI_COMMAND_H

#include "cli/flags.h"
#include "session/script.h"

#define FR_ANY_NUMBER SIZE_MAX

typedef struct fr_command {
    const char *name;
    const char *operands; /* as help shows them, such as "FILE.sql..." */
    const char *summary;  /* one line, without a full stop */
    const char *details;  /* lines of up to 80 characters */
    const char *examples; /* a command on each line */
    const fr_flag *flags; /* its own; may be NULL */
    const char *common;   /* the common flags that matter to it, between spaces: for its help */
    size_t least_operands, most_operands;
    bool serves; /* logs from `info` up, where other commands log only errors */
    /* The failure is printed, unless its message is empty, and the program exits with 1. */
    fr_code (*run)(fr_args *args, fr_failure *failure);
} fr_command;

/* In the order in which help lists them, and then NULL. */
extern const fr_command *const fr_commands[];

/* The flags that its help shows: its own, and then the common ones that matter to it. */
fr_flags fr_command_flags(const fr_command *command, fr_arena *arena);

/* Runs the command that `words` name, and returns the exit status. They end with NULL, and leave
 * out the program's name. */
int fr_cli_main(const char *const *words);

#endif
