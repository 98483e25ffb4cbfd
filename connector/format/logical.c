#include "format/logical.h"

#include "core/number.h"

#include <inttypes.h>
#include <string.h>

enum { NANOS = 1, MICROS = 1000, MILLIS = 1000000 };

fr_logical fr_logical_named(fr_bytes name) {
    static const struct {
        const char *name;
        fr_logical logical;
    } known[] = {
        {"date", {FR_LOGICAL_DATE, FR_NANOS_A_DAY}},
        {"time-millis", {FR_LOGICAL_TIME, MILLIS}},
        {"time-micros", {FR_LOGICAL_TIME, MICROS}},
        {"timestamp-millis", {FR_LOGICAL_INSTANT, MILLIS}},
        {"timestamp-micros", {FR_LOGICAL_INSTANT, MICROS}},
        {"timestamp-nanos", {FR_LOGICAL_INSTANT, NANOS}},
        {"local-timestamp-millis", {FR_LOGICAL_TIMESTAMP, MILLIS}},
        {"local-timestamp-micros", {FR_LOGICAL_TIMESTAMP, MICROS}},
        {"local-timestamp-nanos", {FR_LOGICAL_TIMESTAMP, NANOS}},
        {"decimal", {FR_LOGICAL_DECIMAL}},
        {"uuid", {FR_LOGICAL_UUID}},
        {"duration", {FR_LOGICAL_DURATION}},
        {"org.apache.kafka.connect.data.Date", {FR_LOGICAL_DATE, FR_NANOS_A_DAY}},
        {"org.apache.kafka.connect.data.Time", {FR_LOGICAL_TIME, MILLIS}},
        {"org.apache.kafka.connect.data.Timestamp", {FR_LOGICAL_TIMESTAMP, MILLIS}},
        {"org.apache.kafka.connect.data.Decimal", {FR_LOGICAL_DECIMAL}},
        {"io.debezium.time.Date", {FR_LOGICAL_DATE, FR_NANOS_A_DAY}},
        {"io.debezium.time.Time", {FR_LOGICAL_TIME, MILLIS}},
        {"io.debezium.time.MicroTime", {FR_LOGICAL_TIME, MICROS}},
        {"io.debezium.time.NanoTime", {FR_LOGICAL_TIME, NANOS}},
        {"io.debezium.time.Timestamp", {FR_LOGICAL_TIMESTAMP, MILLIS}},
        {"io.debezium.time.MicroTimestamp", {FR_LOGICAL_TIMESTAMP, MICROS}},
        {"io.debezium.time.NanoTimestamp", {FR_LOGICAL_TIMESTAMP, NANOS}},
        {"io.debezium.data.VariableScaleDecimal", {FR_LOGICAL_SCALED_DECIMAL}},
        {"io.debezium.data.Uuid", {FR_LOGICAL_UUID}},
        {"io.debezium.data.Json", {FR_LOGICAL_JSON}},
    };
    for (size_t i = 0; i < FR_COUNT(known); i++) {
        if (strlen(known[i].name) == name.size && memcmp(known[i].name, name.data, name.size) == 0)
            return known[i].logical;
    }
    return (fr_logical){0};
}

fr_code fr_logical_time(const fr_logical *logical, int64_t count, fr_civil_time *out,
                        fr_error *err) {
    *out = fr_civil_time_of(count, logical->unit);
    out->has_date = logical->kind != FR_LOGICAL_TIME;
    out->has_zone = logical->kind == FR_LOGICAL_INSTANT;
    if (out->has_date ? out->days > -INT32_MAX && out->days < INT32_MAX : out->days == 0)
        return FR_OK;
    return fr_fail(err, FR_E_DATA, NULL, "%" PRId64 " is out of range for a %s", count,
                   out->has_date ? "date" : "time of day");
}

fr_code fr_logical_put_count(const fr_logical *logical, int64_t count, fr_vector *vector,
                             size_t row, fr_error *err) {
    if (fr_data_is_number(vector->type->kind))
        return fr_value_from_integer(vector, row, count, err);
    fr_civil_time time;
    FR_TRY(fr_logical_time(logical, count, &time, err));
    return fr_value_from_time(vector, row, &time, err);
}

fr_code fr_logical_put_decimal(fr_bytes unscaled, int64_t scale, fr_vector *vector, size_t row,
                               fr_error *err) {
    if (scale < 0 || scale > FR_MOST_LOGICAL_SCALE)
        return fr_fail(err, FR_E_DATA, NULL, "a decimal has the scale %" PRId64, scale);
    fr_int128 value = 0;
    FR_TRY(fr_decimal_of_bytes(unscaled, &value, err));
    return fr_value_from_decimal(vector, row, value, (int)scale, err);
}

fr_data_type fr_logical_column(const fr_logical *logical) {
    uint8_t digits = logical->unit == 1000000 ? 3 : 6;
    switch (logical->kind) {
    case FR_LOGICAL_DATE: return (fr_data_type){.kind = FR_DATA_DATE};
    case FR_LOGICAL_TIME: return (fr_data_type){.kind = FR_DATA_TIME, .precision = 6};
    case FR_LOGICAL_TIMESTAMP:
    case FR_LOGICAL_INSTANT:
        if (logical->unit == 1) return (fr_data_type){.kind = FR_DATA_TIMESTAMP_NS, .precision = 9};
        return (fr_data_type){.kind = logical->kind == FR_LOGICAL_INSTANT ? FR_DATA_TIMESTAMP_TZ
                                                                          : FR_DATA_TIMESTAMP,
                              .precision = digits};
    case FR_LOGICAL_UUID: return (fr_data_type){.kind = FR_DATA_UUID};
    case FR_LOGICAL_DURATION: return (fr_data_type){.kind = FR_DATA_INTERVAL};
    case FR_LOGICAL_JSON: return (fr_data_type){.kind = FR_DATA_JSON};
    default: break;
    }
    int precision = logical->precision < 1 ? FR_MOST_DECIMAL_DIGITS
                                           : FR_MIN(logical->precision, FR_MOST_DECIMAL_DIGITS);
    if (logical->kind != FR_LOGICAL_DECIMAL || logical->scale > precision)
        return (fr_data_type){.kind = FR_DATA_STRING};
    return (fr_data_type){NULL, FR_DATA_DECIMAL, (uint8_t)precision, (uint8_t)logical->scale};
}
