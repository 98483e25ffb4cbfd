#include <freshet/sdk.h>

#include "core/buffer.h"
#include "core/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct fr_row {
    fr_buffer text;
    bool open;
};

fr_row *fr_row_new(void) {
    return FR_NEW(fr_row);
}

void fr_row_free(fr_row *row) {
    if (row) fr_buffer_free(&row->text);
    free(row);
}

/* Bytes that are not UTF-8 go as they are, so that the agent rejects the row and says why. */
static void add_string(fr_buffer *out, const char *text) {
    fr_buffer_char(out, '"');
    for (const char *plain = text;; text++) {
        if ((unsigned char)*text >= ' ' && *text != '"' && *text != '\\') continue;
        fr_buffer_add(out, plain, (size_t)(text - plain));
        if (!*text) break;
        fr_buffer_printf(out, "\\u%04x", *text);
        plain = text + 1;
    }
    fr_buffer_char(out, '"');
}

static void begin(fr_row *row) {
    fr_buffer_clear(&row->text);
    fr_buffer_char(&row->text, '{');
    row->open = true;
}

static fr_buffer *add_key(fr_row *row, const char *column) {
    if (row->open)
        fr_buffer_char(&row->text, ',');
    else
        begin(row);
    add_string(&row->text, column);
    fr_buffer_char(&row->text, ':');
    return &row->text;
}

void fr_row_json(fr_row *row, const char *column, const char *json) {
    fr_buffer_text(add_key(row, column), json ? json : "null");
}

void fr_row_bool(fr_row *row, const char *column, bool value) {
    fr_row_json(row, column, value ? "true" : "false");
}

void fr_row_int(fr_row *row, const char *column, int64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%lld", (long long)value);
    fr_row_json(row, column, digits);
}

void fr_row_text(fr_row *row, const char *column, const char *value) {
    if (value)
        add_string(add_key(row, column), value);
    else
        fr_row_json(row, column, NULL);
}

void fr_row_double(fr_row *row, const char *column, double value) {
    if (!isfinite(value)) {
        const char *infinity = value < 0 ? "-Infinity" : "Infinity";
        fr_row_text(row, column, isnan(value) ? "NaN" : infinity);
        return;
    }
    char digits[40];
    snprintf(digits, sizeof digits, "%.15g", value);
    if (strtod(digits, NULL) != value) snprintf(digits, sizeof digits, "%.17g", value);
    char *comma = strchr(digits, ','); /* the application may have set a locale */
    if (comma) *comma = '.';
    fr_row_json(row, column, digits);
}

void fr_row_timestamp(fr_row *row, const char *column, int64_t unix_microseconds) {
    fr_time_text instant = fr_format_instant(unix_microseconds);
    int micros = (int)((unix_microseconds % FR_MILLISECOND + FR_MILLISECOND) % FR_MILLISECOND);
    fr_buffer_printf(add_key(row, column), "\"%.*s%03dZ\"", (int)strlen(instant.text) - 1,
                     instant.text, micros);
}

const char *fr_row_finish(fr_row *row) {
    if (!row->open) begin(row);
    fr_buffer_char(&row->text, '}');
    row->open = false;
    return row->text.data;
}
