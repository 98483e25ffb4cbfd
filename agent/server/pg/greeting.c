/* From a new connection to an open session: TLS, the password, and the client's settings. */
#include "core/text.h"
#include "server/pg/client.h"

#include <string.h>

enum { MOST_BYTES_FROM_STRANGERS = 10000 };
enum { PASSED = 0, ASKS_SASL = 10, SASL_GOES_ON = 11, SASL_ENDS = 12 };

static bool refuse(fr_pg_client *client, const fr_error *err, const char *state) {
    fr_pg_send_fatal(client, err, state);
    return false;
}

/* Answers requests for encryption until the client says who it is. */
static bool read_greeting(fr_pg_client *client, fr_pg_greeting *greeting) {
    fr_pg_link *link = &client->link;
    for (unsigned asked = 0;; asked |= 1U << greeting->kind) {
        fr_bytes body;
        fr_error err;
        if (fr_pg_link_read(link, MOST_BYTES_FROM_STRANGERS, NULL, &body, &err) != FR_OK)
            return false;
        body.data = fr_arena_copy(client->arena, body.data, body.size);
        if (fr_pg_read_greeting(body, client->arena, greeting, &err) != FR_OK)
            return refuse(client, &err, "08P01");
        if (greeting->kind == FR_PG_START) return true;
        if (greeting->kind == FR_PG_CANCEL) fr_pg_port_cancel(client->port, greeting->key);
        if (greeting->kind == FR_PG_CANCEL || (asked & 1U << greeting->kind)) return false;
        bool agrees = greeting->kind == FR_PG_ASKS_TLS && client->port->tls;
        fr_buffer_char(&link->out, agrees ? 'S' : 'N');
        fr_pg_link_flush(link);
        if (agrees && !fr_pg_link_start_tls(link, client->port->tls)) return false;
    }
}

static bool is_extension(const char *name) {
    return fr_text_starts(name, "_pq_.");
}

/* Tells a client that asks for more that we speak 3.0, with no extension. */
static void settle_version(fr_pg_client *client, const fr_pg_greeting *greeting) {
    fr_buffer *out = &client->link.out;
    int extensions = 0;
    for (size_t i = 0; i < greeting->settings.count; i += 2)
        extensions += is_extension(greeting->settings.items[i]);
    if (greeting->minor_version == 0 && extensions == 0) return;
    size_t place = fr_pg_begin_message(out, 'v');
    fr_pg_add_int(out, 3 << 16, 4);
    fr_pg_add_int(out, extensions, 4);
    for (size_t i = 0; i < greeting->settings.count; i += 2)
        if (is_extension(greeting->settings.items[i]))
            fr_pg_add_text(out, greeting->settings.items[i]);
    fr_pg_end_message(out, place);
}

static void send_step(fr_pg_client *client, int step, const char *bytes, size_t size) {
    fr_buffer *out = &client->link.out;
    size_t place = fr_pg_begin_message(out, 'R');
    fr_pg_add_int(out, step, 4);
    fr_buffer_add(out, bytes, size);
    fr_pg_end_message(out, place);
}

static bool read_answer(fr_pg_client *client, fr_bytes *body) {
    char type = 0;
    fr_pg_link_flush(&client->link);
    return fr_pg_link_read(&client->link, MOST_BYTES_FROM_STRANGERS, &type, body, &(fr_error){0}) ==
               FR_OK &&
           type == 'p';
}

/* Gives the index of the token that the client has, or -1. */
static int ask_for_password(fr_pg_client *client, fr_buffer *reply) {
    static const char mechanisms[] = FR_SCRAM_MECHANISM "\0";
    fr_scram scram = {&client->port->secrets, client->arena};
    fr_pg_reader first = {0};
    fr_bytes last;
    send_step(client, ASKS_SASL, mechanisms, sizeof mechanisms);
    if (!read_answer(client, &first.rest)) return -1;
    fr_bytes chosen = fr_pg_take(&first, sizeof FR_SCRAM_MECHANISM),
             opening = fr_pg_take_value(&first);
    if (first.overrun || !opening.data || memcmp(chosen.data, mechanisms, chosen.size) != 0 ||
        !fr_scram_first(&scram, opening, reply))
        return -1;
    send_step(client, SASL_GOES_ON, reply->data, reply->size);
    fr_buffer_clear(reply);
    int proved = read_answer(client, &last) ? fr_scram_last(&scram, last, reply) : -1;
    if (proved >= 0) send_step(client, SASL_ENDS, reply->data, reply->size);
    return proved;
}

