/* What every unit test includes first. */
#ifndef FR_TESTS_UNIT_H
#define FR_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/error.h"
#include "core/memory.h"

/* The error that EXPECT_OK and EXPECT_ERROR look at: pass &unit_error to the call. */
extern fr_error unit_error;

#define EXPECT_OK(call) unit_expect(call, FR_OK, "", __FILE__, __LINE__)
#define EXPECT_ERROR(call, code, words) unit_expect(call, code, words, __FILE__, __LINE__)
void unit_expect(fr_code got, fr_code want, const char *words, const char *file, int line);

/* A fixture whose state is an arena. */
int unit_arena_setup(void **state);
int unit_arena_teardown(void **state);
#define ARENA_TEST(test)                                                                           \
    cmocka_unit_test_setup_teardown(test, unit_arena_setup, unit_arena_teardown)

#endif
