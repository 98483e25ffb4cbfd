#include "core/value_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base64.h"
#include "core/number.h"
#include "core/value.h"

/* The fewest digits that read back as `value`, which is positive. Returns the power of ten of the
 * first. */
static int shortest_digits(double value, bool single, char digits[static 32]) {
    char text[32];
    /* Below the normal numbers there are fewer bits, so that far fewer digits may do. */
    bool is_small = single ? !isnormal((float)value) : !isnormal(value);
    for (int count = is_small ? 2 : single ? 6 : 15; count <= 17; count++) {
        snprintf(text, sizeof text, "%.*e", count - 1, value);
        if ((single ? strtof(text, NULL) : strtod(text, NULL)) == value) break;
    }
    size_t count = 0;
    const char *at = text;
    for (; *at != 'e'; at++) {
        if (*at != '.') digits[count++] = *at;
    }
    while (count > 1 && digits[count - 1] == '0') count--;
    digits[count] = '\0';
    return (int)strtol(at + 1, NULL, 10);
}

void fr_buffer_java_floating(fr_buffer *buffer, double value, bool single) {
    if (!isfinite(value)) {
        fr_buffer_floating(buffer, value, single);
        return;
    }
    if (signbit(value)) fr_buffer_char(buffer, '-');
    char digits[32] = "0";
    int power = value == 0 ? 0 : shortest_digits(fabs(value), single, digits);
    int count = (int)strlen(digits);
    if (power < -3 || power >= 7) {
        fr_buffer_printf(buffer, "%c.%sE%d", digits[0], count > 1 ? digits + 1 : "0", power);
        return;
    }
    for (int place = FR_MAX(power, 0); place >= FR_MIN(power - count + 1, -1); place--) {
        int index = power - place;
        fr_buffer_char(buffer, (char)(index >= 0 && index < count ? digits[index] : '0'));
        if (place == 0) fr_buffer_char(buffer, '.');
    }
}

void fr_buffer_java_decimal(fr_buffer *buffer, fr_int128 unscaled, int scale, bool strip) {
    if (strip && unscaled == 0) scale = 0;
    for (; strip && unscaled != 0 && unscaled % 10 == 0; scale--) unscaled /= 10;
    int count = 1;
    for (fr_int128 rest = unscaled / 10; rest != 0; rest /= 10) count++;
    int power = count - 1 - scale;
    if (scale >= 0 && power >= -6) {
        fr_buffer_decimal(buffer, unscaled, scale);
        return;
    }
    fr_buffer_decimal(buffer, unscaled, count - 1);
    fr_buffer_printf(buffer, "E%+d", power);
}

fr_civil_time fr_vector_time(const fr_vector *vector, size_t row) {
    fr_data_kind kind = vector->type->kind;
    int64_t count = (int64_t)fr_vector_integer(vector, row);
    if (kind == FR_DATA_TIME) return (fr_civil_time){.nanos = count * 1000, .has_time = true};
    int64_t unit = kind == FR_DATA_TIMESTAMP_NS ? 1 : 1000;
    fr_civil_time time = fr_civil_time_of(count, kind == FR_DATA_DATE ? FR_NANOS_A_DAY : unit);
    time.has_zone = kind == FR_DATA_TIMESTAMP_TZ;
    return time;
}

bool fr_vector_time_is_finite(const fr_vector *vector, size_t row) {
    fr_int128 count = fr_vector_integer(vector, row);
    int64_t infinity = vector->type->kind == FR_DATA_DATE ? INT32_MAX : INT64_MAX;
    return count != infinity && count != -infinity;
}

void fr_vector_uuid(const fr_vector *vector, size_t row, uint8_t bytes[16]) {
    fr_uint128 value = (fr_uint128)FR_VECTOR_GET(vector, fr_int128, row);
    for (size_t i = 16; i-- > 0; value >>= 8) bytes[i] = (uint8_t)value;
    bytes[0] ^= 0x80U;
}

static void add_uuid(fr_buffer *buffer, const fr_vector *vector, size_t row) {
    uint8_t bytes[16];
    fr_vector_uuid(vector, row, bytes);
    for (size_t i = 0; i < sizeof bytes; i++)
        fr_buffer_printf(buffer, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
                         bytes[i]);
}

static void add_interval(fr_buffer *buffer, fr_interval interval) {
    fr_buffer_char(buffer, 'P');
    if (interval.months) fr_buffer_printf(buffer, "%" PRId32 "M", interval.months);
    if (interval.days) fr_buffer_printf(buffer, "%" PRId32 "D", interval.days);
    if (interval.micros == 0 && (interval.months || interval.days)) return;
    int scale = 6;
    for (; scale > 0 && interval.micros % 10 == 0; scale--) interval.micros /= 10;
    fr_buffer_char(buffer, 'T');
    fr_buffer_decimal(buffer, interval.micros, scale);
    fr_buffer_char(buffer, 'S');
}

static void add_time(fr_buffer *buffer, const fr_vector *vector, size_t row) {
    if (!fr_vector_time_is_finite(vector, row)) {
        fr_buffer_text(buffer, fr_vector_integer(vector, row) < 0 ? "-infinity" : "infinity");
        return;
    }
    fr_civil_time time = fr_vector_time(vector, row);
    fr_buffer_civil_time(buffer, &time);
}

void fr_buffer_value(fr_buffer *buffer, const fr_vector *vector, size_t row) {
    switch (vector->type->kind) {
    case FR_DATA_BOOLEAN:
        fr_buffer_text(buffer, FR_VECTOR_GET(vector, bool, row) ? "true" : "false");
        break;
    case FR_DATA_FLOAT:
        fr_buffer_java_floating(buffer, FR_VECTOR_GET(vector, float, row), true);
        break;
    case FR_DATA_DOUBLE:
        fr_buffer_java_floating(buffer, FR_VECTOR_GET(vector, double, row), false);
        break;
    case FR_DATA_STRING:
    case FR_DATA_JSON: {
        fr_bytes text = fr_vector_string(vector, row);
        fr_buffer_add(buffer, text.data, text.size);
        break;
    }
    case FR_DATA_BYTES: fr_base64_encode(fr_vector_string(vector, row), buffer); break;
    case FR_DATA_UUID: add_uuid(buffer, vector, row); break;
    case FR_DATA_INTERVAL: add_interval(buffer, FR_VECTOR_GET(vector, fr_interval, row)); break;
    default:
        if (fr_data_is_time(vector->type->kind))
            add_time(buffer, vector, row);
        else
            fr_buffer_decimal(buffer, fr_vector_integer(vector, row), vector->type->scale);
    }
}
