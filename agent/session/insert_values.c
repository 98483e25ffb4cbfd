/* The VALUES of an INSERT, as a query whose cells have their columns' types. */
#include "session/insertion.h"

#include <string.h>

fr_code fr_insertion_check_count(const fr_insertion *in, size_t count, int32_t pos) {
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
fr_code fr_insertion_vet_values(fr_insertion *in, const fr_vetted **out) {
    fr_run *run = in->writer.run;
    const fr_write_syntax *syntax = in->writer.syntax;
    fr_splice *text = FR_ARENA_NEW(run->arena, fr_splice);
    *text = fr_splice_start(run->arena, run->statement->text, NULL);
    FR_SQL(fr_splice_insert(text, syntax->query.pos), "VALUES ");
    FR_EACH (row, syntax->rows) {
        FR_TRY(fr_insertion_check_count(in, row->count, row->items[0].pos));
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
