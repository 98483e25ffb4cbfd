#include "mysql/layout.h"

#include <string.h>

#include "core/text.h"
#include "mysql/config.h"

const fr_mysql_column *fr_mysql_layout_column(const fr_mysql_layout *layout, const char *name) {
    FR_EACH (column, layout->columns)
        if (fr_name_equal(column->name, name)) return column;
    return NULL;
}

static bool is_in_key(const fr_connector_table *ours, const char *name) {
    for (size_t i = 0; i < ours->primary_key.count; i++)
        if (fr_name_equal(ours->primary_key.items[i], name)) return true;
    return false;
}

typedef struct parser {
    const fr_connector_table *ours;
    fr_mysql_layout *out;
    const char *first_key; /* the columns of the first that could serve, as a list */
    const char *cascading; /* a foreign key's name */
} parser;

static void read_key(parser *p, fr_mysql_tokens item, const char *index) {
    fr_mysql_tokens parts = fr_mysql_take_brackets(&item), part;
    if (item.is_mariadb && fr_mysql_has(item, "USING HASH")) {
        p->out->may_hash = true;
        return;
    }
    fr_strings names = {0};
    const char *list = NULL;
    bool is_ours = true;
    while (fr_mysql_take_item(&parts, &part)) {
        const char *name = fr_mysql_take_name(&part);
        const fr_mysql_column *column = name ? fr_mysql_layout_column(p->out, name) : NULL;
        if (!column || !(column->flags & FR_MYSQL_NOT_NULL)) return;
        FR_PUSH(item.arena, names, column->name);
        list = list ? fr_arena_printf(item.arena, "%s, %s", list, name) : name;
        is_ours &= is_in_key(p->ours, name);
    }
    if (!p->first_key) p->first_key = list;
    if (!is_ours || !list || !index || p->out->index) return;
    p->out->key = names;
    p->out->index = index;
}

static void read_item(parser *p, fr_mysql_tokens item) {
    fr_mysql_column column;
    if (item.at->kind == FR_MYSQL_QUOTED_NAME) {
        if (fr_mysql_column_parse(&item, &column)) FR_PUSH(item.arena, p->out->columns, column);
    } else if (fr_mysql_take(&item, "PRIMARY KEY")) {
        read_key(p, item, FR_MYSQL_PRIMARY);
    } else if (fr_mysql_take(&item, "UNIQUE KEY")) {
        const char *index = fr_mysql_take_name(&item);
        read_key(p, item, index);
    } else if (fr_mysql_take(&item, "CONSTRAINT") && fr_mysql_has(item, FR_MYSQL_CASCADES)) {
        p->cascading = item.at->text;
    }
}

static void settle_columns(fr_mysql_layout *layout) {
    FR_EACH (column, layout->columns) {
        fr_mysql_column_settle(column, layout->charset);
        const char *charset = column->charset ? column->charset : "";
        bool is_wide = fr_text_equal(charset, "gb18030") ||
                       (fr_text_starts(charset, "utf") && !fr_text_equal(charset, "utf8mb3"));
        FR_EACH (label, column->labels)
            if (is_wide && strchr(*label, '?')) column->flags |= FR_MYSQL_UNSURE_LABELS;
    }
}

static fr_code check_options(fr_mysql_tokens options, const char *table, fr_error *err) {
    if (fr_mysql_has(options, "WITH SYSTEM VERSIONING")) {
        return fr_fail(err, FR_E_UNSUPPORTED, "Read a table that keeps no history.",
                       "it is system-versioned, so its log holds old rows beside the current ones");
    }
    if (fr_mysql_find(&options, "ENGINE =") && fr_mysql_sees(options, FR_MYSQL_VERSIONED_ENGINES))
        return FR_OK;
    fr_error_set(err, FR_E_UNSUPPORTED, -1, NULL,
                 "its engine is %s, in which a reader blocks the writers", options.at->text);
    return fr_error_hint(err, "On the server, run: ALTER TABLE %s ENGINE = InnoDB", table);
}

static fr_code check_keys(const parser *p, const char *table, fr_error *err) {
    if (p->cascading) {
        fr_error_set(err, FR_E_UNSUPPORTED, -1, NULL,
                     "its foreign key %s changes rows, and this server does not log those changes",
                     p->cascading);
        return fr_error_hint(err,
                             "On the server, run ALTER TABLE %s DROP FOREIGN KEY `%s`, and add it "
                             "again with no CASCADE or SET NULL. If the rows that it refers to "
                             "always stay, set 'foreign-keys.ignore-cascades' = 'true' instead.",
                             table, p->cascading);
    }
    if (p->out->index) return FR_OK;
    if (p->first_key) {
        fr_error_set(err, FR_E_INVALID, -1, NULL,
                     "two of its rows may have the same values in the primary key of table %s",
                     p->ours->name);
        return fr_error_hint(err, "Declare PRIMARY KEY (%s).", p->first_key);
    }
    fr_error_set(err, FR_E_UNSUPPORTED, -1, NULL, "it has no primary key");
    fr_buffer key = {0};
    for (size_t i = 0; i < p->ours->schema.count; i++) {
        if (!fr_cdc_is_key(p->ours, i)) continue;
        if (key.size > 0) fr_buffer_text(&key, ", ");
        fr_mysql_sql_name(&key, p->ours->schema.columns[i].name);
    }
    fr_error_hint(err, "On the server, run: ALTER TABLE %s ADD PRIMARY KEY (%s)", table,
                  fr_buffer_str(&key));
    fr_buffer_free(&key);
    return FR_E_UNSUPPORTED;
}

