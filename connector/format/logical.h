/* What a plain number or string stands for: Avro's logical types, and Kafka Connect's and
 * Debezium's names for the same things. */
#ifndef FR_FORMAT_LOGICAL_H
#define FR_FORMAT_LOGICAL_H

#include "core/value.h"

typedef enum fr_logical_kind {
    FR_LOGICAL_NONE,
    FR_LOGICAL_DATE,
    FR_LOGICAL_TIME,
    FR_LOGICAL_TIMESTAMP,
    FR_LOGICAL_INSTANT,
    FR_LOGICAL_DECIMAL,
    FR_LOGICAL_SCALED_DECIMAL, /* a record of `scale` and `value` */
    FR_LOGICAL_UUID,
    FR_LOGICAL_DURATION,
    FR_LOGICAL_JSON,
} fr_logical_kind;

typedef struct fr_logical {
    fr_logical_kind kind;
    int64_t unit; /* in nanoseconds; not 0 just for the four kinds of time */
    int precision, scale;
} fr_logical;

enum { FR_MOST_LOGICAL_SCALE = 1000 };

fr_logical fr_logical_named(fr_bytes name); /* FR_LOGICAL_NONE for a name that is not known */
/* A column, with no name, for a logical type other than FR_LOGICAL_NONE. */
fr_data_type fr_logical_column(const fr_logical *logical);
FR_NODISCARD fr_code fr_logical_time(const fr_logical *logical, int64_t count, fr_civil_time *out,
                                     fr_error *err);
/* Stores a count of the logical type's units: as a number in a numeric column, else as a time. */
FR_NODISCARD fr_code fr_logical_put_count(const fr_logical *logical, int64_t count,
                                          fr_vector *vector, size_t row, fr_error *err);
FR_NODISCARD fr_code fr_logical_put_decimal(fr_bytes unscaled, int64_t scale, fr_vector *vector,
                                            size_t row, fr_error *err);

#endif
