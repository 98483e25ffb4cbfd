#include "store/merge_rules.h"

#include <string.h>

#include "core/text.h"
#include "store/whole_rows.h"

#define ENGINE "merge-engine"
#define SEQUENCE "sequence.field"
#define DEFAULT_FUNCTION "fields.default-aggregate-function"
#define FIELDS "fields."

#define IN_ORDER(condition)                                                                        \
    "list($v ORDER BY $order) FILTER ($rows AND $v IS NOT NULL" condition ")"
#define PRODUCT(condition) "list_reduce(" IN_ORDER(condition) ", lambda a, b: CAST(a * b AS $type))"

static const fr_merge_function functions[] = {
    {"last_value", FR_MERGES_ANY, true, "last(if($goes, NULL, $v) ORDER BY $order) FILTER ($rows)"},
    {"last_non_null_value", FR_MERGES_ANY, true,
     "last(if($goes, NULL, $v) ORDER BY $order) FILTER ($rows AND $v IS NOT NULL)"},
    {"first_value", FR_MERGES_ANY, false, "first($v ORDER BY $order) FILTER ($rows)"},
    {"first_non_null_value", FR_MERGES_ANY, false,
     "first($v ORDER BY $order) FILTER ($rows AND $v IS NOT NULL)"},
    {"sum", FR_MERGES_NUMBER, true, "sum(if($goes, -$v, $v)) FILTER ($rows)"},
    {"product", FR_MERGES_NUMBER, true,
     "coalesce(CAST(" PRODUCT(" AND NOT $goes") " // " PRODUCT(" AND $goes") " AS $type), " PRODUCT(
         " AND NOT $goes") ")"},
    {"max", FR_MERGES_ANY, false, "max($v) FILTER ($rows)"},
    {"min", FR_MERGES_ANY, false, "min($v) FILTER ($rows)"},
    {"bool_and", FR_MERGES_BOOLEAN, false, "bool_and($v) FILTER ($rows)"},
    {"bool_or", FR_MERGES_BOOLEAN, false, "bool_or($v) FILTER ($rows)"},
    {"listagg", FR_MERGES_TEXT, false, "string_agg($v, $delimiter ORDER BY $order) FILTER ($rows)"},
    {"collect", FR_MERGES_LIST, false, "flatten(" IN_ORDER("") ")"},
    {"merge_map", FR_MERGES_MAP, false,
     "list_reduce(" IN_ORDER("") ", lambda a, b: map_concat(a, b))"},
};
enum { LAST_VALUE, LAST_NON_NULL_VALUE, FIRST_VALUE };

static const char *const engines[] = {"deduplicate", "partial-update", "aggregation", "first-row"};
static const char *const ignoring[] = {"ignore-delete", "deduplicate.ignore-delete",
                                       "partial-update.ignore-delete", "first-row.ignore-delete"};
static const char *const removing[] = {"partial-update.remove-record-on-delete",
                                       "aggregation.remove-record-on-delete"};
static const char *const of_fields[] = {"aggregate-function", "sequence-group", "ignore-retract",
                                        "list-agg-delimiter", "distinct"};
enum { FUNCTION, GROUP, IGNORE_RETRACT, DELIMITER, DISTINCT };

static int index_in(const char *const *words, size_t count, const char *word) {
    for (size_t i = 0; i < count; i++)
        if (fr_name_equal(words[i], word)) return (int)i;
    return -1;
}
#define INDEX_IN(words, word) index_in(words, FR_COUNT(words), word)

/* Which of `of_fields` the key is, as in fields.price.distinct; or -1. */
static int field_option(const char *key) {
    const char *dot = strrchr(key, '.');
    return fr_text_starts(key, FIELDS) && dot > key + strlen(FIELDS) ? INDEX_IN(of_fields, dot + 1)
                                                                     : -1;
}

bool fr_is_merge_option(const char *key) {
    return fr_text_equal(key, ENGINE) || fr_text_equal(key, SEQUENCE) ||
           fr_text_equal(key, DEFAULT_FUNCTION) || INDEX_IN(ignoring, key) >= 0 ||
           INDEX_IN(removing, key) >= 0 || field_option(key) >= 0;
}

bool fr_object_merges(const fr_object *table) {
    if (fr_settings_get(&table->options, "connector")) return false;
    FR_EACH (option, table->options)
        if (fr_is_merge_option(option->key) &&
            !(fr_text_equal(option->key, ENGINE) && fr_name_equal(option->value, engines[0])))
            return true;
    return false;
}

typedef struct reader {
    const fr_object *table;
    fr_arena *arena;
    fr_merge_rules *rules;
    const fr_setting *option;
    const fr_merge_function *usual;
    fr_error *err;
} reader;

