#include "deliver/cursor.h"

#include <string.h>

#include "core/log.h"
#include "core/text.h"
#include "store/marks.h"

#define MARK_UNAPPLIED "deliver.unapplied"

fr_delivery fr_delivery_read(fr_store *store, const fr_object *job) {
    fr_arena *arena = fr_arena_new();
    fr_capture capture = {.table = job->delivered};
    fr_store_capture(store, &capture, 1, arena);
    fr_delivery delivery = {.progress = capture.progress};
    if (capture.cursors.count > 0) {
        delivery.done = capture.cursors.items[0];
        delivery.begun = capture.cursors.items[capture.cursors.count - 1];
    }
    fr_arena_free(arena);
    return delivery;
}

void fr_delivery_write(fr_conn *conn, const fr_object *job, const fr_delivery *delivery) {
    fr_cursor both[] = {delivery->done, delivery->begun};
    fr_table_set_cursors(conn, job->delivered, &(fr_cursors){both, FR_COUNT(both)}, fr_now());
    fr_table_set_progress(conn, job->delivered, delivery->progress);
}

int64_t fr_delivery_unapplied(fr_store *store, const fr_object *job) {
    fr_arena *arena = fr_arena_new();
    fr_cell mark = fr_mark_get(store, fr_table_id(job->delivered), MARK_UNAPPLIED, arena);
    int64_t rows = 0;
    if (mark.text && !fr_parse_int(mark.text, &rows)) rows = 0;
    fr_arena_free(arena);
    return rows;
}

void fr_delivery_note_unapplied(fr_conn *conn, const fr_object *job, int64_t rows,
                                const char *why) {
    if (rows == 0) return;
    fr_arena *arena = fr_arena_new();
    int64_t total = fr_delivery_unapplied(fr_conn_store(conn), job) + rows;
    const char *text = fr_arena_printf(arena, "%lld", (long long)total);
    fr_mark_put(conn, fr_table_id(job->delivered), MARK_UNAPPLIED, text, strlen(text));
    fr_log(FR_LOG_WARNING, fr_object_label(arena, job), "%lld row%s could not be taken back: %s",
           (long long)rows, rows == 1 ? "" : "s", why);
    fr_arena_free(arena);
}