static fr_code authenticate(fr_pg_client *client, fr_access *access, fr_error *err) {
    static const fr_access holders[] = {FR_ACCESS_ADMIN, FR_ACCESS_READ, FR_ACCESS_INGEST};
    *access = FR_ACCESS_ADMIN;
    if (client->port->tls && !client->link.tls)
        return fr_fail(err, FR_E_DENIED, "Connect with sslmode=require, or verify-full.",
                       "this agent speaks only TLS");
    if (!client->port->config.policy.token) return FR_OK;
    fr_buffer reply = {0};
    int proved = ask_for_password(client, &reply);
    fr_buffer_free(&reply);
    if (proved < 0)
        return fr_fail(err, FR_E_DENIED, "The password is the agent's --token or --read-token.",
                       "password authentication failed");
    *access = holders[proved];
    return fr_access_require(*access, FR_READERS, "use the PostgreSQL port", err);
}

static void add_setting(fr_sql *script, const char *name, const char *value) {
    if (!is_extension(name) && !fr_text_equal(name, "user") && !fr_text_equal(name, "database"))
        FR_SQL(script, "SET %I = %L;", name, value);
}

/* "-c name=value" and "--name=value", with a backslash before a space in a value. */
static fr_code add_options(fr_sql *script, const char *options, fr_error *err) {
    char *word = fr_arena_alloc(script->arena, strlen(options) + 1, 1);
    while (*(options += strspn(options, " "))) {
        size_t size = 0;
        for (; *options && *options != ' '; options++) {
            options += *options == '\\' && options[1];
            word[size++] = *options;
        }
        word[size] = '\0';
        if (fr_text_equal(word, "-c")) continue;
        char *name = word + (fr_text_starts(word, "-c") || fr_text_starts(word, "--") ? 2 : 0);
        char *value = strchr(name, '=');
        if (!value)
            return fr_fail(err, FR_E_INVALID, "Write each as -c name=value.",
                           "the connection's options hold \"%s\"", word);
        *value++ = '\0';
        add_setting(script, name, value);
    }
    return FR_OK;
}

static fr_code open_session(fr_pg_client *client, const fr_strings *settings, fr_access access,
                            fr_error *err) {
    fr_sql script = fr_sql_start(client->arena);
    for (size_t i = 0; i < settings->count; i += 2) {
        const char *name = settings->items[i], *value = settings->items[i + 1];
        if (fr_text_equal(name, "options"))
            FR_TRY(add_options(&script, value, err));
        else
            add_setting(&script, name, value);
    }
    fr_session *session = NULL;
    fr_session_config config = {.trust = fr_access_trust(access), .speaks_postgres = true};
    FR_TRY(fr_session_open(client->port->agent, &config, &session, err));
    fr_pg_client_set_session(client, session);
    fr_reply reply;
    if (fr_session_run(session, &(fr_script){.text = fr_sql_str(&script), .generated = true}, NULL,
                       client->arena, &reply) != FR_OK)
        return (*err = reply.failure.error).code;
    fr_session_keep_settings(session);
    return FR_OK;
}

bool fr_pg_greet(fr_pg_client *client) {
    fr_pg_greeting greeting;
    fr_access access;
    fr_error err;
    if (!read_greeting(client, &greeting)) return false;
    if (fr_connection_check_open(client->link.watched, &err) != FR_OK)
        return refuse(client, &err, "57P03");
    if (fr_connection_check_room(client->link.watched, &err) != FR_OK)
        return refuse(client, &err, "53300");
    settle_version(client, &greeting);
    if (authenticate(client, &access, &err) != FR_OK) {
        /* A stop cuts the exchange short, and that is not a wrong password. */
        bool is_stopping = fr_connection_check_open(client->link.watched, &err) != FR_OK;
        return refuse(client, &err, is_stopping ? "57P03" : "28P01");
    }
    send_step(client, PASSED, "", 0);
    if (open_session(client, &greeting.settings, access, &err) != FR_OK)
        return refuse(client, &err, "22023");
    size_t place = fr_pg_begin_message(&client->link.out, 'K');
    fr_pg_add_int(&client->link.out, client->key, 8);
    fr_pg_end_message(&client->link.out, place);
    fr_pg_send_ready(client);
    return true;
}
