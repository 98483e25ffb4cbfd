#include "connect/lookup_desk.h"

#include <stdlib.h>

#include "core/text.h"
#include "store/look_up.h"

/* How long a transaction may be kept waiting for one batch of keys. */
#define URGENT_PATIENCE (250 * FR_MILLISECOND)
#define FIRST_PAUSE (100 * FR_MILLISECOND)
#define LONGEST_PAUSE (5 * FR_SECOND)

/* One open lookup. */
struct fr_lookup_host {
    fr_lookup_host *next;
    fr_lookup_setup setup;
    void *lookup;
    fr_conn *asker;
    fr_micros deadline; /* or 0 */
};

/* One revision of a table. */
typedef struct served_table {
    struct served_table *next;
    fr_arena *arena;
    int64_t id, revision;
    fr_lookup_plan plan;

    /* Under the desk's lock. */
    size_t users;
    fr_lookup_host *idle;
    fr_answers cache;
    int64_t cached_rows;
    bool is_slow;
} served_table;

struct fr_lookup_desk {
    fr_store *store;
    fr_secret_resolver resolve;
    void *context;
    pthread_mutex_t lock;
    served_table *tables;
};

fr_code fr_lookup_plan_make(const fr_object *object, fr_arena *arena, fr_lookup_plan *out,
                            fr_validation *validation, fr_error *err) {
    *out = (fr_lookup_plan){.policy = {.most_keys = 1000, .retries = 3, .caches_missing = true}};
    FR_TRY(fr_table_options_parse(&object->options, arena, &out->options, validation, err));
    const fr_connector *connector = out->options.connector;
    if (!(out->source = connector->lookup)) {
        validation->option = "connector";
        return fr_fail(err, FR_E_UNSUPPORTED, "Leave 'role' out, to look rows up in a copy.",
                       "connector '%s' cannot look rows up", connector->name);
    }
    fr_layout layout;
    FR_TRY(fr_layout_start(&layout, object, &out->options, arena, validation, err));
    out->table = fr_layout_finish(&layout, &(fr_format_setup){0}, &(fr_format_setup){0});
    FR_TRY(fr_validate_paths(object, validation, err));
    fr_check_host host = {arena, validation};
    if (connector->check) FR_TRY(connector->check(&out->table, &host, err));
    if (out->source->policy) out->source->policy(&out->table, &out->policy);
    out->policy.most_keys = FR_MAX(out->policy.most_keys, 1);
    return FR_OK;
}

bool fr_lookup_is_stopping(const fr_lookup_host *host) {
    return (host->deadline && fr_monotonic() > host->deadline) || fr_conn_is_cancelled(host->asker);
}

static void hang_up(const served_table *table, fr_lookup_host *host) {
    if (host->lookup) table->plan.source->close(host->lookup);
    free(host);
}

static void hang_up_all(const served_table *table, fr_lookup_host *hosts) {
    for (fr_lookup_host *next = NULL; hosts; hosts = next) {
        next = hosts->next;
        hang_up(table, hosts);
    }
}

static void free_table(served_table *table) {
    hang_up_all(table, table->idle);
    fr_answers_free(&table->cache);
    fr_arena_free(table->arena);
}

static fr_code new_table(const fr_lookup_desk *desk, const fr_object *table, served_table **out,
                         fr_error *err) {
    fr_arena *arena = fr_arena_new();
    served_table *made = FR_ARENA_NEW(arena, served_table);
    *made = (served_table){.arena = arena, .id = table->id, .revision = table->revision};
    fr_object *copy = fr_object_copy(arena, table);
    fr_code rc = FR_OK;
    FR_EACH (option, copy->options) {
        if (rc == FR_OK && fr_option_is_secret(&table->options, option->key))
            rc = desk->resolve(desk->context, table, option->key, option->value, arena,
                               &option->value, err);
    }
    if (rc == FR_OK) rc = fr_lookup_plan_make(copy, arena, &made->plan, &(fr_validation){0}, err);
    if (rc != FR_OK) fr_arena_free(arena);
    *out = rc == FR_OK ? made : NULL;
    return rc;
}

/* With the lock held. */
static void drop_outdated(fr_lookup_desk *desk) {
    const fr_catalog *catalog = fr_catalog_acquire(desk->store);
    for (served_table **link = &desk->tables, *table = NULL; (table = *link);) {
        const fr_object *object = fr_catalog_by_id(catalog, table->id);
        if (table->users > 0 || (object && object->revision == table->revision)) {
            link = &table->next;
            continue;
        }
        *link = table->next;
        free_table(table);
    }
    fr_catalog_release(catalog);
}

