/* The connector that reads files. */
#ifndef FR_FILESYSTEM_FILESYSTEM_H
#define FR_FILESYSTEM_FILESYSTEM_H

#include <freshet/connector.h>

extern const fr_connector fr_filesystem_connector;

#endif
