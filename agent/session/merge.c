/* UPDATE, DELETE, MERGE and TRUNCATE. Each action is a SELECT of changes: the row to remove, if
 * any, and the values to add, if any. All are computed before the first is made. */
#include <string.h>
#include <strings.h>

#include "core/text.h"
#include "session/handlers.h"
#include "session/row_writer.h"
#include "store/watermark.h"

#define OLD FR_HIDDEN_PREFIX "old"
#define ADDS FR_HIDDEN_PREFIX "adds"

typedef struct changes {
    fr_row_writer *writer;
    fr_sql select;
    bool adds; /* some action adds rows, so the values are among the columns */
} changes;

static const char *column_of(const fr_run *run, const char *relation, const char *column) {
    return fr_sql_str(FR_SQL_NEW(run->arena, "%I.%I", relation, column));
}

static fr_assignments with_columns(const fr_row_writer *writer, fr_assignments assignments) {
    fr_assignments named = {0};
    FR_EACH (column, writer->table->columns) {
        if (column->computed_sql || named.count == assignments.count) continue;
        fr_assignment given = assignments.items[named.count];
        FR_PUSH(writer->run->arena, named, {{column->name, given.value.pos}, given.value});
    }
    return named;
}

static fr_code action_values(const fr_row_writer *writer, const fr_write_action *action,
                             const char **values) {
    fr_run *run = writer->run;
    const fr_columns *columns = &writer->table->columns;
    fr_assignments assignments = action->assignments;
    if (assignments.count > 0 && !assignments.items[0].column.text) {
        size_t settable = 0;
        FR_EACH (column, *columns) settable += !column->computed_sql;
        if (settable != assignments.count)
            return fr_fail_at(run->err, FR_E_INVALID, assignments.items[0].value.pos,
                              "List the columns after INSERT.", "%zu values for %zu columns of %s",
                              assignments.count, settable, fr_run_label(run, writer->table));
        assignments = with_columns(writer, assignments);
    }
    FR_TRY(fr_assign_values(writer, &assignments, values));
    for (size_t i = 0; i < columns->count; i++) {
        if (action->from_source)
            values[i] = column_of(run, writer->syntax->source_alias, columns->items[i].name);
        else if (!values[i] && action->kind != FR_DO_INSERT)
            values[i] = column_of(run, writer->syntax->alias, columns->items[i].name);
    }
    return FR_OK;
}

/* `from` is a whole FROM clause; `order` is SQL that orders the rows to add. */
static fr_code add_action(changes *c, const fr_write_action *action, const fr_sql *from,
                          const char *condition, const char *order) {
    fr_run *run = c->writer->run;
    const fr_object *table = c->writer->table;
    const char **values = fr_arena_alloc(run->arena, table->columns.count, sizeof *values);
    FR_TRY(action_values(c->writer, action, values));
    FR_SQL(&c->select, "%VSELECT %V AS " OLD ", %V AS " ADDS ", %V AS " FR_ORDER,
           c->select.size ? " UNION ALL " : "",
           action->kind == FR_DO_INSERT ? "NULL::BIGINT"
                                        : column_of(run, c->writer->syntax->alias, FR_ROW_ID),
           action->kind == FR_DO_DELETE ? "false" : "true", order);
    if (c->adds) fr_add_values_sql(&c->select, table, values, false);
    FR_SQL(&c->select, " %S WHERE %V", from, condition);
    return FR_OK;
}

static fr_code check_matched_once(const changes *c, const fr_sql *staged) {
    fr_run *run = c->writer->run;
    int64_t repeats = 0;
    const fr_sql *count =
        FR_SQL_NEW(run->arena,
                   "SELECT count(*) FROM (SELECT 1 FROM %S WHERE " OLD " IS NOT NULL GROUP BY " OLD
                   " HAVING count(*) > 1 AND bool_or(" ADDS "))",
                   staged);
    FR_TRY(fr_conn_query_int(run->conn, count, &repeats, run->err));
    if (repeats == 0) return FR_OK;
    return fr_fail_at(run->err, FR_E_DATA, c->writer->syntax->source.pos,
                      "Leave one source row for each, with QUALIFY row_number() OVER (…) = 1.",
                      "%lld row%s of %s would be updated by more than one row of the source",
                      (long long)repeats, repeats == 1 ? "" : "s",
                      fr_run_label(run, c->writer->table));
}

/* Gives each staged change the stamp of the row that it updates, so that it is no later than that.
 */
static fr_code add_old_stamps(const fr_row_writer *writer, const fr_sql **staged) {
    fr_arena *arena = writer->run->arena;
    fr_sql *select = FR_SQL_NEW(arena,
                                "SELECT given.*, CASE WHEN " OLD
                                " IS NOT NULL THEN coalesce(stored." FR_ROW_WATERMARK
                                ", %D) END AS " FR_ROW_WATERMARK " FROM %S AS given LEFT JOIN ",
                                FR_NO_TIME, *staged);
    fr_table_sql_current(select, writer->table->table);
    FR_SQL(select,
           " AS stored ON stored." FR_ROW_ID " = " OLD " WHERE " ADDS " ORDER BY " FR_ORDER);
    return fr_stage_rows(writer, select, staged, NULL);
}

