#include "server/pg/inserts.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 2000, MOST_BYTES = 4 << 20 };

struct fr_pg_inserts {
    fr_arena *arena;
    const char *sql;
    size_t width, bytes;
    fr_buffer together;       /* the statement, up to the end of its last row */
    const char *ending;       /* what follows the row */
    fr_parameters parameters; /* row by row */
    FR_LIST(size_t) answers;  /* where each row's starts in the output */
};

void fr_pg_inserts_drop(fr_pg_client *client) {
    fr_pg_inserts *inserts = client->inserts;
    if (!inserts) return;
    client->inserts = NULL;
    fr_buffer_free(&inserts->together);
    fr_arena_free(inserts->arena);
}

static bool run_one_by_one(fr_pg_client *client, const fr_pg_inserts *inserts) {
    fr_session_begin_batch(client->session);
    for (size_t row = 0; row < inserts->answers.count; row++) {
        fr_parameters own = {inserts->width ? inserts->parameters.items + row * inserts->width
                                            : NULL,
                             inserts->width};
        fr_reply reply;
        if (fr_pg_run(client, inserts->sql, &own, inserts->arena, &reply) == FR_OK) continue;
        client->link.out.size = inserts->answers.items[row];
        fr_pg_send_error(client, &reply.failure, inserts->sql, NULL);
        return false;
    }
    return true;
}

static bool run_together(fr_pg_client *client, fr_pg_inserts *inserts) {
    fr_reply reply;
    fr_buffer_text(&inserts->together, inserts->ending);
    fr_code rc =
        fr_pg_run(client, inserts->together.data, &inserts->parameters, inserts->arena, &reply);
    if (rc == FR_OK) {
        fr_pg_send_notices(client, &reply.results.items[0].notices);
        return true;
    }
    if (rc == FR_E_DATA && inserts->answers.count > 1) return run_one_by_one(client, inserts);
    client->link.out.size = inserts->answers.items[0];
    fr_pg_send_error(client, &reply.failure, inserts->answers.count == 1 ? inserts->sql : NULL,
                     NULL);
    return false;
}

bool fr_pg_inserts_settle(fr_pg_client *client, bool is_last) {
    if (!client->inserts) return true;
    if (!is_last) fr_session_begin_batch(client->session);
    bool ok = run_together(client, client->inserts);
    fr_pg_inserts_drop(client);
    return ok;
}

static void begin(fr_pg_client *client, const fr_pg_statement *statement) {
    fr_arena *arena = fr_arena_new();
    fr_pg_inserts *inserts = client->inserts = FR_ARENA_NEW(arena, fr_pg_inserts);
    const char *sql = fr_arena_strdup(arena, statement->sql);
    *inserts = (fr_pg_inserts){arena, sql, statement->slots.count,
                               .ending = sql + statement->row_end->end};
    fr_buffer_add(&inserts->together, sql, (size_t)statement->row_start->pos);
}

/* With its parameters numbered on from the last row's. */
static void add_row(fr_pg_inserts *inserts, const fr_pg_statement *statement) {
    int32_t copied = statement->row_start->pos;
    if (inserts->answers.count > 0) fr_buffer_char(&inserts->together, ',');
    for (const fr_token *at = statement->row_start; at < statement->row_end; at++) {
        if (at->kind != FR_TOKEN_PARAMETER) continue;
        fr_buffer_printf(&inserts->together, "%.*s$%zu", at->pos - copied, statement->sql + copied,
                         inserts->parameters.count + strtoul(at->text + 1, NULL, 10));
        copied = at->end;
    }
    fr_buffer_add(&inserts->together, statement->sql + copied,
                  (size_t)(statement->row_end->end - copied));
}

bool fr_pg_inserts_add(fr_pg_client *client, const fr_pg_statement *statement,
                       const fr_parameters *parameters) {
    fr_pg_inserts *inserts = client->inserts;
    bool fits = inserts && inserts->answers.count < MOST_ROWS &&
                inserts->width == parameters->count &&
                inserts->bytes + inserts->together.size < MOST_BYTES &&
                fr_text_equal(inserts->sql, statement->sql);
    if (!fits && !fr_pg_inserts_settle(client, false)) return false;
    if (!fits) begin(client, statement);
    inserts = client->inserts;
    add_row(inserts, statement);
    FR_EACH (each, *parameters) {
        FR_PUSH(inserts->arena, inserts->parameters,
                {each->kind, fr_arena_strdup(inserts->arena, each->text), each->date_size});
        inserts->bytes += each->text ? strlen(each->text) : 0;
    }
    FR_PUSH(inserts->arena, inserts->answers, client->link.out.size);
    fr_pg_send_tag(client, "INSERT", 1);
    return true;
}
