/* Fills in a row's template. */
#include "binder/dialect/translator.h"
#include "binder/functions.h"
#include "binder/lookup.h"
#include "core/text.h"

#include <string.h>

/* Beyond this size an operand is not repeated, or nested calls would grow without bound. */
enum { LONGEST_REPEATED = 160 };

typedef struct expansion {
    fr_site *site;
    fr_translator *t;
    fr_splice out;
    size_t *uses; /* for each operand */
    bool *named;  /* it is a parameter of a lambda around the whole */
    bool has_aggregate;
} expansion;

static fr_sql *insert(expansion *e) {
    return fr_splice_insert(&e->out, e->site->whole.from->pos);
}

static void print_operand(expansion *e, size_t index) {
    if (index >= e->site->operands.count) {
        FR_SQL(insert(e), "NULL");
        return;
    }
    e->uses[index]++;
    if (e->named[index]) {
        FR_SQL(insert(e), "freshet_operand_%z", index + 1);
        return;
    }
    fr_span span = e->site->operands.items[index];
    bool bare = span.from + 1 == span.to || fr_token_is(span.from, "LAMBDA") ||
                (e->site->form == FR_SITE_CAST && index == 1) || fr_replacement_of(e->t, span);
    if (!bare) FR_SQL(insert(e), "(");
    fr_span_render(e->t, span, &e->out);
    if (!bare) FR_SQL(insert(e), ")");
}

/* The bracket that closes the one at `open`, outside strings. */
static const char *closer(const char *open) {
    char opening = *open, closing = opening == '(' ? ')' : '}';
    bool quoted = false;
    for (int depth = 0; *open; open++) {
        quoted ^= *open == '\'';
        if (!quoted) depth += (*open == opening) - (*open == closing);
        if (depth == 0) break;
    }
    return open;
}

static void print_template(expansion *e, const char *at, const char *end, size_t current);

/* `open` is the brace of ${first|between|body}. The middle part may itself be ||. */
static const char *print_each(expansion *e, const char *open) {
    const char *end = closer(open), *between = open + strlen("{1|"), *body = between;
    while (body < end && (*body != '|' || body[1] == '|')) body += *body == '|' ? 2 : 1;
    size_t first = (size_t)(open[1] - '1');
    size_t step = memmem(body, (size_t)(end - body), "$+", 2) ? 2 : 1;
    for (size_t i = first; i + step <= e->site->operands.count; i += step) {
        if (i > first) print_template(e, between, body, i);
        print_template(e, body + 1, end, i);
    }
    return end + 1;
}

static const char *print_aggregate(expansion *e, const char *open, size_t current) {
    const char *end = closer(open);
    e->has_aggregate = true;
    FR_SQL(insert(e), "(%V", e->site->distinct ? "DISTINCT " : "");
    print_template(e, open + 1, end, current);
    if (e->site->order.from < e->site->order.to) FR_SQL(insert(e), " ");
    fr_span_render(e->t, e->site->order, &e->out);
    FR_SQL(insert(e), ") ");
    fr_span_render(e->t, e->site->tail, &e->out);
    return end + 1;
}

/* `at` is just past a dollar sign. */
static const char *print_mark(expansion *e, const char *at, size_t current) {
    bool numbered = *at >= '1' && *at <= '9';
    if (*at == '{') return print_each(e, at);
    if (at[numbered] == '*') {
        size_t first = numbered ? (size_t)(*at - '1') : 0;
        for (size_t i = first; i < e->site->operands.count; i++) {
            fr_sql_comma(insert(e), i - first);
            print_operand(e, i);
        }
        return at + numbered + 1;
    }
    if (*at == 't') {
        FR_SQL(insert(e), "%V", fr_operand_type(&e->site->call, (size_t)(at[1] - '0')));
        return at + 2;
    }
    if (numbered)
        print_operand(e, (size_t)(*at - '1'));
    else if (*at == '_' || *at == '+')
        print_operand(e, current + (*at == '+'));
    else if (*at >= 'a' && *at <= 'f')
        FR_SQL(insert(e), "%V", e->site->call.values[*at - 'a']);
    else
        FR_SQL(insert(e), "%V", *at == '@' ? "@" : "$");
    return at + (*at != '\'');
}

static void print_template(expansion *e, const char *at, const char *end, size_t current) {
    while (at < end) {
        const char *mark = at;
        while (mark < end && *mark != '$' && !fr_text_starts(mark, "@(")) mark++;
        if (mark > at) FR_SQL(insert(e), "%V", fr_arena_copy(e->t->arena, at, (size_t)(mark - at)));
        if (mark == end) return;
        at =
            *mark == '$' ? print_mark(e, mark + 1, current) : print_aggregate(e, mark + 1, current);
    }
}

