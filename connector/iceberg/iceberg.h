/* The `iceberg` connector. */
#ifndef FR_ICEBERG_ICEBERG_H
#define FR_ICEBERG_ICEBERG_H

#include <freshet/sink.h>

extern const fr_connector fr_iceberg_connector;

#endif
