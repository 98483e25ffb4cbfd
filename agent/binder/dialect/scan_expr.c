/* Finds the calls, operators and casts in expressions, with DuckDB's precedence. Each function
 * takes the token to start at and returns the one after what it read: the same one if that was
 * nothing. */
#include "binder/dialect/translator.h"
#include "core/text.h"
#include "language/type_name.h"

#include <string.h>

typedef enum { NO_LEVEL, COMPARISON, PATTERN, OTHER, SUM, PRODUCT, POWER } level;

static const char keywords[] =
    "SELECT FROM WHERE GROUP HAVING QUALIFY WINDOW ORDER LIMIT OFFSET FETCH UNION EXCEPT INTERSECT "
    "AND OR NOT IS IN BETWEEN WHEN THEN ELSE END AS ON USING DISTINCT ALL ANY SOME ASC DESC FOR TO "
    "PLACING BOTH LEADING TRAILING DEFAULT RETURNING LIKE ILIKE SIMILAR SYMMETRIC ASYMMETRIC";

static const char interval_units[] =
    "YEAR YEARS QUARTER QUARTERS MONTH MONTHS WEEK WEEKS DAY DAYS HOUR HOURS MINUTE MINUTES SECOND "
    "SECONDS MILLISECOND MILLISECONDS MICROSECOND MICROSECONDS DECADE DECADES CENTURY CENTURIES "
    "MILLENNIUM MILLENNIA";

static const fr_token *scan_binary(fr_translator *t, const fr_token *start, level lowest);

const fr_token *fr_token_past(const fr_token *at) {
    if (fr_token_in(at, "( [ {")) at = fr_token_closer(at);
    for (int open = fr_token_is(at, "CASE") && !fr_token_in(at + 1, ", ) ]"); open > 0;) {
        at = fr_token_is(at + 1, "CASE") ? at + 1 : fr_token_past(at + 1) - 1;
        if (at[1].kind == FR_TOKEN_END) break;
        if (!fr_token_is(at - 1, ".")) open += fr_token_is(at, "CASE") - fr_token_is(at, "END");
        if (open > 0 && fr_token_in(at + 1, ") ] }")) break;
    }
    return at + (at->kind != FR_TOKEN_END);
}

fr_span fr_span_inside(const fr_token *open) {
    return (fr_span){open + 1, fr_token_closer(open)};
}

fr_span fr_span_unbracketed(fr_span span) {
    while (fr_token_is(span.from, "(") && fr_token_closer(span.from) + 1 == span.to &&
           !fr_starts_query(span.from + 1) && span.from + 2 < span.to &&
           fr_token_item_end(span.from + 1) + 1 == span.to)
        span = fr_span_inside(span.from);
    return span;
}

void fr_scan_group(fr_translator *t, const fr_token *open) {
    if (fr_starts_query(open + 1))
        fr_scan_query(t, fr_span_inside(open));
    else
        fr_scan(t, fr_span_inside(open));
}

static const fr_token *scan_brackets(fr_translator *t, const fr_token *open) {
    fr_scan_group(t, open);
    return fr_token_past(open);
}

static void apply(fr_translator *t, fr_site site, const fr_span *operands, size_t count) {
    site.translator = t;
    for (size_t i = 0; i < count; i++) FR_PUSH(t->arena, site.operands, operands[i]);
    fr_apply_rules(&site);
}

static const fr_token *scan_cast(fr_translator *t, const fr_token *name) {
    fr_span inside = fr_span_inside(name + 1);
    const fr_token *as = inside.from, *end = fr_token_past(name + 1);
    while (as < inside.to && !fr_token_is(as, "AS")) as = fr_token_past(as);
    fr_scan(t, (fr_span){inside.from, as});
    if (as > inside.from && as + 1 < inside.to)
        apply(t, (fr_site){.call.name = name->text, .form = FR_SITE_CAST, .whole = {name, end}},
              (fr_span[]){{inside.from, as}, {as + 1, inside.to}}, 2);
    return end;
}

static const fr_token *scan_call_tail(fr_translator *t, const fr_token *at) {
    for (;;) {
        if (fr_token_is(at, "WITHIN") && fr_token_is(at + 1, "GROUP") && fr_token_is(at + 2, "("))
            at = scan_brackets(t, at + 2);
        else if (fr_token_in(at, "FILTER OVER") && fr_token_is(at + 1, "("))
            at = scan_brackets(t, at + 1);
        else if ((fr_token_in(at, "IGNORE RESPECT") && fr_token_is(at + 1, "NULLS")) ||
                 (fr_token_is(at, "OVER") && fr_token_is_name(at + 1) &&
                  !fr_token_in(at + 1, keywords)))
            at += 2;
        else
            return at;
    }
}

