#include "session/translation.h"

fr_code fr_session_translate(fr_session *session, const fr_scripts *scripts,
                             const fr_flink_config *config, fr_arena *arena, fr_flink_script *out,
                             fr_failure *failure) {
    (void)config;
    *out = (fr_flink_script){0};
    fr_apply_report report;
    fr_code rc = fr_session_apply(session, scripts, true, arena, &report);
    *failure = report.failure;
    FR_TRY(rc);
    return fr_fail(&failure->error, FR_E_UNSUPPORTED, NULL, "nothing can be translated yet");
}
