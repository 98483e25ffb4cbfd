#include "cli/status_view.h"

#include "cli/output.h"
#include "core/text.h"
#include "server/json.h"

#include <ctype.h>
#include <string.h>

enum { NAME, STATE, ROWS, LAG, TARGET, ACTIVITY, COLUMNS, GAP = 2, ROOMY_COLUMNS = 100 };

typedef struct line {
    const char *cells[COLUMNS]; /* printable */
    fr_style styles[COLUMNS];
} line;

typedef struct view {
    fr_arena *arena;
    const fr_terminal *terminal;
    const json_t *tables;
    bool *shown; /* for each table */
    FR_LIST(line) lines;
} view;

static const char *text_at(const json_t *object, const char *key) {
    const char *text = fr_json_text_at(object, key);
    return text ? text : "";
}

static const char *printable(const view *self, const char *text) {
    fr_buffer safe = {0};
    fr_add_printable(&safe, text, strlen(text), "");
    const char *copy = fr_arena_strdup(self->arena, fr_buffer_str(&safe));
    fr_buffer_free(&safe);
    return copy;
}

static const char *lower_at(const view *self, const json_t *object, const char *key) {
    char *text = fr_arena_strdup(self->arena, printable(self, text_at(object, key)));
    for (char *at = text; *at; at++) *at = (char)tolower((unsigned char)*at);
    return text;
}

static const char *time_at(const view *self, const json_t *object, const char *key) {
    const json_t *seconds = json_object_get(object, key);
    if (!json_is_number(seconds)) return "";
    fr_micros time = (fr_micros)(json_number_value(seconds) * FR_SECOND);
    if (time < FR_SECOND) time -= time % FR_MILLISECOND;
    return fr_arena_strdup(self->arena, fr_format_duration(time).text);
}

static const char *count_at(const view *self, const json_t *object, const char *key) {
    return fr_arena_strdup(self->arena, fr_format_count(fr_json_integer_at(object, key)).text);
}

static bool is_narrow(const view *self) {
    return self->terminal->attached && self->terminal->columns < ROOMY_COLUMNS;
}

static const char *snapshot_activity(const view *self, const json_t *snapshot) {
    if (!json_is_object(snapshot)) return "";
    if (!json_is_integer(json_object_get(snapshot, "rows"))) return ", not whole yet";
    int64_t rows = fr_json_integer_at(snapshot, "rows");
    int64_t expected = fr_json_integer_at(snapshot, "expected_rows");
    if (rows >= expected)
        return fr_arena_printf(self->arena, ", snapshot at %s rows",
                               count_at(self, snapshot, "rows"));
    return fr_arena_printf(self->arena, ", snapshot %d%% of about %s rows",
                           (int)(100.0 * (double)rows / (double)expected),
                           count_at(self, snapshot, "expected_rows"));
}

static const char *source_activity(const view *self, const json_t *source) {
    const char *connector = lower_at(self, source, "connector");
    const char *text = snapshot_activity(self, json_object_get(source, "snapshot"));
    int64_t nulled = fr_json_integer_at(source, "nulled_values");
    int64_t behind = fr_json_integer_at(source, "lag_messages");
    int64_t dead = fr_json_integer_at(source, "dead_letters");
    int64_t done = fr_json_integer_at(source, "ingested_rows") + dead;
    if (behind > 0)
        text = fr_arena_printf(self->arena, "%s, %s behind", text,
                               count_at(self, source, "lag_messages"));
    if (behind > 0 && done > 0 && behind > done / 20)
        text = fr_arena_printf(self->arena, "%s (%d%% read)", text,
                               (int)(100.0 * (double)done / (double)(done + behind)));
    if (dead > 0)
        text = fr_arena_printf(self->arena, "%s, %s dead letter%s", text,
                               count_at(self, source, "dead_letters"), dead == 1 ? "" : "s");
    if (nulled > 0)
        text = fr_arena_printf(self->arena, "%s, %s value%s made NULL", text,
                               count_at(self, source, "nulled_values"), nulled == 1 ? "" : "s");
    if (*text && is_narrow(self)) return text + strlen(", ");
    return fr_arena_printf(self->arena, "%s%s", connector, text);
}

