#include "language/window_syntax.h"

#include <string.h>

#include "core/text.h"
#include "language/interval.h"
#include "language/window_sql.h"

enum { MOST_WINDOWS_OF_AN_EVENT = 100000, DEEPEST_WINDOWS = 32, MOST_ARGUMENTS = 5 };

typedef struct span {
    const fr_token *from, *to;
} span;
typedef FR_LIST(span) spans;

typedef struct rewriter {
    const fr_tokens *tokens;
    fr_dialect dialect;
    fr_arena *arena;
    fr_splice *out;
    int depth;
    bool changed;
    fr_error *err;
} rewriter;

static const struct form {
    const char *name;
    const char *lengths[3]; /* the names of the arguments after the time column */
    size_t required;
    const char *example;
} forms[] = {
    [FR_WINDOWS_TUMBLE] = {"TUMBLE", {"SIZE", "OFFSET"}, 1, "INTERVAL '1' MINUTE"},
    [FR_WINDOWS_HOP] = {"HOP",
                        {"SLIDE", "SIZE", "OFFSET"},
                        2,
                        "INTERVAL '1' MINUTE, INTERVAL '1' HOUR"},
    [FR_WINDOWS_CUMULATE] = {"CUMULATE",
                             {"STEP", "SIZE", "OFFSET"},
                             2,
                             "INTERVAL '1' HOUR, INTERVAL '1' DAY"},
    [FR_WINDOWS_SESSION] = {"SESSION", {"GAP"}, 1, "INTERVAL '30' MINUTE"},
};

/* A window as it was written. */
typedef struct call {
    const fr_token *name, *close;
    const struct form *form;
    bool in_from;
    span data, time, lengths[3];
    spans keys;
    fr_windows windows;
} call;

static fr_code rewrite_span(rewriter *r, span text);

static fr_code misuse(const rewriter *r, const call *c, const fr_token *at, const char *problem) {
    const struct form *form = c->form;
    const char *hint =
        c->in_from
            ? fr_arena_printf(
                  r->arena, "Write %s(TABLE events%s, DESCRIPTOR(event_time), %s).", form->name,
                  form == &forms[FR_WINDOWS_SESSION] ? " PARTITION BY user_id" : "", form->example)
            : fr_arena_printf(r->arena, "Write %s(event_time, %s).", c->name->text, form->example);
    return fr_fail_at(r->err, FR_E_SYNTAX, at->pos, hint, "%s %s", form->name, problem);
}

static spans arguments_of(fr_arena *arena, const fr_token *open) {
    spans list = {0};
    for (const fr_token *at = open; fr_token_in(at, "( ,") && !fr_token_is(at + 1, ")");) {
        const fr_token *from = at + 1;
        at = fr_token_item_end(from);
        FR_PUSH(arena, list, {from, at});
    }
    return list;
}

/* INTERVAL '-7' SECOND and -INTERVAL '7' SECOND are the same. */
static fr_code read_length(const rewriter *r, span text, fr_micros *out) {
    bool negative = fr_token_is(text.from, "-");
    fr_tokens tokens = {0};
    for (const fr_token *at = text.from + negative; at < text.to; at++) {
        fr_token token = *at;
        if (token.kind == FR_TOKEN_STRING && token.text[0] == '-') {
            negative = !negative;
            token.text++;
        }
        FR_PUSH(r->arena, tokens, token);
    }
    FR_PUSH(r->arena, tokens, {FR_TOKEN_END, text.to->pos, text.to->pos, ""});
    if (!fr_token_is(tokens.items, "INTERVAL"))
        return fr_fail_at(r->err, FR_E_SYNTAX, text.from->pos,
                          "Write a constant such as INTERVAL '10' SECOND.",
                          "the length of a window must be an INTERVAL");
    fr_parser parser = fr_parser_start(r->out->source, &tokens, r->arena, r->err);
    *out = fr_parse_length(&parser) * (negative ? -1 : 1);
    FR_TRY(fr_parse_end(&parser));
    if (*out % FR_MILLISECOND == 0) return FR_OK;
    return fr_fail_at(r->err, FR_E_INVALID, text.from->pos, "Round it.",
                      "the length of a window must be whole milliseconds");
}

