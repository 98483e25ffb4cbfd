#include "server/address.h"

#include "core/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BACKLOG = 512, LOOPBACK_NETWORK = 127 };

static bool parse_port(const char *text, int *out) {
    int64_t port = 0;
    if (text[strspn(text, "0123456789")] || !fr_parse_int(text, &port) || port > UINT16_MAX)
        return false;
    *out = (int)port;
    return true;
}

bool fr_address_split(const char *text, fr_address *out) {
    bool bracketed = *text == '[';
    const char *host = text + bracketed;
    size_t size = strcspn(host, bracketed ? "]" : ":");
    if (size >= sizeof out->host || (bracketed && !host[size])) return false;
    *out = (fr_address){.port = -1};
    memcpy(out->host, host, size);
    const char *rest = host + size + bracketed;
    return !*rest || (*rest == ':' && parse_port(rest + 1, &out->port));
}

bool fr_host_is_loopback(const char *host) {
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1) return ntohl(v4.s_addr) >> 24 == LOOPBACK_NETWORK;
    if (inet_pton(AF_INET6, host, &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
    return fr_name_equal(host, "localhost") || fr_name_equal(host, "localhost.");
}

static fr_address numeric(const struct sockaddr *socket_address, socklen_t size) {
    fr_address address = {0};
    char port[8] = "";
    if (getnameinfo(socket_address, size, address.host, sizeof address.host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        parse_port(port, &address.port);
    return address;
}

static void join(char *out, size_t size, const char *scheme, const char *host, int port) {
    bool v6 = strchr(host, ':') != NULL;
    snprintf(out, size, "%s%s%.64s%s:%d", scheme, v6 ? "[" : "", host, v6 ? "]" : "", port);
}

static void describe(fr_listener *listener) {
    struct sockaddr_storage storage = {0};
    socklen_t size = sizeof storage;
    getsockname(listener->socket, (struct sockaddr *)&storage, &size);
    fr_address address = numeric((struct sockaddr *)&storage, size);
    const char *reachable = address.host;
    if (fr_text_equal(reachable, "0.0.0.0")) reachable = "127.0.0.1";
    if (fr_text_equal(reachable, "::")) reachable = "::1";
    listener->loopback = fr_host_is_loopback(address.host);
    join(listener->bound, sizeof listener->bound, "", address.host, address.port);
    join(listener->url, sizeof listener->url, "http://", reachable, address.port);
}

static fr_code bind_failure(const char *text, const char *flag, int cause, fr_error *err) {
    fr_error_set(err, cause == EADDRINUSE ? FR_E_CONFLICT : FR_E_IO, -1, NULL,
                 "cannot listen on %s: %s", text,
                 cause == EADDRINUSE ? "the port is already in use" : strerror(cause));
    return fr_error_hint(err,
                         "%s another address with %s HOST:PORT (port 0 takes a free one), "
                         "or pass %s off.",
                         cause == EADDRINUSE ? "Stop the program that holds it, choose" : "Choose",
                         flag, flag);
}

static fr_code open_socket(const struct addrinfo *found, const char *text, const char *flag,
                           fr_listener *out, fr_error *err) {
    int on = 1;
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0) return bind_failure(text, flag, errno, err);
    /* Without SO_REUSEADDR a restart would wait a minute for the last run's connections. */
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, BACKLOG) != 0) {
        int cause = errno;
        close(fd);
        return bind_failure(text, flag, cause, err);
    }
    out->socket = fd;
    describe(out);
    return FR_OK;
}

fr_code fr_listen(const char *text, const char *flag, bool may_be_public, fr_listener *out,
                  fr_error *err) {
    *out = (fr_listener){.socket = -1};
    fr_address address = {.host = "127.0.0.1"};
    if (!parse_port(text, &address.port) && (!fr_address_split(text, &address) || address.port < 0))
        return fr_fail(err, FR_E_SYNTAX, "Write it like 127.0.0.1:8470 or [::1]:8470, or pass off.",
                       "%s takes HOST:PORT, not \"%s\"", flag, text);
    const char *host = address.host[0] ? address.host : "0.0.0.0";
    if (fr_name_equal(host, "localhost")) host = "127.0.0.1";
    char port[16];
    snprintf(port, sizeof port, "%d", address.port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, port, &hints, &found);
    if (status != 0)
        return fr_fail(err, FR_E_NOT_FOUND, "Give an address of this machine, such as 127.0.0.1.",
                       "cannot listen on %s: %s", text, gai_strerror(status));
    fr_code rc;
    if (may_be_public || fr_host_is_loopback(numeric(found->ai_addr, found->ai_addrlen).host))
        rc = open_socket(found, text, flag, out, err);
    else
        rc = fr_fail(err, FR_E_DENIED,
                     "Pass --token SECRET or set FRESHET_TOKEN, or listen on 127.0.0.1.",
                     "%s %s can be reached from other machines, so it needs a token", flag, text);
    freeaddrinfo(found);
    return rc;
}

void fr_listener_use_https(fr_listener *listener) {
    fr_listener plain = *listener;
    snprintf(listener->url, sizeof listener->url, "https%.90s", plain.url + strlen("http"));
}
