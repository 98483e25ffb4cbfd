/* Private to the Avro writer: which column goes into which part of a schema. */
#ifndef FR_FORMAT_AVRO_STEPS_H
#define FR_FORMAT_AVRO_STEPS_H

#include "format/avro_writer.h"

enum { FR_AVRO_NO_BRANCH = -1 };

/* Writes one value. */
typedef struct fr_avro_step {
    const fr_avro_type *type;   /* of a value that is not NULL; never a union */
    int branch, null_branch;    /* in the union round it */
    int64_t unit;               /* of a time, in nanoseconds */
    struct fr_avro_step *parts; /* one for each of the type's members */

    /* As a record's field: where its value comes from. */
    enum {
        FR_AVRO_CONSTANT,
        FR_AVRO_COLUMN,
        FR_AVRO_BEFORE,
        FR_AVRO_AFTER,
        FR_AVRO_OPERATION
    } from;
    size_t column; /* among the batch's columns, or the ROW's children */
    fr_bytes constant;
} fr_avro_step;

/* Sets the writer's `schema_text` and `record`. */
FR_NODISCARD fr_code fr_avro_plan_writing(fr_avro_writer *writer, const fr_avro_config *config,
                                          fr_avro_writing how, fr_error *err);

#endif
