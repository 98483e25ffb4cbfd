#include "mysql/group.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "mysql/charset.h"
#include "mysql/rows.h"
#include "mysql/statement.h"
#include "mysql/table_map.h"

enum { LARGEST_KEPT_BUFFER = 16 << 20 };

/* In a buffer of held events, each one's body follows this. */
typedef struct held_event {
    uint32_t type, time, size;
} held_event;

typedef struct mapped_table {
    uint64_t id;
    bool is_wanted;
} mapped_table;

typedef struct savepoint {
    const char *name;
    size_t held;
} savepoint;

typedef struct prepared {
    struct prepared *next;
    char *name;
    int64_t start;
    fr_buffer held;
} prepared;

typedef struct group {
    enum { CLOSED, ALONE, TRANSACTION } state;
    int64_t start;
    bool is_xa;        /* it may commit after other shards have been found, so all is held */
    bool is_tentative; /* the first or the failed phase of an ALTER that MariaDB logs in two */
    const char *xa_name;
    FR_LIST(mapped_table) tables;
    FR_LIST(savepoint) savepoints;
} group;

struct fr_mysql_groups {
    fr_cdc *cdc;
    const fr_mysql_traits *traits;
    fr_buffer *arrivals;
    fr_mysql_rows *rows;
    prepared *prepared; /* oldest first */
    fr_buffer inflated, decoded;

    group now;
    fr_arena *arena; /* the group's */
    fr_buffer held;
    int64_t mark; /* after the event in hand */
};

fr_mysql_groups *fr_mysql_groups_new(fr_cdc *cdc, const fr_mysql_traits *traits,
                                     fr_buffer *arrivals) {
    fr_mysql_groups *g = FR_NEW(fr_mysql_groups);
    *g = (fr_mysql_groups){cdc, traits, arrivals, fr_mysql_rows_new(cdc, traits),
                           .arena = fr_arena_new()};
    return g;
}

static void drop_prepared(prepared **link) {
    prepared *done = *link;
    *link = done->next;
    fr_buffer_free(&done->held);
    free(done->name);
    free(done);
}

void fr_mysql_groups_free(fr_mysql_groups *g) {
    while (g->prepared) drop_prepared(&g->prepared);
    fr_mysql_rows_free(g->rows);
    fr_buffer_free(&g->inflated);
    fr_buffer_free(&g->decoded);
    fr_buffer_free(&g->held);
    fr_arena_free(g->arena);
    free(g);
}

bool fr_mysql_groups_are_closed(const fr_mysql_groups *g) {
    return g->now.state == CLOSED;
}

int64_t fr_mysql_groups_oldest_prepared(const fr_mysql_groups *g) {
    return g->prepared ? g->prepared->start : 0;
}

static fr_code refuse(const fr_mysql_event *event, const char *why, fr_error *err) {
    return fr_fail(err, FR_E_GAP, NULL, "an event of type %d %s", event->type, why);
}

static fr_code close_group(fr_mysql_groups *g) {
    g->now = (group){CLOSED};
    fr_arena_reset(g->arena);
    if (g->held.capacity > LARGEST_KEPT_BUFFER) fr_buffer_free(&g->held);
    fr_buffer_clear(&g->held);
    return FR_OK;
}

static fr_code apply(fr_mysql_groups *g, const fr_buffer *held, fr_error *err) {
    fr_mysql_rows_begin(g->rows, g->mark);
    for (size_t at = 0; at < held->size;) {
        held_event head;
        memcpy(&head, held->data + at, sizeof head);
        const fr_bytes body = {held->data + at + sizeof head, head.size};
        const fr_mysql_event event = {(uint8_t)head.type, head.time, .body = fr_wire_over(body)};
        FR_TRY(fr_mysql_rows_take(g->rows, &event, err));
        at += sizeof head + head.size;
    }
    return close_group(g);
}

