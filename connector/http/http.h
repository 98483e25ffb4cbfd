/* The connector that sends changes to a webhook. */
#ifndef FR_HTTP_HTTP_H
#define FR_HTTP_HTTP_H

#include <freshet/sink.h>

extern const fr_connector fr_http_connector;

#endif
