/* A long VALUES of nothing but literals needs no vetting, and few casts; parsing those is most of
 * what such a statement would cost. */
#include "session/insertion.h"

#include "core/text.h"
#include "session/assignment.h"

#include <string.h>

enum { MANY_ROWS = 50, MOST_PLAIN_DIGITS = 15 };

/* Literals of one kind share a type without changing value. */
enum {
    LITERAL_NULL = 0,
    LITERAL_TEXT = 1,
    LITERAL_INTEGER = 2,
    LITERAL_DECIMAL = 4,
    LITERAL_OTHER = 8,
    LITERAL_CAST = 16 /* CAST('text' AS type), which is what a driver's typed parameter becomes */
};

/* Of one cell, or of all in a column. */
typedef struct shape {
    unsigned kinds;
    const char *cast_type;
} shape;

/* The cell's SQL, without its cast if it has one. NULL if it is no literal. */
static const char *read_literal(fr_arena *arena, const char *text, shape *out) {
    fr_tokens tokens;
    if (fr_lex(text, arena, &tokens, &(fr_error){0}) != FR_OK) return NULL;
    const fr_token *at = tokens.items;
    size_t count = tokens.count - 1;
    if (count == 6 && fr_token_is(at, "CAST") && fr_token_is(at + 1, "(") &&
        at[2].kind == FR_TOKEN_STRING && fr_token_is(at + 3, "AS") &&
        fr_token_in(at + 4, "DOUBLE FLOAT DATE TIME TIMESTAMP TIMESTAMPTZ UUID") &&
        fr_token_is(at + 5, ")")) {
        *out = (shape){LITERAL_CAST, at[4].text};
        return fr_sql_str(FR_SQL_NEW(arena, "%L", at[2].text));
    }
    if (count > 2 && fr_token_is(at, "(") && fr_token_is(at + count - 1, ")")) {
        at++;
        count -= 2;
    }
    bool is_negative = count == 2 && fr_token_is(at, "-") && at[1].kind == FR_TOKEN_NUMBER;
    if (count != 1 && !is_negative) return NULL;
    at += is_negative;
    if (at->kind == FR_TOKEN_NUMBER) {
        size_t digits = strspn(at->text, "0123456789."), size = strlen(at->text);
        out->kinds = strchr(at->text, '.') ? LITERAL_DECIMAL : LITERAL_INTEGER;
        if (digits != size || size > MOST_PLAIN_DIGITS) out->kinds = LITERAL_OTHER;
        return fr_arena_printf(arena, "%s%.*s", is_negative ? "-" : "", at->end - at->pos,
                               text + at->pos);
    }
    if (at->kind == FR_TOKEN_STRING) {
        out->kinds = LITERAL_TEXT;
        return fr_sql_str(FR_SQL_NEW(arena, "%L", at->text));
    }
    out->kinds = fr_token_is(at, "NULL") ? LITERAL_NULL : LITERAL_OTHER;
    return fr_token_in(at, "NULL TRUE FALSE") ? at->text : NULL;
}

/* A cast is made once for its whole column, so every cell but a NULL must have the same. */
static bool widen(shape *column, shape cell) {
    column->kinds |= cell.kinds;
    if (!column->cast_type) column->cast_type = cell.cast_type;
    return !column->cast_type ||
           (column->kinds == LITERAL_CAST &&
            (!cell.cast_type || fr_name_equal(cell.cast_type, column->cast_type)));
}

static bool casts_each_cell(unsigned kinds, const fr_column *column) {
    bool numeric = fr_text_starts(column->type, "DECIMAL") || fr_text_equal(column->type, "DOUBLE");
    if (numeric && !(kinds & ~(unsigned)(LITERAL_INTEGER | LITERAL_DECIMAL))) return false;
    return kinds != LITERAL_NULL && kinds != LITERAL_TEXT && kinds != LITERAL_INTEGER &&
           kinds != LITERAL_CAST;
}

static const fr_sql *query_of(fr_arena *arena, const fr_strings *cells, const shape *shapes,
                              fr_columns columns) {
    size_t width = columns.count;
    fr_sql *sql = FR_SQL_NEW(arena, "SELECT ");
    for (size_t i = 0; i < width; i++) {
        fr_sql_comma(sql, i);
        if (shapes[i].cast_type)
            FR_SQL(sql, "CAST(CAST(c%z AS %V) AS %V)", i, shapes[i].cast_type,
                   columns.items[i].type);
        else
            FR_SQL(sql, "c%z", i);
    }
    FR_SQL(sql, " FROM (VALUES (");
    for (size_t i = 0; i < cells->count; i++) {
        const fr_column *column = &columns.items[i % width];
        FR_SQL(sql, "%V", i == 0 ? "" : i % width == 0 ? "), (" : ", ");
        if (casts_each_cell(shapes[i % width].kinds, column))
            FR_SQL(sql, "CAST(%V AS %V)", cells->items[i], column->type);
        else
            FR_SQL(sql, "%V", cells->items[i]);
    }
    FR_SQL(sql, ")) AS cells(");
    for (size_t i = 0; i < width; i++) FR_SQL(sql, "%Vc%z", i ? ", " : "", i);
    FR_SQL(sql, ")");
    return sql;
}

const fr_sql *fr_insertion_literal_values(const fr_insertion *in) {
    const fr_run *run = in->writer.run;
    const fr_write_syntax *syntax = in->writer.syntax;
    if (syntax->rows.count < MANY_ROWS || fr_dialect_casts_writes(run)) return NULL;
    fr_columns columns = {0};
    FR_EACH (index, in->targets)
        FR_PUSH(run->arena, columns, in->writer.table->columns.items[*index]);
    shape *shapes = fr_arena_alloc(run->arena, columns.count, sizeof *shapes);
    fr_strings cells = {0};
    FR_EACH (row, syntax->rows) {
        if (row->count != columns.count) return NULL;
        for (size_t i = 0; i < row->count; i++) {
            shape cell = {0};
            const char *text = row->items[i].text;
            const char *sql = text ? read_literal(run->arena, text, &cell) : NULL;
            if (!sql || !widen(&shapes[i], cell)) return NULL;
            if (cell.cast_type && *run->session->settings.dialect) return NULL; /* its own CAST */
            FR_PUSH(run->arena, cells, sql);
        }
    }
    return query_of(run->arena, &cells, shapes, columns);
}
