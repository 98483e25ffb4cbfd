/* A file's name and an offset also fit a log that was reset, restored, or written by another
 * server. So a place is stored with hashes of its file's first event and of the event that ends
 * there, and both are read again before anything is taken. */
#include "mysql/follower.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "mysql/group.h"

enum { REMEMBERED_GROUPS = 4096, HASHED_TAIL = 16 };

typedef struct witness {
    uint64_t file_hash, event_hash;
    uint64_t event_size; /* 0 if no event is known to end at the mark */
    uint64_t oldest_prepared;
    const char *base;
} witness;

struct fr_mysql_follower {
    fr_cdc *cdc;
    fr_mysql_groups *groups;
    const char *base;
    fr_buffer text;

    int64_t resumed_at;
    witness expected;
    bool has_witness, is_resuming;

    bool has_checksum;
    uint32_t file, offset; /* after the last event */
    bool has_wrapped;      /* the file has passed 4 GiB, where no reader can start */
    uint64_t file_hash;
    int64_t group_starts[REMEMBERED_GROUPS];
    size_t group_count;
};

static bool read_witness(const char *text, witness *out) {
    uint64_t *numbers[] = {&out->file_hash, &out->event_hash, &out->event_size,
                           &out->oldest_prepared};
    for (size_t i = 0; text && i < FR_COUNT(numbers); i++) {
        char *end = NULL;
        *numbers[i] = strtoull(text, &end, 16);
        text = *end == ' ' ? end + 1 : NULL;
    }
    out->base = text;
    return text != NULL;
}

/* Not by printf, since every transaction gets one. */
static void write_hex(fr_buffer *out, uint64_t number) {
    char digits[17];
    size_t at = sizeof digits - 1;
    digits[at] = ' ';
    do digits[--at] = "0123456789abcdef"[number & 15];
    while (number >>= 4);
    fr_buffer_add(out, digits + at, sizeof digits - at);
}

static fr_code commit(fr_mysql_follower *f, int64_t mark, uint64_t event_hash, size_t event_size,
                      fr_error *err) {
    fr_buffer_clear(&f->text);
    write_hex(&f->text, f->file_hash);
    write_hex(&f->text, event_hash);
    write_hex(&f->text, event_size);
    write_hex(&f->text, (uint64_t)fr_mysql_groups_oldest_prepared(f->groups));
    fr_buffer_text(&f->text, f->base);
    return fr_cdc_commit(f->cdc, mark, f->text.data, err);
}

int64_t fr_mysql_show_mark(int64_t mark, const char *text, fr_buffer *name) {
    witness known;
    fr_mysql_file_name(name, read_witness(text, &known) ? known.base : "binlog", mark);
    return fr_mysql_offset_of(mark);
}

fr_mysql_follower *fr_mysql_follower_new(fr_cdc *cdc, const fr_mysql_traits *traits,
                                         const char *base, int64_t mark, const char *text,
                                         fr_buffer *arrivals) {
    fr_mysql_follower *f = FR_NEW(fr_mysql_follower);
    f->cdc = cdc;
    f->groups = fr_mysql_groups_new(cdc, traits, arrivals);
    f->base = base;
    f->resumed_at = mark;
    f->is_resuming = true;
    f->has_witness = read_witness(text, &f->expected);
    if (!f->has_witness) f->expected = (witness){0};
    f->expected.base = NULL;
    f->file = fr_mysql_file_of(fr_mysql_follower_start(f));
    f->offset = fr_mysql_offset_of(fr_mysql_follower_start(f));
    return f;
}

void fr_mysql_follower_free(fr_mysql_follower *f) {
    if (!f) return;
    fr_mysql_groups_free(f->groups);
    fr_buffer_free(&f->text);
    free(f);
}

/* A prepared transaction's rows are read again, to be at hand when it commits. */
int64_t fr_mysql_follower_start(const fr_mysql_follower *f) {
    return f->expected.oldest_prepared ? (int64_t)f->expected.oldest_prepared
                                       : f->resumed_at - (int64_t)f->expected.event_size;
}

int64_t fr_mysql_follower_before_last(const fr_mysql_follower *f, size_t count) {
    if (count > FR_MIN(f->group_count, REMEMBERED_GROUPS)) return FR_UNKNOWN;
    return f->group_starts[(f->group_count - count) % REMEMBERED_GROUPS];
}

/* The header has its time, server and place, and the tail its checksum or its transaction. */
static uint64_t hash_of(fr_bytes event) {
    size_t tail = FR_MIN(event.size - FR_MYSQL_HEADER_SIZE, HASHED_TAIL);
    uint64_t hash = fr_hash(FR_HASH_START, event.data, FR_MYSQL_HEADER_SIZE);
    return fr_hash(hash, event.data + event.size - tail, tail);
}

static fr_code fail_other_log(fr_error *err) {
    return fr_fail(err, FR_E_GAP, NULL,
                   "it is not the log that was read up to here: it was reset or restored, or this "
                   "is another server");
}

