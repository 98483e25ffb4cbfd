/* The one list of the connectors and formats that are built in. */
#ifndef FR_CLI_BUILTINS_H
#define FR_CLI_BUILTINS_H

#include "core/error.h"

/* Adds them to the registry (connect/registry.h). A second call does nothing. */
FR_NODISCARD fr_code fr_register_builtins(fr_error *err);

#endif
