/* Writing an Avro object container file. */
#ifndef FR_FORMAT_AVRO_FILE_H
#define FR_FORMAT_AVRO_FILE_H

#include "core/file_writer.h"

typedef enum fr_avro_packing {
    FR_AVRO_PLAIN,
    FR_AVRO_DEFLATE,
    FR_AVRO_SNAPPY,
    FR_AVRO_ZSTANDARD
} fr_avro_packing;
extern const char *const fr_avro_packing_names[]; /* as in `avro.codec`, then NULL */

/* All zeros is closed. */
typedef struct fr_avro_file {
    fr_file_writer out;
    fr_avro_packing packing;
    char marker[16];
    fr_buffer block;
    int64_t records; /* in the block */
} fr_avro_file;

/* `more` has names and values in turn for the header, then NULL; it may be NULL. Close the file
 * even after a failure. */
FR_NODISCARD fr_code fr_avro_file_create(fr_avro_file *file, const char *path, const char *schema,
                                         const char *const *more, fr_avro_packing packing,
                                         fr_error *err);
FR_NODISCARD fr_code fr_avro_file_add(fr_avro_file *file, fr_bytes record, fr_error *err);
FR_NODISCARD fr_code fr_avro_file_finish(fr_avro_file *file, fr_error *err);
void fr_avro_file_close(fr_avro_file *file);

#endif
