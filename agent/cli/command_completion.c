/* Completion scripts for shells, written from the tables of commands and flags. */
#include "cli/command.h"

#include "core/text.h"

#include <stdio.h>
#include <string.h>

#define SHELLS "bash|zsh|fish"

/* What to offer for a flag's value or an operand. */
typedef enum offer { NOTHING, CHOICES, SCRIPTS, FILES, FOLDERS, OFFERS } offer;

/* `placeholder` is what help calls the value, and may be NULL. */
static offer offer_for(const char *placeholder) {
    if (!placeholder) return NOTHING;
    if (strstr(placeholder, "FILE.sql")) return SCRIPTS;
    if (strstr(placeholder, "FILE")) return FILES;
    if (strstr(placeholder, "DIR")) return FOLDERS;
    return strchr(placeholder, '|') ? CHOICES : NOTHING;
}

/* `actions` is a shell's text for each offer. In it, @ stands for the choices. */
static void print_offer(const char *const actions[OFFERS], const char *placeholder) {
    for (const char *at = actions[offer_for(placeholder)]; *at; at++) {
        if (*at != '@') putchar(*at);
        for (const char *choices = placeholder; *at == '@' && choices && *choices; choices++)
            putchar(*choices == '|' ? ' ' : *choices);
    }
}

/* For use between single quotes, with a backslash before each of `special`. */
static void print_escaped(const char *text, const char *special) {
    for (; *text; text++) {
        if (strchr(special, *text)) putchar('\\');
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*text);
    }
}

static void print_bash_command(const fr_command *command, const fr_flags *flags) {
    static const char *const actions[OFFERS] = {[NOTHING] = ":",
                                                [CHOICES] = "words='@'",
                                                [SCRIPTS] = "scripts=yes",
                                                [FILES] = "compopt -o default",
                                                [FOLDERS] = "compopt -o dirnames"};
    printf("    %s)\n        case $before:$word in\n", command->name);
    FR_EACH (each, *flags) {
        const fr_flag *flag = *each;
        if (flag->kind == FR_FLAG_SWITCH) continue;
        printf("        --%s:*", flag->name);
        if (flag->letter) printf(" | -%c:*", flag->letter);
        fputs(") ", stdout);
        print_offer(actions, flag->value);
        puts(" ;;");
    }
    fputs("        *:-*) words='--help", stdout);
    FR_EACH (flag, *flags) printf(" --%s", (*flag)->name);
    fputs("' ;;\n        *) ", stdout);
    print_offer(actions, command->operands);
    puts(" ;;\n        esac\n        ;;");
}

