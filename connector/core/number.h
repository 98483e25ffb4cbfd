/* Numbers in text, read exactly. */
#ifndef FR_CORE_NUMBER_H
#define FR_CORE_NUMBER_H

#include <freshet/batch.h>

#include "core/buffer.h"

__extension__ typedef unsigned __int128 fr_uint128;
enum { FR_MOST_DECIMAL_DIGITS = 38 };

/* digits x 10^exponent. */
typedef struct fr_number {
    fr_uint128 digits;
    int64_t exponent;
    bool negative;
    bool cut, cut_rounds_up; /* about digits that did not fit: some were not 0; the first was 5+ */
} fr_number;

static inline bool fr_is_digit(char byte) {
    return (unsigned char)(byte - '0') < 10;
}

/* The whole text as [sign] digits [. digits] [e [sign] digits]; ".5" and "5." will do. */
bool fr_number_parse(fr_bytes text, fr_number *out);
fr_number fr_number_of(fr_int128 unscaled, int scale);
/* The number times 10^scale, with a half rounded away from zero. False if it is too large. */
bool fr_number_scaled(const fr_number *number, int scale, fr_int128 *out, bool *exact);
fr_int128 fr_power_of_ten(int exponent); /* up to FR_MOST_DECIMAL_DIGITS */

/* The nearest float or double to a number, or NaN, Infinity or Inf in any case. False for other
 * text, and for a number that is too large. */
bool fr_parse_floating(fr_bytes text, bool single, double *out);

void fr_buffer_decimal(fr_buffer *buffer, fr_int128 unscaled, int scale);
/* The fewest digits that read back as the same float or double. */
void fr_buffer_floating(fr_buffer *buffer, double value, bool single);

#endif
