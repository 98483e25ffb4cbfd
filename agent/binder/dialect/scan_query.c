/* Follows a query's structure just far enough to know which names each expression can see. */
#include "binder/dialect/translator.h"
#include "core/text.h"

static const char clauses[] = "SELECT WHERE GROUP HAVING QUALIFY WINDOW ORDER LIMIT OFFSET FETCH";
static const char join_words[] =
    "INNER LEFT RIGHT FULL OUTER CROSS NATURAL ASOF SEMI ANTI POSITIONAL";

static void scan_from(fr_translator *t, fr_span span);
static void scan_body(fr_translator *t, fr_span span, const fr_visible *defined);

bool fr_starts_query(const fr_token *at) {
    return fr_token_in(at, "SELECT FROM") ||
           (fr_token_in(at, "WITH PIVOT UNPIVOT") && fr_token_is_name(at + 1)) ||
           (fr_token_in(at, "VALUES PIVOT UNPIVOT") && fr_token_is(at + 1, "("));
}

/* The first of these keywords outside brackets, or the span's end. */
static const fr_token *find(fr_span span, const char *words) {
    for (const fr_token *at = span.from; at < span.to; at = fr_token_past(at)) {
        if (!fr_token_in(at, words)) continue;
        if (at == span.from || at->kind == FR_TOKEN_SYMBOL) return at;
        bool in_comparison = fr_token_is(at, "FROM") && fr_token_is(at - 1, "DISTINCT");
        if (!in_comparison && !fr_token_in(at - 1, ". AS WITHIN")) return at;
    }
    return span.to;
}

/* Past the comma or the words of a join, if they are here. */
static const fr_token *past_join(const fr_token *start) {
    const fr_token *at = start;
    while (fr_token_in(at, join_words)) at++;
    return fr_token_is(at, "JOIN") || fr_token_is(start, ",") ? at + 1 : start;
}

static const fr_token *find_join(fr_span span) {
    const fr_token *at = span.from;
    while (at < span.to && past_join(at) == at) at = fr_token_past(at);
    return FR_MIN(at, span.to);
}

/* What follows a table: its alias, and any PIVOT, which sees the table as it was before. */
static void scan_table_suffix(fr_translator *t, fr_visible *table, const fr_token *at) {
    bool aliased = false;
    for (; at < table->text.to; at = fr_token_past(at)) {
        if (fr_token_in(at, "PIVOT UNPIVOT") && fr_token_is(at + 1, "(")) {
            fr_visible *outer = t->visible;
            fr_make_visible(t, *table)->text.to = at;
            fr_scan_group(t, at + 1);
            t->visible = outer;
            aliased = false;
        } else if (!aliased && fr_token_is_name(at) &&
                   !fr_token_in(at, "AS WITH ORDINALITY TABLESAMPLE")) {
            table->name = at->text;
            aliased = true;
        }
    }
}

static void scan_table(fr_translator *t, fr_span span) {
    fr_visible table = {.kind = FR_VISIBLE_TABLE, .text = span};
    const fr_token *at = span.from, *prefix = NULL;
    if (fr_token_is_name(at) && fr_token_is(at + 1, ":")) {
        prefix = at;
        at += 2;
    }
    at += fr_token_is(at, "LATERAL");
    bool is_named = fr_token_is_name(at);
    if (is_named) {
        while (fr_token_is(at + 1, ".") && fr_token_is_name(at + 2)) at += 2;
        table.name = at++->text;
    }
    if (at < span.to && fr_token_is(at, "(")) {
        fr_span inside = fr_span_inside(at);
        if (!is_named && !fr_starts_query(inside.from) && find(inside, "JOIN") < inside.to) {
            scan_from(t, inside);
            if (inside.to + 1 == span.to) return;
        } else {
            fr_scan_group(t, at);
            if (is_named && fr_token_is(at - 1, "UNNEST")) fr_spread_unnest(t, at - 1, span);
        }
        for (at = fr_token_past(at); at < span.to && fr_token_is(at, ",");) { /* more VALUES */
            fr_scan_group(t, at + 1);
            at = fr_token_past(at + 1);
        }
    }
    scan_table_suffix(t, &table, at);
    if (prefix) table.name = prefix->text;
    fr_make_visible(t, table);
}

