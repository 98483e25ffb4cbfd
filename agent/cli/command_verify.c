#include "cli/command.h"

#include "cli/verdict.h"

static fr_code run(fr_args *args, fr_failure *failure) {
    fr_link *link = NULL;
    FR_TRY(fr_link_open(args, FR_LINK_OPEN, &link, &failure->error));
    fr_code rc = fr_verify_and_print(link, &args->operands, args->arena, &failure->error);
    fr_link_close(link);
    return rc;
}

const fr_command fr_command_verify = {
    .name = "verify",
    .operands = "[TABLE...]",
    .summary = "Compare dynamic tables with their queries, run from scratch",
    .details = "Each query runs on its inputs as they were at the table's data version, so\n"
               "ingest goes on meanwhile. Prints the rows that differ, and exits with 1 if\n"
               "there are any. With no TABLE it verifies them all.\n",
    .examples = "freshet verify\nfreshet verify behavior_by_minute --format json",
    .common = "data url token tls-ca timeout format",
    .most_operands = FR_ANY_NUMBER,
    .run = run,
};
