#include "cli/command.h"

#include "cli/prompt.h"
#include "cli/service.h"

#include <unistd.h>

static fr_code gather_scripts(fr_args *args, fr_scripts *scripts, fr_failure *failure) {
    fr_strings texts = fr_args_all(args, "command");
    if (texts.count == 0 && args->operands.count == 0 && !isatty(STDIN_FILENO))
        FR_PUSH(args->arena, args->operands, "-");
    FR_TRY(fr_read_scripts(args, &args->operands, scripts, failure));
    FR_EACH (text, texts) {
        fr_script script;
        FR_TRY(fr_make_script(args, NULL, *text, args->arena, &script, failure));
        FR_PUSH(args->arena, *scripts, script);
    }
    return FR_OK;
}

static fr_code run(fr_args *args, fr_failure *failure) {
    fr_scripts scripts = {0};
    fr_link *link = NULL;
    FR_TRY(gather_scripts(args, &scripts, failure));
    FR_TRY(fr_link_open(args, FR_LINK_CREATE, &link, &failure->error));
    fr_code rc = FR_OK;
    if (scripts.count == 0) fr_prompt(args, link);
    for (size_t i = 0; i < scripts.count && rc == FR_OK; i++)
        rc = fr_run_and_print(link, &scripts.items[i], args->arena, failure);
    fr_link_close(link);
    return rc;
}

const fr_command fr_command_sql = {
    .name = "sql",
    .operands = "[FILE.sql...]",
    .summary = "Run statements, or open a prompt",
    .details = "Runs the files and then each -c, and stops at the first error. With neither it\n"
               "reads standard input, or on a terminal opens a prompt. It talks to the agent\n"
               "that has the data directory open; with no agent it opens the directory itself,\n"
               "where nothing moves until a REFRESH.\n",
    .examples = "freshet sql -c 'SHOW DYNAMIC TABLES'\n"
                "freshet sql --format csv report.sql > report.csv\n"
                "freshet sql --url http://freshet:8470 --token SECRET",
    .flags = (const fr_flag[]){{"command", FR_FLAG_TEXT, "SQL", "Statements to run", .letter = 'c'},
                               {0}},
    .common = "data url token tls-ca set dialect timeout format",
    .most_operands = FR_ANY_NUMBER,
    .run = run,
};
