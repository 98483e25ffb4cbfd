/* Prints each change as Flink's Row.toString does: +I[1, pear, null]. */
#include "console/console.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/value.h"
#include "core/value_text.h"

typedef struct config {
    const char *identifier;
    bool standard_error;
} config;

static const fr_option options[] = {
    {.name = "print-identifier",
     .offset = offsetof(config, identifier),
     .help = "Goes before each line, with `> `."},
    {.name = "standard-error",
     .type = FR_OPT_BOOL,
     .fallback = "false",
     .offset = offsetof(config, standard_error),
     .help = "Whether to print to standard error instead of standard output."},
    {0},
};

typedef struct printer {
    fr_sink_host *host;
    const config *config;
    fr_buffer lines;
} printer;

/* Java leaves out seconds of zero, except in an instant, and groups a fraction's digits by three.
 */
static void add_time(fr_buffer *out, fr_civil_time time) {
    if (time.has_date) fr_buffer_civil_time(out, &(fr_civil_time){time.days, .has_date = true});
    if (!time.has_time) return;
    int seconds = (int)(time.nanos / FR_NANOS_A_SECOND);
    int fraction = (int)(time.nanos % FR_NANOS_A_SECOND), digits = 9;
    fr_buffer_printf(out, "%s%02d:%02d", time.has_date ? "T" : "", seconds / 3600,
                     seconds / 60 % 60);
    if (seconds % 60 || fraction || time.has_zone) fr_buffer_printf(out, ":%02d", seconds % 60);
    for (; fraction > 0 && fraction % 1000 == 0; digits -= 3) fraction /= 1000;
    if (fraction > 0) fr_buffer_printf(out, ".%0*d", digits, fraction);
    if (time.has_zone) fr_buffer_char(out, 'Z');
}

static void add_value(fr_buffer *out, const fr_vector *vector, size_t row);

static void add_row(fr_buffer *out, const char *kind, const fr_vector *fields, size_t count,
                    size_t row) {
    fr_buffer_printf(out, "%s[", kind);
    for (size_t i = 0; i < count; i++) {
        if (i > 0) fr_buffer_text(out, ", ");
        add_value(out, &fields[i], row);
    }
    fr_buffer_char(out, ']');
}

static void add_items(fr_buffer *out, const fr_vector *vector, size_t row) {
    bool is_map = vector->type->kind == FR_DATA_MAP;
    fr_span span = FR_VECTOR_GET(vector, fr_span, row);
    fr_buffer_char(out, is_map ? '{' : '[');
    for (size_t item = span.offset; item < span.offset + span.length; item++) {
        if (item > span.offset) fr_buffer_text(out, ", ");
        add_value(out, &vector->children[0], item);
        if (!is_map) continue;
        fr_buffer_char(out, '=');
        add_value(out, &vector->children[1], item);
    }
    fr_buffer_char(out, is_map ? '}' : ']');
}

static void add_bytes(fr_buffer *out, fr_bytes bytes) {
    fr_buffer_char(out, '[');
    for (size_t i = 0; i < bytes.size; i++)
        fr_buffer_printf(out, "%s%d", i ? ", " : "", (int8_t)bytes.data[i]);
    fr_buffer_char(out, ']');
}

static void add_value(fr_buffer *out, const fr_vector *vector, size_t row) {
    const fr_data_type *type = vector->type;
    if (vector->states[row] != FR_VALUE_SET) {
        fr_buffer_text(out, "null");
    } else if (type->kind == FR_DATA_ROW) {
        add_row(out, "+I", vector->children, type->child_count, row);
    } else if (type->kind == FR_DATA_ARRAY || type->kind == FR_DATA_MAP) {
        add_items(out, vector, row);
    } else if (type->kind == FR_DATA_BYTES) {
        add_bytes(out, fr_vector_string(vector, row));
    } else if (type->kind == FR_DATA_DECIMAL) {
        fr_buffer_java_decimal(out, fr_vector_integer(vector, row), type->scale, false);
    } else if (fr_data_is_time(type->kind) && fr_vector_time_is_finite(vector, row)) {
        add_time(out, fr_vector_time(vector, row));
    } else {
        fr_buffer_value(out, vector, row);
    }
}

static fr_code print_open(const fr_sink_setup *setup, void **sink, fr_error *err) {
    (void)err;
    printer *self = FR_NEW(printer);
    *self = (printer){.host = setup->host, .config = setup->table->config};
    *sink = self;
    return FR_OK;
}

static fr_code print_write(void *sink, const fr_batch *batch, fr_error *err) {
    static const char *const kinds[] = {
        [FR_CHANGE_INSERT] = "+I",
        [FR_CHANGE_UPDATE_BEFORE] = "-U",
        [FR_CHANGE_UPDATE_AFTER] = "+U",
        [FR_CHANGE_DELETE] = "-D",
    };
    printer *self = sink;
    fr_buffer *lines = &self->lines;
    fr_buffer_clear(lines);
    for (size_t row = 0; row < batch->rows; row++) {
        if (self->config->identifier) fr_buffer_printf(lines, "%s> ", self->config->identifier);
        add_row(lines, kinds[batch->changes[row]], batch->columns, batch->schema.count, row);
        fr_buffer_char(lines, '\n');
    }
    /* One call, so that the lines of two jobs never mix. */
    FILE *stream = self->config->standard_error ? stderr : stdout;
    if (fwrite(fr_buffer_str(lines), 1, lines->size, stream) == lines->size && fflush(stream) == 0)
        return FR_OK;
    return fr_fail(err, FR_E_IO, "Check where the agent's output goes.", "cannot print: %s",
                   strerror(errno));
}

static fr_code print_end(void *sink, const fr_sink_range *range, fr_error *err) {
    (void)err;
    fr_sink_completed(((printer *)sink)->host, range->to);
    return FR_OK;
}

static void print_close(void *sink) {
    fr_buffer_free(&((printer *)sink)->lines);
    free(sink);
}

static fr_sink_input accepts(const fr_connector_table *table) {
    (void)table;
    return FR_SINK_CHANGES;
}

static const fr_sink print_sink = {
    .struct_size = sizeof(fr_sink),
    .open = print_open,
    .write = print_write,
    .end = print_end,
    .close = print_close,
    .accepts = accepts,
};

const fr_connector fr_print_connector = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "print",
    .help = "Prints each change on the agent's standard output.",
    .options = options,
    .config_size = sizeof(config),
    .sink = &print_sink,
};
