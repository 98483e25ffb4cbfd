#include "core/error.h"

#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Goes through a copy, because the arguments may point into `out`. */
static void format_into(char *out, size_t size, const char *format, va_list arguments) {
    char text[2 * sizeof(fr_error)];
    vsnprintf(text, sizeof text, format, arguments);
    fr_text_copy(out, size, text);
}

void fr_error_set(fr_error *err, fr_code code, int32_t sql_pos, const char *hint,
                  const char *format, ...) {
    fr_error filled = {.code = code, .sql_pos = sql_pos};
    filled.retryable = code == FR_E_BUSY || code == FR_E_UNAVAILABLE;
    va_list arguments;
    va_start(arguments, format);
    format_into(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);
    fr_text_copy(filled.hint, sizeof filled.hint, hint ? hint : "");
    *err = filled;
}

fr_code fr_error_context(fr_error *err, const char *format, ...) {
    char context[256];
    va_list arguments;
    va_start(arguments, format);
    format_into(context, sizeof context, format, arguments);
    va_end(arguments);
    char joined[sizeof context + sizeof err->message + 2];
    snprintf(joined, sizeof joined, "%s: %s", context, err->message);
    fr_text_copy(err->message, sizeof err->message, joined);
    return err->code;
}

fr_code fr_error_hint(fr_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_into(err->hint, sizeof err->hint, format, arguments);
    va_end(arguments);
    return err->code;
}

const char *fr_code_name(fr_code code) {
    static const char *const names[] = {
        [FR_OK] = "ok",
        [FR_E_SYNTAX] = "syntax",
        [FR_E_INVALID] = "invalid",
        [FR_E_NOT_FOUND] = "not_found",
        [FR_E_EXISTS] = "exists",
        [FR_E_UNSUPPORTED] = "unsupported",
        [FR_E_DENIED] = "denied",
        [FR_E_DATA] = "data",
        [FR_E_LIMIT] = "limit",
        [FR_E_CONFLICT] = "conflict",
        [FR_E_BUSY] = "busy",
        [FR_E_UNAVAILABLE] = "unavailable",
        [FR_E_GAP] = "gap",
        [FR_E_CANCELLED] = "cancelled",
        [FR_E_IO] = "io",
        [FR_E_INTERNAL] = "internal",
        [FR_E_FATAL] = "fatal",
    };
    return (size_t)code < FR_COUNT(names) ? names[code] : "unknown";
}

fr_code fr_code_named(const char *name) {
    for (fr_code code = FR_E_SYNTAX; code <= FR_E_FATAL; code++)
        if (fr_text_equal(fr_code_name(code), name)) return code;
    return FR_E_INTERNAL;
}
