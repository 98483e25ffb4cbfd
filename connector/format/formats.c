#include "format/formats.h"

const fr_format *const fr_builtin_formats[] = {
    &fr_json_format,
    &fr_csv_format,
    &fr_raw_format,
    &fr_avro_format,
    &fr_avro_confluent_format,
    &fr_debezium_json_format,
    &fr_debezium_avro_format,
    &fr_canal_json_format,
    NULL,
};
