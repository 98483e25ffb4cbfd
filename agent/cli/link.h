/* A command's way to its tables: an agent over HTTP, or the data directory opened in this process.
 * A signal interrupts the call that is running. */
#ifndef FR_CLI_LINK_H
#define FR_CLI_LINK_H

#include "cli/flags.h"
#include "session/session.h"

#include <jansson.h>

typedef struct fr_link fr_link;

/* What to do when neither --url nor the data directory names a running agent. */
typedef enum fr_link_fallback {
    FR_LINK_FAIL,
    FR_LINK_OPEN,   /* open the directory, if it is there */
    FR_LINK_CREATE, /* open or make it */
} fr_link_fallback;

FR_NODISCARD fr_code fr_link_open(const fr_args *args, fr_link_fallback fallback, fr_link **out,
                                  fr_error *err);
/* To an agent in this process, which is borrowed. It leaves signals to the caller. */
FR_NODISCARD fr_code fr_link_borrow(fr_agent *agent, fr_link **out, fr_error *err);
void fr_link_close(fr_link *link); /* accepts NULL */

const char *fr_link_url(const fr_link *link); /* NULL if it has opened the directory itself */
/* Exactly one of these is not NULL. */
struct fr_remote *fr_link_remote(const fr_link *link);
fr_agent *fr_link_agent(const fr_link *link);

/* As the fr_session functions of the same names. */
FR_NODISCARD fr_code fr_link_run(fr_link *link, const fr_script *script, fr_arena *arena,
                                 fr_reply *reply);
FR_NODISCARD fr_code fr_link_apply(fr_link *link, const fr_scripts *scripts, bool dry_run,
                                   fr_arena *arena, fr_apply_report *report);
FR_NODISCARD fr_code fr_link_verify(fr_link *link, const fr_strings *tables, fr_arena *arena,
                                    fr_rows *out, bool *passed, fr_error *err);
/* What GET /v1/status gives. The caller frees it with json_decref. */
FR_NODISCARD fr_code fr_link_status(fr_link *link, json_t **out, fr_error *err);

#endif
