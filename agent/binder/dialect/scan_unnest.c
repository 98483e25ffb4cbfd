/* In a FROM clause, Flink's UNNEST makes a column of each field of a row, and two of a map. */
#include "binder/dialect/translator.h"
#include "binder/typing.h"

static size_t count_names(fr_span alias) {
    while (alias.from < alias.to && !fr_token_is(alias.from, "(")) alias.from++;
    return alias.from < alias.to ? (size_t)(fr_token_closer(alias.from) - alias.from) / 2 : 0;
}

void fr_spread_unnest(fr_translator *t, const fr_token *name, fr_span item) {
    fr_span list = fr_span_inside(name + 1), whole = {item.from, fr_token_past(name + 1)};
    if (list.from == list.to || fr_token_item_end(list.from) != list.to) return;
    if (!fr_token_is(item.from, "LATERAL")) whole.from = name;
    bool numbered = fr_token_is(whole.to, "WITH") && fr_token_is(whole.to + 1, "ORDINALITY");
    if (numbered) whole.to += 2;
    /* Elsewhere, only more names than DuckDB has columns ask for this. */
    if (t->dialect->dialect != FR_DIALECT_FLINK &&
        count_names((fr_span){whole.to, item.to}) <= 1U + numbered)
        return;
    const char *type = fr_type_of(t, list), *element = fr_type_element(t->arena, type);
    bool is_map = !fr_type_is(type, "null") && fr_type_is(type, "map");
    bool spreads = is_map || (element && fr_type_fields(t->arena, element).count > 0);
    if (!spreads && !numbered) return;

    fr_splice text = fr_splice_start(t->arena, t->text, NULL);
    FR_SQL(fr_splice_insert(&text, name->pos), "LATERAL (SELECT lateral_row%V%V FROM unnest(%V(",
           spreads ? ".*" : "", numbered ? ", CAST(ordinality AS INTEGER) AS ordinality" : "",
           is_map ? "map_entries" : "");
    fr_span_render(t, list, &text);
    FR_SQL(fr_splice_insert(&text, name->pos), ")) %VAS lateral_rows(lateral_row%V))",
           numbered ? "WITH ORDINALITY " : "", numbered ? ", ordinality" : "");
    fr_span_replace(t, whole, &text, NULL);
}
