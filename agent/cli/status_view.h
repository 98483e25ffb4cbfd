/* The pipeline's status, for people. */
#ifndef FR_CLI_STATUS_VIEW_H
#define FR_CLI_STATUS_VIEW_H

#include "cli/link.h"
#include "cli/terminal.h"

/* Appends the tables of a /v1/status reply as a tree, and below it whatever needs attention. */
void fr_add_pipeline(fr_buffer *out, const fr_terminal *terminal, const json_t *status);
/* The same under a heading. `url` is NULL if no agent is running. */
void fr_add_status(fr_buffer *out, const fr_terminal *terminal, const json_t *status,
                   const char *url);
/* Asks for the status, and prints it in the --format in force. */
FR_NODISCARD fr_code fr_print_status(fr_link *link, fr_error *err);

#endif
