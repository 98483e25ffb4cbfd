/* Numbers, times and JSON as the server stores them. Each function leaves its wire broken if the
 * bytes are no such value. */
#ifndef FR_MYSQL_PACKED_VALUE_H
#define FR_MYSQL_PACKED_VALUE_H

#include "mysql/value.h"
#include "mysql/wire.h"

enum { FR_MYSQL_MOST_DIGITS = 81 };

uint32_t fr_mysql_decimal_size(unsigned precision, unsigned scale);
/* Appends it as the server prints it. The scale is at most the precision. */
void fr_mysql_unpack_decimal(fr_mysql_wire *wire, unsigned precision, unsigned scale,
                             fr_buffer *out);

/* Reads all of the wire as a DATE, a TIME, a DATETIME or a TIMESTAMP. */
fr_mysql_moment fr_mysql_unpack_moment(fr_mysql_wire *wire, fr_mysql_kind kind);
/* Splits the bit fields of a date and a time of day, or of just a time. */
fr_mysql_moment fr_mysql_moment_of_fields(int64_t packed, unsigned fraction_bytes, bool has_date);

/* Reads all of the wire as MySQL's binary JSON, and appends it as the server prints it. */
void fr_mysql_unpack_json(fr_mysql_wire *wire, fr_buffer *out);

#endif
