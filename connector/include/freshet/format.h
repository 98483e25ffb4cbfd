/* The plugin interface of a format: message bytes in, rows of a column batch out.
 *
 * A plugin exports one symbol, `const fr_format fr_format_entry`. A decoder or an encoder belongs
 * to one thread at a time; several may be open at once. */
#ifndef FRESHET_FORMAT_H
#define FRESHET_FORMAT_H

#include <freshet/batch.h>

#ifdef __cplusplus
extern "C" {
#endif

/* New callbacks go last and are found by `struct_size`; any other change raises this. */
#define FR_FORMAT_ABI 1

/* The longest message that is decoded, and the deepest nesting in one. */
#define FR_MOST_MESSAGE_BYTES ((size_t)64 << 20)
#define FR_MOST_DEPTH 128

struct fr_option; /* freshet/options.h */

/* A column of the batch that the format fills or reads. */
typedef struct fr_format_column {
    size_t index;             /* in the schema */
    const char *name;         /* what messages call it; NULL for the schema's name */
    const char *metadata_key; /* one of the format's `metadata`, or NULL for a part of the data */
} fr_format_column;

/* What it points to lasts until the decoder or encoder is closed. */
typedef struct fr_format_setup {
    fr_schema schema; /* of every batch that will be passed */
    const fr_format_column *columns;
    size_t column_count;
    const char *option_prefix; /* such as "key.json.", for naming options in messages; or NULL */
    bool in_file; /* messages come through `split`, from a file that a person may have saved */
    /* Takes a remark for the user, such as that a title line was passed over. May be NULL. */
    void (*notice)(void *context, const char *text);
    void *context;
    const char *subject; /* the usual name for the messages' schema, as "orders-value"; or NULL */
} fr_format_setup;

/* Something that a message carries beside its row, for a METADATA column. */
typedef struct fr_format_metadata {
    const char *key;
    const char *type; /* in SQL; the column's own type may be any that the value converts to */
    const char *help;
} fr_format_metadata;

enum {
    FR_FORMAT_CHANGES = 1 << 0, /* rows may be updates and deletes */
    FR_FORMAT_TEXT = 1 << 1     /* its files are text, which `split` is given as UTF-8 */
};

typedef struct fr_format {
    uint32_t abi_version; /* FR_FORMAT_ABI */
    uint32_t struct_size; /* sizeof(fr_format) */
    const char *name, *help;
    uint32_t flags;
    /* Named without the format's prefix: "ignore-parse-errors". Ends with an entry of zeros. */
    const struct fr_option *options;
    size_t config_size;
    const fr_format_metadata *metadata; /* ends with an entry of zeros; may be NULL */

    /* `config` is the struct that `options` fills, and lasts until the decoder is closed. It must
     * not use the network, since `freshet check` calls it too. */
    fr_code (*open_decoder)(const void *config, const fr_format_setup *setup, void **decoder,
                            fr_error *err);
    /* Decodes one message. With `row` equal to batch->rows it adds the message's rows: none, one or
     * several. With an earlier `row` it fills its columns of just that row, as a key's format does.
     *
     * After a failure the caller truncates the batch, and the code says what is next:
     *   FR_E_DATA, FR_E_LIMIT   the message is bad, and always will be: reject it and go on
     *   any other               the message may be good (a registry is down, or refuses us): it
     *                           must not be passed over. Try again later if err->retryable */
    fr_code (*decode)(void *decoder, fr_bytes message, fr_batch *batch, size_t row, fr_error *err);
    void (*close_decoder)(void *decoder);

    /* For files and request bodies; NULL if the format's messages cannot lie end to end. Finds the
     * first message in `input`, and says how many bytes are now `used`. It leaves message->data
     * NULL if those bytes held none (a header, a blank line), and *used 0 too if it needs more.
     * `at_end` says that there is no more. A failure means that the rest cannot be read. */
    fr_code (*split)(void *decoder, fr_bytes input, bool at_end, fr_bytes *message, size_t *used,
                     fr_error *err);

    /* Instead of `decode` and `split`, for a format such as Parquet that only whole files have.
     * `read_file` adds the next rows of the file, and says what share of it has been read. It
     * rejects a row that it cannot convert, and then adds no more until the next call. */
    fr_code (*open_file)(void *decoder, const char *path, fr_error *err);
    fr_code (*read_file)(void *decoder, fr_batch *batch, double *share, bool *ended, fr_error *err);

    /* For making a table to suit the data; may be NULL. A decoder that was opened with no columns
     * is shown messages, or has its file opened, and then gives columns, which it owns. */
    fr_code (*observe)(void *decoder, fr_bytes message, fr_error *err);
    fr_code (*describe)(void *decoder, fr_schema *out, fr_error *err);

    /* NULL in a format that only decodes. *message is borrowed until the next call. */
    fr_code (*open_encoder)(const void *config, const fr_format_setup *setup, void **encoder,
                            fr_error *err);
    fr_code (*encode)(void *encoder, const fr_batch *batch, size_t row, fr_bytes *message,
                      fr_error *err);
    void (*close_encoder)(void *encoder);

    /* For a format whose files are not its messages, one a line; else NULL. An encoder that was
     * opened `in_file` writes one file. *size is about how long that would be if finished now. */
    fr_code (*create_file)(void *encoder, const char *path, fr_error *err);
    fr_code (*write_file)(void *encoder, const fr_batch *batch, size_t row, int64_t *size,
                          fr_error *err);
    fr_code (*finish_file)(void *encoder, fr_error *err);
} fr_format;

/* Whether a failure of `decode` was the message's own fault. */
static inline bool fr_is_bad_message(fr_code code) {
    return code == FR_E_DATA || code == FR_E_LIMIT;
}

#ifdef __cplusplus
}
#endif

#endif
