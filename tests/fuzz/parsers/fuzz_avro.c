/* The input's first line is a schema, and the rest is data. The data is read as a message, and as
 * the blocks of a container file, which also takes its defaults from the second line if that is a
 * schema too. */
#include "harness.h"

#include "core/buffer.h"
#include "format/formats.h"

#include <string.h>

static void add_sized(fr_buffer *file, const char *bytes, size_t size) {
    size_t bits = size * 2;
    for (; bits >= 0x80; bits >>= 7) fr_buffer_char(file, (char)(bits | 0x80));
    fr_buffer_char(file, (char)bits);
    fr_buffer_add(file, bytes, size);
}

static const char *take_line(fr_arena *arena, fr_bytes *input) {
    const char *end = memchr(input->data, '\n', input->size);
    size_t size = end ? (size_t)(end - input->data) : input->size;
    const char *line = fr_arena_copy(arena, input->data, size);
    *input = (fr_bytes){input->data + size + (end != NULL), input->size - size - (end != NULL)};
    return line;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const codecs[] = {"null", "null", "deflate", "snappy", "zstandard"};
    static const char marker[] = "0123456789abcdef";
    if (size == 0) return 0;
    fr_arena *arena = fr_arena_new();
    fr_bytes input = {(const char *)data, size};
    fuzz_message(&fr_avro_format, (fr_option_pairs){0}, input);
    fuzz_file(&fr_avro_format, (fr_option_pairs){0}, input);

    fr_option_pair writer = {"schema", take_line(arena, &input)};
    fr_option_pair reader = {"schema"};
    if (input.size > 0 && input.data[0] == '{') reader.value = take_line(arena, &input);
    fuzz_message(&fr_avro_format, (fr_option_pairs){&writer, 1}, input);

    const char *header[] = {"avro.schema", writer.value, "avro.codec",
                            codecs[size % FR_COUNT(codecs)]};
    fr_buffer file = {0};
    fr_buffer_text(&file, "Obj\x01\x04");
    for (size_t i = 0; i < FR_COUNT(header); i++) add_sized(&file, header[i], strlen(header[i]));
    fr_buffer_char(&file, 0);
    fr_buffer_printf(&file, "%s\x02", marker);
    add_sized(&file, input.data, input.size);
    fr_buffer_text(&file, marker);
    fr_buffer_add(&file, input.data, input.size);
    fuzz_file(&fr_avro_format, (fr_option_pairs){&reader, reader.value != NULL},
              (fr_bytes){file.data, file.size});
    fr_buffer_free(&file);
    fr_arena_free(arena);
    return 0;
}
