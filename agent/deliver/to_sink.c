/* Before a range is sent, its end is stored as `begun`. So whatever cursor the sink reports after a
 * crash lies between `done` and `begun`, and any other is not of this history. */
#include "deliver/to_sink.h"

#include <stdlib.h>
#include <string.h>

#include "connect/sink_writer.h"
#include "core/crash_point.h"
#include "core/text.h"
#include "deliver/pages.h"
#include "store/marks.h"

/* The last cursor that the sink completed. `done` may be further, past ranges with no rows. */
#define MARK_COMPLETED "deliver.completed"
#define TICK FR_SECOND

typedef struct cursor_text {
    char text[FR_CURSOR_SIZE];
} cursor_text;

struct fr_outlet {
    fr_conn *conn;
    fr_arena *arena;
    const fr_object *job;
    fr_sink_plan plan;
    fr_sink_writer *writer;
    fr_batch *batch;
    fr_columns columns;

    fr_delivery delivery;
    cursor_text completed, last_sent; /* "" for none */
    fr_cursor sent;
    fr_progress sent_progress;
    fr_micros last_tick;
    bool is_unsaved; /* `delivery` or `completed` is ahead of what is stored */
};

/* The result table's id stands for its history, since a rebuilt one has another. The store's
 * history is only there so that no cursor after a restore equals one from before, as a sink's key.
 */
static cursor_text text_of(const fr_outlet *outlet, fr_cursor cursor) {
    cursor_text out;
    fr_arena *arena = fr_arena_new();
    fr_text_copy(
        out.text, sizeof out.text,
        fr_sql_str(FR_SQL_NEW(arena, "%D-%D-%D-%D-%D", fr_table_id(cursor.input),
                              cursor.point.version, cursor.point.added, cursor.point.removed,
                              fr_store_history(fr_conn_store(outlet->conn)))));
    fr_arena_free(arena);
    return out;
}

static bool read_cursor(const fr_delivery *delivery, const char *text, fr_cursor *out) {
    int64_t numbers[5];
    for (size_t i = 0; i < FR_COUNT(numbers); i++) {
        char *end = NULL;
        numbers[i] = strtoll(text, &end, 10);
        if (end == text || *end != (i + 1 < FR_COUNT(numbers) ? '-' : '\0')) return false;
        text = end + (*end != '\0');
    }
    fr_cursor done = delivery->done, begun = delivery->begun;
    *out = (fr_cursor){begun.input, {numbers[1], numbers[2], numbers[3]}};
    return numbers[0] == fr_table_id(begun.input) && numbers[1] <= begun.point.version &&
           (done.input != begun.input || numbers[1] >= done.point.version);
}

static fr_code store_delivery(fr_outlet *outlet, fr_error *err) {
    FR_TRY(fr_conn_begin_write(outlet->conn, &outlet->job->delivered, 1, "JOB", err));
    const char *text = outlet->completed.text;
    if (*text)
        fr_mark_put(outlet->conn, fr_table_id(outlet->job->delivered), MARK_COMPLETED, text,
                    strlen(text));
    fr_delivery_write(outlet->conn, outlet->job, &outlet->delivery);
    FR_TRY(fr_conn_finish(outlet->conn, FR_OK, err));
    outlet->is_unsaved = false;
    return FR_OK;
}

/* It is stored with the start of the next range, or at the next tick. A crash before then loses
 * nothing: the sink knows its cursor, or else delivers at least once. */
static void publish_delivery(fr_outlet *outlet, bool has_moved) {
    outlet->is_unsaved |= has_moved;
    fr_table_set_progress(outlet->conn, outlet->job->delivered, outlet->delivery.progress);
}

static bool is_all_completed(const fr_outlet *outlet) {
    return fr_text_equal(outlet->completed.text, outlet->last_sent.text);
}

static fr_code note_completed(fr_outlet *outlet, fr_error *err) {
    const char *text = fr_sink_writer_completed(outlet->writer);
    if (!text || fr_text_equal(text, outlet->completed.text)) return FR_OK;
    if (!read_cursor(&outlet->delivery, text, &outlet->delivery.done))
        return fr_fail(err, FR_E_GAP, NULL,
                       "the sink has changes up to a point (%s) that this data directory never "
                       "sent, as happens when it is restored or copied",
                       text);
    FR_CRASH_POINT("delivery.completed");
    fr_text_copy(outlet->completed.text, sizeof outlet->completed.text, text);
    if (is_all_completed(outlet)) {
        outlet->delivery.done = outlet->delivery.begun = outlet->sent;
        outlet->delivery.progress = outlet->sent_progress;
    }
    publish_delivery(outlet, true);
    return FR_OK;
}

