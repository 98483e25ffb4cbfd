/* Growing bytes on the heap. All zeros is empty; once written, `data` ends in a NUL. */
#ifndef FR_CORE_BUFFER_H
#define FR_CORE_BUFFER_H

#include "core/error.h"
#include "core/memory.h"

typedef struct fr_buffer {
    char *data;
    size_t size, capacity;
} fr_buffer;

/* Makes room for `extra` more bytes, and returns where they go. The caller adds to `size`. */
FR_NONNULL char *fr_buffer_reserve(fr_buffer *buffer, size_t extra);
void fr_buffer_add(fr_buffer *buffer, const void *bytes, size_t size);
void fr_buffer_text(fr_buffer *buffer, const char *text);
void fr_buffer_char(fr_buffer *buffer, char byte);
void fr_buffer_printf(fr_buffer *buffer, const char *format, ...) FR_PRINTF(2, 3);
/* Adds a quoted JSON string. Bytes that are not UTF-8 become U+FFFD. */
void fr_buffer_json_string(fr_buffer *buffer, const char *text, size_t size);
/* Adds a whole file, unless it is longer than `limit` bytes. */
FR_NODISCARD fr_code fr_buffer_read_file(fr_buffer *buffer, const char *path, size_t limit,
                                         fr_error *err);

FR_NONNULL const char *fr_buffer_str(const fr_buffer *buffer); /* borrowed; "" when empty */
void fr_buffer_clear(fr_buffer *buffer);                       /* keeps the memory */
void fr_buffer_free(fr_buffer *buffer);                        /* leaves it empty and usable */

#endif
