#include "cli/render.h"

#include "core/text.h"
#include "server/result_json.h"

#include <string.h>

/* A longer value pushes its row's borders out, so that one of them cannot pad every row. */
enum { WIDEST_COLUMN = 200, FLUSH_AT = 1 << 16 };

typedef struct layout {
    fr_buffer *out;
    FILE *stream;
    const fr_terminal *terminal;
    const fr_rows *rows;
    size_t columns;
    fr_arena *arena;
    fr_json_kind *kinds;
    size_t *widths;
    size_t margin;  /* the spaces on each side of a cell */
    fr_cell *cells; /* of the row being written */
    fr_buffer scratch;
} layout;

static void flush(layout *self, size_t at_least) {
    if (!self->stream || self->out->size < at_least) return;
    fwrite(self->out->data, 1, self->out->size, self->stream);
    fr_buffer_clear(self->out);
}

static fr_cell name_cell(const layout *self, size_t column) {
    const char *name = self->rows->fields.items[column].name;
    return (fr_cell){name, strlen(name)};
}

static void load_names(layout *self) {
    for (size_t column = 0; column < self->columns; column++)
        self->cells[column] = name_cell(self, column);
}

static void load_row(layout *self, size_t row) {
    for (size_t column = 0; column < self->columns; column++)
        self->cells[column] = fr_rows_cell(self->rows, row, column);
}

/* Moves the first line of `cell` to the scratch buffer, printable, and returns its width. */
static size_t take_line(layout *self, fr_cell *cell) {
    if (!cell->text) *cell = (fr_cell){"NULL", strlen("NULL")};
    const char *end = memchr(cell->text, '\n', cell->size);
    size_t size = end ? (size_t)(end - cell->text) : cell->size;
    fr_buffer_clear(&self->scratch);
    fr_add_printable(&self->scratch, cell->text, size, "");
    cell->text += size + (end != NULL);
    cell->size -= size + (end != NULL);
    return fr_text_width(self->scratch.data, self->scratch.size);
}

static void measure_cells(layout *self) {
    for (size_t column = 0; column < self->columns; column++) {
        do {
            size_t width = take_line(self, &self->cells[column]);
            self->widths[column] = FR_MAX(self->widths[column], FR_MIN(width, WIDEST_COLUMN));
        } while (self->cells[column].size);
    }
}

static void add_bar(layout *self) {
    fr_add_repeated(self->out, " ", self->margin);
    fr_add_styled(self->out, self->terminal, FR_DIM, "%s", self->terminal->unicode ? "│" : "|");
}

/* Writes the next line of one cell, and returns whether it has more. */
static bool add_cell_line(layout *self, size_t column, fr_style style) {
    fr_cell *cell = &self->cells[column];
    if (!cell->text) style = FR_DIM;
    size_t width = take_line(self, cell);
    size_t padding = self->widths[column] - FR_MIN(width, self->widths[column]);
    bool right = self->kinds[column] == FR_JSON_NUMBER;
    bool last = column + 1 == self->columns;
    if (last && width == 0) return cell->size > 0;
    fr_add_repeated(self->out, " ", self->margin + (right ? padding : 0));
    fr_add_styled(self->out, self->terminal, style, "%s", fr_buffer_str(&self->scratch));
    if (!last) {
        fr_add_repeated(self->out, " ", right ? 0 : padding);
        add_bar(self);
    }
    return cell->size > 0;
}

static void add_table_row(layout *self, fr_style style) {
    for (bool more = true; more;) {
        more = false;
        for (size_t column = 0; column < self->columns; column++)
            more |= add_cell_line(self, column, style);
        fr_buffer_char(self->out, '\n');
    }
    flush(self, FLUSH_AT);
}

static void add_rule(layout *self) {
    bool unicode = self->terminal->unicode;
    fr_buffer_clear(&self->scratch);
    for (size_t column = 0; column < self->columns; column++) {
        if (column) fr_buffer_text(&self->scratch, unicode ? "┼" : "+");
        fr_add_repeated(&self->scratch, unicode ? "─" : "-",
                        self->widths[column] + 2 * self->margin);
    }
    fr_add_styled(self->out, self->terminal, FR_DIM, "%s", fr_buffer_str(&self->scratch));
    fr_buffer_char(self->out, '\n');
}

static void render_records(layout *self) {
    size_t name_width = 0;
    for (size_t column = 0; column < self->columns; column++) {
        fr_cell name = name_cell(self, column);
        size_t width = take_line(self, &name);
        name_width = FR_MAX(name_width, width);
    }
    size_t widths[] = {name_width, 0};
    fr_json_kind kinds[] = {FR_JSON_STRING, FR_JSON_STRING};
    size_t columns = self->columns;
    self->columns = FR_COUNT(widths);
    self->widths = widths;
    self->kinds = kinds;
    for (size_t row = 0; row < self->rows->count; row++) {
        fr_add_styled(self->out, self->terminal, FR_BOLD, "%sRow %zu", row ? "\n" : "", row + 1);
        fr_buffer_char(self->out, '\n');
        for (size_t column = 0; column < columns; column++) {
            self->cells[0] = name_cell(self, column);
            self->cells[1] = fr_rows_cell(self->rows, row, column);
            add_table_row(self, FR_PLAIN);
        }
    }
    self->widths = NULL;
    self->kinds = NULL;
}

