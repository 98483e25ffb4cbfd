/* Column batches: how rows pass between connectors, formats and the agent.
 *
 * The functions here are exported by the freshet executable, so a plugin links nothing. They never
 * fail: the process ends if it runs out of memory. A batch belongs to one thread at a time. */
#ifndef FRESHET_BATCH_H
#define FRESHET_BATCH_H

#include <freshet/error.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Borrowed bytes. A NULL `data` means that there are none, which is not the same as empty. */
typedef struct fr_bytes {
    const char *data;
    size_t size;
} fr_bytes;

/* Each comment names what a vector's `values` holds. The numbers are part of the ABI. */
typedef enum fr_data_kind {
    FR_DATA_BOOLEAN,   /* bool */
    FR_DATA_INT8,      /* int8_t */
    FR_DATA_INT16,     /* int16_t */
    FR_DATA_INT32,     /* int32_t */
    FR_DATA_INT64,     /* int64_t */
    FR_DATA_INT128,    /* fr_int128 */
    FR_DATA_UINT8,     /* uint8_t */
    FR_DATA_UINT16,    /* uint16_t */
    FR_DATA_UINT32,    /* uint32_t */
    FR_DATA_UINT64,    /* uint64_t */
    FR_DATA_FLOAT,     /* float */
    FR_DATA_DOUBLE,    /* double */
    FR_DATA_DECIMAL,   /* unscaled: int16_t to 4 digits, int32_t to 9, int64_t to 18, fr_int128 */
    FR_DATA_STRING,    /* fr_string; whoever writes one has checked that it is UTF-8 */
    FR_DATA_BYTES,     /* fr_string */
    FR_DATA_JSON,      /* fr_string; whoever writes one has checked that it is JSON */
    FR_DATA_UUID,      /* fr_int128, with the top bit flipped: see fr_vector_set_uuid */
    FR_DATA_DATE,      /* int32_t, days since 1970 */
    FR_DATA_TIME,      /* int64_t, microseconds since midnight */
    FR_DATA_TIMESTAMP, /* int64_t, microseconds since 1970 on a clock with no zone */
    FR_DATA_TIMESTAMP_TZ, /* int64_t, microseconds since 1970 UTC */
    FR_DATA_TIMESTAMP_NS, /* int64_t, nanoseconds since 1970 on a clock with no zone */
    FR_DATA_INTERVAL,     /* fr_interval */
    FR_DATA_ROW,          /* nothing; field i of row r is row r of child i */
    FR_DATA_ARRAY,        /* fr_span, over the one child */
    FR_DATA_MAP           /* fr_span, over two children: keys (never NULL, none twice) and values */
} fr_data_kind;

__extension__ typedef __int128 fr_int128;

typedef struct fr_interval {
    int32_t months, days;
    int64_t micros;
} fr_interval;

typedef struct fr_span {
    uint64_t offset, length;
} fr_span;

/* Up to FR_STRING_INLINE bytes lie in the value itself, padded with zeros. */
#define FR_STRING_INLINE 12
typedef union fr_string {
    struct {
        uint32_t size;
        char bytes[FR_STRING_INLINE];
    } inlined;
    struct {
        uint32_t size;
        char prefix[4];
        const char *bytes;
    } heap;
} fr_string;

/* A column, or a part of a nested one. */
typedef struct fr_data_type {
    const char *name; /* of the column or the ROW's field; else "element", "key" or "value" */
    fr_data_kind kind;
    uint8_t precision; /* DECIMAL: all digits. Times and timestamps: digits after the second */
    uint8_t scale;     /* DECIMAL: digits after the point */
    bool not_null;
    const struct fr_data_type *children;
    size_t child_count;
} fr_data_type;

typedef struct fr_schema {
    const fr_data_type *columns;
    size_t count;
} fr_schema;

/* What a vector's `states` holds. */
enum {
    FR_VALUE_NULL,
    FR_VALUE_SET,
    FR_VALUE_UNCHANGED /* a change log left the column out: the stored row's value stands */
};

/* Only the functions below change the pointers and counts, and adding a row or an item may move
 * `values` and `states`. A new row is NULL in every column. */
typedef struct fr_vector {
    const fr_data_type *type;
    void *values;    /* `count` of `width` bytes; undefined unless the state is FR_VALUE_SET */
    uint8_t *states; /* one for each value */
    size_t count, capacity, width;
    struct fr_vector *children; /* one for each of the type's */
    struct fr_batch *batch;
    bool seen; /* some message had this column, even as a null; decoders set it */
} fr_vector;

typedef enum fr_change {
    FR_CHANGE_INSERT,
    FR_CHANGE_UPDATE_BEFORE,
    FR_CHANGE_UPDATE_AFTER,
    FR_CHANGE_DELETE
} fr_change;

