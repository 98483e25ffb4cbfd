#include "binder/dialect/java_time.h"

#include "core/text.h"

#include <ctype.h>
#include <string.h>

enum { MOST_FORMATS = 16, ANY_WIDTH = 99 };

/* Weeks start on Sunday, and the first is the one that holds 1 January. */
#define SATURDAY "(CAST(# AS DATE) + CAST(6 - dayofweek(#) AS INTEGER))"
#define OFFSET "(strftime(CAST(# AS TIMESTAMPTZ), '%z') || ':00')[1:6]"
#define OFFSET_OR_Z(form) "CASE " OFFSET " WHEN '+00:00' THEN 'Z' ELSE " form " END"

/* The first row for a letter whose `widest` is not less than its count applies. */
static const struct field {
    char letter;
    int widest;
    const char *format; /* strftime's, which strptime reads too; or NULL */
    const char *sql;    /* otherwise, with # for the value; a number is padded to the count */
    bool is_number;
    const char *parse; /* for strptime, if there is no `format` */
} fields[] = {
    {'y', 1, .sql = "year(#)", true, "%Y"},
    {'y', 2, "%y"},
    {'y', 4, "%Y"},
    {'Y', 1, .sql = "year" SATURDAY, true},
    {'Y', 2, .sql = "year" SATURDAY " % 100", true},
    {'Y', 4, .sql = "year" SATURDAY, true},
    {'w', 2, .sql = "(dayofyear" SATURDAY " + 6) // 7", true},
    {'W', 1, .sql = "(day(#) + 12 - dayofweek(#)) // 7", true},
    {'Q', 2, .sql = "quarter(#)", true},
    {'Q', 3, .sql = "'Q' || quarter(#)"},
    {'M', 1, "%-m"},
    {'M', 2, "%m"},
    {'M', 3, "%b"},
    {'M', 4, "%B"},
    {'d', 1, "%-d"},
    {'d', 2, "%d"},
    {'D', 3, .sql = "dayofyear(#)", true, "%j"},
    {'E', 3, "%a"},
    {'E', 4, "%A"},
    {'e', 2, .sql = "dayofweek(#) + 1", true},
    {'u', ANY_WIDTH, .sql = "isodow(#)", true, "%u"},
    {'G', 3, .sql = "CASE era(#) WHEN 1 THEN 'AD' WHEN 0 THEN 'BC' END"},
    {'a', ANY_WIDTH, "%p"},
    {'H', 1, "%-H"},
    {'H', 2, "%H"},
    {'h', 1, "%-I"},
    {'h', 2, "%I"},
    {'k', 2, .sql = "(hour(#) + 23) % 24 + 1", true},
    {'K', 2, .sql = "hour(#) % 12", true},
    {'m', 1, "%-M"},
    {'m', 2, "%M"},
    {'s', 1, "%-S"},
    {'s', 2, "%S"},
    {'Z', 3, .sql = "replace(" OFFSET ", ':', '')", .parse = "%z"},
    {'X', 1, .sql = OFFSET_OR_Z("replace(replace(" OFFSET ", ':00', ''), ':', '')"), .parse = "%z"},
    {'X', 2, .sql = OFFSET_OR_Z("replace(" OFFSET ", ':', '')"), .parse = "%z"},
    {'X', 3, .sql = OFFSET_OR_Z(OFFSET), .parse = "%z"},
    {'x', 3, .sql = OFFSET, .parse = "%z"},
};

/* A run of one letter, a bracket of an optional part, or text that stands for itself. */
typedef struct piece {
    struct field field;
    int width;
    char bracket;
    const char *text;
} piece;
typedef FR_LIST(piece) pieces;

static struct field fraction(fr_arena *arena, int width, fr_java_patterns kind) {
    if (width == 3) return (struct field){'S', width, "%g"};
    if (kind == FR_SIMPLE_DATE_FORMAT)
        return (struct field){'S', width, .sql = "millisecond(#) % 1000", true};
    return (struct field){'S', width, .parse = "%n",
                          .sql = fr_arena_printf(arena, "strftime(#, '%%n')[1:%d]", width)};
}

static fr_code find_field(fr_rule_call *call, fr_java_patterns kind, char letter, piece *out) {
    bool modern = kind == FR_DATE_TIME_FORMATTER;
    char sought = letter;
    if (letter == 'u' && modern) sought = 'y';
    if (letter == 'L') sought = 'M';
    if (letter == 'q') sought = 'Q';
    if (letter == 'S') out->field = fraction(call->arena, out->width, kind);
    for (size_t i = 0; i < FR_COUNT(fields) && !out->field.letter; i++)
        if (fields[i].letter == sought && fields[i].widest >= out->width) out->field = fields[i];
    if (out->field.letter && (letter != 'x' || out->width == 3)) return FR_OK;
    return fr_fail(call->err, FR_E_UNSUPPORTED,
                   "Patterns take y M d H h m s S a E D Q w Y k K Z X. Put other text in quotes, "
                   "as in 'yyyy-MM-dd''T''HH:mm'.",
                   "the pattern letter %c, written %d time%s, is not supported", letter, out->width,
                   out->width == 1 ? "" : "s");
}

