#include "format/csv_layout.h"

#include "format/shape.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { RECORDS_TO_COMPARE = 50, LONGEST_NAME = 200 };

/* Where several fit equally, a comma is the likeliest to be part of the data. */
static const char delimiters[] = "\t;|,";

typedef struct sampler {
    fr_csv_layout *layout;
    fr_bytes text;
    bool at_end;
    fr_csv_cells cells;
    size_t at, record_start; /* in `text` */
    fr_bytes record;
} sampler;

static size_t count_filled(const fr_csv_cells *cells) {
    size_t filled = 0;
    for (size_t i = 0; i < cells->count; i++)
        filled += fr_bytes_trim(cells->items[i].text).size > 0;
    return filled;
}

/* Moves to the next record that is not blank. One that cannot be cut has no cells. */
static bool next_record(sampler *self, const fr_csv_dialect *dialect) {
    for (fr_error ignored;;) {
        fr_bytes rest = {self->text.data + self->at, self->text.size - self->at};
        size_t used = fr_csv_measure(dialect, rest, self->at_end, &self->record);
        if (used == 0) return false;
        self->record_start = self->at;
        self->at += used;
        if (fr_csv_cut(dialect, self->record, &self->cells, &ignored) != FR_OK) {
            self->cells.count = 0;
            return true;
        }
        if (count_filled(&self->cells) > 0) return true;
    }
}

/* "Order ID" and "order-id" both stand for order_id. */
static const fr_target *find_target(const fr_targets *targets, fr_bytes name) {
    name = fr_bytes_trim(name);
    const fr_target *target = fr_targets_find(targets, name);
    if (target || name.size > LONGEST_NAME) return target;
    char joined[LONGEST_NAME];
    for (size_t at = 0; at < name.size; at++)
        joined[at] = (char)(name.data[at] == ' ' || name.data[at] == '-' ? '_' : name.data[at]);
    return fr_targets_find(targets, (fr_bytes){joined, name.size});
}

static bool holds_a_value(const fr_csv_cells *cells) {
    for (size_t i = 0; i < cells->count; i++)
        if (fr_cell_is_value(fr_bytes_trim(cells->items[i].text))) return true;
    return false;
}

typedef struct candidate {
    fr_csv_dialect dialect;
    size_t score;
    size_t header_at; /* or SIZE_MAX */
    size_t cells;
} candidate;

/* A header names most of its cells or most of the columns; or it comes first, names some, and
 * holds no number or date. Its score is how many it names. */
static candidate seek_header(sampler *self, fr_csv_dialect dialect, size_t start) {
    const fr_targets *targets = self->layout->targets;
    candidate best = {dialect, .header_at = SIZE_MAX};
    self->at = start;
    for (size_t i = 0; i < RECORDS_TO_COMPARE && next_record(self, &dialect); i++) {
        size_t named = 0;
        for (size_t cell = 0; cell < self->cells.count; cell++)
            named += find_target(targets, self->cells.items[cell].text) != NULL;
        size_t filled = count_filled(&self->cells);
        bool most = named * 2 > FR_MIN(filled, targets->count);
        bool first = i == 0 && named > 0 && !holds_a_value(&self->cells);
        if ((most || first) && named > best.score)
            best = (candidate){dialect, named, self->record_start, self->cells.count};
    }
    return best;
}

/* Scores a dialect by how many records have the same number of cells: the targets', if any. */
static candidate seek_rhythm(sampler *self, fr_csv_dialect dialect, size_t start) {
    size_t wanted = self->layout->targets->count;
    size_t counts[RECORDS_TO_COMPARE];
    size_t records = 0;
    self->at = start;
    while (records < RECORDS_TO_COMPARE && next_record(self, &dialect))
        counts[records++] = self->cells.count;
    candidate best = {dialect, .header_at = SIZE_MAX};
    for (size_t i = 0; i < records; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < records; j++) alike += counts[j] == counts[i];
        size_t score = counts[i] < 2 || alike * 2 < records ? 0 : alike;
        if (wanted > 1 && counts[i] == wanted) score += RECORDS_TO_COMPARE;
        if (wanted != 1 && score > 0 && score >= best.score)
            best = (candidate){dialect, score, SIZE_MAX, counts[i]};
    }
    return best;
}

