/* The only file that knows the shape of DuckDB's json_serialize_sql. */
#include "binder/syntax.h"

#include "core/text.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

typedef struct tree_reader {
    fr_arena *arena;
    size_t nodes_read;
    const char *refused; /* the first node that may not run */
    int32_t refused_pos;
} tree_reader;

#define EACH_JSON(item, object, key)                                                               \
    for (json_t *list_ = json_object_get(object, key), *(item) = NULL, **once_ = &list_; once_;    \
         once_ = NULL)                                                                             \
        for (size_t i_ = 0; ((item) = json_array_get(list_, i_)); i_++)

static fr_expr *read_expr(tree_reader *r, json_t *node);
static fr_query *read_query(tree_reader *r, json_t *node);

static json_t *child(json_t *node, const char *key) {
    json_t *value = json_object_get(node, key);
    return json_is_null(value) ? NULL : value;
}

static const char *word(json_t *node, const char *key) {
    const char *text = json_string_value(json_object_get(node, key));
    return text ? text : "";
}

static bool is(json_t *node, const char *key, const char *value) {
    return strcmp(word(node, key), value) == 0;
}

static bool flag(json_t *node, const char *key) {
    return json_is_true(json_object_get(node, key));
}

/* NULL if it is empty. */
static const char *copy_word(tree_reader *r, json_t *node, const char *key) {
    return *word(node, key) ? fr_arena_strdup(r->arena, word(node, key)) : NULL;
}

static fr_strings read_names(tree_reader *r, json_t *node, const char *key) {
    fr_strings names = {0};
    EACH_JSON (name, node, key)
        FR_PUSH(r->arena, names, fr_arena_strdup(r->arena, json_string_value(name)));
    return names;
}

static fr_strings read_path(tree_reader *r, json_t *node) {
    return read_names(r, child(node, "qualified_name"), "path");
}

static void read_place(tree_reader *r, json_t *node, int32_t *pos, int32_t *end) {
    r->nodes_read++;
    double start = json_number_value(child(node, "query_location"));
    *pos = *end = start < INT32_MAX ? (int32_t)start : -1;
    if (*pos >= 0) *end += (int32_t)json_number_value(child(node, "query_location_length"));
}

static void refuse(tree_reader *r, const char *what, int32_t pos) {
    if (r->refused) return;
    r->refused = fr_arena_strdup(r->arena, what);
    r->refused_pos = pos;
}

static void add_expr(tree_reader *r, fr_exprs *list, json_t *node) {
    if (node) FR_PUSH(r->arena, *list, read_expr(r, node));
}

static void add_exprs(tree_reader *r, fr_exprs *list, json_t *node, const char *key) {
    EACH_JSON (item, node, key) add_expr(r, list, item);
}

static fr_sort_keys read_order(tree_reader *r, json_t *node, const char *key) {
    fr_sort_keys keys = {0};
    EACH_JSON (item, node, key)
        FR_PUSH(r->arena, keys,
                {read_expr(r, child(item, "expression")), is(item, "type", "DESCENDING"),
                 strstr(word(item, "null_order"), "FIRST") != NULL});
    return keys;
}

static void mark_other(fr_syntax *syntax, const char *construct) {
    syntax->form = FR_FORM_OTHER;
    syntax->expr.text = construct;
}

static void read_constant(tree_reader *r, json_t *literal, fr_syntax *syntax) {
    const char *text = word(literal, "text");
    fr_sql sql = fr_sql_start(r->arena);
    if (is(literal, "kind", "STRING"))
        FR_SQL(&sql, "%L", text);
    else if (is(literal, "kind", "HEX") || is(literal, "kind", "BIT"))
        FR_SQL(&sql, "%V%L", is(literal, "kind", "HEX") ? "x" : "b", text);
    else if (is(literal, "kind", "NULL_LITERAL"))
        FR_SQL(&sql, "NULL");
    else if (is(literal, "kind", "INTEGER") || is(literal, "kind", "NUMERIC") ||
             is(literal, "kind", "BOOLEAN"))
        FR_SQL(&sql, "%V", text);
    else
        refuse(r, "this kind of constant", syntax->expr.pos);
    syntax->expr.kind = FR_EXPR_CONSTANT;
    syntax->expr.text = fr_sql_str(&sql);
    if (is(literal, "kind", "INTEGER") && !fr_parse_int(text, &syntax->number)) syntax->number = -1;
}

