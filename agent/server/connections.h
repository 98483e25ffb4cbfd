/* The open connections of one port: how many there are, and what each is waiting for. A thread
 * watches them, so that no client holds a connection or a running statement for ever. */
#ifndef FR_SERVER_CONNECTIONS_H
#define FR_SERVER_CONNECTIONS_H

#include "core/clock.h"
#include "core/error.h"

typedef struct fr_connections fr_connections;
typedef struct fr_connection fr_connection;

typedef struct fr_connection_limits {
    int most;
    fr_micros patience; /* for a client to send one request, or to take one reply */
} fr_connection_limits;

FR_NODISCARD fr_code fr_connections_open(fr_connection_limits limits, fr_connections **out,
                                         fr_error *err);
/* Aborts what is running, and waits a moment for it to be answered. */
void fr_connections_stop(fr_connections *all);
void fr_connections_close(fr_connections *all); /* once each has been removed; accepts NULL */

/* Remove it before its socket is closed. It starts by waiting for its client. */
fr_connection *fr_connection_add(fr_connections *all, int socket);
void fr_connection_remove(fr_connection *connection);
/* FR_E_UNAVAILABLE once stopping. */
FR_NODISCARD fr_code fr_connection_check_open(fr_connection *connection, fr_error *err);
/* FR_E_UNAVAILABLE if it came when the port was full, and the port is full still. */
FR_NODISCARD fr_code fr_connection_check_room(fr_connection *connection, fr_error *err);

typedef enum fr_connection_state {
    FR_CONNECTION_AWAITED,  /* no request has begun; it is shut down if none does in time */
    FR_CONNECTION_IDLE,     /* the same, for as long as it likes */
    FR_CONNECTION_TRANSFER, /* a request or a reply is under way, and must end in time */
    FR_CONNECTION_WORKING,  /* the wait is ours, or the reply is a stream with no end */
} fr_connection_state;
void fr_connection_set_state(fr_connection *connection, fr_connection_state state);

/* Until this is called again with NULL, the watcher calls `abort` from time to time once the client
 * has hung up or the port is stopping. */
void fr_connection_on_abort(fr_connection *connection, void (*abort)(void *), void *argument);

#endif