static fr_code read_windows(const rewriter *r, call *c) {
    const struct form *form = c->form;
    fr_micros lengths[3] = {0};
    for (size_t i = 0; i < FR_COUNT(lengths); i++) {
        const fr_token *at = c->lengths[i].from;
        if (at) FR_TRY(read_length(r, c->lengths[i], &lengths[i]));
        if (i < form->required && lengths[i] <= 0)
            return misuse(r, c, at ? at : c->close,
                          fr_arena_printf(r->arena, "needs a %s%s", form->lengths[i],
                                          at ? " that is more than zero" : ""));
    }
    fr_windows *windows = &c->windows;
    *windows = (fr_windows){(int)(form - forms), lengths[0], lengths[form->required - 1]};
    fr_micros period = fr_windows_period(windows);
    windows->offset = (lengths[form->required] % period + period) % period;
    if (windows->kind == FR_WINDOWS_CUMULATE && windows->size % windows->step != 0)
        return misuse(r, c, c->lengths[1].from, "needs a SIZE that is a whole number of steps");
    if (windows->size / windows->step <= MOST_WINDOWS_OF_AN_EVENT) return FR_OK;
    return fr_fail_at(r->err, FR_E_LIMIT, c->lengths[0].from->pos, "Make it longer.",
                      "with this %s, each event would be in more than %d windows", form->lengths[0],
                      MOST_WINDOWS_OF_AN_EVENT);
}

static span *named_argument(call *c, const fr_token *name) {
    if (fr_name_equal(name->text, "DATA")) return &c->data;
    if (fr_name_equal(name->text, "TIMECOL")) return &c->time;
    for (size_t i = 0; i < FR_COUNT(c->lengths); i++)
        if (c->form->lengths[i] && fr_name_equal(name->text, c->form->lengths[i]))
            return &c->lengths[i];
    return NULL;
}

/* Takes PARTITION BY off the table. Returns whether more keys may follow a comma. */
static bool read_partition(const rewriter *r, call *c) {
    const fr_token *at = c->data.from, *end = c->data.to;
    while (at < end && !(fr_token_is(at, "PARTITION") && fr_token_is(at + 1, "BY")))
        at = fr_token_is(at, "(") ? fr_token_closer(at) + 1 : at + 1;
    if (at >= end) return false;
    c->data.to = at;
    at += 2;
    if (fr_token_is(at, "(") && fr_token_closer(at) + 1 == end) {
        c->keys = arguments_of(r->arena, at);
        return false;
    }
    FR_PUSH(r->arena, c->keys, {at, end});
    return true;
}

static fr_code read_arguments(const rewriter *r, call *c) {
    span *places[MOST_ARGUMENTS] = {&c->data, &c->time, c->lengths, c->lengths + 1, c->lengths + 2};
    size_t next = !c->in_from;
    bool in_keys = false;
    spans given = arguments_of(r->arena, c->name + 1);
    FR_EACH (each, given) {
        span value = *each;
        bool is_named = value.from < value.to && fr_token_in(value.from + 1, "=> :=");
        in_keys = in_keys && !is_named && !fr_token_is(value.from, "DESCRIPTOR");
        if (in_keys) {
            FR_PUSH(r->arena, c->keys, value);
            continue;
        }
        bool expected = next < 2 || (next < MOST_ARGUMENTS && c->form->lengths[next - 2]);
        span *place = is_named ? named_argument(c, value.from) : expected ? places[next++] : NULL;
        value.from += is_named ? 2 : 0;
        if (!place || place->from || value.from >= value.to)
            return misuse(r, c, each->from, "does not take this argument");
        *place = value;
        if (place == &c->data) in_keys = read_partition(r, c);
    }
    if (c->in_from && !c->data.from) return misuse(r, c, c->close, "needs a table");
    if (!c->time.from) return misuse(r, c, c->close, "needs a time column");
    if (c->keys.count > 0 && c->form != &forms[FR_WINDOWS_SESSION])
        return misuse(r, c, c->data.to, "takes no PARTITION BY: name the keys in GROUP BY");
    if (fr_token_is(c->time.from, "DESCRIPTOR")) {
        spans names = arguments_of(r->arena, c->time.from + 1);
        if (names.count != 1) return misuse(r, c, c->time.from, "needs one column in DESCRIPTOR");
        c->time = names.items[0];
    }
    return read_windows(r, c);
}

