/* The man page, written from the tables of commands and flags. */
#include "cli/command.h"

#include <stdio.h>

static const char opening[] =
    ".TH FRESHET 1 \"\" \"freshet " FRESHET_VERSION "\" \"User Commands\"\n"
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "freshet \\- keep SQL tables fresh over streams of events\n"
    ".SH SYNOPSIS\n"
    ".B freshet\n"
    ".I COMMAND\n"
    "[flags] [operands]\n"
    ".br\n"
    ".B freshet \\-\\-help\n"
    "|\n"
    ".B \\-\\-version\n"
    ".SH DESCRIPTION\n"
    "freshet takes events from Kafka, files and applications, and changes from databases, into\n"
    "tables, exactly once. It keeps SQL dynamic tables over them fresh by computing only what\n"
    "changed. The agent,\n"
    ".BR \"freshet run\" ,\n"
    "has the data directory open, and the other commands find it through that directory.\n"
    ".PP\n"
    "Flags go anywhere after the command. Only results go to standard output.\n"
    ".SH COMMANDS\n";

static const char closing[] = ".SH ENVIRONMENT\n"
                              "Each flag is also a variable, which the flag overrides:\n"
                              ".B \\-\\-log\\-format\n"
                              "is\n"
                              ".BR FRESHET_LOG_FORMAT .\n"
                              ".TP\n"
                              ".B FRESHET_HISTORY\n"
                              "Where the prompt keeps its history, in place of\n"
                              ".IR \\(ti/.freshet_history .\n"
                              ".TP\n"
                              ".B NO_COLOR\n"
                              "Turns colour off.\n"
                              ".SH FILES\n"
                              ".TP\n"
                              ".I /etc/freshet/freshet.env\n"
                              "The settings of the systemd service.\n"
                              ".TP\n"
                              ".I /var/lib/freshet/data\n"
                              "Its data directory.\n"
                              ".SH EXIT STATUS\n"
                              "0 for success, 1 for a failure, and 2 for wrong usage.\n"
                              ".SH SEE ALSO\n"
                              "The tutorial and the reference are in\n"
                              ".IR share/doc/freshet ,\n"
                              "and example scripts in\n"
                              ".IR share/freshet/sql ,\n"
                              "under the prefix that freshet is installed in, such as\n"
                              ".IR /usr .\n";

/* So that roff takes none of it for a request, and what a reader copies from it can be typed. */
static void print_plain(const char *text) {
    bool starts_line = true;
    for (; *text; starts_line = *text++ == '\n') {
        switch (*text) {
        case '\\': fputs("\\e", stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '`': fputs("\\(ga", stdout); break;
        case '.': fputs(starts_line ? "\\&." : ".", stdout); break;
        default: putchar(*text);
        }
    }
}

static void print_in_font(char font, const char *before, const char *text) {
    printf("\\f%c%s", font, before);
    print_plain(text);
    fputs("\\fR", stdout);
}

static void print_flag_name(const fr_flag *flag) {
    print_in_font('B', "\\-\\-", flag->name);
}

static void print_flags(const fr_flag *flags) {
    for (const fr_flag *flag = flags; flag && flag->name; flag++) {
        puts(".TP");
        if (flag->letter) printf("\\fB\\-%c\\fR, ", flag->letter);
        print_flag_name(flag);
        if (flag->value) print_in_font('I', " ", flag->value);
        putchar('\n');
        print_plain(flag->help);
        puts(".");
        if (flag->fallback) {
            fputs("Default: ", stdout);
            print_plain(flag->fallback);
            puts(".");
        }
        if (flag->separator) puts("It may be repeated.");
    }
}

static void print_common_names(const fr_command *command, fr_arena *arena) {
    fr_command without_own = {.common = command->common};
    fr_flags flags = fr_command_flags(&without_own, arena);
    FR_EACH (flag, flags) {
        fputs(flag == flags.items ? ".PP\nCommon flags:\n" : ",\n", stdout);
        print_flag_name(*flag);
    }
    if (flags.count) puts(".");
}

static void print_command(const fr_command *command, fr_arena *arena) {
    printf(".SS freshet %s ", command->name);
    if (command->operands) print_in_font('I', "", command->operands);
    putchar('\n');
    print_plain(command->summary);
    puts(".\n.PP");
    print_plain(command->details);
    print_flags(command->flags);
    print_common_names(command, arena);
    puts(".PP\n.RS 4\n.EX");
    print_plain(command->examples);
    puts("\n.EE\n.RE");
}

static fr_code run(fr_args *args, fr_failure *failure) {
    (void)failure;
    fputs(opening, stdout);
    for (const fr_command *const *command = fr_commands; *command; command++)
        print_command(*command, args->arena);
    puts(".SH COMMON FLAGS");
    print_flags(fr_common_flags);
    fputs(closing, stdout);
    return FR_OK;
}

const fr_command fr_command_manual = {
    .name = "manual",
    .summary = "Print the man page",
    .details = "It is in the format that man reads. An installed freshet has it as freshet(1).\n",
    .examples = "freshet manual | man -l -",
    .run = run,
};
