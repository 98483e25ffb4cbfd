/* The names of types, for messages. */
#include <freshet/batch.h>

#include <stdio.h>

fr_data_type_text fr_data_type_name(const fr_data_type *type) {
    static const char *const names[] = {
        [FR_DATA_BOOLEAN] = "BOOLEAN",
        [FR_DATA_INT8] = "TINYINT",
        [FR_DATA_INT16] = "SMALLINT",
        [FR_DATA_INT32] = "INT",
        [FR_DATA_INT64] = "BIGINT",
        [FR_DATA_INT128] = "HUGEINT",
        [FR_DATA_UINT8] = "UTINYINT",
        [FR_DATA_UINT16] = "USMALLINT",
        [FR_DATA_UINT32] = "UINTEGER",
        [FR_DATA_UINT64] = "UBIGINT",
        [FR_DATA_FLOAT] = "FLOAT",
        [FR_DATA_DOUBLE] = "DOUBLE",
        [FR_DATA_DECIMAL] = "DECIMAL",
        [FR_DATA_STRING] = "STRING",
        [FR_DATA_BYTES] = "BYTES",
        [FR_DATA_JSON] = "JSON",
        [FR_DATA_UUID] = "UUID",
        [FR_DATA_DATE] = "DATE",
        [FR_DATA_TIME] = "TIME",
        [FR_DATA_TIMESTAMP] = "TIMESTAMP",
        [FR_DATA_TIMESTAMP_TZ] = "TIMESTAMP_LTZ",
        [FR_DATA_TIMESTAMP_NS] = "TIMESTAMP(9)",
        [FR_DATA_INTERVAL] = "INTERVAL",
        [FR_DATA_ROW] = "ROW",
        [FR_DATA_ARRAY] = "ARRAY",
        [FR_DATA_MAP] = "MAP",
    };
    fr_data_type_text name;
    if (type->kind == FR_DATA_DECIMAL)
        snprintf(name.text, sizeof name.text, "DECIMAL(%d, %d)", type->precision, type->scale);
    else
        snprintf(name.text, sizeof name.text, "%s", names[type->kind]);
    return name;
}
