#include "server/http.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/text.h"

#include <ctype.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Spare connections are for scrapes, and for telling others that there is no room. */
enum { SPARE_CONNECTIONS = 32, IDLE_SECONDS = 60, CONNECTION_MEMORY = 256 << 10 };
enum { STREAM_BLOCK = 64 << 10 };
/* We read past a refused body up to this size, so that the client gets to see the refusal. */
#define MOST_DISCARDED ((size_t)256 << 20)
#define TLS_VERSIONS "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

typedef struct exchange {
    fr_request request; /* first, so that a request is its exchange */
    fr_http *http;
    struct MHD_Connection *connection;
    fr_connection *watched;
    const fr_route *route;
    const char *allowed_methods;
    bool answered, hangs_up;
    fr_error refusal;           /* its code is FR_OK until the request is refused */
    size_t discarded, streamed; /* the latter of `reply` */
} exchange;

struct fr_http {
    fr_http_config config;
    struct MHD_Daemon *daemon;
    fr_connections *connections;
};

int fr_http_status_of(fr_code code) {
    switch (code) {
    case FR_OK: return MHD_HTTP_OK;
    case FR_E_SYNTAX:
    case FR_E_INVALID:
    case FR_E_UNSUPPORTED:
    case FR_E_DATA: return MHD_HTTP_BAD_REQUEST;
    case FR_E_DENIED: return MHD_HTTP_FORBIDDEN;
    case FR_E_NOT_FOUND: return MHD_HTTP_NOT_FOUND;
    case FR_E_EXISTS:
    case FR_E_CONFLICT: return MHD_HTTP_CONFLICT;
    case FR_E_GAP: return MHD_HTTP_GONE;
    case FR_E_LIMIT: return MHD_HTTP_CONTENT_TOO_LARGE;
    case FR_E_BUSY: return MHD_HTTP_TOO_MANY_REQUESTS;
    case FR_E_UNAVAILABLE: return MHD_HTTP_SERVICE_UNAVAILABLE;
    case FR_E_CANCELLED: return MHD_HTTP_GATEWAY_TIMEOUT;
    default: return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

void fr_error_json_members(fr_buffer *out, const fr_error *err) {
    fr_buffer_printf(out, "\"code\":\"%s\",\"message\":", fr_code_name(err->code));
    fr_buffer_json_string(out, err->message, strlen(err->message));
    fr_buffer_text(out, ",\"hint\":");
    fr_buffer_json_string(out, err->hint, strlen(err->hint));
}

const char *fr_request_header(const fr_request *request, const char *name) {
    return MHD_lookup_connection_value(((const exchange *)request)->connection, MHD_HEADER_KIND,
                                       name);
}

/* Escapes are left to us: a %2F must not split the path, nor a %00 cut a name short. */
static size_t keep_escapes(void *unused, struct MHD_Connection *connection, char *text) {
    (void)unused, (void)connection;
    return strlen(text);
}

static const char *unescape(fr_arena *arena, const char *text, size_t size) {
    char *copy = fr_arena_copy(arena, text, size);
    if (!strstr(copy, "%00")) MHD_http_unescape(copy);
    return copy;
}

const char *fr_request_parameter(const fr_request *request, const char *name) {
    const char *value = NULL;
    size_t size = 0;
    if (MHD_lookup_connection_value_n(((const exchange *)request)->connection,
                                      MHD_GET_ARGUMENT_KIND, name, strlen(name), &value,
                                      &size) != MHD_YES)
        return NULL;
    return value ? unescape(request->arena, value, size) : "";
}

typedef struct name_list {
    fr_arena *arena;
    fr_strings names;
} name_list;

static enum MHD_Result collect_name(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value) {
    (void)kind, (void)value;
    name_list *list = context;
    if (*name) FR_PUSH(list->arena, list->names, name);
    return MHD_YES;
}

fr_strings fr_request_parameter_names(const fr_request *request) {
    name_list list = {.arena = request->arena};
    MHD_get_connection_values(((const exchange *)request)->connection, MHD_GET_ARGUMENT_KIND,
                              collect_name, &list);
    return list.names;
}

const char *fr_request_media_type(const fr_request *request) {
    const char *header = fr_request_header(request, MHD_HTTP_HEADER_CONTENT_TYPE);
    if (!header) return "";
    char *type = fr_arena_copy(request->arena, header, strcspn(header, "; \t"));
    for (char *at = type; *at; at++) *at = (char)tolower((unsigned char)*at);
    return type;
}

void fr_request_on_abort(fr_request *request, void (*abort)(void *), void *argument) {
    fr_connection_on_abort(((exchange *)request)->watched, abort, argument);
}

static bool path_matches(const char *pattern, const char *path, fr_request *request) {
    const char *name = strchr(pattern, '{');
    if (!name) return fr_text_equal(pattern, path);
    size_t before = (size_t)(name - pattern);
    if (strncmp(pattern, path, before) != 0) return false;
    size_t size = strcspn(path + before, "/");
    if (size == 0 || !fr_text_equal(strchr(name, '}') + 1, path + before + size)) return false;
    request->path_name = unescape(request->arena, path + before, size);
    return true;
}

static fr_code find_route(exchange *self, const char *method, const char *path, fr_error *err) {
    const fr_http_config *config = &self->http->config;
    if (fr_text_equal(method, "HEAD")) method = "GET";
    for (const fr_route *route = config->routes; route < config->routes + config->route_count;
         route++) {
        if (!path_matches(route->path, path, &self->request)) continue;
        if (fr_text_equal(route->method, method)) {
            self->route = route;
            self->allowed_methods = NULL;
            return FR_OK;
        }
        const char *others = self->allowed_methods;
        self->allowed_methods =
            others ? fr_arena_printf(self->request.arena, "%s, %s", others, route->method)
                   : route->method;
    }
    if (!self->allowed_methods)
        return fr_fail(err, FR_E_NOT_FOUND, "docs/http.md lists the routes; the console is at /.",
                       "there is no route %.200s", path);
    self->request.status = MHD_HTTP_METHOD_NOT_ALLOWED;
    fr_error_set(err, FR_E_UNSUPPORTED, -1, NULL, "%.200s does not take %.20s", path, method);
    return fr_error_hint(err, "It takes %s.", self->allowed_methods);
}

static fr_code check_access(exchange *self, fr_error *err) {
    fr_request *request = &self->request;
    fr_access_headers headers = {
        .authorization = fr_request_header(request, MHD_HTTP_HEADER_AUTHORIZATION),
        .host = fr_request_header(request, MHD_HTTP_HEADER_HOST),
        .origin = fr_request_header(request, "Origin"),
        .fetch_site = fr_request_header(request, "Sec-Fetch-Site"),
    };
    request->access = fr_access_check(&self->http->config.policy, &headers, err);
    if (request->access == FR_ACCESS_UNAUTHENTICATED) request->status = MHD_HTTP_UNAUTHORIZED;
    if (request->access <= FR_ACCESS_UNAUTHENTICATED) return FR_E_DENIED;
    const fr_route *route = self->route;
    return fr_access_require(request->access, route->open_to,
                             fr_arena_printf(request->arena, "%s %s", route->method, route->path),
                             err);
}

static fr_code too_large(const exchange *self, fr_error *err) {
    return fr_fail(err, FR_E_LIMIT, "Send it as several smaller requests.",
                   "the body is larger than this route's limit of %zu bytes",
                   self->route->body_limit);
}

static size_t declared_size(const fr_request *request) {
    const char *header = fr_request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return header ? strtoull(header, NULL, 10) : 0;
}

size_t fr_request_expected_size(const fr_request *request) {
    if (!fr_request_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING))
        return declared_size(request);
    return ((const exchange *)request)->route->body_limit;
}

static fr_code admit(exchange *self, const char *method, const char *path, fr_error *err) {
    FR_TRY(fr_connection_check_open(self->watched, err));
    fr_error full;
    self->hangs_up = fr_connection_check_room(self->watched, &full) != FR_OK;
    FR_TRY(find_route(self, method, path, err));
    if (self->hangs_up && !self->route->monitors) return (*err = full).code;
    if (!self->route->is_public) FR_TRY(check_access(self, err));
    if (declared_size(&self->request) > self->route->body_limit) return too_large(self, err);
    return self->route->admit ? self->route->admit(&self->request, err) : FR_OK;
}

static void write_failure(fr_request *request, const fr_error *err) {
    if (request->status == MHD_HTTP_OK) request->status = fr_http_status_of(err->code);
    if (request->status == MHD_HTTP_INTERNAL_SERVER_ERROR) fr_log_error("http", err);
    request->content_type = FR_TYPE_JSON;
    fr_buffer_clear(&request->reply);
    fr_buffer_text(&request->reply, "{\"error\":{");
    fr_error_json_members(&request->reply, err);
    fr_buffer_text(&request->reply, "}}\n");
}

static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room) {
    (void)position;
    exchange *self = context;
    fr_request *request = &self->request;
    while (self->streamed == request->reply.size) {
        if (!request->more) return MHD_CONTENT_READER_END_OF_STREAM;
        fr_buffer_clear(&request->reply);
        self->streamed = 0;
        if (!request->more(request)) request->more = NULL;
    }
    size_t size = FR_MIN(room, request->reply.size - self->streamed);
    memcpy(out, request->reply.data + self->streamed, size);
    self->streamed += size;
    return (ssize_t)size;
}