static fr_code make_changes(const changes *c) {
    fr_row_writer *writer = c->writer;
    fr_run *run = writer->run;
    const fr_sql *staged = NULL;
    int64_t inserted = 0, removed = 0;
    run->result.changed = 0;
    if (c->select.size == 0) return FR_OK;
    FR_TRY(fr_stage_rows(writer, &c->select, &staged, &inserted));
    if (inserted == 0 || run->rehearsal) return FR_OK;
    if (c->adds && writer->syntax->source.text) FR_TRY(check_matched_once(c, staged));
    const fr_sql *count =
        FR_SQL_NEW(run->arena, "SELECT count(*) FROM %S WHERE " OLD " IS NULL", staged);
    FR_TRY(fr_run_outcome(run, count, fr_conn_query_int(run->conn, count, &inserted, run->err)));
    bool stamped = c->adds && fr_object_keeps_stamps(writer->table);
    const fr_sql *added =
        FR_SQL_NEW(run->arena, "(SELECT * FROM %S WHERE " ADDS " ORDER BY " FR_ORDER ")", staged);
    const fr_sql *gone = FR_SQL_NEW(run->arena, "SELECT " OLD " FROM %S", staged);
    if (stamped) FR_TRY(add_old_stamps(writer, &staged));
    FR_TRY(fr_remove_rows(writer, gone, &removed));
    run->result.changed = removed + inserted;
    if (!c->adds) return FR_OK;
    const fr_sql *rows = fr_whole_rows_sql(writer, stamped ? staged : added);
    if (stamped)
        rows = FR_SQL_NEW(run->arena,
                          "FROM (%S) POSITIONAL JOIN (SELECT " FR_ROW_WATERMARK " FROM %S)", rows,
                          staged);
    int64_t given = 0, before = fr_point_rows(fr_table_point_in(run->conn, writer->table->table));
    writer->has_looked = true;
    FR_TRY(fr_put_rows(writer, rows, stamped, &given));
    int64_t replaced =
        before + given - fr_point_rows(fr_table_point_in(run->conn, writer->table->table));
    if (replaced > 0 && !writer->draft)
        fr_run_notice(run, "rows replaced by another with the same primary key: %lld",
                      (long long)replaced);
    return FR_OK;
}

/* `from` is also what the action's values will see. */
static fr_code condition_of(fr_run *run, const fr_write_action *action, const fr_sql *from,
                            const char **sql) {
    run->row_source = fr_sql_str(from);
    *sql = "true";
    return action->condition.text ? fr_run_expression(run, action->condition, sql) : FR_OK;
}

/* Vets what follows a FROM. Its SQL starts with the FROM. */
static fr_code vet_from(fr_run *run, fr_fragment source, const char **sql) {
    static const char from[] = "FROM ";
    const fr_vetted *vetted = NULL;
    FR_TRY(fr_run_vet(run, fr_vet_query, fr_after_from(run, source), false, &vetted));
    *sql = vetted->sql;
    if (strncasecmp(*sql + strspn(*sql, " "), from, strlen(from)) == 0) return FR_OK;
    return fr_fail_at(run->err, FR_E_UNSUPPORTED, source.pos, "Put it in a subquery with an alias.",
                      "this cannot be joined to the table that is written");
}

static fr_code update_or_delete(fr_row_writer *writer) {
    fr_run *run = writer->run;
    const fr_write_syntax *syntax = writer->syntax;
    const fr_write_action *action = syntax->actions.items;
    changes c = {writer, fr_sql_start(run->arena), action->kind == FR_DO_UPDATE};
    const char *source = "FROM", *condition = NULL;
    if (syntax->source.text) FR_TRY(vet_from(run, syntax->source, &source));
    const fr_sql *from = FR_SQL_NEW(run->arena, "%V%V %S", source, syntax->source.text ? "," : "",
                                    fr_target_sql(writer, syntax->alias));
    FR_TRY(condition_of(run, action, from, &condition));
    FR_TRY(add_action(&c, action, from, condition, column_of(run, syntax->alias, FR_ROW_ID)));
    return make_changes(&c);
}

