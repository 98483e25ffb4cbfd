/* Parquet files whose columns are known by number, as a table format such as Iceberg needs them.
 * The functions are the freshet executable's. Paths are of this machine. */
#ifndef FRESHET_PARQUET_H
#define FRESHET_PARQUET_H

#include <freshet/batch.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fr_field_id {
    int32_t id;
    const struct fr_field_id *children; /* one for each of its type's */
} fr_field_id;

typedef struct fr_numbered_schema {
    fr_schema types;
    const fr_field_id *ids; /* one for each column */
} fr_numbered_schema;

/* Takes a moment to open, so keep one. It belongs to one thread. */
typedef struct fr_parquet fr_parquet;
FR_EXPORT FR_NODISCARD fr_code fr_parquet_open(fr_parquet **out, fr_error *err);
FR_EXPORT void fr_parquet_close(fr_parquet *parquet); /* accepts NULL */

typedef struct fr_parquet_target {
    const char *path; /* is replaced, and not flushed */
    const fr_numbered_schema *schema;
    const char *compression; /* uncompressed, snappy, gzip or zstd */
    size_t group_rows;       /* the most in a row group, which is held in memory */
} fr_parquet_target;

FR_EXPORT FR_NODISCARD fr_code fr_parquet_write(fr_parquet *parquet, const fr_batch *rows,
                                                const fr_parquet_target *target, fr_error *err);
/* Joins files that were written with the target's schema. */
FR_EXPORT FR_NODISCARD fr_code fr_parquet_join(fr_parquet *parquet, const char *const *paths,
                                               size_t count, const fr_parquet_target *target,
                                               fr_error *err);

/* Is lent a batch, whose first row is row `first` of the file. It may write, but not read. */
typedef fr_code (*fr_parquet_visitor)(void *context, const fr_batch *rows, int64_t first,
                                      fr_error *err);
/* Shows all rows in order. Fields are matched by number, and one that the file lacks is NULL.
 * FR_E_UNSUPPORTED for a file that has no numbers. */
FR_EXPORT FR_NODISCARD fr_code fr_parquet_read(fr_parquet *parquet, const char *path,
                                               const fr_numbered_schema *schema,
                                               fr_parquet_visitor visit, void *context,
                                               fr_error *err);

#ifdef __cplusplus
}
#endif

#endif
