/* What commands print: results on standard output, and all else on standard error. */
#ifndef FR_CLI_OUTPUT_H
#define FR_CLI_OUTPUT_H

#include "cli/render.h"
#include "session/session.h"

/* `format` is what --format takes. With `json_log`, notices and errors are lines of the log. */
void fr_output_configure(const char *format, bool json_log);
fr_rendering fr_output_rendering(void);
/* Returns the errno of the first write to standard output that failed, or 0. */
int fr_output_flush(void);

void fr_print_rows(const fr_rows *rows);
/* Its notices, then its rows; on a terminal also what it did. */
void fr_print_result(const fr_result *result);
/* Writes and empties `text`, which the caller has made printable. */
void fr_print_text(fr_buffer *text);

void fr_print_notice(const char *format, ...) FR_PRINTF(1, 2);
void fr_print_notices(const fr_strings *notices);
void fr_print_failure(const fr_failure *failure);

#endif
