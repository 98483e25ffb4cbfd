/* What a query would mean otherwise in the dialect whose DDL it is written in. */
#include "binder/dialect/translate.h"
#include "language/rewrite.h"

#include <string.h>

static bool is_path(const fr_token *colon, int braces) {
    bool ends_value = fr_token_is_name(colon - 1) || fr_token_in(colon - 1, ") ]");
    return braces == 0 && ends_value && fr_token_is_name(colon + 1) &&
           !fr_token_is(colon - 2, "LAMBDA");
}

static fr_strings clashes_of_tokens(const char *text, fr_dialect dialect, fr_arena *arena) {
    fr_strings found = {0};
    fr_tokens tokens = {0};
    if (!(dialect & FR_VENDORS) || fr_lex(text, arena, &tokens, &(fr_error){0}) != FR_OK)
        return found;
    bool path = false, quoted = false, backslash = false;
    int braces = 0; /* a colon in them is that of a slice or a struct */
    FR_EACH (at, tokens) {
        braces += fr_token_in(at, "[ {") - fr_token_in(at, "] }");
        path |= at > tokens.items + 1 && fr_token_is(at, ":") && is_path(at, braces);
        quoted |=
            text[at->pos] == '"' && at > tokens.items && !fr_token_in(at - 1, "AS . FROM JOIN");
        backslash |= text[at->pos] == '\'' && strchr(at->text, '\\');
    }
    if (path && dialect == FR_DIALECT_SNOWFLAKE) FR_PUSH(arena, found, "a:b");
    if (quoted && dialect != FR_DIALECT_SNOWFLAKE) FR_PUSH(arena, found, "\"text\"");
    if (backslash) FR_PUSH(arena, found, "a backslash");
    return found;
}

const char *fr_clash_notice(const fr_bind_context *context, const char *query, fr_dialect dialect) {
    fr_arena *arena = context->arena;
    fr_strings clashes = clashes_of_tokens(query, dialect, arena);
    fr_rewritten rewritten;
    if (fr_rewrite(query, dialect, &(fr_strings){0}, arena, &rewritten, &(fr_error){0}) == FR_OK)
        fr_translate_clashes(context, rewritten.text, dialect, &clashes);
    if (clashes.count == 0) return NULL;
    fr_sql names = fr_sql_start(arena);
    for (size_t i = 0; i < clashes.count; i++)
        FR_SQL(&names, "%V%V",
               i == 0                  ? ""
               : i + 1 < clashes.count ? ", "
                                       : " and ",
               clashes.items[i]);
    const fr_dialect_traits *traits = fr_dialect_traits_of(dialect);
    return fr_arena_printf(arena,
                           "%s %s DuckDB's meaning here, which is not %s's; for that one, SET "
                           "'table.sql-dialect' = '%s'",
                           fr_sql_str(&names), clashes.count > 1 ? "have" : "has", traits->system,
                           traits->name);
}
