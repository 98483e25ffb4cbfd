#include "server/pg/batch_sql.h"

#include <stdlib.h>

/* The tokens from `first` to `last`, as run number `row` has them. */
static void add_tokens(fr_buffer *out, const fr_pg_statement *statement, const fr_token *first,
                       const fr_token *last, size_t row) {
    int32_t copied = first->pos;
    for (const fr_token *at = first; at <= last; at++) {
        if (at->kind != FR_TOKEN_PARAMETER) continue;
        fr_buffer_printf(out, "%.*s$%zu", at->pos - copied, statement->sql + copied,
                         row * statement->slots.count + strtoul(at->text + 1, NULL, 10));
        copied = at->end;
    }
    fr_buffer_add(out, statement->sql + copied, (size_t)(last->end - copied));
}

void fr_pg_inserts_sql(fr_buffer *out, const fr_pg_statement *statement, size_t rows) {
    fr_buffer_add(out, statement->sql, (size_t)statement->row_start->pos);
    for (size_t row = 0; row < rows; row++) {
        if (row > 0) fr_buffer_char(out, ',');
        add_tokens(out, statement, statement->row_start, statement->row_end, row);
    }
    fr_buffer_text(out, statement->sql + statement->row_end->end);
}

static void add_first_match(fr_buffer *out, const fr_pg_statement *statement, size_t rows) {
    fr_buffer_text(out, "CASE");
    for (size_t row = 0; row < rows; row++) {
        fr_buffer_text(out, " WHEN ");
        add_tokens(out, statement, statement->where + 1, statement->where_end, row);
        fr_buffer_printf(out, " THEN %zu", row);
    }
    fr_buffer_text(out, " END");
}

/* FROM the table WHERE each column has one of its values, which the engine can prune by. */
static void add_candidates(fr_buffer *out, const fr_pg_statement *statement, size_t rows) {
    add_tokens(out, statement, statement->tokens.items + 1, statement->where - 1, 0);
    for (const fr_token *at = statement->where; at < statement->where_end; at += 4) {
        fr_buffer_char(out, ' ');
        add_tokens(out, statement, at, at + 1, 0);
        for (size_t row = 0; row < rows; row++) {
            fr_buffer_text(out, row == 0 ? " IN (" : ", ");
            add_tokens(out, statement, at + 3, at + 3, row);
        }
        fr_buffer_char(out, ')');
    }
}

void fr_pg_deletes_sql(fr_buffer *out, const fr_pg_statement *statement, size_t rows) {
    fr_buffer_text(out, "DELETE ");
    add_candidates(out, statement, rows);
    if (statement->where + 3 == statement->where_end) return;
    fr_buffer_text(out, " AND ");
    add_first_match(out, statement, rows);
    fr_buffer_text(out, " IS NOT NULL");
}

void fr_pg_tally_sql(fr_buffer *out, const fr_pg_statement *statement, size_t rows) {
    fr_buffer_text(out, "SELECT ");
    add_first_match(out, statement, rows);
    fr_buffer_text(out, ", count(*) ");
    add_candidates(out, statement, rows);
    fr_buffer_text(out, " GROUP BY 1");
}
