/* Channels. A writer numbers what it sends, and the last number commits with the rows, so a repeat
 * is known for one. A channel belongs to a table's rows, and goes when they are dropped or
 * replaced.
 */
#ifndef FR_SESSION_CHANNEL_H
#define FR_SESSION_CHANNEL_H

#include "store/catalog.h"

#define FR_NO_SEQUENCE INT64_C(-1)
enum { FR_LONGEST_CHANNEL_NAME = 255 };

typedef struct fr_channel {
    int64_t sequence;     /* the last stored, or FR_NO_SEQUENCE */
    int64_t epoch;        /* differs after each opening; 0 if there has been none */
    fr_micros written_at; /* when that sequence was stored; 0 if that is not known */
} fr_channel;

/* What a request says about its place in a channel. */
typedef struct fr_claim {
    const char *channel; /* NULL for a request without one */
    int64_t sequence;
    int64_t epoch;    /* 0, or what the channel's must be */
    int64_t previous; /* FR_NO_SEQUENCE, or the sequence that must have been stored */
} fr_claim;

FR_NODISCARD fr_code fr_channel_check_name(const char *name, fr_error *err);
/* What is committed. Returns false, and a channel with nothing stored, if the table has none. */
bool fr_channel_read(fr_store *store, const fr_object *table, const char *name, fr_channel *out);
fr_strings fr_channel_names(fr_store *store, const fr_object *table, fr_arena *arena);
/* Rides on the connection's write to the table. A NULL `channel` deletes it. */
void fr_channel_put(fr_conn *conn, const fr_object *table, const char *name,
                    const fr_channel *channel);
/* Waits a moment if the rows that the claim follows may still be on their way. */
void fr_channel_await(fr_store *store, const fr_object *table, const fr_claim *claim);
/* Moves `channel` on to the claim, unless that is a duplicate. FR_E_CONFLICT if another writer has
 * opened the channel since, and FR_E_GAP if it is not where the claim expects. */
FR_NODISCARD fr_code fr_channel_advance(fr_channel *channel, const fr_claim *claim, bool *duplicate,
                                        fr_error *err);

#endif
