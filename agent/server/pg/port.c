#include "core/file_writer.h"
#include "server/pg/client.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Spare connections are for cancelling, and for telling others that there is no room. */
enum { SPARE_CONNECTIONS = 32, REAP_MILLISECONDS = 10000 };
#define RETRY_PERIOD (100 * FR_MILLISECOND)

void fr_pg_port_cancel(fr_pg_port *port, int64_t key) {
    pthread_mutex_lock(&port->lock);
    for (fr_pg_client *each = port->clients; each; each = each->next)
        if (each->session && each->key == key) fr_session_cancel(each->session);
    pthread_mutex_unlock(&port->lock);
}

void fr_pg_client_set_session(fr_pg_client *client, fr_session *session) {
    pthread_mutex_lock(&client->port->lock);
    fr_session *last = client->session;
    client->session = session;
    pthread_mutex_unlock(&client->port->lock);
    fr_session_close(last);
}

static void *serve(void *argument) {
    fr_pg_client *client = argument;
    client->arena = fr_arena_new();
    if (fr_pg_greet(client)) fr_pg_converse(client);
    fr_pg_client_set_session(client, NULL);
    fr_pg_link_close(&client->link);
    fr_arena_free(client->arena);
    fr_arena_free(client->told_arena);
    fr_connection_remove(client->link.watched);
    pthread_mutex_lock(&client->port->lock);
    close(client->link.socket);
    client->has_ended = true;
    pthread_mutex_unlock(&client->port->lock);
    return NULL;
}

/* With the lock held. Returns how many are left. */
static int reap(fr_pg_port *port) {
    int left = 0;
    for (fr_pg_client **link = &port->clients, *each; (each = *link);) {
        if (!each->has_ended) {
            left++;
            link = &each->next;
            continue;
        }
        *link = each->next;
        pthread_join(each->thread, NULL);
        free(each);
    }
    return left;
}

/* With the lock held. */
static bool add_client(fr_pg_port *port, int socket) {
    int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    fr_pg_client *client = FR_NEW(fr_pg_client);
    *client = (fr_pg_client){.port = port,
                             .next = port->clients,
                             .link = {socket, fr_connection_add(port->connections, socket)}};
    if (getentropy(&client->key, sizeof client->key) == 0 &&
        pthread_create(&client->thread, NULL, serve, client) == 0) {
        port->clients = client;
        return true;
    }
    fr_connection_remove(client->link.watched);
    free(client);
    return false;
}

static void *accept_clients(void *argument) {
    fr_pg_port *port = argument;
    for (bool stopping = false; !stopping;) {
        struct pollfd listener = {.fd = port->socket, .events = POLLIN};
        bool is_called = poll(&listener, 1, REAP_MILLISECONDS) > 0;
        int socket = is_called ? accept4(port->socket, NULL, NULL, SOCK_CLOEXEC) : -1;
        pthread_mutex_lock(&port->lock);
        stopping = port->stopping;
        bool has_room = reap(port) < (int64_t)port->config.limits.most + SPARE_CONNECTIONS;
        if (socket >= 0 && (stopping || !has_room || !add_client(port, socket))) close(socket);
        pthread_mutex_unlock(&port->lock);
        if (is_called && socket < 0 && !stopping) fr_sleep(RETRY_PERIOD); /* out of descriptors */
    }
    return NULL;
}

static fr_code announce(fr_pg_port *port, const fr_listener *listener, fr_error *err) {
    const char *directory = fr_store_directory(fr_agent_store(port->agent));
    fr_buffer path = {0}, line = {0};
    fr_buffer_printf(&path, "%s/agent.pg", directory);
    fr_buffer_printf(&line, "%s\n", strstr(listener->url, "//") + 2);
    port->address_file = path.data;
    fr_code rc = fr_replace_file(path.data, (fr_bytes){line.data, line.size}, FR_SHARED_FILE, err);
    fr_buffer_free(&line);
    return rc;
}

static fr_code start(fr_pg_port *port, const fr_listener *listener, fr_error *err) {
    const fr_access_policy *policy = &port->config.policy;
    const char *const tokens[] = {policy->token, policy->read_token, policy->ingest_token};
    if (policy->token && !fr_scram_prepare(tokens, &port->secrets))
        return fr_fail(err, FR_E_IO, NULL, "cannot get random bytes");
    if (port->config.tls) FR_TRY(fr_pg_tls_context(port->config.tls, &port->tls, err));
    FR_TRY(fr_connections_open(port->config.limits, &port->connections, err));
    FR_TRY(announce(port, listener, err));
    port->is_accepting = pthread_create(&port->acceptor, NULL, accept_clients, port) == 0;
    if (port->is_accepting) return FR_OK;
    return fr_fail(err, FR_E_LIMIT, "Raise the limit on threads (ulimit -u).",
                   "cannot start the PostgreSQL port's thread");
}

fr_code fr_pg_port_start(fr_agent *agent, const fr_listener *listener,
                         const fr_server_config *config, fr_pg_port **out, fr_error *err) {
    fr_pg_port *port = FR_NEW(fr_pg_port);
    *port = (fr_pg_port){.agent = agent, .config = *config, .socket = listener->socket};
    pthread_mutex_init(&port->lock, NULL);
    fr_code rc = start(port, listener, err);
    if (rc != FR_OK) fr_pg_port_stop(port);
    *out = rc == FR_OK ? port : NULL;
    return rc;
}

/* At first only their reading ends, so that each can say why it is going. */
static void end_clients(fr_pg_port *port) {
    fr_micros deadline = fr_monotonic() + FR_SECOND;
    for (int left = 1; left > 0; fr_sleep(left ? FR_MILLISECOND : 0)) {
        pthread_mutex_lock(&port->lock);
        left = reap(port);
        for (const fr_pg_client *each = port->clients; each; each = each->next)
            shutdown(each->link.socket, fr_monotonic() < deadline ? SHUT_RD : SHUT_RDWR);
        pthread_mutex_unlock(&port->lock);
    }
}

void fr_pg_port_stop(fr_pg_port *port) {
    if (!port) return;
    if (port->address_file) unlink(port->address_file);
    pthread_mutex_lock(&port->lock);
    port->stopping = true;
    pthread_mutex_unlock(&port->lock);
    shutdown(port->socket, SHUT_RDWR); /* wakes the acceptor */
    if (port->is_accepting) pthread_join(port->acceptor, NULL);
    close(port->socket);
    if (port->connections) fr_connections_stop(port->connections);
    end_clients(port);
    fr_connections_close(port->connections);
    SSL_CTX_free(port->tls);
    pthread_mutex_destroy(&port->lock);
    free(port->address_file);
    free(port);
}
