/* A column's values as text, in the spellings of Flink, which are Java's. */
#ifndef FR_CORE_VALUE_TEXT_H
#define FR_CORE_VALUE_TEXT_H

#include "core/calendar.h"

/* 1.0, 0.001, 1.0E-4, 1.0E7, NaN, -Infinity. */
void fr_buffer_java_floating(fr_buffer *buffer, double value, bool single);
/* As BigDecimal.toString: 1.50, but 1E-7. With `strip`, zeros at the end go first: 1.5, 1E+2. */
void fr_buffer_java_decimal(fr_buffer *buffer, fr_int128 unscaled, int scale, bool strip);

/* A DATE, a TIME or a timestamp of any kind, which is in UTC if it has a zone. */
fr_civil_time fr_vector_time(const fr_vector *vector, size_t row);
/* False for an infinite date or timestamp, which no calendar has. */
bool fr_vector_time_is_finite(const fr_vector *vector, size_t row);
/* The bytes of a UUID in the order in which it is written. */
void fr_vector_uuid(const fr_vector *vector, size_t row, uint8_t bytes[16]);

/* A value that is neither NULL nor nested. BYTES are in Base64, an INTERVAL is ISO 8601's, and a
 * timestamp is SQL's, with no more of a fraction than there is and a Z if it has a zone. */
void fr_buffer_value(fr_buffer *buffer, const fr_vector *vector, size_t row);

#endif
