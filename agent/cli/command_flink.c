#include "cli/command.h"

#include "cli/flink_gateway.h"
#include "cli/output.h"
#include "cli/service.h"
#include "core/text.h"
#include "session/translation.h"

#include <stdio.h>

static fr_code configure(const fr_args *args, fr_flink_config *out, fr_error *err) {
    bool jdbc = fr_text_equal(fr_args_text(args, "sink"), "jdbc");
    *out = (fr_flink_config){.sink = jdbc ? FR_FLINK_TO_JDBC : FR_FLINK_TO_KAFKA,
                             .address = fr_args_text(args, jdbc ? "jdbc-url" : "brokers"),
                             .prefix = fr_args_text(args, "prefix"),
                             .sink_options = fr_args_pairs(args, "sink-option"),
                             .tables = fr_args_all(args, "table"),
                             .job_name = fr_args_text(args, "job-name")};
    if (!jdbc && fr_args_given(args, "jdbc-url"))
        return fr_fail(err, FR_E_INVALID, "Add --sink jdbc.", "--jdbc-url is only for that sink");
    if (jdbc && !out->address && !fr_args_number(args, "serve"))
        return fr_fail(
            err, FR_E_INVALID,
            "For an agent's own port, give --jdbc-url jdbc:postgresql://HOST:5470/freshet.",
            "--sink jdbc needs --jdbc-url");
    return FR_OK;
}

static fr_code translate(const fr_args *args, fr_flink_script *out, fr_failure *failure) {
    fr_scripts scripts = {0};
    fr_flink_config config;
    fr_agent *agent = NULL;
    fr_session *session = NULL;
    FR_TRY(configure(args, &config, &failure->error));
    FR_TRY(fr_read_scripts(args, &args->operands, &scripts, failure));
    fr_code rc = fr_open_agent(args, true, &agent, &failure->error);
    if (rc == FR_OK)
        rc = fr_session_open(agent, &(fr_session_config){.trust = FR_TRUST_OWNER}, &session,
                             &failure->error);
    if (rc == FR_OK)
        rc = fr_session_translate(session, &scripts, &config, args->arena, out, failure);
    fr_session_close(session);
    fr_agent_close(agent);
    return rc;
}

static void print_statements(const fr_flink_statements *statements) {
    FR_EACH (statement, *statements)
        printf("%s%s;\n", statement->kind == FR_FLINK_SETTING ? "" : "\n", statement->text);
}

static fr_code submit(const fr_args *args, const fr_flink_script *script, fr_error *err) {
    static const char *const names[] = {"job_id", "name", "state"};
    fr_flink_job job;
    FR_TRY(fr_flink_submit(fr_args_text(args, "submit"), fr_args_text(args, "tls-ca"), script,
                           args->arena, &job, err));
    FR_EACH (twin, job.twins)
        fr_print_notice("job %s has the same name and has not ended: if both write to the same "
                        "sinks, stop one",
                        *twin);
    const char *values[] = {job.id, job.name, job.state};
    fr_rows rows = {.count = 1};
    for (size_t i = 0; i < FR_COUNT(names); i++) {
        FR_PUSH(args->arena, rows.fields, (fr_field){names[i], "VARCHAR"});
        FR_PUSH(args->arena, rows.cells, fr_cell_of(values[i]));
    }
    fr_print_rows(&rows);
    return FR_OK;
}

static fr_code run(fr_args *args, fr_failure *failure) {
    fr_flink_script script;
    if (fr_args_text(args, "submit") && fr_args_number(args, "serve"))
        return fr_fail(&failure->error, FR_E_INVALID, "Run the command once for each.",
                       "--submit does not go with --serve");
    FR_TRY(translate(args, &script, failure));
    fr_print_notices(&script.notices);
    if (fr_args_text(args, "submit")) return submit(args, &script, &failure->error);
    if (fr_args_number(args, "serve"))
        fputs(script.serving, stdout);
    else
        print_statements(&script.statements);
    return FR_OK;
}

static const fr_flag flags[] = {
    {"sink", FR_FLAG_CHOICE, "upsert-kafka|jdbc", "Where Flink writes the results", "upsert-kafka"},
    {"brokers", FR_FLAG_TEXT, "HOST:PORT", "The results' Kafka; by default the first source's"},
    {"jdbc-url", FR_FLAG_TEXT, "URL", "The results' database"},
    {"sink-option", FR_FLAG_PAIR, "KEY=VALUE", "Another option of each sink", .separator = '\n'},
    {"prefix", FR_FLAG_TEXT, "TEXT", "Starts the name of each result's topic or table", "flink_"},
    {"table", FR_FLAG_TEXT, "NAME", "Write only this result", .separator = ','},
    {"job-name", FR_FLAG_TEXT, "NAME", "The job's name in Flink", "freshet"},
    {"serve", FR_FLAG_SWITCH, NULL, "Print freshet's script that reads the results back"},
    {"submit", FR_FLAG_TEXT, "URL", "Start the job through this SQL Gateway"},
    {0},
};

const fr_command fr_command_flink = {
    .name = "flink",
    .operands = "FILE.sql...",
    .summary = "Translate scripts for a Flink cluster",
    .details = "Prints a script for Flink's SQL client that keeps the same tables, and writes\n"
               "each to a topic or a database. What Flink cannot do with the same meaning is\n"
               "refused. Secrets are printed as ${NAME}.\n",
    .examples = "freshet flink pipeline.sql > job.sql\n"
                "freshet flink pipeline.sql --serve > serve.sql\n"
                "freshet flink pipeline.sql --submit http://localhost:8083",
    .flags = flags,
    .common = "set dialect plugin-dir tls-ca format",
    .least_operands = 1,
    .most_operands = FR_ANY_NUMBER,
    .run = run,
};
