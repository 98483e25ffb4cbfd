#include "session/comparison.h"

#include "core/text.h"
#include "session/table_definition.h"

enum { EXAMPLES = 10, LONGEST_EXAMPLE = 400 };

static const char *tolerance_of(const fr_field *column) {
    if (fr_text_equal(column->type, "DOUBLE")) return FR_DOUBLE_TOLERANCE;
    return fr_text_equal(column->type, "FLOAT") ? FR_FLOAT_TOLERANCE : NULL;
}

/* Rows that do not cancel exactly are lined up, among those that agree in all but their floats, in
 * the order of those floats. Rounding first keeps noise in one from deciding the order of others.
 */
typedef struct pairing {
    fr_sql row, same, order, close;
} pairing;

static void add_column(pairing *p, fr_comparison *comparison, size_t index, fr_arena *arena) {
    const fr_field *column = &comparison->columns.items[index];
    const char *tolerance = tolerance_of(column),
               *coarser = fr_type_replace(arena, column->type, "DOUBLE", "FLOAT");
    if (tolerance || coarser == column->type) coarser = NULL;
    comparison->has_floats |= tolerance || coarser;
    FR_SQL(&p->row, "%V%L: c%z", index ? ", " : "", column->name, index);
    if (coarser) {
        FR_SQL(&p->same, ", k%z := coalesce(TRY_CAST(c%z AS %V)::VARCHAR, c%z::VARCHAR)", index,
               index, coarser, index);
    } else if (!tolerance) {
        FR_SQL(&p->same, ", k%z := c%z", index, index);
    } else {
        FR_SQL(&p->order, "TRY_CAST(round(c%z, 6) AS FLOAT), ", index);
        const fr_sql *a = FR_SQL_NEW(arena, "m.c%z::DOUBLE", index),
                     *b = FR_SQL_NEW(arena, "e.c%z::DOUBLE", index);
        FR_SQL(&p->close,
               " AND (%S IS NOT DISTINCT FROM %S OR (isfinite(%S) AND isfinite(%S) AND "
               "abs(%S / 2 - %S / 2) <= %V / 2 * greatest(abs(%S), abs(%S), 1)))",
               a, b, a, b, a, b, tolerance, a, b);
    }
}

static void add_side(fr_sql *sql, const fr_comparison *comparison, const fr_sql *relation,
                     int sign) {
    FR_SQL(sql, "SELECT %d AS sign", sign);
    for (size_t i = 0; i < comparison->columns.count; i++) {
        const fr_field *column = &comparison->columns.items[i];
        FR_SQL(sql, ", CAST(%I AS %V) AS c%z", column->name, column->type, i);
    }
    FR_SQL(sql, " FROM %S", relation);
}

fr_code fr_compare(fr_conn *conn, fr_comparison *comparison, fr_arena *arena, fr_error *err) {
    pairing p = {fr_sql_start(arena), fr_sql_start(arena), fr_sql_start(arena),
                 fr_sql_start(arena)};
    for (size_t i = 0; i < comparison->columns.count; i++) add_column(&p, comparison, i, arena);
    if (comparison->columns.count == 0) FR_SQL(&p.row, "'row': NULL");

    fr_sql *sql = FR_SQL_NEW(arena, "WITH " FR_HIDDEN_PREFIX "both AS (");
    add_side(sql, comparison, comparison->expected, 1);
    FR_SQL(sql, " UNION ALL ");
    add_side(sql, comparison, comparison->actual, -1);
    FR_SQL(sql, "), " FR_HIDDEN_PREFIX "net AS (SELECT ");
    for (size_t i = 0; i < comparison->columns.count; i++) FR_SQL(sql, "c%z, ", i);
    FR_SQL(sql,
           "sum(sign)::BIGINT AS surplus FROM " FR_HIDDEN_PREFIX
           "both GROUP BY ALL HAVING surplus <> 0), " FR_HIDDEN_PREFIX
           "left AS MATERIALIZED (SELECT *, row_number() OVER (PARTITION BY surplus > 0, same"
           " ORDER BY %S shown) AS place FROM (SELECT *, struct_pack(k := 1%S) AS same, "
           "{%S}::VARCHAR AS shown,"
           " unnest(range(abs(surplus))) FROM " FR_HIDDEN_PREFIX "net)), " FR_HIDDEN_PREFIX
           "odd AS MATERIALIZED (SELECT m.shown AS missing, e.shown AS extra FROM"
           " (FROM " FR_HIDDEN_PREFIX
           "left WHERE surplus > 0) AS m FULL JOIN (FROM " FR_HIDDEN_PREFIX
           "left WHERE surplus < 0) AS e"
           " ON m.same IS NOT DISTINCT FROM e.same AND m.place = e.place"
           " WHERE (m.place = e.place%S) IS NOT TRUE) ",
           &p.order, &p.same, &p.row, &p.close);
    static const char *const sides[] = {"missing", "extra"};
    for (size_t i = 0; i < FR_COUNT(sides); i++)
        FR_SQL(sql,
               "%V(SELECT %z, count(*) OVER (), left(%I, %d) FROM " FR_HIDDEN_PREFIX
               "odd WHERE %I IS NOT NULL ORDER BY 3 LIMIT %d)",
               i ? " UNION ALL " : "", i, sides[i], LONGEST_EXAMPLE, sides[i], EXAMPLES);
    FR_SQL(sql, " ORDER BY 1, 3");

    fr_rows rows;
    FR_TRY(fr_conn_query(conn, sql, arena, &rows, err));
    for (size_t i = 0; i < rows.count; i++) {
        int64_t side = fr_rows_int(&rows, i, 0);
        *(side == 0 ? &comparison->missing : &comparison->extra) = fr_rows_int(&rows, i, 1);
        FR_PUSH(arena, comparison->examples,
                fr_arena_printf(arena, "%s: %s", sides[side != 0], fr_rows_text(&rows, i, 2)));
    }
    return FR_OK;
}
