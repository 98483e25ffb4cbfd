#include "store/gate.h"

enum { HOPELESS_AFTER_PATIENCES = 4 };

void fr_gate_init(fr_gate *gate) {
    *gate = (fr_gate){0};
    pthread_mutex_init(&gate->lock, NULL);
    pthread_cond_init(&gate->moved, NULL);
}

void fr_gate_destroy(fr_gate *gate) {
    pthread_cond_destroy(&gate->moved);
    pthread_mutex_destroy(&gate->lock);
}

void fr_gate_enter(fr_gate *gate, fr_gate_pass *pass) {
    pthread_mutex_lock(&gate->lock);
    while (gate->closed) pthread_cond_wait(&gate->moved, &gate->lock);
    *pass = (fr_gate_pass){.next = gate->inside, .since = fr_monotonic()};
    gate->inside = pass;
    pthread_mutex_unlock(&gate->lock);
}

void fr_gate_leave(fr_gate *gate, fr_gate_pass *pass) {
    pthread_mutex_lock(&gate->lock);
    fr_gate_pass **link = &gate->inside;
    while (*link != pass) link = &(*link)->next;
    *link = pass->next;
    if (gate->closed && !gate->inside) pthread_cond_broadcast(&gate->moved);
    pthread_mutex_unlock(&gate->lock);
}

static bool someone_since(const fr_gate *gate, fr_micros instant) {
    for (const fr_gate_pass *pass = gate->inside; pass; pass = pass->next)
        if (pass->since < instant) return true;
    return false;
}

bool fr_gate_close(fr_gate *gate, fr_micros patience) {
    pthread_mutex_lock(&gate->lock);
    while (gate->closed) pthread_cond_wait(&gate->moved, &gate->lock);
    fr_micros start = fr_monotonic();
    gate->closed = !someone_since(gate, start - HOPELESS_AFTER_PATIENCES * patience);
    while (gate->closed && gate->inside) {
        fr_micros left = start + patience - fr_monotonic();
        gate->closed = left > 0;
        if (gate->closed) fr_cond_wait_for(&gate->moved, &gate->lock, left);
    }
    bool closed = gate->closed;
    if (!closed) pthread_cond_broadcast(&gate->moved);
    pthread_mutex_unlock(&gate->lock);
    return closed;
}

void fr_gate_open(fr_gate *gate) {
    pthread_mutex_lock(&gate->lock);
    gate->closed = false;
    pthread_cond_broadcast(&gate->moved);
    pthread_mutex_unlock(&gate->lock);
}
