#include "ingest/commit.h"

#include <stdlib.h>

#include "ingest/dead_letters.h"
#include "ingest/origins.h"
#include "ingest/renewal.h"
#include "ingest/sift.h"
#include "ingest/unchanged.h"
#include "store/watermark.h"

fr_code fr_conn_open_for(fr_store *store, const fr_object *object, fr_conn **out, fr_error *err) {
    FR_TRY(fr_conn_open(store, out, err));
    fr_code rc = fr_conn_use(*out, object->search_schema, object->time_zone, err);
    if (rc == FR_OK) return FR_OK;
    fr_conn_close(*out);
    *out = NULL;
    return rc;
}

/* One table's part of a transaction. */
typedef struct part {
    fr_filled_rows filled;
    fr_sql rows;      /* with FR_ROW_WATERMARK, once there are stamps */
    fr_batch *stamps; /* one for each row, or NULL */
    fr_batch_scan *stamp_scan;
} part;

static void add_stamps(const fr_load *load, const fr_micros *stamps, part *out) {
    static const fr_data_type column = {FR_ROW_WATERMARK, FR_DATA_INT64};
    out->stamps = fr_batch_new(&(fr_schema){&column, 1});
    for (size_t row = 0; row < load->rows->rows; row++) {
        fr_batch_add_row(out->stamps);
        if (stamps[row] != FR_NO_TIME)
            FR_VECTOR_SET(out->stamps->columns, int64_t, row, stamps[row]);
    }
    out->stamp_scan = fr_batch_scan_open(&(const fr_batch *){out->stamps}, 1);
    /* Only two bare scans are joined as they stream. Otherwise DuckDB copies the rows twice more,
     * and cuts them into row groups that a checkpoint has to write again. */
    fr_sql *joined = FR_SQL_NEW(load->arena, "(SELECT given.*, " FR_ROW_WATERMARK " FROM ");
    fr_batch_scan_sql(joined, out->filled.row_scan);
    FR_SQL(joined, " AS given POSITIONAL JOIN ");
    fr_batch_scan_sql(joined, out->stamp_scan);
    FR_SQL(joined, ")");
    out->rows = fr_sql_start(load->arena);
    fr_source_plan_sql_over(&out->rows, load->plan, joined, load->plan->computed.count);
}

static fr_code move_watermark(fr_conn *conn, const fr_commit *commit, part *out, fr_error *err) {
    const fr_load *load = commit->load;
    const fr_object *object = load->plan->object;
    size_t count = load->rows->rows;
    fr_micros *marks = fr_alloc(count + 1, sizeof *marks);
    fr_code rc = fr_watermarks_vouched(conn, object, &out->rows, marks, count, err);
    if (rc == FR_OK) {
        fr_source_time *after = commit->time_after;
        *after = fr_source_time_after(commit->time_before, load, marks, commit->time_arena);
        rc = fr_watermark_zone_offset(conn, object, after->watermark, &after->zone_offset, err);
        /* A key's row is replaced and not added to, so none is late. */
        if (object->primary_key.count == 0) add_stamps(load, marks, out);
    }
    free(marks);
    return rc;
}

static fr_code add_rows(fr_conn *conn, const fr_load *load, const part *given, fr_error *err) {
    const fr_source_plan *plan = load->plan;
    fr_table *table = plan->object->table;
    const fr_fields *columns = &fr_table_get_spec(table)->columns;
    fr_sql *select = FR_SQL_NEW(load->arena, "SELECT ");
    for (size_t i = 0; i < columns->count; i++) {
        fr_sql_comma(select, i);
        FR_SQL(select, "%I", columns->items[i].name);
    }
    if (plan->has_changes) {
        FR_SQL(select, ", CASE WHEN %I <> %d THEN ", FR_BATCH_CHANGE, FR_CHANGE_UPDATE_BEFORE);
        fr_source_plan_sql_goes(select, plan);
        FR_SQL(select, " END");
    }
    FR_SQL(select, "%V FROM %S", given->stamps ? ", " FR_ROW_WATERMARK : "", &given->rows);
    if (plan->object->primary_key.count > 0) {
        fr_upsert upsert = {select, plan->object->primary_key, plan->has_changes};
        return fr_table_upsert(conn, table, &upsert, err);
    }
    int64_t first_id = fr_table_point_in(conn, table).added + 1;
    FR_TRY((given->stamps ? fr_table_add_stamped : fr_table_add_in_order)(conn, table, select, NULL,
                                                                          err));
    return fr_source_plan_tracks_origins(plan) ? fr_origins_add(conn, load, first_id, err) : FR_OK;
}

