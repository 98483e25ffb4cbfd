/* The `csv` format. */
#include "format/formats.h"

#include "core/text.h"
#include "format/csv_layout.h"
#include "format/csv_writer.h"
#include "format/json_rows.h"
#include "format/shape.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct csv_config {
    fr_json_config values;
    const char *delimiter, *quote, *escape, *item_delimiter, *null_literal;
    bool no_quotes, comments, trim_spaces, ignore_first_line, scientific;
    int header, empty_is_null; /* each an fr_csv_choice */
    int decimal_mark;
    int64_t skip_lines;
} csv_config;

static const char *const three_ways[] = {"auto", "true", "false", NULL};
static const char *const decimal_marks[] = {"auto", ".", ",", NULL};

#define OPTION(option_name, option_type, field, default_text, ...)                                 \
    {                                                                                              \
        .name = (option_name), .type = (option_type), .fallback = (default_text),                  \
        .offset = offsetof(csv_config, field), __VA_ARGS__                                         \
    }
static const fr_option options[] = {
    OPTION("field-delimiter", FR_OPT_STRING, delimiter, NULL,
           .help = "One ASCII character, or \\t. Unless set it is a comma, or in a file whichever "
                   "of comma, semicolon, tab and | fits."),
    OPTION("quote-character", FR_OPT_STRING, quote, NULL,
           .help = "Goes round a cell that holds the delimiter. Unless set it is \"."),
    OPTION("disable-quote-character", FR_OPT_BOOL, no_quotes, "false",
           .help = "Takes quotes as ordinary text."),
    OPTION("escape-character", FR_OPT_STRING, escape, NULL,
           .help = "Makes the next character ordinary text."),
    OPTION("allow-comments", FR_OPT_BOOL, comments, "false",
           .help = "Passes over lines that start with #."),
    OPTION("array-element-delimiter", FR_OPT_STRING, item_delimiter, ";",
           .help = "Parts the items of an ARRAY or a ROW that is not written as JSON."),
    OPTION("null-literal", FR_OPT_STRING, null_literal, NULL,
           .help = "Text that means NULL when it has no quotes."),
    OPTION("empty-string-as-null", FR_OPT_CHOICE, empty_is_null, "auto", .choices = three_ways,
           .help = "Whether an empty STRING cell with no quotes is NULL. With 'auto' it is in a "
                   "file, and is not in a message."),
    OPTION("trim-spaces", FR_OPT_BOOL, trim_spaces, "false",
           .help = "Drops the spaces round a STRING cell that has no quotes."),
    OPTION("header", FR_OPT_CHOICE, header, "auto", .choices = three_ways,
           .help = "Whether a line of a file names the columns. Without one, cells are taken in "
                   "the columns' order. Only 'true' writes one."),
    OPTION("skip-lines", FR_OPT_INT, skip_lines, "0", .max = 10000,
           .help = "Lines to pass over at the start of a file."),
    OPTION("ignore-first-line", FR_OPT_BOOL, ignore_first_line, "false",
           .help = "Passes over a file's first line, and takes cells in the columns' order."),
    OPTION("decimal-mark", FR_OPT_CHOICE, decimal_mark, "auto", .choices = decimal_marks,
           .help = "Settles a number such as 1,234. With 'auto', other numbers in the file must."),
    FR_DATE_ORDER_OPTION,
    FR_VALUE_OPTIONS,
    OPTION("write-bigdecimal-in-scientific-notation", FR_OPT_BOOL, scientific, "false",
           .help = "Writes the DECIMAL 100.00 as 1E+2, and 1.50 as 1.5."),
    {0},
};

typedef struct csv_decoder {
    const csv_config *config;
    fr_format_setup setup;
    fr_arena *arena;
    fr_json_rows *rows; /* has the targets and the rules, and reads cells that hold JSON */
    fr_csv_layout layout;
    bool laid_out, empty_is_null, told_of_blanks, told_of_headers;
    uint64_t records;
    fr_csv_cells cells;
    fr_shape shape;
} csv_decoder;