/* With the lock held. */
static fr_code use_table(fr_lookup_desk *desk, const fr_object *object, served_table **out,
                         fr_error *err) {
    drop_outdated(desk);
    served_table *table = desk->tables;
    while (table && (table->id != object->id || table->revision != object->revision))
        table = table->next;
    if (!table) {
        FR_TRY(new_table(desk, object, &table, err));
        table->next = desk->tables;
        desk->tables = table;
    }
    table->users++;
    *out = table;
    return FR_OK;
}

static void copy_answer(fr_answer *to, const fr_answer *from) {
    fr_buffer_clear(&to->cells);
    if (from->rows > 0) fr_buffer_add(&to->cells, from->cells.data, from->cells.size);
    to->rows = from->rows;
}

static void forget(served_table *table, fr_answer *cached) {
    table->cached_rows -= FR_MAX(cached->rows, 1);
    fr_answers_remove(&table->cache, cached);
}

/* With the lock held. */
static bool answer_from_cache(served_table *table, const fr_buffer *key, fr_answers *answers) {
    const fr_lookup_policy *policy = &table->plan.policy;
    fr_answer *cached = fr_answers_find(&table->cache, key);
    if (!cached) return false;
    fr_micros now = fr_monotonic();
    if ((policy->keep_after_write > 0 && now - cached->written_at >= policy->keep_after_write) ||
        (policy->keep_after_access > 0 && now - cached->used_at >= policy->keep_after_access)) {
        forget(table, cached);
        return false;
    }
    cached->used_at = now;
    copy_answer(fr_answers_add(answers, key), cached);
    return true;
}

/* With the lock held. */
static void keep(served_table *table, const fr_buffer *key, const fr_answer *answer,
                 fr_micros asked_at) {
    const fr_lookup_policy *policy = &table->plan.policy;
    if (policy->cached_rows == 0 || (answer->rows == 0 && !policy->caches_missing)) return;
    fr_answer *cached = fr_answers_find(&table->cache, key);
    if (cached) forget(table, cached);
    cached = fr_answers_add(&table->cache, key);
    copy_answer(cached, answer);
    cached->written_at = cached->used_at = asked_at;
    table->cached_rows += FR_MAX(answer->rows, 1);
    while (table->cached_rows > policy->cached_rows) forget(table, table->cache.oldest);
}

static fr_code put_off(fr_error *err) {
    fr_error_set(err, FR_E_BUSY, -1, NULL, "it is too slow to wait for inside a transaction");
    err->retryable = true;
    return FR_E_BUSY;
}

static fr_code find_once(fr_lookup_desk *desk, served_table *table, const fr_question *question,
                         const fr_batch *keys, fr_batch *rows, fr_error *err) {
    pthread_mutex_lock(&desk->lock);
    bool is_too_slow = question->is_urgent && table->is_slow;
    fr_lookup_host *host = is_too_slow ? NULL : table->idle;
    if (host) table->idle = host->next;
    pthread_mutex_unlock(&desk->lock);
    if (is_too_slow) return put_off(err);

    const fr_lookup_source *source = table->plan.source;
    if (!host) {
        host = FR_NEW(fr_lookup_host);
        host->setup = (fr_lookup_setup){host, &table->plan.table};
    }
    host->asker = question->conn;
    host->deadline = question->is_urgent ? fr_monotonic() + URGENT_PATIENCE : 0;
    *err = (fr_error){0};
    fr_code rc = host->lookup ? FR_OK : source->open(&host->setup, &host->lookup, err);
    fr_micros started = fr_monotonic();
    fr_batch_clear(rows);
    if (rc == FR_OK) rc = source->find(host->lookup, keys, rows, err);

    pthread_mutex_lock(&desk->lock);
    host->next = table->idle;
    /* What broke this connection has most likely broken the others. */
    table->idle = rc == FR_OK ? host : NULL;
    if (rc == FR_OK) table->is_slow = fr_monotonic() - started > URGENT_PATIENCE;
    pthread_mutex_unlock(&desk->lock);
    if (rc == FR_OK) return fr_batch_check_not_null(rows, 0, err);
    hang_up_all(table, host);
    return rc == FR_E_CANCELLED && question->is_urgent ? put_off(err) : rc;
}

