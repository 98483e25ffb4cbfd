#include "server/server.h"

#include "server/discovery.h"
#include "server/prometheus.h"
#include "server/report.h"
#include "server/routes.h"
#include "server/staging.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define TYPE_TEXT "text/plain; charset=utf-8"
#define MOST_SQL_BYTES ((size_t)16 << 20)
#define MOST_ROWS_BYTES ((size_t)64 << 20)

struct fr_server {
    fr_agent *agent;
    fr_intake *intake;
    fr_announcement *announcement;
    fr_http *http;
    atomic_bool ready;
};

fr_agent *fr_request_agent(const fr_request *request) {
    return ((const fr_server *)request->context)->agent;
}

fr_intake *fr_request_intake(const fr_request *request) {
    return ((const fr_server *)request->context)->intake;
}

fr_code fr_require_ready(fr_request *request, fr_error *err) {
    if (((fr_server *)request->context)->ready) return FR_OK;
    return fr_fail(err, FR_E_UNAVAILABLE, "Try again once GET /readyz answers 200.",
                   "the agent is not ready: it is applying its scripts, or stopping");
}

static fr_code route_health(fr_request *request, fr_error *err) {
    fr_store_health health = fr_store_check_health(fr_agent_store(fr_request_agent(request)));
    if (health.failed) /* The cause may quote data, and this route is open to all. */
        return fr_fail(err, FR_E_UNAVAILABLE, "The log has the cause. Restart the agent.",
                       "the store has failed");
    request->content_type = TYPE_TEXT;
    fr_buffer_text(&request->reply, "ok\n");
    return FR_OK;
}

static fr_code route_metrics(fr_request *request, fr_error *err) {
    (void)err;
    fr_report report = fr_report_take(fr_request_agent(request), request->arena);
    FR_EACH (table, report.tables)
        table->pushed = fr_intake_counted(fr_request_intake(request), table->object->id);
    request->content_type = FR_TYPE_PROMETHEUS;
    fr_report_metrics(&report, &request->reply);
    fr_report_release(&report);
    return FR_OK;
}

static fr_code route_status(fr_request *request, fr_error *err) {
    (void)err;
    fr_server *server = request->context;
    fr_report report = fr_report_take(server->agent, request->arena);
    report.is_for_reader = request->access == FR_ACCESS_READ;
    fr_report_status(&report, server->ready ? "running" : "starting", &request->reply);
    fr_report_release(&report);
    return FR_OK;
}

static const fr_route routes[] = {
    {"GET", "/", fr_route_console, .is_public = true},
    {"GET", "/console/{name}", fr_route_console_file, .is_public = true},
    {"GET", "/healthz", route_health, .is_public = true, .monitors = true},
    {"GET", "/readyz", route_health, fr_require_ready, .is_public = true, .monitors = true},
    {"GET", "/metrics", route_metrics, .open_to = FR_READERS, .monitors = true},
    {"GET", "/v1/status", route_status, .open_to = FR_READERS, .monitors = true},
    {"POST", "/v1/sql", fr_route_sql, fr_require_ready, MOST_SQL_BYTES, FR_READERS},
    {"POST", "/v1/script", fr_route_script, fr_require_ready, MOST_SQL_BYTES, FR_READERS},
    {"POST", "/v1/apply", fr_route_apply, fr_require_ready, MOST_SQL_BYTES},
    {"POST", "/v1/verify", fr_route_verify, fr_require_ready, MOST_SQL_BYTES, FR_READERS},
    {"POST", "/v1/tables/{name}/rows", fr_route_rows, fr_admit_rows, MOST_ROWS_BYTES, FR_INGESTERS},
    {"GET", "/v1/tables/{name}/changes", fr_route_changes, fr_require_ready, 0, FR_READERS},
    {"GET", "/v1/channels/{name}", fr_route_channel, fr_require_ready, 0,
     FR_READERS | FR_INGESTERS},
    {"DELETE", "/v1/channels/{name}", fr_route_delete_channel, fr_require_ready, 0, FR_INGESTERS},
    {"POST", "/v1/channels/{name}/open", fr_route_open_channel, fr_require_ready, 0, FR_INGESTERS},
    {"PUT", "/v1/files/{name}", fr_route_put_file, fr_require_ready, FR_STAGED_PIECE_BYTES,
     FR_INGESTERS},
    {"GET", "/v1/files/{name}", fr_route_get_file, fr_require_ready, 0, FR_READERS},
    {"DELETE", "/v1/files/{name}", fr_route_delete_file, fr_require_ready, 0,
     FR_READERS | FR_INGESTERS},
    {"POST", "/v1/loads/{name}", fr_route_load, fr_require_ready, MOST_SQL_BYTES, FR_INGESTERS},
    {"GET", "/v1/loads/{name}", fr_route_load_progress, fr_require_ready, 0, FR_INGESTERS},
    {"POST", "/v1/backups", fr_route_begin_backup, fr_require_ready, MOST_SQL_BYTES},
    {"GET", "/v1/backups/{name}", fr_route_read_backup, fr_require_ready},
    {"DELETE", "/v1/backups/{name}", fr_route_end_backup, fr_require_ready},
    {"POST", "/v1/exports/{name}", fr_route_export, fr_require_ready, MOST_SQL_BYTES, FR_READERS},
};

fr_code fr_server_start(fr_agent *agent, const fr_listener *listener,
                        const fr_server_config *config, fr_server **out, fr_error *err) {
    fr_server *server = FR_NEW(fr_server);
    server->agent = agent;
    server->intake = fr_intake_new(fr_agent_store(agent));
    const char *directory = fr_store_directory(fr_agent_store(agent));
    fr_code rc =
        fr_announce(directory, listener->url, config->tls ? config->tls->certificate : NULL,
                    &server->announcement, err);
    if (rc == FR_OK) {
        fr_http_config http = {
            .routes = routes,
            .route_count = FR_COUNT(routes),
            .context = server,
            .policy = config->policy,
            .limits = config->limits,
            .tls = config->tls,
        };
        http.policy.owner_token = fr_announcement_token(server->announcement);
        rc = fr_http_start(listener, &http, &server->http, err);
    } else {
        close(listener->socket);
    }
    if (rc != FR_OK) fr_server_stop(server);
    *out = rc == FR_OK ? server : NULL;
    return rc;
}

void fr_server_set_ready(fr_server *server, bool ready) {
    if (server) server->ready = ready;
}

void fr_server_stop(fr_server *server) {
    if (!server) return;
    server->ready = false;
    fr_http_stop(server->http);
    fr_intake_free(server->intake);
    fr_announcement_withdraw(server->announcement);
    free(server);
}