static const char *refresh_activity(const view *self, const json_t *refresh) {
    const json_t *last = json_object_get(refresh, "last");
    if (fr_json_text_at(refresh, "waiting_for"))
        return fr_arena_printf(self->arena, "waiting for %s",
                               printable(self, text_at(refresh, "waiting_for")));
    if (json_is_true(json_object_get(refresh, "running")) &&
        fr_json_integer_at(refresh, "pending_rows") > 0)
        return fr_arena_printf(self->arena, "reading %s rows",
                               count_at(self, refresh, "pending_rows"));
    if (!json_is_object(last)) return lower_at(self, refresh, "mode");
    const char *text = fr_arena_printf(self->arena, "%s, %s", lower_at(self, last, "mode"),
                                       time_at(self, last, "duration_seconds"));
    if (is_narrow(self)) return text;
    return fr_arena_printf(self->arena, "%s, %s ago", text, time_at(self, last, "age_seconds"));
}

static int64_t sum_of_jobs(const json_t *table, const char *key) {
    const json_t *jobs = json_object_get(table, "jobs");
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(jobs); i++)
        sum += fr_json_integer_at(json_array_get(jobs, i), key);
    return sum;
}

/* `rest` is what else there is to say, or "". */
static const char *target_activity(const view *self, const json_t *table, const char *rest) {
    const json_t *jobs = json_object_get(table, "jobs"), *sink = json_object_get(table, "sink");
    size_t count = json_array_size(jobs);
    const char *text = count == 0   ? "no job"
                       : count == 1 ? "job"
                                    : fr_arena_printf(self->arena, "%zu jobs", count);
    if (json_is_object(sink))
        text = fr_arena_printf(self->arena, "%s to %s", text, lower_at(self, sink, "connector"));
    int64_t waiting = sum_of_jobs(table, "pending_rows");
    if (waiting > 0)
        return fr_arena_printf(self->arena, "%s, %s to deliver", text,
                               fr_format_count(waiting).text);
    return *rest ? fr_arena_printf(self->arena, "%s, %s", text, rest) : text;
}

static fr_style state_style(const char *state) {
    if (strstr(" failing failed retrying ", state)) return FR_RED;
    return strstr(" active running finished ", state) ? FR_GREEN : FR_YELLOW;
}

static line table_line(const view *self, const json_t *table) {
    const json_t *source = json_object_get(table, "source");
    const json_t *refresh = json_object_get(table, "refresh");
    line out = {.cells = {[STATE] = "", [ACTIVITY] = "table"}, .styles = {[ACTIVITY] = FR_DIM}};
    bool is_sink = json_is_object(json_object_get(table, "sink"));
    bool is_target = is_sink || json_array_size(json_object_get(table, "jobs")) > 0;
    bool moves = json_is_object(source) || json_is_object(refresh);
    if (json_is_object(refresh)) out.cells[ACTIVITY] = refresh_activity(self, refresh);
    if (json_is_object(source)) out.cells[ACTIVITY] = source_activity(self, source);
    if (is_target)
        out.cells[ACTIVITY] = target_activity(self, table,
                                              moves     ? out.cells[ACTIVITY]
                                              : is_sink ? ""
                                                        : "stopped");
    if (moves || is_sink) out.cells[STATE] = lower_at(self, table, "state");
    out.styles[STATE] = state_style(out.cells[STATE]);
    out.cells[ROWS] = count_at(self, table, "rows");
    if (is_sink && !json_is_object(source))
        out.cells[ROWS] = fr_arena_strdup(
            self->arena, fr_format_count(sum_of_jobs(table, "delivered_rows")).text);
    out.cells[LAG] = time_at(self, table, "lag_seconds");
    out.cells[TARGET] = time_at(self, table, "target_lag_seconds");
    double target = json_number_value(json_object_get(table, "target_lag_seconds"));
    bool late = target > 0 && json_number_value(json_object_get(table, "lag_seconds")) > target;
    if (target > 0) out.styles[LAG] = late ? FR_RED : FR_GREEN;
    if (late && fr_text_equal(out.cells[STATE], "active")) {
        out.cells[STATE] = "late";
        out.styles[STATE] = FR_RED;
    }
    return out;
}

