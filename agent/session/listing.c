#include "session/listing.h"

#include "core/text.h"

/* Hive also writes * for any text, and | between patterns. */
static void add_pattern(const fr_run *run, fr_sql *select, const char *pattern) {
    bool is_hive = fr_text_equal(run->session->settings.dialect, "hive");
    char *start = fr_arena_strdup(run->arena, pattern);
    for (char *at = start; is_hive && *at; at++) {
        if (*at == '*') *at = '%';
        if (*at != '|') continue;
        *at = '\0';
        FR_SQL(select, "name ILIKE %L OR ", start);
        start = at + 1;
    }
    FR_SQL(select, "name ILIKE %L", start);
}

fr_code fr_show_relation(fr_run *run, const fr_sql *relation, const char *order) {
    fr_parser *parser = &run->parser;
    bool negated = fr_accept(parser, "NOT LIKE|NOT ILIKE");
    const char *pattern = negated || fr_accept(parser, "LIKE|ILIKE") || fr_peek(parser, "'")
                              ? fr_parse_string(parser, "a pattern")
                              : NULL;
    fr_fragment where = {0};
    if (fr_accept(parser, "WHERE")) where = fr_parse_until(parser, "LIMIT", "a condition");
    int64_t limit = fr_accept(parser, "LIMIT") ? fr_parse_count(parser, "a number") : -1;
    FR_TRY(fr_parse_end(parser));

    const char *condition = "true";
    run->row_source = fr_sql_str(FR_SQL_NEW(run->arena, "FROM %S", relation));
    if (where.text) FR_TRY(fr_run_expression(run, where, &condition));
    fr_sql *select = FR_SQL_NEW(run->arena, "SELECT * FROM %S WHERE %V", relation, condition);
    if (pattern) {
        FR_SQL(select, " AND %V (", negated ? "NOT" : "");
        add_pattern(run, select, pattern);
        FR_SQL(select, ")");
    }
    FR_SQL(select, " ORDER BY %V", order);
    if (limit >= 0) FR_SQL(select, " LIMIT %D", limit);
    return fr_run_select(run, select);
}

fr_listing fr_listing_start(fr_run *run, const fr_field *fields, size_t count) {
    fr_listing listing = {run, fields, count, fr_sql_start(run->arena)};
    /* VALUES cannot be empty, so it starts with a row that is filtered out. */
    fr_listing_add(&listing, fr_arena_alloc(run->arena, count, sizeof(char *)));
    return listing;
}

void fr_listing_add(fr_listing *listing, const char *const *row) {
    FR_SQL(&listing->values, "%V(", listing->values.size > 0 ? ", " : "");
    for (size_t i = 0; i < listing->count; i++) {
        fr_sql_comma(&listing->values, i);
        FR_SQL(&listing->values, "CAST(%L AS %V)", row[i], listing->fields[i].type);
    }
    FR_SQL(&listing->values, ")");
}

fr_code fr_listing_show(const fr_listing *listing) {
    fr_sql *rows =
        FR_SQL_NEW(listing->run->arena, "(FROM (VALUES %S) AS listed(", &listing->values);
    for (size_t i = 0; i < listing->count; i++) {
        fr_sql_comma(rows, i);
        FR_SQL(rows, "%I", listing->fields[i].name);
    }
    FR_SQL(rows, ") WHERE %I IS NOT NULL)", listing->fields[0].name);
    return fr_show_relation(listing->run, rows, "1, 2");
}
