#include "server/pg/copy_format.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define LONGEST_ROW ((size_t)64 << 20)

void fr_copy_reader_free(fr_copy_reader *reader) {
    fr_buffer_free(&reader->rows);
    fr_buffer_free(&reader->waiting);
    fr_buffer_free(&reader->field);
    fr_buffer_free(&reader->text);
}

static fr_code wrong_width(const fr_copy_reader *reader, bool has_more, fr_error *err) {
    return fr_fail(err, FR_E_DATA, "Check the format and the delimiter, or list the columns.",
                   "it has too %s values for %zu columns", has_more ? "many" : "few",
                   reader->types.count);
}

static fr_code add_value(fr_copy_reader *reader, size_t index, fr_bytes sent, fr_error *err) {
    if (index >= reader->types.count) return wrong_width(reader, true, err);
    fr_buffer_text(&reader->rows, index > 0 ? "," : reader->rows.size > 0 ? ",[" : "[");
    fr_buffer_clear(&reader->text);
    if (sent.data &&
        fr_pg_decode(reader->types.items[index], sent, reader->plan->format == FR_COPY_BINARY,
                     &reader->text, err) != FR_OK)
        return fr_error_context(err, "column %zu", index + 1);
    if (sent.data)
        fr_buffer_json_string(&reader->rows, fr_buffer_str(&reader->text), reader->text.size);
    else
        fr_buffer_text(&reader->rows, "null");
    return FR_OK;
}

static fr_code end_row(fr_copy_reader *reader, size_t values, fr_error *err) {
    if (values < reader->types.count) return wrong_width(reader, false, err);
    fr_buffer_char(&reader->rows, ']');
    reader->count++;
    return FR_OK;
}

static const char *take_digits(const char *at, const char *end, int base, fr_buffer *out) {
    unsigned value = 0;
    for (int left = base == 8 ? 3 : 2; left > 0 && at < end; left--, at++) {
        int byte = (unsigned char)*at;
        if (base == 8 ? byte < '0' || byte > '7' : !isxdigit(byte)) break;
        value = value * (unsigned)base +
                (unsigned)(isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10);
    }
    fr_buffer_char(out, (char)value);
    return at;
}

/* Each of these two unescapes one field to `out`, and returns where it ends. */
static const char *take_escaped(const fr_copy_plan *plan, const char *at, const char *end,
                                fr_buffer *out) {
    static const char letters[] = "bfnrtv", controls[] = "\b\f\n\r\t\v";
    while (at < end && *at != plan->delimiter) {
        bool is_escaped = *at == '\\' && at + 1 < end;
        at += is_escaped;
        const char *letter = is_escaped && *at ? strchr(letters, *at) : NULL;
        if (is_escaped && *at >= '0' && *at <= '7') {
            at = take_digits(at, end, 8, out);
        } else if (is_escaped && *at == 'x' && at + 1 < end && isxdigit((unsigned char)at[1])) {
            at = take_digits(at + 1, end, 16, out);
        } else {
            fr_buffer_char(out, (char)(letter ? controls[letter - letters] : *at));
            at++;
        }
    }
    return at;
}

static bool escapes_next(const fr_copy_plan *plan, const char *at, const char *end) {
    return *at == plan->escape && at + 1 < end && (at[1] == plan->quote || at[1] == plan->escape);
}

static const char *take_quoted(const fr_copy_plan *plan, const char *at, const char *end,
                               fr_buffer *out) {
    for (bool in_quotes = false; at < end && (in_quotes || *at != plan->delimiter); at++) {
        if (in_quotes && escapes_next(plan, at, end))
            fr_buffer_char(out, *++at);
        else if (*at == plan->quote)
            in_quotes = !in_quotes;
        else
            fr_buffer_char(out, *at);
    }
    return at;
}

static fr_code read_line(fr_copy_reader *reader, const char *at, const char *end, fr_error *err) {
    const fr_copy_plan *plan = reader->plan;
    bool is_header = plan->has_header && !reader->has_begun;
    if (end > at && end[-1] == '\r') end--;
    reader->has_begun = true;
    reader->has_ended = end - at == 2 && at[0] == '\\' && at[1] == '.';
    if (is_header || reader->has_ended) return FR_OK;
    for (size_t index = 0;; index++, at++) {
        const char *start = at;
        fr_buffer_clear(&reader->field);
        at = (plan->format == FR_COPY_CSV ? take_quoted : take_escaped)(plan, at, end,
                                                                        &reader->field);
        bool is_null = (size_t)(at - start) == strlen(plan->null_text) &&
                       memcmp(start, plan->null_text, (size_t)(at - start)) == 0;
        fr_bytes value = {is_null ? NULL : fr_buffer_str(&reader->field), reader->field.size};
        FR_TRY(add_value(reader, index, value, err));
        if (at == end) return end_row(reader, index + 1, err);
    }
}