static fr_code rewrite_table_function(rewriter *r, call *c) {
    int32_t pos = c->name->pos;
    FR_TRY(read_arguments(r, c));
    fr_windows_sql_head(fr_splice_insert(r->out, pos), &c->windows, c->keys.count);
    FR_SQL(&r->out->text, "SELECT *, ");
    FR_TRY(rewrite_span(r, c->time));
    FR_SQL(fr_splice_insert(r->out, pos), " AS " FR_WINDOW_AT);
    for (size_t i = 0; i < c->keys.count; i++) {
        FR_SQL(&r->out->text, ", ");
        FR_TRY(rewrite_span(r, c->keys.items[i]));
        FR_SQL(fr_splice_insert(r->out, pos), " AS " FR_WINDOW_KEY "%z", i);
    }
    FR_SQL(&r->out->text, " FROM ");
    c->data.from += fr_token_is(c->data.from, "TABLE");
    FR_TRY(rewrite_span(r, c->data));
    fr_windows_sql_tail(fr_splice_insert(r->out, pos), &c->windows);
    return FR_OK;
}

static bool is_whole_select_item(const rewriter *r, const call *c) {
    if (!fr_token_in(c->name - 1, "SELECT DISTINCT ,") || !fr_token_in(c->close + 1, ", FROM"))
        return false;
    int depth = 0;
    for (const fr_token *at = c->name; at-- > r->tokens->items && depth >= 0;) {
        depth += fr_token_in(at, ") ]") - fr_token_in(at, "( [");
        if (depth == 0 && fr_token_in(at, "SELECT BY FROM")) return fr_token_is(at, "SELECT");
    }
    return false;
}

/* `bound` is the function for what follows the window's name, as in TUMBLE_START; or "". */
static fr_code rewrite_group_function(rewriter *r, call *c, const char *bound) {
    const fr_windows *windows = &c->windows;
    FR_TRY(read_arguments(r, c));
    FR_SQL(fr_splice_insert(r->out, c->name->pos), "%V%V" FR_WINDOW_GROUP "(", bound,
           *bound ? "(" : "");
    FR_TRY(rewrite_span(r, c->time));
    FR_SQL(fr_splice_insert(r->out, c->name->pos), ", %d, %D, %D, %D)%V", (int)windows->kind,
           windows->step, windows->size, windows->offset, *bound ? ")" : "");
    if (!fr_dialect_traits_of(r->dialect)->unnamed_column && is_whole_select_item(r, c))
        FR_SQL(&r->out->text, " AS %I", c->name->text);
    return FR_OK;
}

static const char *bound_named(const char *suffix) {
    static const char *const bounds[][2] = {{"", ""},
                                            {"_START", FR_WINDOW_GROUP_START},
                                            {"_END", FR_WINDOW_GROUP_END},
                                            {"_ROWTIME", FR_WINDOW_GROUP_TIME},
                                            {"_PROCTIME", FR_WINDOW_GROUP_TIME}};
    for (size_t i = 0; i < FR_COUNT(bounds); i++)
        if (fr_name_equal(suffix, bounds[i][0])) return bounds[i][1];
    return NULL;
}

