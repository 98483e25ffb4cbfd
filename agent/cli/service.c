#include "cli/service.h"

#include "cli/builtins.h"
#include "cli/signals.h"
#include "connect/registry.h"
#include "core/buffer.h"
#include "core/log.h"
#include "core/text.h"
#include "server/discovery.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_SCRIPT_BYTES ((size_t)256 << 20)
/* A command that found no agent, or an agent that is stopping, may hold the directory briefly. */
#define DIRECTORY_PATIENCE (2 * FR_SECOND)
#define RETRY_PERIOD (100 * FR_MILLISECOND)

fr_code fr_load_connectors(const fr_args *args, fr_error *err) {
    static bool loaded;
    if (loaded) return FR_OK;
    FR_TRY(fr_register_builtins(err));
    fr_strings directories = fr_args_all(args, "plugin-dir");
    FR_EACH (directory, directories) FR_TRY(fr_registry_load_plugins(*directory, err));
    loaded = true;
    return FR_OK;
}

fr_agent_config fr_agent_config_of(const fr_args *args) {
    return (fr_agent_config){
        .store = {.directory = fr_args_text(args, "data"),
                  .memory_bytes = fr_args_number(args, "memory"),
                  .threads = (int)fr_args_number(args, "threads")},
        .dialect = fr_args_text(args, "dialect"),
        .allow_paths = fr_args_all(args, "allow-path"),
        .variables = fr_args_pairs(args, "set"),
        .query_timeout = fr_args_number(args, "timeout"),
        .most_result_bytes = (size_t)fr_args_number(args, "max-result"),
        .most_queries = (int)fr_args_number(args, "max-queries"),
    };
}

fr_code fr_open_agent(const fr_args *args, bool in_memory, fr_agent **out, fr_error *err) {
    fr_agent_config config = fr_agent_config_of(args);
    config.offline = in_memory;
    if (in_memory) config.store.directory = NULL;
    FR_TRY(fr_load_connectors(args, err));
    return fr_agent_open(&config, out, err);
}

fr_code fr_make_script(const fr_args *args, const char *name, const char *text, fr_arena *arena,
                       fr_script *out, fr_failure *failure) {
    fr_settings given = fr_args_pairs(args, "set");
    *out = (fr_script){.name = name, .text = text};
    return fr_script_find_variables(out, &given, arena, failure);
}

static fr_code read_standard_input(fr_buffer *text, fr_error *err) {
    char block[1 << 16];
    for (size_t got; (got = fread(block, 1, sizeof block, stdin)) > 0;) {
        if (text->size + got > MOST_SCRIPT_BYTES)
            return fr_fail(err, FR_E_LIMIT, "Split it into several scripts.",
                           "standard input is longer than %zu bytes", MOST_SCRIPT_BYTES);
        fr_buffer_add(text, block, got);
    }
    if (!ferror(stdin)) return FR_OK;
    return fr_fail(err, FR_E_IO, NULL, "cannot read standard input: %s", strerror(errno));
}

static fr_code read_text(const char *path, const char *name, fr_arena *arena, const char **out,
                         fr_error *err) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    fr_buffer bytes = {0};
    fr_code rc = fr_text_equal(path, "-")
                     ? read_standard_input(&bytes, err)
                     : fr_buffer_read_file(&bytes, path, MOST_SCRIPT_BYTES, err);
    const char *text = fr_buffer_str(&bytes);
    if (rc == FR_OK && strlen(text) != bytes.size)
        rc = fr_fail(err, FR_E_SYNTAX, "If it is SQL in UTF-16, save it as UTF-8.",
                     "%s is not UTF-8 text: it holds a NUL byte", name);
    if (fr_text_starts(text, byte_order_mark)) text += strlen(byte_order_mark);
    *out = fr_arena_strdup(arena, text);
    fr_buffer_free(&bytes);
    return rc;
}

fr_code fr_read_scripts(const fr_args *args, const fr_strings *paths, fr_scripts *out,
                        fr_failure *failure) {
    FR_EACH (path, *paths) {
        const char *name = fr_text_equal(*path, "-") ? "<stdin>" : *path;
        const char *text = NULL;
        fr_script script;
        FR_TRY(read_text(*path, name, args->arena, &text, &failure->error));
        FR_TRY(fr_make_script(args, name, text, args->arena, &script, failure));
        FR_PUSH(args->arena, *out, script);
    }
    return FR_OK;
}

