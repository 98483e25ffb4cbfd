/* INSERT, with OVERWRITE and ON CONFLICT. */
#include "core/crash_point.h"
#include "core/text.h"
#include "ingest/validate.h"
#include "session/assignment.h"
#include "session/handlers.h"
#include "session/hints.h"
#include "session/insertion.h"
#include "session/jobs.h"
#include "session/roles.h"
#include "session/row_writer.h"
#include "session/table_definition.h"
#include "session/transaction.h"
#include "store/merge.h"
#include "store/merge_rules.h"
#include "store/replace.h"
#include "store/watermark.h"

#define SOURCE FR_HIDDEN_PREFIX "source"

static void add_target(fr_insertion *in, size_t index) {
    fr_arena *arena = in->writer.run->arena;
    in->values[index] = fr_arena_printf(arena, SOURCE ".c%zu", in->targets.count);
    FR_PUSH(arena, in->targets, index);
}

static fr_code choose_targets(fr_insertion *in, const fr_fragments *names) {
    const fr_columns *columns = &in->writer.table->columns;
    FR_EACH (name, *names) {
        size_t index = 0;
        FR_TRY(fr_find_settable(&in->writer, *name, in->values, &index));
        if (columns->items[index].is_virtual)
            return fr_fail_at(in->writer.run->err, FR_E_INVALID, name->pos, "Leave it out.",
                              "%s is VIRTUAL, so it is only read", name->text);
        add_target(in, index);
    }
    for (size_t i = 0; names->count == 0 && i < columns->count; i++)
        if (!columns->items[i].computed_sql && !columns->items[i].is_virtual && !in->values[i])
            add_target(in, i);
    return FR_OK;
}

static fr_code make_job(const fr_insertion *in, const char *reason) {
    fr_run *run = in->writer.run;
    const fr_write_syntax *syntax = in->writer.syntax;
    if (syntax->actions.count > 0)
        return fr_fail_at(run->err, FR_E_UNSUPPORTED, syntax->actions.items[0].pos,
                          "A job replaces the row that has the key. To run this once, first SET "
                          "'execution.runtime-mode' = 'batch'.",
                          "a job cannot have ON CONFLICT or IGNORE");
    FR_TRY(fr_transaction_step_outside(run, "an INSERT that starts a job"));
    fr_job_insert job = {syntax, in->writer.table, .creation = in->creation, .hint = in->hint};
    FR_EACH (index, in->targets)
        FR_PUSH(run->arena, job.columns, job.target->columns.items[*index]);
    return fr_job_create(run, &job, reason);
}

/* A source with an end is read whole, as a batch would read it. */
static fr_code await_bounded_sources(fr_run *run, const fr_vetted *query) {
    FR_EACH (table, query->tables)
        if (!run->rehearsal && fr_object_is_raw(*table) && fr_raw_table_is_bounded(*table))
            FR_TRY(fr_sources_catch_up(run, *table, true));
    return FR_OK;
}

static void complete(fr_insertion *in, const fr_sql *query) {
    fr_sql *given = FR_SQL_NEW(in->writer.run->arena, "(SELECT ");
    fr_add_values_sql(given, in->writer.table, in->values, true);
    if (query) {
        FR_SQL(given, " FROM (%S) AS " SOURCE "(", query);
        for (size_t i = 0; i < in->targets.count; i++) FR_SQL(given, "%Vc%z", i ? ", " : "", i);
        FR_SQL(given, ")");
    }
    FR_SQL(given, ")");
    in->given = given;
    in->whole_rows = fr_whole_rows_sql(&in->writer, given);
}

/* Gives the writer a query that casts its columns as the dialect does, if that matters. */
static fr_code cast_columns(fr_insertion *in, const fr_fields *fields, const fr_vetted **vetted) {
    fr_run *run = in->writer.run;
    fr_strings types = {0};
    FR_EACH (index, in->targets)
        FR_PUSH(run->arena, types, in->writer.table->columns.items[*index].type);
    fr_write_syntax *cast = fr_arena_copy(run->arena, in->writer.syntax, sizeof *cast);
    cast->query = fr_assigned_query(run, cast->query, fields, &types);
    if (cast->query.text == in->writer.syntax->query.text) return FR_OK;
    in->writer.syntax = cast;
    return fr_run_vet(run, fr_vet_query, cast->query, false, vetted);
}

