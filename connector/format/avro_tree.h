/* Avro values as JSON trees, for metadata, where convenience counts for more than speed.
 *
 * A record is an object with its fields in order. Bytes are a string that need not be UTF-8, and
 * logical types are their plain values. Floats, enums and maps read as null and are not written. */
#ifndef FR_FORMAT_AVRO_TREE_H
#define FR_FORMAT_AVRO_TREE_H

#include <jansson.h>

#include "format/avro_wire.h"

/* The caller frees *out, after a failure too. */
FR_NODISCARD fr_code fr_avro_tree_read(fr_avro_cursor *cursor, const fr_avro_type *type,
                                       json_t **out, fr_error *err);
/* False if the value does not suit the type. A missing field is null, and a record may also be an
 * array of its fields. */
bool fr_avro_tree_write(const fr_avro_type *type, const json_t *value, fr_buffer *out);

/* Lends `visit` each record of a container file. */
FR_NODISCARD fr_code fr_avro_tree_each(fr_bytes file,
                                       fr_code (*visit)(void *context, json_t *record,
                                                        fr_error *err),
                                       void *context, fr_error *err);

#endif