static struct MHD_Response *new_response(exchange *self) {
    fr_request *request = &self->request;
    bool streams = request->more && self->refusal.code == FR_OK;
    fr_connection_set_state(self->watched,
                            streams ? FR_CONNECTION_WORKING : FR_CONNECTION_TRANSFER);
    if (streams)
        return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream, self,
                                                 NULL);
    /* The bytes stay ours until finish(). */
    return MHD_create_response_from_buffer(request->reply.size, request->reply.data,
                                           MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result answer(exchange *self) {
    fr_request *request = &self->request;
    if (self->refusal.code != FR_OK) write_failure(request, &self->refusal);
    self->answered = true;
    fr_buffer_free(&request->body);
    struct MHD_Response *response = new_response(self);
    if (!response) return MHD_NO;
    int status = request->status;
    bool later = status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE;
    const char *const headers[][2] = {
        {"Content-Type", request->content_type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", request->content_policy},
        {"Allow", self->allowed_methods},
        {"WWW-Authenticate", status == MHD_HTTP_UNAUTHORIZED ? "Bearer realm=\"freshet\"" : NULL},
        {"Retry-After", later ? "1" : NULL},
        {"Connection", self->hangs_up ? "close" : NULL},
    };
    for (size_t i = 0; i < FR_COUNT(headers); i++)
        if (headers[i][1]) MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(self->connection, (unsigned)status, response);
    MHD_destroy_response(response);
    return result;
}

static exchange *new_exchange(fr_http *http, struct MHD_Connection *connection) {
    exchange *self = FR_NEW(exchange);
    self->request = (fr_request){.context = http->config.context,
                                 .arena = fr_arena_new(),
                                 .status = MHD_HTTP_OK,
                                 .content_type = FR_TYPE_JSON,
                                 .content_policy = "default-src 'none'; frame-ancestors 'none'"};
    self->http = http;
    self->connection = connection;
    self->watched =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    fr_connection_set_state(self->watched, FR_CONNECTION_TRANSFER);
    return self;
}

static enum MHD_Result on_headers(exchange *self, const char *method, const char *path) {
    fr_error err;
    if (admit(self, method, path, &err) != FR_OK) self->refusal = err;
    if (self->refusal.code == FR_OK) return MHD_YES;
    /* A client that is still sending would lose an early answer to the connection's reset. */
    bool waits = fr_request_header(&self->request, MHD_HTTP_HEADER_EXPECT) != NULL;
    return waits || declared_size(&self->request) > MOST_DISCARDED ? answer(self) : MHD_YES;
}

static enum MHD_Result on_body(exchange *self, const char *bytes, size_t size) {
    fr_buffer *body = &self->request.body;
    if (self->refusal.code == FR_OK && body->size + size > self->route->body_limit) {
        too_large(self, &self->refusal);
        fr_buffer_free(body);
    }
    if (self->refusal.code == FR_OK)
        fr_buffer_add(body, bytes, size);
    else
        self->discarded += size;
    return self->discarded > MOST_DISCARDED ? MHD_NO : MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *size, void **slot) {
    (void)version;
    exchange *self = *slot;
    if (!self) {
        *slot = self = new_exchange(context, connection);
        return on_headers(self, method, path);
    }
    size_t got = *size;
    *size = 0;
    if (self->answered) return MHD_YES;
    if (got) return on_body(self, bytes, got);
    fr_error err;
    fr_connection_set_state(self->watched, FR_CONNECTION_WORKING);
    if (self->refusal.code == FR_OK && self->route->handle(&self->request, &err) != FR_OK)
        self->refusal = err;
    return answer(self);
}

static void finish(void *context, struct MHD_Connection *connection, void **slot,
                   enum MHD_RequestTerminationCode cause) {
    (void)context, (void)connection, (void)cause;
    exchange *self = *slot;
    if (!self) return;
    *slot = NULL;
    if (self->request.release) self->request.release(self->request.state);
    fr_connection_set_state(self->watched, FR_CONNECTION_AWAITED);
    fr_buffer_free(&self->request.body);
    fr_buffer_free(&self->request.reply);
    fr_arena_free(self->request.arena);
    free(self);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode what) {
    const fr_http *http = context;
    if (what == MHD_CONNECTION_NOTIFY_STARTED)
        *slot = fr_connection_add(
            http->connections,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        fr_connection_remove(*slot);
}

static struct MHD_Daemon *start_daemon(fr_http *http, int socket) {
    const fr_tls *tls = http->config.tls;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, socket},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)http->config.limits.most + SPARE_CONNECTIONS},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY},
        {tls ? MHD_OPTION_HTTPS_PRIORITIES : MHD_OPTION_END, 0, TLS_VERSIONS},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, tls ? (void *)tls->chain : NULL},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, tls ? (void *)tls->key : NULL},
        {MHD_OPTION_END},
    };
    return MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                                MHD_USE_ITC | (tls ? MHD_USE_TLS : 0),
                            0, NULL, NULL, on_request, http, MHD_OPTION_NOTIFY_COMPLETED, finish,
                            NULL, MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
                            MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL, MHD_OPTION_ARRAY,
                            options, MHD_OPTION_END);
}

fr_code fr_http_start(const fr_listener *listener, const fr_http_config *config, fr_http **out,
                      fr_error *err) {
    fr_http *http = *out = FR_NEW(fr_http);
    http->config = *config;
    fr_code rc = fr_connections_open(config->limits, &http->connections, err);
    if (rc == FR_OK) http->daemon = start_daemon(http, listener->socket);
    if (http->daemon) return FR_OK;
    close(listener->socket);
    fr_connections_close(http->connections);
    free(http);
    *out = NULL;
    if (rc != FR_OK) return rc;
    return fr_fail(err, FR_E_IO,
                   config->tls ? "Check the certificate's chain, and the limit on open files."
                               : "Check the limits on threads and open files.",
                   "cannot start the HTTP server on %s", listener->bound);
}

void fr_http_stop(fr_http *http) {
    if (!http) return;
    fr_connections_stop(http->connections);
    MHD_stop_daemon(http->daemon); /* joins the handlers, which the watcher keeps aborting */
    fr_connections_close(http->connections);
    free(http);
}