static fr_code read_character(const fr_format_setup *setup, const char *name, const char *text,
                              int *out, fr_error *err) {
    if (!text) return FR_OK;
    if (strcmp(text, "\\t") == 0) text = "\t";
    *out = (unsigned char)text[0];
    if (strlen(text) == 1 && *out < 0x80 && *out != '\n' && *out != '\r') return FR_OK;
    return fr_fail(err, FR_E_INVALID, NULL, "'%s%s' must be one ASCII character, not %s",
                   fr_option_prefix(setup, "csv."), name,
                   fr_excerpt_of((fr_bytes){text, strlen(text)}).text);
}

static fr_code read_dialect(const csv_config *config, const fr_format_setup *setup,
                            fr_csv_dialect *out, fr_error *err) {
    int delimiter = ',';
    *out = (fr_csv_dialect){',', '\n', '"', FR_CSV_NONE, config->comments};
    FR_TRY(read_character(setup, "field-delimiter", config->delimiter, &delimiter, err));
    FR_TRY(read_character(setup, "quote-character", config->quote, &out->quote, err));
    FR_TRY(read_character(setup, "escape-character", config->escape, &out->escape, err));
    out->delimiter = (char)delimiter;
    if (config->no_quotes) out->quote = FR_CSV_NONE;
    if (out->escape == out->quote) out->escape = FR_CSV_NONE; /* doubling always works */
    if (delimiter == out->quote || delimiter == out->escape)
        return fr_fail(err, FR_E_INVALID, NULL,
                       "the delimiter must differ from the quote and escape characters");
    if (!*config->item_delimiter)
        return fr_fail(err, FR_E_INVALID, NULL, "'%sarray-element-delimiter' is empty",
                       fr_option_prefix(setup, "csv."));
    return FR_OK;
}

static void reset_habits(const csv_config *config, const fr_format_setup *setup,
                         fr_text_rules *rules) {
    rules->point_is_assumed = !setup->in_file && config->decimal_mark == FR_MARK_UNKNOWN;
    rules->decimal_mark =
        rules->point_is_assumed ? FR_MARK_POINT : (fr_decimal_mark)config->decimal_mark;
    rules->date_order = (fr_date_order)config->values.date_order;
}

static fr_code open_decoder(const void *given, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    const csv_config *config = given;
    fr_csv_dialect dialect;
    fr_json_rows *rows = NULL;
    FR_TRY(read_dialect(config, setup, &dialect, err));
    FR_TRY(fr_json_rows_new(&config->values, setup, "csv.", &rows, err));
    fr_text_rules *rules = fr_json_rows_rules(rows);
    rules->lenient = setup->in_file || config->decimal_mark != FR_MARK_UNKNOWN ||
                     config->values.date_order != FR_ORDER_UNKNOWN;
    rules->has_mark_option = true;
    reset_habits(config, setup, rules);

    csv_decoder *decoder = FR_NEW(csv_decoder);
    *decoder =
        (csv_decoder){.config = config, .setup = *setup, .arena = fr_arena_new(), .rows = rows};
    decoder->empty_is_null =
        config->empty_is_null == FR_CSV_AUTO ? setup->in_file : config->empty_is_null == FR_CSV_YES;
    decoder->layout = (fr_csv_layout){
        .setup = &decoder->setup,
        .targets = fr_json_rows_targets(rows),
        .dialect = dialect,
        .delimiter_given = config->delimiter != NULL,
        .quote_given = config->quote || config->no_quotes,
        .header = config->ignore_first_line ? FR_CSV_NO : (fr_csv_choice)config->header,
        .skip_lines = (size_t)config->skip_lines + config->ignore_first_line,
        .rules = rules,
    };
    if (!setup->in_file || (decoder->layout.header == FR_CSV_NO && config->delimiter))
        fr_csv_layout_in_order(&decoder->layout, decoder->arena);
    *out = decoder;
    return FR_OK;
}

static void close_decoder(void *state) {
    csv_decoder *decoder = state;
    if (!decoder) return;
    fr_json_rows_free(decoder->rows);
    fr_csv_cells_free(&decoder->cells);
    fr_arena_free(decoder->arena);
    free(decoder);
}

static bool is_null_literal(const csv_decoder *decoder, fr_bytes text) {
    const char *literal = decoder->config->null_literal;
    return literal && text.size == strlen(literal) && memcmp(text.data, literal, text.size) == 0;
}

