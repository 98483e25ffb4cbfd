/* A client of the REST API of Flink's SQL Gateway. */
#ifndef FR_CLI_FLINK_GATEWAY_H
#define FR_CLI_FLINK_GATEWAY_H

#include "flink/script.h"

typedef struct fr_flink_job {
    const char *id;
    const char *name, *state; /* NULL if the cluster does not list its jobs */
    fr_strings twins;         /* the ids of other live jobs of that name */
} fr_flink_job;

/* Runs the script in a session of its own, which the job outlives. `ca_file` may be NULL. No error
 * holds a secret of the script, or the password in `url`. */
FR_NODISCARD fr_code fr_flink_submit(const char *url, const char *ca_file,
                                     const fr_flink_script *script, fr_arena *arena,
                                     fr_flink_job *out, fr_error *err);

#endif
