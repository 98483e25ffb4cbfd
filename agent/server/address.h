/* HOST:PORT addresses, and listening on them. */
#ifndef FR_SERVER_ADDRESS_H
#define FR_SERVER_ADDRESS_H

#include "core/error.h"

typedef struct fr_address {
    char host[256]; /* an IPv6 address has no brackets */
    int port;       /* 0 asks for a free one; -1 if none was written */
} fr_address;

/* Reads "host", "host:port", "[::1]" or "[::1]:port". The host may be empty. */
bool fr_address_split(const char *text, fr_address *out);
/* Whether a name or a literal address means this machine. It asks no resolver. */
bool fr_host_is_loopback(const char *host);

typedef struct fr_listener {
    int socket; /* the caller's to close */
    bool loopback;
    char bound[80]; /* HOST:PORT with the real port */
    char url[96];   /* how a client on this machine reaches it */
} fr_listener;

void fr_listener_use_https(fr_listener *listener);

/* Binds `text`, which is HOST:PORT or a bare port on loopback. `flag` names it in errors. Unless
 * `may_be_public`, any other address than loopback is refused before it is bound. */
FR_NODISCARD fr_code fr_listen(const char *text, const char *flag, bool may_be_public,
                               fr_listener *out, fr_error *err);

#endif
