#include "storage/s3_signature.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

static const char *in_hex(const unsigned char *digest, fr_arena *arena) {
    char *text = fr_arena_alloc(arena, 2 * SHA256_DIGEST_LENGTH + 1, 1);
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++) snprintf(text + 2 * i, 3, "%02x", digest[i]);
    return text;
}

const char *fr_s3_hash(fr_bytes bytes, fr_arena *arena) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    return in_hex(SHA256((const unsigned char *)bytes.data, bytes.size, digest), arena);
}

const char *fr_s3_authorization(const fr_s3_config *config, const fr_s3_signed *parts,
                                fr_arena *arena) {
    const char *canonical =
        fr_arena_printf(arena, "%s\n%s\n%s\n%s\n%s\n%s", parts->method, parts->path,
                        parts->query ? parts->query : "", parts->header_lines, parts->header_names,
                        parts->body_hash);
    const char *day = fr_arena_copy(arena, parts->time, strlen("20260102"));
    const char *scope = fr_arena_printf(arena, "%s/%s/s3/aws4_request", day, config->region);
    const char *chain[] = {
        day, config->region, "s3", "aws4_request",
        fr_arena_printf(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", parts->time, scope,
                        fr_s3_hash((fr_bytes){canonical, strlen(canonical)}, arena))};
    const char *secret = fr_arena_printf(arena, "AWS4%s", config->secret_key);
    fr_bytes key = {secret, strlen(secret)};
    unsigned char digests[FR_COUNT(chain)][SHA256_DIGEST_LENGTH];
    for (size_t i = 0; i < FR_COUNT(chain); i++) {
        HMAC(EVP_sha256(), key.data, (int)key.size, (const unsigned char *)chain[i],
             strlen(chain[i]), digests[i], NULL);
        key = (fr_bytes){(const char *)digests[i], SHA256_DIGEST_LENGTH};
    }
    return fr_arena_printf(
        arena, "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
        config->access_key, scope, parts->header_names,
        in_hex(digests[FR_COUNT(chain) - 1], arena));
}
