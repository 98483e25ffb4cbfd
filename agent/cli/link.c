#include "cli/link.h"

#include "cli/remote.h"
#include "cli/service.h"
#include "cli/signals.h"
#include "server/discovery.h"
#include "server/report.h"
#include "store/directory.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The directory may be held by another command, or by an agent that does not serve yet. */
#define DIRECTORY_PATIENCE (3 * FR_SECOND)
#define RETRY_PERIOD (100 * FR_MILLISECOND)

struct fr_link {
    fr_remote *remote;
    const fr_args *found_by; /* set if the agent was found through its directory */
    fr_agent *agent;
    fr_session *session;
    bool owns_agent;
};

static void cancel_session(void *session) {
    fr_session_cancel(session);
}

/* Returns whether an agent serves the data directory. */
static bool find_agent(fr_link *link, const fr_args *args) {
    const char *url = fr_args_text(args, "url");
    fr_http_settings settings = {.bearer_token = fr_args_text(args, "token"),
                                 .ca_file = fr_args_text(args, "tls-ca")};
    fr_local_agent found;
    if (!url) {
        if (!fr_discover(fr_args_text(args, "data"), &found)) return false;
        url = found.url;
        if (found.token[0]) settings.bearer_token = found.token;
        settings.ca_file = found.certificate_file;
        settings.any_name = true;
        link->found_by = args;
    }
    fr_session_config session = {.dialect = fr_args_text(args, "dialect"),
                                 .query_timeout = fr_args_number(args, "timeout")};
    if (link->remote)
        fr_remote_move(link->remote, url, &settings);
    else
        link->remote = fr_remote_new(url, &settings, &session);
    return true;
}

static fr_code open_session(fr_link *link, fr_error *err) {
    return fr_session_open(link->agent, &(fr_session_config){.trust = FR_TRUST_OWNER},
                           &link->session, err);
}

static fr_code connect_link(fr_link *link, const fr_args *args, fr_link_fallback fallback,
                            fr_error *err) {
    const char *directory = fr_args_text(args, "data");
    const char *database = fr_arena_printf(args->arena, "%s/" FR_DATABASE_FILE, directory);
    const char *format = fr_arena_printf(args->arena, "%s/" FR_FORMAT_FILE, directory);
    fr_micros deadline = fr_monotonic() + DIRECTORY_PATIENCE;
    while (!find_agent(link, args)) {
        if (fallback != FR_LINK_CREATE && access(database, F_OK) != 0 && errno != EACCES &&
            access(format, F_OK) != 0)
            return fr_fail(err, FR_E_NOT_FOUND,
                           "Start an agent with `freshet run`, or name one with --data or --url.",
                           "there is no freshet data in %s", directory);
        if (fallback == FR_LINK_FAIL)
            return fr_fail(err, FR_E_UNAVAILABLE,
                           "Start one with `freshet run`, or name another with --data or --url.",
                           "no agent is serving %s", directory);
        fr_code rc = fr_open_agent(args, false, &link->agent, err);
        link->owns_agent = rc == FR_OK;
        if (rc == FR_OK) return open_session(link, err);
        if (rc != FR_E_CONFLICT) return rc;
        if (fr_monotonic() > deadline || fr_signal_wait(RETRY_PERIOD))
            return fr_error_hint(err,
                                 "That process serves no HTTP: it is still starting, has "
                                 "--http off, or is another command. Wait for it, or stop it.");
    }
    return FR_OK;
}

static fr_code hand_over(fr_link *link, fr_code rc, fr_link **out) {
    if (rc != FR_OK) fr_link_close(link);
    *out = rc == FR_OK ? link : NULL;
    return rc;
}

fr_code fr_link_open(const fr_args *args, fr_link_fallback fallback, fr_link **out, fr_error *err) {
    fr_signals_watch();
    fr_link *link = FR_NEW(fr_link);
    return hand_over(link, connect_link(link, args, fallback, err), out);
}

fr_code fr_link_borrow(fr_agent *agent, fr_link **out, fr_error *err) {
    fr_link *link = FR_NEW(fr_link);
    link->agent = agent;
    return hand_over(link, open_session(link, err), out);
}

void fr_link_close(fr_link *link) {
    if (!link) return;
    fr_remote_free(link->remote);
    fr_session_close(link->session);
    if (link->owns_agent) fr_agent_close(link->agent);
    free(link);
}

const char *fr_link_url(const fr_link *link) {
    return link->remote ? fr_remote_url(link->remote) : NULL;
}

fr_remote *fr_link_remote(const fr_link *link) {
    return link->remote;
}

fr_agent *fr_link_agent(const fr_link *link) {
    return link->agent;
}

/* Returns the remote agent, looked up again because a restart changes its token; or NULL, having
 * made the local session interruptible until finish(). */
static fr_remote *begin(fr_link *link) {
    if (link->found_by) find_agent(link, link->found_by);
    if (link->owns_agent) fr_on_signal(cancel_session, link->session);
    return link->remote;
}

static fr_code finish(const fr_link *link, fr_code rc) {
    if (link->owns_agent) fr_on_signal(NULL, NULL);
    return rc;
}

fr_code fr_link_run(fr_link *link, const fr_script *script, fr_arena *arena, fr_reply *reply) {
    *reply = (fr_reply){0};
    if (begin(link)) return fr_remote_run(link->remote, script, arena, reply);
    return finish(link, fr_session_run(link->session, script, NULL, arena, reply));
}

fr_code fr_link_apply(fr_link *link, const fr_scripts *scripts, bool dry_run, fr_arena *arena,
                      fr_apply_report *report) {
    *report = (fr_apply_report){0};
    if (begin(link)) return fr_remote_apply(link->remote, scripts, dry_run, arena, report);
    return finish(link, fr_session_apply(link->session, scripts, dry_run, arena, report));
}

fr_code fr_link_verify(fr_link *link, const fr_strings *tables, fr_arena *arena, fr_rows *out,
                       bool *passed, fr_error *err) {
    if (begin(link)) return fr_remote_verify(link->remote, tables, arena, out, passed, err);
    return finish(link, fr_session_verify(link->session, tables, arena, out, passed, err));
}

fr_code fr_link_status(fr_link *link, json_t **out, fr_error *err) {
    if (link->found_by) find_agent(link, link->found_by);
    if (link->remote) return fr_remote_status(link->remote, out, err);
    fr_arena *arena = fr_arena_new();
    fr_buffer text = {0};
    fr_report report = fr_report_take(link->agent, arena);
    fr_report_status(&report, link->owns_agent ? "stopped" : "running", &text);
    *out = json_loads(fr_buffer_str(&text), 0, NULL);
    fr_report_release(&report);
    fr_buffer_free(&text);
    fr_arena_free(arena);
    return FR_OK;
}
