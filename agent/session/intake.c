#include "session/intake.h"

#include "core/crash_point.h"
#include "core/text.h"
#include "store/progress.h"

#include <stdlib.h>
#include <string.h>

#define ROOM_PATIENCE FR_SECOND
#define FIRST_PAUSE (10 * FR_MILLISECOND)
enum { IDLE_CONNECTIONS = 8, MOST_DECODINGS = 10 };

/* One caller's rows, waiting for a commit. It lives on that caller's stack. */
typedef struct ticket {
    const fr_parcel *parcel;
    const fr_claim *claim;
    fr_receipt *receipt;
    fr_channel channel; /* as this ticket leaves it */
    fr_error error;
    /* The table's definition has changed since the rows were decoded, or memory ran out. */
    bool tries_again;
    bool done;
    struct ticket *next;
} ticket;

/* The queue for one table. Whoever finds it without a writer writes for all who are waiting. */
typedef struct lane {
    int64_t object_id;
    ticket *first, **end;
    bool has_writer;
    pthread_cond_t changed;
    fr_intake_count count;
    struct lane *next;
} lane;

struct fr_intake {
    fr_store *store;
    pthread_mutex_t lock;
    lane *lanes;
    fr_conn *idle[IDLE_CONNECTIONS];
    size_t idle_count;
};

fr_intake *fr_intake_new(fr_store *store) {
    fr_intake *intake = FR_NEW(fr_intake);
    intake->store = store;
    pthread_mutex_init(&intake->lock, NULL);
    return intake;
}

void fr_intake_free(fr_intake *intake) {
    if (!intake) return;
    for (lane *next = NULL; intake->lanes; intake->lanes = next) {
        next = intake->lanes->next;
        pthread_cond_destroy(&intake->lanes->changed);
        free(intake->lanes);
    }
    for (size_t i = 0; i < intake->idle_count; i++) fr_conn_close(intake->idle[i]);
    pthread_mutex_destroy(&intake->lock);
    free(intake);
}

static fr_code no_such_table(const fr_catalog *catalog, const char *name, fr_arena *arena,
                             fr_error *err) {
    fr_nearest nearest = {.word = name};
    FR_EACH (object, catalog->objects)
        if ((*object)->kind == FR_OBJECT_TABLE)
            fr_nearest_offer(&nearest, fr_object_label(arena, *object));
    fr_error_set(err, FR_E_NOT_FOUND, -1, "Make it first, with CREATE TABLE.",
                 "there is no table \"%.300s\"", name);
    return nearest.best ? fr_error_hint(err, "Did you mean \"%s\"?", nearest.best) : FR_E_NOT_FOUND;
}

fr_code fr_find_stored_table(const fr_catalog *catalog, const char *name, fr_arena *arena,
                             const fr_object **out, fr_error *err) {
    const fr_object *found = fr_catalog_find(catalog, FR_OBJECT_TABLE, FR_DEFAULT_SCHEMA, name);
    for (const char *dot = name; !found && (dot = strchr(dot, '.')); dot++)
        found = fr_catalog_find(catalog, FR_OBJECT_TABLE,
                                fr_arena_copy(arena, name, (size_t)(dot - name)), dot + 1);
    *out = found;
    if (!found) return no_such_table(catalog, name, arena, err);
    if (found->kind != FR_OBJECT_TABLE)
        return fr_fail(err, FR_E_INVALID, "Send the rows to a table that it reads.",
                       "%s is a %s, whose rows come from its query", name,
                       fr_object_kind_name(found->kind));
    return FR_OK;
}

fr_code fr_intake_find_table(const fr_catalog *catalog, const char *name, fr_arena *arena,
                             const fr_object **out, fr_error *err) {
    FR_TRY(fr_find_stored_table(catalog, name, arena, out, err));
    if (fr_settings_get(&(*out)->options, "connector"))
        return fr_fail(err, FR_E_INVALID,
                       "Send the rows to a table without a connector, or correct this one with "
                       "`freshet load`.",
                       "table %s is filled by its connector", name);
    return FR_OK;
}

static void return_connection(fr_intake *intake, fr_conn *conn) {
    pthread_mutex_lock(&intake->lock);
    bool kept = conn && intake->idle_count < IDLE_CONNECTIONS;
    if (kept) intake->idle[intake->idle_count++] = conn;
    pthread_mutex_unlock(&intake->lock);
    if (!kept) fr_conn_close(conn);
}

