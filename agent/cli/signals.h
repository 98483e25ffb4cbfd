/* SIGINT and SIGTERM, taken by a thread of their own so that any code may run in answer. A second
 * one ends the process at once, which loses nothing: every commit is durable. */
#ifndef FR_CLI_SIGNALS_H
#define FR_CLI_SIGNALS_H

#include "core/clock.h"

/* Call it before any other thread starts. Further calls do nothing. */
void fr_signals_watch(void);
int fr_signal_received(void); /* its number, or 0 */
void fr_signal_forget(void);
/* Returns whether a signal has come, waiting for one for `longest` at most. */
bool fr_signal_wait(fr_micros longest);
/* Until this is called again with NULL, `act` is called from time to time once one has come. */
void fr_on_signal(void (*act)(void *), void *argument);

#endif