/* duckdb(x) is x as DuckDB means it. */
static const fr_token *scan_shield(fr_translator *t, const fr_token *name) {
    fr_span whole = {name, fr_token_past(name + 1)};
    fr_splice text = fr_splice_start(t->arena, t->text, NULL);
    fr_span_render(t, (fr_span){name + 1, whole.to}, &text);
    fr_span_replace(t, whole, &text, NULL);
    return whole.to;
}

/* `name` is the last part of the name that begins at `start`. */
static const fr_token *scan_call(fr_translator *t, const fr_token *start, const fr_token *name) {
    if (name == start && fr_token_in(name, "CAST TRY_CAST")) return scan_cast(t, name);
    if (name == start && fr_token_is(name, "duckdb")) return scan_shield(t, name);
    fr_site site = {.call.name = name->text, .inside = fr_span_inside(name + 1)};
    fr_span outer = t->first_operand;
    t->first_operand = (fr_span){site.inside.from, fr_token_item_end(site.inside.from)};
    if (fr_token_in(name, "EXISTS ARRAY"))
        fr_scan_group(t, name + 1);
    else
        fr_scan(t, site.inside);
    t->first_operand = outer;

    site.distinct = fr_token_is(site.inside.from, "DISTINCT");
    site.inside.from += fr_token_in(site.inside.from, "DISTINCT ALL");
    site.order = site.inside;
    while (site.order.from < site.order.to &&
           !(fr_token_in(site.order.from, "ORDER IGNORE RESPECT") &&
             fr_token_in(site.order.from + 1, "BY NULLS")))
        site.order.from = fr_token_past(site.order.from);
    site.inside.to = site.order.from;
    site.tail.from = fr_token_past(name + 1);
    site.tail.to = scan_call_tail(t, site.tail.from);
    site.whole = (fr_span){start, site.tail.to};
    if (name == start) apply(t, site, NULL, 0);
    return site.whole.to;
}

static const fr_token *scan_lambda(fr_translator *t, const fr_token *at) {
    fr_visible *outer = t->visible;
    size_t position = 0;
    do {
        at++;
        fr_make_visible(t, (fr_visible){.kind = FR_VISIBLE_PARAMETER,
                                        .name = at++->text,
                                        .text = t->first_operand,
                                        .position = position++});
    } while (fr_token_is(at, ",") && fr_token_is_name(at + 1));
    fr_span body = {at, fr_token_item_end(at)};
    fr_scan(t, body);
    t->visible = outer;
    return body.to;
}

/* INTERVAL '1' DAY, or TIMESTAMP WITH TIME ZONE '…'. */
static const fr_token *scan_typed_literal(fr_translator *t, const fr_token *start) {
    const fr_token *at = start + 1;
    if (fr_token_is(start, "INTERVAL")) {
        if (at->kind == FR_TOKEN_STRING || at->kind == FR_TOKEN_NUMBER)
            at++;
        else if (fr_token_is(at, "("))
            at = scan_brackets(t, at);
        else
            return start;
        return at + fr_token_in(at, interval_units);
    }
    if (fr_token_in(at, "WITH WITHOUT") && fr_token_is(at + 1, "TIME") &&
        fr_token_is(at + 2, "ZONE"))
        at += 3;
    return at->kind == FR_TOKEN_STRING ? at + 1 : start;
}

static const fr_token *scan_name(fr_translator *t, const fr_token *start) {
    if (fr_token_is(start, "CASE")) {
        const fr_token *end = fr_token_past(start);
        fr_scan(t, (fr_span){start + 1, end});
        fr_apply_case_rules(t, (fr_span){start + 1, end});
        return end;
    }
    if (fr_token_is(start, "LAMBDA") && fr_token_is_name(start + 1) &&
        fr_token_in(start + 2, ", :"))
        return scan_lambda(t, start);
    if (fr_token_in(start, "ARRAY MAP") &&
        fr_token_is(start + 1, fr_token_is(start, "MAP") ? "{" : "["))
        return scan_brackets(t, start + 1);
    const fr_token *at = scan_typed_literal(t, start);
    if (at > start) return at;
    while (fr_token_is(at + 1, ".") && fr_token_is_name(at + 2)) at += 2;
    if (fr_token_is(at + 1, "(")) return scan_call(t, start, at);
    fr_name_column_at_place(t, (fr_span){start, at + 1});
    if (at == start && start->kind == FR_TOKEN_WORD &&
        !(start > t->tokens.items && fr_token_is(start - 1, "AS")))
        apply(t, (fr_site){.call.name = at->text, .form = FR_SITE_WORD, .whole = {at, at + 1}},
              NULL, 0);
    return at + 1;
}

