/* USE, SET and RESET. */
#include <string.h>

#include "core/text.h"
#include "language/dialect.h"
#include "session/definition.h"
#include "session/handlers.h"
#include "session/schemas.h"
#include "session/vendor_statements.h"
#include "store/schema_names.h"

fr_code fr_session_set_dialect(fr_session *session, const char *name, fr_error *err) {
    const fr_dialect_traits *found = fr_dialect_find(name);
    if (!found)
        return fr_fail(err, FR_E_INVALID,
                       "Give 'default', 'flink', 'clickzetta', 'hive' or 'snowflake'.",
                       "there is no dialect '%s'", name);
    fr_text_copy(session->settings.dialect, sizeof session->settings.dialect,
                 found->dialect == FR_DIALECT_DEFAULT ? "" : found->name);
    return FR_OK;
}

fr_code fr_session_set_zone(fr_session *session, const char *name, fr_error *err) {
    fr_session_settings *settings = &session->settings;
    if (!name || fr_name_equal(name, "UTC") || fr_name_equal(name, "default")) name = "";
    if (*name && (strlen(name) >= sizeof settings->time_zone ||
                  fr_conn_use(session->conn, NULL, name, err) != FR_OK))
        return fr_fail(err, FR_E_INVALID, "Give a name such as 'Europe/Berlin' or 'UTC'.",
                       "there is no time zone '%s'", name);
    fr_text_copy(settings->time_zone, sizeof settings->time_zone, name);
    return FR_OK;
}

static fr_code set_dialect(fr_run *run, const char *value) {
    return fr_session_set_dialect(run->session, value, run->err);
}

static fr_code set_zone(fr_run *run, const char *value) {
    return fr_session_set_zone(run->session, value, run->err);
}

static fr_code set_schema(fr_run *run, const char *value) {
    fr_session_settings *settings = &run->session->settings;
    const char *meant = value ? fr_schema_find(run->catalog, NULL, NULL, value) : NULL;
    if (meant) value = meant;
    if (value) FR_TRY(fr_run_check_schema(run, value, -1));
    const fr_object *schema =
        value ? fr_catalog_find(run->catalog, FR_OBJECT_SCHEMA, value, value) : NULL;
    fr_text_copy(settings->schema, sizeof settings->schema, schema ? schema->name : "");
    return FR_OK;
}

static fr_code set_runtime_mode(fr_run *run, const char *value) {
    fr_session_settings *settings = &run->session->settings;
    const char *mode = fr_name_equal(value, "batch")       ? "batch"
                       : fr_name_equal(value, "streaming") ? "streaming"
                                                           : "";
    if (value && !*mode && !fr_name_equal(value, "automatic"))
        return fr_fail(run->err, FR_E_INVALID, "Give 'batch', 'streaming' or 'automatic'.",
                       "there is no runtime mode '%s'", value);
    fr_text_copy(settings->runtime_mode, sizeof settings->runtime_mode, mode);
    return FR_OK;
}

static fr_code set_timeout(fr_run *run, const char *value) {
    fr_micros usual = run->agent->config.query_timeout, timeout = usual;
    if (value && (!fr_parse_duration(value, &timeout) || timeout == 0))
        return fr_fail(run->err, FR_E_INVALID, "Give a length of time such as '30 s' or '1 h'.",
                       "'%s' is not a timeout: every statement has a deadline", value);
    if (timeout > usual && run->session->trust != FR_TRUST_OWNER)
        return fr_fail(run->err, FR_E_DENIED, "Run `freshet sql` on the agent's own machine.",
                       "over the network a statement may take %s at most",
                       fr_format_duration(usual).text);
    run->session->settings.query_timeout = timeout;
    return FR_OK;
}

static fr_code read_length(fr_run *run, const char *value, fr_micros *out) {
    *out = 0;
    if (!value || fr_parse_duration(value, out)) return FR_OK;
    return fr_fail(run->err, FR_E_INVALID, "Give one such as '500 ms' or '10 s'.",
                   "'%s' is not a length of time", value);
}

static fr_code set_job_lag(fr_run *run, const char *value) {
    fr_micros lag;
    FR_TRY(read_length(run, value, &lag));
    if (value && lag < FR_SHORTEST_JOB_LAG)
        fr_run_notice(run, "jobs get a lag of 100 ms, which is the shortest");
    run->session->settings.job_lag = value ? FR_MAX(lag, FR_SHORTEST_JOB_LAG) : 0;
    return FR_OK;
}

