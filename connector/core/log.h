/* The process's log, on standard error. Any thread may write to it. */
#ifndef FR_CORE_LOG_H
#define FR_CORE_LOG_H

#include <freshet/error.h>

typedef enum { FR_LOG_DEBUG, FR_LOG_INFO, FR_LOG_WARNING, FR_LOG_ERROR, FR_LOG_OFF } fr_log_level;

/* Lines below `lowest` are dropped. The default is text, from FR_LOG_INFO up. */
void fr_log_configure(fr_log_level lowest, bool json);
bool fr_log_enabled(fr_log_level level);

/* `subject` is the table or part that the line is about, and may be NULL. */
void fr_log(fr_log_level level, const char *subject, const char *format, ...) FR_PRINTF(3, 4);
/* Logs the message and its hint. */
void fr_log_error(const char *subject, const fr_error *err);

#endif
