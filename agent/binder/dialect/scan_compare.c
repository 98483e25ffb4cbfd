/* The places where values are compared without a sign: IN, BETWEEN, a simple CASE and ORDER BY. */
#include "binder/dialect/translator.h"
#include "core/text.h"

static void apply(fr_translator *t, const char *name, fr_span whole, fr_spans operands,
                  bool negated) {
    fr_apply_rules(&(fr_site){.call.name = name,
                              .translator = t,
                              .form = FR_SITE_OPERATOR,
                              .whole = whole,
                              .operands = operands,
                              .negated = negated});
}

/* IS [NOT] JSON, and perhaps its kind. */
static const fr_token *scan_is_json(fr_translator *t, fr_span value) {
    bool negated = fr_token_is(value.to + 1, "NOT");
    const fr_token *end = value.to + 1 + negated;
    if (!fr_token_is(end++, "JSON")) return value.to;
    fr_spans operands = {0};
    FR_PUSH(t->arena, operands, value);
    const char *name = fr_token_in(end, "VALUE OBJECT ARRAY SCALAR")
                           ? fr_arena_printf(t->arena, "[is_json_%s]", end++->text)
                           : "[is_json]";
    apply(t, name, (fr_span){value.from, end}, operands, negated);
    return end;
}

const fr_token *fr_scan_membership(fr_translator *t, fr_span value) {
    if (fr_token_is(value.to, "IS")) return scan_is_json(t, value);
    bool negated = fr_token_is(value.to, "NOT");
    const fr_token *word = value.to + negated, *end;
    bool is_pivot = value.from > t->tokens.items && fr_token_is(value.from - 1, "FOR");
    fr_spans operands = {0};
    FR_PUSH(t->arena, operands, value);
    const char *name = "[in]";
    if (fr_token_is(word, "BETWEEN")) {
        name = fr_token_is(word + 1, "SYMMETRIC") ? "[symmetric]" : "[between]";
        word += fr_token_in(word + 1, "SYMMETRIC ASYMMETRIC");
        end = fr_scan_term(t, word + 1);
        if (end == word + 1 || !fr_token_is(end, "AND")) return end; /* a window's frame */
        FR_PUSH(t->arena, operands, {word + 1, end});
        FR_PUSH(t->arena, operands, {end + 1, fr_scan_term(t, end + 1)});
        end = operands.items[2].to;
    } else if (fr_token_is(word, "IN") && fr_token_is(word + 1, "(") && !is_pivot) {
        fr_scan_group(t, word + 1);
        if (fr_starts_query(word + 2)) {
            FR_PUSH(t->arena, operands, {word + 1, fr_token_past(word + 1)});
            apply(t, "[subject]", value, operands, false);
            return operands.items[1].to;
        }
        for (end = word + 1; fr_token_in(end, "( ,"); end = operands.items[operands.count - 1].to)
            FR_PUSH(t->arena, operands, {end + 1, fr_token_item_end(end + 1)});
        end = fr_token_past(word + 1);
    } else {
        return value.to;
    }
    FR_EACH (operand, operands)
        if (operand->from == operand->to) return end;
    apply(t, name, (fr_span){value.from, end}, operands, negated);
    return end;
}

static fr_span up_to(const char *word, fr_span rest) {
    const fr_token *at = rest.from;
    while (at < rest.to && !fr_token_is(at, word)) at = fr_token_past(at);
    return (fr_span){rest.from, at < rest.to ? at : rest.from};
}

/* WHEN 1, 2 THEN x becomes one WHEN for each value. */
static void spread_choices(fr_translator *t, fr_span branch) {
    fr_span choices = up_to("THEN", (fr_span){branch.from + 1, branch.to});
    if (up_to(",", choices).to == choices.from) return;
    fr_splice text = fr_splice_start(t->arena, t->text, NULL);
    for (const fr_token *at = choices.from; at < choices.to;) {
        const fr_token *end = up_to(",", (fr_span){at, choices.to}).to;
        if (end == at) end = choices.to;
        FR_SQL(fr_splice_insert(&text, at->pos), " WHEN ");
        fr_span_render(t, (fr_span){at, end}, &text);
        FR_SQL(fr_splice_insert(&text, at->pos), " ");
        fr_span_render(t, (fr_span){choices.to, branch.to}, &text);
        at = end + 1;
    }
    fr_span_replace(t, branch, &text, NULL);
}

void fr_apply_case_rules(fr_translator *t, fr_span inside) {
    fr_span subject = up_to("WHEN", inside);
    if (subject.from == subject.to) return;
    fr_span first = up_to("THEN", (fr_span){subject.to + 1, inside.to});
    if (first.from == first.to) return;
    fr_spans operands = {0};
    FR_PUSH(t->arena, operands, subject);
    FR_PUSH(t->arena, operands, first);
    if (up_to(",", first).to == first.from) apply(t, "[subject]", subject, operands, false);
    for (fr_span branch = {.to = subject.to}; fr_token_is(branch.to, "WHEN");) {
        branch.from = branch.to++;
        while (branch.to < inside.to &&
               (!fr_token_in(branch.to, "WHEN ELSE END") || fr_token_is(branch.to - 1, ".")))
            branch.to = fr_token_past(branch.to);
        spread_choices(t, branch);
    }
}

/* The item of the select list that a key of the query's own ORDER BY numbers or names. */
static const fr_selected *selected_by(const fr_translator *t, fr_span key) {
    int64_t place = 0;
    if (key.from + 1 != key.to) return NULL;
    bool numbers = key.from->kind == FR_TOKEN_NUMBER && fr_parse_int(key.from->text, &place);
    FR_EACH (item, t->selection->items)
        if (numbers ? item->place == place : fr_name_equal(item->alias, key.from->text))
            return item;
    return NULL;
}

void fr_apply_sort_rules(fr_translator *t, const fr_token *by, fr_span key) {
    if (!t->dialect->sorts_variants) return;
    bool of_query = t->selection && t->selection->order + 1 == by;
    const fr_selected *item = of_query ? selected_by(t, key) : NULL;
    if (!item && key.from + 1 == key.to) {
        int64_t place = 0;
        bool numbers = key.from->kind == FR_TOKEN_NUMBER && fr_parse_int(key.from->text, &place);
        if (numbers && !(of_query && fr_name_variant_at_place(t, key, place))) return;
        /* After a UNION, a bare name may be one that only its first part has. */
        if (!numbers && !fr_find_column(t, key) && !fr_replacement_of(t, key)) return;
    }
    fr_spans operands = {0};
    fr_span value = item ? item->value : key;
    FR_PUSH(t->arena, operands, value);
    /* The item's text has since been given a name, which must not come along. */
    const fr_replacement **slot = &t->replacements[value.from - t->tokens.items], *named = *slot;
    if (item) *slot = item->unnamed;
    apply(t, "[order]", key, operands, false);
    if (item) *slot = named;
}