static candidate try_dialects(sampler *self, size_t start,
                              candidate (*seek)(sampler *, fr_csv_dialect, size_t)) {
    const fr_csv_layout *layout = self->layout;
    candidate best = seek(self, layout->dialect, start);
    bool apostrophes = seek == seek_header && !layout->quote_given;
    for (int other_quote = 0; other_quote <= apostrophes; other_quote++) {
        for (const char *delimiter = delimiters; *delimiter; delimiter++) {
            fr_csv_dialect dialect = layout->dialect;
            if (!layout->delimiter_given) dialect.delimiter = *delimiter;
            if (other_quote) dialect.quote = '\'';
            candidate tried = seek(self, dialect, start);
            bool beats_comma = seek == seek_rhythm && tried.score > 0 &&
                               tried.score == best.score && best.dialect.delimiter == ',';
            if (tried.score > best.score || beats_comma) best = tried;
        }
    }
    return best;
}

/* With no columns to go by, the header is the first record of the usual width. */
static void guess_header(sampler *self, size_t start, candidate *best) {
    self->at = start;
    while (next_record(self, &best->dialect)) {
        if (self->cells.count < best->cells || count_filled(&self->cells) * 2 < best->cells ||
            (count_filled(&self->cells) == 1 && best->cells > 2))
            continue;
        if (self->layout->header == FR_CSV_YES || !holds_a_value(&self->cells))
            best->header_at = self->record_start;
        return;
    }
}

static size_t line_at(const sampler *self, size_t offset) {
    size_t line = 1;
    for (size_t at = 0; at < offset; at++)
        line += self->text.data[at] == self->layout->dialect.line_end;
    return line;
}

/* Leaves the header as the record in hand. */
static fr_code pass_title(sampler *self, size_t start, size_t header_at, fr_error *err) {
    const fr_csv_layout *layout = self->layout;
    self->at = header_at;
    next_record(self, &layout->dialect);
    size_t names = count_filled(&self->cells);
    self->at = start;
    bool titled = false;
    while (next_record(self, &layout->dialect) && self->record_start < header_at) {
        titled = true;
        if (count_filled(&self->cells) < names || self->record.data[0] == '#') continue;
        fr_error_set(err, FR_E_DATA, -1, NULL,
                     "line %zu looks like a header, but line %zu above it could be data",
                     line_at(self, header_at), line_at(self, self->record_start));
        return fr_error_hint(err, "Set '%sskip-lines' to %zu, or '%sheader' to 'false'.",
                             layout->rules->option_prefix, line_at(self, header_at) - 1,
                             layout->rules->option_prefix);
    }
    if (titled)
        fr_format_notice(layout->setup, "the header is on line %zu; what is above it is not read",
                         line_at(self, header_at));
    return FR_OK;
}

