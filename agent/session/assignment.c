#include "session/assignment.h"

#include "core/text.h"
#include "language/dialect.h"

bool fr_dialect_casts_writes(const fr_run *run) {
    return fr_dialect_named(run->session->settings.dialect) & FR_VENDORS;
}

static fr_fragment wrapped(const fr_sql *before, fr_fragment inner, const fr_sql *after) {
    return (fr_fragment){
        fr_sql_str(FR_SQL_NEW(before->arena, "%S%V\n%S", before, inner.text, after)),
        inner.pos - (int32_t)before->size};
}

fr_fragment fr_assigned_value(const fr_run *run, fr_fragment value, const char *type) {
    if (!fr_dialect_casts_writes(run)) return value;
    return wrapped(FR_SQL_NEW(run->arena, "CAST(("), value,
                   FR_SQL_NEW(run->arena, ") AS %V)", type));
}

fr_fragment fr_assigned_query(const fr_run *run, fr_fragment query, const fr_fields *fields,
                              const fr_strings *types) {
    fr_sql *before = FR_SQL_NEW(run->arena, "SELECT "),
           *after = FR_SQL_NEW(run->arena, ") AS given(");
    bool differs = false;
    for (size_t i = 0; i < fields->count; i++) {
        fr_sql_comma(before, i);
        fr_sql_comma(after, i);
        FR_SQL(after, "c%z", i);
        if (fr_text_equal(fields->items[i].type, types->items[i])) {
            FR_SQL(before, "c%z", i);
        } else {
            FR_SQL(before, "CAST(c%z AS %V) AS c%z", i, types->items[i], i);
            differs = true;
        }
    }
    FR_SQL(before, " FROM (");
    FR_SQL(after, ")");
    return differs && fr_dialect_casts_writes(run) ? wrapped(before, query, after) : query;
}

fr_code fr_check_declared_types(fr_run *run, const fr_object *table, fr_fragment query) {
    bool declares_text = false;
    FR_EACH (column, table->columns) declares_text |= fr_text_equal(column->type, "VARCHAR");
    if (!declares_text || !fr_dialect_casts_writes(run)) return FR_OK;
    fr_bind_context context = fr_run_bind_context(run, false);
    fr_bound_query bound;
    if (fr_bind_query(&context, query.text, &bound, run->err) != FR_OK)
        return fr_run_within(run, query.pos);
    for (size_t i = 0; i < FR_MIN(bound.fields.count, table->columns.count); i++)
        if (fr_text_equal(bound.fields.items[i].type, "JSON") &&
            fr_text_equal(table->columns.items[i].type, "VARCHAR"))
            return fr_fail_at(run->err, FR_E_INVALID, query.pos,
                              "Cast it in the query, as in v:name::string.",
                              "%s is declared a string, and the query gives a VARIANT",
                              table->columns.items[i].name);
    return FR_OK;
}
