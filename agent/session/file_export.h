/* `freshet export`: the result of a user's query into a file. */
#ifndef FR_SESSION_FILE_EXPORT_H
#define FR_SESSION_FILE_EXPORT_H

#include "session/session.h"
#include "store/export.h"

typedef struct fr_file_export fr_file_export;

/* Takes its schema, dialect, time zone and deadline from a session with this `config`. */
FR_NODISCARD fr_code fr_file_export_open(fr_agent *agent, const fr_session_config *config,
                                         fr_file_export **out, fr_error *err);
void fr_file_export_close(fr_file_export *export); /* accepts NULL */
void fr_file_export_cancel(void *export);          /* any thread */

/* FR_E_INVALID unless it is "parquet", "csv" or "json". */
FR_NODISCARD fr_code fr_export_format_parse(const char *name, fr_export_format *out, fr_error *err);

/* `query` is one query, or just a table's name. After a failure there is no file. */
FR_NODISCARD fr_code fr_file_export_run(fr_file_export *export, const char *query,
                                        const fr_export_target *target, int64_t *rows,
                                        fr_error *err);

#endif
