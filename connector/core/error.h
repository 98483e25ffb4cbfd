/* Filling in errors. Each function that fails returns the code that it stored. */
#ifndef FR_CORE_ERROR_H
#define FR_CORE_ERROR_H

#include <freshet/error.h>

/* Returns from the calling function if `call` fails. Only for functions that hold nothing. */
#define FR_TRY(call)                                                                               \
    do {                                                                                           \
        fr_code tried_ = (call);                                                                   \
        if (tried_ != FR_OK) return tried_;                                                        \
    } while (0)

/* `hint` says what to do, and may be NULL. The arguments may point into `err`. */
void fr_error_set(fr_error *err, fr_code code, int32_t sql_pos, const char *hint,
                  const char *format, ...) FR_PRINTF(5, 6);

/* Macros, so that the compiler and the analyser see which code comes back. */
#define fr_fail_at(err, code, sql_pos, hint, ...)                                                  \
    (fr_error_set(err, code, sql_pos, hint, __VA_ARGS__), fr_code_of(code))
#define fr_fail(err, code, hint, ...) fr_fail_at(err, code, -1, hint, __VA_ARGS__)
static inline fr_code fr_code_of(fr_code code) {
    return code;
}

/* Puts "<context>: " before the message, and returns the error's code. */
fr_code fr_error_context(fr_error *err, const char *format, ...) FR_PRINTF(2, 3);
/* Replaces the hint, and returns the error's code. */
fr_code fr_error_hint(fr_error *err, const char *format, ...) FR_PRINTF(2, 3);

/* The code's name in the HTTP API, such as "not_found". */
const char *fr_code_name(fr_code code);
/* The code with that name; FR_E_INTERNAL for any other text, or NULL. */
fr_code fr_code_named(const char *name);

#endif
