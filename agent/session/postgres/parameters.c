/* The settings that PostgreSQL's clients ask about, and set as they connect. */
#include "core/text.h"
#include "session/postgres/statements.h"
#include "session/transaction.h"

#include <string.h>

static const char *const isolation_names[] = {"read committed", "repeatable read", "serializable"};

typedef struct parameter {
    const char *name;
    const char *value;    /* NULL if it is the session's own */
    const char *accepted; /* what SET may give, with a space around each; NULL for anything */
    bool is_reported;     /* the client is told of it unasked */
} parameter;

static const parameter parameters[] = {
    {"application_name", .is_reported = true},
    {"bytea_output", "hex", " hex "},
    {"client_encoding", "UTF8", " utf8 utf-8 unicode sql_ascii auto ", true},
    {"client_min_messages", "notice"},
    {"DateStyle", "ISO, MDY", " iso iso,mdy iso,ymd iso,dmy ", true},
    {"default_transaction_isolation"},
    {"default_transaction_read_only", .is_reported = true},
    {"extra_float_digits", "1"}, /* floats always come with all the digits that they need */
    {"in_hot_standby", "off", "", true},
    {"integer_datetimes", "on", "", true},
    {"IntervalStyle", "postgres", " postgres ", true},
    {"is_superuser", "off", "", true},
    {"max_identifier_length", "255", ""},
    {"search_path"},
    {"server_encoding", "UTF8", "", true},
    {"server_version", FR_POSTGRES_VERSION " (freshet " FRESHET_VERSION ")", "", true},
    {"server_version_num", "150000", ""},
    {"standard_conforming_strings", "on", " on true ", true},
    {"statement_timeout"},
    {"TimeZone", .is_reported = true},
    {"transaction_isolation", NULL, ""},
    {"transaction_read_only", NULL, ""},
};

static const parameter *find(const char *name) {
    for (size_t i = 0; i < FR_COUNT(parameters); i++)
        if (fr_name_equal(parameters[i].name, name)) return &parameters[i];
    return NULL;
}

bool fr_names_postgres_setting(const fr_token *token) {
    return fr_token_is_name(token) && find(token->text) && !fr_token_is(token + 1, ".");
}

static const char *value_of(const fr_session *session, const parameter *which, fr_arena *arena) {
    const fr_session_settings *settings = &session->settings;
    const char *name = which->name;
    bool is_default = fr_text_starts(name, "default_") || !session->transaction;
    fr_transaction_modes modes = is_default ? settings->modes : session->transaction->modes;
    if (which->value) return which->value;
    if (strstr(name, "isolation")) return isolation_names[modes.isolation];
    if (strstr(name, "read_only")) return modes.read_only ? "on" : "off";
    if (fr_text_equal(name, "TimeZone")) return *settings->time_zone ? settings->time_zone : "UTC";
    if (fr_text_equal(name, "search_path"))
        return *settings->schema ? settings->schema : FR_DEFAULT_SCHEMA;
    if (fr_text_equal(name, "statement_timeout"))
        return fr_arena_printf(arena, "%lldms",
                               (long long)(settings->query_timeout / FR_MILLISECOND));
    return settings->application;
}

static fr_settings list_settings(const fr_session *session, bool only_reported, fr_arena *arena) {
    fr_settings settings = {0};
    for (const parameter *each = parameters; each < parameters + FR_COUNT(parameters); each++)
        if (each->is_reported || !only_reported)
            FR_PUSH(arena, settings,
                    {each->name, fr_arena_strdup(arena, value_of(session, each, arena))});
    return settings;
}

fr_settings fr_postgres_settings(const fr_session *session, fr_arena *arena) {
    return list_settings(session, false, arena);
}

fr_settings fr_session_reported_settings(const fr_session *session, fr_arena *arena) {
    return list_settings(session, true, arena);
}

static bool is_accepted(const char *accepted, const char *value, fr_arena *arena) {
    char *squeezed = fr_arena_alloc(arena, strlen(value) + 3, 1), *end = squeezed;
    *end++ = ' ';
    for (; *value; value++)
        if (*value != ' ') *end++ = *value;
    *end = ' ';
    return strcasestr(accepted, squeezed) != NULL;
}

static fr_code set_isolation(fr_run *run, const char *value) {
    for (size_t i = 0; i < FR_COUNT(isolation_names); i++) {
        if (!fr_name_equal(value, isolation_names[i])) continue;
        run->session->settings.modes.isolation = (fr_isolation)i;
        return FR_OK;
    }
    return fr_fail(run->err, FR_E_INVALID, "Give 'read committed' or 'repeatable read'.",
                   "there is no isolation level '%s'", value);
}

/* A NULL `value` is the default. */
static fr_code change(fr_run *run, const parameter *which, const char *value) {
    fr_session_settings *settings = &run->session->settings;
    if (value && which->accepted && !is_accepted(which->accepted, value, run->arena))
        return fr_fail(run->err, FR_E_UNSUPPORTED, "Leave the setting out.",
                       "%s cannot be set to '%s': it is '%s'", which->name, value,
                       value_of(run->session, which, run->arena));
    if (fr_text_equal(which->name, "application_name"))
        fr_text_copy(settings->application, sizeof settings->application, value ? value : "");
    if (fr_text_equal(which->name, "default_transaction_read_only"))
        settings->modes.read_only = value && is_accepted(" on true yes 1 ", value, run->arena);
    if (fr_text_equal(which->name, "default_transaction_isolation"))
        return set_isolation(run, value ? value : isolation_names[0]);
    return FR_OK;
}

fr_code fr_set_postgres(fr_run *run) {
    fr_parser *parser = &run->parser;
    const parameter *which = find(fr_parse_name(parser, "a setting's name"));
    const char *value = NULL;
    fr_expect(parser, "=|TO");
    (void)fr_accept(parser, "-");
    if (!fr_accept(parser, "DEFAULT")) value = fr_parse_value(parser, "a value");
    while (value && fr_accept(parser, ","))
        value = fr_arena_printf(run->arena, "%s,%s", value, fr_parse_value(parser, "a value"));
    FR_TRY(fr_parse_end(parser));
    return change(run, which, value);
}

fr_code fr_reset_postgres(fr_run *run) {
    const parameter *which = find(fr_parse_name(&run->parser, "a setting's name"));
    FR_TRY(fr_parse_end(&run->parser));
    return change(run, which, NULL);
}

fr_code fr_show_postgres(fr_run *run) {
    fr_parser *parser = &run->parser;
    const parameter *which = find(fr_accept(parser, "TIME ZONE") ? "timezone"
                                  : fr_accept(parser, "TRANSACTION ISOLATION LEVEL")
                                      ? "transaction_isolation"
                                      : fr_parse_name(parser, "a setting's name"));
    FR_TRY(fr_parse_end(parser));
    const char *value = value_of(run->session, which, run->arena);
    fr_run_rows(run, &(fr_field){which->name, "VARCHAR"}, 1, &(fr_strings){&value, 1});
    return FR_OK;
}
