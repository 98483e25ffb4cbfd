/* One client's socket, with or without TLS. It belongs to the client's thread. */
#ifndef FR_SERVER_PG_LINK_H
#define FR_SERVER_PG_LINK_H

#include "server/connections.h"
#include "server/pg/wire.h"
#include "server/tls.h"

#include <openssl/types.h>

typedef struct fr_pg_link {
    int socket;
    fr_connection *watched;
    SSL *tls;
    fr_buffer in, out; /* `out` goes with the next flush */
    size_t taken;      /* of `in` */
    bool is_broken;    /* nothing more can be read or sent */
} fr_pg_link;

FR_NODISCARD fr_code fr_pg_tls_context(const fr_tls *tls, SSL_CTX **out, fr_error *err);
bool fr_pg_link_start_tls(fr_pg_link *link, SSL_CTX *context);
void fr_pg_link_close(fr_pg_link *link); /* but not its socket */

/* Waits for the next message, and gives its type; 0 if the link is broken. */
char fr_pg_link_peek(fr_pg_link *link);
/* False if nothing comes within `longest`. */
bool fr_pg_link_wait(fr_pg_link *link, fr_micros longest);
/* Reads one message; with a NULL `type`, the first packet, which has none. *body lasts until the
 * next call on the link. FR_E_UNAVAILABLE if the link is broken. */
FR_NODISCARD fr_code fr_pg_link_read(fr_pg_link *link, size_t most_bytes, char *type,
                                     fr_bytes *body, fr_error *err);
void fr_pg_link_flush(fr_pg_link *link);

#endif
