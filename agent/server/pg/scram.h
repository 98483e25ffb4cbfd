/* SCRAM-SHA-256 (RFC 5802 and 7677), without channel binding. The tokens share a salt, so one
 * exchange tells which of them the client has. No I/O. */
#ifndef FR_SERVER_PG_SCRAM_H
#define FR_SERVER_PG_SCRAM_H

#include <freshet/batch.h>

#include "core/buffer.h"

#define FR_SCRAM_MECHANISM "SCRAM-SHA-256"
enum { FR_SCRAM_KEY_BYTES = 32, FR_SCRAM_PASSWORDS = 3 };

typedef struct fr_scram_secrets {
    unsigned char salt[16];
    struct fr_scram_keys {
        bool exists;
        unsigned char stored[FR_SCRAM_KEY_BYTES], server[FR_SCRAM_KEY_BYTES];
    } keys[FR_SCRAM_PASSWORDS];
} fr_scram_secrets;

/* Any password may be NULL. False if there are no random bytes to be had. */
bool fr_scram_prepare(const char *const passwords[FR_SCRAM_PASSWORDS], fr_scram_secrets *out);

typedef struct fr_scram {
    const fr_scram_secrets *secrets;
    fr_arena *arena;
    const char *said;     /* by both sides so far */
    const char *expected; /* how the client's last message must start */
} fr_scram;

/* Each appends our answer to `reply`. The first is false for a malformed message; the second gives
 * the index of the password that the client has proved, or -1. */
bool fr_scram_first(fr_scram *scram, fr_bytes message, fr_buffer *reply);
int fr_scram_last(const fr_scram *scram, fr_bytes message, fr_buffer *reply);

#endif
