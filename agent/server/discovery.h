/* How commands on the agent's machine find it: agent.url, agent.token and agent.pid. */
#ifndef FR_SERVER_DISCOVERY_H
#define FR_SERVER_DISCOVERY_H

#include "core/error.h"
#include "core/memory.h"

typedef struct fr_announcement fr_announcement;

/* Writes the files into the data directory, with a new token. The caller must have the store open.
 */
FR_NODISCARD fr_code fr_announce(const char *directory, const char *url, fr_announcement **out,
                                 fr_error *err);
const char *fr_announcement_token(const fr_announcement *announcement);
void fr_announcement_withdraw(fr_announcement *announcement); /* frees it; accepts NULL */

typedef struct fr_local_agent {
    char url[128];
    char token[128]; /* empty if this user may not read it */
    long process;
} fr_local_agent;
/* Returns whether an agent serves the directory. A dead one's files do not count. */
bool fr_discover(const char *directory, fr_local_agent *out);

#endif
