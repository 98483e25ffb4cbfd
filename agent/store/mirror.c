#include "store/mirror.h"

#include "core/text.h"
#include "store/engine.h"
#include "store/held/row_hash.h"
#include "store/replace.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* These are mirrored just to spare a statement: a small table that its reader also writes, and a
 * larger one that does not change. Without a key, finding a row means trying them all. */
enum { SMALL_TABLE = 100000, LARGEST_UNCHANGING = 4000000, LARGEST_WITHOUT_KEY = 500 };
/* Filling one costs about as much as twenty scans. Each time it is lost, it waits twice as long. */
enum { SCANS_BEFORE_FILLING = 2, MOST_DOUBLINGS = 12, READS_TO_FORGIVE_A_LOSS = 200 };
#define LONGEST_UNUSED (10 * FR_MINUTE)

typedef struct mirror {
    struct mirror *next;
    fr_arena *arena;
    fr_table *table;
    const fr_table_spec *spec;
    fr_fields fields; /* as fr_row_hash_new takes them */
    size_t key_count;
    const char *filter, *time_zone; /* NULL without a filter */

    fr_row_hash *hash; /* NULL until it is filled; the rest may be read under the lock */
    fr_point point;
    enum { FREE, IN_USE, FILLING } state; /* unless free, `hash` is one thread's */
    bool filled, spoiled;
    int scans, losses, reads;
    int64_t scanned_version;
    int64_t most_rows; /* of the table; past that, its scans must show anew that it is needed */
    _Atomic fr_micros used_at;
} mirror;

struct fr_mirrors {
    pthread_mutex_t lock; /* taken after the store's, and never held across a statement */
    pthread_cond_t freed;
    mirror *first;
    fr_allowance allowance;
};

fr_mirrors *fr_mirrors_new(size_t bytes) {
    fr_mirrors *all = FR_NEW(fr_mirrors);
    pthread_mutex_init(&all->lock, NULL);
    pthread_cond_init(&all->freed, NULL);
    all->allowance.limit = bytes;
    return all;
}

static void free_mirrors(mirror *list) {
    for (mirror *next = NULL; list; list = next) {
        next = list->next;
        fr_row_hash_free(list->hash);
        fr_arena_free(list->arena);
    }
}

void fr_mirrors_free(fr_mirrors *all) {
    if (!all) return;
    free_mirrors(all->first);
    pthread_cond_destroy(&all->freed);
    pthread_mutex_destroy(&all->lock);
    free(all);
}

size_t fr_mirrors_bytes(const fr_mirrors *all) {
    return all->allowance.used;
}

static bool has_field(const fr_fields *fields, const char *name) {
    FR_EACH (field, *fields)
        if (strcmp(field->name, name) == 0) return true;
    return false;
}

static bool serves(const mirror *m, const fr_conn *conn, const fr_key_read *read) {
    if (m->table != read->table || m->spec != read->table->spec || m->key_count != read->on.count)
        return false;
    if (!fr_text_equal(m->filter, read->filter) ||
        (m->filter && strcmp(m->time_zone, conn->time_zone) != 0))
        return false;
    for (size_t i = 0; i < m->key_count; i++)
        if (strcmp(m->fields.items[i].name, read->on.items[i].left) != 0) return false;
    FR_EACH (name, read->columns)
        if (!has_field(&m->fields, *name)) return false;
    return true;
}

static mirror *find(const fr_conn *conn, const fr_key_read *read) {
    mirror *found = NULL;
    for (mirror *m = conn->store->mirrors->first; m; m = m->next)
        if (serves(m, conn, read) && !(found && found->filled)) found = m;
    return found;
}

static void add_field(mirror *m, const char *name) {
    fr_field field = {fr_arena_strdup(m->arena, name), "BIGINT"}; /* as the hidden ones are */
    FR_EACH (column, m->spec->columns)
        if (strcmp(column->name, name) == 0) field = *column;
    FR_PUSH(m->arena, m->fields, field);
}

static mirror *add_mirror(const fr_conn *conn, const fr_key_read *read) {
    fr_mirrors *all = conn->store->mirrors;
    fr_arena *arena = fr_arena_new();
    mirror *m = FR_ARENA_NEW(arena, mirror);
    *m = (mirror){all->first, arena, read->table, read->table->spec, .key_count = read->on.count};
    m->filter = fr_arena_strdup(arena, read->filter);
    m->time_zone = m->filter ? fr_arena_strdup(arena, conn->time_zone) : NULL;
    m->most_rows = INT64_MAX;
    FR_EACH (key, read->on) add_field(m, key->left);
    FR_EACH (name, read->columns)
        if (!has_field(&m->fields, *name) && strcmp(*name, FR_ROW_ID) != 0 &&
            strcmp(*name, FR_ROW_VERSION) != 0)
            add_field(m, *name);
    add_field(m, FR_ROW_ID);
    add_field(m, FR_ROW_VERSION);
    return all->first = m;
}

