/* The connector that reads and writes files. */
#ifndef FR_FILESYSTEM_FILESYSTEM_H
#define FR_FILESYSTEM_FILESYSTEM_H

#include <freshet/sink.h>

extern const fr_connector fr_filesystem_connector;
extern const fr_sink fr_filesystem_sink;

#endif
