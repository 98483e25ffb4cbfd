#include "cli/command.h"

#include "cli/output.h"
#include "cli/service.h"
#include "cli/signals.h"
#include "core/log.h"
#include "core/text.h"

#define HEALTH_PERIOD (250 * FR_MILLISECOND)
enum { PLAN_NAME, PLAN_ROLE, PLAN_ACTION, PLAN_MODE };

static void log_plan(const fr_rows *plan) {
    for (size_t row = 0; row < plan->count; row++) {
        const char *action = fr_rows_text(plan, row, PLAN_ACTION);
        const char *mode = fr_rows_text(plan, row, PLAN_MODE);
        fr_log(fr_text_equal(action, "unchanged") ? FR_LOG_DEBUG : FR_LOG_INFO,
               fr_rows_text(plan, row, PLAN_NAME), "%s (%s%s%s)", action,
               fr_rows_text(plan, row, PLAN_ROLE), mode ? ", " : "", mode ? mode : "");
    }
}

static fr_code start(const fr_args *args, const fr_scripts *scripts, fr_service *service,
                     fr_failure *failure) {
    FR_TRY(fr_service_open(args, service, &failure->error));
    fr_log(FR_LOG_INFO, NULL, "freshet " FRESHET_VERSION " has opened %s",
           fr_args_text(args, "data"));
    if (service->server)
        fr_log(FR_LOG_INFO, "http", "listening on %s://%s",
               fr_args_text(args, "tls-cert") ? "https" : "http", service->listener.bound);
    if (service->has_pg_listener)
        fr_log(FR_LOG_INFO, "pg", "listening on %s", service->pg_listener.bound);
    fr_apply_report report = {0};
    fr_code rc = fr_service_start(service, scripts, args->arena, &report);
    fr_print_notices(&report.notices);
    if (rc != FR_OK) {
        *failure = report.failure;
        return rc;
    }
    log_plan(&report.plan);
    FR_EACH (result, report.results) fr_print_result(result);
    if (service->server)
        fr_log(FR_LOG_INFO, "http", "the console is at %s/", service->listener.url);
    fr_log(FR_LOG_INFO, NULL, "ready");
    return FR_OK;
}

static fr_code catch_up(const fr_service *service, fr_error *err) {
    fr_code rc = fr_agent_wait_until_caught_up(service->agent, err);
    if (rc == FR_E_CANCELLED && fr_signal_received())
        return fr_fail(err, rc, "Nothing is lost: run it again to carry on from here.",
                       "stopped by a signal before it had caught up");
    if (rc == FR_OK) fr_log(FR_LOG_INFO, NULL, "caught up");
    return rc;
}

static fr_code serve(const fr_service *service, fr_error *err) {
    while (!fr_signal_wait(HEALTH_PERIOD)) FR_TRY(fr_service_check(service, err));
    fr_log(FR_LOG_INFO, NULL, "stopping");
    return fr_service_check(service, err);
}

static fr_code run(fr_args *args, fr_failure *failure) {
    fr_scripts scripts = {0};
    fr_service service = {0};
    FR_TRY(fr_read_scripts(args, &args->operands, &scripts, failure));
    fr_code rc = start(args, &scripts, &service, failure);
    if (rc == FR_OK && fr_args_number(args, "until-caught-up"))
        rc = catch_up(&service, &failure->error);
    else if (rc == FR_OK)
        rc = serve(&service, &failure->error);
    fr_service_close(&service);
    return rc;
}

const fr_command fr_command_run = {
    .name = "run",
    .operands = "[FILE.sql...]",
    .summary = "Apply scripts, then ingest, refresh and serve",
    .details = "The scripts are checked as a whole first, so a wrong one changes nothing. What\n"
               "has been applied before is skipped, and with no script the stored pipeline\n"
               "carries on. It runs until SIGINT or SIGTERM.\n",
    .examples = "freshet run pipeline.sql --set BROKERS=kafka:9092\n"
                "freshet run pipeline.sql --until-caught-up --http off",
    .flags = (const fr_flag[]){{"until-caught-up", FR_FLAG_SWITCH, NULL,
                                "Exit once every table reflects what its sources had at the start"},
                               {0}},
    .common = "data http pg token read-token ingest-token tls-cert tls-key allow-host allow-path "
              "set dialect memory threads timeout request-timeout max-connections max-queries "
              "max-result plugin-dir format log-format log-level",
    .most_operands = FR_ANY_NUMBER,
    .serves = true,
    .run = run,
};
