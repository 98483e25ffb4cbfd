/* Resolves a select list: its stars, its names, and the structs that UNNEST spreads out. */
#include "binder/resolve.h"
#include "binder/typing.h"
#include "core/text.h"

#include <string.h>

static const char *type_of(fr_resolver *r, fr_expr *expr) {
    fr_resolve_types(r, &(fr_exprs){&expr, 1}, expr->pos);
    return expr->type;
}

static fr_expr *field_of(fr_resolver *r, fr_expr *value, const fr_field *field) {
    fr_expr *expr = fr_expr_new(r->algebra, FR_EXPR_FIELD, field->name, value, NULL);
    expr->type = field->type;
    return expr;
}

/* The columns of `*` or `table.*`, or the fields of `column.*`. */
static fr_bindings star_columns(fr_resolver *r, const fr_scope *scope, const fr_syntax *star) {
    const char *table = star->path.count ? star->path.items[0] : NULL;
    fr_bindings columns = {0};
    FR_EACH (binding, scope->columns) {
        bool shown = table ? binding->table && fr_name_equal(binding->table, table)
                           : !binding->qualified_only;
        if (shown && !binding->synonym) FR_PUSH(r->arena, columns, *binding);
    }
    const fr_binding *whole = table ? fr_find_binding(&scope->columns, NULL, table) : NULL;
    if (columns.count > 0 || !whole) return columns;
    fr_fields fields = fr_type_fields(r->arena, type_of(r, whole->value));
    FR_EACH (field, fields)
        FR_PUSH(r->arena, columns,
                {.name = field->name, .value = field_of(r, whole->value, field)});
    return columns;
}

static bool edit_names(const fr_star_edit *edit, const fr_binding *column) {
    if (!column->name || !fr_name_equal(edit->column, column->name)) return false;
    return !edit->table || (column->table && fr_name_equal(edit->table, column->table));
}

static void add_item(fr_resolver *r, fr_scope *scope, fr_select_items *items, fr_select_item item) {
    FR_PUSH(r->arena, *items, item);
    if (item.aliased) FR_PUSH(r->arena, scope->aliases, {.name = item.name, .value = item.value});
}

static void add_star(fr_resolver *r, const fr_env *env, fr_scope *scope, const fr_syntax *star,
                     fr_select_items *items) {
    int32_t pos = fr_env_pos(env, star->expr.pos);
    fr_bindings columns = star_columns(r, scope, star);
    if (columns.count == 0) fr_give_up(r, pos, "a star over an outer table");
    size_t edits_made = 0;
    FR_EACH (column, columns) {
        fr_select_item item = {.name = column->name, .value = column->value};
        FR_EACH (edit, star->star_edits) {
            if (!edit_names(edit, column)) continue;
            edits_made += edit->table != NULL;
            if (edit->new_name)
                item = (fr_select_item){edit->new_name, true, item.value};
            else
                item.value = NULL;
        }
        for (size_t i = 0; i < star->expr.arg_names.count && item.value; i++) {
            const char *name = star->expr.arg_names.items[i];
            if (!column->name || !fr_name_equal(name, column->name)) continue;
            if (fr_find_binding(&columns, NULL, name) != column && !column->qualified_only)
                fr_give_up(r, pos, "REPLACE of a name that two columns have");
            item = (fr_select_item){name, true, fr_resolve_expr(r, env, star->expr.args.items[i])};
        }
        if (item.value) add_item(r, scope, items, item);
    }
    FR_EACH (edit, star->star_edits) edits_made -= edit->table != NULL;
    if (edits_made != 0) fr_give_up(r, pos, "EXCLUDE or RENAME of one side of a USING column");
}