static fr_code set_idle_timeout(fr_run *run, const char *value) {
    FR_TRY(read_length(run, value, &run->session->settings.idle_timeout));
    if (run->session->settings.idle_timeout > 0)
        fr_run_notice(run, "sources that are created from here on get this idle timeout");
    return FR_OK;
}

/* Flink's results are at most one checkpoint old, and usually much less. */
static fr_code set_checkpoint_interval(fr_run *run, const char *value) {
    fr_session_settings *settings = &run->session->settings;
    fr_micros interval;
    FR_TRY(read_length(run, value, &interval));
    if (interval > 0 && interval < fr_job_lag(settings)) settings->job_lag = interval;
    if (value)
        fr_run_notice(run, "there are no checkpoints: jobs commit with a lag of %s at most",
                      fr_format_duration(fr_job_lag(settings)).text);
    return FR_OK;
}

static fr_code set_job_name(fr_run *run, const char *value) {
    fr_session_settings *settings = &run->session->settings;
    if (value) FR_TRY(fr_check_new_name(run, (fr_fragment){value, -1}));
    fr_text_copy(settings->job_name, sizeof settings->job_name, value ? value : "");
    return FR_OK;
}

static fr_code set_waiting(fr_run *run, const char *value) {
    bool waits = fr_name_equal(value, "true");
    if (value && !waits && !fr_name_equal(value, "false"))
        return fr_fail(run->err, FR_E_INVALID, "Give 'true' or 'false'.",
                       "'table.dml-sync' cannot be '%s'", value);
    run->session->settings.waits_for_jobs = waits;
    return FR_OK;
}

static const struct setting {
    const char *key, *alias;
    fr_code (*set)(fr_run *run, const char *value); /* NULL is the default */
} known[] = {
    {"execution.runtime-mode", NULL, set_runtime_mode},
    {"job.target-lag", "table.exec.mini-batch.allow-latency", set_job_lag},
    {"pipeline.name", NULL, set_job_name},
    {"query.timeout", "statement_timeout", set_timeout},
    {"schema", "search_path", set_schema},
    {"table.dml-sync", NULL, set_waiting},
    {"table.local-time-zone", "timezone", set_zone},
    {"table.sql-dialect", "dialect", set_dialect},
};

/* Flink's and ClickZetta's tuning, which scripts carry along. */
static bool is_tuning(const char *key) {
    static const char *const prefixes[] = {"execution.",
                                           "parallelism.",
                                           "pipeline.",
                                           "state.",
                                           "restart-strategy",
                                           "table.exec.",
                                           "table.optimizer.",
                                           "table.display.",
                                           "table.dynamic-table-options.",
                                           "table.generated-code.",
                                           "table.plan.",
                                           "sql-client.",
                                           "classloader.",
                                           "env.",
                                           "high-availability",
                                           "kubernetes.",
                                           "metrics.",
                                           "rest.",
                                           "yarn.",
                                           "taskmanager.",
                                           "jobmanager.",
                                           "cz.",
                                           "hive."};
    for (size_t i = 0; i < FR_COUNT(prefixes); i++)
        if (fr_text_starts(key, prefixes[i])) return true;
    return false;
}

static fr_code change(fr_run *run, fr_fragment key, fr_fragment value) {
    bool done = false;
    FR_TRY(fr_vendor_setting(run, &key, value, &done));
    if (done) return FR_OK;
    if (fr_name_equal(key.text, "execution.checkpointing.interval"))
        return set_checkpoint_interval(run, value.text) == FR_OK ? FR_OK
                                                                 : fr_run_blame(run, value.pos);
    if (fr_name_equal(key.text, "table.exec.source.idle-timeout"))
        return set_idle_timeout(run, value.text) == FR_OK ? FR_OK : fr_run_blame(run, value.pos);
    if (fr_name_equal(key.text, "table.exec.state.ttl")) {
        fr_run_notice(run, "'table.exec.state.ttl' is ignored: state is exact, and shrinks only "
                           "with a table's 'retention'");
        return FR_OK;
    }
    fr_nearest nearest = {.word = key.text};
    for (const struct setting *each = known; each < known + FR_COUNT(known); each++) {
        if (fr_name_equal(key.text, each->key) || fr_name_equal(key.text, each->alias))
            return each->set(run, value.text) == FR_OK ? FR_OK : fr_run_blame(run, value.pos);
        fr_nearest_offer(&nearest, each->key);
        if (each->alias) fr_nearest_offer(&nearest, each->alias);
    }
    if (is_tuning(key.text) && !(nearest.best && nearest.distance <= 2)) {
        fr_run_notice(run, "'%s' has no meaning here, and is ignored", key.text);
        return FR_OK;
    }
    const char *hint = nearest.best
                           ? fr_arena_printf(run->arena, "Did you mean '%s'?", nearest.best)
                           : "SET by itself lists the settings.";
    return fr_fail_at(run->err, FR_E_INVALID, key.pos, hint, "there is no setting '%s'", key.text);
}

