#include "harness.h"

#include "core/memory.h"
#include "format/formats.h"
#include "format/json_tape.h"

#include <jansson.h>
#include <string.h>

/* jansson is the second opinion on what is JSON, apart from the limits that it has of its own. */
static void compare_with_jansson(fr_bytes text) {
    static fr_json_tape *tape;
    if (!tape) tape = fr_json_tape_new();
    const fr_json_token *root = NULL;
    fr_error err;
    fr_code ours = fr_json_tape_parse(tape, text, &root, &err);
    json_error_t problem;
    json_t *theirs = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (theirs)
        assert(ours != FR_E_DATA || memchr(text.data, 0, text.size));
    else if (ours == FR_OK)
        assert(json_error_code(&problem) == json_error_numeric_overflow ||
               json_error_code(&problem) == json_error_null_byte_in_key);
    json_decref(theirs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const fr_option_pair loose[] = {{"ignore-parse-errors", "true"},
                                           {"timestamp-format.standard", "epoch-millis"}};
    fr_bytes input = {(const char *)data, size};
    fr_option_pairs options = {loose, size % 2 ? FR_COUNT(loose) : 0};
    compare_with_jansson(input);
    fuzz_message(&fr_json_format, options, input);
    fuzz_message(&fr_debezium_json_format, options, input);
    fuzz_message(&fr_canal_json_format, options, input);
    fuzz_file(&fr_json_format, options, input);
    return 0;
}
