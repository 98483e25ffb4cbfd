/* Lengths of time, as schedules spell them. */
#ifndef FR_LANGUAGE_INTERVAL_H
#define FR_LANGUAGE_INTERVAL_H

#include "core/clock.h"
#include "language/parser.h"

#define FR_SHORTEST_PERIOD (100 * FR_MILLISECOND)

/* "10 seconds", "1 hour 30 min", "2 weeks". Each number needs its unit. */
bool fr_interval_from_text(const char *text, fr_micros *out);

/* A schedule's period, with or without INTERVAL before it: 10 MINUTE, '1' MINUTE, '60 SECOND',
 * "60 SECOND" or '1 23:59' DAY TO MINUTE. Refuses less than FR_SHORTEST_PERIOD. */
fr_micros fr_parse_period(fr_parser *parser);

/* The same, of any length. */
fr_micros fr_parse_length(fr_parser *parser);

/* Exact, and readable by fr_interval_from_text: "90 seconds". */
const char *fr_interval_text(fr_arena *arena, fr_micros length);

#endif
