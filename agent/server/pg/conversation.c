/* A client's messages, one after another, and the simple protocol. */
#include "server/pg/batch.h"
#include "server/pg/client.h"

#include <string.h>

#define MOST_MESSAGE_BYTES ((size_t)64 << 20)
/* A snapshot keeps removed rows on the disk, so it may not be left for ever. */
#define LONGEST_IDLE_SNAPSHOT (60 * FR_MINUTE)

fr_code fr_pg_receive(fr_pg_client *client, fr_arena *arena, fr_pg_message *out, fr_error *err) {
    fr_pg_link *link = &client->link;
    char type = 0;
    fr_bytes body = {0};
    fr_connection_set_state(link->watched, FR_CONNECTION_IDLE);
    if (fr_session_holds_versions(client->session) &&
        !fr_pg_link_wait(link, LONGEST_IDLE_SNAPSHOT)) {
        fr_error_set(err, FR_E_CANCELLED, -1, "End a transaction when you have done with it.",
                     "a transaction has held its snapshot for an hour without a statement");
        fr_pg_send_fatal(client, err, "25P03");
        return err->code;
    }
    fr_pg_link_peek(link);
    fr_connection_set_state(link->watched, FR_CONNECTION_TRANSFER);
    fr_code rc = fr_pg_link_read(link, MOST_MESSAGE_BYTES, &type, &body, err);
    fr_connection_set_state(link->watched, FR_CONNECTION_WORKING);
    if (rc == FR_OK) rc = fr_pg_read_message(type, body, arena, out, err);
    if (rc == FR_E_SYNTAX)
        fr_pg_send_fatal(client, err, "08P01");
    else if (rc != FR_OK && fr_connection_check_open(link->watched, err) != FR_OK)
        fr_pg_send_fatal(client, err, "57P01");
    client->must_leave |= rc != FR_OK;
    return rc;
}

static void cancel_session(void *session) {
    fr_session_cancel(session);
}

/* Only a failure tells that such a text was meant as a date. NULL if there is none to shorten. */
static const fr_parameters *with_bare_dates(const fr_parameters *given, const fr_error *err,
                                            fr_arena *arena) {
    if (!given || err->code != FR_E_DATA || !strstr(err->message, "invalid date field"))
        return NULL;
    fr_parameters *bare = FR_ARENA_NEW(arena, fr_parameters);
    bool differs = false;
    FR_EACH (each, *given) {
        differs |= each->date_size > 0;
        FR_PUSH(arena, *bare,
                {each->kind,
                 each->date_size ? fr_arena_copy(arena, each->text, each->date_size) : each->text});
    }
    return differs ? bare : NULL;
}

fr_code fr_pg_run(fr_pg_client *client, const char *sql, const fr_parameters *parameters,
                  fr_arena *arena, fr_reply *reply) {
    fr_connection_on_abort(client->link.watched, cancel_session, client->session);
    fr_script script = {.text = sql};
    fr_code rc = fr_session_run(client->session, &script, parameters, arena, reply);
    parameters = with_bare_dates(parameters, &reply->failure.error, arena);
    if (parameters) rc = fr_session_run(client->session, &script, parameters, arena, reply);
    fr_connection_on_abort(client->link.watched, NULL, NULL);
    return rc;
}

static fr_code send_result(fr_pg_client *client, const fr_result *result, fr_error *err) {
    const fr_rows *rows = &result->rows;
    fr_pg_send_notices(client, &result->notices);
    if (rows->fields.count > 0 && !result->copy) {
        fr_pg_types types = fr_pg_types_of(&rows->fields, client->arena);
        fr_pg_send_fields(client, &rows->fields, &(fr_pg_numbers){0});
        FR_TRY(fr_pg_send_rows(client, rows, &types, 0, rows->count, &(fr_pg_numbers){0}, err));
    }
    return fr_pg_complete(client, result, rows->count, err);
}

static void answer_query(fr_pg_client *client, const char *sent) {
    const char *sql = fr_arena_strdup(client->arena, sent);
    fr_reply reply;
    fr_code rc = fr_pg_run(client, sql, NULL, client->arena, &reply);
    FR_EACH (result, reply.results) {
        fr_failure failure = {0};
        if (send_result(client, result, &failure.error) == FR_OK) continue;
        fr_pg_send_error(client, &failure, NULL, NULL);
        return;
    }
    if (rc != FR_OK)
        fr_pg_send_error(client, &reply.failure, sql, NULL);
    else if (reply.results.count == 0)
        fr_pg_add_empty_message(&client->link.out, 'I');
}

static void end_exchange(fr_pg_client *client) {
    fr_failure failure = {0};
    if (client->must_leave) return;
    if (fr_session_end_batch(client->session, &failure.error) != FR_OK)
        fr_pg_send_error(client, &failure, NULL, NULL);
    if (fr_session_transaction_state(client->session) == FR_TRANSACTION_NONE)
        fr_pg_close_portals(client);
    client->skips_until_sync = false;
    fr_pg_send_ready(client);
}

static void refuse_function_call(fr_pg_client *client) {
    fr_failure failure = {0};
    fr_error_set(&failure.error, FR_E_UNSUPPORTED, -1, "Use bytea in place of large objects.",
                 "calling a function by its OID is not supported");
    fr_pg_send_error(client, &failure, NULL, NULL);
}

static void take(fr_pg_client *client, const fr_pg_message *message) {
    char type = message->type;
    client->must_leave = type == 'X';
    /* What is left of a COPY that has failed is dropped. */
    if (client->must_leave || strchr("cdfp", type)) return;
    if (strchr("FHQS", type) && !fr_pg_batch_settle(client, type == 'S'))
        client->skips_until_sync = true;
    if (type == 'H') fr_pg_send_now(client);
    if (type == 'H' || (client->skips_until_sync && type != 'S')) return;
    if (type == 'Q') answer_query(client, message->text);
    if (type == 'F') refuse_function_call(client);
    if (strchr("FQS", type))
        end_exchange(client);
    else
        client->skips_until_sync = !fr_pg_step(client, message);
}

void fr_pg_converse(fr_pg_client *client) {
    while (!client->must_leave && !client->link.is_broken) {
        fr_pg_message message = {0};
        fr_arena_reset(client->arena);
        if (fr_pg_receive(client, client->arena, &message, &(fr_error){0}) == FR_OK)
            take(client, &message);
    }
    fr_pg_batch_drop(client);
    fr_pg_close_portals(client);
    fr_pg_forget(client, "");
}
