#include "store/whole_rows.h"

#include "core/text.h"

bool fr_is_key_column(const fr_object *table, const char *name) {
    FR_EACH (key, table->primary_key)
        if (fr_name_equal(*key, name)) return true;
    return false;
}

const fr_sql *fr_whole_rows_of(fr_arena *arena, const fr_object *table, const fr_sql *relation,
                               const char *also) {
    fr_sql *computed = FR_SQL_NEW(arena, "SELECT "), *checked = FR_SQL_NEW(arena, "SELECT ");
    for (size_t i = 0; i < table->columns.count; i++) {
        const fr_column *column = &table->columns.items[i];
        fr_sql_comma(computed, i);
        fr_sql_comma(checked, i);
        if (column->computed_sql)
            FR_SQL(computed, "CAST(%V AS %V) AS ", column->computed_sql, column->type);
        FR_SQL(computed, "%I", column->name);
        bool keyed = fr_is_key_column(table, column->name);
        if (column->not_null || keyed)
            FR_SQL(checked, "CASE WHEN %I IS NULL THEN error(%L) ELSE %I END AS ", column->name,
                   fr_arena_printf(arena, "the column %s of %s cannot be NULL%s", column->name,
                                   fr_object_label(arena, table),
                                   keyed ? ": it is in the primary key" : ""),
                   column->name);
        FR_SQL(checked, "%I", column->name);
    }
    if (also) {
        FR_SQL(computed, ", %I", also);
        FR_SQL(checked, ", %I", also);
    }
    FR_SQL(checked, " FROM (%S FROM %S)", computed, relation);
    return checked;
}