static fr_code open_writer(fr_outlet *outlet, const atomic_bool *stopping, fr_error *err) {
    const fr_object *job = outlet->job;
    fr_store *store = fr_conn_store(outlet->conn);
    outlet->delivery = fr_delivery_read(store, job);
    if (!outlet->delivery.done.input) { /* from here on, its changes are held */
        outlet->delivery.done = outlet->delivery.begun = (fr_cursor){job->table};
        FR_TRY(store_delivery(outlet, err));
    }
    const char *known =
        fr_mark_get(store, fr_table_id(job->delivered), MARK_COMPLETED, outlet->arena).text;
    if (known) fr_text_copy(outlet->completed.text, sizeof outlet->completed.text, known);
    fr_sink_opening opening = {.plan = &outlet->plan,
                               .writer = fr_settings_get(&job->properties, FR_JOB_WRITER),
                               .completed = known,
                               .once = fr_object_has(job, FR_JOB_ONCE),
                               .data_directory = fr_store_directory(store),
                               .stopping = stopping};
    FR_TRY(fr_sink_writer_open(&opening, &outlet->writer, err));
    FR_TRY(note_completed(outlet, err));
    if (outlet->is_unsaved) FR_TRY(store_delivery(outlet, err));
    outlet->last_sent = outlet->completed;
    outlet->sent = outlet->delivery.done;
    outlet->sent_progress = outlet->delivery.progress;
    return FR_OK;
}

static fr_code read_page(fr_outlet *outlet, const fr_delta_request *request, const fr_pages *pages,
                         int64_t page, fr_error *err) {
    fr_batch_clear(outlet->batch);
    if (page < pages->count) FR_TRY(fr_pages_read(pages, page, outlet->batch, err));
    return fr_delta_check_held(request, err);
}

/* The first has been read. */
static fr_code write_pages(fr_outlet *outlet, const fr_delta_request *request,
                           const fr_pages *pages, fr_error *err) {
    for (int64_t page = 0; page < pages->count; page++) {
        if (outlet->batch->rows > 0)
            FR_TRY(fr_sink_writer_write(outlet->writer, outlet->batch, err));
        if (page + 1 < pages->count) FR_TRY(read_page(outlet, request, pages, page + 1, err));
    }
    fr_batch_clear(outlet->batch);
    return FR_OK;
}

/* A sink of files waits for the watermark to close a partition, though no row may come with it. */
static bool awaits_watermark(const fr_outlet *outlet, fr_progress progress) {
    return (outlet->plan.sink->flags & FR_SINK_FILES) && *outlet->last_sent.text &&
           progress.watermark > outlet->sent_progress.watermark;
}

/* Moves on past a range that has nothing for the sink. */
static void pass_over(fr_outlet *outlet, fr_cursor to, fr_progress progress) {
    bool moved = !fr_cursor_equal(outlet->sent, to);
    outlet->sent = to;
    outlet->sent_progress = progress;
    if (!is_all_completed(outlet)) return;
    outlet->delivery = (fr_delivery){to, to, progress};
    publish_delivery(outlet, moved);
}

static fr_code send_range(fr_outlet *outlet, fr_cursor to, fr_progress progress, fr_arena *arena,
                          fr_error *err) {
    const fr_sink_plan *plan = &outlet->plan;
    /* A consumer of changes with no key must be able to match each removal with a row that it got,
     * so it is told when an aggregate shrinks. */
    bool follows_expiry = fr_object_has(outlet->job, FR_JOB_UPDATES) &&
                          plan->input == FR_SINK_CHANGES && plan->object->primary_key.count == 0;
    fr_delta_request request = {fr_conn_store(outlet->conn),
                                outlet->job,
                                outlet->columns,
                                outlet->sent,
                                to,
                                !follows_expiry};
    fr_pages pages = {outlet->conn, fr_delta_make(&request, arena), plan->input,
                      plan->object->primary_key};
    if (!fr_cursor_equal(outlet->sent, to)) {
        FR_TRY(fr_pages_cut(&pages, err));
        FR_TRY(read_page(outlet, &request, &pages, 0, err));
    }
    bool is_new = !fr_cursor_equal(outlet->delivery.begun, to);
    if (is_new)
        fr_delivery_note_unapplied(outlet->conn, outlet->job, pages.unsent_removals,
                                   "its sink takes only appends");
    if (pages.count <= 1 && outlet->batch->rows == 0 && !awaits_watermark(outlet, progress)) {
        pass_over(outlet, to, progress);
        return pages.unsent_removals > 0 ? store_delivery(outlet, err) : FR_OK;
    }

    if (is_new || outlet->is_unsaved) {
        outlet->delivery.begun = to;
        FR_TRY(store_delivery(outlet, err));
    }
    FR_CRASH_POINT("delivery.begun");
    cursor_text end = text_of(outlet, to);
    fr_sink_range range = {*outlet->last_sent.text ? outlet->last_sent.text : NULL, end.text,
                           progress.watermark == FR_NO_TIME ? FR_UNKNOWN : progress.watermark};
    FR_TRY(fr_sink_writer_begin(outlet->writer, &range, err));
    FR_TRY(write_pages(outlet, &request, &pages, err));
    FR_CRASH_POINT("delivery.written");
    FR_TRY(fr_sink_writer_end(outlet->writer, err));
    outlet->last_sent = end;
    outlet->sent = to;
    outlet->sent_progress = progress;
    return note_completed(outlet, err);
}

