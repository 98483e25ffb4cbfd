/* The VALUES of an INSERT, as a query whose cells have their columns' types. */
#include "session/insertion.h"

#include <string.h>

#include "core/text.h"
#include "session/assignment.h"

enum { MANY_ROWS = 50, MOST_PLAIN_DIGITS = 15 };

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
 * what such a statement would cost. */
const fr_sql *fr_insertion_literal_values(const fr_insertion *in) {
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