/* Where the text cannot be a value anyway, the usual ways to write "none" are safe to take so. */
static bool is_missing(const csv_decoder *decoder, fr_bytes text) {
    static const char *const words[] = {"null", "\\N", "na", "n/a", "#n/a", "none"};
    if (text.size == 0) return true;
    if (text.size > 4 || text.data[text.size - 1] <= '9' || !decoder->setup.in_file) return false;
    for (size_t i = 0; i < FR_COUNT(words); i++)
        if (text.size == strlen(words[i]) && strncasecmp(text.data, words[i], text.size) == 0)
            return true;
    return false;
}

static fr_code put_scalar(csv_decoder *decoder, const fr_csv_cell *cell, fr_vector *vector,
                          size_t row, fr_error *err) {
    fr_data_kind kind = vector->type->kind;
    fr_bytes text = cell->text;
    if (kind == FR_DATA_STRING || kind == FR_DATA_BYTES) {
        if (!cell->quoted && (decoder->config->trim_spaces || decoder->layout.padded))
            text = fr_bytes_trim(text);
        if (!cell->quoted && text.size == 0 && decoder->empty_is_null) return FR_OK;
        if (kind == FR_DATA_BYTES) return fr_value_from_base64(vector, row, text, err);
    } else {
        if (text.size > 0 && (text.data[0] <= ' ' || text.data[text.size - 1] <= ' '))
            text = fr_bytes_trim(text);
        if (is_missing(decoder, text)) return FR_OK;
    }
    return fr_value_from_text(vector, row, text, decoder->layout.rules, err);
}

/* An ARRAY or a ROW as Flink writes it: "1;2;3". */
static fr_code put_items(csv_decoder *decoder, fr_bytes text, fr_vector *vector, size_t row,
                         fr_error *err) {
    const char *delimiter = decoder->config->item_delimiter;
    const char *end = text.data + text.size;
    bool is_row = vector->type->kind == FR_DATA_ROW;
    size_t count = 0;
    fr_vector_begin(vector, row);
    for (const char *at = text.data, *next = at; next; count++) {
        next = memmem(at, (size_t)(end - at), delimiter, strlen(delimiter));
        fr_csv_cell item = {{at, (size_t)((next ? next : end) - at)}, false};
        if (next) at = next + strlen(delimiter);
        if (is_row && count >= vector->type->child_count) continue;
        fr_vector *child = &vector->children[is_row ? count : 0];
        if (child->children || child->type->kind == FR_DATA_JSON)
            return fr_fail(err, FR_E_DATA, NULL,
                           "a value nested this deep must be written as JSON");
        if (count == FR_MOST_JSON_TOKENS)
            return fr_fail(err, FR_E_LIMIT, NULL, "it has more than %d items", FR_MOST_JSON_TOKENS);
        size_t child_row = is_row ? row : fr_vector_add_item(vector, row);
        if (!is_null_literal(decoder, item.text))
            FR_TRY(put_scalar(decoder, &item, child, child_row, err));
    }
    if (!is_row || count == vector->type->child_count) return FR_OK;
    return fr_fail(err, FR_E_DATA, NULL, "%s has %zu items, but the ROW has %zu fields",
                   fr_excerpt_of(text).text, count, vector->type->child_count);
}

static fr_code put_cell(csv_decoder *decoder, const fr_target *target, const fr_csv_cell *cell,
                        fr_vector *vector, size_t row, fr_error *err) {
    if (!cell->quoted && is_null_literal(decoder, cell->text)) return FR_OK;
    fr_data_kind kind = target->type->kind;
    if (kind < FR_DATA_ROW && kind != FR_DATA_JSON)
        return put_scalar(decoder, cell, vector, row, err);
    fr_bytes text = fr_bytes_trim(cell->text);
    if (text.size == 0) return FR_OK;
    if ((kind == FR_DATA_ARRAY && text.data[0] != '[') ||
        (kind == FR_DATA_ROW && text.data[0] != '{'))
        return put_items(decoder, text, vector, row, err);
    return fr_json_rows_put_text(decoder->rows, target, text, vector, row, err);
}