static fr_code read_header(sampler *self, fr_arena *arena, fr_error *err) {
    fr_csv_layout *layout = self->layout;
    size_t count = layout->cell_count = self->cells.count;
    if (!fr_bytes_are_utf8(self->record))
        return fr_fail(err, FR_E_DATA,
                       "Give the file's encoding, such as windows-1252, or save it as UTF-8.",
                       "the header is not UTF-8");
    layout->columns = fr_arena_alloc(arena, count, sizeof(fr_target *));
    layout->names = fr_arena_alloc(arena, count, sizeof *layout->names);
    layout->header_text =
        (fr_bytes){fr_arena_copy(arena, self->record.data, self->record.size), self->record.size};
    bool *taken = fr_arena_alloc(arena, layout->targets->count, sizeof *taken);
    size_t padded = 0;
    for (size_t i = 0; i < count; i++) {
        fr_bytes name = fr_bytes_trim(self->cells.items[i].text);
        padded += name.size > 0 && name.size < self->cells.items[i].text.size;
        if (name.size > 0) layout->needed_cells = i + 1;
        const char *text = layout->names[i] = name.size > 0
                                                  ? fr_arena_copy(arena, name.data, name.size)
                                                  : fr_arena_printf(arena, "column%zu", i + 1);
        const fr_target *target = find_target(layout->targets, (fr_bytes){text, strlen(text)});
        layout->columns[i] = target;
        if (!target) {
            if (name.size > 0 && layout->targets->count > 0)
                fr_format_notice(layout->setup,
                                 "its column %s is not in the table, and is not read",
                                 fr_excerpt_of(name).text);
        } else if (taken[target - layout->targets->items]) {
            return fr_fail(err, FR_E_DATA, "Rename one of them.", "the header names %s twice",
                           fr_excerpt_of(name).text);
        } else {
            taken[target - layout->targets->items] = true;
        }
    }
    layout->padded = padded > 0 && padded * 2 >= layout->needed_cells;
    return FR_OK;
}

/* Returns whether the number is left with two readings, and has a comma. */
static bool learn_from_number(sampler *self, fr_bytes text, bool is_integer) {
    fr_decimal_mark *mark = &self->layout->rules->decimal_mark;
    fr_respelt respelt;
    if (fr_respell_number(text, mark, &respelt) != FR_SPELT_AMBIGUOUSLY) return false;
    bool comma = memchr(text.data, ',', text.size);
    /* An integer has no fraction, so in "1,234" the mark sets off thousands. */
    if (is_integer && memcmp(text.data + text.size - 3, "000", 3) != 0 &&
        (comma || self->layout->dialect.delimiter == ';'))
        *mark = comma ? FR_MARK_POINT : FR_MARK_COMMA;
    return comma;
}

/* Looks ahead, so that 25/12/2026 further down settles 03/04/2026 in the first row. */
static void learn_habits(sampler *self) {
    const fr_csv_layout *layout = self->layout;
    fr_text_rules *rules = layout->rules;
    bool doubtful_comma = false;
    fr_respelt respelt;
    fr_civil_time time;
    while (next_record(self, &layout->dialect)) {
        for (size_t i = 0; i < FR_MIN(self->cells.count, layout->cell_count); i++) {
            fr_bytes text = fr_bytes_trim(self->cells.items[i].text);
            const fr_target *target = layout->columns[i];
            if (!target && (layout->targets->count > 0 || fr_cell_is_code(text))) continue;
            fr_data_kind kind = target ? target->type->kind : FR_DATA_DOUBLE;
            if (fr_data_is_number(kind) && rules->decimal_mark == FR_MARK_UNKNOWN)
                doubtful_comma |= learn_from_number(self, text, kind < FR_DATA_FLOAT);
            else if (fr_data_is_time(kind) && rules->date_order == FR_ORDER_UNKNOWN &&
                     !fr_civil_time_parse(text, &time))
                fr_respell_time(text, &rules->date_order, &respelt);
        }
    }
    /* Semicolons are what a spreadsheet writes where the decimal mark is a comma. */
    rules->point_is_assumed = rules->decimal_mark == FR_MARK_UNKNOWN && !doubtful_comma &&
                              layout->dialect.delimiter != ';';
    if (rules->point_is_assumed) rules->decimal_mark = FR_MARK_POINT;
}

void fr_csv_layout_in_order(fr_csv_layout *layout, fr_arena *arena) {
    layout->cell_count = layout->needed_cells = layout->targets->count;
    layout->columns = fr_arena_alloc(arena, layout->cell_count, sizeof(fr_target *));
    for (size_t i = 0; i < layout->cell_count; i++) layout->columns[i] = &layout->targets->items[i];
}