static fr_code read_switch(const reader *r, bool *out) {
    bool on = fr_name_equal(r->option->value, "true");
    *out = *out || on;
    if (on || fr_name_equal(r->option->value, "false")) return FR_OK;
    return fr_fail(r->err, FR_E_INVALID, "Give 'true' or 'false'.", "'%s' cannot be '%s'",
                   r->option->key, r->option->value);
}

static fr_code read_columns(const reader *r, const char *list, size_t size, fr_strings *out) {
    for (const char *at = list, *end = list + size; at <= end;) {
        at += strspn(at, " ");
        size_t length = FR_MIN(strcspn(at, ","), (size_t)(end - at));
        const char *next = at + length + 1;
        while (length > 0 && at[length - 1] == ' ') length--;
        const char *name = fr_arena_copy(r->arena, at, length);
        const fr_column *column = fr_object_column(r->table, name);
        if (!column || column->computed_sql || fr_is_key_column(r->table, name))
            return fr_fail(r->err, FR_E_INVALID,
                           "Name a column that is neither computed nor in the primary key.",
                           "'%s' names %s, which %s", r->option->key, name,
                           column ? "is not merged" : "is not a column");
        FR_PUSH(r->arena, *out, column->name);
        at = next;
    }
    return FR_OK;
}

static fr_column_rule *rule_of(const reader *r, const char *name) {
    return &r->rules->columns[fr_object_column(r->table, name) - r->table->columns.items];
}

static fr_code read_function(const reader *r, const fr_merge_function **out) {
    const char *name = r->option->value;
    if (fr_name_equal(name, "first_not_null_value")) name = "first_non_null_value";
    fr_sql all = fr_sql_start(r->arena);
    for (*out = functions; *out < functions + FR_COUNT(functions); (*out)++) {
        if (fr_name_equal((*out)->name, name)) return FR_OK;
        FR_SQL(&all, "%V%V", all.size ? ", " : "Give one of ", (*out)->name);
    }
    FR_SQL(&all, ". To count, sum a column of ones.");
    return fr_fail(r->err, FR_E_UNSUPPORTED, fr_sql_str(&all),
                   "the aggregate function '%s' is not supported", name);
}

static fr_code read_group(const reader *r, const fr_strings *sequence) {
    fr_strings members = {0};
    FR_TRY(read_columns(r, r->option->value, strlen(r->option->value), &members));
    FR_EACH (name, *sequence) FR_PUSH(r->arena, members, *name);
    FR_EACH (name, members) {
        fr_column_rule *rule = rule_of(r, *name);
        if (rule->sequence.count > 0)
            return fr_fail(r->err, FR_E_INVALID, "Name it once.", "%s is in two sequence groups",
                           *name);
        rule->sequence = *sequence;
    }
    r->rules->has_groups = true;
    return FR_OK;
}

static fr_code needs_engine(const reader *r, bool has, const char *wanted) {
    if (has) return FR_OK;
    return fr_fail(r->err, FR_E_INVALID,
                   fr_arena_printf(r->arena, "Add '" ENGINE "' = '%s'.", wanted),
                   "'%s' has no meaning with the merge engine '%s'", r->option->key,
                   engines[r->rules->engine]);
}

static bool aggregates(const reader *r) {
    return r->rules->engine == FR_MERGE_AGGREGATION || r->rules->engine == FR_MERGE_PARTIAL_UPDATE;
}

static fr_code read_field_option(const reader *r, int which) {
    const char *first = r->option->key + strlen(FIELDS);
    fr_strings names = {0};
    FR_TRY(read_columns(r, first, (size_t)(strrchr(first, '.') - first), &names));
    if (which == GROUP) {
        FR_TRY(needs_engine(r, r->rules->engine == FR_MERGE_PARTIAL_UPDATE, "partial-update"));
        return read_group(r, &names);
    }
    FR_TRY(needs_engine(r, aggregates(r), "aggregation"));
    FR_EACH (name, names) {
        fr_column_rule *rule = rule_of(r, *name);
        if (which == FUNCTION) FR_TRY(read_function(r, &rule->function));
        if (which == IGNORE_RETRACT) FR_TRY(read_switch(r, &rule->ignores_retractions));
        if (which == DISTINCT) FR_TRY(read_switch(r, &rule->is_distinct));
        if (which == DELIMITER) rule->delimiter = r->option->value;
    }
    return FR_OK;
}

