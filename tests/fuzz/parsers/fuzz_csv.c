#include "harness.h"

#include "core/memory.h"
#include "format/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const fr_option_pair unusual[] = {
        {"ignore-parse-errors", "true"},
        {"escape-character", "\\"},
        {"allow-comments", "true"},
        {"null-literal", "-"},
        {"skip-lines", "1"},
        {"disable-quote-character", "true"},
    };
    fr_bytes input = {(const char *)data, size};
    fr_option_pairs options = {unusual, size % (FR_COUNT(unusual) + 1)};
    fuzz_message(&fr_csv_format, options, input);
    fuzz_file(&fr_csv_format, options, input);
    return 0;
}
