#include "server/pg/link.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { READ_BYTES = 64 << 10, MOST_KEPT_BYTES = 1 << 20 };

static bool add_chain(SSL_CTX *context, const char *text) {
    BIO *in = BIO_new_mem_buf(text, -1);
    X509 *certificate = PEM_read_bio_X509(in, NULL, NULL, NULL);
    bool ok = SSL_CTX_use_certificate(context, certificate) == 1;
    for (X509_free(certificate); ok && (certificate = PEM_read_bio_X509(in, NULL, NULL, NULL));
         X509_free(certificate))
        ok = SSL_CTX_add1_chain_cert(context, certificate) == 1;
    BIO_free(in);
    return ok;
}

fr_code fr_pg_tls_context(const fr_tls *tls, SSL_CTX **out, fr_error *err) {
    SSL_CTX *context = *out = SSL_CTX_new(TLS_server_method());
    BIO *in = BIO_new_mem_buf(tls->key, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(in, NULL, NULL, (char[]){""});
    bool ok = context && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1 &&
              add_chain(context, tls->chain) && SSL_CTX_use_PrivateKey(context, key) == 1;
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    EVP_PKEY_free(key);
    BIO_free(in);
    ERR_clear_error();
    if (ok) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "Check --tls-cert and --tls-key.",
                   "the PostgreSQL port cannot use the certificate: %s",
                   reason ? reason : "unknown");
}

bool fr_pg_link_start_tls(fr_pg_link *link, SSL_CTX *context) {
    /* Bytes that came before the handshake would pass for protected ones. */
    if (link->taken == link->in.size) link->tls = SSL_new(context);
    link->is_broken |=
        !link->tls || SSL_set_fd(link->tls, link->socket) != 1 || SSL_accept(link->tls) != 1;
    return !link->is_broken;
}

void fr_pg_link_close(fr_pg_link *link) {
    if (link->tls && !link->is_broken) SSL_shutdown(link->tls);
    SSL_free(link->tls);
    fr_buffer_free(&link->in);
    fr_buffer_free(&link->out);
}

static void drop_taken(fr_pg_link *link) {
    fr_buffer *in = &link->in;
    if (link->taken == 0) return;
    memmove(in->data, in->data + link->taken, in->size - link->taken);
    in->size -= link->taken;
    link->taken = 0;
    if (in->size == 0 && in->capacity > MOST_KEPT_BYTES) fr_buffer_free(in);
}

static bool fill(fr_pg_link *link, size_t wanted) {
    if (link->in.size - link->taken < wanted) drop_taken(link);
    while (!link->is_broken && link->in.size - link->taken < wanted) {
        char *into = fr_buffer_reserve(&link->in, READ_BYTES);
        ssize_t got = link->tls ? SSL_read(link->tls, into, READ_BYTES)
                                : recv(link->socket, into, READ_BYTES, 0);
        if (got > 0) link->in.size += (size_t)got;
        if (got <= 0 && (got == 0 || link->tls || errno != EINTR)) return false;
    }
    return !link->is_broken;
}

char fr_pg_link_peek(fr_pg_link *link) {
    return (char)(fill(link, 1) ? link->in.data[link->taken] : 0);
}

bool fr_pg_link_wait(fr_pg_link *link, fr_micros longest) {
    struct pollfd peer = {.fd = link->socket, .events = POLLIN};
    return link->taken < link->in.size || (link->tls && SSL_has_pending(link->tls)) ||
           poll(&peer, 1, (int)(longest / FR_MILLISECOND)) != 0;
}

fr_code fr_pg_link_read(fr_pg_link *link, size_t most_bytes, char *type, fr_bytes *body,
                        fr_error *err) {
    size_t head = type ? 5 : 4;
    if (!fill(link, head)) return fr_fail(err, FR_E_UNAVAILABLE, NULL, "the client has gone");
    fr_pg_reader reader = {{link->in.data + link->taken, head}};
    if (type) *type = (char)fr_pg_take_int(&reader, 1);
    int64_t size = fr_pg_take_int(&reader, 4) - 4;
    if (size < 0 || (size_t)size > most_bytes)
        return fr_fail(err, FR_E_SYNTAX, "This port speaks PostgreSQL's protocol, version 3.",
                       "a message may have up to %zu bytes, and this one claims %lld", most_bytes,
                       (long long)size);
    if (!fill(link, head + (size_t)size))
        return fr_fail(err, FR_E_UNAVAILABLE, NULL, "the client has gone");
    *body = (fr_bytes){link->in.data + link->taken + head, (size_t)size};
    link->taken += head + (size_t)size;
    return FR_OK;
}

void fr_pg_link_flush(fr_pg_link *link) {
    fr_buffer *out = &link->out;
    for (size_t done = 0; !link->is_broken && done < out->size;) {
        int size = (int)FR_MIN(out->size - done, MOST_KEPT_BYTES);
        ssize_t sent = link->tls ? SSL_write(link->tls, out->data + done, size)
                                 : send(link->socket, out->data + done, (size_t)size, MSG_NOSIGNAL);
        if (sent > 0) done += (size_t)sent;
        link->is_broken = sent <= 0 && (link->tls || errno != EINTR);
    }
    fr_buffer_clear(out);
    if (out->capacity > MOST_KEPT_BYTES) fr_buffer_free(out);
}
