#include "session/channel.h"

#include "core/text.h"
#include "store/marks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TURN_PATIENCE (2 * FR_SECOND)

/* The mark's value is the sequence, the epoch and the time, in decimal, with spaces between them.
 */
typedef struct mark_key {
    char text[sizeof "channel:" + FR_LONGEST_CHANNEL_NAME];
} mark_key;

static mark_key key_of(const char *name) {
    mark_key key;
    snprintf(key.text, sizeof key.text, "channel:%s", name);
    return key;
}

fr_code fr_channel_check_name(const char *name, fr_error *err) {
    size_t size = strlen(name);
    if (size > 0 && size <= FR_LONGEST_CHANNEL_NAME && fr_utf8_valid(name, size)) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "Name the channel after its writer, such as orders-1.",
                   "a channel's name must be 1 to %d bytes of UTF-8", FR_LONGEST_CHANNEL_NAME);
}

bool fr_channel_read(fr_store *store, const fr_object *table, const char *name, fr_channel *out) {
    fr_arena *arena = fr_arena_new();
    const char *text = fr_mark_get(store, fr_table_id(table->table), key_of(name).text, arena).text;
    bool found = text != NULL;
    char *rest = NULL;
    out->sequence = found ? strtoll(text, &rest, 10) : FR_NO_SEQUENCE;
    out->epoch = found ? strtoll(rest, &rest, 10) : 0;
    out->written_at = found ? strtoll(rest, NULL, 10) : 0;
    fr_arena_free(arena);
    return found;
}

fr_strings fr_channel_names(fr_store *store, const fr_object *table, fr_arena *arena) {
    return fr_mark_keys(store, fr_table_id(table->table), key_of("").text, arena);
}

void fr_channel_put(fr_conn *conn, const fr_object *table, const char *name,
                    const fr_channel *channel) {
    char value[64] = "";
    if (channel)
        snprintf(value, sizeof value, "%" PRId64 " %" PRId64 " %" PRId64, channel->sequence,
                 channel->epoch, channel->written_at);
    fr_mark_put(conn, fr_table_id(table->table), key_of(name).text, channel ? value : NULL,
                strlen(value));
}

void fr_channel_await(fr_store *store, const fr_object *table, const fr_claim *claim) {
    if (!claim->channel || claim->previous <= 0) return;
    fr_micros deadline = fr_monotonic() + TURN_PATIENCE;
    for (uint64_t seen = 0; fr_monotonic() < deadline;) {
        fr_channel channel;
        fr_channel_read(store, table, claim->channel, &channel);
        if (channel.sequence >= claim->previous || (claim->epoch && claim->epoch != channel.epoch))
            return;
        seen = fr_store_wait_for_change(store, seen, deadline - fr_monotonic());
    }
}

fr_code fr_channel_advance(fr_channel *channel, const fr_claim *claim, bool *duplicate,
                           fr_error *err) {
    if (claim->epoch && claim->epoch != channel->epoch)
        return fr_fail(err, FR_E_CONFLICT,
                       "Give each writer a channel of its own. Open it again to take it back.",
                       channel->epoch
                           ? "another writer has opened channel \"%s\" since this one did"
                           : "channel \"%s\" is not open: its table may have been replaced",
                       claim->channel);
    *duplicate = claim->sequence <= channel->sequence;
    if (*duplicate) return FR_OK;
    if (claim->previous != FR_NO_SEQUENCE && claim->previous != FR_MAX(channel->sequence, 0))
        return fr_fail(err, FR_E_GAP, "Ask for the channel's sequence, and resume after it.",
                       "channel \"%s\" is at sequence %" PRId64 ", but these rows follow %" PRId64,
                       claim->channel, FR_MAX(channel->sequence, 0), claim->previous);
    channel->sequence = claim->sequence;
    channel->written_at = fr_now();
    return FR_OK;
}
