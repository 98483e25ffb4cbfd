/* Where the world outside stands, against a data directory that has just been restored. */
#ifndef FR_SESSION_SURVEY_H
#define FR_SESSION_SURVEY_H

#include "session/agent.h"

/* A row for each source, sink and channel, all VARCHAR: kind, name, state and detail. The state is
 * "ok", "ahead", or "unknown" if it was not asked or could not tell. The agent must have been
 * opened with `only_asks`, and is of no more use afterwards. */
fr_rows fr_agent_survey(fr_agent *agent, bool asks, fr_arena *arena);

#endif
