#include "binder/lookup.h"

#include "binder/functions.h"
#include "core/text.h"
#include "language/type_name.h"
#include "store/schema_names.h"

const fr_object *fr_lookup_object(const fr_catalog *catalog, fr_object_kind kind,
                                  const char *schema, const fr_strings *path) {
    if (path->count == 2 || path->count == 3) {
        const char *outer = path->count == 3 ? path->items[0] : NULL;
        const char *meant = fr_schema_find(catalog, schema, outer, path->items[path->count - 2]);
        return meant ? fr_catalog_find(catalog, kind, meant, fr_path_last(path)) : NULL;
    }
    if (path->count != 1) return NULL;
    const fr_object *found = schema ? fr_catalog_find(catalog, kind, schema, path->items[0]) : NULL;
    return found ? found : fr_catalog_find(catalog, kind, FR_DEFAULT_SCHEMA, path->items[0]);
}

const char *fr_lookup_nearest(const fr_catalog *catalog, fr_object_kind kind, const char *name,
                              fr_arena *arena) {
    fr_nearest nearest = {.word = name};
    const fr_object *best = NULL;
    FR_EACH (item, catalog->objects) {
        const fr_object *object = *item;
        bool is_table =
            (object->table && object->kind != FR_OBJECT_JOB) || object->kind == FR_OBJECT_VIEW;
        if (kind == FR_OBJECT_TABLE ? !is_table : object->kind != kind) continue;
        if (fr_name_equal(object->name, name)) return fr_object_label(arena, object);
        fr_nearest_offer(&nearest, object->name);
        if (nearest.best == object->name) best = object;
    }
    return best ? fr_object_label(arena, best) : NULL;
}

const char *fr_path_text(fr_arena *arena, const fr_strings *path) {
    const char *text = path->count ? path->items[0] : "";
    for (size_t i = 1; i < path->count; i++)
        text = fr_arena_printf(arena, "%s.%s", text, path->items[i]);
    return text;
}

/* DuckDB's own functions answer in these schemas, whatever columns there are. */
static bool is_engine_schema(const fr_strings *path) {
    const char *last = fr_path_last(path);
    if (path->count == 2 && !fr_name_equal(path->items[0], "system")) return false;
    return path->count <= 2 && (fr_name_equal(last, FR_DEFAULT_SCHEMA) ||
                                fr_name_equal(last, "pg_catalog") || fr_name_equal(last, "system"));
}

fr_callee fr_lookup_callee(const fr_catalog *catalog, const char *schema, const fr_syntax *call) {
    fr_callee callee = {.macro = fr_lookup_object(catalog, FR_OBJECT_MACRO, schema, &call->path)};
    fr_strings prefix = {call->path.items, call->path.count - 1};
    if (!callee.macro && prefix.count > 0 && !is_engine_schema(&prefix)) {
        callee.receiver = prefix;
        callee.macro = fr_lookup_object(catalog, FR_OBJECT_MACRO, schema,
                                        &(fr_strings){call->path.items + prefix.count, 1});
    }
    size_t arguments = call->expr.args.count + (callee.receiver.count > 0);
    callee.definition = callee.macro ? callee.macro->engine_sql
                                     : fr_function_definition(call->expr.text, arguments);
    return callee;
}

static fr_code malformed(const fr_token *at, const char *what, fr_error *err) {
    return fr_fail_at(
        err, FR_E_SYNTAX, at->pos,
        "A macro is written name(a, b := 1) AS expression, or name(a) AS TABLE query.",
        "expected %s", what);
}

static fr_code read_parameter(const fr_token **cursor, fr_arena *arena, fr_macro *macro,
                              fr_error *err) {
    const fr_token *at = *cursor;
    if (!fr_token_is_name(at)) return malformed(at, "a parameter's name", err);
    FR_EACH (other, macro->parameters)
        if (fr_name_equal(other->name, at->text))
            return fr_fail_at(err, FR_E_INVALID, at->pos, "Give each its own name.",
                              "there are two parameters called %s", at->text);
    fr_macro_parameter parameter = {.name = at++->text};
    if (!fr_token_in(at, ", ) := => = DEFAULT")) {
        fr_sql type = fr_sql_start(arena);
        FR_TRY(fr_type_name_read(&at, FR_TYPE_OF_COLUMN, &type, err));
        parameter.type = fr_sql_str(&type);
    }
    if (fr_token_in(at, ":= => = DEFAULT")) {
        parameter.fallback.from = (++at)->pos;
        if (fr_token_in(at, ", )")) return malformed(at, "a default value", err);
        at = fr_token_item_end(at);
        parameter.fallback.to = at[-1].end;
    }
    FR_PUSH(arena, macro->parameters, parameter);
    *cursor = at;
    return FR_OK;
}

fr_code fr_macro_read(const char *text, fr_arena *arena, fr_macro *out, fr_error *err) {
    fr_tokens tokens;
    FR_TRY(fr_lex(text, arena, &tokens, err));
    *out = (fr_macro){.text = text};
    const fr_token *at = tokens.items;
    if (!fr_token_is(at, "(")) return malformed(at, "( and the parameters", err);
    if (!fr_token_is(++at, ")")) FR_TRY(read_parameter(&at, arena, out, err));
    while (fr_token_is(at, ",")) {
        at++;
        FR_TRY(read_parameter(&at, arena, out, err));
    }
    if (!fr_token_is(at, ")")) return malformed(at, "a comma or )", err);
    if (!fr_token_is(++at, "AS")) return malformed(at, "AS", err);
    out->is_table = fr_token_is(++at, "TABLE");
    at += out->is_table;
    if (at->kind == FR_TOKEN_END) return malformed(at, "the macro's body", err);
    out->body = (fr_text_range){at->pos, tokens.items[tokens.count - 2].end};
    return FR_OK;
}

const char *fr_macro_text(const fr_macro *macro, fr_text_range range, fr_arena *arena) {
    return fr_arena_copy(arena, macro->text + range.from, (size_t)(range.to - range.from));
}

int fr_macro_argument(const fr_macro *macro, size_t parameter, const fr_expr *call) {
    for (size_t i = 0; i < call->args.count; i++) {
        const char *name = call->arg_names.count ? call->arg_names.items[i] : NULL;
        if (name ? fr_name_equal(name, macro->parameters.items[parameter].name) : i == parameter)
            return (int)i;
    }
    return -1;
}
