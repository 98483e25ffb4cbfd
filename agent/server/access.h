/* Who may make a request: the rules for tokens, Host and Origin. */
#ifndef FR_SERVER_ACCESS_H
#define FR_SERVER_ACCESS_H

#include "session/session.h"

/* Starts the token that the agent keeps in its data directory. */
#define FR_OWNER_TOKEN_PREFIX "freshet-owner-"

typedef struct fr_access_policy {
    const char *token; /* the admin's. NULL only on loopback, where every caller is then an admin */
    const char *read_token, *ingest_token, *owner_token; /* each may be NULL */
    fr_strings allowed_hosts;                            /* names that a proxy serves us under */
} fr_access_policy;

/* Refuses tokens that could not do what they say. */
FR_NODISCARD fr_code fr_access_policy_check(const fr_access_policy *policy, fr_error *err);

/* Each is NULL if the request has none. */
typedef struct fr_access_headers {
    const char *authorization, *host, *origin, *fetch_site;
} fr_access_headers;

typedef enum fr_access {
    FR_ACCESS_FORBIDDEN,       /* sent by another site's page */
    FR_ACCESS_UNAUTHENTICATED, /* the token is missing or wrong */
    FR_ACCESS_INGEST,          /* may only store rows */
    FR_ACCESS_READ,            /* may change nothing */
    FR_ACCESS_ADMIN,
    FR_ACCESS_OWNER, /* can read the data directory */
} fr_access;

/* Fills `err` for the two refusals. */
fr_access fr_access_check(const fr_access_policy *policy, const fr_access_headers *headers,
                          fr_error *err);

/* Who, beside admins and the owner, may do a thing. */
enum { FR_READERS = 1U << FR_ACCESS_READ, FR_INGESTERS = 1U << FR_ACCESS_INGEST };
/* `what` is a verb phrase, for the refusal. */
FR_NODISCARD fr_code fr_access_require(fr_access access, unsigned open_to, const char *what,
                                       fr_error *err);
fr_trust fr_access_trust(fr_access access);

#endif
