/* How commands on the agent's machine find it: `agent.url` and `agent.token` in its directory. */
#ifndef FR_SERVER_DISCOVERY_H
#define FR_SERVER_DISCOVERY_H

#include "core/error.h"
#include "core/memory.h"

typedef struct fr_announcement fr_announcement;

/* Writes both files, with a new token. The caller must have the store open. */
FR_NODISCARD fr_code fr_announce(const char *directory, const char *url, fr_announcement **out,
                                 fr_error *err);
const char *fr_announcement_token(const fr_announcement *announcement);
void fr_announcement_withdraw(fr_announcement *announcement); /* frees it; accepts NULL */

typedef struct fr_local_agent {
    const char *url;   /* NULL if no agent serves the directory; a dead one's files do not count */
    const char *token; /* NULL if this user may not read it */
} fr_local_agent;
fr_local_agent fr_discover(const char *directory, fr_arena *arena);

#endif