static void print_type(tree_reader *r, json_t *node, fr_syntax *cast, fr_sql *sql) {
    if (!is(node, "class", "TYPE")) {
        const fr_expr *argument = read_expr(r, node);
        if (argument && argument->kind == FR_EXPR_CONSTANT)
            FR_SQL(sql, "%V", argument->text);
        else
            refuse(r, "an expression inside a type", cast->expr.pos);
        return;
    }
    r->nodes_read++;
    const char *name = word(node, "type_name");
    json_t *parts = child(node, "children");
    size_t count = json_array_size(parts);
    if (count > 0 && (fr_name_equal(name, "list") || fr_name_equal(name, "array"))) {
        print_type(r, json_array_get(parts, 0), cast, sql);
        FR_SQL(sql, "[");
        if (count > 1) print_type(r, json_array_get(parts, 1), cast, sql);
        FR_SQL(sql, "]");
        return;
    }
    bool bare = !fr_name_equal(name, "null");
    for (const char *c = name; *c; c++) bare = bare && (isalnum((unsigned char)*c) || *c == '_');
    if (bare || fr_name_equal(name, "TIMESTAMP WITH TIME ZONE"))
        FR_SQL(sql, "%V", name);
    else
        FR_SQL(sql, "%I", name);
    for (size_t i = 0; i < count; i++) {
        json_t *part = json_array_get(parts, i);
        FR_SQL(sql, "%V", i ? ", " : "(");
        if (*word(part, "alias") && !is(part, "class", "TYPE")) mark_other(cast, "COLLATE");
        if (*word(part, "alias")) FR_SQL(sql, "%I ", word(part, "alias"));
        print_type(r, part, cast, sql);
    }
    if (count > 0) FR_SQL(sql, ")");
}

static void read_cast(tree_reader *r, json_t *node, fr_syntax *syntax) {
    fr_sql type = fr_sql_start(r->arena);
    print_type(r, child(node, "type_expr"), syntax, &type);
    syntax->expr.kind = FR_EXPR_CAST;
    syntax->expr.is_try = flag(node, "try_cast");
    if (syntax->form == FR_FORM_PLAIN) syntax->expr.text = fr_sql_str(&type);
    add_expr(r, &syntax->expr.args, child(node, "child"));
}

static void read_call(tree_reader *r, json_t *node, fr_syntax *syntax) {
    fr_expr *call = &syntax->expr;
    syntax->form = FR_FORM_CALL;
    syntax->path = read_path(r, node);
    if (syntax->path.count == 0) FR_PUSH(r->arena, syntax->path, "");
    char *name = fr_arena_strdup(r->arena, fr_path_last(&syntax->path));
    for (char *c = name; *c; c++) *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
    call->text = name;
    bool named = false;
    EACH_JSON (argument, node, "arguments") {
        add_expr(r, &call->args, child(argument, "expression"));
        FR_PUSH(r->arena, call->arg_names, copy_word(r, argument, "name"));
        named = named || *word(argument, "name");
    }
    if (!named) call->arg_names = (fr_strings){0};
    call->distinct = flag(node, "distinct");
    call->filter = read_expr(r, child(node, "filter"));
    call->order = read_order(r, child(node, "order_bys"), "orders");
    if (flag(node, "export_state")) refuse(r, "EXPORT_STATE", call->pos);
}

static fr_bound_kind read_bound(const char *name, fr_frame *frame) {
    if (strstr(name, "_ROWS")) frame->unit = FR_FRAME_ROWS;
    if (strstr(name, "_GROUPS")) frame->unit = FR_FRAME_GROUPS;
    if (fr_text_starts(name, "UNBOUNDED")) return FR_BOUND_UNBOUNDED;
    if (fr_text_starts(name, "CURRENT_ROW")) return FR_BOUND_CURRENT_ROW;
    return strstr(name, "PRECEDING") ? FR_BOUND_PRECEDING : FR_BOUND_FOLLOWING;
}

