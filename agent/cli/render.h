/* A result as a table, CSV or JSON Lines. */
#ifndef FR_CLI_RENDER_H
#define FR_CLI_RENDER_H

#include "cli/terminal.h"
#include "store/conn.h"

typedef enum { FR_RENDER_TABLE, FR_RENDER_CSV, FR_RENDER_JSON } fr_rendering;

/* Appends to `out`. If `stream` is not NULL, `out` is emptied into it on the way and at the end. A
 * table that is wider than an attached terminal is laid out a record at a time. */
void fr_render(fr_buffer *out, FILE *stream, const fr_terminal *terminal, fr_rendering rendering,
               const fr_rows *rows);

#endif
