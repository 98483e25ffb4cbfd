/* What `freshet demo` shows: frames that replace each other on a terminal, and else plain lines. */
#ifndef FR_CLI_DEMO_VIEW_H
#define FR_CLI_DEMO_VIEW_H

#include "cli/link.h"
#include "cli/terminal.h"
#include "cli/traffic.h"

typedef struct fr_demo_view {
    fr_link *link;
    fr_traffic *traffic;
    const char *url; /* NULL with --http off */
    const char *directory, *brokers;
    fr_micros started, duration; /* on the monotonic clock; a duration of 0 has no end */

    fr_screen screen;
    fr_micros next_line;
} fr_demo_view;

void fr_demo_introduce(const fr_demo_view *view);
/* The `last` frame stays on the screen, and a pipe gets it too. */
FR_NODISCARD fr_code fr_demo_draw(fr_demo_view *view, bool last, fr_error *err);
/* Prints what became of the messages. If `exact`, fails unless each is a row or a dead letter. */
FR_NODISCARD fr_code fr_demo_account(const fr_demo_view *view, bool exact, fr_error *err);
void fr_demo_say(fr_style style, const char *text);

#endif
