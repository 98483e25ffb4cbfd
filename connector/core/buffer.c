#include "core/buffer.h"

#include "core/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *fr_buffer_reserve(fr_buffer *buffer, size_t extra) {
    if (!buffer->data || buffer->capacity - buffer->size <= extra) {
        buffer->capacity = FR_MAX(buffer->capacity * 2, buffer->size + extra + 64);
        buffer->data = fr_realloc(buffer->data, buffer->capacity, 1);
    }
    buffer->data[buffer->size + extra] = '\0';
    return buffer->data + buffer->size;
}

void fr_buffer_add(fr_buffer *buffer, const void *bytes, size_t size) {
    char *end = fr_buffer_reserve(buffer, size);
    if (size) memcpy(end, bytes, size);
    buffer->size += size;
}

void fr_buffer_text(fr_buffer *buffer, const char *text) {
    fr_buffer_add(buffer, text, strlen(text));
}

void fr_buffer_char(fr_buffer *buffer, char byte) {
    fr_buffer_add(buffer, &byte, 1);
}

void fr_buffer_printf(fr_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(fr_buffer_reserve(buffer, size), size + 1, format, arguments);
    va_end(arguments);
    buffer->size += size;
}

void fr_buffer_json_string(fr_buffer *buffer, const char *text, size_t size) {
    fr_buffer_char(buffer, '"');
    for (size_t at = 0; at < size;) {
        unsigned char byte = (unsigned char)text[at];
        size_t length = fr_utf8_char_size(text + at, size - at);
        if (length == 0)
            fr_buffer_text(buffer, "\\ufffd");
        else if (byte == '"' || byte == '\\')
            fr_buffer_add(buffer, (char[]){'\\', (char)byte}, 2);
        else if (byte == '\n')
            fr_buffer_text(buffer, "\\n");
        else if (byte < 0x20)
            fr_buffer_printf(buffer, "\\u%04x", byte);
        else
            fr_buffer_add(buffer, text + at, length);
        at += length ? length : 1;
    }
    fr_buffer_char(buffer, '"');
}

fr_code fr_buffer_read_file(fr_buffer *buffer, const char *path, size_t limit, fr_error *err) {
    enum { STEP = 1 << 16 };
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fr_fail(err, errno == ENOENT ? FR_E_NOT_FOUND : FR_E_IO,
                       "Check the path and its permissions.", "cannot open %s: %s", path,
                       strerror(errno));
    size_t start = buffer->size;
    size_t got = STEP;
    while (got == STEP && buffer->size - start <= limit) {
        got = fread(fr_buffer_reserve(buffer, STEP), 1, STEP, file);
        buffer->size += got;
    }
    fr_buffer_reserve(buffer, 0);
    fr_code rc = FR_OK;
    if (ferror(file))
        rc = fr_fail(err, FR_E_IO, "Check that it is a readable file.", "cannot read %s: %s", path,
                     strerror(errno));
    else if (buffer->size - start > limit)
        rc = fr_fail(err, FR_E_LIMIT, "Check that it is the right file, or split it.",
                     "%s is longer than %zu bytes", path, limit);
    fclose(file);
    return rc;
}

const char *fr_buffer_str(const fr_buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

void fr_buffer_clear(fr_buffer *buffer) {
    buffer->size = 0;
    if (buffer->data) buffer->data[0] = '\0';
}

void fr_buffer_free(fr_buffer *buffer) {
    free(buffer->data);
    *buffer = (fr_buffer){0};
}
