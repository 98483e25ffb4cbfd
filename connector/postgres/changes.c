/* Turning a change in the log into rows. */
#include "postgres/stream.h"

#include "core/value.h"

/* With no new value in the log, an old row may have it: a whole one, or one whose key is long. */
static const fr_pg_cell *new_cell(const fr_pg_event *event, const fr_pg_route *route,
                                  size_t column) {
    const fr_pg_cell *cell = &event->new_row.items[route->cells[column]];
    if (cell->is_unchanged && event->has_old && (event->old_is_whole || route->is_key[column]))
        return &event->old_row.items[route->cells[column]];
    return cell;
}

static fr_code add_old_key(fr_pg_stream *stream, const fr_pg_route *route, fr_batch *rows,
                           fr_error *err) {
    const fr_pg_event *event = &stream->event;
    size_t row = fr_batch_add_row(rows);
    rows->changes[row] = event->kind == FR_PG_DELETE ? FR_CHANGE_DELETE : FR_CHANGE_UPDATE_BEFORE;
    for (size_t i = 0; i < rows->schema.count; i++) {
        if (!route->is_key[i]) continue;
        fr_bytes text = event->old_row.items[route->cells[i]].text;
        FR_TRY(fr_pg_convert(&stream->converter, &rows->columns[i], row, text, err));
    }
    return FR_OK;
}

static fr_code select_row(fr_pg_stream *stream, const fr_pg_route *route, fr_error *err) {
    const fr_cdc_shard *shard = route->shard;
    const fr_schema *schema = &shard->definition->schema;
    FR_TRY(fr_pg_stream_await(stream, err));
    fr_buffer *sql = &stream->session->sql;
    fr_buffer_clear(sql);
    fr_buffer_text(sql, "SELECT ");
    fr_pg_sql_columns(sql, schema, shard->shape);
    fr_buffer_text(sql, ", xmin");
    fr_pg_sql_from(sql, shard->id, shard->shape);
    fr_buffer_text(sql, " WHERE true");
    for (size_t i = 0; i < schema->count; i++) {
        if (!route->is_key[i]) continue;
        fr_buffer_text(sql, " AND ");
        fr_pg_sql_columns(sql, &(fr_schema){&schema->columns[i], 1}, shard->shape);
        fr_buffer_text(sql, " = ");
        fr_pg_sql_literal(sql, new_cell(&stream->event, route, i)->text);
    }
    return fr_pg_run(&stream->session->control, sql->data, err);
}

/* For a row that a later transaction removes, before anything downstream can read it. */
static void put_stand_in(fr_vector *column, size_t row) {
    if (!column->type->not_null) return;
    if (column->type->kind == FR_DATA_ARRAY)
        fr_vector_begin(column, row);
    else if (fr_data_holds_bytes(column->type->kind))
        fr_vector_set_string(column, row, "0", 1);
    else
        fr_vector_set_integer(column, row, 0);
}

static void note_read_ahead(fr_pg_stream *stream, fr_cdc_shard *shard) {
    FR_EACH (noted, stream->read_ahead)
        if (*noted == shard) return;
    FR_PUSH(stream->arena, stream->read_ahead, shard);
}

/* Takes the values that the log left out from the row as it is now. If that is a later version, the
 * log will bring every change in between, as it does for a chunk. */
static fr_code fetch_unchanged(fr_pg_stream *stream, const fr_pg_route *route, fr_batch *rows,
                               size_t row, fr_error *err) {
    const fr_pg_link *link = &stream->session->control;
    FR_TRY(select_row(stream, route, err));
    bool is_gone = fr_pg_row_count(link) == 0;
    int count = (int)rows->schema.count;
    if (is_gone || fr_pg_integer(link, 0, count) != stream->xid)
        note_read_ahead(stream, route->shard);
    for (int i = 0; i < count; i++) {
        fr_vector *column = &rows->columns[i];
        if (column->states[row] != FR_VALUE_UNCHANGED) continue;
        column->states[row] = FR_VALUE_NULL;
        if (is_gone) {
            put_stand_in(column, row);
            continue;
        }
        fr_bytes text = {fr_pg_text(link, 0, i), (size_t)PQgetlength(link->result, 0, i)};
        FR_TRY(fr_pg_convert(&stream->converter, column, row, text, err));
    }
    return FR_OK;
}

static fr_code add_new_row(fr_pg_stream *stream, const fr_pg_route *route, fr_batch *rows,
                           fr_error *err) {
    const fr_pg_event *event = &stream->event;
    size_t row = fr_batch_add_row(rows);
    if (event->kind == FR_PG_UPDATE) rows->changes[row] = FR_CHANGE_UPDATE_AFTER;
    bool leaves_out = false;
    for (size_t i = 0; i < rows->schema.count; i++) {
        const fr_pg_cell *cell = new_cell(event, route, i);
        if (cell->is_unchanged && route->is_key[i]) {
            return fr_fail(err, FR_E_DATA, "Set REPLICA IDENTITY FULL, and take a new snapshot.",
                           "the log leaves out key column %s", rows->schema.columns[i].name);
        }
        if (cell->is_unchanged) rows->columns[i].states[row] = FR_VALUE_UNCHANGED;
        leaves_out |= cell->is_unchanged;
        FR_TRY(fr_pg_convert(&stream->converter, &rows->columns[i], row, cell->text, err));
    }
    /* The agent fills them in from the row that it has stored under the same key, if it has one. */
    if (!leaves_out || (!event->has_old && fr_cdc_has_every_row(route->shard))) return FR_OK;
    return fetch_unchanged(stream, route, rows, row, err);
}

fr_code fr_pg_add_change(fr_pg_stream *stream, const fr_pg_route *route, fr_error *err) {
    const fr_pg_event *event = &stream->event;
    fr_cdc_shard *shard = route->shard;
    if (route->missing)
        return fr_cdc_cannot_follow(shard, err, "has changes with no column %s", route->missing);
    if (event->kind != FR_PG_INSERT && !route->identifies) {
        return fr_cdc_cannot_follow(shard, err,
                                    "was changed while its replica identity lacked the key");
    }
    fr_batch *rows = fr_cdc_rows(shard, stream->time);
    fr_code rc = event->has_old ? add_old_key(stream, route, rows, err) : FR_OK;
    stream->converter.nulled = 0;
    if (rc == FR_OK && event->kind != FR_PG_DELETE) rc = add_new_row(stream, route, rows, err);
    fr_cdc_count_nulled(shard, stream->converter.nulled);
    return rc == FR_OK || err->retryable ? rc : fr_cdc_blame(shard, err);
}
