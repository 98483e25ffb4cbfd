#include "core/log.h"

#include "core/buffer.h"
#include "core/clock.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static atomic_int lowest_level = FR_LOG_INFO;
static atomic_bool as_json;

void fr_log_configure(fr_log_level lowest, bool json) {
    lowest_level = (int)lowest;
    as_json = json;
}

bool fr_log_enabled(fr_log_level level) {
    return (int)level >= lowest_level;
}

/* Users' text must not start a line of its own, or steer the terminal. */
static void add_printable(fr_buffer *line, const char *text) {
    for (; *text; text++) {
        bool control = (unsigned char)*text < 0x20 || *text == 0x7F;
        fr_buffer_char(line, (char)(control ? ' ' : *text));
    }
}

static void add_field(fr_buffer *line, const char *name, const char *value) {
    fr_buffer_printf(line, ",\"%s\":", name);
    fr_buffer_json_string(line, value, strlen(value));
}

void fr_log(fr_log_level level, const char *subject, const char *format, ...) {
    static const char *const levels[] = {"debug", "info", "warning", "error", "off"};
    if (!fr_log_enabled(level)) return;
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    fr_buffer line = {0};
    fr_time_text time = fr_format_instant(fr_now());
    if (as_json) {
        fr_buffer_printf(&line, "{\"time\":\"%s\"", time.text);
        add_field(&line, "level", levels[level]);
        if (subject) add_field(&line, "subject", subject);
        add_field(&line, "message", message);
        fr_buffer_char(&line, '}');
    } else {
        fr_buffer_printf(&line, "%s %-7s ", time.text, levels[level]);
        if (subject) add_printable(&line, subject);
        if (subject) fr_buffer_text(&line, ": ");
        add_printable(&line, message);
    }
    fr_buffer_char(&line, '\n');
    fputs(fr_buffer_str(&line), stderr);
    fr_buffer_free(&line);
}

void fr_log_error(const char *subject, const fr_error *err) {
    fr_log(FR_LOG_ERROR, subject, "%s%s%s", err->message, err->hint[0] ? ". " : "", err->hint);
}