static fr_code take_rotation(fr_mysql_follower *f, fr_mysql_wire body, fr_error *err) {
    uint64_t offset = fr_wire_number(&body, 8);
    fr_buffer_clear(&f->text);
    fr_buffer_add(&f->text, body.at, fr_wire_rest(&body).size);
    int64_t mark = fr_mysql_mark_of(f->text.data, (int64_t)offset);
    if (mark == FR_UNKNOWN || fr_mysql_file_of(mark) < f->file)
        return fr_fail(err, FR_E_GAP, NULL, "the event that names the next file is damaged");
    if (fr_mysql_file_of(mark) == f->file) return FR_OK;
    if (f->is_resuming && mark > f->resumed_at) return fail_other_log(err);
    f->file = fr_mysql_file_of(mark);
    f->offset = FR_MYSQL_FIRST_OFFSET;
    f->has_wrapped = false;
    return FR_OK;
}

/* The server sends a file's first event wherever in the file we start. */
static fr_code take_format(fr_mysql_follower *f, const fr_mysql_event *event, fr_error *err) {
    f->file_hash = (uint64_t)event->server << 32 | event->time;
    if (!f->is_resuming || f->file != fr_mysql_file_of(f->resumed_at)) return FR_OK;
    if (f->has_witness && f->file_hash != f->expected.file_hash) return fail_other_log(err);
    f->is_resuming = f->expected.event_size > 0;
    return f->has_witness ? FR_OK : commit(f, f->resumed_at, 0, 0, err);
}

static fr_code take_placed(fr_mysql_follower *f, const fr_mysql_event *event, fr_bytes bytes,
                           fr_error *err) {
    uint32_t start_offset = event->end - (uint32_t)bytes.size;
    /* A server may leave out an event that means nothing to a replica, but never goes back. */
    if (start_offset - f->offset > FR_MYSQL_LARGEST_EVENT)
        return fr_fail(err, FR_E_GAP, NULL, "an event is not where it says that it is");
    int64_t start = fr_mysql_mark(f->file, f->has_wrapped ? UINT32_MAX : start_offset);
    f->has_wrapped |= event->end < f->offset;
    int64_t end =
        f->has_wrapped ? fr_mysql_mark(f->file + 1, 0) : fr_mysql_mark(f->file, event->end);
    if (f->is_resuming && end >= f->resumed_at) {
        if (end > f->resumed_at || hash_of(bytes) != f->expected.event_hash)
            return fail_other_log(err);
        f->is_resuming = false;
    }
    if (end > f->resumed_at || f->expected.oldest_prepared) {
        if (fr_mysql_begins_group(event))
            f->group_starts[f->group_count++ % REMEMBERED_GROUPS] = start;
        uint64_t generation = fr_cdc_generation(f->cdc);
        FR_TRY(fr_mysql_groups_take(f->groups, event, start, end, err));
        if (f->has_wrapped && generation != fr_cdc_generation(f->cdc))
            return fr_fail(err, FR_E_GAP, NULL, "a table is altered past the file's first 4 GiB");
    }
    f->offset = event->end;
    if (end <= f->resumed_at || f->has_wrapped || !fr_mysql_groups_are_closed(f->groups))
        return FR_OK;
    /* The first event is sent with other flags once its file is closed. */
    return commit(f, end, hash_of(bytes), event->type == FR_EVENT_FORMAT ? 0 : bytes.size, err);
}

static fr_code follow(fr_mysql_follower *f, fr_bytes bytes, fr_error *err) {
    fr_mysql_event event;
    const char *fault = fr_mysql_event_open(bytes, &f->has_checksum, &event);
    if (fault) return fr_fail(err, FR_E_GAP, NULL, "an event %s", fault);
    if (event.type == FR_EVENT_HEARTBEAT || event.type == FR_EVENT_HEARTBEAT_V2) return FR_OK;
    if (event.type == FR_EVENT_ROTATE) return take_rotation(f, event.body, err);
    if (event.type == FR_EVENT_FORMAT) FR_TRY(take_format(f, &event, err));
    bool is_preamble = event.type == FR_EVENT_FORMAT || event.type == FR_EVENT_START_ENCRYPTION;
    if (is_preamble && event.end == 0) return FR_OK;
    /* Since 11.4, MariaDB writes no place in the events inside a transaction. */
    if (event.end == 0) event.end = f->offset + (uint32_t)bytes.size;
    return take_placed(f, &event, bytes, err);
}

fr_code fr_mysql_follow(fr_mysql_follower *f, fr_bytes bytes, fr_error *err) {
    if (follow(f, bytes, err) == FR_OK) return FR_OK;
    if (err->code != FR_E_GAP) return err->code;
    fr_buffer_clear(&f->text);
    fr_mysql_file_name(&f->text, f->base, fr_mysql_mark(f->file, 0));
    return fr_error_context(err, "the binary log cannot be read on at %s:%" PRIu32, f->text.data,
                            f->offset);
}