static void read_window(tree_reader *r, json_t *node, fr_syntax *syntax) {
    read_call(r, node, syntax);
    fr_window *window = FR_ARENA_NEW(r->arena, fr_window);
    syntax->expr.kind = FR_EXPR_WINDOW;
    syntax->expr.window = window;
    syntax->expr.filter = read_expr(r, child(node, "filter_expr"));
    syntax->expr.order = read_order(r, node, "arg_orders");
    add_exprs(r, &window->partition, node, "partitions");
    window->order = read_order(r, node, "orders");
    window->frame.start = read_bound(word(node, "start"), &window->frame);
    window->frame.end = read_bound(word(node, "end"), &window->frame);
    window->start_offset = read_expr(r, child(node, "start_expr"));
    window->end_offset = read_expr(r, child(node, "end_expr"));
    window->frame.ignore_nulls = flag(node, "ignore_nulls");
    if (is(node, "exclude_clause", "CURRENT_ROW")) window->frame.exclude = "CURRENT ROW";
    if (is(node, "exclude_clause", "GROUP")) window->frame.exclude = "GROUP";
    if (is(node, "exclude_clause", "TIES")) window->frame.exclude = "TIES";
}

static const struct operator_form {
    const char *name;
    fr_expr_kind kind;
    const char *text;
} operators[] = {
    {"COMPARE_EQUAL", FR_EXPR_COMPARE, "="},
    {"COMPARE_NOTEQUAL", FR_EXPR_COMPARE, "<>"},
    {"COMPARE_LESSTHAN", FR_EXPR_COMPARE, "<"},
    {"COMPARE_LESSTHANOREQUALTO", FR_EXPR_COMPARE, "<="},
    {"COMPARE_GREATERTHAN", FR_EXPR_COMPARE, ">"},
    {"COMPARE_GREATERTHANOREQUALTO", FR_EXPR_COMPARE, ">="},
    {"COMPARE_DISTINCT_FROM", FR_EXPR_COMPARE, "IS DISTINCT FROM"},
    {"COMPARE_NOT_DISTINCT_FROM", FR_EXPR_COMPARE, "IS NOT DISTINCT FROM"},
    {"COMPARE_BETWEEN", FR_EXPR_BETWEEN},
    {"COMPARE_IN", FR_EXPR_IN},
    {"CONJUNCTION_AND", FR_EXPR_AND},
    {"CONJUNCTION_OR", FR_EXPR_OR},
    {"OPERATOR_NOT", FR_EXPR_NOT},
    {"OPERATOR_IS_NULL", FR_EXPR_IS_NULL},
    {"OPERATOR_IS_NOT_NULL", FR_EXPR_IS_NOT_NULL},
    {"OPERATOR_COALESCE", FR_EXPR_CALL, "coalesce"},
    {"OPERATOR_TRY", FR_EXPR_CALL, "try"},
    {"ARRAY_CONSTRUCTOR", FR_EXPR_CALL, "list_value"},
    {"ARRAY_EXTRACT", FR_EXPR_INDEX},
    {"ARRAY_SLICE", FR_EXPR_INDEX},
    {"STRUCT_EXTRACT", FR_EXPR_FIELD},
    {"GROUPING_FUNCTION", FR_EXPR_GROUPING},
    {"CASE_EXPR", FR_EXPR_CASE},
};

static const struct operator_form *find_operator(const char *name) {
    for (size_t i = 0; i < FR_COUNT(operators); i++)
        if (strcmp(operators[i].name, name) == 0) return &operators[i];
    return NULL;
}

