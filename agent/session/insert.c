/* INSERT, with OVERWRITE and ON CONFLICT. */
#include <string.h>

#include "core/text.h"
#include "ingest/validate.h"
#include "session/assignment.h"
#include "session/handlers.h"
#include "session/hints.h"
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

enum { MANY_ROWS = 50, MOST_PLAIN_DIGITS = 15 };

typedef struct insertion {
    fr_row_writer writer;
    const char **values;      /* for each of the table's columns, SQL over SOURCE */
    FR_LIST(size_t) targets;  /* for each of the query's columns, the table's that it fills */
    const fr_sql *whole_rows; /* NULL if it has become a job */
    fr_creation *creation;    /* of CREATE JOB, or NULL */
    fr_settings hint;         /* options for a sink */
} insertion;

static void add_target(insertion *in, size_t index) {
    fr_arena *arena = in->writer.run->arena;
    in->values[index] = fr_arena_printf(arena, SOURCE ".c%zu", in->targets.count);
    FR_PUSH(arena, in->targets, index);
}

static fr_code choose_targets(insertion *in, const fr_fragments *names) {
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

static fr_code check_count(const insertion *in, size_t count, int32_t pos) {
    fr_run *run = in->writer.run;
    if (count == in->targets.count) return FR_OK;
    fr_sql names = fr_sql_start(run->arena);
    for (size_t i = 0; i < in->targets.count; i++)
        FR_SQL(&names, "%V%V", i ? ", " : "",
               in->writer.table->columns.items[in->targets.items[i]].name);
    return fr_fail_at(run->err, FR_E_INVALID, pos,
                      fr_arena_printf(run->arena,
                                      "Give a value for each of (%s), or list the columns "
                                      "after the table's name.",
                                      fr_sql_str(&names)),
                      "%zu value%s for %zu column%s of %s", count, count == 1 ? "" : "s",
                      in->targets.count, in->targets.count == 1 ? "" : "s",
                      fr_run_label(run, in->writer.table));
}

/* By itself, VALUES gives a column one type for all rows, which can round a number or refuse a
 * string. So each cell is first cast to the type of the column that it is for. */
static fr_code vet_values(insertion *in, const fr_vetted **out) {
    fr_run *run = in->writer.run;
    const fr_write_syntax *syntax = in->writer.syntax;
    fr_splice *text = FR_ARENA_NEW(run->arena, fr_splice);
    *text = fr_splice_start(run->arena, run->statement->text, NULL);
    FR_SQL(fr_splice_insert(text, syntax->query.pos), "VALUES ");
    FR_EACH (row, syntax->rows) {
        FR_TRY(check_count(in, row->count, row->items[0].pos));
        for (size_t i = 0; i < row->count; i++) {
            const fr_column *column = &in->writer.table->columns.items[in->targets.items[i]];
            fr_fragment cell = row->items[i];
            fr_sql *sql = fr_splice_insert(text, cell.pos);
            FR_SQL(sql, "%V%VCAST((", i > 0 || row > syntax->rows.items ? ", " : "", i ? "" : "(");
            if (cell.text)
                fr_splice_copy(text, cell.pos, cell.pos + (int32_t)strlen(cell.text));
            else
                FR_SQL(sql, "duckdb(%V)", column->default_sql ? column->default_sql : "NULL");
            FR_SQL(fr_splice_insert(text, cell.pos), ") AS %V)%V", column->type,
                   i + 1 == row->count ? ")" : "");
        }
    }
    if (fr_run_vet(run, fr_vet_query, (fr_fragment){fr_sql_str(&text->text), 0}, false, out) !=
        FR_OK) {
        run->err->sql_pos = fr_position_in_source(&text->map, run->err->sql_pos);
        return run->err->code;
    }
    run->vetted.items[run->vetted.count - 1].source = &text->map;
    return FR_OK;
}

/* Reads a cell that is one literal. Literals of one kind share a type without changing value. */
typedef enum {
    LITERAL_NULL = 0,
    LITERAL_TEXT = 1,
    LITERAL_INTEGER = 2,
    LITERAL_DECIMAL = 4,
    LITERAL_OTHER = 8
} literal_kind;
static bool read_literal(fr_arena *arena, const char *text, const char **sql, literal_kind *kind) {
    int32_t pos = *text == '-';
    fr_token token;
    fr_error ignored;
    if (fr_lex_next(text, &pos, arena, &token, &ignored) != FR_OK || text[pos]) return false;
    *sql = text;
    if (token.kind == FR_TOKEN_NUMBER) {
        size_t digits = strspn(token.text, "0123456789."), size = strlen(token.text);
        *kind = strchr(token.text, '.') ? LITERAL_DECIMAL : LITERAL_INTEGER;
        if (digits != size || size > MOST_PLAIN_DIGITS) *kind = LITERAL_OTHER;
        return token.pos == (*text == '-');
    }
    if (token.kind == FR_TOKEN_STRING) *sql = fr_sql_str(FR_SQL_NEW(arena, "%L", token.text));
    *kind = token.kind == FR_TOKEN_STRING ? LITERAL_TEXT
            : fr_token_is(&token, "NULL") ? LITERAL_NULL
                                          : LITERAL_OTHER;
    return token.pos == 0 &&
           (token.kind == FR_TOKEN_STRING || fr_token_in(&token, "NULL TRUE FALSE"));
}

static bool needs_cast(unsigned kinds, const fr_column *column) {
    bool numeric = fr_text_starts(column->type, "DECIMAL") || fr_text_equal(column->type, "DOUBLE");
    if (numeric && !(kinds & ~(unsigned)(LITERAL_INTEGER | LITERAL_DECIMAL))) return false;
    return kinds != LITERAL_NULL && kinds != LITERAL_TEXT && kinds != LITERAL_INTEGER;
}

/* A long VALUES of nothing but literals needs no vetting, and few casts; parsing those is most of
 * what such a statement would cost. Returns NULL for any other. */
static const fr_sql *literal_values(const insertion *in) {
    fr_arena *arena = in->writer.run->arena;
    const fr_write_syntax *syntax = in->writer.syntax;
    size_t width = in->targets.count;
    unsigned *kinds = fr_arena_alloc(arena, width, sizeof *kinds);
    fr_strings cells = {0};
    if (syntax->rows.count < MANY_ROWS || fr_dialect_casts_writes(in->writer.run)) return NULL;
    FR_EACH (row, syntax->rows) {
        if (row->count != width) return NULL;
        for (size_t i = 0; i < width; i++) {
            const char *text = row->items[i].text, *sql = NULL;
            literal_kind kind = LITERAL_NULL;
            if (!text || !read_literal(arena, text, &sql, &kind)) return NULL;
            kinds[i] |= kind;
            FR_PUSH(arena, cells, sql);
        }
    }
    fr_sql *values = FR_SQL_NEW(arena, "VALUES (");
    for (size_t i = 0; i < cells.count; i++) {
        const fr_column *column = &in->writer.table->columns.items[in->targets.items[i % width]];
        FR_SQL(values, "%V", i == 0 ? "" : i % width == 0 ? "), (" : ", ");
        if (needs_cast(kinds[i % width], column))
            FR_SQL(values, "CAST(%V AS %V)", cells.items[i], column->type);
        else
            FR_SQL(values, "%V", cells.items[i]);
    }
    FR_SQL(values, ")");
    return values;
}

static fr_code make_job(const insertion *in, const char *reason) {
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

static void complete(insertion *in, const fr_sql *query) {
    fr_sql *given = FR_SQL_NEW(in->writer.run->arena, "(SELECT ");
    fr_add_values_sql(given, in->writer.table, in->values, true);
    if (query) {
        FR_SQL(given, " FROM (%S) AS " SOURCE "(", query);
        for (size_t i = 0; i < in->targets.count; i++) FR_SQL(given, "%Vc%z", i ? ", " : "", i);
        FR_SQL(given, ")");
    }
    FR_SQL(given, ")");
    in->whole_rows = fr_whole_rows_sql(&in->writer, given);
}

/* Gives the writer a query that casts its columns as the dialect does, if that matters. */
static fr_code cast_columns(insertion *in, const fr_fields *fields, const fr_vetted **vetted) {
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

static fr_code read_source(insertion *in) {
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
    const fr_sql *literals = run->given_rows ? run->given_rows : cells ? literal_values(in) : NULL;
    if (literals) {
        in->writer.is_constant = true;
        complete(in, literals);
        return FR_OK;
    }
    run->may_read_sinks = !cells;
    FR_TRY(cells ? vet_values(in, &vetted)
                 : fr_run_vet(run, fr_vet_query, syntax->query, false, &vetted));
    const fr_sql *query = FR_SQL_NEW(run->arena, "%V", vetted->sql);
    in->writer.is_constant = cells && vetted->tables.count == 0;
    if (!cells) {
        FR_TRY(fr_run_describe(run, query, &fields));
        fr_fragments names = {0};
        FR_EACH (field, fields) FR_PUSH(run->arena, names, {field->name, syntax->query.pos});
        if (syntax->by_name) FR_TRY(choose_targets(in, &names));
        FR_TRY(check_count(in, fields.count, syntax->query.pos));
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

static fr_code append(fr_row_writer *writer) {
    const insertion *in = writer->context;
    return fr_put_rows(writer, in->whole_rows, false, &writer->run->result.changed);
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

static fr_code stage_in_order(const insertion *in, const fr_sql **staged, int64_t *count) {
    return fr_stage_rows(&in->writer,
                         FR_SQL_NEW(in->writer.run->arena,
                                    "SELECT *, row_number() OVER () AS " FR_ORDER " FROM (%S)",
                                    in->whole_rows),
                         staged, count);
}

/* As in Flink and Hive, a partitioned table loses only the partitions that are written. */
static const fr_sql *overwritten_rows(const insertion *in, const fr_sql *staged) {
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
    FR_TRY(fr_merge_rows_by_key(run->conn, writer->table, &rows, false, &count, run->err));
    return fr_stage_rows(writer, rows.select, staged, &count);
}

/* Only the difference is written, so that readers have no more to do than what changed. */
static fr_code overwrite(fr_row_writer *writer) {
    const insertion *in = writer->context;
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
    const insertion *in = writer->context;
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

static void start(insertion *in, fr_run *run, const fr_object *table) {
    *in = (insertion){.writer = {.run = run, .table = table, .context = in, .write = append},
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
    insertion in;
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
    insertion in;
    start(&in, run, table);
    FR_TRY(choose_targets(&in, names));
    FR_EACH (fragment, run->vetted) FR_TRY(await_bounded_sources(run, fragment->vetted));
    complete(&in, select);
    if (fr_object_has_connector(table))
        return fr_job_send_once(run, &(fr_job_insert){.target = table, .makes_target = change},
                                in.whole_rows);
    FR_TRY(fr_write_rows(&in.writer));
    return fr_run_change(run, change);
}
