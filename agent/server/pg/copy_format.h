/* The three formats of COPY. No I/O. */
#ifndef FR_SERVER_PG_COPY_FORMAT_H
#define FR_SERVER_PG_COPY_FORMAT_H

#include "server/pg/values.h"
#include "session/postgres/client.h"

typedef FR_LIST(fr_pg_type) fr_pg_types;
fr_pg_types fr_pg_types_of(const fr_fields *fields, fr_arena *arena);

/* Each appends to `out`. The first two may add nothing. */
void fr_copy_write_head(const fr_copy_plan *plan, const fr_fields *fields, fr_buffer *out);
void fr_copy_write_tail(const fr_copy_plan *plan, fr_buffer *out);
FR_NODISCARD fr_code fr_copy_write_row(const fr_copy_plan *plan, const fr_pg_types *types,
                                       const fr_cell *cells, fr_buffer *out, fr_error *err);

/* Set the first two, and free it with fr_copy_reader_free. */
typedef struct fr_copy_reader {
    const fr_copy_plan *plan;
    fr_pg_types types;
    fr_buffer rows; /* JSON arrays with commas between them, for the caller to take and clear */
    int64_t count;  /* of all the rows so far */

    fr_buffer waiting, field, text;
    size_t scanned; /* of `waiting`, with no end of a row in it */
    bool in_quotes, has_begun, has_ended;
} fr_copy_reader;

/* Takes the next bytes, cut anywhere; with `is_last` there are no more. */
FR_NODISCARD fr_code fr_copy_read(fr_copy_reader *reader, fr_bytes bytes, bool is_last,
                                  fr_error *err);
void fr_copy_reader_free(fr_copy_reader *reader);

#define FR_COPY_SIGNATURE "PGCOPY\n\377\r\n" /* and its NUL */

#endif
