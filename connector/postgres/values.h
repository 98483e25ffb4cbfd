/* Values in PostgreSQL's text form, which a query, COPY and the log all use: so that one converter
 * serves them all. The server's settings are those of fr_pg_connect. */
#ifndef FR_POSTGRES_VALUES_H
#define FR_POSTGRES_VALUES_H

#include <freshet/batch.h>

#include "core/buffer.h"

typedef struct fr_pg_converter {
    int64_t nulled; /* values that no column of their type holds, such as a NaN for DECIMAL */
    fr_buffer bytes, item;
} fr_pg_converter;

/* Sets a column of a new row, whose type has passed fr_pg_check_types. `text` has no data for NULL.
 * A failure names the column. */
FR_NODISCARD fr_code fr_pg_convert(fr_pg_converter *converter, fr_vector *column, size_t row,
                                   fr_bytes text, fr_error *err);
void fr_pg_converter_free(fr_pg_converter *converter);

/* Adds the row that a line of COPY's text holds. The line is changed, and `fields`, one for each
 * of its `count` columns, then point into it. */
FR_NODISCARD fr_code fr_pg_add_copied_row(fr_pg_converter *converter, fr_batch *batch, char *line,
                                          size_t size, fr_bytes *fields, size_t count,
                                          fr_error *err);

/* Appends the text that PostgreSQL reads as this value, which is not NULL, a MAP or a ROW. */
void fr_pg_buffer_value(fr_buffer *out, const fr_vector *vector, size_t row);

#endif