/* `at` is on a quote. Returns what follows the quoted text, or NULL if it never ends. */
static const char *read_quoted(const char *at, fr_arena *arena, const char **text) {
    char *out = fr_arena_alloc(arena, strlen(at) + 1, 1);
    *text = at[1] == '\'' ? "'" : out;
    if (at[1] == '\'') return at + 2;
    for (at++; *at; *out++ = *at++)
        if (*at == '\'' && *++at != '\'') return at;
    return NULL;
}

static fr_code read_pattern(fr_rule_call *call, size_t operand, fr_java_patterns kind,
                            pieces *out) {
    const char *at = fr_operand_string(call, operand);
    if (!at)
        return fr_fail(call->err, FR_E_UNSUPPORTED,
                       "Write it in place, and choose between patterns with CASE.",
                       "the pattern of %s must be a string literal", call->name);
    while (*at) {
        piece next = {0};
        if (*at == '\'') {
            at = read_quoted(at, call->arena, &next.text);
            if (!at)
                return fr_fail(call->err, FR_E_INVALID, "Add the closing quote.",
                               "a quote in this date pattern is never closed");
        } else if (kind == FR_DATE_TIME_FORMATTER && strchr("[]", *at)) {
            next.bracket = *at++;
        } else if (isalpha((unsigned char)*at) && (unsigned char)*at < 0x80) {
            while (at[next.width] == *at) next.width++;
            FR_TRY(find_field(call, kind, *at, &next));
            at += next.width;
        } else {
            next.text = fr_arena_copy(call->arena, at++, 1);
        }
        FR_PUSH(call->arena, *out, next);
    }
    return FR_OK;
}

fr_code fr_java_time_format(fr_rule_call *call, size_t pattern_operand, fr_java_patterns kind,
                            const char *value) {
    fr_arena *arena = call->arena;
    pieces all = {0};
    FR_TRY(read_pattern(call, pattern_operand, kind, &all));
    FR_PUSH(arena, all, {.field.sql = ""}); /* ends the last format */
    fr_sql sql = fr_sql_start(arena);
    const char *format = "";
    FR_EACH (each, all) {
        const struct field *field = &each->field;
        if (field->format || each->text)
            format = fr_arena_printf(arena, "%s%s", format,
                                     each->text ? fr_template_fill(arena, each->text, '%', "%%")
                                                : field->format);
        if (!field->sql) continue;
        if (*format)
            FR_SQL(&sql, "%Vstrftime(%V, %V)", sql.size ? " || " : "", value,
                   fr_template_verbatim(arena, fr_sql_str(FR_SQL_NEW(arena, "%L", format))));
        format = "";
        if (!*field->sql) break;
        const char *part = fr_template_fill(arena, field->sql, '#', value);
        FR_SQL(&sql, "%V", sql.size ? " || " : "");
        if (field->is_number)
            FR_SQL(&sql, "printf('%%0%dd', %V)", each->width, part);
        else
            FR_SQL(&sql, "(%V)", part);
    }
    if (sql.size == 0) FR_SQL(&sql, "left(CAST(%V AS VARCHAR), 0)", value);
    call->sql = fr_sql_str(&sql);
    call->type = "VARCHAR";
    return FR_OK;
}

/* The format without those optional parts whose bits are set in `omitted`. */
static fr_code parse_format(fr_rule_call *call, const pieces *all, unsigned omitted,
                            const char **out) {
    unsigned parts = 0, depth = 0, skipping_at = 0;
    *out = "";
    FR_EACH (each, *all) {
        if (each->bracket == '[') {
            depth++;
            if ((omitted >> parts++ & 1) && !skipping_at) skipping_at = depth;
        }
        if (each->bracket == ']' && depth-- == skipping_at) skipping_at = 0;
        if (each->bracket || skipping_at) continue;
        const char *format = each->field.format ? each->field.format : each->field.parse;
        if (each->text) format = fr_template_fill(call->arena, each->text, '%', "%%");
        if (!format)
            return fr_fail(call->err, FR_E_UNSUPPORTED,
                           "Read dates with yyyy, MM, dd, HH, mm, ss and SSS.",
                           "text cannot be read with the pattern letter %c, written %d time%s",
                           each->field.letter, each->width, each->width == 1 ? "" : "s");
        *out = fr_arena_printf(call->arena, "%s%s", *out, format);
    }
    return FR_OK;
}

fr_code fr_java_time_parse_formats(fr_rule_call *call, size_t pattern_operand,
                                   fr_java_patterns kind, const char **out) {
    pieces all = {0};
    FR_TRY(read_pattern(call, pattern_operand, kind, &all));
    unsigned formats = 1;
    FR_EACH (each, all)
        if (each->bracket == '[' && (formats *= 2) > MOST_FORMATS)
            return fr_fail(call->err, FR_E_LIMIT, "Use coalesce() over several patterns.",
                           "this date pattern has too many optional parts");
    fr_sql *list = FR_SQL_NEW(call->arena, "[");
    for (unsigned omitted = 0; omitted < formats; omitted++) {
        const char *format;
        FR_TRY(parse_format(call, &all, omitted, &format));
        FR_SQL(list, "%V%L", omitted ? ", " : "", format);
    }
    FR_SQL(list, "]");
    *out = fr_sql_str(list);
    return FR_OK;
}