static fr_code read_source(fr_insertion *in) {
    fr_run *run = in->writer.run;
    const fr_write_syntax *syntax = in->writer.syntax;
    FR_TRY(fr_assign_values(&in->writer, &syntax->partition, in->values));
    if (!syntax->query.text) {
        complete(in, NULL);
        return FR_OK;
    }
    const fr_vetted *vetted = NULL;
    fr_fields fields;
    if (!syntax->by_name) FR_TRY(choose_targets(in, &syntax->columns));
    bool cells = syntax->rows.count > 0 && !syntax->by_name;
    const fr_sql *literals = run->given_rows ? run->given_rows
                             : cells         ? fr_insertion_literal_values(in)
                                             : NULL;
    if (literals) {
        in->writer.is_constant = true;
        complete(in, literals);
        return FR_OK;
    }
    run->may_read_sinks = !cells;
    FR_TRY(cells ? fr_insertion_vet_values(in, &vetted)
                 : fr_run_vet(run, fr_vet_query, syntax->query, false, &vetted));
    const fr_sql *query = FR_SQL_NEW(run->arena, "%V", vetted->sql);
    in->writer.is_constant = cells && vetted->tables.count == 0;
    if (!cells) {
        FR_TRY(fr_run_describe(run, query, &fields));
        fr_fragments names = {0};
        FR_EACH (field, fields) FR_PUSH(run->arena, names, {field->name, syntax->query.pos});
        if (syntax->by_name) FR_TRY(choose_targets(in, &names));
        FR_TRY(fr_insertion_check_count(in, fields.count, syntax->query.pos));
        FR_TRY(cast_columns(in, &fields, &vetted));
        query = FR_SQL_NEW(run->arena, "%V", vetted->sql);
        const char *reason =
            syntax->overwrite ? NULL : fr_job_reason(run, in->writer.table, &vetted->tables);
        if (reason || in->creation) return make_job(in, in->creation ? NULL : reason);
        FR_TRY(fr_refuse_reading_sinks(run, &vetted->tables, syntax->query.pos));
        FR_TRY(await_bounded_sources(run, vetted));
    }
    complete(in, query);
    return FR_OK;
}

/* A SELECT of the whole rows that means the same in the table's time zone. */
static fr_code settle_given(const fr_insertion *in, const fr_sql **whole_rows) {
    const fr_row_writer *writer = &in->writer;
    const fr_sql *staged = NULL;
    *whole_rows = in->whole_rows;
    if (!fr_computes_in_other_zone(writer->run, writer->table)) return FR_OK;
    FR_TRY(
        fr_stage_rows(writer, FR_SQL_NEW(writer->run->arena, "FROM %S", in->given), &staged, NULL));
    *whole_rows = fr_whole_rows_sql(writer, staged);
    return FR_OK;
}

static fr_code append(fr_row_writer *writer) {
    const fr_sql *rows = NULL;
    FR_TRY(settle_given(writer->context, &rows));
    return fr_put_rows(writer, rows, false, &writer->run->result.changed);
}

static const char *same_key_sql(fr_arena *arena, const fr_strings *key, const char *left,
                                const char *right, const char *comparison) {
    fr_sql sql = fr_sql_start(arena);
    FR_EACH (name, *key)
        FR_SQL(&sql, "%V%I.%I %V %I.%I", sql.size ? " AND " : "", left, *name, comparison, right,
               *name);
    return fr_sql_str(&sql);
}

/* One of the staged rows for each key: the first or the last. */
static const fr_sql *one_for_each_key(const fr_row_writer *writer, const fr_sql *staged,
                                      bool last) {
    fr_sql *sql = FR_SQL_NEW(writer->run->arena,
                             "(SELECT * FROM %S QUALIFY row_number() OVER (PARTITION BY ", staged);
    fr_sql_names(sql, &writer->table->primary_key);
    FR_SQL(sql, " ORDER BY " FR_ORDER " %V) = 1 ORDER BY " FR_ORDER ")", last ? "DESC" : "ASC");
    return sql;
}