static bool is_keyword(const fr_translator *t, const fr_token *at) {
    if (fr_token_is(at, "BY"))
        return at > t->tokens.items && fr_token_in(at - 1, "GROUP ORDER PARTITION");
    return fr_token_in(at, keywords);
}

static const fr_token *scan_primary(fr_translator *t, const fr_token *at) {
    if (fr_token_in(at, "( [ {")) return scan_brackets(t, at);
    if (fr_token_is(at, "#") && at[1].kind == FR_TOKEN_NUMBER) return at + 2;
    if (at->kind == FR_TOKEN_END || at->kind == FR_TOKEN_SYMBOL || is_keyword(t, at)) return at;
    return fr_token_is_name(at) ? scan_name(t, at) : at + 1;
}

static const fr_token *scan_subscript(fr_translator *t, fr_span value) {
    fr_span index = fr_span_inside(value.to);
    const fr_token *end = scan_brackets(t, value.to), *colon = index.from;
    while (colon < index.to && !fr_token_in(colon, ": ::")) colon = fr_token_past(colon);
    bool is_slice = colon < index.to && (fr_token_is(colon, ":") || !fr_token_is_name(colon + 1));
    if (!is_slice && index.from < index.to)
        apply(t, (fr_site){.call.name = "[]", .form = FR_SITE_OPERATOR, .whole = {value.from, end}},
              (fr_span[]){value, index}, 2);
    return end;
}

static const fr_token *scan_colon_cast(fr_translator *t, fr_span value) {
    fr_span type = {value.to + 1, value.to + 1};
    fr_sql spelling = fr_sql_start(t->arena);
    if (fr_type_name_read(&type.to, FR_TYPE_IN_CAST, &spelling, &(fr_error){0}) != FR_OK)
        return type.from;
    apply(t, (fr_site){.call.name = "cast", .form = FR_SITE_CAST, .whole = {value.from, type.to}},
          (fr_span[]){value, type}, 2);
    return type.to;
}

static const fr_token *scan_postfix(fr_translator *t, const fr_token *start) {
    const fr_token *at = scan_primary(t, start);
    while (at > start && !t->failed) {
        if (fr_token_is(at, "["))
            at = scan_subscript(t, (fr_span){start, at});
        else if (fr_token_is(at, "::"))
            at = scan_colon_cast(t, (fr_span){start, at});
        else if (fr_token_is(at, ".") && fr_token_is_name(at + 1))
            at = fr_token_is(at + 2, "(") ? scan_call(t, start, at + 1) : at + 2;
        else
            break;
    }
    return at;
}

static const fr_token *scan_prefix(fr_translator *t, const fr_token *start) {
    if (!fr_token_in(start, "- + ~")) return scan_postfix(t, start);
    const fr_token *end = fr_translator_enter(t, start) ? scan_prefix(t, start + 1) : start + 1;
    t->depth--;
    if (end == start + 1) return start;
    if (end > start + 2 || start[1].kind != FR_TOKEN_NUMBER)
        apply(t,
              (fr_site){.call.name = start->text, .form = FR_SITE_OPERATOR, .whole = {start, end}},
              &(fr_span){start + 1, end}, 1);
    return end;
}

static const fr_token *scan_operand(fr_translator *t, const fr_token *start) {
    const fr_token *at = scan_prefix(t, start);
    while (at > start) {
        if (fr_token_is(at, "COLLATE"))
            at = scan_primary(t, at + 1);
        else if (fr_token_is(at, "AT") && fr_token_is(at + 1, "TIME") &&
                 fr_token_is(at + 2, "ZONE"))
            at = scan_prefix(t, at + 3);
        else
            break;
    }
    return at;
}

typedef struct infix {
    level binds;
    const char *name;
    const fr_token *end;
    bool negated;
} infix;

static infix read_infix(const fr_translator *t, const fr_token *start) {
    static const char signs[] = "+ - * / % ^ < > = ~ ! @ & | || -> ->> <= >= <> == !=";
    bool negated = fr_token_is(start, "NOT");
    const fr_token *at = start + negated;
    if (fr_token_in(at, "LIKE ILIKE")) return (infix){PATTERN, at->text, at + 1, negated};
    if (fr_token_is(at, "SIMILAR") && fr_token_is(at + 1, "TO"))
        return (infix){PATTERN, "similar_to", at + 2, negated};
    if (!fr_token_in(start, signs)) return (infix){NO_LEVEL};
    at = start + 1;
    while (at[-1].end == at->pos && fr_token_in(at, signs) && !fr_token_in(at, "+ -")) at++;
    fr_token whole = {FR_TOKEN_SYMBOL, start->pos, at[-1].end};
    whole.text = fr_arena_copy(t->arena, t->text + whole.pos, (size_t)(whole.end - whole.pos));
    level binds = fr_token_in(&whole, "= == <> != < > <= >=") ? COMPARISON
                  : fr_token_in(&whole, "+ -")                ? SUM
                  : fr_token_in(&whole, "* / % //")           ? PRODUCT
                  : fr_token_in(&whole, "^ **")               ? POWER
                                                              : OTHER;
    return (infix){binds, whole.text, at};
}

