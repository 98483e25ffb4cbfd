/* What a terminal can show, and text made safe to show on one. */
#ifndef FR_CLI_TERMINAL_H
#define FR_CLI_TERMINAL_H

#include "core/buffer.h"

#include <stdio.h>

/* All zeros is a pipe that gets plain ASCII frames. */
typedef struct fr_terminal {
    bool attached; /* a terminal, not a file or a pipe */
    bool moves;    /* it understands escape sequences */
    bool colour, unicode;
    size_t columns, lines; /* 0 unless attached */
} fr_terminal;
fr_terminal fr_terminal_of(FILE *stream);

typedef enum { FR_PLAIN, FR_BOLD, FR_DIM, FR_RED, FR_GREEN, FR_YELLOW, FR_CYAN } fr_style;

/* Appends text with whatever could steer a terminal written as an escape, such as \n or \u001b.
 * The characters in `kept` are left as they are. */
void fr_add_printable(fr_buffer *out, const char *text, size_t size, const char *kept);
/* The same, in a style if the terminal has colour. Line breaks and tabs are kept. */
void fr_add_styled(fr_buffer *out, const fr_terminal *terminal, fr_style style, const char *format,
                   ...) FR_PRINTF(4, 5);
void fr_add_repeated(fr_buffer *out, const char *text, size_t count);
/* The columns that printable text takes: two for 漢, none for an accent or a style. */
size_t fr_text_width(const char *text, size_t size);

typedef struct fr_number_text {
    char text[32];
} fr_number_text;
fr_number_text fr_format_count(int64_t count); /* "1,234,567" */
fr_number_text fr_format_bytes(int64_t bytes); /* "1.5 MB" */

/* Frames that replace each other on standard output. All zeros is a screen with nothing on it. */
typedef struct fr_screen {
    size_t lines_drawn;
} fr_screen;
/* Cuts the frame to the terminal's size, unless it is the `last`, which stays. */
void fr_screen_draw(fr_screen *screen, const char *frame, bool last);

#endif