/* Passes the lines that the user said to skip, and Excel's "sep=;". */
static fr_code pass_preamble(sampler *self, fr_error *err) {
    fr_csv_layout *layout = self->layout;
    fr_csv_dialect lines = {.line_end = '\n', .quote = FR_CSV_NONE, .escape = FR_CSV_NONE};
    size_t first = 0;
    for (bool quoted = false; first < self->text.size; first++) {
        char byte = self->text.data[first];
        quoted ^= byte == '"';
        if (!quoted && (byte == '\n' || byte == '\r')) break;
    }
    for (; first < self->text.size && self->text.data[first] == '\r'; first++)
        lines.line_end = '\r';
    if (first < self->text.size && self->text.data[first] == '\n') lines.line_end = '\n';
    layout->dialect.line_end = lines.line_end;
    for (size_t i = 0; i <= layout->skip_lines; i++) {
        fr_bytes line = {0};
        fr_bytes rest = {self->text.data + self->at, self->text.size - self->at};
        size_t used = fr_csv_measure(&lines, rest, self->at_end, &line);
        if (used == 0 && !self->at_end && i < layout->skip_lines)
            return fr_fail(err, FR_E_LIMIT, NULL, "the lines to skip are longer than %zu kB",
                           FR_CSV_SAMPLE_BYTES >> 10);
        bool names_delimiter = line.size == 5 && strncasecmp(line.data, "sep=", 4) == 0;
        if (names_delimiter && !layout->delimiter_given) layout->dialect.delimiter = line.data[4];
        layout->delimiter_given |= names_delimiter;
        if (names_delimiter || i < layout->skip_lines) self->at += used;
    }
    return FR_OK;
}

static fr_code settle_without_header(sampler *self, size_t start, size_t cells, fr_arena *arena,
                                     fr_error *err) {
    fr_csv_layout *layout = self->layout;
    self->at = start;
    bool any = next_record(self, &layout->dialect);
    self->at = start;
    if (layout->targets->count == 0) {
        layout->cell_count = layout->needed_cells = FR_MAX(cells, (size_t)any);
        layout->columns = fr_arena_alloc(arena, layout->cell_count, sizeof(fr_target *));
        return FR_OK;
    }
    if (any && layout->header == FR_CSV_YES)
        return fr_fail(err, FR_E_DATA, "Rename the header's cells after the columns.",
                       "the header, %s, names no column of the table",
                       fr_excerpt_of(self->record).text);
    if (any && layout->header == FR_CSV_AUTO && layout->skip_lines == 0)
        fr_format_notice(layout->setup, "no line names the table's columns, so the first is data "
                                        "too, and cells are taken in the columns' order");
    fr_csv_layout_in_order(layout, arena);
    return FR_OK;
}

static fr_code find_layout(sampler *self, fr_arena *arena, size_t *used, fr_error *err) {
    fr_csv_layout *layout = self->layout;
    FR_TRY(pass_preamble(self, err));
    size_t start = self->at;
    bool may_have_header = layout->header != FR_CSV_NO;
    candidate best = {0};
    if (may_have_header && layout->targets->count > 0)
        best = try_dialects(self, start, seek_header);
    if (best.score == 0) best = try_dialects(self, start, seek_rhythm);
    if (may_have_header && layout->targets->count == 0) guess_header(self, start, &best);
    layout->dialect = best.dialect;
    if (best.header_at == SIZE_MAX) {
        FR_TRY(settle_without_header(self, start, best.cells, arena, err));
    } else {
        FR_TRY(pass_title(self, start, best.header_at, err));
        FR_TRY(read_header(self, arena, err));
    }
    *used = self->at;
    learn_habits(self);
    return FR_OK;
}

fr_code fr_csv_layout_find(fr_csv_layout *layout, fr_bytes sample, bool at_end, fr_arena *arena,
                           size_t *used, fr_error *err) {
    /* The same bytes each time, however the file was cut into pieces on its way here. */
    sampler self = {.layout = layout,
                    .text = {sample.data, FR_MIN(sample.size, FR_CSV_SAMPLE_BYTES)},
                    .at_end = at_end && sample.size < FR_CSV_SAMPLE_BYTES};
    fr_code rc = find_layout(&self, arena, used, err);
    fr_csv_cells_free(&self.cells);
    return rc;
}
