#include "session/row_writer.h"

#include "core/text.h"
#include "session/assignment.h"
#include "session/definition.h"
#include "session/deployment.h"
#include "session/transaction.h"
#include "store/watermark.h"

fr_code fr_find_target(fr_run *run, fr_qualified name, const fr_object **out) {
    FR_TRY(fr_run_find(run, FR_OBJECT_TABLE, name, FR_FIND_ANY_RELATION, out));
    if ((*out)->kind == FR_OBJECT_TABLE) return FR_OK;
    return fr_fail_at(run->err, FR_E_INVALID, name.pos, "Write to the tables that it reads.",
                      "%s is a %s: its rows come from its query", fr_run_label(run, *out),
                      fr_object_kind_name((*out)->kind));
}

static fr_code write_draft(fr_row_writer *writer) {
    fr_run *run = writer->run;
    fr_code rc = fr_conn_begin_write(run->conn, NULL, 0, run->result.command, run->err);
    if (rc == FR_OK) rc = writer->write(writer);
    FR_TRY(fr_conn_finish(run->conn, rc, run->err));
    run->session->transaction->writes++;
    return FR_OK;
}

fr_code fr_write_rows(fr_row_writer *writer) {
    fr_run *run = writer->run;
    /* A draft does not keep the watermark that a row came with. */
    if (!writer->only_adds && fr_table_get_spec(writer->table->table)->stamped)
        FR_TRY(fr_transaction_step_outside(run, "correcting a table that has a WATERMARK"));
    FR_TRY(fr_transaction_draft(run, writer->table, &writer->draft));
    if (writer->draft) return write_draft(writer);
    fr_table *table = writer->table->table;
    int64_t from = 0, to = 0;
    /* A table that this statement is making is not in the catalog yet. */
    fr_code rc = run->rehearsal || run->create.kind
                     ? fr_conn_begin_write(run->conn, &table, run->rehearsal ? 0 : 1,
                                           run->result.command, run->err)
                     : fr_begin_write_to(run->conn, writer->table, run->result.command, run->err);
    if (rc == FR_OK) {
        from = fr_table_point(table).version;
        rc = writer->write(writer);
    }
    if (rc == FR_OK && !run->rehearsal) {
        to = fr_table_point_in(run->conn, table).version;
        fr_deployment_mark(run);
    }
    FR_TRY(fr_conn_finish(run->conn, rc, run->err));
    if (!run->rehearsal && !run->create.kind) fr_journal_rows(run, writer->table, from, to);
    return FR_OK;
}

const fr_sql *fr_target_sql(const fr_row_writer *writer, const char *alias) {
    fr_sql *sql = FR_SQL_NEW(writer->run->arena, "");
    if (writer->draft)
        FR_SQL(sql, "%S", fr_draft_rows(writer->draft, sql->arena));
    else
        fr_table_sql_current(sql, writer->table->table);
    FR_SQL(sql, " AS %I", alias);
    return sql;
}

static const char *default_of(const fr_column *column) {
    return column->default_sql ? column->default_sql : "NULL";
}

void fr_add_values_sql(fr_sql *sql, const fr_object *table, const char *const *values, bool first) {
    for (size_t i = 0; i < table->columns.count; i++) {
        const fr_column *column = &table->columns.items[i];
        if (column->computed_sql) continue;
        FR_SQL(sql, "%VCAST(%V AS %V) AS %I", first ? "" : ", ",
               values[i] ? values[i] : default_of(column), column->type, column->name);
        first = false;
    }
}

const fr_sql *fr_whole_rows_sql(const fr_row_writer *writer, const fr_sql *relation) {
    return fr_whole_rows_of(writer->run->arena, writer->table, relation, NULL);
}

fr_code fr_find_settable(const fr_row_writer *writer, fr_fragment name, const char *const *values,
                         size_t *index) {
    fr_run *run = writer->run;
    FR_TRY(fr_run_find_column(run, writer->table, name, index));
    if (writer->table->columns.items[*index].computed_sql)
        return fr_fail_at(run->err, FR_E_INVALID, name.pos, "Leave it out.",
                          "%s is a computed column", name.text);
    if (values[*index])
        return fr_fail_at(run->err, FR_E_INVALID, name.pos, "Name it once.", "%s is given twice",
                          name.text);
    return FR_OK;
}