static fr_code open_group(fr_mysql_groups *g, const fr_mysql_event *event, int64_t start,
                          fr_error *err) {
    enum { STANDS_ALONE = 1, HAS_COMMIT_ID = 2, PREPARES_XA = 64, ENDS_XA = 128 };
    enum { STARTS_ALTER = 2, UNDOES_ALTER = 8 };
    if (g->now.state != CLOSED) return refuse(event, "starts a transaction inside another", err);
    g->now = (group){ALONE, start};
    if (event->type != FR_EVENT_MARIADB_GTID) return FR_OK;
    fr_mysql_wire body = event->body;
    fr_wire_bytes(&body, 12);
    uint64_t flags = fr_wire_number(&body, 1);
    if (!(flags & STANDS_ALONE)) g->now.state = TRANSACTION;
    g->now.is_xa = flags & PREPARES_XA;
    if (flags & HAS_COMMIT_ID) fr_wire_bytes(&body, 8);
    if (!(flags & (PREPARES_XA | ENDS_XA)) && body.at < body.end)
        g->now.is_tentative = fr_wire_number(&body, 1) & (STARTS_ALTER | UNDOES_ALTER);
    return body.is_broken ? refuse(event, "is damaged", err) : FR_OK;
}

static mapped_table *find_table(const fr_mysql_groups *g, uint64_t id) {
    FR_EACH (table, g->now.tables)
        if (table->id == id) return table;
    return NULL;
}

static fr_code hold(fr_mysql_groups *g, const fr_mysql_event *event, fr_error *err) {
    fr_mysql_wire body = event->body;
    uint64_t id = fr_wire_number(&body, 6);
    if (event->type == FR_EVENT_TABLE_MAP) {
        fr_cdc_name name;
        body = event->body;
        fr_mysql_read_table_name(&body, &id, &name);
        if (!find_table(g, id)) FR_PUSH(g->arena, g->now.tables, (mapped_table){id});
        find_table(g, id)->is_wanted = g->now.is_xa || fr_mysql_rows_are_wanted(g->rows, name);
    }
    const mapped_table *table = find_table(g, id);
    if (body.is_broken) return refuse(event, "is damaged", err);
    if (!table) return refuse(event, "has rows of a table that was never named", err);
    if (!table->is_wanted) return FR_OK;
    fr_bytes bytes = fr_wire_rest(&event->body);
    fr_buffer_add(&g->held, &(held_event){event->type, event->time, (uint32_t)bytes.size},
                  sizeof(held_event));
    fr_buffer_add(&g->held, bytes.data, bytes.size);
    return FR_OK;
}

static fr_code prepare(fr_mysql_groups *g, const fr_mysql_event *event, fr_error *err) {
    fr_mysql_wire body = event->body;
    bool commits_too = fr_wire_number(&body, 1);
    if (body.is_broken || !g->now.xa_name) return refuse(event, "is damaged", err);
    if (commits_too) return apply(g, &g->held, err);
    prepared **link = &g->prepared;
    while (*link) link = &(*link)->next;
    *link = FR_NEW(prepared);
    **link = (prepared){NULL, fr_strdup(g->now.xa_name), g->now.start, g->held};
    g->held = (fr_buffer){0};
    return close_group(g);
}

static const char *xa_name_of(fr_mysql_tokens rest) {
    const char *name = "";
    enum { MOST_TOKENS = 7 }; /* X '..' , X '..' , 1 */
    for (int i = 0; i < MOST_TOKENS && rest.at < rest.end; i++)
        name = fr_arena_printf(rest.arena, "%s%s", name, rest.at++->text);
    return name;
}

/* It was prepared before the place where we started, so a snapshot may have missed its rows. */
static void renew_snapshots(fr_mysql_groups *g) {
    fr_cdc_shards shards = fr_cdc_all_shards(g->cdc, g->arena);
    FR_EACH (shard, shards) {
        const fr_cdc_options *options = (*shard)->definition->config;
        if ((*shard)->since < g->mark && options->start < FR_CDC_START_LATEST)
            fr_cdc_read_again(*shard);
    }
}

