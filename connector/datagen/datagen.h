/* The connector that makes rows up. */
#ifndef FR_DATAGEN_DATAGEN_H
#define FR_DATAGEN_DATAGEN_H

#include <freshet/connector.h>

extern const fr_connector fr_datagen_connector;

#endif