static fr_code stage_in_order(const fr_insertion *in, const fr_sql **staged, int64_t *count) {
    fr_run *run = in->writer.run;
    const fr_sql *rows = NULL;
    FR_TRY(settle_given(in, &rows));
    rows = FR_SQL_NEW(run->arena, "SELECT *, row_number() OVER () AS " FR_ORDER " FROM (%S)", rows);
    FR_TRY(fr_enter_table_zone(run, in->writer.table));
    return fr_leave_table_zone(run, fr_stage_rows(&in->writer, rows, staged, count));
}

/* As in Flink and Hive, a partitioned table loses only the partitions that are written. */
static const fr_sql *overwritten_rows(const fr_insertion *in, const fr_sql *staged) {
    fr_arena *arena = in->writer.run->arena;
    const fr_object *table = in->writer.table;
    fr_sql *old =
        FR_SQL_NEW(arena, "(SELECT * FROM %S WHERE true", fr_target_sql(&in->writer, "old"));
    fr_strings partitions = fr_table_partition_columns(arena, table), found = {0};
    FR_EACH (fixed, in->writer.syntax->partition) {
        const fr_column *column = fr_object_column(table, fixed->column.text);
        FR_SQL(old, " AND old.%I " FR_SAME_KEY " CAST(%V AS %V)", column->name,
               in->values[column - table->columns.items], column->type);
    }
    FR_EACH (name, partitions) {
        bool is_fixed = false;
        FR_EACH (fixed, in->writer.syntax->partition)
            is_fixed |= fr_name_equal(fixed->column.text, *name);
        if (!is_fixed) FR_PUSH(arena, found, *name);
    }
    if (found.count > 0)
        FR_SQL(old, " AND EXISTS (SELECT 1 FROM %S AS new WHERE %V)", staged,
               same_key_sql(arena, &found, "old", "new", FR_SAME_KEY));
    if (table->primary_key.count > 0 && partitions.count + in->writer.syntax->partition.count > 0)
        FR_SQL(old, " OR EXISTS (SELECT 1 FROM %S AS new WHERE %V)", staged,
               same_key_sql(arena, &table->primary_key, "old", "new", "="));
    FR_SQL(old, ")");
    return old;
}

static fr_code merge_by_key(const fr_row_writer *writer, const fr_sql **staged) {
    fr_run *run = writer->run;
    int64_t count = 0;
    fr_upsert rows = {FR_SQL_NEW(
        run->arena, "SELECT * EXCLUDE (" FR_ORDER ") FROM %S ORDER BY " FR_ORDER, *staged)};
    FR_TRY(fr_enter_table_zone(run, writer->table));
    FR_TRY(fr_merge_rows_by_key(run->conn, writer->table, &rows, false, &count, run->err));
    return fr_leave_table_zone(run, fr_stage_rows(writer, rows.select, staged, &count));
}

/* Only the difference is written, so that readers have no more to do than what changed. */
static fr_code overwrite(fr_row_writer *writer) {
    const fr_insertion *in = writer->context;
    fr_run *run = writer->run;
    const fr_sql *staged = NULL;
    FR_TRY(stage_in_order(in, &staged, &run->result.changed));
    if (run->rehearsal) return FR_OK;
    if (fr_object_merges(writer->table))
        FR_TRY(merge_by_key(writer, &staged));
    else if (writer->table->primary_key.count > 0)
        staged = one_for_each_key(writer, staged, true);
    const fr_sql *old = overwritten_rows(in, staged);
    if (writer->draft) {
        FR_TRY(fr_remove_rows(writer, FR_SQL_NEW(run->arena, "SELECT " FR_ROW_ID " FROM %S", old),
                              &(int64_t){0}));
        return fr_put_rows(
            writer, FR_SQL_NEW(run->arena, "SELECT * EXCLUDE (" FR_ORDER ") FROM %S", staged),
            false, &(int64_t){0});
    }
    return fr_run_outcome(
        run, old, fr_object_overwrite(run->conn, writer->table, old, staged, run->arena, run->err));
}