static fr_code find_rows(fr_lookup_desk *desk, served_table *table, const fr_question *question,
                         const fr_batch *keys, fr_batch *rows, fr_error *err) {
    int64_t retries = question->is_urgent ? 0 : table->plan.policy.retries;
    for (fr_micros pause = FIRST_PAUSE;; pause = FR_MIN(4 * pause, LONGEST_PAUSE)) {
        fr_code rc = find_once(desk, table, question, keys, rows, err);
        if (rc == FR_OK || !err->retryable || retries-- == 0) return rc;
        for (fr_micros slept = 0; slept < pause; slept += FIRST_PAUSE) {
            if (fr_conn_is_cancelled(question->conn)) return rc;
            fr_sleep(FIRST_PAUSE);
        }
    }
}

/* The other system may take more values for equal than we do, as 'a' and 'A'. */
static void sort_rows(const fr_batch *keys, const fr_batch *rows, fr_answers *sorted) {
    fr_buffer key = {0};
    for (size_t row = 0; row < rows->rows; row++) {
        fr_answer_key(&key, &keys->schema, rows, row);
        fr_answer *answer = fr_answers_add(sorted, &key);
        for (size_t i = 0; i < rows->schema.count; i++)
            fr_answer_add_cell(&answer->cells, &rows->columns[i], row);
        answer->rows++;
    }
    fr_buffer_free(&key);
}

static fr_code ask_batch(fr_lookup_desk *desk, served_table *table, const fr_question *question,
                         const fr_batch *keys, fr_error *err) {
    fr_batch *rows = fr_batch_new(&table->plan.table.schema);
    fr_micros asked_at = fr_monotonic();
    fr_answers sorted = {0};
    fr_buffer key = {0};
    fr_code rc = find_rows(desk, table, question, keys, rows, err);
    if (rc == FR_OK) sort_rows(keys, rows, &sorted);
    pthread_mutex_lock(&desk->lock);
    for (size_t row = 0; rc == FR_OK && row < keys->rows; row++) {
        fr_answer_key(&key, &keys->schema, keys, row);
        const fr_answer *answer = fr_answers_add(&sorted, &key);
        copy_answer(fr_answers_add(question->answers, &key), answer);
        keep(table, &key, answer, asked_at);
    }
    pthread_mutex_unlock(&desk->lock);
    fr_buffer_free(&key);
    fr_answers_free(&sorted);
    fr_batch_free(rows);
    return rc;
}

/* Goes on from *next until `missing` is a whole batch. */
static void take_missing(fr_lookup_desk *desk, served_table *table, const fr_question *question,
                         size_t *next, fr_batch *missing) {
    const fr_batch *keys = question->keys;
    fr_buffer key = {0};
    fr_batch_clear(missing);
    pthread_mutex_lock(&desk->lock);
    for (; *next < keys->rows && (int64_t)missing->rows < table->plan.policy.most_keys; ++*next) {
        fr_answer_key(&key, &keys->schema, keys, *next);
        if (answer_from_cache(table, &key, question->answers)) continue;
        size_t row = fr_batch_add_row(missing);
        for (size_t i = 0; i < keys->schema.count; i++)
            fr_vector_copy(&missing->columns[i], row, &keys->columns[i], *next);
    }
    pthread_mutex_unlock(&desk->lock);
    fr_buffer_free(&key);
}

static fr_code answer(void *context, const fr_question *question, fr_error *err) {
    fr_lookup_desk *desk = context;
    served_table *table = NULL;
    pthread_mutex_lock(&desk->lock);
    fr_code rc = use_table(desk, question->table, &table, err);
    pthread_mutex_unlock(&desk->lock);
    FR_TRY(rc);
    fr_batch *missing = fr_batch_new(&question->keys->schema);
    for (size_t next = 0; rc == FR_OK && next < question->keys->rows;) {
        take_missing(desk, table, question, &next, missing);
        if (missing->rows > 0) rc = ask_batch(desk, table, question, missing, err);
    }
    fr_batch_free(missing);
    pthread_mutex_lock(&desk->lock);
    table->users--;
    pthread_mutex_unlock(&desk->lock);
    return rc;
}

fr_lookup_desk *fr_lookup_desk_open(fr_store *store, fr_secret_resolver resolve, void *context) {
    fr_lookup_desk *desk = FR_NEW(fr_lookup_desk);
    *desk = (fr_lookup_desk){store, resolve, context};
    pthread_mutex_init(&desk->lock, NULL);
    fr_store_set_answerer(store, answer, desk);
    return desk;
}

void fr_lookup_desk_close(fr_lookup_desk *desk) {
    if (!desk) return;
    fr_store_set_answerer(desk->store, NULL, NULL);
    for (served_table *table = desk->tables, *next = NULL; table; table = next) {
        next = table->next;
        free_table(table);
    }
    pthread_mutex_destroy(&desk->lock);
    free(desk);
}