static void print_bash(fr_arena *arena) {
    fputs("_freshet() {\n"
          "    local word=$2 before=$3 command=${COMP_WORDS[1]} words='' scripts=''\n"
          "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]} # --flag=value\n"
          "    ((COMP_CWORD == 1)) && command=help words='help --help --version'\n"
          "    case $command in\n"
          "    help) words+='",
          stdout);
    for (const fr_command *const *command = fr_commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("' ;;");
    for (const fr_command *const *command = fr_commands; *command; command++) {
        fr_flags flags = fr_command_flags(*command, arena);
        print_bash_command(*command, &flags);
    }
    puts("    esac\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "    if [[ $scripts ]]; then\n"
         "        compopt -o filenames -o plusdirs\n"
         "        mapfile -t COMPREPLY < <(compgen -f -X '!*.sql' -- \"$word\")\n"
         "    fi\n"
         "}\n"
         "complete -F _freshet freshet");
}

static void print_zsh_argument(const char *placeholder) {
    static const char *const actions[OFFERS] = {[NOTHING] = " ",
                                                [CHOICES] = "(@)",
                                                [SCRIPTS] = "_files -g \"*.sql\"",
                                                [FILES] = "_files",
                                                [FOLDERS] = "_files -/"};
    putchar(':');
    print_escaped(placeholder, ":");
    putchar(':');
    print_offer(actions, placeholder);
}

static void print_zsh_flag(const fr_flag *flag, const char *spelling) {
    printf(" \\\n            '%s%s[", flag->separator ? "*" : "", spelling);
    print_escaped(flag->help, "[]\\");
    putchar(']');
    if (flag->kind != FR_FLAG_SWITCH) print_zsh_argument(flag->value);
    putchar('\'');
}

static void print_zsh_command(const fr_command *command, fr_arena *arena) {
    printf("    %s)\n        _arguments -S '--help[List the flags, with examples]'", command->name);
    fr_flags flags = fr_command_flags(command, arena);
    FR_EACH (each, flags) {
        const fr_flag *flag = *each;
        const char *equals = flag->kind == FR_FLAG_SWITCH ? "" : "=";
        print_zsh_flag(flag, fr_arena_printf(arena, "--%s%s", flag->name, equals));
        if (flag->letter) print_zsh_flag(flag, fr_arena_printf(arena, "-%c", flag->letter));
    }
    if (command->operands) {
        fputs(" \\\n            '*", stdout);
        print_zsh_argument(command->operands);
        putchar('\'');
    }
    puts("\n        ;;");
}

static void print_zsh(fr_arena *arena) {
    puts("#compdef freshet\n\n_freshet() {\n    local -a subcommands=(");
    for (const fr_command *const *command = fr_commands; *command; command++) {
        printf("        '%s:", (*command)->name);
        print_escaped((*command)->summary, "");
        puts("'");
    }
    puts("    )\n"
         "    if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
         "        _describe command subcommands\n"
         "        return\n"
         "    fi\n"
         "    shift words\n"
         "    ((CURRENT--))\n"
         "    case $words[1] in");
    for (const fr_command *const *command = fr_commands; *command; command++)
        print_zsh_command(*command, arena);
    puts("    esac\n"
         "}\n\n"
         "# The file is either loaded from fpath, as the function itself, or sourced.\n"
         "if [[ $funcstack[1] == _freshet ]]; then _freshet; else compdef _freshet freshet; fi");
}

static void print_fish_description(const char *text) {
    fputs(" -d '", stdout);
    print_escaped(text, "\\");
    puts("'");
}

static void print_fish_command(const fr_command *command, fr_arena *arena) {
    static const char *const actions[OFFERS] = {
        [NOTHING] = " -f",
        [CHOICES] = " -f -a '@'",
        [SCRIPTS] = " -k -a '(__fish_complete_suffix .sql)'",
        [FILES] = " -F",
        [FOLDERS] = " -f -a '(__fish_complete_directories)'"};
    printf("\ncomplete -c freshet -n '__fish_is_first_arg; or __freshet_runs help' -a %s",
           command->name);
    print_fish_description(command->summary);
    const char *start =
        fr_arena_printf(arena, "complete -c freshet -n '__freshet_runs %s'", command->name);
    fputs(start, stdout);
    print_offer(actions, command->operands);
    putchar('\n');
    fr_flags flags = fr_command_flags(command, arena);
    FR_EACH (each, flags) {
        const fr_flag *flag = *each;
        printf("%s -l %s", start, flag->name);
        if (flag->letter) printf(" -s %c", flag->letter);
        if (flag->kind != FR_FLAG_SWITCH) {
            fputs(" -r", stdout);
            print_offer(actions, flag->value);
        }
        print_fish_description(flag->help);
    }
}

static void print_fish(fr_arena *arena) {
    puts("function __freshet_runs\n"
         "    set -l words (commandline -opc)\n"
         "    test \"$words[2]\" = $argv[1]\n"
         "end\n\n"
         "complete -c freshet -f\n"
         "complete -c freshet -l help -d 'List the commands, or the flags of one'\n"
         "complete -c freshet -n __fish_is_first_arg -l version -d 'Print the version'");
    for (const fr_command *const *command = fr_commands; *command; command++)
        print_fish_command(*command, arena);
}

static fr_code run(fr_args *args, fr_failure *failure) {
    const char *shell = args->operands.items[0];
    if (fr_text_equal(shell, "bash"))
        print_bash(args->arena);
    else if (fr_text_equal(shell, "zsh"))
        print_zsh(args->arena);
    else if (fr_text_equal(shell, "fish"))
        print_fish(args->arena);
    else
        return fr_fail(&failure->error, FR_E_INVALID, "Name one of " SHELLS ".",
                       "there are no completions for \"%s\"", shell);
    return FR_OK;
}

const fr_command fr_command_completion = {
    .name = "completion",
    .operands = SHELLS,
    .summary = "Print the script that lets a shell complete commands and flags",
    .details = "An install puts these scripts where the shells look for them.\n",
    .examples = "source <(freshet completion bash)\nfreshet completion fish | source",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