static void render_table(layout *self) {
    load_names(self);
    measure_cells(self);
    for (size_t row = 0; row < self->rows->count; row++) {
        load_row(self, row);
        measure_cells(self);
    }
    size_t tight = self->columns - 1;
    for (size_t column = 0; column < self->columns; column++) tight += self->widths[column];
    size_t room =
        self->terminal->attached && self->columns > 1 ? self->terminal->columns : SIZE_MAX;
    if (tight > room && self->rows->count > 0) {
        render_records(self);
        return;
    }
    if (tight + 2 * self->columns > room) self->margin = 0;
    load_names(self);
    add_table_row(self, FR_BOLD);
    add_rule(self);
    for (size_t row = 0; row < self->rows->count; row++) {
        load_row(self, row);
        add_table_row(self, FR_PLAIN);
    }
}

/* A file or a pipe gets the exact bytes. */
static void end_line(layout *self) {
    fr_buffer_char(&self->scratch, '\n');
    if (self->terminal->attached)
        fr_add_printable(self->out, self->scratch.data, self->scratch.size, "\n\t");
    else
        fr_buffer_add(self->out, self->scratch.data, self->scratch.size);
    fr_buffer_clear(&self->scratch);
    flush(self, FLUSH_AT);
}

static void add_csv_field(fr_buffer *out, fr_cell cell) {
    if (!cell.text) return;
    if (cell.size > 0 && strcspn(cell.text, ",\"\r\n") == cell.size) {
        fr_buffer_add(out, cell.text, cell.size);
        return;
    }
    fr_buffer_char(out, '"');
    for (size_t i = 0; i < cell.size; i++) {
        if (cell.text[i] == '"') fr_buffer_char(out, '"');
        fr_buffer_char(out, cell.text[i]);
    }
    fr_buffer_char(out, '"');
}

static void add_csv_line(layout *self) {
    for (size_t column = 0; column < self->columns; column++) {
        if (column) fr_buffer_char(&self->scratch, ',');
        add_csv_field(&self->scratch, self->cells[column]);
    }
    end_line(self);
}

static void render_csv(layout *self) {
    load_names(self);
    add_csv_line(self);
    for (size_t row = 0; row < self->rows->count; row++) {
        load_row(self, row);
        add_csv_line(self);
    }
}

static bool key_is_taken(const layout *self, const char *const *keys, size_t column,
                         bool invented) {
    for (size_t other = 0; other < self->columns; other++) {
        if (other < column && fr_text_equal(keys[other], keys[column])) return true;
        if (invented && fr_text_equal(name_cell(self, other).text, keys[column])) return true;
    }
    return false;
}

/* A parser would keep only one of two equal keys, so a repeated name gets a number. */
static const char **unique_keys(const layout *self) {
    const char **keys = (const char **)fr_arena_alloc(self->arena, self->columns, sizeof *keys);
    for (size_t column = 0; column < self->columns; column++) {
        const char *name = keys[column] = name_cell(self, column).text;
        for (int suffix = 1; key_is_taken(self, keys, column, suffix > 1); suffix++)
            keys[column] = fr_arena_printf(self->arena, "%s_%d", name, suffix);
    }
    return keys;
}

static void render_json(layout *self) {
    const char **keys = unique_keys(self);
    for (size_t row = 0; row < self->rows->count; row++) {
        for (size_t column = 0; column < self->columns; column++) {
            fr_buffer_char(&self->scratch, column ? ',' : '{');
            fr_json_add_text(&self->scratch, keys[column]);
            fr_buffer_char(&self->scratch, ':');
            fr_json_add_cell(&self->scratch, fr_rows_cell(self->rows, row, column),
                             self->kinds[column]);
        }
        fr_buffer_char(&self->scratch, '}');
        end_line(self);
    }
}

void fr_render(fr_buffer *out, FILE *stream, const fr_terminal *terminal, fr_rendering rendering,
               const fr_rows *rows) {
    size_t columns = rows->fields.count;
    if (columns == 0) return;
    fr_arena *arena = fr_arena_new();
    layout self = {.out = out,
                   .stream = stream,
                   .terminal = terminal,
                   .rows = rows,
                   .columns = columns,
                   .margin = 1,
                   .arena = arena,
                   .kinds = fr_arena_alloc(arena, columns, sizeof(fr_json_kind)),
                   .widths = fr_arena_alloc(arena, columns, sizeof(size_t)),
                   .cells = fr_arena_alloc(arena, columns, sizeof(fr_cell))};
    for (size_t column = 0; column < columns; column++)
        self.kinds[column] = fr_json_kind_of(rows->fields.items[column].type);
    if (rendering == FR_RENDER_TABLE) render_table(&self);
    if (rendering == FR_RENDER_CSV) render_csv(&self);
    if (rendering == FR_RENDER_JSON) render_json(&self);
    flush(&self, 1);
    fr_buffer_free(&self.scratch);
    fr_arena_free(arena);
}