fr_code fr_mysql_layout_parse(fr_mysql_tokens tokens, const char *table,
                              const fr_connector_table *ours, bool allows_cascades,
                              fr_mysql_layout *out, fr_error *err) {
    *out = (fr_mysql_layout){0};
    parser p = {ours, out};
    while (tokens.at < tokens.end && !fr_mysql_sees(tokens, "(")) tokens.at++;
    fr_mysql_tokens items = fr_mysql_take_brackets(&tokens), item;
    while (fr_mysql_take_item(&items, &item)) read_item(&p, item);
    FR_TRY(check_options(tokens, table, err));
    while (tokens.at < tokens.end)
        if (!fr_mysql_take_charset(&tokens, &out->charset)) fr_mysql_skip(&tokens);
    settle_columns(out);
    if (allows_cascades) p.cascading = NULL;
    return check_keys(&p, table, err);
}

json_t *fr_mysql_layout_save(const fr_mysql_layout *layout) {
    json_t *columns = json_array(), *key = json_array();
    FR_EACH (column, layout->columns) {
        json_t *saved = fr_mysql_column_save(column);
        json_array_append_new(columns, saved ? saved : json_null());
    }
    FR_EACH (name, layout->key) json_array_append_new(key, json_string(*name));
    return json_pack("{s:o, s:o, s:s, s:s*, s:s*, s:b}", "columns", columns, "key", key, "index",
                     layout->index, "charset", layout->charset, "zone", layout->zone, "may_hash",
                     layout->may_hash);
}

static const char *text_at(const json_t *shape, const char *key, fr_arena *arena) {
    return fr_arena_strdup(arena, json_string_value(json_object_get(shape, key)));
}

fr_code fr_mysql_layout_load(json_t *shape, fr_arena *arena, fr_mysql_layout *out, fr_error *err) {
    *out = (fr_mysql_layout){.index = text_at(shape, "index", arena),
                             .charset = text_at(shape, "charset", arena),
                             .zone = text_at(shape, "zone", arena),
                             .may_hash = json_is_true(json_object_get(shape, "may_hash"))};
    const json_t *columns = json_object_get(shape, "columns"), *key = json_object_get(shape, "key");
    bool is_sound = out->index && json_array_size(key) > 0;
    for (size_t i = 0; is_sound && i < json_array_size(columns); i++) {
        fr_mysql_column column;
        is_sound = fr_mysql_column_load(json_array_get(columns, i), arena, &column);
        if (is_sound) FR_PUSH(arena, out->columns, column);
    }
    for (size_t i = 0; is_sound && i < json_array_size(key); i++) {
        const char *name = fr_arena_strdup(arena, json_string_value(json_array_get(key, i)));
        is_sound = name && fr_mysql_layout_column(out, name);
        FR_PUSH(arena, out->key, name);
    }
    return is_sound ? FR_OK : fr_fail(err, FR_E_GAP, NULL, "its columns are not known");
}

static fr_code fail_no_column(const fr_mysql_layout *layout, const char *name, fr_error *err) {
    fr_nearest nearest = {.word = name};
    FR_EACH (column, layout->columns) fr_nearest_offer(&nearest, column->name);
    fr_error_set(err, FR_E_NOT_FOUND, -1, "Leave it out, or add it on the server first.",
                 "it has no column %s", name);
    return nearest.best ? fr_error_hint(err, "Did you mean %s?", nearest.best) : FR_E_NOT_FOUND;
}

/* A key that lost digits could stand for two rows. */
static fr_code check_key_type(const fr_mysql_column *column, const fr_data_type *type,
                              fr_error *err) {
    bool is_time = type->kind >= FR_DATA_TIME && type->kind <= FR_DATA_TIMESTAMP_NS;
    bool loses = is_time                         ? type->precision < column->scale
                 : type->kind == FR_DATA_DECIMAL ? type->scale < column->scale
                 : type->kind == FR_DATA_FLOAT
                     ? column->kind != FR_MYSQL_FLOAT
                     : type->kind == FR_DATA_DOUBLE && column->kind <= FR_MYSQL_DECIMAL;
    if (!loses) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "Declare it as the server does.",
                   "key column %s would lose digits as %s", column->name,
                   fr_data_type_name(type).text);
}

fr_code fr_mysql_binding_open(fr_mysql_binding *binding, json_t *shape,
                              const fr_connector_table *ours, fr_error *err) {
    *binding = (fr_mysql_binding){fr_arena_new()};
    const fr_mysql_layout *layout = &binding->layout;
    FR_TRY(fr_mysql_layout_load(shape, binding->arena, &binding->layout, err));
    const char *zone = ((const fr_mysql_config *)ours->config)->zone;
    for (size_t i = 0; i < ours->schema.count; i++) {
        const fr_data_type *type = &ours->schema.columns[i];
        const fr_mysql_column *column = fr_mysql_layout_column(layout, type->name);
        if (!column) return fail_no_column(layout, type->name, err);
        FR_PUSH(binding->arena, binding->converters, (fr_mysql_converter){0});
        FR_TRY(fr_mysql_converter_open(&binding->converters.items[i], column, type,
                                       zone ? zone : layout->zone, err));
        if (fr_cdc_is_key(ours, i)) FR_TRY(check_key_type(column, type, err));
    }
    return FR_OK;
}

void fr_mysql_binding_close(fr_mysql_binding *binding) {
    FR_EACH (converter, binding->converters) fr_mysql_converter_close(converter);
    fr_arena_free(binding->arena);
    *binding = (fr_mysql_binding){0};
}

int64_t fr_mysql_binding_take_nulled(fr_mysql_binding *binding) {
    int64_t nulled = 0;
    FR_EACH (converter, binding->converters) {
        nulled += converter->nulled;
        converter->nulled = 0;
    }
    return nulled;
}
