/* Columns that Snowflake's queries give by their place: $1, and ORDER BY 3 past a star. */
#include "binder/dialect/translator.h"
#include "core/text.h"

static void put_name(fr_translator *t, fr_span span, const char *table, const fr_column *column) {
    fr_splice text = fr_splice_start(t->arena, t->text, NULL);
    fr_sql *sql = fr_splice_insert(&text, span.from->pos);
    if (table) FR_SQL(sql, "%I.", table);
    FR_SQL(sql, "%I", column->name);
    fr_span_replace(t, span, &text, column->type);
}

static void refuse(fr_translator *t, const fr_token *at, const char *hint, const char *why) {
    if (t->failed) return;
    fr_error_set(t->err, FR_E_INVALID, at->pos, hint, "%s %s", at->text, why);
    t->failed = true;
}

/* The nearest table of that name, or of any. */
static fr_visible *next_table(fr_visible *from, const fr_visible *end, const char *name) {
    for (; from != end; from = from->next)
        if (from->kind == FR_VISIBLE_TABLE && (!name || fr_name_equal(from->name, name)))
            return from;
    return NULL;
}

void fr_name_column_at_place(fr_translator *t, fr_span path) {
    const fr_token *last = path.to - 1;
    int64_t place = 0;
    if (t->dialect->dialect != FR_DIALECT_SNOWFLAKE || !t->selection || *last->text != '$' ||
        !fr_parse_int(last->text + 1, &place) || fr_token_is(path.from - 1, "AS"))
        return;
    const char *name = last > path.from ? last[-2].text : NULL;
    fr_visible *table = next_table(t->visible, NULL, name);
    fr_visible *own = next_table(t->visible, t->selection->outer, NULL);
    if (!table) return;
    const fr_columns *columns = fr_columns_of(t, table);
    if (!name && own && next_table(own->next, t->selection->outer, NULL))
        refuse(t, last, "Put its table's name in front, as in t.$1.",
               "could be a column of several tables");
    else if (place < 1 || (size_t)place > columns->count)
        refuse(t, last, "The first is $1.", "is not the place of a column");
    else
        put_name(t, path, table->name, &columns->items[place - 1]);
}

/* In an expression of ORDER BY, a table's column hides the select list's of the same name. */
static bool may_be_hidden(const fr_translator *t, const char *name) {
    FR_EACH (item, t->selection->items)
        if (fr_name_equal(item->alias, name)) return true;
    for (const fr_token *at = t->selection->first; at < t->selection->order; at++)
        if (fr_token_in(at, "REPLACE RENAME") && fr_token_in(at - 1, "* )")) return true;
    return false;
}

bool fr_name_variant_at_place(fr_translator *t, fr_span key, int64_t place) {
    const fr_selection *selection = t->selection;
    fr_visible query = {selection->outer, FR_VISIBLE_CTE,
                        .text = {selection->first, selection->order}};
    const fr_columns *columns = fr_columns_of(t, &query);
    if (place < 1 || (size_t)place > columns->count) return false;
    const fr_column *column = &columns->items[place - 1];
    if (!fr_text_equal(column->type, "JSON")) return false;
    fr_token name = {.kind = FR_TOKEN_QUOTED, .text = column->name};
    if (may_be_hidden(t, column->name) && fr_find_column(t, (fr_span){&name, &name + 1}))
        refuse(t, key.from, "Give it a name that no table's column has, or sort in an outer query.",
               "is a VARIANT that cannot be sorted by its place");
    else
        put_name(t, key, NULL, column);
    return !t->failed;
}
