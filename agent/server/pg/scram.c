#include "server/pg/scram.h"

#include "core/text.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <string.h>

enum { ITERATIONS = 4096, NONCE_BYTES = 18, PROOF_LETTERS = 44 };

static void sign(const unsigned char *key, const char *text, unsigned char *out) {
    HMAC(EVP_sha256(), key, FR_SCRAM_KEY_BYTES, (const unsigned char *)text, strlen(text), out,
         NULL);
}

static const char *base64(fr_arena *arena, const void *bytes, size_t size) {
    unsigned char *text = fr_arena_alloc(arena, (size + 2) / 3 * 4 + 1, 1);
    EVP_EncodeBlock(text, bytes, (int)size);
    return (const char *)text;
}

bool fr_scram_prepare(const char *const passwords[FR_SCRAM_PASSWORDS], fr_scram_secrets *out) {
    *out = (fr_scram_secrets){0};
    if (RAND_bytes(out->salt, sizeof out->salt) != 1) return false;
    for (size_t i = 0; i < FR_SCRAM_PASSWORDS; i++) {
        unsigned char salted[FR_SCRAM_KEY_BYTES], client[FR_SCRAM_KEY_BYTES];
        if (!passwords[i]) continue;
        out->keys[i].exists =
            PKCS5_PBKDF2_HMAC(passwords[i], -1, out->salt, sizeof out->salt, ITERATIONS,
                              EVP_sha256(), sizeof salted, salted) == 1;
        sign(salted, "Client Key", client);
        sign(salted, "Server Key", out->keys[i].server);
        SHA256(client, sizeof client, out->keys[i].stored);
    }
    return true;
}

bool fr_scram_first(fr_scram *scram, fr_bytes message, fr_buffer *reply) {
    fr_arena *arena = scram->arena;
    const char *text = fr_arena_copy(arena, message.data, message.size);
    unsigned char random[NONCE_BYTES];
    if (!fr_text_starts(text, "n,,n=") && !fr_text_starts(text, "y,,n=")) return false;
    const char *bare = text + strlen("n,,"), *theirs = strchr(bare, ',');
    if (!theirs || !fr_text_starts(theirs, ",r=") || RAND_bytes(random, sizeof random) != 1)
        return false;
    const char *nonce = fr_arena_printf(arena, "%.*s%s", (int)strcspn(theirs + 1, ","), theirs + 1,
                                        base64(arena, random, sizeof random));
    const char *answer = fr_arena_printf(
        arena, "%s,s=%s,i=%d", nonce,
        base64(arena, scram->secrets->salt, sizeof scram->secrets->salt), ITERATIONS);
    scram->said = fr_arena_printf(arena, "%s,%s", bare, answer);
    scram->expected =
        fr_arena_printf(arena, "c=%s,%s,", base64(arena, text, (size_t)(bare - text)), nonce);
    fr_buffer_text(reply, answer);
    return true;
}

static bool is_proof(const struct fr_scram_keys *keys, const char *said,
                     const unsigned char *proof) {
    unsigned char client[FR_SCRAM_KEY_BYTES], stored[FR_SCRAM_KEY_BYTES];
    sign(keys->stored, said, client);
    for (size_t i = 0; i < sizeof client; i++) client[i] ^= proof[i];
    SHA256(client, sizeof client, stored);
    return CRYPTO_memcmp(stored, keys->stored, sizeof stored) == 0 && keys->exists;
}

int fr_scram_last(const fr_scram *scram, fr_bytes message, fr_buffer *reply) {
    const char *text = fr_arena_copy(scram->arena, message.data, message.size);
    const char *last = strrchr(text, ',');
    unsigned char proof[PROOF_LETTERS], signature[FR_SCRAM_KEY_BYTES];
    if (!fr_text_starts(text, scram->expected) || !fr_text_starts(last, ",p=") ||
        strlen(last + 3) != PROOF_LETTERS ||
        EVP_DecodeBlock(proof, (const unsigned char *)last + 3, PROOF_LETTERS) < FR_SCRAM_KEY_BYTES)
        return -1;
    const char *said =
        fr_arena_printf(scram->arena, "%s,%.*s", scram->said, (int)(last - text), text);
    for (int i = 0; i < FR_SCRAM_PASSWORDS; i++) {
        if (!is_proof(&scram->secrets->keys[i], said, proof)) continue;
        sign(scram->secrets->keys[i].server, said, signature);
        fr_buffer_printf(reply, "v=%s", base64(scram->arena, signature, sizeof signature));
        return i;
    }
    return -1;
}