fr_scan_meter fr_scan_meter_start(const fr_conn *conn) {
    struct timespec cpu = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    return (fr_scan_meter){fr_monotonic(), cpu.tv_sec * FR_SECOND + cpu.tv_nsec / 1000,
                           conn->holding ? conn->holding->rows_tested : 0};
}

bool fr_scan_was_wide(const fr_conn *conn, fr_scan_meter meter, int64_t rows, int64_t found) {
    enum { ROWS_A_MICROSECOND = 150, MICROSECONDS_TO_START = 10000, MICROSECONDS_A_FOUND_ROW = 2 };
    fr_scan_meter now = fr_scan_meter_start(conn);
    /* Rows that a join or another condition turns away are not counted, so the time must tell too.
     * Waiting for a core is not the scan's doing. */
    fr_micros spent = FR_MIN(now.start - meter.start, now.cpu_start - meter.cpu_start) -
                      MICROSECONDS_TO_START - MICROSECONDS_A_FOUND_ROW * found;
    int64_t scanned =
        FR_MAX((int64_t)(now.rows_tested - meter.rows_tested), spent * ROWS_A_MICROSECOND);
    return scanned >= rows / 4 && rows >= 16 * found;
}

/* A scan is the faster way to a large part of a table. */
static int64_t most_to_find(const fr_key_read *read) {
    return FR_MIN(FR_MAX(fr_point_rows(read->at), SMALL_TABLE) / 8, FR_MOST_HELD_ROWS);
}

static bool can_be_mirrored(const fr_key_read *read) {
    const fr_table_spec *spec = read->table->spec;
    if (spec->input || (spec->forgets && read->filter)) return false;
    /* It finds a key by its bytes, so it would miss -0.0 for 0.0, and 30 days for a month. */
    FR_EACH (key, read->on)
        FR_EACH (column, spec->columns)
            if (fr_name_equal(column->name, key->left) && !fr_type_equal_means_same(column->type))
                return false;
    return read->on.count > 0 || fr_point_rows(read->at) <= LARGEST_WITHOUT_KEY;
}

void fr_mirror_note_scan(const fr_conn *conn, const fr_key_read *read, fr_scan_meter meter,
                         int64_t found) {
    if (!fr_conn_is_holding(conn) || !can_be_mirrored(read)) return;
    fr_mirrors *all = conn->store->mirrors;
    int64_t rows = fr_point_rows(read->at);
    bool wide = rows >= SMALL_TABLE && fr_scan_was_wide(conn, meter, rows, found);
    pthread_mutex_lock(&all->lock);
    mirror *m = find(conn, read);
    if (!m) m = add_mirror(conn, read);
    if (!m->filled && m->state == FREE) {
        bool unchanged = !m->scanned_version || m->scanned_version == read->at.version;
        bool easy = fr_conn_write_of(conn, read->table)
                        ? rows < SMALL_TABLE
                        : unchanged && rows <= LARGEST_UNCHANGING && found <= most_to_find(read);
        m->scans = FR_MAX(m->scans + (wide || easy ? 1 : -1), 0);
        m->scanned_version = read->at.version;
        m->most_rows = wide ? INT64_MAX : FR_MAX(2 * rows, SMALL_TABLE);
        m->used_at = fr_monotonic();
    }
    pthread_mutex_unlock(&all->lock);
}

/* With the lock held. Returns its rows, for the caller to free without it. */
static fr_row_hash *lose(mirror *m) {
    fr_row_hash *hash = m->hash;
    m->hash = NULL;
    m->filled = m->spoiled = false;
    m->scans = m->reads = 0;
    m->losses = FR_MIN(m->losses + 1, MOST_DOUBLINGS);
    return hash;
}

/* `point` is where it now stands, or NULL if it is of no more use. */
static void release(fr_mirrors *all, mirror *m, const fr_point *point) {
    pthread_mutex_lock(&all->lock);
    m->filled = true;
    if (point) m->point = *point;
    if (++m->reads % READS_TO_FORGIVE_A_LOSS == 0 && m->losses > 0) m->losses--;
    fr_row_hash *lost = !point || m->spoiled ? lose(m) : NULL;
    m->state = FREE;
    pthread_cond_broadcast(&all->freed);
    pthread_mutex_unlock(&all->lock);
    fr_row_hash_free(lost);
}