static fr_code tick(fr_outlet *outlet, bool flush, fr_error *err) {
    if (!flush && fr_monotonic() - outlet->last_tick < TICK) return FR_OK;
    outlet->last_tick = fr_monotonic();
    fr_code rc = fr_sink_writer_tick(outlet->writer, flush, err);
    if (rc == FR_OK) rc = note_completed(outlet, err);
    return rc == FR_OK && outlet->is_unsaved ? store_delivery(outlet, err) : rc;
}

fr_code fr_outlet_flush(fr_outlet *outlet, fr_error *err) {
    return tick(outlet, true, err);
}

static fr_code send_new(fr_outlet *outlet, bool flush, fr_arena *arena, fr_error *err) {
    bool repeats = outlet->plan.sink->flags & FR_SINK_SAME_RANGES;
    if (repeats && is_all_completed(outlet) &&
        !fr_cursor_equal(outlet->delivery.begun, outlet->sent)) {
        FR_TRY(send_range(outlet, outlet->delivery.begun, outlet->sent_progress, arena, err));
        FR_TRY(fr_outlet_flush(outlet, err));
    }
    fr_capture result = {.table = outlet->job->table};
    fr_store_capture(fr_conn_store(outlet->conn), &result, 1, arena);
    if (fr_object_has(outlet->job, FR_JOB_ONCE))
        result.progress = (fr_progress){fr_now(), INT64_MAX};
    if (!result.progress.snapshotting)
        FR_TRY(send_range(outlet, (fr_cursor){result.table, result.point}, result.progress, arena,
                          err));
    /* Only one range may be open if it must come again as it was, or if it starts a history. */
    bool is_due = repeats || result.progress.watermark == INT64_MAX ||
                  outlet->delivery.done.input != outlet->sent.input;
    return tick(outlet, flush || (is_due && !is_all_completed(outlet)), err);
}

static fr_code explained(const fr_outlet *outlet, fr_code rc, fr_error *err) {
    return rc == FR_E_GAP ? fr_job_offer_resync(outlet->job, err) : rc;
}

fr_code fr_outlet_send(fr_outlet *outlet, bool flush, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_code rc = send_new(outlet, flush, arena, err);
    fr_arena_free(arena);
    return explained(outlet, rc, err);
}

fr_code fr_outlet_open(fr_conn *conn, const fr_object *job, const fr_object *sink,
                       const atomic_bool *stopping, fr_outlet **out, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_outlet *outlet = FR_ARENA_NEW(arena, fr_outlet);
    *outlet = (fr_outlet){.conn = conn, .arena = arena, .job = job};
    fr_code rc = fr_sink_plan_make(sink, arena, &outlet->plan, &(fr_validation){0}, err);
    if (rc == FR_OK) rc = fr_conn_use(conn, NULL, job->time_zone, err);
    if (rc == FR_OK) {
        outlet->batch = fr_batch_new(&outlet->plan.schema);
        FR_EACH (column, sink->columns)
            if (!column->computed_sql && !column->is_virtual)
                FR_PUSH(arena, outlet->columns, *column);
        rc = explained(outlet, open_writer(outlet, stopping, err), err);
    }
    if (rc != FR_OK) fr_outlet_close(outlet);
    *out = rc == FR_OK ? outlet : NULL;
    return rc;
}

void fr_outlet_forget(fr_outlet *outlet) {
    fr_sink_writer_forget(outlet->writer);
}

void fr_outlet_close(fr_outlet *outlet) {
    if (!outlet) return;
    /* If this fails too, the last range may be sent again. */
    if (outlet->is_unsaved) (void)store_delivery(outlet, &(fr_error){0});
    fr_sink_writer_close(outlet->writer);
    fr_batch_free(outlet->batch);
    fr_arena_free(outlet->arena);
}
