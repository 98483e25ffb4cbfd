/* Reads a file or a request's body into batches, in any format that has `split` or `open_file`.
 * It undoes gzip, and turns the text of a text format into UTF-8. Memory does not grow with the
 * input. A reader belongs to one thread at a time. */
#ifndef FR_CORE_FILE_READER_H
#define FR_CORE_FILE_READER_H

#include <freshet/format.h>

typedef struct fr_file_reader fr_file_reader;

/* What it points to is borrowed until the reader is closed. */
typedef struct fr_file_spec {
    const char *path; /* or NULL to read `bytes` */
    fr_bytes bytes;
    const fr_format *format;
    const void *config;    /* the format's, from fr_options_parse */
    fr_format_setup setup; /* with NULL `columns`, all of the schema's; `in_file` is set for you */
    /* As iconv names it. NULL for UTF-8, or for UTF-16 or UTF-32 where the first bytes show it. */
    const char *encoding;
    uint64_t most_bytes; /* once decompressed: FR_E_LIMIT past it. 0 for no limit */
    /* A bad record fails the read, naming its line, where otherwise it becomes a reject. */
    bool stop_at_bad_record;
    /* Clears each column's `seen` before every record, so that it shows what that one had. */
    bool seen_by_record;
    /* Fills the columns that the format does not, in the rows from `first` on. May be NULL. */
    fr_code (*complete_rows)(void *context, fr_batch *batch, size_t first, fr_error *err);
    void *context;
} fr_file_spec;

/* Errors do not name the file. */
FR_NODISCARD fr_code fr_file_reader_open(const fr_file_spec *spec, fr_file_reader **out,
                                         fr_error *err);
void fr_file_reader_close(fr_file_reader *reader); /* accepts NULL */

/* Adds records until the batch has about `most_rows` rows and rejects, or FR_FILE_BATCH_BYTES, or
 * the input has `ended`. NOT NULL is checked. A reject's position is "line 7", or "record 7" in a
 * binary file. After a failure (a cut or damaged file) the batch holds the records before it, and
 * the reader can only be closed. */
#define FR_FILE_BATCH_BYTES ((size_t)64 << 20)
FR_NODISCARD fr_code fr_file_reader_read(fr_file_reader *reader, fr_batch *batch, size_t most_rows,
                                         bool *ended, fr_error *err);
/* Before the first read: passes over that many records, good and bad. */
FR_NODISCARD fr_code fr_file_reader_skip(fr_file_reader *reader, uint64_t records, fr_error *err);
double fr_file_reader_share(const fr_file_reader *reader); /* of the input read so far, 0 to 1 */

/* For a reader opened with an empty schema: columns that suit the first `most_records` records.
 * They last until the reader is closed. */
FR_NODISCARD fr_code fr_file_reader_describe(fr_file_reader *reader, uint64_t most_records,
                                             fr_schema *out, fr_error *err);

/* The name of the format that a file seems to have, by its first bytes and then by its name:
 * "json", "csv", "avro" or "parquet". FR_E_UNSUPPORTED for a spreadsheet, a zip file and the like.
 */
FR_NODISCARD fr_code fr_file_guess_format(const char *path, const char **format, fr_error *err);

#endif
