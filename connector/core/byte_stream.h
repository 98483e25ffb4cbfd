/* The bytes of a file or of a block of memory, with gzip undone and text turned into UTF-8. */
#ifndef FR_CORE_BYTE_STREAM_H
#define FR_CORE_BYTE_STREAM_H

#include <freshet/batch.h>

#include "core/buffer.h"

typedef struct fr_byte_stream fr_byte_stream;

/* Reads `path`, or if that is NULL the borrowed `bytes`. */
FR_NODISCARD fr_code fr_byte_stream_open(const char *path, fr_bytes bytes, fr_byte_stream **out,
                                         fr_error *err);
void fr_byte_stream_close(fr_byte_stream *stream); /* accepts NULL */

/* Before the first read: says that the bytes are text in `encoding`, or with NULL in the one that
 * their start shows. A byte order mark is dropped. */
FR_NODISCARD fr_code fr_byte_stream_as_text(fr_byte_stream *stream, const char *encoding,
                                            fr_error *err);
/* Appends some more bytes, a few hundred kB at most; none means the end. */
FR_NODISCARD fr_code fr_byte_stream_read(fr_byte_stream *stream, fr_buffer *out, fr_error *err);
double fr_byte_stream_share(const fr_byte_stream *stream); /* read so far, 0 to 1 */

#endif
