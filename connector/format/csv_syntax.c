#include "format/csv_syntax.h"

#include <stdlib.h>
#include <string.h>

static bool is(char byte, int special) {
    return (unsigned char)byte == special;
}

/* A quote means something only at the start of a cell, where spaces may come before it. */
static const char *opening_quote(const fr_csv_dialect *dialect, const char *at, const char *end) {
    while (at < end && *at == ' ' && dialect->delimiter != ' ') at++;
    return at < end && is(*at, dialect->quote) ? at : NULL;
}

/* Returns the closing quote, or `end`. */
static const char *closing_quote(const fr_csv_dialect *dialect, const char *at, const char *end) {
    for (; at < end; at++) {
        bool quote = is(*at, dialect->quote);
        bool pair = at + 1 < end && (quote ? at[1] == *at : is(*at, dialect->escape));
        if (quote && !pair) break;
        at += pair;
    }
    return at;
}

static const char *find_record_end(const fr_csv_dialect *dialect, const char *at, const char *end) {
    for (;; at++) {
        const char *quote = opening_quote(dialect, at, end);
        if (quote) at = closing_quote(dialect, quote + 1, end);
        for (; at < end && *at != dialect->delimiter; at++) {
            if (*at == dialect->line_end) return at;
            at += is(*at, dialect->escape) && at + 1 < end;
        }
        if (at == end) return NULL;
    }
}

size_t fr_csv_measure(const fr_csv_dialect *dialect, fr_bytes input, bool at_end,
                      fr_bytes *record) {
    if (input.size == 0) return 0;
    const char *end = memchr(input.data, dialect->line_end, input.size);
    bool comment = dialect->comments && input.data[0] == '#';
    if (end && !comment &&
        (dialect->escape != FR_CSV_NONE ||
         (dialect->quote != FR_CSV_NONE &&
          memchr(input.data, dialect->quote, (size_t)(end - input.data)))))
        end = find_record_end(dialect, input.data, input.data + input.size);
    if (!end && !at_end) return 0;
    size_t size = end ? (size_t)(end - input.data) : input.size;
    *record = (fr_bytes){input.data, comment ? 0 : size};
    if (!end && record->size > 0 && input.data[size - 1] == '\x1A') record->size--; /* DOS's end */
    while (record->size > 0 && record->data[record->size - 1] == '\r') record->size--;
    return size + (end != NULL);
}

static fr_bytes unescape(const fr_csv_dialect *dialect, fr_csv_cell cell, fr_buffer *out) {
    const char *end = cell.text.data + cell.text.size;
    char *first = out->data + out->size;
    char *to = first;
    for (const char *at = cell.text.data; at < end; at++) {
        at +=
            at + 1 < end && (is(*at, dialect->escape) || (cell.quoted && is(*at, dialect->quote)));
        *to++ = *at;
    }
    out->size += (size_t)(to - first);
    return (fr_bytes){first, (size_t)(to - first)};
}

static fr_code cut_quoted(const fr_csv_dialect *dialect, const char **at, const char *end,
                          fr_csv_cells *cells, fr_error *err) {
    const char *first = *at + 1;
    const char *closing = closing_quote(dialect, first, end);
    if (closing == end)
        return fr_fail(err, FR_E_DATA, NULL, "the quote that opens cell %zu is never closed",
                       cells->count + 1);
    for (*at = closing + 1; *at < end && **at != dialect->delimiter; ++*at) {
        if (**at == ' ') continue;
        return fr_fail(err, FR_E_DATA,
                       "Double a quote inside a quoted cell, or set the format's "
                       "'escape-character' or 'disable-quote-character'.",
                       "cell %zu goes on after its closing quote", cells->count + 1);
    }
    fr_csv_cell cell = {{first, (size_t)(closing - first)}, true};
    if (dialect->escape != FR_CSV_NONE || memchr(first, dialect->quote, cell.text.size))
        cell.text = unescape(dialect, cell, &cells->unescaped);
    cells->items[cells->count++] = cell;
    return FR_OK;
}

static const char *cut_bare(const fr_csv_dialect *dialect, const char *first, const char *end,
                            fr_csv_cells *cells) {
    fr_csv_cell *cell = &cells->items[cells->count++];
    const char *at = first;
    if (dialect->escape == FR_CSV_NONE) {
        at = memchr(first, dialect->delimiter, (size_t)(end - first));
        at = at ? at : end;
        *cell = (fr_csv_cell){{first, (size_t)(at - first)}, false};
        return at;
    }
    for (; at < end && *at != dialect->delimiter; at++)
        at += is(*at, dialect->escape) && at + 1 < end;
    *cell = (fr_csv_cell){{first, (size_t)(at - first)}, false};
    /* \N is how MySQL and Hive write NULL, not an escaped N. */
    if (cell->text.size != 2 || memcmp(first, "\\N", 2) != 0)
        cell->text = unescape(dialect, *cell, &cells->unescaped);
    return at;
}

fr_code fr_csv_cut(const fr_csv_dialect *dialect, fr_bytes record, fr_csv_cells *cells,
                   fr_error *err) {
    cells->count = 0;
    cells->unescaped.size = 0;
    if (cells->unescaped.capacity <= record.size) fr_buffer_reserve(&cells->unescaped, record.size);
    const char *end = record.data + record.size;
    for (const char *at = record.data;; at++) {
        if (cells->count == cells->capacity) {
            if (cells->count >= FR_MOST_CSV_CELLS)
                return fr_fail(err, FR_E_LIMIT, NULL, "the record has more than %d cells",
                               FR_MOST_CSV_CELLS);
            cells->capacity = FR_MIN(cells->capacity * 2 + 16, FR_MOST_CSV_CELLS);
            cells->items = fr_realloc(cells->items, cells->capacity, sizeof *cells->items);
        }
        const char *quote = opening_quote(dialect, at, end);
        if (quote) {
            at = quote;
            FR_TRY(cut_quoted(dialect, &at, end, cells, err));
        } else {
            at = cut_bare(dialect, at, end, cells);
        }
        if (at == end) return FR_OK;
    }
}

void fr_csv_cells_free(fr_csv_cells *cells) {
    free(cells->items);
    fr_buffer_free(&cells->unescaped);
    *cells = (fr_csv_cells){0};
}