fr_code fr_assign_values(const fr_row_writer *writer, const fr_assignments *assignments,
                         const char **values) {
    FR_EACH (assignment, *assignments) {
        size_t index = 0;
        FR_TRY(fr_find_settable(writer, assignment->column, values, &index));
        values[index] = default_of(&writer->table->columns.items[index]);
        if (!assignment->value.text) continue;
        const char *type = writer->table->columns.items[index].type;
        FR_TRY(fr_run_expression(
            writer->run, fr_assigned_value(writer->run, assignment->value, type), &values[index]));
    }
    return FR_OK;
}

fr_code fr_stage_rows(const fr_row_writer *writer, const fr_sql *select, const fr_sql **relation,
                      int64_t *count) {
    fr_run *run = writer->run;
    if (run->rehearsal && !writer->is_constant)
        select = FR_SQL_NEW(run->arena, "SELECT * FROM (%S) LIMIT 0", select);
    return fr_run_outcome(run, select, fr_conn_stage(run->conn, select, relation, count, run->err));
}

bool fr_computes_in_other_zone(const fr_run *run, const fr_object *table) {
    const char *zone = run->session->settings.time_zone;
    if (fr_name_equal(*zone ? zone : "UTC", table->time_zone ? table->time_zone : "UTC"))
        return false;
    FR_EACH (column, table->columns)
        if (column->computed_sql) return true;
    return false;
}

static fr_code use_zone(fr_run *run, const char *zone) {
    return fr_conn_use(run->conn, fr_unless_empty(run->session->settings.schema), zone, run->err);
}

fr_code fr_enter_table_zone(fr_run *run, const fr_object *table) {
    return fr_computes_in_other_zone(run, table) ? use_zone(run, table->time_zone) : FR_OK;
}

/* A failed transaction takes no SET. The next statement starts by putting the zone back. */
fr_code fr_leave_table_zone(fr_run *run, fr_code rc) {
    return rc == FR_OK ? use_zone(run, fr_unless_empty(run->session->settings.time_zone)) : rc;
}

static fr_code put_rows(const fr_row_writer *writer, const fr_sql *whole_rows, bool stamped,
                        int64_t *count) {
    fr_run *run = writer->run;
    const fr_object *table = writer->table;
    const fr_sql *unused = NULL;
    if (run->rehearsal) return fr_stage_rows(writer, whole_rows, &unused, count);
    if (writer->draft)
        return fr_run_outcome(run, whole_rows,
                              fr_draft_put(run->conn, writer->draft, whole_rows, writer->has_looked,
                                           run->arena, count, run->err));
    fr_upsert upsert = {.select = whole_rows, .key = table->primary_key, .has_watermarks = stamped};
    fr_code rc = fr_object_put_rows(run->conn, table, &upsert, run->err);
    *count = upsert.given;
    return fr_run_outcome(run, whole_rows, rc);
}

fr_code fr_put_rows(const fr_row_writer *writer, const fr_sql *whole_rows, bool stamped,
                    int64_t *count) {
    FR_TRY(fr_enter_table_zone(writer->run, writer->table));
    return fr_leave_table_zone(writer->run, put_rows(writer, whole_rows, stamped, count));
}

fr_code fr_remove_rows(const fr_row_writer *writer, const fr_sql *ids, int64_t *count) {
    fr_run *run = writer->run;
    if (writer->draft) {
        if (!ids)
            ids =
                FR_SQL_NEW(run->arena, "SELECT " FR_ROW_ID " FROM %S", fr_target_sql(writer, "t"));
        return fr_run_outcome(
            run, ids, fr_draft_remove(run->conn, writer->draft, ids, run->arena, count, run->err));
    }
    const fr_sql *condition = ids ? FR_SQL_NEW(run->arena, FR_TARGET "." FR_ROW_ID " IN (%S)", ids)
                                  : FR_SQL_NEW(run->arena, "true");
    return fr_run_outcome(run, condition,
                          fr_table_remove(run->conn, writer->table->table, condition,
                                          FR_CAUSE_CHANGE, count, run->err));
}
