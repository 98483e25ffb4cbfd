/* The threads that read chunks. Chunks are emitted in the order of their keys, so that a shard's
 * progress is one key, and so that the stored rows lie in that order. */
#include "cdc/state.h"

#include <stdlib.h>

enum { CHUNKS_A_READER = 4 }; /* in hand at once */

/* One shard, as the threads go through it. */
typedef struct walk {
    fr_cdc_shard *shard; /* for the source's thread */
    fr_cdc_chunk next;   /* with no `through` yet */
    int64_t needs;       /* the log's keys are known from here on, so chunks must see this far */
    bool is_splitting;
} walk;

typedef struct job {
    struct job *next;
    walk *walk;
    fr_cdc_chunk chunk;
    int64_t low_mark;
    enum { WAITING, TAKEN, READ } state;
} job;

typedef struct fr_cdc_snapshot {
    fr_cdc *cdc;
    fr_arena *arena;
    FR_LIST(pthread_t) threads;
    size_t most_jobs;
    atomic_bool cancelled;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    FR_LIST(walk) walks;
    size_t walked;   /* how many are split to their ends */
    job *jobs;       /* in order */
    int64_t visible; /* as in fr_cdc_probe */
    fr_error failure;
    const walk *failed; /* NULL if no shard is to blame */
} snapshot;

static job *new_job(walk *shard, const char *after, int64_t low_mark) {
    job *made = FR_NEW(job);
    *made = (job){.walk = shard, .chunk = shard->next, .low_mark = low_mark};
    made->chunk.after = fr_strdup(after);
    return made;
}

static void free_job(job *done) {
    free(done->chunk.after);
    free(done->chunk.through);
    free(done->chunk.cut_at);
    fr_batch_free(done->chunk.rows);
    free(done);
}

/* With the lock held. *is_new says that the job has yet to be split off its shard. */
static job *take_job(snapshot *s, bool *is_new) {
    job **link = &s->jobs;
    for (size_t count = 0; count < s->most_jobs; count++, link = &(*link)->next) {
        *is_new = !*link;
        if (*link && (*link)->state != WAITING) continue;
        if (*is_new) {
            if (s->walked == s->walks.count) return NULL;
            walk *shard = &s->walks.items[s->walked];
            if (shard->is_splitting || s->visible < shard->needs) return NULL;
            shard->is_splitting = true;
            *link = new_job(shard, shard->next.after, s->visible);
        }
        (*link)->state = TAKEN;
        return *link;
    }
    return NULL;
}

static fr_code split(snapshot *s, void *reader, job *work, fr_error *err) {
    FR_TRY(s->cdc->driver->split(reader, &work->chunk, err));
    pthread_mutex_lock(&s->lock);
    walk *shard = work->walk;
    free(shard->next.after);
    shard->next.after = fr_strdup(work->chunk.through);
    shard->next.pace = work->chunk.pace;
    shard->is_splitting = false;
    s->walked += !work->chunk.through;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    return FR_OK;
}

/* With the lock held. */
static void finish(snapshot *s, job *work) {
    fr_cdc_chunk *chunk = &work->chunk;
    work->state = READ;
    if (!chunk->cut_at) return;
    job *rest = new_job(work->walk, chunk->cut_at, s->visible);
    rest->chunk.through = chunk->through;
    chunk->through = fr_strdup(chunk->cut_at);
    rest->next = work->next;
    work->next = rest;
}

static void *read_chunks(void *argument) {
    snapshot *s = argument;
    const fr_cdc_driver *driver = s->cdc->driver;
    void *reader = NULL;
    job *work = NULL;
    fr_error err = {0};
    fr_code rc = driver->open_reader(s->cdc->tables.items->options, &s->cancelled, &reader, &err);
    pthread_mutex_lock(&s->lock);
    while (rc == FR_OK && !s->cancelled) {
        bool is_new = false;
        if (!(work = take_job(s, &is_new))) {
            pthread_cond_wait(&s->changed, &s->lock);
            continue;
        }
        pthread_mutex_unlock(&s->lock);
        work->chunk.rows = fr_batch_new(&work->chunk.definition->schema);
        if (is_new) rc = split(s, reader, work, &err);
        if (rc == FR_OK) rc = driver->read_chunk(reader, &work->chunk, &err);
        pthread_mutex_lock(&s->lock);
        if (rc == FR_OK) finish(s, work);
        if (work == s->jobs) fr_cdc_wake(s->cdc);
    }
    if (rc != FR_OK && s->failure.code == FR_OK) {
        s->failure = err;
        s->failed = work ? work->walk : NULL;
        fr_cdc_wake(s->cdc);
    }
    pthread_mutex_unlock(&s->lock);
    driver->close_reader(reader);
    return NULL;
}