static fr_fragment read_value(fr_parser *parser, const char *what) {
    fr_fragment value = {.pos = parser->at->pos};
    value.text = fr_parse_value(parser, what);
    return value;
}

static void list_settings(fr_run *run) {
    static const fr_field fields[] = {{"key", "VARCHAR"}, {"value", "VARCHAR"}};
    const fr_session_settings *settings = &run->session->settings;
    fr_time_text timeout = fr_format_duration(settings->query_timeout);
    fr_time_text lag = fr_format_duration(fr_job_lag(settings));
    const char *values[FR_COUNT(known)] = {*settings->runtime_mode ? settings->runtime_mode
                                                                   : "automatic",
                                           lag.text,
                                           fr_unless_empty(settings->job_name),
                                           timeout.text,
                                           fr_run_schema(run),
                                           settings->waits_for_jobs ? "true" : "false",
                                           *settings->time_zone ? settings->time_zone : "UTC",
                                           *settings->dialect ? settings->dialect : "default"};
    fr_strings cells = {0};
    for (size_t i = 0; i < FR_COUNT(known); i++) {
        FR_PUSH(run->arena, cells, known[i].key);
        FR_PUSH(run->arena, cells, values[i]);
    }
    fr_run_rows(run, fields, FR_COUNT(fields), &cells);
}

fr_code fr_set(fr_run *run) {
    fr_parser *parser = &run->parser;
    if (parser->at == parser->end) {
        list_settings(run);
        return FR_OK;
    }
    if (fr_peek(parser, "SESSION")) parser->at++;
    fr_fragment key = {"timezone", parser->at->pos};
    if (!fr_accept(parser, "TIME ZONE")) {
        key = read_value(parser, "a setting's name");
        fr_expect(parser, "=|TO");
    }
    bool to_default = fr_accept(parser, "DEFAULT");
    fr_fragment value = to_default ? (fr_fragment){0} : read_value(parser, "a value");
    FR_TRY(fr_parse_end(parser));
    return change(run, key, value);
}

fr_code fr_reset(fr_run *run) {
    fr_parser *parser = &run->parser;
    if (parser->at != parser->end && !fr_accept(parser, "ALL")) {
        fr_fragment key = read_value(parser, "a setting's name");
        FR_TRY(fr_parse_end(parser));
        return change(run, key, (fr_fragment){0});
    }
    FR_TRY(fr_parse_end(parser));
    for (size_t i = 0; i < FR_COUNT(known); i++)
        if (known[i].set != set_schema) FR_TRY(known[i].set(run, NULL));
    return FR_OK;
}

fr_code fr_use(fr_run *run) {
    fr_parser *parser = &run->parser;
    bool has_kind = parser->at != parser->end && parser->at + 1 != parser->end;
    if (has_kind)
        fr_refuse(parser, "MODULES", "USE MODULES",
                  "SET 'table.sql-dialect' picks a dialect's functions.");
    if (has_kind && fr_accept(parser, "ROLE|SECONDARY ROLES")) {
        fr_parse_name(parser, "a role's name");
        fr_run_notice(run, "USE ROLE is ignored: access goes by token");
        return fr_parse_end(parser);
    }
    bool pool = has_kind && fr_accept(parser, "VCLUSTER|WAREHOUSE");
    if (has_kind && fr_names_catalog(run, parser->at)) parser->schema = NULL;
    if (has_kind && !pool && !fr_token_is(parser->at + 1, "."))
        (void)fr_accept(parser, "SCHEMA|DATABASE|CATALOG");
    int32_t pos = parser->at->pos;
    const char *name =
        pool ? fr_parse_name(parser, "a pool's name") : fr_parse_schema_name(parser).name;
    FR_TRY(fr_parse_end(parser));
    if (!pool) return set_schema(run, name) == FR_OK ? FR_OK : fr_run_blame(run, pos);
    fr_text_copy(run->session->settings.pool, sizeof run->session->settings.pool, name);
    return FR_OK;
}
