/* Rows as CSV records, quoted where Flink quotes them. */
#ifndef FR_FORMAT_CSV_WRITER_H
#define FR_FORMAT_CSV_WRITER_H

#include "format/csv_syntax.h"
#include "format/json_rows.h"

typedef struct fr_csv_style {
    fr_csv_dialect dialect;
    fr_json_config values;
    const char *item_delimiter;
    const char *null_literal; /* or NULL */
    bool header;              /* a line of names goes before the first record */
} fr_csv_style;

FR_NODISCARD fr_code fr_csv_encoder_open(const fr_csv_style *style, const fr_format_setup *setup,
                                         void **encoder, fr_error *err);
fr_code fr_csv_encode(void *encoder, const fr_batch *batch, size_t row, fr_bytes *message,
                      fr_error *err);
void fr_csv_encoder_close(void *encoder);

#endif
