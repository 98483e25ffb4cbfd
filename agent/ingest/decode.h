/* From a source's messages to the rows and dead letters of a load. */
#ifndef FR_INGEST_DECODE_H
#define FR_INGEST_DECODE_H

#include "ingest/load.h"

typedef struct fr_decoder fr_decoder;

/* Borrows the plan. */
FR_NODISCARD fr_code fr_decoder_open(const fr_source_plan *plan, fr_decoder **out, fr_error *err);
void fr_decoder_close(fr_decoder *decoder); /* accepts NULL */

/* Adds the message's rows, or none if it fails. */
FR_NODISCARD fr_code fr_decode_message(fr_decoder *decoder, const fr_message *message,
                                       fr_load *load, fr_error *err);
/* Fills the METADATA and partition columns of the rows from `first` on, and checks NOT NULL. */
FR_NODISCARD fr_code fr_complete_rows(const fr_source_plan *plan, const fr_message *message,
                                      fr_batch *batch, size_t first, fr_error *err);

#endif