static void read_operator(tree_reader *r, json_t *node, fr_syntax *syntax) {
    static const char *const operands[] = {"left",  "right", "input",    "lower",
                                           "upper", "child", "else_expr"};
    fr_expr *expr = &syntax->expr;
    add_exprs(r, &expr->args, node, "children");
    EACH_JSON (check, node, "case_checks") {
        add_expr(r, &expr->args, child(check, "when_expr"));
        add_expr(r, &expr->args, child(check, "then_expr"));
    }
    for (size_t i = 0; i < FR_COUNT(operands); i++)
        add_expr(r, &expr->args, child(node, operands[i]));
    const struct operator_form *form = find_operator(word(node, "type"));
    if (form) {
        expr->kind = form->kind;
        expr->text = form->text;
    } else if (is(node, "type", "COLLATE") || is(node, "type", "OPERATOR_UNPACK")) {
        mark_other(syntax, is(node, "type", "COLLATE") ? "COLLATE" : "COLUMNS(...)");
    } else {
        refuse(r, is(node, "class", "DEFAULT") ? "DEFAULT" : word(node, "type"), expr->pos);
    }
    if (expr->kind == FR_EXPR_FIELD && expr->args.count == 2) {
        json_t *name = json_array_get(child(node, "children"), --expr->args.count);
        expr->text = copy_word(r, child(name, "literal"), "text");
        if (!expr->text) refuse(r, "this kind of field", expr->pos);
    }
}

static void read_subquery(tree_reader *r, json_t *node, fr_syntax *syntax) {
    syntax->query = read_query(r, child(child(node, "subquery"), "node"));
    add_expr(r, &syntax->expr.args, child(node, "child"));
    const struct operator_form *comparison = find_operator(word(node, "comparison_type"));
    if (is(node, "subquery_type", "SCALAR")) {
        syntax->expr.kind = FR_EXPR_SCALAR;
    } else if (is(node, "subquery_type", "EXISTS")) {
        syntax->expr.kind = FR_EXPR_EXISTS;
    } else if (is(node, "subquery_type", "ANY") && comparison) {
        syntax->expr.kind = FR_EXPR_ANY;
        syntax->expr.text = comparison->text;
    } else {
        mark_other(syntax, "this kind of subquery");
    }
}

static void read_star(tree_reader *r, json_t *node, fr_syntax *syntax) {
    syntax->form = FR_FORM_STAR;
    if (*word(node, "relation_name"))
        FR_PUSH(r->arena, syntax->path, copy_word(r, node, "relation_name"));
    fr_strings excluded = read_names(r, node, "exclude_list");
    FR_EACH (name, excluded) FR_PUSH(r->arena, syntax->star_edits, {.column = *name});
    EACH_JSON (item, node, "qualified_exclude_list")
        FR_PUSH(r->arena, syntax->star_edits,
                {copy_word(r, item, "table"), copy_word(r, item, "column")});
    EACH_JSON (item, node, "rename_list")
        FR_PUSH(r->arena, syntax->star_edits,
                {copy_word(r, child(item, "key"), "table"),
                 copy_word(r, child(item, "key"), "column"), copy_word(r, item, "value")});
    EACH_JSON (item, node, "replace_list") {
        add_expr(r, &syntax->expr.args, child(item, "value"));
        FR_PUSH(r->arena, syntax->expr.arg_names, copy_word(r, item, "key"));
    }
    add_expr(r, &syntax->expr.args, child(node, "expr"));
    if (child(node, "expr")) mark_other(syntax, "COLUMNS(...)");
}

static void read_lambda(tree_reader *r, json_t *node, fr_syntax *syntax) {
    fr_expr *left = read_expr(r, child(node, "lhs"));
    bool arrow = is(node, "syntax_type", "SINGLE_ARROW");
    syntax->form = arrow ? FR_FORM_ARROW : FR_FORM_PLAIN;
    syntax->expr.kind = FR_EXPR_LAMBDA;
    if (!left) return refuse(r, "this kind of lambda", syntax->expr.pos);
    bool several = fr_syntax_of(left)->form == FR_FORM_CALL && strcmp(left->text, "row") == 0;
    fr_exprs names = several ? left->args : (fr_exprs){&left, 1};
    FR_EACH (name, names) {
        const fr_syntax *parameter = fr_syntax_of(*name);
        if (parameter->form == FR_FORM_NAME && parameter->path.count == 1)
            FR_PUSH(r->arena, syntax->path, parameter->path.items[0]);
        else if (!arrow)
            refuse(r, "this kind of lambda", syntax->expr.pos);
    }
    if (arrow) FR_PUSH(r->arena, syntax->expr.args, left);
    add_expr(r, &syntax->expr.args, child(node, "expr"));
}

