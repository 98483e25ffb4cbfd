/* `check` and `apply`: both show what scripts would do, and one goes on to do it. */
#include "cli/command.h"

#include "cli/link.h"
#include "cli/output.h"
#include "cli/service.h"
#include "core/text.h"

static fr_rows without_column(const fr_rows *rows, const char *name, fr_arena *arena) {
    fr_rows kept = {.count = rows->count};
    FR_EACH (field, rows->fields)
        if (!fr_text_equal(field->name, name)) FR_PUSH(arena, kept.fields, *field);
    for (size_t i = 0; i < rows->cells.count; i++)
        if (!fr_text_equal(rows->fields.items[i % rows->fields.count].name, name))
            FR_PUSH(arena, kept.cells, rows->cells.items[i]);
    return kept;
}

/* For people, an empty cell reads better than a NULL. */
static void print_plan(fr_rows plan) {
    if (fr_output_rendering() == FR_RENDER_TABLE)
        FR_EACH (cell, plan.cells)
            if (!cell->text) cell->text = "";
    fr_print_rows(&plan);
}

static fr_code check(fr_args *args, fr_failure *failure) {
    fr_scripts scripts = {0};
    fr_agent *agent = NULL;
    fr_link *link = NULL;
    fr_apply_report report = {0};
    FR_TRY(fr_read_scripts(args, &args->operands, &scripts, failure));
    fr_code rc = fr_open_agent(args, true, &agent, &report.failure.error);
    if (rc == FR_OK) rc = fr_link_borrow(agent, &link, &report.failure.error);
    if (rc == FR_OK) rc = fr_link_apply(link, &scripts, true, args->arena, &report);
    fr_print_notices(&report.notices);
    if (rc == FR_OK) print_plan(without_column(&report.plan, "action", args->arena));
    *failure = report.failure;
    fr_link_close(link);
    fr_agent_close(agent);
    return rc;
}

static fr_code apply(fr_args *args, fr_failure *failure) {
    bool dry_run = fr_args_number(args, "dry-run");
    fr_scripts scripts = {0};
    fr_link *link = NULL;
    fr_apply_report report;
    FR_TRY(fr_read_scripts(args, &args->operands, &scripts, failure));
    FR_TRY(fr_link_open(args, FR_LINK_CREATE, &link, &failure->error));
    fr_code rc = fr_link_apply(link, &scripts, dry_run, args->arena, &report);
    fr_print_notices(&report.notices);
    if (rc == FR_OK) {
        print_plan(report.plan);
        FR_EACH (result, report.results) fr_print_result(result);
        if (dry_run)
            fr_print_notice("this was a dry run, so nothing has changed");
        else if (!fr_link_url(link))
            fr_print_notice("no agent is running, so nothing moves until `freshet run`");
    }
    *failure = report.failure;
    fr_link_close(link);
    return rc;
}

const fr_command fr_command_check = {
    .name = "check",
    .operands = "FILE.sql...",
    .summary = "Compile scripts without data or network",
    .details = "Prints each table's role, and for a dynamic table its refresh mode and why.\n"
               "The scripts are read in order as one pipeline, on an empty catalog.\n",
    .examples = "freshet check pipeline.sql\nfreshet check tables.sql reports.sql --format json",
    .common = "set dialect plugin-dir format",
    .least_operands = 1,
    .most_operands = FR_ANY_NUMBER,
    .run = check,
};

const fr_command fr_command_apply = {
    .name = "apply",
    .operands = "FILE.sql...",
    .summary = "Deploy scripts to a running agent",
    .details = "Does what `freshet run` does at its start: checks all the scripts first, and\n"
               "skips what has been applied before. Lists each table that is created, changed\n"
               "or rebuilt, and each that the scripts no longer name; it drops none of those.\n",
    .examples = "freshet apply --dry-run pipeline.sql\n"
                "freshet apply pipeline.sql --url http://freshet:8470 --token SECRET",
    .flags = (const fr_flag[]){{"dry-run", FR_FLAG_SWITCH, NULL, "List the changes, and make none"},
                               {0}},
    .common = "data url token tls-ca set dialect format",
    .least_operands = 1,
    .most_operands = FR_ANY_NUMBER,
    .run = apply,
};
