/* Rows that applications push to plain tables. Each caller decodes its own; those that are waiting
 * for one table then share a commit. Any thread may call these. */
#ifndef FR_SESSION_INTAKE_H
#define FR_SESSION_INTAKE_H

#include "session/channel.h"
#include "session/parcel.h"

typedef struct fr_intake fr_intake;

FR_NONNULL fr_intake *fr_intake_new(fr_store *store);
void fr_intake_free(fr_intake *intake); /* once no call is running; accepts NULL */

/* Finds the plain or raw table called "name" or "schema.name". */
FR_NODISCARD fr_code fr_find_stored_table(const fr_catalog *catalog, const char *name,
                                          fr_arena *arena, const fr_object **out, fr_error *err);
/* The same, but only a plain one. */
FR_NODISCARD fr_code fr_intake_find_table(const fr_catalog *catalog, const char *name,
                                          fr_arena *arena, const fr_object **out, fr_error *err);

typedef struct fr_receipt {
    int64_t accepted; /* 0 for a duplicate */
    int64_t version;  /* of the table, from which on it has the rows */
    bool duplicate;
    const fr_rejection *rejections; /* a duplicate's too, in case the first reply was lost */
    size_t rejected;
    fr_strings notices;
} fr_receipt;

/* Returns once the good rows are durable. After a failure none is stored. FR_E_BUSY asks for a
 * pause: the disk is nearly full, or refreshes are too far behind. */
FR_NODISCARD fr_code fr_intake_write(fr_intake *intake, const char *table,
                                     const fr_parcel_spec *spec, const fr_claim *claim,
                                     fr_arena *arena, fr_receipt *out, fr_error *err);
/* Gives the channel a new epoch, so that nothing which an earlier writer has in flight can be
 * stored after this returns. */
FR_NODISCARD fr_code fr_intake_open_channel(fr_intake *intake, const fr_object *table,
                                            const char *name, fr_channel *out, fr_error *err);
FR_NODISCARD fr_code fr_intake_delete_channel(fr_intake *intake, const fr_object *table,
                                              const char *name, fr_error *err);

typedef struct fr_intake_count {
    int64_t accepted, rejected; /* since the process started, without duplicates */
} fr_intake_count;
fr_intake_count fr_intake_counted(fr_intake *intake, int64_t object_id);

#endif
