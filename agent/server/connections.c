#include "server/connections.h"

#include "core/memory.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#define WATCH_PERIOD (100 * FR_MILLISECOND)
#define STOP_PATIENCE (2 * FR_SECOND)

/* Under the lock of `all`. */
struct fr_connection {
    fr_connections *all;
    fr_connection *next;
    int socket;
    bool has_place;
    fr_connection_state state;
    fr_micros since;
    void (*abort)(void *);
    void *abort_argument;
};

struct fr_connections {
    fr_connection_limits limits;
    pthread_t watcher;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    fr_connection *first;
    int places_taken;
    bool stopping, closing;
};

static bool has_hung_up(int socket) {
    struct pollfd peer = {.fd = socket, .events = POLLRDHUP};
    return poll(&peer, 1, 0) > 0;
}

static void look_at(const fr_connections *all, const fr_connection *each) {
    bool waits = each->state == FR_CONNECTION_AWAITED || each->state == FR_CONNECTION_TRANSFER;
    if (waits && fr_monotonic() - each->since > all->limits.patience)
        shutdown(each->socket, SHUT_RDWR);
    if (each->abort && (all->stopping || has_hung_up(each->socket)))
        each->abort(each->abort_argument);
}

static void *watch(void *context) {
    fr_connections *all = context;
    pthread_mutex_lock(&all->lock);
    while (!all->closing) {
        for (fr_connection *each = all->first; each; each = each->next) look_at(all, each);
        fr_cond_wait_for(&all->changed, &all->lock, all->first ? WATCH_PERIOD : FR_MINUTE);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static void free_connections(fr_connections *all) {
    pthread_cond_destroy(&all->changed);
    pthread_mutex_destroy(&all->lock);
    free(all);
}

fr_code fr_connections_open(fr_connection_limits limits, fr_connections **out, fr_error *err) {
    fr_connections *all = *out = FR_NEW(fr_connections);
    all->limits = limits;
    pthread_mutex_init(&all->lock, NULL);
    pthread_cond_init(&all->changed, NULL);
    if (pthread_create(&all->watcher, NULL, watch, all) == 0) return FR_OK;
    free_connections(all);
    *out = NULL;
    return fr_fail(err, FR_E_LIMIT, "Raise the limit on threads (ulimit -u).",
                   "cannot start a thread to watch the clients");
}

static bool any_has_request(const fr_connections *all) {
    for (const fr_connection *each = all->first; each; each = each->next)
        if (each->state >= FR_CONNECTION_TRANSFER) return true;
    return false;
}

void fr_connections_stop(fr_connections *all) {
    fr_micros deadline = fr_monotonic() + STOP_PATIENCE;
    pthread_mutex_lock(&all->lock);
    all->stopping = true;
    pthread_cond_broadcast(&all->changed);
    while (any_has_request(all) && fr_monotonic() < deadline)
        fr_cond_wait_for(&all->changed, &all->lock, deadline - fr_monotonic());
    pthread_mutex_unlock(&all->lock);
}

void fr_connections_close(fr_connections *all) {
    if (!all) return;
    pthread_mutex_lock(&all->lock);
    all->closing = true;
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
    pthread_join(all->watcher, NULL);
    free_connections(all);
}

static bool take_place(fr_connection *connection) {
    fr_connections *all = connection->all;
    if (connection->has_place || all->places_taken >= all->limits.most)
        return connection->has_place;
    all->places_taken++;
    return connection->has_place = true;
}

fr_connection *fr_connection_add(fr_connections *all, int socket) {
    fr_connection *connection = FR_NEW(fr_connection);
    pthread_mutex_lock(&all->lock);
    *connection = (fr_connection){all, all->first, socket, .since = fr_monotonic()};
    if (!all->first) pthread_cond_broadcast(&all->changed);
    all->first = connection;
    take_place(connection);
    pthread_mutex_unlock(&all->lock);
    return connection;
}

void fr_connection_remove(fr_connection *connection) {
    fr_connections *all = connection->all;
    pthread_mutex_lock(&all->lock);
    fr_connection **link = &all->first;
    while (*link != connection) link = &(*link)->next;
    *link = connection->next;
    all->places_taken -= connection->has_place;
    if (all->stopping) pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
    free(connection);
}

fr_code fr_connection_check_open(fr_connection *connection, fr_error *err) {
    pthread_mutex_lock(&connection->all->lock);
    bool stopping = connection->all->stopping;
    pthread_mutex_unlock(&connection->all->lock);
    if (!stopping) return FR_OK;
    return fr_fail(err, FR_E_UNAVAILABLE, "Try again once it has restarted.",
                   "the agent is stopping");
}

fr_code fr_connection_check_room(fr_connection *connection, fr_error *err) {
    pthread_mutex_lock(&connection->all->lock);
    bool has_place = take_place(connection);
    pthread_mutex_unlock(&connection->all->lock);
    if (has_place) return FR_OK;
    return fr_fail(err, FR_E_UNAVAILABLE, "Close some, or raise the agent's --max-connections.",
                   "the agent already has %d connections on this port",
                   connection->all->limits.most);
}

void fr_connection_set_state(fr_connection *connection, fr_connection_state state) {
    fr_connections *all = connection->all;
    pthread_mutex_lock(&all->lock);
    connection->state = state;
    connection->since = fr_monotonic();
    if (all->stopping) pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
}

void fr_connection_on_abort(fr_connection *connection, void (*abort)(void *), void *argument) {
    pthread_mutex_lock(&connection->all->lock);
    connection->abort = abort;
    connection->abort_argument = argument;
    pthread_mutex_unlock(&connection->all->lock);
}
