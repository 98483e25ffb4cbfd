/* Private to the store: the writing half of the `parquet` format. */
#ifndef FR_STORE_PARQUET_WRITER_H
#define FR_STORE_PARQUET_WRITER_H

#include <freshet/format.h>

typedef struct fr_parquet_config {
    int compression; /* an index in fr_parquet_compressions */
} fr_parquet_config;
extern const char *const fr_parquet_compressions[];

/* The callbacks of fr_format. */
fr_code fr_parquet_open_encoder(const void *config, const fr_format_setup *setup, void **encoder,
                                fr_error *err);
fr_code fr_parquet_create_file(void *encoder, const char *path, fr_error *err);
fr_code fr_parquet_write_file(void *encoder, const fr_batch *batch, size_t row, int64_t *size,
                              fr_error *err);
fr_code fr_parquet_finish_file(void *encoder, fr_error *err);
void fr_parquet_close_encoder(void *encoder);

#endif
