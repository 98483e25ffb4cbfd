/* The formats that are built in. */
#ifndef FR_FORMAT_FORMATS_H
#define FR_FORMAT_FORMATS_H

#include <freshet/format.h>

extern const fr_format fr_json_format, fr_csv_format, fr_raw_format;
extern const fr_format fr_avro_format, fr_avro_confluent_format;
extern const fr_format fr_debezium_json_format, fr_debezium_avro_format, fr_canal_json_format;

/* All of them, then NULL. */
extern const fr_format *const fr_builtin_formats[];

#endif