static fr_expr *read_expr(tree_reader *r, json_t *node) {
    if (!node) return NULL;
    fr_syntax *syntax = FR_ARENA_NEW(r->arena, fr_syntax);
    read_place(r, node, &syntax->expr.pos, &syntax->end);
    syntax->expr.kind = FR_EXPR_CALL;
    syntax->alias = copy_word(r, node, "alias");
    syntax->number = -1;
    if (is(node, "class", "COLUMN_REF")) {
        syntax->form = FR_FORM_NAME;
        syntax->path = read_names(r, node, "column_names");
    } else if (is(node, "class", "POSITIONAL_REFERENCE")) {
        syntax->form = FR_FORM_POSITION;
        syntax->number = (int64_t)FR_MIN(json_number_value(child(node, "index")), 1e9);
    } else if (is(node, "class", "CONSTANT")) {
        read_constant(r, child(node, "literal"), syntax);
    } else if (is(node, "class", "FUNCTION")) {
        read_call(r, node, syntax);
    } else if (is(node, "class", "WINDOW")) {
        read_window(r, node, syntax);
    } else if (is(node, "class", "CAST")) {
        read_cast(r, node, syntax);
    } else if (is(node, "class", "SUBQUERY")) {
        read_subquery(r, node, syntax);
    } else if (is(node, "class", "STAR")) {
        read_star(r, node, syntax);
    } else if (is(node, "class", "LAMBDA")) {
        read_lambda(r, node, syntax);
    } else {
        read_operator(r, node, syntax);
    }
    return &syntax->expr;
}

static fr_from *read_from(tree_reader *r, json_t *node);

static void read_join(tree_reader *r, json_t *node, fr_from *from) {
    static const char *const kinds[] = {"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"};
    from->kind = FR_FROM_JOIN;
    from->left = read_from(r, child(node, "left"));
    from->right = read_from(r, child(node, "right"));
    from->condition = read_expr(r, child(node, "condition"));
    from->using = read_names(r, node, "using_columns");
    from->natural = is(node, "ref_type", "NATURAL");
    from->asof = is(node, "ref_type", "ASOF");
    add_expr(r, &from->others, child(node, "ranking_expression"));
    size_t kind = 0;
    while (kind < FR_COUNT(kinds) && !is(node, "join_type", kinds[kind])) kind++;
    if (kind < FR_COUNT(kinds))
        from->join = (fr_join_kind)kind;
    else
        from->construct = fr_arena_printf(r->arena, "a %s join", word(node, "join_type"));
    if (!from->natural && !from->asof && !is(node, "ref_type", "REGULAR") &&
        !is(node, "ref_type", "CROSS"))
        from->construct = fr_arena_printf(r->arena, "a %s join", word(node, "ref_type"));
}

static void read_pivot(tree_reader *r, json_t *node, fr_from *from) {
    from->construct = json_array_size(child(node, "unpivot_names")) ? "UNPIVOT" : "PIVOT";
    from->left = read_from(r, child(node, "source"));
    add_exprs(r, &from->others, node, "aggregates");
    EACH_JSON (pivot, node, "pivots") {
        add_exprs(r, &from->others, pivot, "pivot_expressions");
        json_t *entries = child(pivot, "entries");
        for (size_t i = 0; i < json_array_size(entries); i++)
            add_expr(r, &from->others, child(json_array_get(entries, i), "star_expr"));
    }
}

