/* Preloaded into freshet by faults.py, which steers it through a file that both have mapped: a disk
 * that fills or fails, a clock that is stepped, and a kill at a named point. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)
#define UNLIMITED INT64_C(-1)
#define WAIT_SLICE (SECOND / 10)

typedef struct controls {
    _Atomic int64_t clock_step; /* nanoseconds */
    _Atomic int64_t free_bytes; /* under `disk`, or UNLIMITED */
    _Atomic int64_t refusals;   /* for want of them */
    _Atomic int64_t skips, strikes_left, strikes;
    _Atomic int64_t error;    /* 0 kills the process */
    _Atomic int64_t lies;     /* statvfs does not show how full it is, as under a quota */
    char call[64], path[512]; /* the call or crash point to strike; a pattern for its file */
    char disk[512];
} controls;

static controls *control = &(controls){.free_bytes = UNLIMITED};

#define REAL(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic found;                                                                \
        if (!found) found = dlsym(RTLD_NEXT, #name);                                               \
        (__typeof__(name) *)found;                                                                 \
    })

__attribute__((constructor)) static void map_controls(void) {
    const char *path = getenv("FAULT_CONTROLS");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *shared = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED) abort();
    close(file);
    control = shared;
}

static bool is_struck(const char *call, const char *path) {
    if (control->strikes_left <= 0 || strcmp(call, control->call) != 0) return false;
    if (fnmatch(control->path, path, 0) != 0) return false;
    if (control->skips-- > 0 || control->strikes_left-- <= 0) return false;
    control->strikes++;
    return true;
}

static int fail(void) {
    if (control->error == 0) kill(getpid(), SIGKILL);
    errno = (int)control->error;
    return -1;
}

void fr_at_crash_point(const char *name) {
    if (is_struck(name, "")) fail();
}

typedef struct file_name {
    char text[PATH_MAX];
} file_name;

static file_name name_of(int file) {
    file_name name = {""};
    char link[32];
    if (control->strikes_left <= 0 && control->free_bytes == UNLIMITED) return name;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    (void)!readlink(link, name.text, sizeof name.text - 1);
    return name;
}

static bool is_on_small_disk(const char *path) {
    return control->free_bytes != UNLIMITED &&
           strncmp(path, control->disk, strlen(control->disk)) == 0;
}

/* How much of a write fits. A negative `offset` appends. Deleting frees nothing. */
static size_t take_room(int file, size_t size, off_t offset) {
    struct stat status;
    if (fstat(file, &status) != 0) return size;
    int64_t inside = offset < 0 || offset > status.st_size ? 0 : status.st_size - offset;
    int64_t growth = (int64_t)size > inside ? (int64_t)size - inside : 0;
    int64_t left = control->free_bytes, taken = 0;
    do {
        if (left == UNLIMITED) return size;
        taken = growth < left ? growth : left;
    } while (!atomic_compare_exchange_weak(&control->free_bytes, &left, left - taken));
    return size - (size_t)(growth - taken);
}

static ssize_t put(int file, const void *bytes, size_t size, off_t offset) {
    return offset < 0 ? REAL(write)(file, bytes, size) : REAL(pwrite)(file, bytes, size, offset);
}

/* A write that is struck gets half way. */
static ssize_t write_at(int file, const void *bytes, size_t size, off_t offset) {
    file_name name = name_of(file);
    if (is_struck("write", name.text)) {
        put(file, bytes, size / 2, offset);
        return fail();
    }
    size_t fits = is_on_small_disk(name.text) ? take_room(file, size, offset) : size;
    if (fits > 0 || size == 0) return put(file, bytes, fits, offset);
    control->refusals++;
    errno = ENOSPC;
    return -1;
}

ssize_t write(int file, const void *bytes, size_t size) {
    return write_at(file, bytes, size, -1);
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset) {
    return write_at(file, bytes, size, offset);
}

int fsync(int file) {
    return is_struck("fsync", name_of(file).text) ? fail() : REAL(fsync)(file);
}

