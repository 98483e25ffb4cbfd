/* Values between the engine's text and PostgreSQL's two formats. Each function appends to `out`. */
#ifndef FR_SERVER_PG_VALUES_H
#define FR_SERVER_PG_VALUES_H

#include "server/pg/wire.h"
#include "session/postgres/types.h"

/* `text` is a result's cell, which ends in a NUL and is not NULL. */
FR_NODISCARD fr_code fr_pg_encode(fr_pg_type type, fr_bytes text, bool binary, fr_buffer *out,
                                  fr_error *err);
/* Gives UTF-8 without a NUL, as fr_pg_cast_text takes it. */
FR_NODISCARD fr_code fr_pg_decode(fr_pg_type type, fr_bytes sent, bool binary, fr_buffer *out,
                                  fr_error *err);

/* The same for one scalar, in the files of their kinds. False if the value is not of the type, or
 * if PostgreSQL's binary form cannot hold it. */
typedef bool fr_pg_encoder(const fr_pg_scalar *type, fr_bytes text, bool binary, fr_buffer *out);
typedef bool fr_pg_decoder(const fr_pg_scalar *type, fr_bytes sent, bool binary, fr_buffer *out);
fr_pg_encoder fr_pg_encode_scalar, fr_pg_encode_time, fr_pg_encode_interval;
fr_pg_decoder fr_pg_decode_scalar, fr_pg_decode_time, fr_pg_decode_interval;

#endif
