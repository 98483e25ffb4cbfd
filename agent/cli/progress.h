/* A progress bar on standard error, drawn by a thread of its own. */
#ifndef FR_CLI_PROGRESS_H
#define FR_CLI_PROGRESS_H

#include <stdint.h>

typedef struct fr_progress_reading {
    int64_t rows;
    int thousandths;
} fr_progress_reading;

typedef struct fr_progress_bar fr_progress_bar;

/* `read` is called on that thread, and may leave the last reading as it is. Returns NULL unless
 * standard error is a terminal. */
fr_progress_bar *fr_progress_bar_start(void (*read)(void *context, fr_progress_reading *reading),
                                       void *context);
void fr_progress_bar_end(fr_progress_bar *bar); /* wipes it; accepts NULL */

#endif