int fdatasync(int file) {
    return is_struck("fsync", name_of(file).text) ? fail() : REAL(fdatasync)(file);
}

int rename(const char *from, const char *to) {
    return is_struck("rename", to) ? fail() : REAL(rename)(from, to);
}

int unlink(const char *path) {
    return is_struck("unlink", path) ? fail() : REAL(unlink)(path);
}

int remove(const char *path) {
    return is_struck("unlink", path) ? fail() : REAL(remove)(path);
}

int statvfs(const char *path, struct statvfs *disk) {
    int outcome = REAL(statvfs)(path, disk);
    int64_t left = control->free_bytes;
    if (outcome == 0 && left != UNLIMITED && !control->lies && is_on_small_disk(path))
        disk->f_bavail = disk->f_bfree = (fsblkcnt_t)left / disk->f_frsize;
    return outcome;
}

static int64_t nanoseconds(const struct timespec *time) {
    return time->tv_sec * SECOND + time->tv_nsec;
}

static struct timespec to_timespec(int64_t time) {
    return (struct timespec){time / SECOND, time % SECOND};
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    int outcome = REAL(clock_gettime)(clock, time);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        *time = to_timespec(nanoseconds(time) + control->clock_step);
    return outcome;
}

static int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return nanoseconds(&time);
}

int gettimeofday(struct timeval *time, void *zone) {
    (void)zone;
    int64_t now = read_clock(CLOCK_REALTIME);
    *time = (struct timeval){now / SECOND, now % SECOND / 1000};
    return 0;
}

int timespec_get(struct timespec *time, int base) {
    clock_gettime(CLOCK_REALTIME, time);
    return base;
}

time_t time(time_t *out) {
    time_t now = read_clock(CLOCK_REALTIME) / SECOND;
    if (out) *out = now;
    return now;
}

/* The kernel ends a wait for a time of day when the clock shows it: at once after a step past it,
 * and later by as much as a step back. So these wait in slices, and count the signals that could
 * fall between two. */
static atomic_uint *signals_of(const void *condition) {
    static atomic_uint counts[4093];
    return &counts[(uintptr_t)condition / 8 % (sizeof counts / sizeof *counts)];
}

static int wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline) {
    unsigned signals = *signals_of(condition);
    for (;;) {
        int64_t left = deadline - read_clock(CLOCK_REALTIME);
        if (left <= 0) return ETIMEDOUT;
        struct timespec end =
            to_timespec(read_clock(CLOCK_MONOTONIC) + (left < WAIT_SLICE ? left : WAIT_SLICE));
        int outcome = pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &end);
        if (outcome != ETIMEDOUT) return outcome;
        if (*signals_of(condition) != signals) return 0;
    }
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *deadline) {
    bool is_time_of_day = deadline->tv_sec > 1000000000;
    if (!is_time_of_day) return REAL(pthread_cond_timedwait)(condition, mutex, deadline);
    return wait_until(condition, mutex, nanoseconds(deadline));
}

int pthread_cond_signal(pthread_cond_t *condition) {
    ++*signals_of(condition);
    return REAL(pthread_cond_signal)(condition);
}

int pthread_cond_broadcast(pthread_cond_t *condition) {
    ++*signals_of(condition);
    return REAL(pthread_cond_broadcast)(condition);
}

/* librdkafka has C11's, which glibc lays out as the others. */
int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline) {
    int outcome =
        wait_until((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, nanoseconds(deadline));
    return outcome == 0 ? thrd_success : outcome == ETIMEDOUT ? thrd_timedout : thrd_error;
}

int cnd_signal(cnd_t *condition) {
    return pthread_cond_signal((pthread_cond_t *)condition) == 0 ? thrd_success : thrd_error;
}

int cnd_broadcast(cnd_t *condition) {
    return pthread_cond_broadcast((pthread_cond_t *)condition) == 0 ? thrd_success : thrd_error;
}
