/* Paths that users give. */
#ifndef FR_CORE_PATH_H
#define FR_CORE_PATH_H

#include <stdbool.h>

/* "/data" from "file:///data"; any other text as it is. */
const char *fr_path_without_scheme(const char *path);
/* Whether `path` is `folder` or lies in it, with links followed. `path` need not exist yet. */
bool fr_path_is_under(const char *path, const char *folder);

#endif