static fr_code check_no_repeats(const fr_row_writer *writer, const fr_sql *staged, int64_t count) {
    fr_run *run = writer->run;
    int64_t keys = 0;
    FR_TRY(fr_conn_query_int(
        run->conn,
        FR_SQL_NEW(run->arena, "SELECT count(*) FROM %S", one_for_each_key(writer, staged, true)),
        &keys, run->err));
    if (keys == count) return FR_OK;
    return fr_fail_at(run->err, FR_E_DATA, writer->syntax->actions.items[0].pos,
                      "Combine them with GROUP BY first.",
                      "ON CONFLICT DO UPDATE was given more than one row for a key");
}

/* The new row is one struct, `excluded`, so that a bare name means the stored row's column. A
 * column of that name would clash with the struct. There it is a relation, as in PostgreSQL. */
static const fr_sql *as_excluded(const fr_row_writer *writer, const fr_sql *staged) {
    fr_arena *arena = writer->run->arena;
    if (fr_object_column(writer->table, "excluded"))
        return FR_SQL_NEW(arena, "%S AS excluded", staged);
    return FR_SQL_NEW(
        arena, "(SELECT " SOURCE " AS excluded, " FR_ORDER " FROM %S AS " SOURCE ") AS " SOURCE,
        staged);
}

static fr_code check_alias(const fr_row_writer *writer) {
    if (!fr_name_equal(writer->syntax->alias, "excluded")) return FR_OK;
    return fr_fail_at(writer->run->err, FR_E_INVALID, writer->syntax->table.pos,
                      "Give the table another name here: INSERT INTO excluded AS stored.",
                      "the table and the new row of ON CONFLICT are both called excluded");
}

static fr_code resolve_conflicts(fr_row_writer *writer) {
    const fr_insertion *in = writer->context;
    fr_arena *arena = writer->run->arena;
    const fr_strings *key = &writer->table->primary_key;
    const fr_sql *staged = NULL;
    int64_t count = 0;
    FR_TRY(stage_in_order(in, &staged, &count));
    if (writer->syntax->actions.items[0].kind == FR_DO_UPDATE) {
        FR_TRY(check_alias(writer));
        FR_TRY(check_no_repeats(writer, staged, count));
    }
    staged = one_for_each_key(writer, staged, false);
    const fr_sql *fresh =
        FR_SQL_NEW(arena, "(SELECT * FROM %S AS new ANTI JOIN %S ON %V)", staged,
                   fr_target_sql(writer, "old"), same_key_sql(arena, key, "old", "new", "="));
    return fr_merge_rows(writer, as_excluded(writer, staged),
                         same_key_sql(arena, key, writer->syntax->alias, "excluded", "="), fresh);
}

static fr_code check_key(const fr_row_writer *writer) {
    fr_run *run = writer->run;
    const fr_write_syntax *syntax = writer->syntax;
    const fr_strings *key = &writer->table->primary_key;
    if (key->count == 0)
        return fr_fail_at(run->err, FR_E_INVALID, syntax->table.pos,
                          "Give the table a PRIMARY KEY, or use MERGE.",
                          "%s has no primary key for rows to conflict on",
                          fr_run_label(run, writer->table));
    size_t named = 0;
    FR_EACH (name, *key)
        FR_EACH (given, syntax->conflict_key)
            if (fr_name_equal(*name, given->text)) {
                named++;
                break;
            }
    if (syntax->conflict_key.count == 0 ||
        (named == key->count && named == syntax->conflict_key.count))
        return FR_OK;
    return fr_fail_at(run->err, FR_E_INVALID, syntax->conflict_key.items[0].pos,
                      "Name the key's columns or none, or use MERGE.",
                      "these are not the columns of the primary key");
}

/* An OVERWRITE that took its table for partitioned would lose all the other rows. */
static fr_code check_partition(const fr_row_writer *writer) {
    fr_run *run = writer->run;
    fr_strings partitions = fr_table_partition_columns(run->arena, writer->table);
    FR_EACH (name, writer->syntax->open_partition) {
        bool found = false;
        FR_EACH (partition, partitions) found |= fr_name_equal(*partition, name->text);
        if (!found)
            return fr_fail_at(run->err, FR_E_INVALID, name->pos,
                              "Give it a value, or declare the table PARTITIONED BY it.",
                              "%s is not partitioned by %s", fr_run_label(run, writer->table),
                              name->text);
    }
    return FR_OK;
}

