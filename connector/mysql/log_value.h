/* Values as the log gives them. */
#ifndef FR_MYSQL_LOG_VALUE_H
#define FR_MYSQL_LOG_VALUE_H

#include "mysql/table_map.h"
#include "mysql/value.h"

/* Takes what fr_mysql_field_value gave, for a field that fits the converter's column. FR_E_GAP if
 * it is damaged. */
FR_NODISCARD fr_code fr_mysql_put_logged(fr_mysql_converter *converter, const fr_mysql_field *field,
                                         fr_bytes stored, fr_buffer *scratch, fr_vector *vector,
                                         size_t row, fr_error *err);

#endif