static fr_code cut_record(csv_decoder *decoder, fr_bytes record, fr_error *err) {
    const fr_csv_layout *layout = &decoder->layout;
    fr_csv_cells *cells = &decoder->cells;
    if (!fr_bytes_are_utf8(record)) return fr_fail(err, FR_E_DATA, NULL, "the text is not UTF-8");
    FR_TRY(fr_csv_cut(&layout->dialect, record, cells, err));
    size_t count = cells->count;
    while (count > layout->cell_count && fr_bytes_trim(cells->items[count - 1].text).size == 0)
        count--;
    if (count < layout->needed_cells || count > layout->cell_count)
        return fr_fail(
            err, FR_E_DATA,
            count > layout->cell_count ? "A cell that holds the delimiter needs quotes." : NULL,
            "the record has %zu cell%s, but the %s has %zu", count, count == 1 ? "" : "s",
            layout->names ? "header" : "table", layout->needed_cells);
    cells->count = count;
    return FR_OK;
}

static fr_code put_record(csv_decoder *decoder, fr_bytes record, fr_batch *batch, size_t row,
                          fr_error *err) {
    FR_TRY(cut_record(decoder, record, err));
    row = fr_decoded_row(batch, row);
    for (size_t i = 0; i < decoder->cells.count; i++) {
        const fr_target *target = decoder->layout.columns[i];
        if (!target) continue;
        fr_vector *vector = &batch->columns[target->index];
        vector->seen = true;
        if (put_cell(decoder, target, &decoder->cells.items[i], vector, row, err) != FR_OK)
            FR_TRY(fr_json_rows_failed(decoder->rows, target, vector, row, err));
    }
    return FR_OK;
}

static fr_code decode(void *state, fr_bytes message, fr_batch *batch, size_t row, fr_error *err) {
    csv_decoder *decoder = state;
    FR_TRY(fr_check_message_size(message, err));
    if (!decoder->layout.columns) return fr_refuse_without_header(err);
    fr_bytes record = message.data ? message : (fr_bytes){"", 0};
    if (!decoder->setup.in_file && record.size > 0) {
        /* What one message means must not depend on those before it. */
        reset_habits(decoder->config, &decoder->setup, decoder->layout.rules);
        if (fr_csv_measure(&decoder->layout.dialect, message, true, &record) < message.size)
            return fr_fail(err, FR_E_DATA, NULL, "the message holds more than one record");
        if (decoder->config->comments && message.data[0] == '#') return FR_OK;
    }
    fr_code rc = put_record(decoder, record, batch, row, err);
    if (rc == FR_E_DATA && decoder->records == 1 && decoder->layout.header == FR_CSV_AUTO &&
        !decoder->layout.names && !*err->hint)
        fr_error_hint(err,
                      "No line names the table's columns. If this one is a header, rename its "
                      "cells, or set '%signore-first-line' to take cells in the columns' order.",
                      decoder->layout.rules->option_prefix);
    return rc;
}

static bool is_blank(const fr_csv_dialect *dialect, fr_bytes record, bool *has_cells) {
    for (size_t at = 0; at < record.size; at++) {
        char byte = record.data[at];
        *has_cells |= byte == dialect->delimiter;
        if (byte != dialect->delimiter && byte != ' ' && byte != '\t') return false;
    }
    return true;
}

static fr_code split(void *state, fr_bytes input, bool at_end, fr_bytes *message, size_t *used,
                     fr_error *err) {
    csv_decoder *decoder = state;
    fr_csv_layout *layout = &decoder->layout;
    *message = (fr_bytes){0};
    *used = 0;
    if (!decoder->laid_out) {
        if (input.size < FR_CSV_SAMPLE_BYTES && !at_end) return FR_OK;
        decoder->laid_out = true;
        FR_TRY(fr_csv_layout_find(layout, input, at_end, decoder->arena, used, err));
        if (*used > 0) return FR_OK;
    }
    fr_bytes record;
    *used = fr_csv_measure(&layout->dialect, input, at_end, &record);
    if (*used == 0) return FR_OK;
    bool has_cells = layout->cell_count == 1;
    if (is_blank(&layout->dialect, record, &has_cells)) {
        if (has_cells && !decoder->told_of_blanks)
            fr_format_notice(&decoder->setup, "rows whose cells are all empty are not read");
        decoder->told_of_blanks |= has_cells;
        return FR_OK;
    }
    /* Files that were joined end to end repeat their header. In one column it could be data. */
    if (layout->cell_count > 1 && record.size == layout->header_text.size &&
        memcmp(record.data, layout->header_text.data, record.size) == 0) {
        if (!decoder->told_of_headers)
            fr_format_notice(&decoder->setup, "lines that repeat the header are not read");
        decoder->told_of_headers = true;
        return FR_OK;
    }
    decoder->records++;
    *message = record;
    return FR_OK;
}