/* The caller returns *out, even after a failure. */
static fr_code borrow_connection(fr_intake *intake, const fr_object *table, fr_conn **out,
                                 fr_error *err) {
    pthread_mutex_lock(&intake->lock);
    *out = intake->idle_count ? intake->idle[--intake->idle_count] : NULL;
    pthread_mutex_unlock(&intake->lock);
    if (!*out) FR_TRY(fr_conn_open(intake->store, out, err));
    return fr_conn_use(*out, NULL, table->time_zone, err);
}

/* Begins a write, unless the table is no longer as `table` has it. */
static fr_code begin(fr_conn *conn, const fr_object *table, bool *stale, fr_error *err) {
    fr_code rc = fr_begin_write_to(conn, table, "INGEST", err);
    *stale = rc == FR_E_CONFLICT;
    if (!*stale) return rc;
    return fr_fail(err, FR_E_BUSY, "Send it again.", "table %s is being changed", table->name);
}

/* Returns whether the ticket's rows are to be written. Earlier tickets count as stored. */
static bool admit(fr_conn *conn, const ticket *group, ticket *self) {
    const char *name = self->claim->channel;
    self->error.code = FR_OK;
    if (!name) return true;
    fr_channel_read(fr_conn_store(conn), self->parcel->object, name, &self->channel);
    for (const ticket *earlier = group; earlier != self; earlier = earlier->next)
        if (fr_text_equal(earlier->claim->channel, name)) self->channel = earlier->channel;
    bool *duplicate = &self->receipt->duplicate;
    if (fr_channel_advance(&self->channel, self->claim, duplicate, &self->error) != FR_OK ||
        *duplicate)
        return false;
    fr_channel_put(conn, self->parcel->object, name, &self->channel);
    return true;
}

/* Commits the tickets from `group` up to `end`, which are for one revision of the table. */
static fr_code commit(fr_intake *intake, ticket *group, const ticket *end) {
    const fr_object *table = group->parcel->object;
    fr_arena *arena = fr_arena_new();
    FR_LIST(const fr_parcel *) parcels = {0};
    fr_conn *conn = NULL;
    fr_error err;
    bool stale = false;
    fr_code rc = borrow_connection(intake, table, &conn, &err);
    if (rc == FR_OK) rc = begin(conn, table, &stale, &err);
    for (ticket *each = group; rc == FR_OK && each != end; each = each->next)
        if (admit(conn, group, each)) FR_PUSH(arena, parcels, each->parcel);
    if (rc == FR_OK) rc = fr_parcels_write(conn, parcels.items, parcels.count, &err);
    int64_t version = rc == FR_OK ? fr_table_point_in(conn, table->table).version : 0;
    if (conn) rc = fr_conn_finish(conn, rc, &err);
    if (rc == FR_OK) FR_CRASH_POINT("rows.committed");
    /* The engine's memory may have gone to a query, so the sender must not give the rows up. */
    bool lacks_memory = rc == FR_E_LIMIT && err.retryable;
    if (lacks_memory) err.code = FR_E_BUSY;
    for (ticket *each = group; each != end; each = each->next) {
        each->receipt->version = version;
        each->tries_again = stale || lacks_memory;
        if (rc != FR_OK) each->error = err;
    }
    return_connection(intake, conn);
    fr_arena_free(arena);
    return rc;
}

static void commit_all(fr_intake *intake, ticket *waiting) {
    for (ticket *group = waiting, *end = NULL; group; group = end) {
        for (end = group->next; end; end = end->next)
            if (end->parcel->object->revision != group->parcel->object->revision) break;
        fr_code rc = commit(intake, group, end);
        /* One caller's rows must not fail another's. */
        if ((rc != FR_E_DATA && rc != FR_E_LIMIT) || group->next == end) continue;
        for (ticket *each = group; each != end; each = each->next) commit(intake, each, each->next);
    }
}

static lane *find_lane(const fr_intake *intake, int64_t object_id) {
    lane *found = intake->lanes;
    while (found && found->object_id != object_id) found = found->next;
    return found;
}

static lane *join_lane(fr_intake *intake, ticket *self) {
    lane *queue = find_lane(intake, self->parcel->object->id);
    if (!queue) {
        queue = FR_NEW(lane);
        *queue = (lane){self->parcel->object->id, .end = &queue->first, .next = intake->lanes};
        pthread_cond_init(&queue->changed, NULL);
        intake->lanes = queue;
    }
    *queue->end = self;
    queue->end = &self->next;
    return queue;
}