static fr_from *read_from(tree_reader *r, json_t *node) {
    fr_from *from = FR_ARENA_NEW(r->arena, fr_from);
    read_place(r, node, &from->pos, &from->end);
    from->alias = copy_word(r, node, "alias");
    from->column_aliases = read_names(r, node, "column_name_alias");
    from->kind = FR_FROM_OTHER;
    if (is(node, "type", "EMPTY")) {
        from->kind = FR_FROM_NOTHING;
    } else if (is(node, "type", "BASE_TABLE") && !child(node, "at_clause")) {
        from->kind = FR_FROM_TABLE;
        from->path = read_path(r, node);
    } else if (is(node, "type", "SUBQUERY")) {
        from->kind = FR_FROM_SUBQUERY;
        from->query = read_query(r, child(child(node, "subquery"), "node"));
    } else if (is(node, "type", "JOIN")) {
        read_join(r, node, from);
    } else if (is(node, "type", "TABLE_FUNCTION") &&
               is(child(node, "function"), "class", "FUNCTION")) {
        from->kind = FR_FROM_FUNCTION;
        from->call = read_expr(r, child(node, "function"));
        from->with_ordinality = is(node, "with_ordinality", "WITH_ORDINALITY");
    } else if (is(node, "type", "EXPRESSION_LIST")) {
        from->kind = FR_FROM_VALUES;
        EACH_JSON (row, node, "values") {
            fr_exprs values = {0};
            for (size_t i = 0; i < json_array_size(row); i++)
                add_expr(r, &values, json_array_get(row, i));
            FR_PUSH(r->arena, from->rows, values);
        }
    } else if (is(node, "type", "PIVOT")) {
        read_pivot(r, node, from);
    } else if (is(node, "type", "SHOW_REF") && child(node, "query") && !*word(node, "table_name")) {
        from->construct = is(node, "show_type", "SUMMARY") ? "SUMMARIZE" : "DESCRIBE";
        from->query = read_query(r, child(node, "query"));
    } else {
        refuse(r, is(node, "type", "SHOW_REF") ? "SHOW" : "this kind of table", from->pos);
    }
    from->sampled = child(node, "sample") != NULL;
    if (from->sampled) from->construct = "a sample";
    return from;
}

static void read_modifiers(tree_reader *r, json_t *node, fr_query *query) {
    int stage = 0;
    EACH_JSON (item, node, "modifiers") {
        if (is(item, "type", "DISTINCT_MODIFIER") && stage < 1) {
            stage = 1;
            query->distinct = true;
            add_exprs(r, &query->distinct_on, item, "distinct_on_targets");
        } else if (is(item, "type", "ORDER_MODIFIER") && stage < 2) {
            stage = 2;
            query->order = read_order(r, item, "orders");
        } else if (is(item, "type", "LIMIT_MODIFIER") && stage < 3) {
            stage = 3;
            query->limit = read_expr(r, child(item, "limit"));
            query->offset = read_expr(r, child(item, "offset"));
            if (!is(item, "limit_type", "ROW_COUNT")) query->construct = "LIMIT with a percentage";
        } else {
            query->construct = "ORDER BY or LIMIT after a bracketed query that has its own";
            fr_sort_keys keys = read_order(r, item, "orders");
            FR_EACH (key, keys) FR_PUSH(r->arena, query->others, key->expr);
            add_expr(r, &query->others, child(item, "limit"));
            add_expr(r, &query->others, child(item, "offset"));
        }
    }
}

static void read_select(tree_reader *r, json_t *node, fr_query *query) {
    add_exprs(r, &query->select, node, "select_list");
    query->from = read_from(r, child(node, "from_table"));
    query->where = read_expr(r, child(node, "where_clause"));
    query->having = read_expr(r, child(node, "having"));
    query->qualify = read_expr(r, child(node, "qualify"));
    add_exprs(r, &query->groups, node, "group_expressions");
    EACH_JSON (set, node, "group_sets") {
        fr_indexes indexes = {0};
        for (size_t i = 0; i < json_array_size(set); i++)
            FR_PUSH(r->arena, indexes, (size_t)json_number_value(json_array_get(set, i)));
        FR_PUSH(r->arena, query->group_sets, indexes);
    }
    query->group_by_all = is(node, "aggregate_handling", "FORCE_AGGREGATES");
    query->sampled = child(node, "sample") != NULL;
    if (query->sampled) query->construct = "a sample";
}

