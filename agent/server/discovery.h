/* How commands on the agent's machine find it: agent.url, .token, .pid and .crt. */
#ifndef FR_SERVER_DISCOVERY_H
#define FR_SERVER_DISCOVERY_H

#include "core/error.h"
#include "core/memory.h"

#include <limits.h>

typedef struct fr_announcement fr_announcement;

/* Writes the files into the data directory, with a new token. `certificate` is NULL without TLS.
 * The caller must have the store open. */
FR_NODISCARD fr_code fr_announce(const char *directory, const char *url, const char *certificate,
                                 fr_announcement **out, fr_error *err);
const char *fr_announcement_token(const fr_announcement *announcement);
void fr_announcement_withdraw(fr_announcement *announcement); /* frees it; accepts NULL */

typedef struct fr_local_agent {
    char url[128];
    char token[128];                 /* empty if this user may not read it */
    char certificate_file[PATH_MAX]; /* there only if it speaks TLS */
    long process;
} fr_local_agent;
/* Returns whether an agent serves the directory. A dead one's files do not count. */
bool fr_discover(const char *directory, fr_local_agent *out);

#endif
