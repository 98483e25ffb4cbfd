/* The HTTP server's core: routes, access, bodies and replies. Each connection has a thread of its
 * own, so a handler may block without holding up a scrape. */
#ifndef FR_SERVER_HTTP_H
#define FR_SERVER_HTTP_H

#include "core/buffer.h"
#include "server/access.h"
#include "server/address.h"
#include "server/connections.h"
#include "server/tls.h"

#define FR_TYPE_JSON "application/json"
enum { FR_HTTP_UNSUPPORTED_MEDIA_TYPE = 415 };

typedef struct fr_http fr_http;

typedef struct fr_request {
    void *context;   /* from fr_http_config */
    fr_arena *arena; /* lasts as long as the request */
    fr_access access;
    const char *path_name; /* what stands in the route's {name}, decoded */
    fr_buffer body;

    int status;                 /* 200 unless the handler sets another */
    const char *content_type;   /* FR_TYPE_JSON unless the handler sets another */
    const char *content_policy; /* lets a page load nothing, unless the handler sets another */
    fr_buffer reply;
    /* If the handler sets it, the reply is a stream: this is called each time that `reply` has been
     * sent and emptied, and may wait. It returns false with the last piece. */
    bool (*more)(struct fr_request *request);

    void *state;                  /* the handler's own, from `admit` on */
    void (*release)(void *state); /* called, if set, however the request ends */
} fr_request;

/* A failure discards `reply`, and is answered in JSON: with `status` if the handler set one, else
 * with the one that suits its code. */
typedef fr_code fr_handler(fr_request *request, fr_error *err);

typedef struct fr_route {
    const char *method; /* GET serves HEAD too */
    const char *path;   /* may hold one {name} */
    fr_handler *handle;
    fr_handler *admit; /* may be NULL; runs on the headers, before any of the body is read */
    size_t body_limit;
    unsigned open_to; /* beside admins: FR_READERS, FR_INGESTERS */
    bool is_public;   /* tells nothing about the data, so it is open to all */
    bool monitors;    /* is answered even when the port has all the connections that it takes */
} fr_route;

typedef struct fr_http_config {
    const fr_route *routes;
    size_t route_count;
    void *context;
    fr_access_policy policy;
    fr_connection_limits limits;
    const fr_tls *tls; /* may be NULL */
} fr_http_config;

/* Takes over the listener's socket, even on failure. All that `config` points to is borrowed. */
FR_NODISCARD fr_code fr_http_start(const fr_listener *listener, const fr_http_config *config,
                                   fr_http **out, fr_error *err);
/* Aborts running requests, lets them answer, and frees the server. Accepts NULL. */
void fr_http_stop(fr_http *http);

/* Each returns NULL if there is none. A parameter without a value is "". */
const char *fr_request_header(const fr_request *request, const char *name);
const char *fr_request_parameter(const fr_request *request, const char *name);
fr_strings fr_request_parameter_names(const fr_request *request);
/* The body's Content-Length, or for a chunked one the most that it may come to. */
size_t fr_request_expected_size(const fr_request *request);
/* The Content-Type in lower case, without its parameters; "" if there is none. */
const char *fr_request_media_type(const fr_request *request);

/* Until this is called again with NULL, another thread calls `abort` from time to time once the
 * client has hung up or the server is stopping. */
void fr_request_on_abort(fr_request *request, void (*abort)(void *), void *argument);

/* Appends "code", "message" and "hint" as the members of a JSON object. */
void fr_error_json_members(fr_buffer *out, const fr_error *err);
int fr_http_status_of(fr_code code);

#endif
