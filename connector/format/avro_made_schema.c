#include "format/avro_made_schema.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"

#define FLINKS_NAMESPACE "org.apache.flink.avro.generated"

typedef struct printer {
    fr_arena *arena;
    const fr_avro_config *config;
    bool checks_names;
    fr_buffer text;
    fr_error *err;
} printer;

static bool is_legal_name(const char *name) {
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at < 0x80 && *at != '_' && !isalnum(*at)) return false;
    }
    return *name && !isdigit((unsigned char)*name);
}

static void print_scalar(printer *p, const fr_avro_type *type, const fr_data_type *column) {
    const char *kind = fr_avro_kind_name(type->kind);
    int64_t unit = type->logical.unit;
    if (type->logical.kind == FR_LOGICAL_NONE) {
        fr_buffer_printf(&p->text, "\"%s\"", kind);
        return;
    }
    fr_buffer_printf(&p->text, "{\"type\":\"%s\",\"logicalType\":", kind);
    if (column->kind == FR_DATA_DECIMAL) {
        fr_buffer_printf(&p->text, "\"decimal\",\"precision\":%d,\"scale\":%d}", column->precision,
                         column->scale);
    } else if (column->kind == FR_DATA_DATE) {
        fr_buffer_text(&p->text, "\"date\"}");
    } else {
        bool is_local = column->kind != FR_DATA_TIMESTAMP_TZ && !p->config->legacy_timestamps;
        fr_buffer_printf(&p->text, "\"%s-%s\"}",
                         column->kind == FR_DATA_TIME ? "time"
                         : is_local                   ? "local-timestamp"
                                                      : "timestamp",
                         unit == 1      ? "nanos"
                         : unit == 1000 ? "micros"
                                        : "millis");
    }
}

static fr_code print_type(printer *p, const fr_avro_type *type, const fr_data_type *column,
                          const char *name);

static fr_code print_record(printer *p, const fr_avro_type *type, const fr_data_type *row,
                            const char *name) {
    fr_buffer_text(&p->text, "{\"type\":\"record\",\"name\":");
    fr_buffer_json_string(&p->text, name, strlen(name));
    if (!row->name) fr_buffer_text(&p->text, ",\"namespace\":\"" FLINKS_NAMESPACE "\"");
    fr_buffer_text(&p->text, ",\"fields\":[");
    for (size_t i = 0; i < type->count; i++) {
        const fr_avro_member *field = &type->members[i];
        if (p->checks_names && !is_legal_name(field->name)) {
            return fr_fail(p->err, FR_E_INVALID, "Use letters, digits and _, with no digit first.",
                           "\"%s\" cannot name a field in Avro", field->name);
        }
        fr_buffer_printf(&p->text, "%s{\"name\":", i ? "," : "");
        fr_buffer_json_string(&p->text, field->name, strlen(field->name));
        fr_buffer_text(&p->text, ",\"type\":");
        FR_TRY(print_type(p, field->type, &row->children[i],
                          fr_arena_printf(p->arena, "%s_%s", name, field->name)));
        fr_buffer_text(&p->text, field->type->kind == FR_AVRO_UNION ? ",\"default\":null}" : "}");
    }
    fr_buffer_text(&p->text, "]}");
    return FR_OK;
}

/* `name` is for a record in it. */
static fr_code print_type(printer *p, const fr_avro_type *type, const fr_data_type *column,
                          const char *name) {
    bool is_map = type->kind == FR_AVRO_MAP;
    if (type->kind == FR_AVRO_RECORD) return print_record(p, type, column, name);
    if (type->kind == FR_AVRO_UNION) {
        fr_buffer_text(&p->text, "[\"null\",");
        FR_TRY(print_type(p, type->members[1].type, column, name));
        fr_buffer_char(&p->text, ']');
    } else if (is_map || type->kind == FR_AVRO_ARRAY) {
        fr_buffer_text(&p->text,
                       is_map ? "{\"type\":\"map\",\"values\":" : "{\"type\":\"array\",\"items\":");
        FR_TRY(print_type(p, type->members->type, &column->children[is_map], name));
        fr_buffer_char(&p->text, '}');
    } else {
        print_scalar(p, type, column);
    }
    return FR_OK;
}

static fr_data_type row_of_targets(fr_arena *arena, const fr_targets *targets) {
    fr_data_type *columns = fr_arena_alloc(arena, targets->count + 1, sizeof *columns);
    for (size_t i = 0; i < targets->count; i++) {
        columns[i] = *targets->items[i].type;
        columns[i].name = targets->items[i].name.data;
    }
    return (fr_data_type){.kind = FR_DATA_ROW, .children = columns, .child_count = targets->count};
}

static fr_code make_schema(printer *p, const fr_targets *targets, bool enveloped,
                           const fr_avro_type **out) {
    fr_data_type row = row_of_targets(p->arena, targets);
    if (enveloped) {
        fr_data_type *parts = fr_arena_alloc(p->arena, 3, sizeof *parts);
        parts[0] = parts[1] = row;
        parts[0].name = "before";
        parts[1].name = "after";
        parts[2] = (fr_data_type){"op", FR_DATA_STRING};
        row = (fr_data_type){.kind = FR_DATA_ROW, .children = parts, .child_count = 3};
    }
    fr_targets fields = fr_targets_of_row(p->arena, &row);
    FR_TRY(fr_avro_type_of_columns(p->arena, &fields, out, p->err));
    return print_record(p, *out, &row, "record");
}

fr_code fr_avro_make_schema(fr_avro_writer *writer, const fr_avro_config *config,
                            fr_avro_writing how, const fr_avro_type **out, fr_error *err) {
    printer p = {writer->rows.arena, config, how.publishes_schema, .err = err};
    fr_code rc = make_schema(&p, &writer->rows.targets, how.enveloped, out);
    if (rc == FR_OK) writer->schema_text = fr_arena_strdup(p.arena, p.text.data);
    fr_buffer_free(&p.text);
    return rc;
}