static fr_code name_fields(csv_decoder *decoder, fr_error *err) {
    const fr_csv_layout *layout = &decoder->layout;
    for (size_t i = decoder->shape.fields.count; i < layout->cell_count; i++) {
        const char *name =
            layout->names ? layout->names[i] : fr_arena_printf(decoder->arena, "column%zu", i + 1);
        fr_bytes bytes = {name, strlen(name)};
        if (!fr_shape_field(decoder->arena, &decoder->shape, bytes))
            return fr_fail(err, FR_E_INVALID, "Create the table yourself.",
                           "cell %zu of the header cannot be made a column", i + 1);
        if (decoder->shape.fields.count == i)
            return fr_fail(err, FR_E_INVALID, "Rename one of them.", "the header names %s twice",
                           fr_excerpt_of(bytes).text);
    }
    return FR_OK;
}

static fr_code observe(void *state, fr_bytes message, fr_error *err) {
    csv_decoder *decoder = state;
    FR_TRY(name_fields(decoder, err));
    FR_TRY(cut_record(decoder, message, err));
    for (size_t i = 0; i < decoder->cells.count; i++) {
        fr_bytes text = decoder->cells.items[i].text;
        if (!is_null_literal(decoder, text) && !is_missing(decoder, fr_bytes_trim(text)))
            fr_shape_see_cell(decoder->shape.fields.items[i], text,
                              decoder->layout.rules->decimal_mark);
    }
    return FR_OK;
}

static fr_code describe(void *state, fr_schema *out, fr_error *err) {
    csv_decoder *decoder = state;
    FR_TRY(name_fields(decoder, err));
    fr_shape shape = decoder->shape;
    /* A delimiter at the end of every line does not make a column. */
    while (shape.fields.count > decoder->layout.needed_cells &&
           shape.fields.items[shape.fields.count - 1]->kinds == 0)
        shape.fields.count--;
    return fr_shape_describe(decoder->arena, &shape, out, err);
}

static fr_code open_encoder(const void *given, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    const csv_config *config = given;
    fr_csv_style style = {
        .values = config->values,
        .item_delimiter = config->item_delimiter,
        .null_literal = config->null_literal,
        .header = setup->in_file && (config->header == FR_CSV_YES || config->ignore_first_line),
    };
    style.values.decimals = config->scientific ? FR_DECIMALS_SHORTEST : FR_DECIMALS_WHOLE;
    if (config->decimal_mark == FR_MARK_COMMA) {
        return fr_fail(err, FR_E_UNSUPPORTED, "Remove it, or write such numbers as STRING.",
                       "'%sdecimal-mark' is only for reading", fr_option_prefix(setup, "csv."));
    }
    FR_TRY(read_dialect(config, setup, &style.dialect, err));
    return fr_csv_encoder_open(&style, setup, out, err);
}

const fr_format fr_csv_format = {
    .abi_version = FR_FORMAT_ABI,
    .struct_size = sizeof(fr_format),
    .name = "csv",
    .help = "A record of delimited text is a row.",
    .flags = FR_FORMAT_TEXT,
    .options = options,
    .config_size = sizeof(csv_config),
    .open_decoder = open_decoder,
    .decode = decode,
    .close_decoder = close_decoder,
    .split = split,
    .observe = observe,
    .describe = describe,
    .open_encoder = open_encoder,
    .encode = fr_csv_encode,
    .close_encoder = fr_csv_encoder_close,
};
