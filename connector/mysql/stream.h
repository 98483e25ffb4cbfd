/* The binary log as a server sends it to a replica. A thread of its own waits for the network. */
#ifndef FR_MYSQL_STREAM_H
#define FR_MYSQL_STREAM_H

#include "mysql/config.h"

typedef struct fr_mysql_stream fr_mysql_stream;

/* FR_E_GAP, here or later, if the server has no such place. Close it even after a failure. */
FR_NODISCARD fr_code fr_mysql_stream_open(const fr_cdc *cdc, const fr_mysql_config *config,
                                          const char *base, int64_t mark, fr_mysql_stream **out,
                                          fr_error *err);
void fr_mysql_stream_close(fr_mysql_stream *stream); /* accepts NULL */

/* Does not wait: the event has no `data` if none is ready. It lasts until the next call. */
FR_NODISCARD fr_code fr_mysql_stream_next(fr_mysql_stream *stream, fr_bytes *event, fr_error *err);
int fr_mysql_stream_descriptor(const fr_mysql_stream *stream); /* readable when one may be ready */

#endif
