/* The agent's certificate and its key, checked once at the start. */
#ifndef FR_SERVER_TLS_H
#define FR_SERVER_TLS_H

#include "core/error.h"
#include "core/memory.h"

/* All are PEM. */
typedef struct fr_tls {
    const char *chain, *key;
    const char *certificate; /* the first of the chain, alone */
} fr_tls;

/* The paths are those of --tls-cert and --tls-key. If both are NULL, so is *out. */
FR_NODISCARD fr_code fr_tls_load(const char *chain_path, const char *key_path, fr_arena *arena,
                                 const fr_tls **out, fr_error *err);

#endif
