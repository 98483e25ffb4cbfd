/* Avro's object container file: a header with the schema, then compressed blocks of records. */
#ifndef FR_FORMAT_AVRO_CONTAINER_H
#define FR_FORMAT_AVRO_CONTAINER_H

#include "format/avro_wire.h"

/* All zeros is the start of a file. */
typedef struct fr_avro_container {
    fr_avro_schema *schema;
    const fr_avro_type *writer; /* once the header has been read */
    const struct fr_avro_codec *codec;
    char marker[16];
    fr_buffer block;
    size_t at; /* in the block */
    int64_t records_left;
} fr_avro_container;

/* As fr_format's `split`. The message lies in the container's memory, until the next call. */
FR_NODISCARD fr_code fr_avro_container_split(fr_avro_container *container, fr_bytes input,
                                             fr_bytes *message, size_t *used, fr_error *err);
void fr_avro_container_free(fr_avro_container *container);

#endif
