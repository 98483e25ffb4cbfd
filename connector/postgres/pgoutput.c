#include "postgres/pgoutput.h"

#include <string.h>

#include "core/error.h"

/* After a read past the end, or of something that cannot be, it is `damaged` and gives zeros. */
typedef struct reader {
    fr_bytes left;
    bool damaged;
    fr_arena *arena;
} reader;

static const char *take_bytes(reader *in, size_t size) {
    in->damaged |= size > in->left.size;
    if (in->damaged) return NULL;
    in->left.data += size;
    in->left.size -= size;
    return in->left.data - size;
}

static uint64_t take_number(reader *in, size_t size) {
    const char *bytes = take_bytes(in, size);
    uint64_t number = 0;
    for (size_t i = 0; bytes && i < size; i++) number = number << 8 | (uint8_t)bytes[i];
    return number;
}

static int64_t take_lsn(reader *in) {
    uint64_t lsn = take_number(in, 8);
    in->damaged |= lsn > INT64_MAX;
    return in->damaged ? 0 : (int64_t)lsn;
}

static const char *take_name(reader *in) {
    return take_bytes(in, strnlen(in->left.data, in->left.size) + 1);
}

static void take_tuple(reader *in, bool may_leave_out, fr_pg_tuple *tuple) {
    tuple->count = 0;
    for (uint64_t left = take_number(in, 2); left > 0 && !in->damaged; left--) {
        uint64_t form = take_number(in, 1);
        fr_pg_cell cell = {.is_unchanged = form == 'u'};
        if (form == 't') {
            cell.text.size = take_number(in, 4);
            cell.text.data = take_bytes(in, cell.text.size);
        }
        in->damaged |= form != 't' && form != 'n' && !(form == 'u' && may_leave_out);
        FR_PUSH(in->arena, *tuple, cell);
    }
}

static void take_change(reader *in, fr_pg_event_kind kind, fr_pg_event *event) {
    event->kind = kind;
    event->relation = (uint32_t)take_number(in, 4);
    uint64_t part = take_number(in, 1);
    event->old_is_whole = part == 'O';
    event->has_old = part == 'O' || part == 'K';
    if (event->has_old) take_tuple(in, true, &event->old_row);
    if (kind == FR_PG_DELETE) {
        in->damaged |= !event->has_old;
        return;
    }
    if (event->has_old && kind == FR_PG_UPDATE) part = take_number(in, 1);
    in->damaged |= part != 'N';
    take_tuple(in, kind == FR_PG_UPDATE, &event->new_row);
}

static void take_relation(reader *in, fr_pg_event *event) {
    event->kind = FR_PG_RELATION;
    event->relation = (uint32_t)take_number(in, 4);
    take_name(in);     /* its schema */
    take_name(in);     /* its name */
    take_bytes(in, 1); /* the kind of its identity */
    event->columns.count = 0;
    for (uint64_t left = take_number(in, 2); left > 0 && !in->damaged; left--) {
        uint64_t flags = take_number(in, 1);
        FR_PUSH(in->arena, event->columns, {take_name(in), flags == 1});
        take_bytes(in, 8); /* its type and modifier */
        in->damaged |= flags > 1;
    }
}

static void take_truncate(reader *in, fr_pg_event *event) {
    event->kind = FR_PG_TRUNCATE;
    uint64_t left = take_number(in, 4);
    take_bytes(in, 1); /* CASCADE and RESTART IDENTITY */
    event->truncated.count = 0;
    for (; left > 0 && !in->damaged; left--)
        FR_PUSH(in->arena, event->truncated, (uint32_t)take_number(in, 4));
}

static void take_begin(reader *in, fr_pg_event *event) {
    event->kind = FR_PG_BEGIN;
    event->lsn = take_lsn(in);
    in->damaged |= __builtin_add_overflow((int64_t)take_number(in, 8), FR_PG_EPOCH, &event->time);
    event->xid = (uint32_t)take_number(in, 4);
}

static void take_commit(reader *in, fr_pg_event *event) {
    event->kind = FR_PG_COMMIT;
    uint64_t flags = take_number(in, 1);
    int64_t start = take_lsn(in);
    event->lsn = take_lsn(in);
    take_bytes(in, 8); /* the time again */
    in->damaged |= flags != 0 || event->lsn <= start;
}

/* Returns false for a type that the protocol does not have. */
static bool take_logical(reader *in, uint64_t type, fr_pg_event *event) {
    switch (type) {
    case 'B': take_begin(in, event); break;
    case 'C': take_commit(in, event); break;
    case 'R': take_relation(in, event); break;
    case 'I': take_change(in, FR_PG_INSERT, event); break;
    case 'U': take_change(in, FR_PG_UPDATE, event); break;
    case 'D': take_change(in, FR_PG_DELETE, event); break;
    case 'T': take_truncate(in, event); break;
    case 'O':
    case 'Y':
        event->kind = FR_PG_REMARK;
        take_bytes(in, type == 'O' ? 8 : 4);
        take_name(in);
        if (type == 'Y') take_name(in);
        break;
    default: return false;
    }
    return true;
}

fr_code fr_pg_parse(fr_bytes message, fr_arena *arena, fr_pg_event *event, fr_error *err) {
    static const char hint[] =
        "Nothing after it was read. ALTER TABLE … SEEK TO SNAPSHOT starts again beyond it.";
    reader in = {message, false, arena};
    uint64_t type = take_number(&in, 1);
    bool is_known = type == 'k';
    if (type == 'k') {
        event->kind = FR_PG_KEEPALIVE;
        event->lsn = take_lsn(&in);
        take_bytes(&in, 8); /* the server's clock */
        event->wants_reply = take_number(&in, 1) != 0;
    } else if (type == 'w') {
        take_bytes(&in, 24); /* two places in the log, and the server's clock */
        type = take_number(&in, 1);
        is_known = take_logical(&in, type, event);
    }
    if (!is_known && !in.damaged)
        return fr_fail(err, FR_E_UNSUPPORTED, hint, "the log has a message of unknown type 0x%02X",
                       (unsigned)type);
    if (in.damaged || in.left.size > 0)
        return fr_fail(err, FR_E_DATA, hint, "the log has a damaged message of type 0x%02X",
                       (unsigned)type);
    return FR_OK;
}
