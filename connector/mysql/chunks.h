/* Reading a table in ranges of its key. These are fr_cdc_driver's callbacks of the same names. */
#ifndef FR_MYSQL_CHUNKS_H
#define FR_MYSQL_CHUNKS_H

#include "cdc/cdc.h"

fr_code fr_mysql_chunks_open(const fr_cdc_options *options, const atomic_bool *cancelled,
                             void **reader, fr_error *err);
void fr_mysql_chunks_close(void *reader);
fr_code fr_mysql_split(void *reader, fr_cdc_chunk *chunk, fr_error *err);
fr_code fr_mysql_read_chunk(void *reader, fr_cdc_chunk *chunk, fr_error *err);

#endif