/* A column keeps its own spelling, whatever case the query used. */
static const char *name_of(const fr_syntax *syntax, const fr_expr *value) {
    if (syntax->alias) return syntax->alias;
    if (syntax->form != FR_FORM_NAME) return NULL;
    const char *written = fr_path_last(&syntax->path);
    if (!value->col) return written;
    const char *own = value->text ? value->text : value->col->name;
    return fr_name_equal(own, written) ? own : written;
}

fr_select_items fr_resolve_select_list(fr_resolver *r, const fr_env *env, fr_scope *scope,
                                       const fr_exprs *list) {
    fr_select_items items = {0};
    FR_EACH (entry, *list) {
        const fr_syntax *syntax = fr_syntax_of(*entry);
        if (syntax->form == FR_FORM_STAR && !syntax->alias) {
            add_star(r, env, scope, syntax, &items);
            continue;
        }
        fr_expr *value = fr_resolve_expr(r, env, *entry);
        add_item(r, scope, &items,
                 (fr_select_item){name_of(syntax, value), syntax->alias != NULL, value});
    }
    return items;
}

int fr_find_select_item(const fr_select_items *items, const fr_expr *key) {
    const fr_syntax *syntax = fr_syntax_of(key);
    if (syntax->number > 0 && (size_t)syntax->number <= items->count)
        return (int)syntax->number - 1;
    if (syntax->form != FR_FORM_NAME || syntax->path.count != 1) return -1;
    int alias = -1, column = -1, columns = 0;
    for (size_t i = 0; i < items->count; i++) {
        const fr_select_item *item = &items->items[i];
        if (!item->name || !fr_name_equal(item->name, syntax->path.items[0])) continue;
        *(item->aliased ? &alias : &column) = (int)i;
        columns += !item->aliased;
    }
    return alias >= 0 || columns != 1 ? alias : column;
}

static void add_fields(fr_resolver *r, fr_select_items *items, fr_select_item item,
                       bool recursive) {
    fr_fields fields = fr_type_fields(r->arena, item.value->type);
    if (fields.count == 0) FR_PUSH(r->arena, *items, item);
    FR_EACH (field, fields) {
        fr_select_item part = {.name = field->name, .value = field_of(r, item.value, field)};
        if (recursive)
            add_fields(r, items, part, true);
        else
            FR_PUSH(r->arena, *items, part);
    }
}

static bool is_recursive(const fr_expr *unnest) {
    return unnest->args.count == 2 && unnest->arg_names.count == 2 && unnest->arg_names.items[1] &&
           fr_name_equal(unnest->arg_names.items[1], "recursive") &&
           fr_text_equal(unnest->args.items[1]->text, "true");
}

/* One UNNEST of all the levels of a list; what is not a list comes back as it is. */
static fr_expr *unnest_levels(fr_resolver *r, fr_expr *value) {
    const char *element = fr_type_element(r->arena, value->type);
    if (!element) return value;
    for (const char *inner; (inner = fr_type_element(r->arena, element)); element = inner)
        value = fr_expr_new(r->algebra, FR_EXPR_CALL, "flatten", value, NULL);
    value = fr_expr_new(r->algebra, FR_EXPR_CALL, "unnest", value, NULL);
    value->type = element;
    return value;
}

bool fr_spread_structs(fr_resolver *r, fr_select_items *items) {
    fr_select_items spread = {0};
    bool any = false;
    FR_EACH (item, *items) {
        fr_expr *call = item->value;
        bool recursive = fr_is_unnest(call) && is_recursive(call);
        fr_select_item whole = *item;
        if (recursive || (fr_is_unnest(call) && call->args.count == 1)) {
            whole.value = call->args.items[0];
            type_of(r, whole.value);
            if (recursive) whole.value = unnest_levels(r, whole.value);
        }
        if (whole.value != call && fr_type_fields(r->arena, whole.value->type).count > 0) {
            any = true;
            add_fields(r, &spread, whole, recursive);
        } else {
            FR_PUSH(r->arena, spread, recursive ? whole : *item);
        }
    }
    *items = spread;
    return any;
}
