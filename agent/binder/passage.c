#include "binder/passage.h"

#include <stdlib.h>

const fr_token *fr_passage_token(const fr_passage *passage, int32_t pos) {
    size_t low = 0, high = passage->tokens.count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (passage->tokens.items[middle].pos < pos)
            low = middle + 1;
        else
            high = middle;
    }
    return &passage->tokens.items[low];
}

void fr_passage_edit(fr_passage *passage, fr_text_range range, const fr_sql *text) {
    /* The parser copies some expressions, such as the subject of a CASE, so a place may recur. */
    FR_EACH (edit, passage->edits) {
        if (edit->range.from != range.from || edit->range.to != range.to) continue;
        edit->text = fr_sql_str(text);
        return;
    }
    FR_PUSH(passage->vetter->context->arena, passage->edits, {range, fr_sql_str(text)});
}

static int outermost_first(const void *first, const void *second) {
    const fr_text_range *a = &((const fr_edit *)first)->range;
    const fr_text_range *b = &((const fr_edit *)second)->range;
    return a->from != b->from ? a->from - b->from : b->to - a->to;
}

void fr_passage_render(fr_passage *passage, fr_text_range range, fr_splice *out) {
    if (passage->edits.count > 1)
        qsort(passage->edits.items, passage->edits.count, sizeof(fr_edit), outermost_first);
    int32_t done = range.from;
    FR_EACH (edit, passage->edits) {
        if (edit->range.from < done || edit->range.to > range.to) continue;
        fr_splice_copy(out, done, edit->range.from);
        FR_SQL(fr_splice_insert(out, edit->range.from), "%V", edit->text);
        done = edit->range.to;
    }
    fr_splice_copy(out, done, range.to);
}

const char *fr_passage_text(fr_passage *passage, fr_text_range range) {
    fr_splice splice = fr_splice_start(passage->vetter->context->arena, passage->text, NULL);
    fr_passage_render(passage, range, &splice);
    return fr_sql_str(&splice.text);
}

fr_code fr_passage_table_range(const fr_passage *passage, const fr_from *from, fr_text_range *out) {
    if (from->pos < 0)
        return fr_fail(passage->vetter->err, FR_E_UNSUPPORTED, "Write it as SELECT * FROM name.",
                       "a table cannot be named this way here");
    const fr_token *at = fr_passage_token(passage, from->pos);
    if (at->kind != FR_TOKEN_END && fr_token_is(at + 1, ":")) at += 2;
    out->from = at->pos;
    at += fr_token_is(at, "LATERAL");
    while (at->kind != FR_TOKEN_END && fr_token_is(at + 1, ".")) at += 2;
    if (from->call && at->kind != FR_TOKEN_END) at = fr_token_closer(at + 1);
    out->to = at->end;
    return FR_OK;
}

fr_code fr_passage_replace_table(fr_passage *passage, const fr_from *from, const fr_sql *select) {
    fr_text_range range;
    FR_TRY(fr_passage_table_range(passage, from, &range));
    fr_sql *text = FR_SQL_NEW(passage->vetter->context->arena, "%S", select);
    if (!from->alias)
        FR_SQL(text, " AS %I",
               fr_path_last(from->call ? &fr_syntax_of(from->call)->path : &from->path));
    fr_passage_edit(passage, range, text);
    return FR_OK;
}