static bool reads(const json_t *table, const char *name) {
    const json_t *inputs = json_object_get(table, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (fr_text_equal(json_string_value(json_array_get(inputs, i)), name)) return true;
    return false;
}

/* The first table from `start` on that reads `name`, or the number of tables. */
static size_t next_reader(const view *self, const char *name, size_t start) {
    while (start < json_array_size(self->tables) &&
           !reads(json_array_get(self->tables, start), name))
        start++;
    return start;
}

/* A table with several inputs hangs under each, and is described under the first. */
static void add_branch(view *self, size_t index, const char *twig, const char *trunk) {
    static const char *const strokes[2][3] = {{"|- ", "`- ", "|  "}, {"├─ ", "└─ ", "│  "}};
    const char *const *stroke = strokes[self->terminal->unicode];
    const json_t *table = json_array_get(self->tables, index);
    const char *name = text_at(table, "name");
    bool repeat = self->shown[index];
    line row = repeat ? (line){.cells[ACTIVITY] = "shown above", .styles[ACTIVITY] = FR_DIM}
                      : table_line(self, table);
    row.cells[NAME] = fr_arena_printf(self->arena, "%s%s", twig, printable(self, name));
    FR_PUSH(self->arena, self->lines, row);
    self->shown[index] = true;
    size_t count = json_array_size(self->tables);
    for (size_t reader = next_reader(self, name, 0); !repeat && reader < count;) {
        size_t following = next_reader(self, name, reader + 1);
        bool last = following == count;
        add_branch(self, reader, fr_arena_printf(self->arena, "%s%s", trunk, stroke[last]),
                   fr_arena_printf(self->arena, "%s%s", trunk, last ? "   " : stroke[2]));
        reader = following;
    }
}

static void add_tasks(view *self, const json_t *tasks) {
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        const char *schedule = printable(self, text_at(task, "schedule"));
        line row = {.cells = {[NAME] = printable(self, text_at(task, "name")),
                              [STATE] = lower_at(self, task, "state"),
                              [ACTIVITY] = fr_arena_printf(
                                  self->arena, "task, %s%s",
                                  fr_text_starts(schedule, "CRON") ? "" : "every ", schedule)}};
        row.styles[STATE] = state_style(row.cells[STATE]);
        row.styles[ACTIVITY] = FR_DIM;
        FR_PUSH(self->arena, self->lines, row);
    }
}

static size_t cell_width(const line *row, size_t column) {
    const char *text = row->cells[column];
    return text ? fr_text_width(text, strlen(text)) : 0;
}

static void add_lines(fr_buffer *out, const view *self) {
    /* Wide enough for usual values, so that a live view does not jitter. */
    size_t widths[COLUMNS] = {[STATE] = 7, [ROWS] = 6, [LAG] = 6};
    FR_EACH (row, self->lines)
        for (size_t column = 0; column < COLUMNS; column++)
            widths[column] = FR_MAX(widths[column], cell_width(row, column));
    FR_EACH (row, self->lines) {
        for (size_t column = 0; column < COLUMNS; column++) {
            size_t padding = widths[column] - cell_width(row, column);
            bool right = column >= ROWS && column <= TARGET;
            fr_add_repeated(out, " ", right ? padding : 0);
            fr_add_styled(out, self->terminal, row->styles[column], "%s",
                          row->cells[column] ? row->cells[column] : "");
            if (column != ACTIVITY) fr_add_repeated(out, " ", (right ? 0 : padding) + GAP);
        }
        fr_buffer_char(out, '\n');
    }
}

static void add_remark(fr_buffer *out, const view *self, fr_style style, const char *name,
                       const char *message, const char *hint) {
    fr_buffer_char(out, '\n');
    fr_add_styled(out, self->terminal, style, "%s: ", printable(self, name));
    fr_add_styled(out, self->terminal, FR_PLAIN, "%s\n", message);
    if (*hint) fr_add_styled(out, self->terminal, FR_PLAIN, "  %s\n", hint);
}

static void add_remarks(fr_buffer *out, const view *self, const json_t *table) {
    const char *name = text_at(table, "name");
    const json_t *error = json_object_get(table, "error");
    if (json_is_object(error))
        add_remark(out, self, FR_RED, name, text_at(error, "message"), text_at(error, "hint"));
    fr_strings unseen =
        fr_json_texts_at(json_object_get(table, "source"), "unseen_columns", self->arena);
    if (unseen.count == 0) return;
    const char *message =
        unseen.count == 1 ? "no message has had the column" : "no message has had the columns";
    for (size_t i = 0; i < unseen.count; i++)
        message = fr_arena_printf(self->arena, "%s%s %s", message, i ? "," : "", unseen.items[i]);
    add_remark(out, self, FR_YELLOW, name, message, "Check the spelling against a message's keys.");
}