static void start(fr_insertion *in, fr_run *run, const fr_object *table) {
    *in =
        (fr_insertion){.writer = {.run = run, .table = table, .context = in, .write = append},
                       .values = fr_arena_alloc(run->arena, table->columns.count, sizeof(char *))};
}

static fr_code check_form(fr_run *run, const fr_write_syntax *syntax, const fr_object *table,
                          bool named) {
    if (named && (syntax->overwrite || !syntax->query.text || syntax->rows.count > 0))
        return fr_fail_at(run->err, FR_E_INVALID, syntax->table.pos, "Leave CREATE JOB out.",
                          "%s runs once, so it cannot be a job",
                          syntax->overwrite ? "INSERT OVERWRITE" : "an INSERT of values");
    if (!fr_object_has_connector(table) || (!syntax->overwrite && syntax->actions.count == 0))
        return FR_OK;
    return fr_fail_at(
        run->err, FR_E_UNSUPPORTED, syntax->table.pos,
        "Write INSERT INTO. Correct a source's stored rows with UPDATE, DELETE or `freshet load`.",
        "%s cannot write to the connector of %s",
        syntax->overwrite ? "INSERT OVERWRITE" : "ON CONFLICT", fr_run_label(run, table));
}

fr_code fr_insert_parsed(fr_run *run, fr_write_syntax *syntax, fr_creation *creation) {
    const fr_object *table = NULL;
    FR_TRY(fr_find_target(run, syntax->table, &table));
    FR_TRY(check_form(run, syntax, table, creation != NULL));
    if (fr_role_for_writing(run, table, &(fr_catalog_change){0}) != FR_OK)
        return fr_run_blame(run, syntax->table.pos);
    fr_insertion in;
    start(&in, run, table);
    in.writer.syntax = syntax;
    in.creation = creation;
    FR_TRY(fr_read_target_hint(run, table, syntax, &in.hint));
    if (syntax->overwrite) in.writer.write = overwrite;
    if (syntax->actions.count > 0) in.writer.write = resolve_conflicts;
    in.writer.only_adds = in.writer.write == append;
    if (syntax->needs_key) FR_TRY(check_key(&in.writer));
    FR_TRY(check_partition(&in.writer));
    FR_TRY(read_source(&in));
    if (!in.whole_rows) return FR_OK;
    if (fr_object_has_connector(table))
        FR_TRY(fr_transaction_step_outside(run, "a write to a sink"));
    if (fr_object_has_connector(table))
        return fr_job_send_once(run, &(fr_job_insert){syntax, table, .hint = in.hint},
                                in.whole_rows);
    return fr_write_rows(&in.writer);
}

fr_code fr_insert(fr_run *run) {
    fr_write_syntax syntax = {0};
    bool is_running = false;
    fr_parse_insert(&run->parser, &syntax);
    syntax.needs_key |= fr_token_is(run->tokens.items, "UPSERT");
    FR_TRY(fr_parse_end(&run->parser));
    if (syntax.rows.count == 0) FR_TRY(fr_job_find_same(run, &is_running));
    return is_running ? FR_OK : fr_insert_parsed(run, &syntax, NULL);
}

fr_code fr_fill_new_table(fr_run *run, const fr_object *table, const fr_fragments *names,
                          const fr_sql *select, const fr_catalog_change *change) {
    fr_insertion in;
    start(&in, run, table);
    FR_TRY(choose_targets(&in, names));
    FR_EACH (fragment, run->vetted) FR_TRY(await_bounded_sources(run, fragment->vetted));
    complete(&in, select);
    if (fr_object_has_connector(table))
        return fr_job_send_once(run, &(fr_job_insert){.target = table, .makes_target = change},
                                in.whole_rows);
    FR_TRY(fr_write_rows(&in.writer));
    if (!run->rehearsal) FR_CRASH_POINT("table.filled");
    return fr_run_change(run, change);
}
