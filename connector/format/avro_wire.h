/* Avro's binary encoding. Every read checks its bounds, and damage is FR_E_DATA. */
#ifndef FR_FORMAT_AVRO_WIRE_H
#define FR_FORMAT_AVRO_WIRE_H

#include "format/avro_schema.h"

/* Nulls and empty records take no bytes, so a message's size does not bound its values. */
#define FR_MOST_AVRO_VALUES 4000000

typedef struct fr_avro_cursor {
    const uint8_t *at, *end;
    size_t values; /* fields and items so far */
    int depth;
    bool ran_out; /* the last failure was for want of bytes */
} fr_avro_cursor;

static inline fr_avro_cursor fr_avro_cursor_of(fr_bytes bytes) {
    const uint8_t *at = (const uint8_t *)(bytes.data ? bytes.data : "");
    return (fr_avro_cursor){.at = at, .end = at + bytes.size};
}

FR_NODISCARD fr_code fr_avro_read_long_slowly(fr_avro_cursor *cursor, int64_t *out, fr_error *err);
FR_NODISCARD static inline fr_code fr_avro_read_long(fr_avro_cursor *cursor, int64_t *out,
                                                     fr_error *err) {
    if (cursor->at == cursor->end || *cursor->at >= 0x80)
        return fr_avro_read_long_slowly(cursor, out, err);
    int byte = *cursor->at++;
    *out = (byte >> 1) ^ -(byte & 1);
    return FR_OK;
}
FR_NODISCARD fr_code fr_avro_read_fixed(fr_avro_cursor *cursor, size_t size, fr_bytes *out,
                                        fr_error *err);
FR_NODISCARD fr_code fr_avro_read_bytes(fr_avro_cursor *cursor, fr_bytes *out, fr_error *err);
FR_NODISCARD fr_code fr_avro_read_string(fr_avro_cursor *cursor, fr_bytes *out, fr_error *err);
/* Which of a union's branches or an enum's symbols. */
FR_NODISCARD fr_code fr_avro_read_choice(fr_avro_cursor *cursor, const fr_avro_type *type,
                                         size_t *out, fr_error *err);
/* Steps into a union, if *type is one. */
FR_NODISCARD fr_code fr_avro_read_branch(fr_avro_cursor *cursor, const fr_avro_type **type,
                                         fr_error *err);
/* How many items of an array or a map come next; 0 ends it. */
FR_NODISCARD fr_code fr_avro_read_block(fr_avro_cursor *cursor, size_t *count, fr_error *err);
FR_NODISCARD fr_code fr_avro_count_values(fr_avro_cursor *cursor, uint64_t count, fr_error *err);
/* Fails if any bytes are left. */
FR_NODISCARD fr_code fr_avro_read_end(const fr_avro_cursor *cursor, fr_error *err);

/* A value of a kind up to FR_AVRO_ENUM, in the field that suits it; an enum's is its symbol. */
typedef struct fr_avro_scalar {
    int64_t integer;
    double floating;
    fr_bytes bytes;
} fr_avro_scalar;
FR_NODISCARD fr_code fr_avro_read_scalar(fr_avro_cursor *cursor, const fr_avro_type *type,
                                         fr_avro_scalar *out, fr_error *err);
FR_NODISCARD fr_code fr_avro_duration(fr_bytes fixed, fr_interval *out, fr_error *err);

/* Reads a value of any type, and appends it as JSON unless `json` is NULL. Logical types come out
 * as people write them, and other bytes in base64. */
FR_NODISCARD fr_code fr_avro_walk(fr_avro_cursor *cursor, const fr_avro_type *type, fr_buffer *json,
                                  fr_error *err);

void fr_avro_add_long(fr_buffer *out, int64_t value);
void fr_avro_add_bytes(fr_buffer *out, fr_bytes bytes);

/* Appends the encoding of a field's default. False if the default does not suit its type. */
bool fr_avro_encode_default(const fr_avro_member *field, fr_buffer *out);

#endif