static void print_whole(expansion *e) {
    const char *sql = e->site->call.sql;
    size_t count = e->site->operands.count, named = 0;
    e->out = fr_splice_start(e->t->arena, e->t->text, NULL);
    FR_SQL(insert(e), "(%V", e->site->negated ? "NOT (" : "");
    for (size_t i = 0; i < count; i++)
        if (e->named[i])
            FR_SQL(insert(e), "%V freshet_operand_%z", named++ ? "," : "invoke(lambda", i + 1);
    if (named) FR_SQL(insert(e), ": ");
    print_template(e, sql, sql + strlen(sql), 0);
    for (size_t i = 0; i < count; i++) {
        if (!e->named[i]) continue;
        FR_SQL(insert(e), ", ");
        fr_span_render(e->t, e->site->operands.items[i], &e->out);
    }
    FR_SQL(insert(e), "%V%V)", named ? ")" : "", e->site->negated ? ")" : "");
}

typedef struct operand_facts {
    bool varies;       /* it calls random() or the like, or a macro that might */
    bool needs_naming; /* if it is used twice */
    bool has_query;    /* which cannot stand inside a lambda */
} operand_facts;

static operand_facts facts_of(const expansion *e, size_t index) {
    const fr_bind_context *context = e->t->context;
    const char *sql = fr_span_text(e->t, e->site->operands.items[index]);
    operand_facts facts = {0};
    fr_tokens tokens = {0};
    if (fr_lex(sql, e->t->arena, &tokens, &(fr_error){0}) != FR_OK) return facts;
    FR_EACH (token, tokens) {
        facts.has_query |= fr_token_in(token, "SELECT OVER UNNEST");
        if (!fr_token_is_name(token) || !fr_token_is(token + 1, "(")) continue;
        facts.varies |= fr_function_is_volatile(token->text);
        facts.needs_naming |= fr_lookup_object(context->catalog, FR_OBJECT_MACRO, context->schema,
                                               &(fr_strings){&token->text, 1}) != NULL;
    }
    facts.needs_naming |= facts.varies || fr_token_is(tokens.items + 1, "SELECT") ||
                          (strlen(sql) > LONGEST_REPEATED && tokens.count > 2);
    facts.needs_naming &= !fr_token_is(tokens.items, "LAMBDA");
    return facts;
}

/* Returns whether any operand is now named. */
static bool name_repeated_operands(expansion *e) {
    size_t count = e->site->operands.count;
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (e->uses[i] < 2 || (e->site->form == FR_SITE_CAST && i == 1)) continue;
        operand_facts facts = facts_of(e, i);
        if (e->has_aggregate && facts.varies) {
            fr_error_set(e->t->err, FR_E_UNSUPPORTED, e->site->operands.items[i].from->pos,
                         "Work the value out in a subquery, and aggregate its column.",
                         "%s cannot take a random value directly", e->site->call.name);
            e->t->failed = true;
        }
        any |= e->named[i] = facts.needs_naming && !e->has_aggregate;
    }
    for (size_t i = 0; i < count && any; i++)
        e->named[i] |= e->uses[i] > 0 && facts_of(e, i).has_query;
    return any;
}

const char *fr_template_fill(fr_arena *arena, const char *text, char mark, const char *by) {
    fr_sql filled = fr_sql_start(arena);
    for (const char *at; (at = strchr(text, mark)); text = at + 1)
        FR_SQL(&filled, "%V%V", fr_arena_copy(arena, text, (size_t)(at - text)), by);
    FR_SQL(&filled, "%V", text);
    return fr_sql_str(&filled);
}

const char *fr_template_verbatim(fr_arena *arena, const char *sql) {
    return fr_template_fill(arena, fr_template_fill(arena, sql, '$', "$$"), '@', "$@");
}

void fr_expand(fr_site *site, const fr_rule *rule) {
    fr_translator *t = site->translator;
    size_t count = site->operands.count;
    expansion e = {site, t, .uses = fr_arena_alloc(t->arena, count + 1, sizeof(size_t)),
                   .named = fr_arena_alloc(t->arena, count + 1, sizeof(bool))};
    print_whole(&e);
    if (name_repeated_operands(&e)) print_whole(&e);
    bool as_aggregate =
        site->distinct || site->order.from < site->order.to || site->tail.from < site->tail.to;
    if (as_aggregate && !e.has_aggregate && !t->failed) {
        fr_error_set(t->err, FR_E_INVALID, site->whole.from->pos, "Remove it.",
                     "%s takes no DISTINCT, ORDER BY, FILTER or OVER", site->call.name);
        t->failed = true;
    }
    const char *type = site->call.type;
    if (!type && site->form == FR_SITE_CAST && fr_text_starts(site->call.sql, "CAST(") &&
        strcmp(site->call.sql + strlen(site->call.sql) - strlen("$2)"), "$2)") == 0)
        type = fr_operand_type(&site->call, 2);
    fr_mark_call(site, rule, &e.out);
    fr_span_replace(t, site->whole, &e.out, type);
}
