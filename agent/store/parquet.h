/* The `parquet` format. It lives here because DuckDB reads and writes it. */
#ifndef FR_STORE_PARQUET_H
#define FR_STORE_PARQUET_H

#include <freshet/format.h>

extern const fr_format fr_parquet_format;

#endif
