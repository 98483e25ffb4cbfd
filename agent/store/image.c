#include "store/image.h"

#include "store/directory.h"
#include "store/engine.h"
#include "store/marks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK_LAST_BACKUP "__fr_last_backup"
#define RETRY_PERIOD (2 * FR_SECOND)

static fr_code control(fr_store *store, const char *statement, fr_error *err) {
    fr_conn *conn = NULL;
    FR_TRY(fr_conn_open(store, &conn, err));
    fr_code rc = fr_conn_control(conn, statement, err);
    fr_conn_close(conn);
    return rc;
}

/* With the hold's turn. Should the engine be past use, it has said so itself. */
static void let_go(fr_store *store) {
    store->image.taken_at = 0;
    store->image.is_held = false;
    (void)!control(store, "SET checkpoint_threshold = '" FR_CHECKPOINT_THRESHOLD "'",
                   &(fr_error){0});
}

bool fr_image_is_held(fr_store *store) {
    fr_image_hold *hold = &store->image;
    if (hold->is_held && pthread_mutex_trylock(&hold->turn) == 0) {
        if (hold->is_held && fr_monotonic() - hold->used_at > FR_IMAGE_HOLD) let_go(store);
        pthread_mutex_unlock(&hold->turn);
    }
    return hold->is_held;
}

static fr_code cannot_read(const fr_store *store, fr_error *err) {
    return fr_fail(err, FR_E_IO, "Check the disk under the data directory.", "cannot read %s: %s",
                   store->file, strerror(errno));
}

static fr_code read_fully(const fr_store *store, void *into, size_t size, int64_t offset,
                          fr_error *err) {
    for (size_t done = 0; done < size;) {
        errno = ENODATA;
        ssize_t got =
            pread(store->image.file, (char *)into + done, size - done, offset + (int64_t)done);
        if (got <= 0) return cannot_read(store, err);
        done += (size_t)got;
    }
    return FR_OK;
}

/* If a long transaction keeps the gate open, DuckDB can mostly checkpoint beside it. */
static fr_code checkpoint(fr_store *store, const atomic_bool *cancelled, fr_micros *began,
                          fr_error *err) {
    for (;; fr_sleep(RETRY_PERIOD)) {
        if (*cancelled) return fr_fail(err, FR_E_CANCELLED, NULL, "the backup was cancelled");
        *began = fr_now();
        fr_code rc = fr_store_checkpoint(store, err);
        if (rc == FR_E_BUSY) rc = control(store, "CHECKPOINT", err);
        if (rc != FR_E_CONFLICT) return rc;
    }
}

static fr_code take(fr_store *store, const atomic_bool *cancelled, fr_error *err) {
    fr_image_hold *hold = &store->image;
    struct stat status;
    /* Never closed before the engine is: that would drop the engine's own lock on the file. */
    if (hold->file < 0) hold->file = open(store->file, O_RDONLY | O_CLOEXEC);
    if (hold->file < 0) return cannot_read(store, err);
    FR_TRY(control(store, "SET checkpoint_threshold = '1000TB'", err));
    FR_TRY(checkpoint(store, cancelled, &hold->taken_at, err));
    FR_TRY(read_fully(store, hold->headers, sizeof hold->headers, 0, err));
    if (fstat(hold->file, &status) != 0) return cannot_read(store, err);
    hold->size = status.st_size;
    return FR_OK;
}

static fr_code is_busy(fr_error *err) {
    return fr_fail(err, FR_E_CONFLICT,
                   "Try again once it has ended, or a minute after it was killed.",
                   "another backup is running");
}

fr_code fr_image_take(fr_store *store, const atomic_bool *cancelled, fr_image *out, fr_error *err) {
    fr_image_hold *hold = &store->image;
    if (!store->file) return fr_fail(err, FR_E_UNSUPPORTED, NULL, "there is no data directory");
    if (fr_image_is_held(store)) return is_busy(err);
    pthread_mutex_lock(&hold->turn);
    if (atomic_exchange(&hold->is_held, true)) {
        pthread_mutex_unlock(&hold->turn);
        return is_busy(err);
    }
    fr_code rc = take(store, cancelled, err);
    *out = (fr_image){hold->taken_at, hold->size, FR_FORMAT_VERSION};
    hold->used_at = fr_monotonic();
    if (rc != FR_OK) let_go(store);
    pthread_mutex_unlock(&hold->turn);
    return rc;
}

static fr_code lost(fr_error *err) {
    return fr_fail(err, FR_E_GAP, "Run it again. It must read at least 8 MB a minute.",
                   "the agent no longer holds the moment that this backup is of");
}

static fr_code read_piece(fr_store *store, int64_t offset, fr_buffer *out, fr_error *err) {
    fr_image_hold *hold = &store->image;
    size_t size = FR_MIN(FR_IMAGE_PIECE_BYTES, (size_t)(hold->size - FR_MIN(offset, hold->size)));
    fr_buffer_clear(out);
    FR_TRY(read_fully(store, fr_buffer_reserve(out, size), size, offset, err));
    out->size = size;
    /* Each checkpoint changes them before any block is used again, so this vouches for the piece.
     */
    char headers[sizeof hold->headers];
    FR_TRY(read_fully(store, headers, sizeof headers, 0, err));
    return memcmp(headers, hold->headers, sizeof headers) == 0 ? FR_OK : lost(err);
}

fr_code fr_image_read(fr_store *store, fr_micros taken_at, int64_t offset, fr_buffer *out,
                      fr_error *err) {
    fr_image_hold *hold = &store->image;
    pthread_mutex_lock(&hold->turn);
    bool is_ours = taken_at > 0 && hold->taken_at == taken_at;
    fr_code rc = is_ours ? read_piece(store, offset, out, err) : lost(err);
    if (is_ours) hold->used_at = fr_monotonic();
    pthread_mutex_unlock(&hold->turn);
    return rc;
}

void fr_image_release(fr_store *store, fr_micros taken_at) {
    pthread_mutex_lock(&store->image.turn);
    if (taken_at > 0 && store->image.taken_at == taken_at) let_go(store);
    pthread_mutex_unlock(&store->image.turn);
}

fr_code fr_store_note_backup(fr_store *store, fr_micros taken_at, fr_error *err) {
    fr_conn *conn = NULL;
    FR_TRY(fr_conn_open(store, &conn, err));
    fr_mark_put_int(conn, FR_OWNER_STORE, MARK_LAST_BACKUP, taken_at);
    fr_code rc = fr_marks_flush(conn, err);
    fr_conn_close(conn);
    return rc;
}

fr_micros fr_store_last_backup(fr_store *store) {
    return fr_mark_get_int(store, FR_OWNER_STORE, MARK_LAST_BACKUP);
}
