#include "block.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"

const char *after_prefix(const char *line, const char *prefix) {
    return fr_text_starts(line, prefix) ? line + strlen(prefix) : NULL;
}

const char *directive(const block *b, const char *name) {
    FR_EACH (line, b->directives) {
        const char *rest = after_prefix(*line, name);
        if (rest && (!*rest || *rest == ' ')) return rest + (*rest == ' ');
    }
    return NULL;
}

blocks read_blocks(const char *text, fr_arena *arena) {
    blocks all = {0};
    block *b = NULL;
    for (int number = 1; *text; number++) {
        size_t size = strcspn(text, "\n");
        const char *line = fr_arena_copy(arena, text, size);
        text += size + (text[size] == '\n');
        if (size == 0) b = NULL;
        if (size == 0 || (*line == '#' && !(b && b->has_expectations))) continue;
        if (!b) {
            FR_PUSH(arena, all, {.line = number, .sql = ""});
            b = &all.items[all.count - 1];
        }
        if (b->has_expectations)
            FR_PUSH(arena, b->expected, line);
        else if (fr_text_equal(line, "----"))
            b->has_expectations = true;
        else if (*line == '@' && !*b->sql)
            FR_PUSH(arena, b->directives, line);
        else
            b->sql = fr_arena_printf(arena, "%s%s\n", b->sql, line);
    }
    return all;
}

static void add_cell(fr_sql *row, size_t column, const char *text) {
    FR_SQL(row, "%V", column > 0 ? " | " : "");
    if (!text || !*text) FR_SQL(row, "%V", text ? "''" : "NULL");
    for (; text && *text; text++) FR_SQL(row, "%V", *text == '\n' ? "\\n" : (char[]){*text, '\0'});
}

static fr_strings render_rows(const fr_rows *rows, bool header, fr_arena *arena) {
    fr_strings lines = {0};
    for (size_t i = header ? 0 : 1; i <= rows->count; i++) {
        fr_sql row = fr_sql_start(arena);
        for (size_t column = 0; column < rows->fields.count; column++)
            add_cell(&row, column,
                     i == 0 ? rows->fields.items[column].name : fr_rows_text(rows, i - 1, column));
        FR_PUSH(arena, lines, fr_sql_str(&row));
    }
    return lines;
}

static bool row_matches(const char *want, const char *got) {
    for (;;) {
        const char *want_end = strstr(want, " | "), *got_end = strstr(got, " | ");
        size_t want_size = want_end ? (size_t)(want_end - want) : strlen(want);
        size_t got_size = got_end ? (size_t)(got_end - got) : strlen(got);
        bool any = want_size == 1 && *want == '*';
        if (!any && (want_size != got_size || memcmp(want, got, got_size) != 0)) return false;
        if (!want_end || !got_end) return !want_end && !got_end;
        want = want_end + 3;
        got = got_end + 3;
    }
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool rows_match(fr_strings want, fr_strings got, bool unordered) {
    if (want.count != got.count) return false;
    if (unordered && got.count > 0) {
        qsort((void *)want.items, want.count, sizeof *want.items, by_text);
        qsort((void *)got.items, got.count, sizeof *got.items, by_text);
    }
    for (size_t i = 0; i < got.count; i++)
        if (!row_matches(want.items[i], got.items[i])) return false;
    return true;
}

/* The outcome in the words of the test file, but for its rows. */
static fr_strings render_remarks(const outcome *got, fr_arena *arena) {
    fr_strings lines = {0};
    const fr_failure *failure = got->failure;
    if (failure) {
        FR_PUSH(arena, lines, fr_arena_printf(arena, "error: %s", failure->error.message));
        FR_PUSH(arena, lines, fr_arena_printf(arena, "hint: %s", failure->error.hint));
        FR_PUSH(arena, lines, fr_arena_printf(arena, "at: %d:%d", failure->line, failure->column));
        if (failure->excerpt)
            FR_PUSH(arena, lines, fr_arena_printf(arena, "excerpt: %s", failure->excerpt));
    }
    FR_EACH (notice, got->notices)
        FR_PUSH(arena, lines, fr_arena_printf(arena, "notice: %s", *notice));
    if (got->notices.count == 0) FR_PUSH(arena, lines, "no notices");
    FR_PUSH(arena, lines, fr_arena_printf(arena, "changed: %lld", (long long)got->changed));
    return lines;
}

static const struct remark_kind {
    const char *prefix;
    bool exact;
} remark_kinds[] = {{"error: ", false},  {"hint: ", false}, {"excerpt: ", false},
                    {"notice: ", false}, {"at: ", true},    {"changed: ", true},
                    {"no notices", true}};

static const struct remark_kind *kind_of(const char *line) {
    for (size_t i = 0; i < FR_COUNT(remark_kinds); i++)
        if (fr_text_starts(line, remark_kinds[i].prefix)) return &remark_kinds[i];
    return NULL;
}

static bool has_remark(const fr_strings *remarks, const char *want) {
    const struct remark_kind *kind = kind_of(want);
    FR_EACH (remark, *remarks)
        if (kind_of(*remark) == kind &&
            (kind->exact ? fr_text_equal(*remark, want)
                         : strstr(*remark, want + strlen(kind->prefix)) != NULL))
            return true;
    return false;
}

const char *judge(const block *b, const outcome *got, fr_arena *arena) {
    fr_strings rows = render_rows(&got->rows, directive(b, "@header") != NULL, arena);
    fr_strings remarks = render_remarks(got, arena), want_rows = {0};
    const char *wrong = NULL;
    bool should_fail = false;
    FR_EACH (line, b->expected) {
        should_fail |= fr_text_starts(*line, "error: ");
        if (!kind_of(*line))
            FR_PUSH(arena, want_rows, *line);
        else if (!has_remark(&remarks, *line))
            wrong = fr_arena_printf(arena, "expected %s", *line);
    }
    if (got->failure && !should_fail) wrong = "it failed";
    if (!wrong && b->has_expectations && !should_fail &&
        !rows_match(want_rows, rows, directive(b, "@unordered") != NULL))
        wrong = "the rows differ";
    if (!wrong) return NULL;
    fr_sql *report = FR_SQL_NEW(arena, "%V; got:\n", wrong);
    FR_EACH (row, rows) FR_SQL(report, "    %V\n", *row);
    FR_EACH (remark, remarks) FR_SQL(report, "    %V\n", *remark);
    return fr_sql_str(report);
}
