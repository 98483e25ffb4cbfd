/* The client's side of the agent's HTTP routes. */
#ifndef FR_CLI_REMOTE_H
#define FR_CLI_REMOTE_H

#include "core/http_client.h"
#include "session/session.h"

#include <jansson.h>

typedef struct fr_remote fr_remote;

/* Copies all of it; It connects when it is first used. */
fr_remote *fr_remote_new(const char *url, const fr_http_settings *settings,
                         const fr_session_config *session);
void fr_remote_free(fr_remote *remote); /* accepts NULL */
/* For an agent that has restarted. What USE and SET did stays. */
void fr_remote_move(fr_remote *remote, const char *url, const fr_http_settings *settings);
const char *fr_remote_url(const fr_remote *remote);

/* These wait while the agent is starting. */
FR_NODISCARD fr_code fr_remote_run(fr_remote *remote, const fr_script *script, fr_arena *arena,
                                   fr_reply *reply);
FR_NODISCARD fr_code fr_remote_apply(fr_remote *remote, const fr_scripts *scripts, bool dry_run,
                                     fr_arena *arena, fr_apply_report *report);
FR_NODISCARD fr_code fr_remote_verify(fr_remote *remote, const fr_strings *tables, fr_arena *arena,
                                      fr_rows *out, bool *passed, fr_error *err);

FR_NODISCARD fr_code fr_remote_status(fr_remote *remote, json_t **out, fr_error *err);

/* For any other route. POSTs `request`, which it frees, or with NULL does a GET. A good answer has
 * the member `expected`. The caller frees *answer, which may be set after a failure too. */
FR_NODISCARD fr_code fr_remote_call(fr_remote *remote, const char *path, json_t *request,
                                    const char *expected, json_t **answer, fr_error *err);
/* The same with plain bytes. `reply` may be NULL. */
FR_NODISCARD fr_code fr_remote_send(fr_remote *remote, const char *method, const char *path,
                                    fr_bytes body, fr_buffer *reply, fr_error *err);
/* A second client of the same agent, for another thread. */
fr_remote *fr_remote_twin(const fr_remote *remote);

#endif
