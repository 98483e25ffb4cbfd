/* Who may make a request: the rules for tokens, Host and Origin. */
#ifndef FR_SERVER_ACCESS_H
#define FR_SERVER_ACCESS_H

#include "core/error.h"
#include "core/memory.h"

/* Starts the token that the agent keeps in its data directory. */
#define FR_OWNER_TOKEN_PREFIX "freshet-owner-"

typedef struct fr_access_policy {
    const char *token;        /* every caller must send it; NULL only on loopback */
    const char *owner_token;  /* may be NULL */
    fr_strings allowed_hosts; /* names that a proxy serves us under */
} fr_access_policy;

/* Each is NULL if the request has none. */
typedef struct fr_access_headers {
    const char *authorization, *host, *origin, *fetch_site;
} fr_access_headers;

typedef enum fr_access {
    FR_ACCESS_FORBIDDEN,       /* sent by another site's page */
    FR_ACCESS_UNAUTHENTICATED, /* the token is missing or wrong */
    FR_ACCESS_CLIENT,
    FR_ACCESS_OWNER, /* can read the data directory */
} fr_access;

/* Fills `err` for the two refusals. */
fr_access fr_access_check(const fr_access_policy *policy, const fr_access_headers *headers,
                          fr_error *err);

#endif
