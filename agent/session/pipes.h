/* A pipe is a job that takes each row once. If it calls read_kafka, it also has a raw table, which
 * holds its position and the messages that are on their way. */
#ifndef FR_SESSION_PIPES_H
#define FR_SESSION_PIPES_H

#include "session/run.h"

/* Keys of a pipe's `properties`. */
#define FR_PIPE "pipe"
#define FR_PIPE_HAS_MESSAGES "pipe.has-messages"

/* The raw table of a pipe, or NULL. */
const fr_object *fr_pipe_messages(const fr_run *run, const fr_object *pipe);
/* Reads [IF EXISTS] name. *out is NULL only after IF EXISTS. */
FR_NODISCARD fr_code fr_pipe_find(fr_run *run, const fr_object **out);

#endif