/* Asked before binding, or a second agent with the same flags would hear only of the port. */
static fr_code refuse_second_agent(const fr_args *args, fr_error *err) {
    const char *directory = fr_args_text(args, "data");
    fr_local_agent other;
    if (!fr_discover(directory, &other)) return FR_OK;
    return fr_fail(err, FR_E_CONFLICT,
                   "Deploy to it with `freshet apply`, stop it, or choose another --data DIR.",
                   "another agent already has %s open: process %ld, at %s", directory,
                   other.process, other.url);
}

static fr_code open_directory(const fr_args *args, fr_agent **out, fr_error *err) {
    fr_micros deadline = fr_monotonic() + DIRECTORY_PATIENCE;
    fr_code rc;
    while ((rc = fr_open_agent(args, false, out, err)) == FR_E_CONFLICT &&
           fr_monotonic() < deadline && !fr_signal_wait(RETRY_PERIOD))
        continue;
    return rc;
}

static void stop_agent(void *agent) {
    fr_agent_stop(agent);
}

static fr_code configure_server(const fr_args *args, fr_server_config *out, fr_error *err) {
    *out = (fr_server_config){.policy = {.token = fr_args_text(args, "token"),
                                         .read_token = fr_args_text(args, "read-token"),
                                         .ingest_token = fr_args_text(args, "ingest-token"),
                                         .allowed_hosts = fr_args_all(args, "allow-host")},
                              .limits = {(int)fr_args_number(args, "max-connections"),
                                         fr_args_number(args, "request-timeout")}};
    FR_TRY(fr_access_policy_check(&out->policy, err));
    return fr_tls_load(fr_args_text(args, "tls-cert"), fr_args_text(args, "tls-key"), args->arena,
                       &out->tls, err);
}

/* A second agent on one machine should not have to know of a port that it does not use. */
static fr_code listen_for_postgres(const fr_args *args, fr_service *service, fr_error *err) {
    const char *address = fr_args_text(args, "pg");
    if (fr_text_equal(address, "off")) return FR_OK;
    fr_code rc = fr_listen(address, "--pg", service->config.policy.token != NULL,
                           &service->pg_listener, err);
    service->has_pg_listener = rc == FR_OK;
    if (rc != FR_E_CONFLICT || fr_args_given(args, "pg")) return rc;
    fr_log(FR_LOG_WARNING, "pg",
           "%s is in use, so this agent takes no PostgreSQL clients; "
           "choose another address with --pg",
           address);
    return FR_OK;
}

fr_code fr_service_open(const fr_args *args, fr_service *service, fr_error *err) {
    const char *address = fr_args_text(args, "http");
    const fr_server_config *config = &service->config;
    bool serves = !fr_text_equal(address, "off");
    FR_TRY(configure_server(args, &service->config, err));
    fr_signals_watch();
    FR_TRY(refuse_second_agent(args, err));
    if (serves)
        FR_TRY(fr_listen(address, "--http", config->policy.token != NULL, &service->listener, err));
    if (serves && config->tls) fr_listener_use_https(&service->listener);
    fr_code rc = listen_for_postgres(args, service, err);
    if (rc == FR_OK) rc = open_directory(args, &service->agent, err);
    if (rc != FR_OK) {
        if (serves) close(service->listener.socket);
        return rc;
    }
    fr_on_signal(stop_agent, service->agent);
    if (!serves) return FR_OK;
    return fr_server_start(service->agent, &service->listener, config, &service->server, err);
}

fr_code fr_service_start(fr_service *service, const fr_scripts *scripts, fr_arena *arena,
                         fr_apply_report *report) {
    if (scripts->count > 0) {
        fr_session *session = NULL;
        FR_TRY(fr_session_open(service->agent, &(fr_session_config){.trust = FR_TRUST_OWNER},
                               &session, &report->failure.error));
        fr_code rc = fr_session_apply(session, scripts, false, arena, report);
        fr_session_close(session);
        if (rc != FR_OK) return rc;
    }
    fr_agent_start(service->agent);
    if (service->has_pg_listener) {
        service->has_pg_listener = false;
        FR_TRY(fr_pg_port_start(service->agent, &service->pg_listener, &service->config,
                                &service->pg_port, &report->failure.error));
    }
    fr_server_set_ready(service->server, true);
    return FR_OK;
}

fr_code fr_service_check(const fr_service *service, fr_error *err) {
    return fr_store_check_usable(fr_agent_store(service->agent), err);
}

void fr_service_close(fr_service *service) {
    fr_on_signal(NULL, NULL);
    fr_server_set_ready(service->server, false);
    if (service->agent) fr_agent_stop(service->agent);
    if (service->has_pg_listener) close(service->pg_listener.socket);
    fr_pg_port_stop(service->pg_port);
    fr_server_stop(service->server);
    fr_agent_close(service->agent);
    *service = (fr_service){0};
}