static const fr_token *scan_binary(fr_translator *t, const fr_token *start, level lowest) {
    const fr_token *at = scan_operand(t, start);
    while (at > start && !t->failed) {
        const fr_token *end = lowest <= PATTERN ? fr_scan_membership(t, (fr_span){start, at}) : at;
        if (end > at) {
            at = end;
            continue;
        }
        infix sign = read_infix(t, at);
        if (sign.binds < lowest) break;
        fr_span operands[3] = {{start, at}, {sign.end, scan_binary(t, sign.end, sign.binds + 1)}};
        size_t count = 2;
        at = operands[1].to;
        if (at == sign.end) break;
        if (sign.binds == PATTERN && fr_token_is(at, "ESCAPE")) {
            operands[count] = (fr_span){at + 1, scan_binary(t, at + 1, OTHER)};
            at = operands[count++].to;
        }
        apply(t,
              (fr_site){.call.name = sign.name,
                        .form = FR_SITE_OPERATOR,
                        .whole = {start, at},
                        .negated = sign.negated},
              operands, count);
    }
    return at;
}

const fr_token *fr_scan_term(fr_translator *t, const fr_token *start) {
    return scan_binary(t, start, OTHER);
}

static const fr_token *scan_sort_key(fr_translator *t, const fr_token *by, fr_span rest) {
    static const char ends[] = ", LIMIT OFFSET FETCH ROWS RANGE GROUPS IGNORE RESPECT";
    fr_span key = {rest.from, rest.from};
    bool descending = false, placed = false;
    while (key.to < rest.to && !t->failed && (key.to == key.from || !fr_token_in(key.to, ends))) {
        descending |= fr_token_is(key.to, "DESC");
        placed |= key.to > key.from && fr_token_is(key.to, "NULLS");
        const fr_token *end = scan_binary(t, key.to, COMPARISON);
        if (key.to == key.from && end > key.to && !fr_token_in(end, "IS AND OR"))
            fr_apply_sort_rules(t, by, (fr_span){key.from, end});
        key.to = FR_MAX(end, key.to + 1);
    }
    if (!placed && key.to > key.from &&
        (descending ? t->dialect->nulls_first_descending : t->dialect->nulls_first_ascending)) {
        fr_span_append(t, key, FR_SQL_NEW(t->arena, "NULLS FIRST"));
        fr_note_clash(t, "the place of NULLs in ORDER BY");
    }
    return key.to;
}

static const fr_token *scan_order(fr_translator *t, const fr_token *by, const fr_token *end) {
    const fr_token *at = by;
    do {
        at = scan_sort_key(t, by, (fr_span){at + 1, end});
    } while (at < end && fr_token_is(at, ","));
    return at;
}

static const fr_token *scan_star(fr_translator *t, const fr_token *star) {
    const fr_token *at = star + 1;
    while (fr_token_in(at, "EXCLUDE REPLACE RENAME") && fr_token_is(at + 1, "("))
        at = scan_brackets(t, at + 1);
    return at;
}

bool fr_scan(fr_translator *t, fr_span span) {
    bool after_operand = false, ends_in_alias = false;
    fr_translator_enter(t, span.from);
    for (const fr_token *at = span.from; at < span.to && !t->failed;) {
        const fr_token *start = at;
        bool is_operand = false;
        if (fr_token_is(at, "SELECT")) {
            fr_scan_query(t, (fr_span){at, span.to});
            at = span.to;
        } else if (fr_token_is(at, "ORDER") && fr_token_is(at + 1, "BY")) {
            at = scan_order(t, at + 1, span.to);
        } else if (fr_token_is(at, "*")) {
            at = scan_star(t, at);
        } else if (after_operand && at + 1 == span.to) {
            at++; /* an alias, even if a rule has its name */
        } else {
            at = scan_binary(t, start, COMPARISON);
            is_operand = at > start;
            at += !is_operand;
        }
        ends_in_alias = after_operand && at == start + 1 && start->kind != FR_TOKEN_SYMBOL;
        after_operand = is_operand;
    }
    t->depth--;
    return ends_in_alias;
}
