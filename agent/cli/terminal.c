#include "cli/terminal.h"

#include "core/text.h"

#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#define ESCAPE "\033["
enum { USUAL_COLUMNS = 80, USUAL_LINES = 24 };

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool locale_is_utf8(void) {
    const char *name = variable("LC_ALL");
    if (!name) name = variable("LC_CTYPE");
    if (!name) name = variable("LANG");
    return name && (strcasestr(name, "utf-8") || strcasestr(name, "utf8"));
}

fr_terminal fr_terminal_of(FILE *stream) {
    if (!isatty(fileno(stream))) return (fr_terminal){0};
    struct winsize size = {0};
    ioctl(fileno(stream), TIOCGWINSZ, &size);
    bool moves = !fr_text_equal(variable("TERM"), "dumb");
    return (fr_terminal){.attached = true,
                         .moves = moves,
                         .colour = moves && !variable("NO_COLOR"),
                         .unicode = locale_is_utf8(),
                         .columns = size.ws_col ? size.ws_col : USUAL_COLUMNS,
                         .lines = size.ws_row ? size.ws_row : USUAL_LINES};
}

static uint32_t code_point(const char *text, size_t size) {
    uint32_t point = (unsigned char)text[0] & (size == 1 ? 0x7FU : 0xFFU >> (size + 1));
    for (size_t i = 1; i < size; i++) point = point << 6 | ((unsigned char)text[i] & 0x3FU);
    return point;
}

/* Control characters, and those that break a line or turn the text after them round. */
static bool steers(uint32_t point) {
    return point < 0x20 || (point >= 0x7F && point <= 0x9F) ||
           (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
}

void fr_add_printable(fr_buffer *out, const char *text, size_t size, const char *kept) {
    for (size_t at = 0; at < size;) {
        char byte = text[at];
        size_t length = fr_utf8_char_size(text + at, size - at);
        if (length == 0)
            fr_buffer_printf(out, "\\x%02x", (unsigned char)byte);
        else if (!steers(code_point(text + at, length)) || (byte && strchr(kept, byte)))
            fr_buffer_add(out, text + at, length);
        else if (byte == '\n')
            fr_buffer_text(out, "\\n");
        else if (byte == '\r' || byte == '\t')
            fr_buffer_text(out, byte == '\r' ? "\\r" : "\\t");
        else
            fr_buffer_printf(out, "\\u%04" PRIx32, code_point(text + at, length));
        at += FR_MAX(length, 1);
    }
}

void fr_add_styled(fr_buffer *out, const fr_terminal *terminal, fr_style style, const char *format,
                   ...) {
    static const char *const codes[] = {"0", "1", "2", "31", "32", "33", "36"};
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) return;
    bool styled = terminal->colour && style != FR_PLAIN && size > 0;
    if (styled) fr_buffer_printf(out, ESCAPE "%sm", codes[style]);
    fr_add_printable(out, text, (size_t)size, "\n\t");
    if (styled) fr_buffer_text(out, ESCAPE "0m");
    free(text);
}

void fr_add_repeated(fr_buffer *out, const char *text, size_t count) {
    for (size_t i = 0; i < count; i++) fr_buffer_text(out, text);
}

static locale_t utf8_locale;

static void load_utf8_locale(void) {
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!utf8_locale) utf8_locale = newlocale(LC_CTYPE_MASK, "en_US.UTF-8", NULL);
}

/* Results are UTF-8 whatever the user's locale is, so widths come from a locale of our own. */
static size_t point_width(uint32_t point) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (point < 0x80) return 1;
    pthread_once(&once, load_utf8_locale);
    locale_t before = uselocale(utf8_locale);
    int width = wcwidth((wchar_t)point);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

/* The bytes of `text` that fit in `most` columns; *width gets the columns that they take. */
static size_t fit(const char *text, size_t size, size_t most, size_t *width) {
    size_t at = 0;
    for (*width = 0; at < size;) {
        const char *style_end = text[at] == '\033' ? memchr(text + at, 'm', size - at) : NULL;
        if (style_end) {
            at = (size_t)(style_end - text) + 1;
            continue;
        }
        size_t length = fr_utf8_char_size(text + at, size - at);
        size_t columns = length ? point_width(code_point(text + at, length)) : 1;
        if (*width + columns > most) break;
        *width += columns;
        at += FR_MAX(length, 1);
    }
    return at;
}

size_t fr_text_width(const char *text, size_t size) {
    size_t width = 0;
    fit(text, size, SIZE_MAX, &width);
    return width;
}

fr_number_text fr_format_count(int64_t count) {
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRId64, count);
    fr_number_text out = {0};
    char *to = out.text;
    for (int i = 0; i < size; i++) {
        if (i > (count < 0) && (size - i) % 3 == 0) *to++ = ',';
        *to++ = digits[i];
    }
    return out;
}

fr_number_text fr_format_bytes(int64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    double count = (double)bytes;
    size_t unit = 0;
    for (; count >= 1024 && unit + 1 < FR_COUNT(units); unit++) count /= 1024;
    fr_number_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0 && count < 100, count, units[unit]);
    return out;
}

void fr_screen_draw(fr_screen *screen, const char *frame, bool last) {
    fr_terminal terminal = fr_terminal_of(stdout);
    fr_buffer out = {0};
    if (screen->lines_drawn) fr_buffer_printf(&out, "\r" ESCAPE "%zuA", screen->lines_drawn);
    size_t lines = 0;
    /* A line that wrapped, or a frame that scrolled, could not be reached again. */
    for (const char *line = frame; *line && (last || lines + 1 < terminal.lines); lines++) {
        size_t size = strcspn(line, "\n");
        size_t width = 0;
        fr_buffer_add(&out, line, last ? size : fit(line, size, terminal.columns - 1, &width));
        fr_buffer_text(&out, ESCAPE "0m" ESCAPE "K\n");
        line += size + (line[size] == '\n');
    }
    fr_buffer_text(&out, ESCAPE "J");
    screen->lines_drawn = last ? 0 : lines;
    fwrite(out.data, 1, out.size, stdout);
    fflush(stdout);
    fr_buffer_free(&out);
}