fr_code fr_merge_rows(fr_row_writer *writer, const fr_sql *source, const char *on,
                      const fr_sql *also_insert) {
    fr_run *run = writer->run;
    const fr_write_syntax *syntax = writer->syntax;
    const fr_sql *target = fr_target_sql(writer, syntax->alias);
    const fr_sql *from[] = {
        [FR_WHEN_MATCHED] = FR_SQL_NEW(run->arena, "FROM %S JOIN %S ON %V", target, source, on),
        [FR_WHEN_NOT_MATCHED] =
            FR_SQL_NEW(run->arena, "FROM %S ANTI JOIN %S ON %V", source, target, on),
        [FR_WHEN_NOT_MATCHED_BY_SOURCE] =
            FR_SQL_NEW(run->arena, "FROM %S ANTI JOIN %S ON %V", target, source, on)};
    const char *untaken[FR_COUNT(from)] = {"true", "true", "true"}; /* by any earlier WHEN */
    changes c = {writer, fr_sql_start(run->arena), also_insert != NULL};
    FR_EACH (action, syntax->actions)
        c.adds |= action->kind == FR_DO_UPDATE || action->kind == FR_DO_INSERT;
    FR_EACH (action, syntax->actions) {
        const char *condition = NULL, *earlier = untaken[action->when];
        FR_TRY(condition_of(run, action, from[action->when], &condition));
        untaken[action->when] =
            fr_sql_str(FR_SQL_NEW(run->arena, "%V AND %V IS NOT TRUE", earlier, condition));
        if (action->kind == FR_DO_NOTHING) continue;
        FR_TRY(add_action(&c, action, from[action->when],
                          fr_sql_str(FR_SQL_NEW(run->arena, "%V AND %V", earlier, condition)),
                          action->when == FR_WHEN_NOT_MATCHED_BY_SOURCE ? "0" : FR_ORDER));
    }
    if (also_insert) {
        FR_SQL(&c.select, "%VSELECT NULL::BIGINT AS " OLD ", true AS " ADDS ", " FR_ORDER,
               c.select.size ? " UNION ALL " : "");
        FR_EACH (column, writer->table->columns)
            if (!column->computed_sql) FR_SQL(&c.select, ", %I", column->name);
        FR_SQL(&c.select, " FROM %S", also_insert);
    }
    return make_changes(&c);
}

static fr_code merge(fr_row_writer *writer) {
    fr_run *run = writer->run;
    const fr_write_syntax *syntax = writer->syntax;
    if (fr_name_equal(syntax->alias, syntax->source_alias))
        return fr_fail_at(run->err, FR_E_INVALID, syntax->source.pos, "Give one of them an alias.",
                          "the table and the source are both called %s", syntax->alias);
    const char *from = NULL, *on = NULL;
    const fr_sql *staged = NULL;
    FR_TRY(vet_from(run, syntax->source, &from));
    run->row_source =
        fr_sql_str(FR_SQL_NEW(run->arena, "FROM (%V) AS %I, %S", from, syntax->source_alias,
                              fr_target_sql(writer, syntax->alias)));
    if (syntax->on.text) FR_TRY(fr_run_expression(run, syntax->on, &on));
    fr_sql equal = fr_sql_start(run->arena);
    FR_EACH (name, syntax->using_columns) {
        FR_TRY(fr_run_find_column(run, writer->table, *name, &(size_t){0}));
        FR_SQL(&equal, "%V%I.%I = %I.%I", equal.size ? " AND " : "", syntax->alias, name->text,
               syntax->source_alias, name->text);
    }
    FR_TRY(fr_stage_rows(
        writer,
        FR_SQL_NEW(run->arena, "SELECT *, row_number() OVER () AS " FR_ORDER " FROM (%V)", from),
        &staged, NULL));
    return fr_merge_rows(writer, FR_SQL_NEW(run->arena, "%S AS %I", staged, syntax->source_alias),
                         on ? on : fr_sql_str(&equal), NULL);
}

static fr_code remove_all(fr_row_writer *writer) {
    fr_run *run = writer->run;
    if (run->rehearsal) return FR_OK;
    if (!writer->draft) fr_object_forget_watermark(run->conn, writer->table);
    return fr_remove_rows(writer, NULL, &run->result.changed);
}

static fr_code parse_and_write(fr_run *run, void (*parse)(fr_parser *, fr_write_syntax *),
                               fr_code (*write)(fr_row_writer *)) {
    fr_write_syntax syntax = {0};
    fr_row_writer writer = {.run = run, .syntax = &syntax, .write = write};
    parse(&run->parser, &syntax);
    FR_TRY(fr_parse_end(&run->parser));
    FR_TRY(fr_find_target(run, syntax.table, &writer.table));
    return fr_write_rows(&writer);
}

static void parse_truncate(fr_parser *parser, fr_write_syntax *write) {
    write->table = fr_parse_qualified(parser, "a table's name");
}

fr_code fr_update(fr_run *run) {
    return parse_and_write(run, fr_parse_update, update_or_delete);
}

fr_code fr_delete(fr_run *run) {
    return parse_and_write(run, fr_parse_delete, update_or_delete);
}

fr_code fr_merge(fr_run *run) {
    return parse_and_write(run, fr_parse_merge, merge);
}

fr_code fr_truncate(fr_run *run) {
    return parse_and_write(run, parse_truncate, remove_all);
}
