/* Columns into Avro records, by a plan made once from the schema. */
#ifndef FR_FORMAT_AVRO_WRITER_H
#define FR_FORMAT_AVRO_WRITER_H

#include "format/avro_rows.h"

typedef struct fr_avro_writer {
    fr_avro_rows rows;       /* has the columns, and the schema if one is given */
    const char *schema_text; /* as it was given, or made from the columns as Flink makes it */
    const struct fr_avro_step *record;
    bool enveloped;
    fr_buffer text;
} fr_avro_writer;

typedef struct fr_avro_writing {
    const char *usual_prefix; /* the format's name and a dot */
    bool enveloped;           /* each row goes inside Debezium's `before` or `after` */
    bool publishes_schema;    /* others will parse it, so its names must be legal */
} fr_avro_writing;

/* Free `writer` even after a failure. */
FR_NODISCARD fr_code fr_avro_writer_init(fr_avro_writer *writer, const fr_avro_config *config,
                                         const fr_format_setup *setup, fr_avro_writing how,
                                         fr_error *err);
void fr_avro_writer_free(fr_avro_writer *writer);
/* Appends one record. FR_E_DATA, naming the column, for a value that the schema cannot hold. */
FR_NODISCARD fr_code fr_avro_write_row(fr_avro_writer *writer, const fr_batch *batch, size_t row,
                                       fr_buffer *out, fr_error *err);

#endif
