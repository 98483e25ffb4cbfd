#include "cli/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { KILLED_BY_SIGNAL = 128 };
#define REPEAT_PERIOD_NS 100000000L
/* `timeout` and some supervisors signal both the process and its group; that is one request. */
#define ECHO_WINDOW (300 * FR_MILLISECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER;
static sigset_t watched;
static atomic_int received;
static void (*action)(void *);
static void *action_argument;

static void *take_signals(void *unused) {
    (void)unused;
    fr_micros first_at = 0;
    for (;;) {
        struct timespec period = {.tv_nsec = REPEAT_PERIOD_NS};
        int number = received ? sigtimedwait(&watched, NULL, &period) : sigwaitinfo(&watched, NULL);
        if (number > 0 && received && fr_monotonic() - first_at > ECHO_WINDOW)
            _exit(KILLED_BY_SIGNAL + number);
        pthread_mutex_lock(&lock);
        if (number > 0 && !received) {
            received = number;
            first_at = fr_monotonic();
            pthread_cond_broadcast(&arrived);
        }
        if (received && action) action(action_argument);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

static void start_watching(void) {
    sigemptyset(&watched);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &watched, NULL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, take_signals, NULL) == 0)
        pthread_detach(thread);
    else
        pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
}

void fr_signals_watch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
}

int fr_signal_received(void) {
    return received;
}

void fr_signal_forget(void) {
    received = 0;
}

bool fr_signal_wait(fr_micros longest) {
    pthread_mutex_lock(&lock);
    if (!received) fr_cond_wait_for(&arrived, &lock, longest);
    pthread_mutex_unlock(&lock);
    return received != 0;
}

void fr_on_signal(void (*act)(void *), void *argument) {
    pthread_mutex_lock(&lock);
    action = act;
    action_argument = argument;
    pthread_mutex_unlock(&lock);
}
