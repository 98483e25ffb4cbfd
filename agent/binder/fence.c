#include "binder/fence.h"

#include "binder/passage.h"

/* The tokens from `first` to the bracket that closes them, without those in brackets within. */
static void fence_query(fr_passage *passage, const fr_token *first, bool may_be_recursive) {
    bool picks = false, is_fenced = false;
    const fr_token *at = first;
    for (; at->kind != FR_TOKEN_END && !fr_token_in(at, ") ;"); at++) {
        picks |= fr_token_is(at, "DISTINCT") && fr_token_is(at + 1, "ON");
        bool is_field = at > first && fr_token_in(at - 1, ". AS");
        is_fenced |= !is_field && fr_token_in(at, "LIMIT OFFSET FETCH");
        /* A recursive query may have no OFFSET, and no filter enters it. */
        is_fenced |= may_be_recursive && fr_token_is(at, "UNION");
        if (fr_token_in(at, "( [ {")) at = fr_token_closer(at);
        if (at->kind == FR_TOKEN_END) return;
    }
    if (picks && !is_fenced)
        fr_passage_edit(passage, (fr_text_range){at[-1].end, at[-1].end},
                        FR_SQL_NEW(passage->vetter->context->arena, FR_FENCE));
}

void fr_fence_distinct_on(fr_passage *passage) {
    const fr_token *first = passage->tokens.items;
    bool picks = false, recurses = false;
    for (const fr_token *at = first; at->kind != FR_TOKEN_END; at++) {
        picks |= fr_token_is(at, "DISTINCT") && fr_token_is(at + 1, "ON");
        recurses |= fr_token_is(at, "RECURSIVE");
    }
    if (!picks) return;
    fence_query(passage, first, false);
    for (const fr_token *at = first; at->kind != FR_TOKEN_END; at++)
        if (fr_token_is(at, "("))
            fence_query(passage, at + 1,
                        recurses && at > first && fr_token_in(at - 1, "AS MATERIALIZED"));
}