/* The mirror that is to answer, which is then this thread's; or NULL. */
static mirror *claim(const fr_conn *conn, const fr_key_read *read) {
    const fr_store *store = conn->store;
    fr_mirrors *all = store->mirrors;
    mirror *m = NULL;
    pthread_mutex_lock(&all->lock);
    while ((m = find(conn, read)) && m->state == IN_USE) pthread_cond_wait(&all->freed, &all->lock);
    if (!m && store->keys_always_spread) m = add_mirror(conn, read);
    if (m && m->filled) m->spoiled |= fr_point_rows(read->at) > m->most_rows;
    if (m && m->state == FREE && !m->spoiled &&
        (m->filled || store->keys_always_spread || m->scans >= SCANS_BEFORE_FILLING << m->losses))
        m->state = m->filled ? IN_USE : FILLING;
    else
        m = NULL;
    pthread_mutex_unlock(&all->lock);
    return m;
}

static bool same_point(fr_point a, fr_point b) {
    return a.version == b.version && a.added == b.added && a.removed == b.removed;
}

/* Of rows that came or went between two versions. */
typedef struct intake {
    fr_row_hash *hash;
    int64_t from, to;
} intake;

/* The rows of one call come from one half of the statement. */
static bool take_rows(void *context, const fr_held *rows) {
    const intake *change = context;
    const fr_held_column *versions = &rows->columns.items[rows->columns.count - 1];
    size_t came = 0;
    for (size_t row = 0; row < rows->count; row++)
        came += ((const int64_t *)versions->values)[row] > change->from;
    if (versions->nulls) return false;
    if (came == rows->count) return fr_row_hash_add(change->hash, rows);
    return came == 0 && fr_row_hash_remove(change->hash, rows, change->to);
}

/* A row for which the filter fails gets no version. That ends the mirror and not the transaction,
 * and leaves it to the query whether that row matters. */
static void add_select(fr_sql *sql, const fr_conn *conn, const mirror *m, fr_row_fate fate,
                       int64_t from, int64_t to) {
    fr_sql *list = FR_SQL_NEW(sql->arena, "");
    fr_table_query query = {fate, from, to, list};
    for (size_t i = 0; i + 1 < m->fields.count; i++)
        FR_SQL(list, "%I AS __fr_%z, ", m->fields.items[i].name, i);
    if (m->filter) {
        FR_SQL(list, "CASE WHEN TRY(%V) THEN " FR_ROW_VERSION " END AS __fr_last", m->filter);
        query.where = FR_SQL_NEW(sql->arena, "TRY((%V) IS TRUE) IS NOT FALSE", m->filter);
    } else {
        FR_SQL(list, FR_ROW_VERSION);
    }
    if (sql->size > 0) FR_SQL(sql, " UNION ALL ");
    fr_table_sql_query(sql, conn, m->table, &query);
}

static fr_code pour(fr_conn *conn, const fr_sql *rows, intake change, bool *whole, fr_error *err) {
    fr_held_sink sink = {fr_row_hash_shape(change.hash), take_rows, &change};
    return fr_conn_pour(conn, rows, &sink, whole, err);
}

/* Each of these two sets *done if the mirror is then at that point. */
static fr_code fill(fr_conn *conn, mirror *m, fr_point at, bool *done, fr_error *err) {
    int64_t expected = fr_point_rows(at) / (m->filter ? 8 : 1);
    m->hash = fr_row_hash_new(&m->fields, m->key_count, expected, at.version,
                              &conn->store->mirrors->allowance);
    *done = false;
    if (!m->hash) return FR_OK;
    fr_sql *rows = FR_SQL_NEW(conn->arena, "");
    add_select(rows, conn, m, FR_ROWS_KEPT, at.version, at.version);
    return pour(conn, rows, (intake){m->hash, -1}, done, err);
}

static fr_code catch_up(fr_conn *conn, mirror *m, fr_point at, bool *done, fr_error *err) {
    fr_point from = m->point;
    bool removals = at.removed > from.removed;
    *done = at.version > from.version &&
            !(removals && (m->spec->forgets || from.version < fr_table_oldest_version(m->table)));
    if (!*done) return FR_OK;
    /* Which of several versions took each row is not asked. */
    if (removals && at.version > from.version + 1) fr_row_hash_forget_before(m->hash, at.version);
    fr_sql *rows = FR_SQL_NEW(conn->arena, "");
    add_select(rows, conn, m, FR_ROWS_ADDED, from.version, at.version);
    if (removals) add_select(rows, conn, m, FR_ROWS_REMOVED, from.version, at.version);
    return pour(conn, rows, (intake){m->hash, from.version, at.version}, done, err);
}

static const fr_sql *search(const fr_conn *conn, const mirror *m, const fr_key_read *read) {
    fr_strings names = {0};
    FR_EACH (key, read->on) FR_PUSH(conn->arena, names, key->right);
    fr_held keys = {conn->holding, .count = 1};
    if (read->keys && !fr_held_view(read->keys->held, &names, &keys)) return NULL;
    return fr_row_hash_find(m->hash,
                            &(fr_row_search){&keys, &read->on, read->born_by, read->at.version,
                                             &read->columns, (size_t)most_to_find(read)});
}

