#include "server/pg/batch.h"

#include "core/text.h"
#include "server/pg/batch_sql.h"

#include <string.h>

/* A DELETE tries each row that may be meant against each of its keys, so it takes fewer. */
enum { MOST_INSERTS = 2000, MOST_DELETES = 250, MOST_BYTES = 4 << 20 };

struct fr_pg_batch {
    fr_arena *arena;
    fr_pg_statement statement;
    size_t bytes;
    fr_parameters parameters; /* row by row */
    FR_LIST(size_t) answers;  /* where each row's belongs in the output */
};

/* What became of a batch. */
typedef struct outcome {
    int64_t *counts; /* for each row */
    size_t done;     /* rows; if not all, `reply` has the failure */
    bool is_own;     /* the failure is that of the next row's own statement */
    fr_reply reply;
} outcome;

void fr_pg_batch_drop(fr_pg_client *client) {
    if (client->batch) fr_arena_free(client->batch->arena);
    client->batch = NULL;
}

static void run_one_by_one(fr_pg_client *client, const fr_pg_batch *batch, outcome *out) {
    if (batch->answers.count > 1) fr_session_begin_batch(client->session);
    for (out->is_own = true; out->done < batch->answers.count; out->done++) {
        size_t width = batch->statement.slots.count;
        fr_parameters own = {width ? batch->parameters.items + out->done * width : NULL, width};
        if (fr_pg_run(client, batch->statement.sql, &own, batch->arena, &out->reply) != FR_OK)
            return;
        out->counts[out->done] = batch->statement.where ? out->reply.results.items[0].changed : 1;
    }
}

static fr_code run_together(fr_pg_client *client, const fr_pg_batch *batch, fr_pg_batch_sql *write,
                            outcome *out) {
    fr_buffer sql = {0};
    write(&sql, &batch->statement, batch->answers.count);
    fr_code rc = fr_pg_run(client, fr_arena_strdup(batch->arena, sql.data), &batch->parameters,
                           batch->arena, &out->reply);
    fr_buffer_free(&sql);
    return rc;
}

static void run_inserts(fr_pg_client *client, const fr_pg_batch *batch, outcome *out) {
    fr_code rc = run_together(client, batch, fr_pg_inserts_sql, out);
    if (rc == FR_E_DATA) run_one_by_one(client, batch, out);
    while (rc == FR_OK && out->done < batch->answers.count) out->counts[out->done++] = 1;
}

/* Each DELETE is answered with its own count, so the rows are counted first. */
static void run_deletes(fr_pg_client *client, const fr_pg_batch *batch, outcome *out) {
    int64_t total = 0;
    fr_session_begin_batch(client->session);
    fr_code rc = run_together(client, batch, fr_pg_tally_sql, out);
    const fr_rows *tally = rc == FR_OK ? &out->reply.results.items[0].rows : &(fr_rows){0};
    for (size_t i = 0; i < tally->count; i++)
        if (fr_rows_text(tally, i, 0))
            total += out->counts[fr_rows_int(tally, i, 0)] = fr_rows_int(tally, i, 1);
    if (rc == FR_OK) rc = run_together(client, batch, fr_pg_deletes_sql, out);
    if (rc != FR_OK && rc != FR_E_CANCELLED) run_one_by_one(client, batch, out);
    if (rc != FR_OK) return;
    /* Outside a transaction, as on a table with a WATERMARK, the rows have gone for good. */
    if (out->reply.results.items[0].changed == total ||
        fr_session_transaction_state(client->session) == FR_TRANSACTION_NONE)
        out->done = batch->answers.count;
    else
        fr_error_set(&out->reply.failure.error, FR_E_CONFLICT, -1, "Run the batch again.",
                     "another writer has changed rows that this batch deletes");
}

/* Puts each row's answer among the messages that were held back. */
static void answer(fr_pg_client *client, const fr_pg_batch *batch, const outcome *out) {
    fr_buffer *output = &client->link.out, held = *output;
    size_t copied = 0;
    *output = (fr_buffer){0};
    for (size_t row = 0; row <= out->done; row++) {
        size_t place = row < batch->answers.count ? batch->answers.items[row] : held.size;
        fr_buffer_add(output, fr_buffer_str(&held) + copied, place - copied);
        copied = place;
        if (row < out->done)
            fr_pg_send_tag(client, batch->statement.where ? "DELETE" : "INSERT", out->counts[row]);
    }
    fr_buffer_free(&held);
    if (out->done == batch->answers.count)
        fr_pg_send_notices(client, &out->reply.results.items[0].notices);
    else
        fr_pg_send_error(client, &out->reply.failure, out->is_own ? batch->statement.sql : NULL,
                         NULL);
}

bool fr_pg_batch_settle(fr_pg_client *client, bool is_last) {
    const fr_pg_batch *batch = client->batch;
    if (!batch) return true;
    if (!is_last) fr_session_begin_batch(client->session);
    outcome out = {fr_arena_alloc(batch->arena, batch->answers.count, sizeof(int64_t))};
    if (batch->answers.count == 1)
        run_one_by_one(client, batch, &out);
    else if (batch->statement.where)
        run_deletes(client, batch, &out);
    else
        run_inserts(client, batch, &out);
    answer(client, batch, &out);
    bool ok = out.done == batch->answers.count;
    fr_pg_batch_drop(client);
    return ok;
}

/* In another dialect, IN may compare in another way than = does. */
bool fr_pg_batch_takes(const fr_pg_client *client, const fr_pg_statement *statement) {
    return statement->row_start ||
           (statement->where && !fr_session_get_config(client->session).dialect);
}

static fr_pg_batch *begin(const fr_pg_statement *statement) {
    fr_arena *arena = fr_arena_new();
    fr_pg_batch *batch = FR_ARENA_NEW(arena, fr_pg_batch);
    *batch = (fr_pg_batch){arena, fr_pg_statement_copy(statement, arena)};
    return batch;
}

bool fr_pg_batch_add(fr_pg_client *client, const fr_pg_statement *statement,
                     const fr_parameters *parameters) {
    fr_pg_batch *batch = client->batch;
    bool fits = batch && batch->answers.count < (statement->where ? MOST_DELETES : MOST_INSERTS) &&
                batch->statement.slots.count == parameters->count && batch->bytes < MOST_BYTES &&
                fr_text_equal(batch->statement.sql, statement->sql);
    if (!fits && !fr_pg_batch_settle(client, false)) return false;
    if (!fits) batch = client->batch = begin(statement);
    batch->bytes += strlen(statement->sql);
    FR_EACH (each, *parameters) {
        FR_PUSH(batch->arena, batch->parameters,
                {each->kind, fr_arena_strdup(batch->arena, each->text), each->date_size});
        batch->bytes += each->text ? strlen(each->text) : 0;
    }
    FR_PUSH(batch->arena, batch->answers, client->link.out.size);
    return true;
}
