/* Regular expressions that choose topics, databases and tables. Scripts carry them in Java's
 * notation. */
#ifndef FR_CORE_NAME_PATTERN_H
#define FR_CORE_NAME_PATTERN_H

#include <regex.h>
#include <stdbool.h>

/* Makes one that matches whole names, for regexec and regfree. False, with nothing to free, for a
 * wrong pattern, and for one that POSIX cannot say or would silently read another way. */
bool fr_name_pattern_compile(const char *java, regex_t *out);

#endif
