/* The sinks for trying a job out: one shows its changes, and one drops them. */
#ifndef FR_CONSOLE_CONSOLE_H
#define FR_CONSOLE_CONSOLE_H

#include <freshet/sink.h>

extern const fr_connector fr_print_connector, fr_blackhole_connector;

#endif
