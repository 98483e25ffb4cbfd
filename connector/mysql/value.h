/* Putting a MySQL value into a column of ours. A query's text and the log's bytes are only taken
 * apart by their readers: what they become is decided here, so that the two cannot disagree. */
#ifndef FR_MYSQL_VALUE_H
#define FR_MYSQL_VALUE_H

#include "mysql/charset.h"
#include "mysql/column.h"
#include "mysql/zone.h"

/* A date, a time or both, which need not be on any calendar. A TIMESTAMP is in UTC. */
typedef struct fr_mysql_moment {
    int year, month, day;
    int64_t micros; /* a TIME may be negative, or over a day */
} fr_mysql_moment;

/* The column's kind says which field is set. */
typedef union fr_mysql_value {
    fr_int128 integer; /* also a BIT and a YEAR */
    double floating;
    fr_mysql_moment moment;
    fr_bytes bytes; /* a DECIMAL's digits; an ENUM's, a SET's or JSON's UTF-8; else as stored */
} fr_mysql_value;

typedef struct fr_mysql_converter {
    const fr_mysql_column *column; /* borrowed */
    fr_mysql_charset charset;
    fr_mysql_zone *zone;
    fr_buffer scratch;
    int64_t nulled; /* dates that became NULL, such as 0000-00-00 */
} fr_mysql_converter;

/* Fails, naming the column, if `type` cannot take its values. `zone` is the one in which to show a
 * TIMESTAMP that loses its zone, or NULL if none is known. Close it even after a failure. */
FR_NODISCARD fr_code fr_mysql_converter_open(fr_mysql_converter *converter,
                                             const fr_mysql_column *column,
                                             const fr_data_type *type, const char *zone,
                                             fr_error *err);
void fr_mysql_converter_close(fr_mysql_converter *converter);

/* A value that does not fit is FR_E_DATA, and the message names the column. */
FR_NODISCARD fr_code fr_mysql_put(fr_mysql_converter *converter, const fr_mysql_value *value,
                                  fr_vector *vector, size_t row, fr_error *err);

/* As the server writes it for a column of that kind and scale. */
void fr_mysql_write_moment(fr_buffer *out, const fr_mysql_moment *moment, fr_mysql_kind kind,
                           int64_t scale);
fr_mysql_moment fr_mysql_moment_at(int64_t seconds, int64_t micros); /* since 1970 */

#endif
