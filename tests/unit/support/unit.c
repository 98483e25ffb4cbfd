#include "support/unit.h"

fr_error unit_error;

void unit_expect(fr_code got, fr_code want, const char *words, const char *file, int line) {
    if (got == want && (want == FR_OK || strstr(unit_error.message, words))) return;
    print_error("wanted %s \"%s\", got %s \"%s\"\n", fr_code_name(want), words, fr_code_name(got),
                got == FR_OK ? "" : unit_error.message);
    _fail(file, line);
}

int unit_arena_setup(void **state) {
    *state = fr_arena_new();
    return 0;
}

int unit_arena_teardown(void **state) {
    fr_arena_free(*state);
    return 0;
}