void fr_add_pipeline(fr_buffer *out, const fr_terminal *terminal, const json_t *status) {
    view self = {fr_arena_new(), terminal, json_object_get(status, "tables")};
    size_t count = json_array_size(self.tables);
    self.shown = fr_arena_alloc(self.arena, count + 1, sizeof(bool));
    line heading = {{"TABLE", "STATE", "ROWS", "LAG", "TARGET", "ACTIVITY"}};
    for (size_t column = 0; column < COLUMNS; column++) heading.styles[column] = FR_BOLD;
    FR_PUSH(self.arena, self.lines, heading);
    for (size_t i = 0; i < count; i++)
        if (json_array_size(json_object_get(json_array_get(self.tables, i), "inputs")) == 0)
            add_branch(&self, i, "", "");
    for (size_t i = 0; i < count; i++)
        if (!self.shown[i]) add_branch(&self, i, "", "");
    add_tasks(&self, json_object_get(status, "tasks"));
    if (self.lines.count > 1)
        add_lines(out, &self);
    else
        fr_buffer_text(out, "There are no tables yet. `freshet apply FILE.sql` makes some.\n");
    for (size_t i = 0; i < count; i++) add_remarks(out, &self, json_array_get(self.tables, i));
    if (json_is_true(json_object_get(json_object_get(status, "storage"), "disk_low")))
        add_remark(out, &self, FR_RED, "disk", "it is nearly full, so writes are waiting",
                   "Free some space, and they carry on by themselves.");
    fr_arena_free(self.arena);
}

void fr_add_status(fr_buffer *out, const fr_terminal *terminal, const json_t *status,
                   const char *url) {
    const json_t *storage = json_object_get(status, "storage");
    fr_add_styled(out, terminal, FR_BOLD, "freshet %s", text_at(status, "version"));
    if (url)
        fr_add_styled(out, terminal, FR_PLAIN, ", %s at %s", text_at(status, "state"), url);
    else
        fr_add_styled(out, terminal, FR_YELLOW, ", no agent is running");
    int64_t stored =
        fr_json_integer_at(storage, "bytes") + fr_json_integer_at(storage, "wal_bytes");
    fr_add_styled(out, terminal, FR_DIM, " (%s stored, %s free)", fr_format_bytes(stored).text,
                  fr_format_bytes(fr_json_integer_at(storage, "disk_free_bytes")).text);
    fr_buffer_text(out, "\n\n");
    fr_add_pipeline(out, terminal, status);
}

static fr_cell csv_cell(fr_arena *arena, const json_t *value) {
    if (json_is_object(value)) value = json_object_get(value, "message");
    const char *text = json_string_value(value);
    if (json_is_number(value)) text = fr_arena_printf(arena, "%.15g", json_number_value(value));
    return (fr_cell){text, text ? strlen(text) : 0};
}

static void print_csv(const json_t *tables) {
    static const char *const columns[] = {"name",           "role",        "state",
                                          "rows",           "lag_seconds", "target_lag_seconds",
                                          "data_timestamp", "error"};
    fr_arena *arena = fr_arena_new();
    fr_rows rows = {.count = json_array_size(tables)};
    for (size_t i = 0; i < FR_COUNT(columns); i++)
        FR_PUSH(arena, rows.fields, (fr_field){.name = columns[i]});
    for (size_t row = 0; row < rows.count; row++)
        for (size_t i = 0; i < FR_COUNT(columns); i++)
            FR_PUSH(arena, rows.cells,
                    csv_cell(arena, json_object_get(json_array_get(tables, row), columns[i])));
    fr_print_rows(&rows);
    fr_arena_free(arena);
}

fr_code fr_print_status(fr_link *link, fr_error *err) {
    json_t *status = NULL;
    FR_TRY(fr_link_status(link, &status, err));
    fr_terminal terminal = fr_terminal_of(stdout);
    fr_buffer out = {0};
    fr_buffer json = {0};
    switch (fr_output_rendering()) {
    case FR_RENDER_TABLE: fr_add_status(&out, &terminal, status, fr_link_url(link)); break;
    case FR_RENDER_CSV: print_csv(json_object_get(status, "tables")); break;
    case FR_RENDER_JSON:
        fr_json_write(&json, json_incref(status));
        fr_add_printable(&out, json.data, json.size, "");
        fr_buffer_char(&out, '\n');
        break;
    }
    fr_print_text(&out);
    fr_buffer_free(&json);
    fr_buffer_free(&out);
    json_decref(status);
    return FR_OK;
}
