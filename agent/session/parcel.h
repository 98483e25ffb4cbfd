/* The body of one request, decoded into rows for a plain table. */
#ifndef FR_SESSION_PARCEL_H
#define FR_SESSION_PARCEL_H

#include <freshet/format.h>

#include "store/catalog.h"

/* A key that a row may carry, to say "upsert" or "delete" for itself. */
#define FR_OPERATION_KEY FR_HIDDEN_PREFIX "op"
/* Past these the whole body is refused. */
#define FR_MOST_PLAIN_BYTES ((size_t)256 << 20)   /* once decompressed */
#define FR_MOST_DECODED_BYTES ((size_t)256 << 20) /* as columns */
enum { FR_MOST_REJECTED = 250000, FR_MOST_UNCOMPUTABLE = 100 };

typedef enum { FR_OPERATION_APPEND, FR_OPERATION_UPSERT, FR_OPERATION_DELETE } fr_operation;
/* FR_E_DATA unless it is "append", "upsert" or "delete". */
FR_NODISCARD fr_code fr_operation_parse(fr_bytes text, fr_operation *out, fr_error *err);

struct fr_parcel;
typedef struct fr_parcel_spec {
    fr_bytes body;
    const fr_format *format;
    const void *config;     /* the format's */
    const char *encoding;   /* or NULL */
    fr_operation operation; /* of the rows that name none */
    bool all_or_nothing;    /* a bad row fails the whole body */
    /* Told of the memory that the rows take, piece by piece; a failure ends the decoding. */
    fr_code (*charge)(void *context, size_t bytes, fr_error *err);
    void *context;

    /* Only for fr_parcel_stream, which reads `path` in place of `body`, and does not `charge`. */
    const char *path;
    /* Called after each batch. It may take away all that the parcel has, and give it a new arena.
     */
    fr_code (*take)(void *context, struct fr_parcel *parcel, double share_read, fr_error *err);
} fr_parcel_spec;

typedef struct fr_rejection {
    int64_t row;  /* among the body's records, from 1 */
    int64_t line; /* where it starts, or 0 if that is not known */
    const char *reason;
} fr_rejection;

typedef FR_LIST(fr_batch *) fr_batches;

/* Parcels for one revision of a table have one schema, so they can be written together. */
typedef struct fr_parcel {
    fr_arena *arena;
    const fr_object *object;
    fr_batches batches;
    int64_t rows; /* that will be written */
    bool has_deletes;
    FR_LIST(fr_rejection) rejections; /* in the order of their rows */
    fr_strings notices;
} fr_parcel;

/* Borrows `object` and `arena`. The caller clears *out, even after a failure. */
FR_NODISCARD fr_code fr_parcel_decode(const fr_object *object, const fr_parcel_spec *spec,
                                      fr_arena *arena, fr_parcel *out, fr_error *err);
/* The same for a file of any size, into an empty parcel that has its object and an arena. The
 * batches' schema is in `lasting`. */
FR_NODISCARD fr_code fr_parcel_stream(fr_parcel *parcel, const fr_parcel_spec *spec,
                                      fr_arena *lasting, fr_error *err);
void fr_parcel_clear(fr_parcel *parcel);

/* Whether the table has defaults or computed columns, which a decoded row may still fail. */
bool fr_parcel_needs_trial(const fr_parcel *parcel);
/* Evaluates those, and rejects each row for which one fails. Call it outside a transaction. */
FR_NODISCARD fr_code fr_parcel_try(fr_parcel *parcel, bool all_or_nothing, fr_conn *conn,
                                   fr_error *err);
/* Inside a write to the table: adds, or upserts and deletes, the rows of parcels in this order. */
FR_NODISCARD fr_code fr_parcels_write(fr_conn *conn, const fr_parcel *const *parcels, size_t count,
                                      fr_error *err);

/* For the two files behind this header. A batch has the table's columns that are not computed, then
 * FR_OPERATION_KEY, then for a table that needs a trial FR_RECORD_COLUMN, then for each column
 * with a default a flag that is true where the row left it out. */
#define FR_RECORD_COLUMN FR_HIDDEN_PREFIX "record" /* from 1; NULL once the row is rejected */
#define FR_ABSENT_COLUMN FR_HIDDEN_PREFIX "absent_%s"

#endif
