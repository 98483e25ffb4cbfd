/* CREATE TABLE … LIKE: a definition that starts from another table's. */
#include "connect/validation.h"
#include "core/text.h"
#include "session/aftermath.h"
#include "session/readers.h"
#include "session/table_definition.h"

typedef struct copy {
    fr_run *run;
    fr_object *table;
    const fr_object *base;
    const fr_table_syntax *syntax;
} copy;

static bool takes(const copy *c, fr_like_part part) {
    return c->syntax->like.ways[part] != FR_LIKE_EXCLUDING;
}

/* For a thing that both the base and the statement give. */
static fr_code check_overwrites(const copy *c, fr_like_part part, const char *what, int32_t pos) {
    if (c->syntax->like.ways[part] == FR_LIKE_OVERWRITING) return FR_OK;
    const char *label = fr_run_label(c->run, c->base);
    return fr_fail_at(c->run->err, FR_E_EXISTS, pos,
                      fr_arena_printf(c->run->arena, "Write LIKE %s (%s %s).", label,
                                      part < FR_LIKE_CONSTRAINTS ? "OVERWRITING" : "EXCLUDING",
                                      fr_like_part_name(part)),
                      "%s has %s already", label, what);
}

static fr_code copy_column(const copy *c, fr_column column) {
    fr_run *run = c->run;
    bool is_plain = !column.computed_sql && !column.metadata_key;
    fr_like_part part = column.computed_sql ? FR_LIKE_GENERATED : FR_LIKE_METADATA;
    if (!is_plain && !takes(c, part)) return FR_OK;
    FR_EACH (given, c->syntax->columns) {
        if (!fr_name_equal(given->name.text, column.name)) continue;
        if (is_plain)
            return fr_fail_at(run->err, FR_E_EXISTS, given->name.pos,
                              "Leave it out: LIKE copies every column that is neither computed "
                              "nor METADATA.",
                              "%s has a column %s already", fr_run_label(run, c->base),
                              column.name);
        return check_overwrites(c, part, fr_arena_printf(run->arena, "a column %s", column.name),
                                given->name.pos);
    }
    if (!takes(c, FR_LIKE_DEFAULTS)) column.default_sql = NULL;
    if (!takes(c, FR_LIKE_COMMENTS)) column.comment = NULL;
    column.inferred = false;
    FR_PUSH(run->arena, c->table->columns, column);
    return FR_OK;
}

static void copy_property(const copy *c, const char *key) {
    fr_settings_set(c->run->arena, &c->table->properties, key,
                    fr_settings_get(&c->base->properties, key));
}

static fr_code copy_clauses(const copy *c) {
    const fr_table_syntax *syntax = c->syntax;
    const fr_settings *properties = &c->base->properties;
    if (takes(c, FR_LIKE_CONSTRAINTS) && c->base->primary_key.count > 0) {
        if (syntax->primary_key.count > 0)
            FR_TRY(check_overwrites(c, FR_LIKE_CONSTRAINTS, "a primary key",
                                    syntax->primary_key.items[0].pos));
        FR_EACH (name, c->base->primary_key) FR_PUSH(c->run->arena, c->table->primary_key, *name);
    }
    if (takes(c, FR_LIKE_WATERMARKS) && fr_settings_get(properties, FR_PROPERTY_WATERMARK_SQL)) {
        if (syntax->watermark.text)
            FR_TRY(check_overwrites(c, FR_LIKE_WATERMARKS, "a watermark",
                                    syntax->watermark_column.pos));
        copy_property(c, FR_PROPERTY_WATERMARK_COLUMN);
        copy_property(c, FR_PROPERTY_WATERMARK_SQL);
    }
    if (takes(c, FR_LIKE_PARTITIONS) && fr_settings_get(properties, FR_PROPERTY_PARTITIONED_BY)) {
        if (syntax->partitioned_by.count > 0)
            FR_TRY(check_overwrites(c, FR_LIKE_PARTITIONS, "partitions",
                                    syntax->partitioned_by.items[0].pos));
        copy_property(c, FR_PROPERTY_PARTITIONED_BY);
    }
    return FR_OK;
}

static fr_code copy_options(const copy *c) {
    if (!takes(c, FR_LIKE_OPTIONS)) return FR_OK;
    FR_EACH (option, c->syntax->options)
        if (fr_settings_get(&c->base->options, option->key))
            FR_TRY(check_overwrites(c, FR_LIKE_OPTIONS,
                                    fr_arena_printf(c->run->arena, "the option '%s'", option->key),
                                    option->pos));
    c->table->options = c->base->options;
    fr_settings_set(c->run->arena, &c->table->properties, FR_PROPERTY_LIKE,
                    fr_run_number(c->run, c->base->id));
    return FR_OK;
}

/* A column that is overwritten keeps its place. */
static void restore_order(const copy *c) {
    fr_columns ordered = {0};
    FR_EACH (original, c->base->columns) {
        const fr_column *column = fr_object_column(c->table, original->name);
        if (column) FR_PUSH(c->run->arena, ordered, *column);
    }
    FR_EACH (column, c->table->columns)
        if (!fr_object_column(c->base, column->name)) FR_PUSH(c->run->arena, ordered, *column);
    c->table->columns = ordered;
}

static fr_code check_nothing_missed(const copy *c) {
    static const char *const hint = "Include that too, or exclude what needs it.";
    fr_run *run = c->run;
    int32_t pos = c->syntax->like.base.pos;
    fr_strings needed = fr_table_partition_columns(run->arena, c->table);
    FR_EACH (name, c->table->primary_key) FR_PUSH(run->arena, needed, *name);
    FR_EACH (name, needed)
        if (!fr_object_column(c->table, *name))
            return fr_fail_at(run->err, FR_E_INVALID, pos, hint,
                              "the key or the partitions need the column %s, which is excluded",
                              *name);
    if (fr_table_check_expressions(run, c->table, pos) == FR_OK) return FR_OK;
    fr_error_hint(run->err, "%s", hint);
    return fr_error_context(run->err, "a column of %s is excluded", fr_run_label(run, c->base));
}

fr_code fr_table_define_like(fr_run *run, fr_object *table, const fr_table_syntax *syntax) {
    copy c = {run, table, .syntax = syntax};
    FR_TRY(fr_run_find(run, FR_OBJECT_TABLE, syntax->like.base, FR_FIND_ANY_RELATION, &c.base));
    FR_TRY(fr_view_with_columns(run, &c.base));
    FR_EACH (column, c.base->columns) FR_TRY(copy_column(&c, *column));
    FR_TRY(copy_clauses(&c));
    FR_TRY(copy_options(&c));
    FR_TRY(fr_table_define(run, table, syntax));
    restore_order(&c);
    return check_nothing_missed(&c);
}