static fr_code use_settings(fr_conn *conn, const fr_load *load, fr_error *err) {
    const fr_object *object = load->plan->object;
    return fr_conn_use(conn, object->search_schema, object->time_zone, err);
}

static fr_code write_load(fr_conn *conn, fr_commit *commit, const part *given, fr_error *err) {
    const fr_load *load = commit->load;
    const fr_object *object = load->plan->object;
    /* Asked with the turn held, since a change of columns takes that turn too. */
    if (!fr_object_is_current(fr_conn_store(conn), object)) {
        return fr_fail(err, FR_E_CONFLICT, "Nothing was written: try again.",
                       "table %s has just been changed or dropped", object->name);
    }
    FR_TRY(use_settings(conn, load, err));
    FR_TRY(commit->also(commit, conn, err));
    if (load->truncates) {
        FR_TRY(fr_table_remove(conn, object->table, FR_SQL_NEW(load->arena, "true"),
                               FR_CAUSE_CHANGE, NULL, err));
    }
    int64_t last_id = fr_table_point_in(conn, object->table).added;
    if (load->rows->rows > 0) FR_TRY(add_rows(conn, load, given, err));
    FR_TRY(fr_renewal_follow(conn, load, last_id, &given->rows, err));
    return fr_dead_letters_add(conn, object->table, load->dead, err);
}

static fr_code open_part(fr_conn *conn, fr_commit *commit, part *out, fr_error *err) {
    const fr_load *load = commit->load;
    if (commit->stop_at_bad_rows && load->dead->rows > 0)
        return fr_fail(err, FR_E_DATA, NULL, "a row is bad");
    FR_TRY(use_settings(conn, load, err));
    fr_filled_rows_open(load, &out->filled);
    out->rows = fr_sql_start(load->arena);
    fr_source_plan_sql_over(&out->rows, load->plan, &out->filled.sql, load->plan->computed.count);
    return commit->time_before ? move_watermark(conn, commit, out, err) : FR_OK;
}

static fr_code attempt(fr_conn *conn, fr_commit *commits, size_t count, fr_error *err) {
    part *parts = fr_alloc(count, sizeof *parts);
    fr_tables tables = {0};
    fr_code rc = FR_OK;
    for (size_t i = 0; rc == FR_OK && i < count; i++) {
        FR_PUSH(commits->load->arena, tables, commits[i].load->plan->object->table);
        rc = open_part(conn, &commits[i], &parts[i], err);
    }
    if (rc == FR_OK)
        rc = fr_conn_begin_write(conn, tables.items, tables.count, commits->operation, err);
    for (size_t i = 0; rc == FR_OK && i < count; i++)
        rc = write_load(conn, &commits[i], &parts[i], err);
    rc = fr_conn_finish(conn, rc, err);
    for (size_t i = 0; i < count; i++) {
        fr_filled_rows_close(&parts[i].filled);
        fr_batch_scan_close(parts[i].stamp_scan);
        fr_batch_free(parts[i].stamps);
    }
    free(parts);
    return rc;
}

static fr_code check_changes(fr_conn *conn, fr_load *load, fr_error *err) {
    if (load->plan->has_changes) return fr_unchanged_turn_down_unknown(conn, load, err);
    if (fr_batch_only_inserts(load->rows)) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "It must declare FR_SOURCE_CHANGES or FR_FORMAT_CHANGES.",
                   "the connector or its format gave an update or a delete");
}

fr_code fr_commit_loads(fr_conn *conn, fr_commit *commits, size_t count, fr_error *err) {
    bool computes = false;
    for (size_t i = 0; i < count; i++) {
        FR_TRY(check_changes(conn, commits[i].load, err));
        computes |= commits[i].load->plan->computed.count > 0;
    }
    fr_code rc = attempt(conn, commits, count, err);
    if (rc != FR_E_DATA || !computes) return rc;
    for (size_t i = 0; i < count; i++) {
        FR_TRY(use_settings(conn, commits[i].load, err));
        FR_TRY(fr_load_sift(conn, commits[i].load, err));
        FR_TRY(check_changes(conn, commits[i].load, err));
    }
    return attempt(conn, commits, count, err);
}
