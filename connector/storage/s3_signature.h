/* Private to storage: Signature Version 4. libcurl's own signing is not used: before 8.x it does
 * not sort the query or hash the payload. */
#ifndef FR_STORAGE_S3_SIGNATURE_H
#define FR_STORAGE_S3_SIGNATURE_H

#include "storage/storage.h"

/* What a signature covers. */
typedef struct fr_s3_signed {
    const char *method, *path;
    const char *query; /* or NULL */
    const char *time;  /* as in x-amz-date */
    const char *header_names, *header_lines;
    const char *body_hash;
} fr_s3_signed;

/* SHA-256, in hex. */
const char *fr_s3_hash(fr_bytes bytes, fr_arena *arena);
/* The whole header, with its name. */
const char *fr_s3_authorization(const fr_s3_config *config, const fr_s3_signed *parts,
                                fr_arena *arena);

#endif
