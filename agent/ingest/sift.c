#include "ingest/sift.h"

#include <stdlib.h>

/* The engine says why only for one row at a time, at about a millisecond each. */
#define MOST_EXPLAINED 500

typedef struct sifter {
    fr_conn *conn;
    fr_load *load;
    fr_arena *arena;
    fr_batch *part;       /* some of the load's rows */
    size_t index;         /* of the computed column being tried */
    const char **reasons; /* for each row */
    size_t found;
} sifter;

static const fr_column *tried_column(const sifter *s) {
    return s->load->plan->computed.items[s->index];
}

static void take_part(sifter *s, size_t first, size_t count) {
    fr_batch_clear(s->part);
    for (size_t i = 0; i < count; i++) fr_batch_copy_row(s->part, s->load->rows, first + i);
}

/* The hash keeps the engine from skipping a value that it knows is not NULL. */
static fr_code evaluate(sifter *s, const fr_batch *batch, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_batch_scan *scan = fr_batch_scan_open(&batch, 1);
    fr_sql *sql = FR_SQL_NEW(arena, "SELECT max(hash(%I)) FROM ", tried_column(s)->name);
    fr_source_plan_sql(sql, s->load->plan, scan, s->index + 1);
    fr_code rc = fr_conn_exec(s->conn, sql, NULL, err);
    fr_batch_scan_close(scan);
    fr_arena_free(arena);
    return rc;
}

static void blame(sifter *s, size_t row, const char *why) {
    s->reasons[row] =
        fr_arena_printf(s->arena, "computed column %s: %s", tried_column(s)->name, why);
    s->found++;
}

static fr_code bisect(sifter *s, size_t first, size_t count, fr_error *err) {
    take_part(s, first, count);
    fr_code rc = evaluate(s, s->part, err);
    if (rc != FR_E_DATA) return rc;
    if (count == 1) {
        blame(s, first, err->message);
        return FR_OK;
    }
    FR_TRY(bisect(s, first, count / 2, err));
    return bisect(s, first + count / 2, count - count / 2, err);
}

/* Finds every failing row in one query, unless TRY refuses the expression, as it does a volatile
 * one. */
static fr_code find_by_try(sifter *s, fr_rows *failing, fr_error *err) {
    const fr_source_plan *plan = s->load->plan;
    bool needs_value = fr_source_plan_forbids_null(plan, tried_column(s));
    fr_batch_scan *scan = fr_batch_scan_open(&(const fr_batch *){s->load->rows}, 1);
    fr_sql *sql = FR_SQL_NEW(s->arena, "SELECT %I FROM ", FR_BATCH_ROW);
    fr_source_plan_sql(sql, plan, scan, s->index);
    FR_SQL(sql, " WHERE TRY(%V(", needs_value ? "" : "hash");
    fr_source_plan_sql_value(sql, plan, tried_column(s));
    FR_SQL(sql, ")) IS NULL AND NOT (");
    fr_source_plan_sql_goes(sql, plan);
    FR_SQL(sql, ")");
    fr_code rc = fr_conn_query(s->conn, sql, s->arena, failing, err);
    fr_batch_scan_close(scan);
    return rc;
}

static fr_code find_failures(sifter *s, fr_error *err) {
    fr_rows failing = {0};
    if (find_by_try(s, &failing, err) != FR_OK || failing.count == 0) {
        return bisect(s, 0, s->load->rows->rows, err);
    }
    for (size_t i = 0; i < failing.count; i++) {
        size_t row = (size_t)fr_rows_int(&failing, i, 0);
        if (i < MOST_EXPLAINED) {
            FR_TRY(bisect(s, row, 1, err));
        } else {
            blame(s, row, "it cannot be computed for this message");
        }
    }
    return FR_OK;
}

/* A row from a file or a generator has no bytes of its own, so its letter gets it as JSON. */
static fr_code describe_rows(sifter *s, fr_error *err) {
    fr_load *load = s->load;
    fr_vector *payloads = &load->originals->columns[FR_LETTER_PAYLOAD];
    fr_indexes originals = {0};
    fr_batch_clear(s->part);
    for (size_t row = 0; row < load->rows->rows; row++) {
        size_t original = load->sources[row].original;
        if (!s->reasons[row] || payloads->states[original] == FR_VALUE_SET) continue;
        fr_batch_copy_row(s->part, load->rows, row);
        FR_PUSH(s->arena, originals, original);
    }
    if (originals.count == 0) return FR_OK;
    fr_batch_scan *scan = fr_batch_scan_open(&(const fr_batch *){s->part}, 1);
    fr_sql *sql = FR_SQL_NEW(s->arena, "SELECT json_object(");
    for (size_t i = 0; i < load->plan->table.schema.count; i++) {
        const char *name = load->plan->schema.columns[i].name;
        fr_sql_comma(sql, i);
        FR_SQL(sql, "%L, %I", name, name);
    }
    FR_SQL(sql, ") FROM ");
    fr_batch_scan_sql(sql, scan);
    FR_SQL(sql, " ORDER BY %I", FR_BATCH_ROW);
    fr_rows texts = {0};
    fr_code rc = fr_conn_query(s->conn, sql, s->arena, &texts, err);
    for (size_t i = 0; rc == FR_OK && i < texts.count; i++) {
        fr_cell text = fr_rows_cell(&texts, i, 0);
        fr_vector_set_string(payloads, originals.items[i], text.text, text.size);
    }
    fr_batch_scan_close(scan);
    return rc;
}

static fr_code sift_column(sifter *s, fr_error *err) {
    fr_code rc = evaluate(s, s->load->rows, err);
    if (rc != FR_E_DATA) return rc;
    /* What fails with no rows at all is the definition's fault, not a message's. */
    take_part(s, 0, 0);
    FR_TRY(evaluate(s, s->part, err));
    s->reasons = fr_arena_alloc(s->arena, s->load->rows->rows, sizeof *s->reasons);
    s->found = 0;
    FR_TRY(find_failures(s, err));
    if (!(s->load->plan->source->flags & FR_SOURCE_MESSAGES)) FR_TRY(describe_rows(s, err));
    if (s->found > 0) fr_load_turn_down(s->load, s->reasons);
    return FR_OK;
}

fr_code fr_load_sift(fr_conn *conn, fr_load *load, fr_error *err) {
    sifter s = {.conn = conn,
                .load = load,
                .arena = fr_arena_new(),
                .part = fr_batch_new(&load->plan->schema)};
    fr_code rc = FR_OK;
    for (; rc == FR_OK && s.index < load->plan->computed.count && load->rows->rows > 0; s.index++) {
        rc = sift_column(&s, err);
    }
    fr_batch_free(s.part);
    fr_arena_free(s.arena);
    return rc;
}
