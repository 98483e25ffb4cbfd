#include "session/parcel.h"

#include "core/text.h"
#include "session/definition.h"
#include "store/batch_scan.h"
#include "store/watermark.h"

#include <inttypes.h>
#include <stdlib.h>

#define DELETES FR_HIDDEN_PREFIX "deletes"

/* Appends an expression of the column's type, which fails where the column may not be NULL. */
static void add_checked(fr_sql *sql, const fr_object *object, const fr_column *column,
                        const char *expression) {
    if (!column->not_null && !fr_is_key_column(object, column->name)) {
        FR_SQL(sql, "CAST(%V AS %V)", expression, column->type);
        return;
    }
    FR_SQL(sql, "coalesce(CAST(%V AS %V), error(%L))", expression, column->type,
           fr_arena_printf(sql->arena, "column %s may not be NULL", column->name));
}

static fr_sql *select_given(fr_arena *arena, const fr_parcel *parcel, const fr_batch_scan *scan) {
    fr_sql *sql = FR_SQL_NEW(arena, "SELECT ");
    FR_EACH (column, parcel->object->columns) {
        if (column->computed_sql) continue;
        if (column->default_sql) {
            FR_SQL(sql, "CASE WHEN %I THEN ",
                   fr_arena_printf(arena, FR_ABSENT_COLUMN, column->name));
            add_checked(sql, parcel->object, column, column->default_sql);
            FR_SQL(sql, " ELSE ");
        }
        FR_SQL(sql, "CAST(%I AS %V)", column->name, column->type);
        if (column->default_sql) FR_SQL(sql, " END");
        FR_SQL(sql, " AS %I, ", column->name);
    }
    FR_SQL(sql, "%I = %d AS %I FROM ", FR_BATCH_CHANGE, (int)FR_CHANGE_DELETE, DELETES);
    fr_batch_scan_sql(sql, scan);
    if (fr_parcel_needs_trial(parcel)) FR_SQL(sql, " WHERE %I IS NOT NULL", FR_RECORD_COLUMN);
    return sql;
}

/* The table's columns in order, and with `has_deletes` one more that says which rows delete. */
static fr_sql *select_whole(const fr_object *object, fr_sql *given, bool has_deletes) {
    fr_arena *arena = given->arena;
    fr_sql *names = FR_SQL_NEW(arena, "");
    FR_EACH (column, object->columns) {
        fr_sql_comma(names, (size_t)(column - object->columns.items));
        FR_SQL(names, "%I", column->name);
        if (!column->computed_sql) continue;
        fr_sql *wider = FR_SQL_NEW(arena, "SELECT *, ");
        bool spare_deletes = has_deletes && !fr_is_key_column(object, column->name);
        if (spare_deletes) FR_SQL(wider, "CASE WHEN NOT %I THEN ", DELETES);
        add_checked(wider, object, column, column->computed_sql);
        if (spare_deletes) FR_SQL(wider, " END");
        FR_SQL(wider, " AS %I FROM (%S)", column->name, given);
        given = wider;
    }
    if (has_deletes) FR_SQL(names, ", %I", DELETES);
    return FR_SQL_NEW(arena, "SELECT %S FROM (%S)", names, given);
}

fr_code fr_parcels_write(fr_conn *conn, const fr_parcel *const *parcels, size_t count,
                         fr_error *err) {
    fr_arena *arena = fr_arena_new();
    FR_LIST(const fr_batch *) batches = {0};
    bool has_deletes = false;
    for (size_t i = 0; i < count; i++) {
        has_deletes |= parcels[i]->has_deletes;
        if (parcels[i]->rows == 0) continue;
        FR_EACH (batch, parcels[i]->batches) FR_PUSH(arena, batches, *batch);
    }
    fr_code rc = FR_OK;
    if (batches.count > 0) {
        const fr_object *object = parcels[0]->object;
        fr_batch_scan *scan = fr_batch_scan_open(batches.items, batches.count);
        fr_upsert upsert = {
            .select = select_whole(object, select_given(arena, parcels[0], scan), has_deletes),
            .key = object->primary_key,
            .has_deletes = has_deletes};
        rc = fr_object_put_rows(conn, object, &upsert, err);
        fr_batch_scan_close(scan);
    }
    fr_arena_free(arena);
    return rc;
}

typedef struct trial {
    fr_parcel *parcel;
    fr_conn *conn;
    fr_batch *batch;
    fr_vector *records;
    int failures, most_failures;
} trial;

static fr_code evaluate(const trial *self, size_t from, size_t to, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_batch_scan *scan = fr_batch_scan_open(&(const fr_batch *){self->batch}, 1);
    fr_sql *given = select_given(arena, self->parcel, scan);
    FR_SQL(given, " AND %I >= %z AND %I < %z", FR_BATCH_ROW, from, FR_BATCH_ROW, to);
    const fr_sql *whole = select_whole(self->parcel->object, given, self->parcel->has_deletes);
    int64_t unused = 0;
    /* Hashing each row keeps the engine from leaving any expression out. */
    fr_code rc = fr_conn_query_int(
        self->conn,
        FR_SQL_NEW(arena, "SELECT bit_count(bit_xor(hash(*COLUMNS(*)))) FROM (%S)", whole), &unused,
        err);
    fr_batch_scan_close(scan);
    fr_arena_free(arena);
    return rc;
}

/* Halves the range until each failure is down to its row. */
static fr_code find_failures(trial *self, size_t from, size_t to, fr_error *err) {
    fr_code rc = evaluate(self, from, to, err);
    if (rc != FR_E_DATA) return rc;
    if (to - from > 1) {
        FR_TRY(find_failures(self, from, from + (to - from) / 2, err));
        return find_failures(self, from + (to - from) / 2, to, err);
    }
    fr_parcel *parcel = self->parcel;
    int64_t row = FR_VECTOR_GET(self->records, int64_t, from);
    err->sql_pos = -1;
    if (++self->failures > self->most_failures) {
        fr_error_hint(err, "No row was stored. Mend the rows, or the column's expression.");
        return fr_error_context(err, "row %" PRId64, row);
    }
    FR_PUSH(parcel->arena, parcel->rejections,
            (fr_rejection){.row = row, .reason = fr_arena_strdup(parcel->arena, err->message)});
    fr_vector_set_null(self->records, from);
    parcel->rows--;
    return FR_OK;
}

static int by_row(const void *one, const void *other) {
    int64_t difference = ((const fr_rejection *)one)->row - ((const fr_rejection *)other)->row;
    return (difference > 0) - (difference < 0);
}

fr_code fr_parcel_try(fr_parcel *parcel, bool all_or_nothing, fr_conn *conn, fr_error *err) {
    trial self = {parcel, conn, .most_failures = all_or_nothing ? 0 : FR_MOST_UNCOMPUTABLE};
    FR_EACH (batch, parcel->batches) {
        self.batch = *batch;
        self.records = self.batch->columns;
        while (!fr_text_equal(self.records->type->name, FR_RECORD_COLUMN)) self.records++;
        if (self.batch->rows > 0) FR_TRY(find_failures(&self, 0, self.batch->rows, err));
    }
    if (self.failures > 0)
        qsort(parcel->rejections.items, parcel->rejections.count, sizeof(fr_rejection), by_row);
    return FR_OK;
}