/* Returns the line break that ends the row at `start`, or NULL if it has not come yet. */
static const char *find_line_end(fr_copy_reader *reader, const char *start, const char *end,
                                 bool is_last) {
    const fr_copy_plan *plan = reader->plan;
    bool is_csv = plan->format == FR_COPY_CSV;
    const char *at = start + reader->scanned;
    for (; at < end && (reader->in_quotes || *at != '\n'); at++) {
        bool may_escape = is_csv ? reader->in_quotes && *at == plan->escape : *at == '\\';
        if (may_escape && at + 1 == end && !is_last) {
            reader->scanned = (size_t)(at - start);
            return NULL;
        }
        if (may_escape && (is_csv ? escapes_next(plan, at, end) : at + 1 < end))
            at++;
        else if (is_csv && *at == plan->quote)
            reader->in_quotes = !reader->in_quotes;
    }
    reader->scanned = at < end ? 0 : (size_t)(at - start);
    return at < end ? at : NULL;
}

static fr_code read_lines(fr_copy_reader *reader, fr_bytes *rest, bool is_last, fr_error *err) {
    const char *end = rest->data + rest->size, *line_end;
    while (!reader->has_ended && (line_end = find_line_end(reader, rest->data, end, is_last))) {
        FR_TRY(read_line(reader, rest->data, line_end, err));
        *rest = (fr_bytes){line_end + 1, (size_t)(end - line_end - 1)};
    }
    if (!is_last || reader->has_ended || rest->size == 0) return FR_OK;
    if (reader->in_quotes)
        return fr_fail(err, FR_E_DATA, "Check QUOTE and ESCAPE.", "a quote is never closed");
    rest->size = 0;
    return read_line(reader, rest->data, end, err);
}

static fr_code read_binary_head(fr_copy_reader *reader, fr_bytes *rest, fr_error *err) {
    fr_pg_reader head = {*rest};
    fr_bytes signature = fr_pg_take(&head, sizeof FR_COPY_SIGNATURE);
    int64_t flags = fr_pg_take_int(&head, 4);
    fr_pg_take_value(&head);
    if (head.overrun) return FR_OK;
    if (memcmp(signature.data, FR_COPY_SIGNATURE, signature.size) != 0 || flags / 0x10000 != 0)
        return fr_fail(err, FR_E_DATA, "Check the format.", "this is not COPY's binary header");
    reader->has_begun = true;
    *rest = head.rest;
    return FR_OK;
}

static fr_code read_binary(fr_copy_reader *reader, fr_bytes *rest, bool is_last, fr_error *err) {
    if (!reader->has_begun) FR_TRY(read_binary_head(reader, rest, err));
    while (reader->has_begun && !reader->has_ended) {
        fr_pg_reader row = {*rest};
        int64_t count = fr_pg_take_int(&row, 2);
        fr_pg_reader ahead = row;
        for (int64_t i = 0; i < count; i++) fr_pg_take_value(&ahead);
        if (ahead.overrun) break;
        for (int64_t i = 0; i < count; i++)
            FR_TRY(add_value(reader, (size_t)i, fr_pg_take_value(&row), err));
        reader->has_ended = count == -1;
        if (!reader->has_ended) FR_TRY(end_row(reader, (size_t)FR_MAX(count, 0), err));
        *rest = row.rest;
    }
    if (!is_last || reader->has_ended || rest->size == 0) return FR_OK;
    return fr_fail(err, FR_E_DATA, "Check the format.", "the data ends in the middle of it");
}

fr_code fr_copy_read(fr_copy_reader *reader, fr_bytes bytes, bool is_last, fr_error *err) {
    fr_buffer *waiting = &reader->waiting;
    fr_buffer_add(waiting, bytes.data, bytes.size);
    fr_bytes rest = {waiting->data, waiting->size};
    fr_code rc = (reader->plan->format == FR_COPY_BINARY ? read_binary : read_lines)(reader, &rest,
                                                                                     is_last, err);
    /* PostgreSQL drops what follows the mark without a word, which would lose rows. */
    if (rc == FR_OK && reader->has_ended && rest.size > 0)
        rc = fr_fail(err, FR_E_DATA, "In CSV, put a lone \\. in quotes.",
                     "it follows the mark for the end of the data");
    if (rc == FR_OK && rest.size > LONGEST_ROW)
        rc = fr_fail(err, FR_E_LIMIT, "Check the format, and the quotes.",
                     "it is longer than 64 MB");
    if (rc != FR_OK) return fr_error_context(err, "COPY, row %" PRId64, reader->count + 1);
    memmove(waiting->data, rest.data, rest.size);
    waiting->size = rest.size;
    return FR_OK;
}
