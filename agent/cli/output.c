#include "cli/output.h"

#include "core/log.h"
#include "core/text.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

static fr_rendering rendering;
static bool log_is_json, printed_a_table;
static int write_failure;

void fr_output_configure(const char *format, bool json_log) {
    rendering = FR_RENDER_TABLE;
    if (fr_text_equal(format, "csv")) rendering = FR_RENDER_CSV;
    if (fr_text_equal(format, "json")) rendering = FR_RENDER_JSON;
    log_is_json = json_log;
}

fr_rendering fr_output_rendering(void) {
    return rendering;
}

int fr_output_flush(void) {
    if ((fflush(stdout) != 0 || ferror(stdout)) && !write_failure)
        write_failure = errno ? errno : EIO;
    return write_failure;
}

void fr_print_text(fr_buffer *text) {
    fwrite(fr_buffer_str(text), 1, text->size, stdout);
    fr_buffer_clear(text);
    fr_output_flush();
}

void fr_print_rows(const fr_rows *rows) {
    fr_terminal terminal = fr_terminal_of(stdout);
    fr_buffer text = {0};
    if (rendering == FR_RENDER_TABLE && printed_a_table && !terminal.attached) putchar('\n');
    printed_a_table = true;
    fr_render(&text, stdout, &terminal, rendering, rows);
    fr_buffer_free(&text);
    fr_output_flush();
}

static void print_aside(fr_buffer *text) {
    fr_buffer_char(text, '\n');
    fputs(fr_buffer_str(text), stderr);
    fr_buffer_free(text);
}

void fr_print_result(const fr_result *result) {
    fr_print_notices(&result->notices);
    bool has_rows = result->rows.fields.count > 0;
    if (has_rows) fr_print_rows(&result->rows);
    fr_terminal terminal = fr_terminal_of(stderr);
    if (!terminal.attached || log_is_json || (has_rows && rendering != FR_RENDER_TABLE)) return;
    int64_t count = has_rows ? (int64_t)result->rows.count : result->changed;
    fr_buffer text = {0};
    if (!has_rows)
        fr_add_styled(&text, &terminal, FR_DIM, "%s%s", result->command, count < 0 ? "" : ": ");
    if (count >= 0)
        fr_add_styled(&text, &terminal, FR_DIM, "%s row%s", fr_format_count(count).text,
                      count == 1 ? "" : "s");
    print_aside(&text);
}

void fr_print_notice(const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (log_is_json) {
        fr_log(FR_LOG_INFO, NULL, "%s", message);
        if (fr_log_enabled(FR_LOG_INFO)) return;
    }
    fr_terminal terminal = fr_terminal_of(stderr);
    fr_buffer text = {0};
    fr_add_styled(&text, &terminal, FR_YELLOW, "notice: ");
    fr_add_styled(&text, &terminal, FR_PLAIN, "%s", message);
    print_aside(&text);
}

void fr_print_notices(const fr_strings *notices) {
    FR_EACH (notice, *notices) fr_print_notice("%s", *notice);
}

static void add_place(fr_buffer *out, const fr_failure *failure) {
    if (failure->file) fr_buffer_text(out, failure->file);
    if (failure->line > 0)
        fr_buffer_printf(out, failure->file ? ":%d:%d" : "line %d, column %d", failure->line,
                         failure->column);
}

static void add_indented(fr_buffer *out, const fr_terminal *terminal, const char *lines) {
    for (const char *line = lines; *line; line += *line == '\n') {
        int size = (int)strcspn(line, "\n");
        bool is_caret = line[strspn(line, " \t|")] == '^';
        fr_buffer_text(out, "\n  ");
        fr_add_styled(out, terminal, is_caret ? FR_RED : FR_PLAIN, "%.*s", size, line);
        line += size;
    }
}

void fr_print_failure(const fr_failure *failure) {
    fr_buffer place = {0};
    add_place(&place, failure);
    if (log_is_json) {
        fr_log_error(place.size ? place.data : NULL, &failure->error);
        fr_buffer_free(&place);
        return;
    }
    fr_terminal terminal = fr_terminal_of(stderr);
    fr_buffer text = {0};
    if (place.size) fr_add_styled(&text, &terminal, FR_BOLD, "%s: ", place.data);
    fr_add_styled(&text, &terminal, FR_RED, "error: ");
    fr_add_styled(&text, &terminal, FR_BOLD, "%s", failure->error.message);
    if (failure->excerpt) add_indented(&text, &terminal, failure->excerpt);
    if (failure->error.hint[0]) {
        fr_add_styled(&text, &terminal, FR_CYAN, "\nhint: ");
        fr_add_styled(&text, &terminal, FR_PLAIN, "%s", failure->error.hint);
    }
    print_aside(&text);
    fr_buffer_free(&place);
}