static void scan_from(fr_translator *t, fr_span span) {
    fr_translator_enter(t, span.from);
    for (const fr_token *at = span.from; at < span.to && !t->failed;) {
        const fr_token *last_row = at;
        if (fr_token_is(at, "VALUES") && fr_token_is(at + 1, "("))
            for (last_row++; fr_token_is(fr_token_past(last_row), ",") &&
                             fr_token_is(fr_token_past(last_row) + 1, "(");)
                last_row = fr_token_past(last_row) + 1;
        const fr_token *end = find_join((fr_span){last_row, span.to});
        const fr_token *condition = find((fr_span){at, end}, "ON USING");
        if (condition > at) scan_table(t, (fr_span){at, condition});
        fr_scan(t, (fr_span){condition, end});
        at = end < span.to ? past_join(end) : end;
    }
    t->depth--;
}

static bool is_path(fr_span span) {
    const fr_token *at = span.from;
    if (fr_token_in(at, "NULL TRUE FALSE")) return false;
    while (at + 2 < span.to && fr_token_is_name(at) && fr_token_is(at + 1, ".")) at += 2;
    return at + 1 == span.to && fr_token_is_name(at);
}

/* The star of `*` or `t.*`, or NULL. */
static const fr_token *star_in(fr_span item) {
    const fr_token *at = item.from;
    while (at + 2 < item.to && fr_token_is_name(at) && fr_token_is(at + 1, ".")) at += 2;
    return fr_token_is(at, "*") ? at : NULL;
}

typedef struct select_list {
    fr_visible *tables, *outer; /* its FROM clause is what lies between them */
    fr_spans stars;
    size_t singles; /* the other items so far */
} select_list;

static size_t next_position(fr_translator *t, const select_list *list) {
    size_t position = list->singles;
    FR_EACH (item, list->stars) {
        const fr_token *star = star_in(*item);
        for (fr_visible *table = list->tables; table != list->outer; table = table->next)
            if (star == item->from || fr_name_equal(table->name, star[-2].text))
                position += fr_columns_of(t, table)->count;
    }
    return position;
}

/* A rewrite must not show in a column's name. */
static void name_item(fr_translator *t, const select_list *list, fr_span item, bool rewritten) {
    FR_EACH (token, ((fr_tokens){(fr_token *)item.from, (size_t)(item.to - item.from)}))
        if (fr_token_in(token, "COLUMNS") && fr_token_is(token + 1, "(")) return;
    if (fr_token_is(item.from, "UNNEST")) return; /* it may be several columns */
    fr_span value = fr_span_unbracketed(item);
    const char *name = NULL;
    if (t->dialect->unnamed_column && !is_path(value))
        name =
            fr_arena_printf(t->arena, "%s%zu", t->dialect->unnamed_column, next_position(t, list));
    else if (rewritten && is_path(value))
        name = value.to[-1].text;
    else if (rewritten)
        name = fr_arena_copy(t->arena, t->text + value.from->pos,
                             (size_t)(value.to[-1].end - value.from->pos));
    if (name) fr_span_append(t, item, FR_SQL_NEW(t->arena, "AS %I", name));
}

static void scan_item(fr_translator *t, select_list *list, fr_span item) {
    size_t replaced = t->replaced;
    fr_visible alias = {.kind = FR_VISIBLE_ALIAS, .name = item.to[-1].text};
    if (item.to - item.from > 2 && fr_token_is(item.from + 1, ":")) {
        alias.name = item.from->text;
        alias.text = (fr_span){item.from + 2, item.to};
        fr_scan(t, alias.text);
    } else if (item.to - item.from > 2 && fr_token_is(item.to - 2, "AS")) {
        alias.text = (fr_span){item.from, item.to - 2};
        fr_scan(t, alias.text);
    } else if (fr_scan(t, item)) {
        alias.text = (fr_span){item.from, item.to - 1};
    }
    if (star_in(item)) {
        FR_PUSH(t->arena, list->stars, item);
        return;
    }
    fr_span value = alias.text.from ? alias.text : item;
    FR_PUSH(t->arena, t->selection->items,
            {list->stars.count ? -1 : (int64_t)list->singles + 1,
             alias.text.from ? alias.name : NULL, value,
             t->replacements[value.from - t->tokens.items]});
    if (alias.text.from)
        fr_make_visible(t, alias);
    else
        name_item(t, list, item, t->replaced > replaced);
    list->singles++;
}

