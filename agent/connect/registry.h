/* The connectors and formats that this process knows. Fill it before any other thread starts. */
#ifndef FR_CONNECT_REGISTRY_H
#define FR_CONNECT_REGISTRY_H

#include <freshet/connector.h>
#include <freshet/format.h>
#include <freshet/lookup.h>
#include <freshet/sink.h>

#include "core/error.h"
#include "core/memory.h"

/* Each checks the ABI version first. Adding the same one again does nothing. */
FR_NODISCARD fr_code fr_registry_add_connector(const fr_connector *connector, fr_error *err);
FR_NODISCARD fr_code fr_registry_add_format(const fr_format *format, fr_error *err);
/* Loads every shared library in `directory`, and fails, naming the file, on one that is wrong. */
FR_NODISCARD fr_code fr_registry_load_plugins(const char *directory, fr_error *err);
/* The same for those that come with freshet, each named after its connector. One that cannot load,
 * as for want of its library, is FR_E_UNSUPPORTED when it is asked for. False if there is no
 * folder.
 */
bool fr_registry_load_own_plugins(const char *directory);

/* A name that is not known is FR_E_INVALID, with the nearest or the whole list as the hint. */
FR_NODISCARD fr_code fr_registry_connector(const char *name, const fr_connector **out,
                                           fr_error *err);
FR_NODISCARD fr_code fr_registry_format(const char *name, const fr_format **out, fr_error *err);

/* In the order in which they were added; NULL past the last. */
const fr_connector *fr_registry_connector_at(size_t index);
const fr_format *fr_registry_format_at(size_t index);

#endif
