/* REPLAY DEAD LETTERS. */
#include "ingest/feeds.h"

#include "core/crash_point.h"
#include "core/text.h"
#include "ingest/commit.h"
#include "ingest/dead_letters.h"
#include "ingest/host.h"
#include "store/marks.h"

#define PAGE_LETTERS 50000
#define PAGE_BYTES (32 << 20)

enum { SEQUENCE, RECEIVED_AT, PARTITION, OFFSET, POSITION, KEY, PAYLOAD, ENVELOPE };

typedef struct replay {
    fr_source_plan plan;
    fr_conn *conn;
    fr_decoder *decoder;
    fr_load *load;
    const fr_sql *chosen; /* a relation of the letters to replay */
    fr_setting done;
    fr_rows page;
    int64_t after, newest; /* sequence numbers: the last one done, and the last to do */
    int64_t moved, left;
} replay;

static fr_code check_replayable(const fr_source_plan *plan, fr_error *err) {
    const fr_format *format = plan->options.value.format;
    if (plan->object->primary_key.count > 0) {
        return fr_fail(err, FR_E_UNSUPPORTED,
                       "SEEK back to the first of them, which reads what came later again too.",
                       "table %s has a primary key, so an old message could overwrite a newer row",
                       plan->table.name);
    }
    /* A record of any other file means nothing without its file's header. */
    if (format && (plan->source->flags & FR_SOURCE_MESSAGES || fr_text_equal(format->name, "json")))
        return FR_OK;
    return fr_fail(err, FR_E_UNSUPPORTED, "Mend them, and add them with `freshet load`.",
                   "the dead letters of table %s cannot be decoded by themselves",
                   plan->table.name);
}

/* Bounded by bytes as well as by count, since one letter may be megabytes. */
static fr_code read_page(replay *r, fr_error *err) {
    fr_arena *arena = r->load->arena;
    const fr_sql *end = FR_SQL_NEW(arena,
                                   "SELECT max(sequence) FROM (SELECT sequence, sum(size) OVER "
                                   "(ORDER BY sequence) - size AS before FROM "
                                   "(SELECT sequence, coalesce(octet_length(payload), 0) AS size "
                                   "FROM %S WHERE sequence > %D AND sequence <= %D "
                                   "ORDER BY sequence LIMIT %d)) WHERE before < %d",
                                   r->chosen, r->after, r->newest, PAGE_LETTERS, PAGE_BYTES);
    int64_t last = 0;
    FR_TRY(fr_conn_query_int(r->conn, end, &last, err));
    const fr_sql *page = FR_SQL_NEW(arena,
                                    "SELECT sequence, epoch_us(received_at), \"partition\", "
                                    "\"offset\", position, key, payload, envelope FROM %S "
                                    "WHERE sequence > %D AND sequence <= %D ORDER BY sequence",
                                    r->chosen, r->after, last);
    r->after = last;
    return fr_conn_query(r->conn, page, arena, &r->page, err);
}

static fr_bytes page_bytes(const replay *r, size_t row, size_t column) {
    fr_cell cell = fr_rows_cell(&r->page, row, column);
    return (fr_bytes){cell.text, cell.size};
}

/* A letter that stays keeps its number, its age and its position. */
static void keep_identity(const replay *r, size_t row, fr_batch *letters) {
    size_t letter = letters->rows - 1;
    fr_bytes position = page_bytes(r, row, POSITION);
    FR_VECTOR_SET(&letters->columns[FR_LETTER_SEQUENCE], int64_t, letter,
                  fr_rows_int(&r->page, row, SEQUENCE));
    FR_VECTOR_SET(&letters->columns[FR_LETTER_RECEIVED_AT], int64_t, letter,
                  fr_rows_int(&r->page, row, RECEIVED_AT));
    fr_vector_set_string(&letters->columns[FR_LETTER_POSITION], letter, position.data,
                         position.size);
}

