/* Scripts, compiled as `check` compiles them and then translated for Flink. */
#ifndef FR_SESSION_TRANSLATION_H
#define FR_SESSION_TRANSLATION_H

#include "flink/script.h"
#include "session/session.h"

/* Changes nothing in the session's agent. What Flink cannot do is FR_E_UNSUPPORTED, with its place
 * in `failure`. */
FR_NODISCARD fr_code fr_session_translate(fr_session *session, const fr_scripts *scripts,
                                          const fr_flink_config *config, fr_arena *arena,
                                          fr_flink_script *out, fr_failure *failure);

#endif
