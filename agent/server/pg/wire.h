/* PostgreSQL's protocol, version 3: reading what clients send, and framing what we do. No I/O. */
#ifndef FR_SERVER_PG_WIRE_H
#define FR_SERVER_PG_WIRE_H

#include <freshet/batch.h>

#include "core/buffer.h"

/* Reads past the end give zeros and empty texts, and set `overrun`. */
typedef struct fr_pg_reader {
    fr_bytes rest;
    bool overrun;
} fr_pg_reader;

fr_bytes fr_pg_take(fr_pg_reader *reader, size_t size);
int64_t fr_pg_take_int(fr_pg_reader *reader, size_t size); /* signed, of 1 to 8 bytes */
fr_bytes fr_pg_take_value(fr_pg_reader *reader);           /* its `data` is NULL for NULL */

typedef FR_LIST(int32_t) fr_pg_numbers;
typedef FR_LIST(fr_bytes) fr_pg_values;

/* Its texts point into the body that it was read from. */
typedef struct fr_pg_message {
    char type;
    char target; /* Describe, Close: S or P */
    const char
        *name; /* Parse, Describe, Close: a statement's or a portal's; Bind, Execute: a portal's */
    const char *text;   /* Query, Parse: SQL; Bind: the statement's name; CopyFail: why */
    fr_pg_numbers oids; /* Parse */
    fr_pg_numbers formats, result_formats; /* Bind: none, one for all, or one each */
    fr_pg_values values;                   /* Bind */
    int32_t most_rows;                     /* Execute; 0 for all */
    fr_bytes bytes;                        /* CopyData, and the steps of authentication */
} fr_pg_message;

/* FR_E_SYNTAX if it is not a whole message of a type that clients send. */
FR_NODISCARD fr_code fr_pg_read_message(char type, fr_bytes body, fr_arena *arena,
                                        fr_pg_message *out, fr_error *err);
bool fr_pg_is_binary(const fr_pg_numbers *formats, size_t index);

/* The first packet, which has no type. */
typedef struct fr_pg_greeting {
    enum { FR_PG_START, FR_PG_ASKS_TLS, FR_PG_ASKS_GSS, FR_PG_CANCEL } kind;
    int minor_version;
    fr_strings settings; /* names and values in turn */
    int64_t key;         /* of the connection to cancel */
} fr_pg_greeting;

FR_NODISCARD fr_code fr_pg_read_greeting(fr_bytes body, fr_arena *arena, fr_pg_greeting *out,
                                         fr_error *err);

void fr_pg_add_int(fr_buffer *out, int64_t value, size_t size);
void fr_pg_add_text(fr_buffer *out, const char *text);
/* Each returns a place for the matching end, which fills in the length. */
size_t fr_pg_begin_message(fr_buffer *out, char type);
void fr_pg_end_message(fr_buffer *out, size_t place);
size_t fr_pg_begin_value(fr_buffer *out);
void fr_pg_end_value(fr_buffer *out, size_t place);
void fr_pg_add_empty_message(fr_buffer *out, char type);

#endif