static fr_code decode_letter(replay *r, size_t row, fr_error *err) {
    fr_load *load = r->load;
    fr_message message = {
        .key = page_bytes(r, row, KEY),
        .value = page_bytes(r, row, PAYLOAD),
        .partition = fr_rows_text(&r->page, row, PARTITION),
        .offset =
            fr_rows_text(&r->page, row, OFFSET) ? fr_rows_int(&r->page, row, OFFSET) : FR_UNKNOWN,
    };
    fr_letter_open_envelope(page_bytes(r, row, ENVELOPE), &r->plan, load->arena, &message);
    size_t originals = load->originals->rows;
    fr_code rc = fr_decode_message(r->decoder, &message, load, err);
    if (load->originals->rows > originals) keep_identity(r, row, load->originals);
    if (!fr_is_bad_message(rc)) return rc;
    size_t letter = fr_letter_add(load->dead, &r->plan, &message, &load->scratch);
    keep_identity(r, row, load->dead);
    fr_letter_explain(load->dead, letter, fr_letter_reason(err, &load->scratch), NULL);
    return FR_OK;
}

static fr_code delete_page(fr_commit *commit, fr_conn *conn, fr_error *err) {
    const replay *r = commit->context;
    fr_sql *sql = FR_SQL_NEW(r->load->arena,
                             "DELETE FROM " FR_DEAD_LETTERS
                             " WHERE table_id = %D AND sequence IN (SELECT unnest(CAST('[",
                             fr_table_id(r->plan.object->table));
    for (size_t row = 0; row < r->page.count; row++) {
        fr_sql_comma(sql, row);
        FR_SQL(sql, "%D", fr_rows_int(&r->page, row, SEQUENCE));
    }
    FR_SQL(sql, "]' AS BIGINT[])))");
    if (r->after >= r->newest) fr_mark_put_text(conn, FR_OWNER_STORE, r->done.key, r->done.value);
    int64_t deleted = 0;
    FR_TRY(fr_conn_exec(conn, sql, &deleted, err));
    if (deleted == (int64_t)r->page.count) return FR_OK;
    /* Going on would store the rows of the missing ones twice. */
    return fr_fail(err, FR_E_CONFLICT, "Try again.",
                   "something else is replaying or deleting these dead letters");
}

static fr_code replay_pages(replay *r, fr_error *err) {
    const fr_sql *newest = FR_SQL_NEW(r->load->arena, "SELECT max(sequence) FROM %S", r->chosen);
    FR_TRY(fr_conn_query_int(r->conn, newest, &r->newest, err));
    for (;; fr_load_clear(r->load)) {
        FR_TRY(read_page(r, err));
        if (r->page.count == 0) return FR_OK;
        for (size_t row = 0; row < r->page.count; row++) FR_TRY(decode_letter(r, row, err));
        fr_commit commit = {
            .load = r->load, .operation = "REPLAY", .also = delete_page, .context = r};
        FR_TRY(fr_commit_loads(r->conn, &commit, 1, err));
        FR_CRASH_POINT("replay.page_committed");
        r->moved += (int64_t)(r->page.count - r->load->dead->rows);
        r->left += (int64_t)r->load->dead->rows;
    }
}

static fr_code start_replay(replay *r, fr_ingestor *ingestor, int64_t id, const char *condition,
                            fr_arena *arena, fr_error *err) {
    fr_object *object = NULL;
    FR_TRY(fr_ingestor_find_table(ingestor, id, "REPLAY DEAD LETTERS", arena, &object, err));
    FR_TRY(fr_source_prepare(&ingestor->config, object, arena, &r->plan, err));
    FR_TRY(check_replayable(&r->plan, err));
    r->plan.value_setup.in_file = r->plan.source->flags & FR_SOURCE_FILES;
    r->chosen =
        FR_SQL_NEW(arena,
                   "(SELECT * FROM (SELECT %L AS table_name, * FROM " FR_DEAD_LETTERS
                   " WHERE table_id = %D) AS dead_letters WHERE (%V))",
                   r->plan.table.name, fr_table_id(object->table), condition ? condition : "true");
    r->load = fr_load_new(&r->plan);
    FR_TRY(fr_decoder_open(&r->plan, &r->decoder, err));
    return fr_conn_open_for(ingestor->store, object, &r->conn, err);
}

fr_code fr_ingestor_replay(fr_ingestor *ingestor, int64_t id, const char *condition,
                           fr_setting done, int64_t *moved, int64_t *left, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    replay r = {.done = done};
    fr_code rc = start_replay(&r, ingestor, id, condition, arena, err);
    if (rc == FR_OK) rc = replay_pages(&r, err);
    *moved = r.moved;
    *left = r.left;
    fr_conn_close(r.conn);
    fr_decoder_close(r.decoder);
    fr_load_free(r.load);
    fr_arena_free(arena);
    return rc;
}
