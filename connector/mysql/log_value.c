#include "mysql/log_value.h"

#include <string.h>

#include "mysql/packed_value.h"

static bool add_label(fr_mysql_converter *converter, const fr_mysql_field *field, uint64_t index,
                      fr_buffer *out) {
    const fr_mysql_column *column = converter->column;
    if (!(column->flags & FR_MYSQL_UNSURE_LABELS)) {
        if (index < column->labels.count) fr_buffer_text(out, column->labels.items[index]);
        return index < column->labels.count;
    }
    fr_mysql_wire labels = field->labels;
    if (index >= fr_wire_packed(&labels)) return false;
    while (index-- > 0) fr_wire_packed_bytes(&labels);
    fr_bytes label = fr_wire_packed_bytes(&labels);
    if (!fr_mysql_charset_decode(&converter->charset, &label, &converter->scratch)) return false;
    fr_buffer_add(out, label.data, label.size);
    return true;
}

/* An ENUM counts from 1, and 0 is the empty text that stands for a wrong value. */
static bool add_labels(fr_mysql_converter *converter, const fr_mysql_field *field, uint64_t number,
                       fr_buffer *out) {
    if (field->kind == FR_MYSQL_ENUM)
        return number == 0 || add_label(converter, field, number - 1, out);
    for (uint64_t index = 0; number != 0; index++, number >>= 1) {
        if (!(number & 1)) continue;
        if (out->size > 0) fr_buffer_char(out, ',');
        if (!add_label(converter, field, index, out)) return false;
    }
    return true;
}

static double read_floating(fr_mysql_wire *wire, bool is_single) {
    uint64_t bits = fr_wire_number(wire, is_single ? 4 : 8);
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } whole = {bits};
    return is_single ? single.value : whole.value;
}

/* For the kinds whose value is made in `text`. */
static void spell(fr_mysql_converter *converter, const fr_mysql_field *field, fr_mysql_wire *wire,
                  fr_buffer *text) {
    fr_bytes stored = fr_wire_rest(wire);
    if (field->kind == FR_MYSQL_DECIMAL) {
        fr_mysql_unpack_decimal(wire, field->precision, field->scale, text);
    } else if (field->kind == FR_MYSQL_JSON) {
        fr_mysql_unpack_json(wire, text);
    } else if (field->kind != FR_MYSQL_BYTES) {
        wire->is_broken |= !add_labels(converter, field, fr_wire_number(wire, stored.size), text);
    } else {
        /* The log leaves out the zeros at the end of a BINARY. */
        fr_buffer_add(text, stored.data, stored.size);
        while ((int64_t)text->size < FR_MIN(converter->column->size, UINT8_MAX))
            fr_buffer_char(text, '\0');
    }
}

fr_code fr_mysql_put_logged(fr_mysql_converter *converter, const fr_mysql_field *field,
                            fr_bytes stored, fr_buffer *scratch, fr_vector *vector, size_t row,
                            fr_error *err) {
    const fr_mysql_column *column = converter->column;
    fr_mysql_wire wire = fr_wire_over(stored);
    fr_mysql_value value = {.bytes = stored};
    switch (field->kind) {
    case FR_MYSQL_INTEGER:
        value.integer = column->flags & FR_MYSQL_UNSIGNED
                            ? (fr_int128)fr_wire_number(&wire, stored.size)
                            : (fr_int128)fr_wire_signed(&wire, stored.size);
        break;
    case FR_MYSQL_BIT: value.integer = fr_wire_high_first(&wire, stored.size); break;
    case FR_MYSQL_YEAR: value.integer = *stored.data ? 1900 + (uint8_t)*stored.data : 0; break;
    case FR_MYSQL_FLOAT:
    case FR_MYSQL_DOUBLE:
        value.floating = read_floating(&wire, field->kind == FR_MYSQL_FLOAT);
        break;
    case FR_MYSQL_DATE:
    case FR_MYSQL_TIME:
    case FR_MYSQL_DATETIME:
    case FR_MYSQL_TIMESTAMP: value.moment = fr_mysql_unpack_moment(&wire, field->kind); break;
    default:
        if (field->kind == FR_MYSQL_BYTES &&
            (column->kind == FR_MYSQL_TEXT || !(column->flags & FR_MYSQL_PADDED)))
            break;
        fr_buffer_clear(scratch);
        spell(converter, field, &wire, scratch);
        value.bytes = (fr_bytes){fr_buffer_str(scratch), scratch->size};
    }
    if (!wire.is_broken) return fr_mysql_put(converter, &value, vector, row, err);
    return fr_fail(err, FR_E_GAP, NULL, "column %s has a value that is no %s", column->name,
                   column->type);
}