static void scan_items(fr_translator *t, fr_span span, fr_visible *outer) {
    select_list list = {t->visible, outer};
    const fr_token *at = span.from + fr_token_in(span.from, "ALL DISTINCT");
    if (fr_token_is(at, "ON") && fr_token_is(at + 1, "(")) {
        fr_scan_group(t, at + 1);
        at = fr_token_past(at + 1);
    }
    while (at < span.to && !t->failed) {
        const fr_token *end = find((fr_span){at, span.to}, ",");
        if (end > at) scan_item(t, &list, (fr_span){at, end});
        at = end + 1;
    }
}

static void scan_select(fr_translator *t, fr_span span) {
    if (!fr_starts_query(span.from) || fr_token_is(span.from, "VALUES")) {
        fr_scan(t, span);
        return;
    }
    fr_visible *outer = t->visible;
    fr_selection selection = {.first = span.from, .order = find(span, "ORDER"), .outer = outer};
    fr_selection *enclosing = t->selection;
    t->selection = &selection;
    bool list_first = fr_token_is(span.from, "SELECT");
    const fr_token *from = list_first ? find(span, "FROM") : span.from;
    const fr_token *rest = span.from;
    if (from < span.to) {
        rest = find((fr_span){from + 1, span.to}, clauses);
        scan_from(t, (fr_span){from + 1, rest});
    }
    const fr_token *select = list_first ? span.from : rest;
    if (select < span.to && fr_token_is(select, "SELECT")) {
        const fr_token *end = find((fr_span){select + 1, list_first ? from : span.to}, clauses);
        scan_items(t, (fr_span){select + 1, end}, outer);
        rest = FR_MAX(rest, end);
    }
    fr_scan(t, (fr_span){rest, span.to});
    t->selection = enclosing;
    t->visible = outer;
}

static const fr_token *scan_ctes(fr_translator *t, fr_span span) {
    bool recursive = fr_token_is(span.from + 1, "RECURSIVE");
    const fr_token *at = span.from + recursive;
    do {
        fr_visible cte = {.kind = FR_VISIBLE_CTE, .name = at[1].text};
        cte.header = (fr_span){at + 1, find((fr_span){at + 1, span.to}, "AS USING")};
        at = find((fr_span){find((fr_span){at + 1, span.to}, "AS"), span.to}, "(");
        if (at == span.to) return at;
        cte.text = fr_span_inside(at);
        scan_body(t, cte.text, recursive ? &cte : NULL);
        fr_make_visible(t, cte);
        at = fr_token_past(at);
    } while (at + 1 < span.to && fr_token_is(at, ","));
    return at;
}

/* If it is the query of a recursive CTE, that has the types of its first part. */
static void scan_body(fr_translator *t, fr_span span, const fr_visible *defined) {
    fr_visible *outer = t->visible;
    const fr_token *at = span.from + fr_token_in(span.from, "DESCRIBE SUMMARIZE");
    if (fr_translator_enter(t, at) && fr_token_is(at, "WITH") && at + 2 < span.to)
        at = scan_ctes(t, (fr_span){at, span.to});
    while (at < span.to && !t->failed) {
        const fr_token *end = find((fr_span){at, span.to}, "UNION EXCEPT INTERSECT");
        scan_select(t, (fr_span){at, end});
        if (defined) fr_make_visible(t, *defined)->text.to = end;
        defined = NULL;
        for (at = end + 1; at < span.to && fr_token_in(at, "ALL DISTINCT BY NAME");) at++;
    }
    t->visible = outer;
    t->depth--;
}

void fr_scan_query(fr_translator *t, fr_span span) {
    scan_body(t, span, NULL);
}
