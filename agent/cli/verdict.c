#include "cli/verdict.h"

#include "cli/output.h"
#include "core/text.h"

#include <string.h>

enum { NAME, RESULT, VERSION, ROW_COUNT, MISSING, EXTRA, DETAIL, COLUMNS };

static const char *text_at(const fr_rows *rows, size_t row, size_t column) {
    const char *text = fr_rows_text(rows, row, column);
    return text ? text : "";
}

static void add_verdict(fr_buffer *out, const fr_terminal *terminal, const fr_rows *rows,
                        size_t row, size_t name_width) {
    const char *name = text_at(rows, row, NAME);
    const char *result = text_at(rows, row, RESULT);
    bool equal = fr_text_equal(result, "OK");
    bool different = fr_text_equal(result, "DIFFERENT");
    fr_style style = fr_text_equal(result, "NOT COMPARABLE") ? FR_YELLOW : FR_RED;
    fr_add_printable(out, name, strlen(name), "");
    fr_add_repeated(out, " ", name_width + 2 - fr_text_width(name, strlen(name)));
    fr_add_styled(out, terminal, equal ? FR_GREEN : style, "%s", result);
    int64_t count = fr_rows_int(rows, row, ROW_COUNT);
    if (equal || different)
        fr_add_styled(out, terminal, FR_PLAIN, "  %s row%s at version %s",
                      fr_format_count(count).text, count == 1 ? "" : "s",
                      text_at(rows, row, VERSION));
    if (different)
        fr_buffer_printf(out, ": %s missing, %s extra",
                         fr_format_count(fr_rows_int(rows, row, MISSING)).text,
                         fr_format_count(fr_rows_int(rows, row, EXTRA)).text);
    fr_buffer_char(out, '\n');
    for (const char *line = text_at(rows, row, DETAIL); *line; line += *line == '\n') {
        int size = (int)strcspn(line, "\n");
        fr_add_styled(out, terminal, FR_PLAIN, "    %.*s\n", size, line);
        line += size;
    }
}

static void print_verdicts(const fr_rows *rows) {
    size_t name_width = 0;
    for (size_t row = 0; row < rows->count; row++) {
        const char *name = text_at(rows, row, NAME);
        name_width = FR_MAX(name_width, fr_text_width(name, strlen(name)));
    }
    fr_terminal terminal = fr_terminal_of(stdout);
    fr_buffer out = {0};
    for (size_t row = 0; row < rows->count; row++)
        add_verdict(&out, &terminal, rows, row, name_width);
    fr_print_text(&out);
    fr_buffer_free(&out);
}

fr_code fr_verify_and_print(fr_link *link, const fr_strings *tables, fr_arena *arena,
                            fr_error *err) {
    fr_rows rows = {0};
    bool passed = false;
    FR_TRY(fr_link_verify(link, tables, arena, &rows, &passed, err));
    if (fr_output_rendering() == FR_RENDER_TABLE && rows.fields.count >= COLUMNS)
        print_verdicts(&rows);
    else
        fr_print_rows(&rows);
    if (rows.count == 0) fr_print_notice("there is no dynamic table to verify");
    if (passed) return FR_OK;
    return fr_fail(err, FR_E_DATA,
                   "REFRESH DYNAMIC TABLE name FULL computes a table again from its inputs.",
                   "a dynamic table differs from its query, or could not be compared with it");
}