static void add_walk(snapshot *s, fr_cdc_shard *shard) {
    const fr_cdc_chunk first = {.definition = shard->definition,
                                .id = shard->id,
                                .shape = json_incref(shard->shape),
                                .size = (size_t)shard->table->options->chunk_rows,
                                .after = fr_strdup(shard->cursor)};
    FR_PUSH(s->arena, s->walks, (walk){shard, first, FR_MAX(shard->since, s->cdc->place.mark)});
}

static void start(fr_cdc *cdc) {
    snapshot *s = cdc->snapshot = FR_NEW(snapshot);
    *s = (snapshot){.cdc = cdc, .arena = fr_arena_new(), .visible = FR_UNKNOWN};
    size_t readers = 1;
    FR_EACH (table, cdc->tables) {
        if (fr_cdc_has_chunks(table)) readers = FR_MAX(readers, (size_t)table->options->readers);
        FR_EACH (shard, table->shards)
            if (!(*shard)->is_read) add_walk(s, *shard);
    }
    s->most_jobs = readers * CHUNKS_A_READER;
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->changed, NULL);
    for (size_t i = 0; i < readers; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, read_chunks, s) != 0) abort();
        FR_PUSH(s->arena, s->threads, thread);
    }
}

void fr_cdc_snapshot_stop(fr_cdc *cdc) {
    snapshot *s = cdc->snapshot;
    if (!s) return;
    pthread_mutex_lock(&s->lock);
    s->cancelled = true;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    FR_EACH (thread, s->threads) pthread_join(*thread, NULL);
    for (job *left = s->jobs, *next = NULL; left; left = next) {
        next = left->next;
        free_job(left);
    }
    FR_EACH (shard, s->walks) {
        json_decref(shard->next.shape);
        free(shard->next.after);
    }
    pthread_cond_destroy(&s->changed);
    pthread_mutex_destroy(&s->lock);
    fr_arena_free(s->arena);
    free(s);
    cdc->snapshot = NULL;
    fr_key_set_clear(&cdc->touched);
}

bool fr_cdc_snapshot_is_held(const fr_cdc *cdc) {
    if (!cdc->snapshot) return false;
    FR_EACH (shard, cdc->snapshot->walks)
        if (cdc->probe.visible < shard->needs) return true;
    return false;
}

bool fr_cdc_snapshot_has_news(const fr_cdc *cdc) {
    return cdc->snapshot && cdc->snapshot->visible != cdc->probe.visible;
}

/* Takes the first job off the list if it has been read. A failure waits for those before it. */
static fr_code take_result(snapshot *s, job **out, fr_error *err) {
    fr_cdc *cdc = s->cdc;
    pthread_mutex_lock(&s->lock);
    int64_t lowest = cdc->probe.visible;
    for (const job *each = s->jobs; each; each = each->next)
        lowest = FR_MIN(lowest, each->low_mark);
    *out = s->jobs && s->jobs->state == READ ? s->jobs : NULL;
    if (*out) s->jobs = s->jobs->next;
    if (*out || s->visible != cdc->probe.visible) pthread_cond_broadcast(&s->changed);
    s->visible = cdc->probe.visible;
    fr_code rc = *out ? FR_OK : s->failure.code;
    if (rc != FR_OK) *err = s->failure;
    if (rc != FR_OK && s->failed) fr_cdc_blame(s->failed->shard, err);
    pthread_mutex_unlock(&s->lock);
    fr_key_set_forget(&cdc->touched, lowest);
    return rc;
}

static fr_code emit_job(job *done, fr_error *err) {
    fr_cdc_shard *shard = done->walk->shard;
    FR_TRY(fr_cdc_emit_chunk(shard, &done->chunk, err));
    free(shard->cursor);
    shard->cursor = fr_strdup(done->chunk.through);
    shard->is_read = !shard->cursor;
    shard->table->cdc->must_store = true;
    return FR_OK;
}

static bool has_chunks(const fr_cdc *cdc) {
    FR_EACH (table, cdc->tables)
        if (!table->is_whole && fr_cdc_has_chunks(table)) return true;
    return false;
}

fr_code fr_cdc_snapshot_advance(fr_cdc *cdc, size_t most_rows, fr_error *err) {
    if (!cdc->snapshot && has_chunks(cdc)) start(cdc);
    while (cdc->snapshot && cdc->emitted < most_rows) {
        job *done = NULL;
        FR_TRY(take_result(cdc->snapshot, &done, err));
        if (!done) break;
        fr_code rc = emit_job(done, err);
        free_job(done);
        FR_TRY(rc);
        if (!has_chunks(cdc)) fr_cdc_snapshot_stop(cdc);
    }
    return FR_OK;
}
