#include "cli/command.h"

#include "cli/output.h"
#include "cli/signals.h"
#include "cli/status_view.h"
#include "core/text.h"
#include "server/json.h"

static fr_code check_ready(fr_link *link, fr_error *err) {
    json_t *status = NULL;
    FR_TRY(fr_link_status(link, &status, err));
    bool ready = fr_text_equal(fr_json_text_at(status, "state"), "running");
    json_decref(status);
    return ready ? FR_OK : fr_fail(err, FR_E_UNAVAILABLE, NULL, "the agent is not ready");
}

static fr_code draw(fr_link *link, fr_screen *screen, fr_error *err) {
    fr_terminal terminal = fr_terminal_of(stdout);
    fr_buffer frame = {0};
    json_t *status = NULL;
    fr_code rc = fr_link_status(link, &status, err);
    if (rc == FR_OK) fr_add_status(&frame, &terminal, status, fr_link_url(link));
    if (rc == FR_E_UNAVAILABLE)
        fr_add_styled(&frame, &terminal, FR_RED, "%s\nTrying again.", err->message);
    if (frame.size) fr_screen_draw(screen, frame.data, false);
    json_decref(status);
    fr_buffer_free(&frame);
    return rc;
}

/* Once it has had an answer it outlasts the agent, which may be restarting. */
static fr_code watch(fr_link *link, fr_micros period, fr_error *err) {
    bool is_table = fr_output_rendering() == FR_RENDER_TABLE;
    bool live = is_table && fr_terminal_of(stdout).moves;
    fr_screen screen = {0};
    bool answered = false;
    do {
        fr_code rc = live ? draw(link, &screen, err) : fr_print_status(link, err);
        if (rc == FR_E_CANCELLED) break;
        if (rc != FR_OK && (rc != FR_E_UNAVAILABLE || !answered)) return rc;
        if (rc != FR_OK && !live) fr_print_notice("%s", err->message);
        if (rc == FR_OK && is_table && !live) putchar('\n');
        answered = true;
    } while (fr_output_flush() == 0 && !fr_signal_wait(period));
    return FR_OK;
}

static fr_code run(fr_args *args, fr_failure *failure) {
    bool watching = fr_args_number(args, "watch");
    bool asks_ready = fr_args_number(args, "ready");
    fr_error *err = &failure->error;
    fr_link *link = NULL;
    FR_TRY(fr_link_open(args, watching || asks_ready ? FR_LINK_FAIL : FR_LINK_OPEN, &link, err));
    fr_code rc;
    if (asks_ready)
        rc = check_ready(link, err);
    else if (watching)
        rc = watch(link, fr_args_number(args, "every"), err);
    else
        rc = fr_print_status(link, err);
    fr_link_close(link);
    return rc;
}

const fr_command fr_command_status = {
    .name = "status",
    .summary = "Show the pipeline as a tree, with its lag and errors",
    .details = "Each table hangs under those that it reads. LAG is how stale it is, and TARGET\n"
               "how stale it may be. With no agent running, it shows what is stored.\n",
    .examples = "freshet status --watch\nfreshet status --format json",
    .flags =
        (const fr_flag[]){
            {"watch", FR_FLAG_SWITCH, NULL, "Keep it up to date until Ctrl-C", .letter = 'w'},
            {"every", FR_FLAG_DURATION, "TIME", "How often --watch looks", "1s"},
            {"ready", FR_FLAG_SWITCH, NULL, "Print nothing; exit with 0 if the agent is serving"},
            {0}},
    .common = "data url token tls-ca format",
    .run = run,
};
