/* Runs a format over any bytes, into columns of every type, and checks what it leaves there. */
#ifndef FR_TESTS_FUZZ_HARNESS_H
#define FR_TESTS_FUZZ_HARNESS_H

#include <assert.h>
#include <freshet/format.h>
#include <freshet/options.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void fuzz_message(const fr_format *format, fr_option_pairs options, fr_bytes message);
/* Reads the file into the columns, and then works out columns from it. */
void fuzz_file(const fr_format *format, fr_option_pairs options, fr_bytes file);

#endif