static fr_query *read_query(tree_reader *r, json_t *node) {
    fr_query *query = FR_ARENA_NEW(r->arena, fr_query);
    r->nodes_read++;
    EACH_JSON (entry, child(node, "cte_map"), "map") {
        json_t *cte = child(entry, "value");
        FR_PUSH(r->arena, query->ctes,
                {copy_word(r, entry, "key"), read_names(r, cte, "aliases"),
                 read_query(r, child(cte, "query_node"))});
        add_exprs(r, &query->others, cte, "key_targets");
    }
    if (is(node, "type", "SELECT_NODE")) {
        read_select(r, node, query);
    } else if (is(node, "type", "SET_OPERATION_NODE")) {
        query->kind = FR_QUERY_SET;
        EACH_JSON (operand, node, "children")
            FR_PUSH(r->arena, query->operands, read_query(r, operand));
        query->all = flag(node, "setop_all");
        query->by_name = is(node, "setop_type", "UNION_BY_NAME");
        if (is(node, "setop_type", "INTERSECT")) query->set = FR_SET_INTERSECT;
        if (is(node, "setop_type", "EXCEPT")) query->set = FR_SET_EXCEPT;
    } else if (is(node, "type", "RECURSIVE_CTE_NODE")) {
        query->kind = FR_QUERY_RECURSIVE;
        FR_PUSH(r->arena, query->operands, read_query(r, child(node, "left")));
        FR_PUSH(r->arena, query->operands, read_query(r, child(node, "right")));
        query->all = flag(node, "union_all");
        add_exprs(r, &query->others, node, "key_targets");
    } else {
        const char *type = word(node, "type");
        refuse(r, fr_arena_copy(r->arena, type, strcspn(type, "_")), -1);
    }
    if (query->others.count > 0) query->construct = "USING KEY";
    read_modifiers(r, node, query);
    return query;
}

/* Counted without any knowledge of where nodes go, so that one in a new place is noticed. */
static size_t count_nodes(json_t *value) {
    size_t count = json_object_get(value, "query_location") || json_object_get(value, "cte_map");
    const char *key;
    size_t index;
    json_t *part;
    json_object_foreach (value, key, part) count += count_nodes(part);
    json_array_foreach (value, index, part) count += count_nodes(part);
    return count;
}

static fr_code read_tree(json_t *tree, fr_arena *arena, fr_query **out, fr_error *err) {
    if (is(tree, "error_type", "not implemented") && strstr(word(tree, "error_message"), "SELECT"))
        return fr_fail_at(err, FR_E_UNSUPPORTED, 0,
                          "Write a SELECT. A PIVOT must list its values: ON x IN ('a', 'b').",
                          "only a query with fixed columns can go here");
    if (flag(tree, "error")) {
        int64_t pos = -1;
        if (!fr_parse_int(word(tree, "position"), &pos)) pos = -1;
        return fr_fail_at(err, FR_E_SYNTAX, (int32_t)pos,
                          "Check the SQL at and just before this place. A keyword used as a name "
                          "needs quotes.",
                          "%s", word(tree, "error_message"));
    }
    json_t *statements = child(tree, "statements");
    if (json_array_size(statements) != 1)
        return fr_fail_at(err, FR_E_SYNTAX, 0, "Write one SELECT.", "expected a query");
    tree_reader r = {.arena = arena};
    *out = read_query(&r, child(json_array_get(statements, 0), "node"));
    if (r.nodes_read != count_nodes(statements)) refuse(&r, "this construct", -1);
    if (r.refused)
        return fr_fail_at(err, FR_E_DENIED, r.refused_pos,
                          "A query only reads tables. Make each change a statement of its own.",
                          "%s is not allowed in a query", r.refused);
    return FR_OK;
}

fr_code fr_syntax_parse(fr_conn *conn, const char *text, fr_arena *arena, fr_query **out,
                        fr_error *err) {
    fr_arena *scratch = fr_arena_new();
    fr_rows rows;
    json_t *tree = NULL;
    fr_code rc = fr_conn_query(conn, FR_SQL_NEW(scratch, "SELECT json_serialize_sql(%L)", text),
                               scratch, &rows, err);
    if (rc != FR_OK) {
        err->sql_pos = -1;
    } else {
        /* An unknown position is 2^64 - 1, which jansson takes only as a real number. */
        tree = json_loads(fr_rows_text(&rows, 0, 0), JSON_DECODE_INT_AS_REAL, NULL);
        rc = tree ? read_tree(tree, arena, out, err)
                  : fr_fail(err, FR_E_LIMIT, "Break it up with views or CTEs.",
                            "this query nests too deeply");
    }
    json_decref(tree);
    fr_arena_free(scratch);
    return rc;
}