typedef struct fr_message_header {
    const char *name;
    fr_bytes value;
} fr_message_header;

/* A message that became no row. */
typedef struct fr_reject {
    const char *position; /* where it lies in its source, for people */
    const char *reason;
    fr_bytes key, payload;
    const fr_message_header *headers;
    size_t header_count;
} fr_reject;

/* Made only by fr_batch_new: more fields follow those shown. */
typedef struct fr_batch {
    fr_schema schema;
    fr_vector *columns; /* one for each of the schema's; they never move */
    size_t rows;
    uint8_t *changes; /* an fr_change for each row; a new row is an insert */
    const fr_reject *rejects;
    size_t reject_count;
} fr_batch;

/* Borrows the schema's columns until the batch is freed. */
FR_EXPORT fr_batch *fr_batch_new(const fr_schema *schema);
FR_EXPORT void fr_batch_free(fr_batch *batch); /* accepts NULL */
/* Drops the rows and the rejects, and clears `seen`. Keeps the vectors' memory. */
FR_EXPORT void fr_batch_clear(fr_batch *batch);
/* Adds a row, and returns its number. */
FR_EXPORT size_t fr_batch_add_row(fr_batch *batch);
/* Keeps the first `rows` rows: the way to take back a message that was half written. */
FR_EXPORT void fr_batch_truncate(fr_batch *batch, size_t rows);
/* Copies all of `reject`. */
FR_EXPORT void fr_batch_reject(fr_batch *batch, const fr_reject *reject);
/* About how much memory the rows and the rejects take. */
FR_EXPORT size_t fr_batch_bytes(const fr_batch *batch);
/* Whether every row is an insert. */
FR_EXPORT bool fr_batch_only_inserts(const fr_batch *batch);
/* FR_E_DATA, naming the column, if a row from `first` on has a NULL in a NOT NULL column. */
FR_EXPORT FR_NODISCARD fr_code fr_batch_check_not_null(const fr_batch *batch, size_t first,
                                                       fr_error *err);

/* Whether a row is one that goes, as opposed to one that comes. */
static inline bool fr_row_goes(const fr_batch *batch, size_t row) {
    return batch->changes[row] == FR_CHANGE_DELETE ||
           batch->changes[row] == FR_CHANGE_UPDATE_BEFORE;
}

/* Writes a value of the C type that the vector's kind names. */
#define FR_VECTOR_SET(vector, c_type, row, value)                                                  \
    (((c_type *)(vector)->values)[row] = (value), (vector)->states[row] = FR_VALUE_SET)
#define FR_VECTOR_GET(vector, c_type, row) (((const c_type *)(vector)->values)[row])

/* For any kind held as an integer, in its own unit. The caller has checked the range. */
FR_EXPORT void fr_vector_set_integer(fr_vector *vector, size_t row, fr_int128 value);
FR_EXPORT fr_int128 fr_vector_integer(const fr_vector *vector, size_t row);
/* For STRING, BYTES and JSON. Copies the bytes, of which there are under 4 GiB. */
FR_EXPORT void fr_vector_set_string(fr_vector *vector, size_t row, const char *bytes, size_t size);
FR_EXPORT fr_bytes fr_vector_string(const fr_vector *vector, size_t row); /* until a row is added */
/* The bytes are in the order in which a UUID is written. */
FR_EXPORT void fr_vector_set_uuid(fr_vector *vector, size_t row, const uint8_t bytes[16]);
FR_EXPORT void fr_vector_set_null(fr_vector *vector, size_t row);
/* Makes the value an empty ARRAY or MAP, or a ROW whose fields are all NULL. */
FR_EXPORT void fr_vector_begin(fr_vector *vector, size_t row);
/* Adds a NULL item to the ARRAY or MAP that was begun last, and returns its row in the children.
 * Fill such a column in the order of its rows. */
FR_EXPORT size_t fr_vector_add_item(fr_vector *vector, size_t row);
/* Follows a MAP's last item. Where a key came twice, only its last value stays. */
FR_EXPORT void fr_vector_end_map(fr_vector *vector, size_t row);
/* Copies a value between vectors of one type, in one batch or in two. */
FR_EXPORT void fr_vector_copy(fr_vector *to, size_t to_row, const fr_vector *from, size_t from_row);

/* The type as SQL writes it, such as DECIMAL(10, 2), with nested ones cut short: for messages. */
typedef struct fr_data_type_text {
    char text[32];
} fr_data_type_text;
FR_EXPORT fr_data_type_text fr_data_type_name(const fr_data_type *type);

#ifdef __cplusplus
}
#endif

#endif
