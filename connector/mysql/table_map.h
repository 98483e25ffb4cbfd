/* The event that says how the rows that follow it are stored. */
#ifndef FR_MYSQL_TABLE_MAP_H
#define FR_MYSQL_TABLE_MAP_H

#include "cdc/cdc.h"
#include "mysql/column.h"
#include "mysql/wire.h"

/* How a column's values are stored. */
typedef struct fr_mysql_field {
    fr_mysql_kind kind; /* BYTES for any string; UNKNOWN for one that we can only pass over */
    uint32_t size;      /* of a value, or 0 if its length comes first */
    uint8_t prefix;     /* the size of that length */
    uint8_t precision, scale;

    /* Only with binlog_row_metadata = FULL. */
    fr_bytes name;
    fr_mysql_wire labels; /* their number and each one, packed */
} fr_mysql_field;
typedef FR_LIST(fr_mysql_field) fr_mysql_fields;

/* Each leaves the wire broken if it is damaged. What it gives points into the wire's bytes. */
void fr_mysql_read_table_name(fr_mysql_wire *body, uint64_t *table_id, fr_cdc_name *id);
/* Reads what follows the name. Returns a type of column that we do not know, or else -1. */
int fr_mysql_read_fields(fr_mysql_wire *body, fr_arena *arena, fr_mysql_fields *out);

/* Whether the field can be that column's. */
bool fr_mysql_field_fits(const fr_mysql_field *field, const fr_mysql_column *column);

static inline fr_bytes fr_mysql_field_value(const fr_mysql_field *field, fr_mysql_wire *row) {
    return fr_wire_bytes(row, field->size + fr_wire_number(row, field->prefix));
}

#endif