static fr_code take_xa(fr_mysql_groups *g, fr_mysql_tokens rest, fr_error *err) {
    if (fr_mysql_take(&rest, "START|END")) {
        g->now.state = TRANSACTION;
        g->now.is_xa = true;
        g->now.xa_name = xa_name_of(rest);
        return FR_OK;
    }
    bool commits = fr_mysql_sees(rest, "COMMIT");
    if (g->now.state == TRANSACTION) return commits ? apply(g, &g->held, err) : close_group(g);
    fr_mysql_skip(&rest);
    const char *name = xa_name_of(rest);
    prepared **link = &g->prepared;
    while (*link && !fr_text_equal((*link)->name, name)) link = &(*link)->next;
    if (commits && !*link) renew_snapshots(g);
    if (commits && *link) FR_TRY(apply(g, &(*link)->held, err));
    if (*link) drop_prepared(link);
    return close_group(g);
}

static fr_code roll_back_to(fr_mysql_groups *g, const char *name) {
    for (; g->now.savepoints.count > 0; g->now.savepoints.count--) {
        const savepoint *last = &g->now.savepoints.items[g->now.savepoints.count - 1];
        if (!fr_name_equal(last->name, name)) continue;
        g->held.size = last->held;
        return FR_OK;
    }
    /* One that came before the first write is not logged. */
    g->held.size = 0;
    return FR_OK;
}

static fr_code take_statement(fr_mysql_groups *g, const fr_mysql_statement *statement,
                              fr_error *err) {
    fr_mysql_tokens rest = statement->tokens;
    if (fr_mysql_take(&rest, "COMMIT")) return apply(g, &g->held, err);
    if (fr_mysql_take(&rest, "ROLLBACK TO")) return roll_back_to(g, rest.at->text);
    if (fr_mysql_take(&rest, "ROLLBACK")) return close_group(g);
    if (fr_mysql_take(&rest, "XA")) return take_xa(g, rest, err);
    if (fr_mysql_take(&rest, "SAVEPOINT")) {
        FR_PUSH(g->arena, g->now.savepoints, (savepoint){rest.at->text, g->held.size});
        return FR_OK;
    }
    if (!g->now.is_tentative)
        FR_TRY(fr_mysql_follow_statement(g->cdc, g->traits, statement, g->arrivals, err));
    return g->now.state == ALONE ? close_group(g) : FR_OK;
}

/* The session's settings come in a fixed order, and ours are among the first. */
static void read_settings(fr_mysql_wire settings, uint64_t *sql_mode, unsigned *collation) {
    enum { FLAGS = 0, SQL_MODE = 1, COUNTER = 3, CHARSET = 4, CATALOG = 6 };
    while (settings.at < settings.end) {
        switch (fr_wire_number(&settings, 1)) {
        case FLAGS:
        case COUNTER: fr_wire_bytes(&settings, 4); break;
        case SQL_MODE: *sql_mode = fr_wire_number(&settings, 8); break;
        case CATALOG: fr_wire_bytes(&settings, fr_wire_number(&settings, 1)); break;
        case CHARSET: *collation = (unsigned)fr_wire_number(&settings, 2); return;
        default: return;
        }
    }
}

/* Text that cannot be decoded is left as it is: the names in it may still be ASCII. */
static fr_bytes in_utf8(fr_mysql_groups *g, fr_bytes text, unsigned collation) {
    enum { FIRST_GB18030 = 248, LAST_GB18030 = 250 };
    const MARIADB_CHARSET_INFO *known = mariadb_get_charset_by_nr(collation);
    const char *name = collation >= FIRST_GB18030 && collation <= LAST_GB18030 ? "gb18030"
                       : known                                                 ? known->csname
                                                                               : "utf8mb4";
    fr_mysql_charset charset;
    if (fr_mysql_charset_open(&charset, name))
        fr_mysql_charset_decode(&charset, &text, &g->decoded);
    fr_mysql_charset_close(&charset);
    return text;
}

