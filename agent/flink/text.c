/* Names, strings and types as Flink writes them. */
#include "binder/typing.h"
#include "flink/printer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_STEM = 40 };

const char *fr_flink_refuse(fr_flink_printer *p, const char *hint, const char *what, ...) {
    char text[sizeof p->err->message];
    va_list arguments;
    va_start(arguments, what);
    vsnprintf(text, sizeof text, what, arguments);
    va_end(arguments);
    if (!p->refused)
        fr_error_set(p->err, FR_E_UNSUPPORTED, p->pos, hint, "%s cannot run on Flink", text);
    p->refused = true;
    return "NULL";
}

const char *fr_flink_name(fr_arena *arena, const char *name) {
    return fr_arena_printf(arena, "`%s`", fr_template_fill(arena, name, '`', "``"));
}

const char *fr_flink_plain_string(fr_arena *arena, const char *text) {
    return fr_arena_printf(arena, "'%s'", fr_template_fill(arena, text, '\'', "''"));
}

/* The SQL client reads by lines, and whatever fills in secrets looks for `${`. */
static bool needs_escape(const char *at) {
    return iscntrl((unsigned char)*at) || fr_text_starts(at, "${");
}

const char *fr_flink_string(fr_arena *arena, const char *text) {
    const char *at = text;
    while (*at && !needs_escape(at)) at++;
    if (!*at) return fr_flink_plain_string(arena, text);
    fr_sql escaped = fr_sql_start(arena);
    for (at = text; *at; at++)
        FR_SQL(&escaped, "%V",
               needs_escape(at) || *at == '\\' ? fr_arena_printf(arena, "\\%04X", *at)
                                               : (char[]){*at, '\0'});
    return fr_arena_printf(arena, "U&%s", fr_flink_plain_string(arena, fr_sql_str(&escaped)));
}

const char *fr_flink_join(fr_arena *arena, const fr_strings *parts, const char *between) {
    fr_sql text = fr_sql_start(arena);
    FR_EACH (part, *parts) FR_SQL(&text, "%V%V", part == parts->items ? "" : between, *part);
    return fr_sql_str(&text);
}

/* Its number makes it unique, and no keyword. */
const char *fr_flink_column(const fr_flink_printer *p, const fr_col *col) {
    if (p->names_plainly) return fr_flink_name(p->arena, col->name);
    int size = 0;
    const char *name = col->name && isalpha((unsigned char)*col->name) ? col->name : "value";
    while (size < LONGEST_STEM && (isalnum((unsigned char)name[size]) || name[size] == '_')) size++;
    return FR_TEXT(p, "%.*s_%d", size, name, col->id);
}

static const char *type_of_members(fr_arena *arena, const char *type) {
    bool is_map = fr_text_starts(type, "MAP(");
    fr_fields members = fr_type_members(arena, type);
    fr_strings parts = {0};
    FR_EACH (member, members) {
        const char *its = fr_flink_find_type(arena, member->type + strspn(member->type, " "));
        if (!its) return NULL;
        FR_PUSH(arena, parts,
                is_map ? its
                       : fr_arena_printf(arena, "%s %s", fr_flink_name(arena, member->name), its));
    }
    return fr_arena_printf(arena, "%s<%s>", is_map ? "MAP" : "ROW",
                           fr_flink_join(arena, &parts, ", "));
}

const char *fr_flink_find_type(fr_arena *arena, const char *type) {
    static const struct {
        const char *ours, *theirs;
    } types[] = {
        {"BOOLEAN", "BOOLEAN"},
        {"TINYINT", "TINYINT"},
        {"SMALLINT", "SMALLINT"},
        {"INTEGER", "INT"},
        {"BIGINT", "BIGINT"},
        {"HUGEINT", "DECIMAL(38, 0)"},
        {"FLOAT", "FLOAT"},
        {"DOUBLE", "DOUBLE"},
        {"VARCHAR", "STRING"},
        {"BLOB", "BYTES"},
        {"DATE", "DATE"},
        {"TIMESTAMP", "TIMESTAMP(6)"},
        {"TIMESTAMP WITH TIME ZONE", "TIMESTAMP_LTZ(6)"},
        {"\"NULL\"", "INT"},
    };
    for (size_t i = 0; i < FR_COUNT(types); i++)
        if (fr_text_equal(type, types[i].ours)) return types[i].theirs;
    const char *element = fr_type_element(arena, type);
    if (element) {
        element = fr_flink_find_type(arena, element);
        return element ? fr_arena_printf(arena, "ARRAY<%s>", element) : NULL;
    }
    if (fr_text_starts(type, "DECIMAL(")) return fr_template_fill(arena, type, ',', ", ");
    bool has_members = fr_text_starts(type, "STRUCT(") || fr_text_starts(type, "MAP(");
    return has_members ? type_of_members(arena, type) : NULL;
}

const char *fr_flink_type(fr_flink_printer *p, const char *type) {
    const char *found = fr_flink_find_type(p->arena, type);
    return found ? found : fr_flink_refuse(p, FR_KEEP_IT_HERE, "a value of type %s", type);
}

bool fr_flink_is(const char *type, const char *classes) {
    return !fr_text_equal(type, "\"NULL\"") && fr_type_is(type, classes);
}