static fr_code read_option(reader *r) {
    const char *key = r->option->key, *value = r->option->value;
    fr_merge_rules *rules = r->rules;
    if (r->table->primary_key.count == 0)
        return fr_fail(r->err, FR_E_INVALID, "Give the table one.", "'%s' needs a primary key",
                       key);
    if (INDEX_IN(ignoring, key) >= 0) return read_switch(r, &rules->ignores_deletes);
    if (INDEX_IN(removing, key) >= 0) {
        FR_TRY(needs_engine(r, fr_text_starts(key, engines[rules->engine]),
                            fr_arena_copy(r->arena, key, strcspn(key, "."))));
        return read_switch(r, &rules->removes_on_delete);
    }
    if (fr_text_equal(key, SEQUENCE)) {
        FR_TRY(needs_engine(r, rules->engine != FR_MERGE_FIRST_ROW, "deduplicate"));
        return read_columns(r, value, strlen(value), &rules->sequence);
    }
    if (fr_text_equal(key, DEFAULT_FUNCTION)) {
        FR_TRY(needs_engine(r, aggregates(r), "aggregation"));
        return read_function(r, &r->usual);
    }
    return field_option(key) >= 0 ? read_field_option(r, field_option(key)) : FR_OK;
}

static bool is_number(const char *type) {
    return !fr_type_is_nested(type) &&
           (fr_text_starts(type, "DECIMAL") || fr_text_equal(type, "DOUBLE") ||
            fr_text_equal(type, "FLOAT") || (strstr(type, "INT") && !strstr(type, "INTERVAL")));
}

static bool fits(const fr_merge_function *function, const char *type) {
    bool is_list = type[strlen(type) - 1] == ']';
    switch (function->takes) {
    case FR_MERGES_NUMBER: return is_number(type);
    case FR_MERGES_BOOLEAN: return fr_text_equal(type, "BOOLEAN");
    case FR_MERGES_TEXT: return fr_text_equal(type, "VARCHAR");
    case FR_MERGES_LIST: return is_list;
    case FR_MERGES_MAP: return fr_text_starts(type, "MAP") && !is_list;
    default: return true;
    }
}

static bool has_name(const fr_strings *names, const char *name) {
    FR_EACH (each, *names)
        if (*each == name) return true;
    return false;
}

static fr_code settle_column(const reader *r, const fr_column *column, fr_column_rule *rule) {
    fr_merge_engine engine = r->rules->engine;
    if (column->computed_sql || fr_is_key_column(r->table, column->name)) return FR_OK;
    bool orders_group = has_name(&rule->sequence, column->name);
    bool orders = orders_group || has_name(&r->rules->sequence, column->name);
    if (orders && rule->function)
        return fr_fail(r->err, FR_E_INVALID, "Leave its function out.",
                       "%s orders the rows, so it cannot be aggregated", column->name);
    if (!rule->function && !orders) rule->function = r->usual;
    rule->is_chosen = rule->function != NULL;
    if (!rule->function)
        rule->function = &functions[engine == FR_MERGE_FIRST_ROW ? FIRST_VALUE
                                    : engine == FR_MERGE_DEDUPLICATE || rule->sequence.count > 0
                                        ? LAST_VALUE
                                        : LAST_NON_NULL_VALUE];
    if (rule->is_distinct && rule->function->takes != FR_MERGES_LIST)
        return fr_fail(r->err, FR_E_UNSUPPORTED, "Use it with 'collect'.",
                       "'distinct' is not supported for the function '%s' of %s",
                       rule->function->name, column->name);
    if (fits(rule->function, column->type)) return FR_OK;
    return fr_fail(r->err, FR_E_INVALID, "Give it another function.",
                   "'%s' cannot merge %s, which is %s", rule->function->name, column->name,
                   column->type);
}

fr_code fr_merge_rules_read(const fr_object *table, fr_arena *arena, fr_merge_rules *out,
                            const char **option, fr_error *err) {
    const char *unused = NULL, *name = fr_settings_get(&table->options, ENGINE);
    if (!option) option = &unused;
    *option = ENGINE;
    int engine = name ? INDEX_IN(engines, name) : FR_MERGE_DEDUPLICATE;
    if (engine < 0)
        return fr_fail(err, FR_E_INVALID,
                       "Give 'deduplicate', 'partial-update', 'aggregation' or 'first-row'.",
                       "there is no merge engine '%s'", name);
    *out = (fr_merge_rules){
        .engine = (fr_merge_engine)engine,
        .removes_on_delete = engine == FR_MERGE_DEDUPLICATE,
        .columns = fr_arena_alloc(arena, table->columns.count, sizeof(fr_column_rule))};
    reader r = {table, arena, out, .err = err};
    FR_EACH (each, table->options) {
        r.option = each;
        *option = each->key;
        if (fr_is_merge_option(each->key)) FR_TRY(read_option(&r));
    }
    *option = ENGINE;
    for (size_t i = 0; i < table->columns.count; i++)
        FR_TRY(settle_column(&r, &table->columns.items[i], &out->columns[i]));
    return FR_OK;
}

bool fr_merge_refuses_retractions(const fr_merge_rules *rules, const fr_column_rule *column) {
    bool sees_them = rules->engine == FR_MERGE_AGGREGATION || column->sequence.count > 0;
    return sees_them && column->function && !column->function->retracts &&
           !column->ignores_retractions && !rules->ignores_deletes;
}