static void wait_for_commit(fr_intake *intake, ticket *self) {
    pthread_mutex_lock(&intake->lock);
    lane *queue = join_lane(intake, self);
    while (!self->done && queue->has_writer) pthread_cond_wait(&queue->changed, &intake->lock);
    if (!self->done) {
        ticket *waiting = queue->first;
        queue->first = NULL;
        queue->end = &queue->first;
        queue->has_writer = true;
        pthread_mutex_unlock(&intake->lock);
        commit_all(intake, waiting);
        pthread_mutex_lock(&intake->lock);
        for (ticket *each = waiting; each; each = each->next) each->done = true;
        queue->has_writer = false;
        pthread_cond_broadcast(&queue->changed);
    }
    if (self->error.code == FR_OK && !self->receipt->duplicate) {
        self->receipt->accepted = self->parcel->rows;
        queue->count.accepted += self->parcel->rows;
        queue->count.rejected += (int64_t)self->parcel->rejections.count;
    }
    pthread_mutex_unlock(&intake->lock);
}

static fr_code prepare(fr_intake *intake, const fr_object *table, const fr_parcel_spec *spec,
                       fr_arena *arena, fr_parcel *parcel, fr_error *err) {
    if (!fr_table_wait_for_room(table->table, ROOM_PATIENCE))
        return fr_fail(err, FR_E_BUSY, "Wait, and send it again.",
                       "the refreshes that read table %s are too far behind", table->name);
    FR_TRY(fr_parcel_decode(table, spec, arena, parcel, err));
    if (!fr_parcel_needs_trial(parcel)) return FR_OK;
    fr_conn *conn = NULL;
    fr_code rc = borrow_connection(intake, table, &conn, err);
    if (rc == FR_OK) rc = fr_parcel_try(parcel, spec->all_or_nothing, conn, err);
    return_connection(intake, conn);
    return rc;
}

fr_code fr_intake_write(fr_intake *intake, const char *table, const fr_parcel_spec *spec,
                        const fr_claim *claim, fr_arena *arena, fr_receipt *out, fr_error *err) {
    for (int decodings = 1;; decodings++) {
        const fr_catalog *catalog = fr_catalog_acquire(intake->store);
        const fr_object *object = NULL;
        fr_parcel parcel = {0};
        ticket self = {.parcel = &parcel, .claim = claim, .receipt = out};
        fr_code rc = fr_intake_find_table(catalog, table, arena, &object, err);
        if (rc == FR_OK) rc = prepare(intake, object, spec, arena, &parcel, err);
        *out = (fr_receipt){.rejections = parcel.rejections.items,
                            .rejected = parcel.rejections.count,
                            .notices = parcel.notices};
        if (rc == FR_OK) fr_channel_await(intake->store, object, claim);
        if (rc == FR_OK) wait_for_commit(intake, &self);
        if (self.error.code != FR_OK) rc = (*err = self.error).code;
        fr_parcel_clear(&parcel);
        fr_catalog_release(catalog);
        if (!self.tries_again || decodings == MOST_DECODINGS) return rc;
        fr_sleep(FIRST_PAUSE * decodings * decodings);
    }
}

/* With a NULL `opened`, deletes it. */
static fr_code change_channel(fr_intake *intake, const fr_object *table, const char *name,
                              fr_channel *opened, fr_error *err) {
    fr_conn *conn = NULL;
    bool stale = false;
    fr_code rc = borrow_connection(intake, table, &conn, err);
    if (rc == FR_OK) rc = begin(conn, table, &stale, err);
    if (rc == FR_OK && opened) {
        fr_channel_read(intake->store, table, name, opened);
        /* From the clock, so that no epoch comes twice even if the table is replaced or restored.
         */
        opened->epoch = FR_MAX(opened->epoch + 1, fr_now());
    }
    if (rc == FR_OK) fr_channel_put(conn, table, name, opened);
    if (conn) rc = fr_conn_finish(conn, rc, err);
    return_connection(intake, conn);
    return rc;
}

fr_code fr_intake_open_channel(fr_intake *intake, const fr_object *table, const char *name,
                               fr_channel *out, fr_error *err) {
    return change_channel(intake, table, name, out, err);
}

fr_code fr_intake_delete_channel(fr_intake *intake, const fr_object *table, const char *name,
                                 fr_error *err) {
    return change_channel(intake, table, name, NULL, err);
}

fr_intake_count fr_intake_counted(fr_intake *intake, int64_t object_id) {
    pthread_mutex_lock(&intake->lock);
    const lane *queue = find_lane(intake, object_id);
    fr_intake_count count = queue ? queue->count : (fr_intake_count){0};
    pthread_mutex_unlock(&intake->lock);
    return count;
}
