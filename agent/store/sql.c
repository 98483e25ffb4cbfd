#include "store/sql.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

fr_sql fr_sql_start(fr_arena *arena) {
    return (fr_sql){.arena = arena};
}

const char *fr_sql_str(const fr_sql *sql) {
    return sql->text ? sql->text : "";
}

static void add(fr_sql *sql, const char *bytes, size_t size) {
    if (!sql->text || sql->capacity - sql->size <= size) {
        sql->capacity = FR_MAX(sql->capacity * 2, sql->size + size + 64);
        char *grown = fr_arena_alloc(sql->arena, sql->capacity, 1);
        if (sql->text) memcpy(grown, sql->text, sql->size);
        sql->text = grown;
    }
    memcpy(sql->text + sql->size, bytes, size);
    sql->size += size;
    sql->held = NULL;
}

static void add_text(fr_sql *sql, const char *text) {
    add(sql, text, strlen(text));
}

static void add_quoted(fr_sql *sql, char quote, const char *text, size_t size) {
    add(sql, &quote, 1);
    for (size_t i = 0; i < size; i++) {
        if (text[i] == quote) add(sql, &quote, 1);
        add(sql, &text[i], 1);
    }
    add(sql, &quote, 1);
}

static void add_integer(fr_sql *sql, int64_t value) {
    char digits[32];
    /* The space keeps "a -%D" from becoming a comment. */
    snprintf(digits, sizeof digits, "%s%" PRId64, value < 0 ? " " : "", value);
    add_text(sql, digits);
}

static void add_literal(fr_sql *sql, const char *text) {
    if (text)
        add_quoted(sql, '\'', text, strlen(text));
    else
        add_text(sql, "NULL");
}

static void add_template(fr_sql *sql, const char *text, va_list arguments) {
    for (const char *mark; (mark = strchr(text, '%')); text = mark + 2) {
        add(sql, text, (size_t)(mark - text));
        switch (mark[1]) {
        case 'I': {
            const char *name = va_arg(arguments, const char *);
            add_quoted(sql, '"', name, strlen(name));
            break;
        }
        case 'L': add_literal(sql, va_arg(arguments, const char *)); break;
        case 'S': add_text(sql, fr_sql_str(va_arg(arguments, const fr_sql *))); break;
        case 'V': add_text(sql, va_arg(arguments, const char *)); break;
        case 'd': add_integer(sql, (int64_t)va_arg(arguments, int)); break;
        case 'D': add_integer(sql, va_arg(arguments, int64_t)); break;
        case 'z': add_integer(sql, (int64_t)(va_arg(arguments, size_t) & INT64_MAX)); break;
        case 'T':
            add_text(sql, "make_timestamptz(");
            add_integer(sql, va_arg(arguments, fr_micros));
            add_text(sql, "::BIGINT)");
            break;
        default: assert(mark[1] == '%'); add_text(sql, "%");
        }
    }
    add_text(sql, text);
}

void fr_sql_template(fr_sql *sql, const char *text, ...) {
    va_list arguments;
    va_start(arguments, text);
    add_template(sql, text, arguments);
    va_end(arguments);
}

fr_sql *fr_sql_new_template(fr_arena *arena, const char *text, ...) {
    fr_sql *sql = FR_ARENA_NEW(arena, fr_sql);
    sql->arena = arena;
    va_list arguments;
    va_start(arguments, text);
    add_template(sql, text, arguments);
    va_end(arguments);
    return sql;
}

void fr_sql_blob(fr_sql *sql, const void *bytes, size_t size) {
    static const char digits[] = "0123456789abcdef";
    add_text(sql, "unhex('");
    for (const unsigned char *byte = bytes; size > 0; size--, byte++)
        add(sql, (char[]){digits[*byte >> 4], digits[*byte & 15]}, 2);
    add_text(sql, "')");
}

void fr_sql_names(fr_sql *sql, const fr_strings *names) {
    for (size_t i = 0; i < names->count; i++) {
        fr_sql_comma(sql, i);
        FR_SQL(sql, "%I", names->items[i]);
    }
}

void fr_sql_comma(fr_sql *sql, size_t index) {
    if (index > 0) add_text(sql, ", ");
}