static fr_code take_query(fr_mysql_groups *g, const fr_mysql_event *event, fr_error *err) {
    fr_mysql_wire body = event->body;
    fr_wire_bytes(&body, 8); /* the session, and the time taken */
    uint64_t database_size = fr_wire_number(&body, 1), failure = fr_wire_number(&body, 2);
    uint64_t settings_size = fr_wire_number(&body, 2), sql_mode = 0;
    if (event->type == FR_EVENT_LOAD_QUERY) fr_wire_bytes(&body, 13);
    fr_bytes settings = fr_wire_bytes(&body, settings_size);
    fr_bytes database = fr_wire_bytes(&body, database_size + 1);
    if (event->type == FR_EVENT_COMPRESSED_QUERY) fr_mysql_inflate(&body, &g->inflated);
    if (body.is_broken) return refuse(event, "is damaged", err);
    fr_bytes text = fr_wire_rest(&body);
    if (text.size == strlen("BEGIN") && memcmp(text.data, "BEGIN", text.size) == 0) {
        g->now.state = TRANSACTION;
        return FR_OK;
    }
    unsigned collation = 0;
    read_settings(fr_wire_over(settings), &sql_mode, &collation);
    const fr_mysql_statement statement = {
        fr_mysql_tokenize(g->arena, in_utf8(g, text, collation), sql_mode, g->traits->is_mariadb),
        fr_arena_copy(g->arena, database.data, database_size), failure != 0, g->mark};
    return take_statement(g, &statement, err);
}

static fr_code take_member(fr_mysql_groups *g, const fr_mysql_event *event, fr_error *err) {
    bool has_rows = event->type == FR_EVENT_TABLE_MAP ||
                    fr_mysql_holds_rows(event->type, &(fr_mysql_rows_kind){0});
    bool ends = event->type == FR_EVENT_XID || event->type == FR_EVENT_XA_PREPARE;
    bool is_query = event->type == FR_EVENT_QUERY || event->type == FR_EVENT_COMPRESSED_QUERY ||
                    event->type == FR_EVENT_LOAD_QUERY;
    if (is_query ? g->now.state == CLOSED : (has_rows || ends) && g->now.state != TRANSACTION)
        return refuse(event, "lies outside any transaction", err);
    if (has_rows) return hold(g, event, err);
    if (is_query) return take_query(g, event, err);
    switch (event->type) {
    case FR_EVENT_XID: return apply(g, &g->held, err);
    case FR_EVENT_XA_PREPARE: return prepare(g, event, err);
    case FR_EVENT_INCIDENT: return refuse(event, "says that the server left changes out", err);
    /* These change no table by themselves. */
    case FR_EVENT_STOP:
    case FR_EVENT_INTVAR:
    case FR_EVENT_APPEND_BLOCK:
    case FR_EVENT_DELETE_FILE:
    case FR_EVENT_RAND:
    case FR_EVENT_USER_VAR:
    case FR_EVENT_BEGIN_LOAD:
    case FR_EVENT_ROWS_QUERY:
    case FR_EVENT_PREVIOUS_GTIDS:
    case FR_EVENT_TRANSACTION_CONTEXT:
    case FR_EVENT_VIEW_CHANGE:
    case FR_EVENT_ANNOTATE_ROWS:
    case FR_EVENT_CHECKPOINT:
    case FR_EVENT_GTID_LIST:
    case FR_EVENT_START_ENCRYPTION: return FR_OK;
    default: return refuse(event, "is not one that freshet knows", err);
    }
}

static fr_code take_payload(fr_mysql_groups *g, const fr_mysql_event *event, fr_error *err) {
    fr_mysql_payload *payload = fr_mysql_payload_open(event->body);
    fr_code rc = FR_OK;
    while (rc == FR_OK) {
        fr_bytes bytes;
        fr_mysql_event member;
        bool is_sound = fr_mysql_payload_next(payload, &bytes);
        if (is_sound && !bytes.data && g->now.state == CLOSED) break;
        rc = is_sound && bytes.data && !fr_mysql_event_open(bytes, &(bool){false}, &member)
                 ? take_member(g, &member, err)
                 : refuse(event, "is damaged", err);
    }
    fr_mysql_payload_close(payload);
    return rc;
}

fr_code fr_mysql_groups_take(fr_mysql_groups *g, const fr_mysql_event *event, int64_t start,
                             int64_t end, fr_error *err) {
    g->mark = end;
    /* A group that a file ends in was cut short by a crash, and never committed. */
    if (event->type == FR_EVENT_FORMAT) return close_group(g);
    if (fr_mysql_begins_group(event)) return open_group(g, event, start, err);
    return event->type == FR_EVENT_PAYLOAD ? take_payload(g, event, err)
                                           : take_member(g, event, err);
}
