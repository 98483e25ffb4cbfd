#include "binder/dialect/translate.h"

#include "binder/dialect/translator.h"

#include <string.h>

enum { DEEPEST_SCAN = 600 };

static const fr_replacement *widest_within(const fr_translator *t, fr_span span) {
    const fr_replacement *found = t->replacements[span.from - t->tokens.items];
    while (found && found->to > span.to) found = found->inner;
    return found;
}

const fr_replacement *fr_replacement_of(const fr_translator *t, fr_span span) {
    const fr_replacement *found = widest_within(t, span);
    return found && found->to == span.to ? found : NULL;
}

void fr_span_render(const fr_translator *t, fr_span span, fr_splice *out) {
    if (span.from >= span.to) return;
    int32_t done = span.from->pos;
    for (const fr_token *at = span.from; at < span.to;) {
        const fr_replacement *found = widest_within(t, (fr_span){at, span.to});
        if (!found) {
            at++;
            continue;
        }
        fr_splice_copy(out, done, at->pos);
        fr_splice_append(out, &found->text);
        at = found->to;
        done = at[-1].end;
    }
    fr_splice_copy(out, done, span.to[-1].end);
}

const char *fr_span_text(const fr_translator *t, fr_span span) {
    fr_splice text = fr_splice_start(t->arena, t->text, NULL);
    fr_span_render(t, span, &text);
    return fr_sql_str(&text.text);
}

void fr_span_replace(fr_translator *t, fr_span span, const fr_splice *text, const char *type) {
    const fr_replacement **slot = &t->replacements[span.from - t->tokens.items];
    fr_replacement *replacement = FR_ARENA_NEW(t->arena, fr_replacement);
    *replacement = (fr_replacement){span.to, *text, type, *slot};
    *slot = replacement;
    t->replaced++;
}

void fr_span_append(fr_translator *t, fr_span span, const fr_sql *text) {
    fr_splice longer = fr_splice_start(t->arena, t->text, NULL);
    fr_span_render(t, span, &longer);
    FR_SQL(fr_splice_insert(&longer, span.from->pos), " %S ", text);
    fr_span_replace(t, span, &longer, NULL);
}

fr_visible *fr_make_visible(fr_translator *t, fr_visible entry) {
    entry.next = t->visible;
    return t->visible = fr_arena_copy(t->arena, &entry, sizeof entry);
}

void fr_translator_fail(fr_translator *t, int32_t pos) {
    if (t->err->sql_pos < 0) t->err->sql_pos = pos;
    t->failed = true;
}

void fr_note_clash(fr_translator *t, const char *what) {
    FR_EACH (clash, t->clashes)
        if (strcmp(*clash, what) == 0) return;
    FR_PUSH(t->arena, t->clashes, what);
}

bool fr_translator_enter(fr_translator *t, const fr_token *at) {
    if (++t->depth > DEEPEST_SCAN && !t->failed) {
        fr_error_set(t->err, FR_E_LIMIT, at->pos, "Break it up with views or CTEs.",
                     "this query nests too deeply");
        t->failed = true;
    }
    return !t->failed;
}

static bool is_foreign_syntax(const fr_token *at) {
    if (fr_token_is(at, "IS")) return fr_token_is(at + 1 + fr_token_is(at + 1, "NOT"), "JSON");
    if (!fr_token_is(at, "WHEN")) return fr_token_is(at, "SYMMETRIC");
    while (at->kind != FR_TOKEN_END && !fr_token_in(at, "THEN ,")) at = fr_token_past(at);
    return fr_token_is(at, ",");
}

/* Most queries in the default dialect call only DuckDB's functions, and need no scanning. */
static bool may_change(const fr_translator *t) {
    if (t->dialect->dialect != FR_DIALECT_DEFAULT) return true;
    FR_EACH (token, t->tokens) {
        if (is_foreign_syntax(token)) return true;
        if (!fr_token_is_name(token) || !fr_token_is(token + 1, "(")) continue;
        if (fr_token_in(token, "duckdb unnest")) return true;
        fr_named_rules rules = fr_rules_named(token->text);
        FR_EACH (each, rules)
            if (each->rule->dialects & FR_DIALECT_DEFAULT) return true;
        if (rules.count > 0 && !fr_engine_has(token->text)) return true;
    }
    return false;
}

static void show_columns(fr_translator *t, fr_columns columns) {
    fr_make_visible(t,
                    (fr_visible){.kind = FR_VISIBLE_TABLE, .described = true, .columns = columns});
}

static fr_code scan_all(fr_translator *t, bool is_query, const fr_macro *macro) {
    FR_TRY(fr_lex(t->text, t->arena, &t->tokens, t->err));
    if (!may_change(t)) return FR_OK;
    t->replacements = fr_arena_alloc(t->arena, t->tokens.count, sizeof(void *));
    show_columns(t, t->context->row_columns);
    if (macro) {
        fr_columns typed = {0};
        FR_EACH (parameter, macro->parameters)
            if (parameter->type) FR_PUSH(t->arena, typed, {parameter->name, parameter->type});
        FR_EACH (column, typed) {
            column->declared_type = column->type;
            FR_TRY(fr_bind_type(t->context->conn, column->type, t->arena, &column->type, t->err));
        }
        show_columns(t, typed);
        t->in_macro = typed.count < macro->parameters.count;
    }
    fr_span all = {t->tokens.items + !is_query, &t->tokens.items[t->tokens.count - 1]};
    if (is_query)
        fr_scan_query(t, all);
    else
        fr_scan(t, all);
    return t->failed ? t->err->code : FR_OK;
}

static fr_translator translator_for(const fr_bind_context *context, const fr_splice *source,
                                    fr_dialect dialect, fr_error *err) {
    return (fr_translator){.context = context,
                           .arena = context->arena,
                           .dialect = fr_dialect_traits_of(dialect),
                           .text = fr_sql_str(&source->text),
                           .err = err};
}

fr_code fr_translate(const fr_bind_context *context, fr_splice *source, bool is_query,
                     const fr_macro *macro, fr_splice **out, fr_error *err) {
    fr_translator t = translator_for(context, source, fr_dialect_named(context->dialect), err);
    *out = source;
    FR_TRY(scan_all(&t, is_query, macro));
    if (t.replaced == 0) return FR_OK;
    *out = FR_ARENA_NEW(t.arena, fr_splice);
    **out = fr_splice_start(t.arena, t.text, &source->map);
    const fr_token *end = &t.tokens.items[t.tokens.count - 1];
    fr_span_render(&t, (fr_span){t.tokens.items, end}, *out);
    fr_splice_copy(*out, end[-1].end, end->pos);
    return FR_OK;
}

void fr_translate_clashes(const fr_bind_context *context, const char *query, fr_dialect dialect,
                          fr_strings *clashes) {
    fr_error ignored; /* the text need not be valid in that dialect */
    fr_splice source = fr_splice_start(context->arena, query, NULL);
    fr_splice_copy(&source, 0, (int32_t)strlen(query));
    fr_translator t = translator_for(context, &source, dialect, &ignored);
    (void)scan_all(&t, true, NULL);
    FR_EACH (clash, t.clashes) FR_PUSH(t.arena, *clashes, *clash);
}