fr_code fr_mirror_read(fr_conn *conn, const fr_key_read *read, const fr_sql **out, fr_error *err) {
    /* A transaction from before a change of columns sees other values under the same names. */
    bool sees_columns = conn->pass.since >= read->table->columns_changed_at;
    mirror *m = fr_conn_is_holding(conn) && sees_columns && can_be_mirrored(read)
                    ? claim(conn, read)
                    : NULL;
    *out = NULL;
    if (!m) return FR_OK;
    fr_point point = m->point;
    fr_code rc = FR_OK;
    bool good = true;
    if (!m->hash || (point.version <= read->at.version && !same_point(point, read->at))) {
        point = read->at;
        rc = (m->hash ? catch_up : fill)(conn, m, point, &good, err);
        good = good && rc == FR_OK &&
               (m->filter || fr_row_hash_count(m->hash) == fr_point_rows(point));
    }
    if (good) *out = search(conn, m, read);
    if (*out || !good) m->used_at = fr_monotonic();
    release(conn->store->mirrors, m, good ? &point : NULL);
    return rc;
}

bool fr_table_is_mirrored(const fr_table *table) {
    fr_mirrors *all = table->store->mirrors;
    bool found = false;
    pthread_mutex_lock(&all->lock);
    for (const mirror *m = all->first; m; m = m->next) found |= m->table == table && m->filled;
    pthread_mutex_unlock(&all->lock);
    return found;
}

/* False if `rows` lacks a column. It is NULL for none. */
static bool as_mirrored(const fr_conn *conn, const mirror *m, const fr_sql *rows, fr_held *out) {
    fr_strings names = {0};
    FR_EACH (field, m->fields) FR_PUSH(conn->arena, names, field->name);
    *out = (fr_held){0};
    return !rows || fr_held_view(rows->held, &names, out);
}

void fr_mirrors_follow(fr_conn *conn, const fr_table *table, fr_point before, const fr_sql *removed,
                       const fr_sql *added) {
    fr_mirrors *all = conn->store->mirrors;
    fr_point after = fr_table_point_in(conn, table);
    if (same_point(before, after)) return;
    pthread_mutex_lock(&all->lock);
    for (mirror *m = all->first; m; m = m->next) {
        fr_held going, coming;
        /* One that is in use catches up later, so that a writer never waits for a reader. */
        if (m->table != table || m->filter || m->state != FREE || !m->filled || m->spoiled ||
            !same_point(m->point, before) || !as_mirrored(conn, m, removed, &going) ||
            !as_mirrored(conn, m, added, &coming))
            continue;
        m->state = IN_USE;
        pthread_mutex_unlock(&all->lock);
        bool good = (!removed || fr_row_hash_remove(m->hash, &going, after.version)) &&
                    (!added || fr_row_hash_add(m->hash, &coming));
        pthread_mutex_lock(&all->lock);
        m->point = after;
        m->spoiled |= !good;
        m->state = FREE;
        pthread_cond_broadcast(&all->freed);
    }
    pthread_mutex_unlock(&all->lock);
}

void fr_mirrors_end_write(const fr_write *write, bool committed) {
    fr_mirrors *all = write->table->store->mirrors;
    pthread_mutex_lock(&all->lock);
    for (mirror *m = all->first; m; m = m->next)
        if (m->table == write->table && m->filled && m->point.version == write->version)
            m->spoiled |= !committed || !same_point(m->point, write->state.point);
    pthread_mutex_unlock(&all->lock);
}

void fr_mirrors_tidy(fr_mirrors *all, bool give_up_memory) {
    mirror *unwanted = NULL;
    fr_micros now = fr_monotonic();
    fr_arena *arena = fr_arena_new();
    FR_LIST(fr_row_hash *) lost = {0};
    pthread_mutex_lock(&all->lock);
    for (mirror **link = &all->first, *m = NULL; (m = *link);) {
        m->spoiled |= give_up_memory && m->filled;
        bool idle = now - m->used_at > LONGEST_UNUSED;
        if (m->state == FREE && (m->spoiled || (idle && m->filled))) {
            FR_PUSH(arena, lost, lose(m));
            m->used_at = now;
        } else if (m->state == FREE &&
                   (idle || m->table->holds == 0 || m->spec != m->table->spec)) {
            *link = m->next;
            m->next = unwanted;
            unwanted = m;
            continue;
        }
        link = &m->next;
    }
    pthread_mutex_unlock(&all->lock);
    FR_EACH (hash, lost) fr_row_hash_free(*hash);
    free_mirrors(unwanted);
    fr_arena_free(arena);
}