/* NULL unless a window is called here. A macro or a CTE of the user's may have such a name. */
static const char *find_call(const rewriter *r, const fr_token *at, call *out) {
    if (at == r->tokens->items || at->kind != FR_TOKEN_WORD || !fr_token_is(at + 1, "(") ||
        fr_token_is(at - 1, ".") || !fr_token_is(fr_token_closer(at + 1), ")"))
        return NULL;
    for (const struct form *form = forms; form < forms + FR_COUNT(forms); form++) {
        size_t size = strlen(form->name);
        const char *bound =
            strncasecmp(at->text, form->name, size) == 0 ? bound_named(at->text + size) : NULL;
        if (!bound) continue;
        *out = (call){at, fr_token_closer(at + 1), form};
        bool has_interval = false, has_table = fr_token_is(at + 2, "TABLE");
        for (const fr_token *inner = at; inner < out->close; inner++) {
            has_interval |= fr_token_is(inner, "INTERVAL");
            has_table |= fr_token_is(inner, "DESCRIPTOR") && fr_token_is(inner + 1, "(");
        }
        out->in_from = !*bound && (has_table || fr_token_in(at - 1, "FROM JOIN"));
        return has_table || has_interval || *bound ? bound : NULL;
    }
    return NULL;
}

static fr_code rewrite_span(rewriter *r, span text) {
    if (text.from >= text.to) return FR_OK;
    if (++r->depth > DEEPEST_WINDOWS)
        return fr_fail_at(r->err, FR_E_LIMIT, text.from->pos, "Move inner parts into views.",
                          "windows may nest %d deep at most", DEEPEST_WINDOWS);
    int32_t done = text.from->pos;
    for (const fr_token *at = text.from; at < text.to; at++) {
        bool wrapped = fr_token_is(at, "TABLE") && fr_token_is(at + 1, "(");
        call c;
        const char *bound = find_call(r, wrapped ? at + 2 : at, &c);
        if (!bound || c.close >= text.to || (wrapped && !fr_token_is(c.close + 1, ")"))) continue;
        fr_splice_copy(r->out, done, at->pos);
        c.in_from |= wrapped;
        FR_TRY(c.in_from ? rewrite_table_function(r, &c) : rewrite_group_function(r, &c, bound));
        at = c.close + wrapped;
        done = at->end;
        r->changed = true;
    }
    fr_splice_copy(r->out, done, text.to[-1].end);
    r->depth--;
    return FR_OK;
}

static const fr_token *emit_clause(const fr_tokens *tokens) {
    static const char *const words[] = {"EMIT", "ON", "WINDOW", "CLOSE"};
    const fr_token *at = &tokens->items[tokens->count - 1];
    while (at > tokens->items && fr_token_is(at - 1, ";")) at--;
    for (size_t i = FR_COUNT(words); i-- > 0;)
        if (at == tokens->items || !fr_token_is(--at, words[i])) return NULL;
    return at;
}

int32_t fr_find_emit_clause(const char *text, fr_arena *arena) {
    fr_tokens tokens;
    if (!text || !strcasestr(text, "EMIT") || fr_lex(text, arena, &tokens, &(fr_error){0}) != FR_OK)
        return -1;
    const fr_token *clause = emit_clause(&tokens);
    return clause ? clause->pos : -1;
}

fr_code fr_rewrite_windows(const char *text, const fr_tokens *tokens, fr_dialect dialect,
                           fr_arena *arena, const fr_splice **out, fr_error *err) {
    const fr_token *clause = emit_clause(tokens);
    rewriter r = {
        tokens,    dialect, arena, FR_ARENA_NEW(arena, fr_splice), .changed = clause != NULL,
        .err = err};
    *r.out = fr_splice_start(arena, text, NULL);
    const fr_token *end = clause ? clause : &tokens->items[tokens->count - 1];
    FR_TRY(rewrite_span(&r, (span){tokens->items, end}));
    *out = r.changed ? r.out : NULL;
    return FR_OK;
}
