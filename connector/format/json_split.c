#include "format/json_split.h"

#include "core/value.h"

#include <string.h>

static bool is_space(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static size_t count_spaces(fr_bytes input) {
    size_t count = 0;
    while (count < input.size && is_space(input.data[count])) count++;
    return count;
}

/* The size of the value that `input` starts with, or 0 if its end is not there. */
static size_t measure_value(fr_bytes input) {
    size_t depth = 0;
    for (size_t at = 0; at < input.size; at++) {
        char byte = input.data[at];
        if (byte == '"') {
            for (at++; at < input.size && input.data[at] != '"'; at++) at += input.data[at] == '\\';
        } else if (byte == '{' || byte == '[') {
            depth++;
        } else if (depth > 0) {
            if ((byte == '}' || byte == ']') && --depth == 0) return at + 1;
        } else if (at > 0 && (byte == ',' || byte == ']' || is_space(byte))) {
            return at;
        }
    }
    return 0;
}

/* A broken first line must not swallow the lines after it, so only an indent, a key or a closing
 * brace on the second line shows that objects are spread over several. */
static void choose_layout(fr_json_splitter *splitter, fr_bytes input, bool at_end) {
    size_t size = 0;
    while (size < input.size && input.data[size] != '\n' && input.data[size] != '\r') size++;
    size_t next = size + count_spaces((fr_bytes){input.data + size, input.size - size});
    if (next == input.size && !at_end) return;
    bool only_return = next > size && !memchr(input.data + size, '\n', next - size);
    splitter->line_end = only_return ? '\r' : '\n';
    bool spread = next < input.size && input.data[0] == '{' &&
                  measure_value((fr_bytes){input.data, size}) == 0 &&
                  (input.data[next] != '{' || input.data[next - 1] == ' ');
    splitter->state = spread ? FR_SPLIT_SPREAD : FR_SPLIT_LINES;
}

static void split_line(const fr_json_splitter *splitter, fr_bytes input, bool at_end,
                       fr_bytes *message, size_t *used) {
    const char *end = memchr(input.data, splitter->line_end, input.size);
    if (!end && !at_end) return;
    *message = (fr_bytes){input.data, end ? (size_t)(end - input.data) : input.size};
    *used = message->size + (end != NULL);
    message->size -= message->data[message->size - 1] == '\r';
}

static fr_code split_item(fr_json_splitter *splitter, fr_bytes input, bool at_end,
                          fr_bytes *message, size_t *used, fr_error *err) {
    char first = input.data[0];
    if (first == ']' && splitter->state != FR_SPLIT_NEXT_ITEM) {
        splitter->state = FR_SPLIT_START;
        *used = 1;
    } else if (first == ',' && splitter->state == FR_SPLIT_AFTER_ITEM) {
        splitter->state = FR_SPLIT_NEXT_ITEM;
        *used = 1;
    } else if (first == ']' || first == ',' || splitter->state == FR_SPLIT_AFTER_ITEM) {
        return fr_fail(err, FR_E_DATA, NULL, "not valid JSON: expected %s at %s",
                       splitter->state == FR_SPLIT_AFTER_ITEM ? "a comma or ]"
                                                              : "another item after the comma",
                       fr_excerpt_of((fr_bytes){input.data, FR_MIN(input.size, 20)}).text);
    } else if ((*used = measure_value(input)) > 0) {
        *message = (fr_bytes){input.data, *used};
        splitter->state = FR_SPLIT_AFTER_ITEM;
    } else if (at_end) {
        return fr_fail(err, FR_E_DATA, "The file may have been cut short.",
                       "not valid JSON: an item of the array is not closed");
    }
    return FR_OK;
}

fr_code fr_json_split(fr_json_splitter *splitter, fr_bytes input, bool at_end, fr_bytes *message,
                      size_t *used, fr_error *err) {
    *message = (fr_bytes){0};
    *used = count_spaces(input);
    if (*used > 0) return FR_OK;
    bool in_array = splitter->state >= FR_SPLIT_FIRST_ITEM;
    if (input.size == 0 && in_array && at_end)
        return fr_fail(err, FR_E_DATA, "The file may have been cut short.",
                       "not valid JSON: the array has no closing ]");
    if (input.size == 0) return FR_OK;
    if (in_array) return split_item(splitter, input, at_end, message, used, err);
    if (splitter->state == FR_SPLIT_START && input.data[0] == '[') {
        splitter->state = FR_SPLIT_FIRST_ITEM;
        *used = 1;
        return FR_OK;
    }
    if (splitter->state == FR_SPLIT_START) choose_layout(splitter, input, at_end);
    if (splitter->state == FR_SPLIT_LINES) split_line(splitter, input, at_end, message, used);
    if (splitter->state != FR_SPLIT_SPREAD) return FR_OK;
    *used = measure_value(input);
    if (*used == 0 && at_end)
        return fr_fail(err, FR_E_DATA, "The file may have been cut short.",
                       "not valid JSON: an object is not closed");
    if (*used > 0) *message = (fr_bytes){input.data, *used};
    return FR_OK;
}
