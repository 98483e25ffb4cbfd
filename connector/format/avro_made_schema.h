/* Private to the Avro writer: the schema that Flink makes from columns. */
#ifndef FR_FORMAT_AVRO_MADE_SCHEMA_H
#define FR_FORMAT_AVRO_MADE_SCHEMA_H

#include "format/avro_writer.h"

/* Also sets the writer's `schema_text`. Both live in its arena. */
FR_NODISCARD fr_code fr_avro_make_schema(fr_avro_writer *writer, const fr_avro_config *config,
                                         fr_avro_writing how, const fr_avro_type **out,
                                         fr_error *err);

#endif
