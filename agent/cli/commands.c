#include "cli/command.h"

#include "cli/output.h"
#include "core/log.h"
#include "core/text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, FLAG_COLUMN = 26 };

/* In the order in which help lists them. X(name) is `const fr_command fr_command_name`. */
#define COMMANDS(X)                                                                                \
    X(demo)                                                                                        \
    X(run)                                                                                         \
    X(sql)                                                                                         \
    X(check)                                                                                       \
    X(apply)                                                                                       \
    X(status)                                                                                      \
    X(verify)                                                                                      \
    X(load)                                                                                        \
    X(export)                                                                                      \
    X(backup)                                                                                      \
    X(restore)                                                                                     \
    X(infer)                                                                                       \
    X(flink)                                                                                       \
    X(connectors)                                                                                  \
    X(completion)                                                                                  \
    X(manual)

#define DECLARE(name) extern const fr_command fr_command_##name;
#define ADDRESS(name) &fr_command_##name,
COMMANDS(DECLARE)
const fr_command *const fr_commands[] = {COMMANDS(ADDRESS) NULL};

fr_flags fr_command_flags(const fr_command *command, fr_arena *arena) {
    fr_flags flags = {0};
    for (const fr_flag *flag = command->flags; flag && flag->name; flag++)
        FR_PUSH(arena, flags, flag);
    const char *common = fr_arena_printf(arena, " %s ", command->common ? command->common : "");
    for (const fr_flag *flag = fr_common_flags; flag->name; flag++)
        if (strstr(common, fr_arena_printf(arena, " %s ", flag->name))) FR_PUSH(arena, flags, flag);
    return flags;
}

static void print_overview(FILE *to) {
    fputs("freshet keeps SQL tables fresh over streams of events.\n\n"
          "Usage: freshet COMMAND [flags]\n\nCommands:\n",
          to);
    for (const fr_command *const *command = fr_commands; *command; command++)
        fprintf(to, "  %-12s%s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with `freshet demo`. `freshet COMMAND --help` lists a command's flags, and\n"
          "`freshet --version` prints the version.\n",
          to);
}

static void print_flag(const fr_flag *flag) {
    int width = printf("  ");
    if (flag->letter) width += printf("-%c, ", flag->letter);
    width += printf("--%s%s%s", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
    if (width >= FLAG_COLUMN - 1) width = printf("\n") - 1;
    printf("%*s%s", FLAG_COLUMN - width, "", flag->help);
    if (flag->fallback) printf(" [%s]", flag->fallback);
    puts(flag->separator ? " (repeatable)" : "");
}

static void print_help(const fr_command *command, fr_arena *arena) {
    printf("Usage: freshet %s [flags]%s%s\n\n%s.\n\n%s\n", command->name,
           command->operands ? " " : "", command->operands ? command->operands : "",
           command->summary, command->details);
    fr_flags flags = fr_command_flags(command, arena);
    if (flags.count) {
        puts("Flags:");
        FR_EACH (flag, flags) print_flag(*flag);
        puts("\nEach flag is also a variable: --log-format is FRESHET_LOG_FORMAT.\n");
    }
    puts("Examples:");
    for (const char *line = command->examples; *line; line += *line == '\n') {
        int size = (int)strcspn(line, "\n");
        printf("  %.*s\n", size, line);
        line += size;
    }
}

static fr_code find_command(const char *name, const fr_command **out, fr_error *err) {
    fr_nearest nearest = {.word = name};
    for (const fr_command *const *command = fr_commands; *command; command++) {
        *out = *command;
        if (fr_text_equal((*command)->name, name)) return FR_OK;
        fr_nearest_offer(&nearest, (*command)->name);
    }
    if (*name == '-')
        return fr_fail(err, FR_E_INVALID, "Flags go after it: freshet COMMAND [flags].",
                       "a command must come first");
    fr_error_set(err, FR_E_INVALID, -1, "`freshet --help` lists the commands.",
                 "there is no command \"%s\"", name);
    if (nearest.best) fr_error_hint(err, "Did you mean `freshet %s`?", nearest.best);
    return FR_E_INVALID;
}

static bool is_help(const char *word) {
    return fr_text_equal(word, "--help") || fr_text_equal(word, "-h");
}

static bool asks_for_help(const char *const *words) {
    for (; *words && !fr_text_equal(*words, "--"); words++)
        if (is_help(*words)) return true;
    return false;
}

static fr_code read_arguments(const fr_command *command, const char *const *words, fr_arena *arena,
                              fr_args *args, fr_error *err) {
    FR_TRY(fr_args_parse(command->flags, words, arena, args, err));
    if (args->operands.count < command->least_operands)
        return fr_fail(err, FR_E_INVALID, NULL, "`freshet %s` needs %s", command->name,
                       command->operands);
    if (args->operands.count > command->most_operands)
        return fr_fail(err, FR_E_INVALID, NULL, "`freshet %s` does not expect \"%s\"",
                       command->name, args->operands.items[command->most_operands]);
    return FR_OK;
}

static void configure_log(const fr_command *command, const fr_args *args) {
    static const char *const names[] = {"debug", "info", "warning", "error"};
    fr_log_level level = command->serves ? FR_LOG_INFO : FR_LOG_ERROR;
    for (size_t i = 0; i < FR_COUNT(names); i++)
        if (fr_text_equal(fr_args_text(args, "log-level"), names[i])) level = (fr_log_level)i;
    bool json = fr_text_equal(fr_args_text(args, "log-format"), "json");
    fr_log_configure(level, json);
    fr_output_configure(fr_args_text(args, "format"), json);
}

static int run_command(const char *const *words, fr_arena *arena) {
    bool help_first = fr_text_equal(*words, "help") || is_help(*words);
    if (help_first && !*++words) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    const fr_command *command = NULL;
    fr_failure failure = {0};
    if (find_command(*words, &command, &failure.error) != FR_OK) {
        fr_print_failure(&failure);
        return EXIT_USAGE;
    }
    if (help_first || asks_for_help(words)) {
        print_help(command, arena);
        return EXIT_SUCCESS;
    }
    fr_args args;
    if (read_arguments(command, words + 1, arena, &args, &failure.error) != FR_OK) {
        if (!failure.error.hint[0])
            fr_error_hint(&failure.error, "See `freshet %s --help`.", command->name);
        fr_print_failure(&failure);
        return EXIT_USAGE;
    }
    configure_log(command, &args);
    if (command->run(&args, &failure) == FR_OK) return EXIT_SUCCESS;
    if (failure.error.message[0]) fr_print_failure(&failure);
    return EXIT_FAILURE;
}

int fr_cli_main(const char *const *words) {
    if (!*words) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (fr_text_equal(*words, "--version") || fr_text_equal(*words, "version")) {
        puts("freshet " FRESHET_VERSION);
        return EXIT_SUCCESS;
    }
    signal(SIGPIPE, SIG_IGN); /* a peer that hangs up must not end the process */
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size then acts as a full disk does */
    fr_arena *arena = fr_arena_new();
    int status = run_command(words, arena);
    fr_arena_free(arena);
    int cause = fr_output_flush();
    if (cause == 0) return status;
    if (cause != EPIPE) fprintf(stderr, "error: cannot write the output: %s\n", strerror(cause));
    return EXIT_FAILURE;
}
