/* Finding the rows of a load whose computed columns fail. */
#ifndef FR_INGEST_SIFT_H
#define FR_INGEST_SIFT_H

#include "ingest/load.h"

/* Turns their messages into dead letters. Call it outside a transaction. */
FR_NODISCARD fr_code fr_load_sift(fr_conn *conn, fr_load *load, fr_error *err);

#endif
