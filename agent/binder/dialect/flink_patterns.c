/* Flink's LIKE, SIMILAR TO and regular expressions. The engine's are RE2's, so a literal in Java's
 * syntax is respelt, and what RE2 lacks is refused. */
#include "binder/dialect/flink.h"

#include "core/text.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *text;
    bool in_class;
    const char *what;
} lacking[] = {
    {"(?=", false, "a lookahead"},
    {"(?!", false, "a lookahead"},
    {"(?<=", false, "a lookbehind"},
    {"(?<!", false, "a lookbehind"},
    {"(?>", false, "an atomic group"},
    {"*+", false, "a possessive quantifier"},
    {"++", false, "a possessive quantifier"},
    {"?+", false, "a possessive quantifier"},
    {"\\1", false, "a back-reference"},
    {"\\k", false, "a back-reference"},
    {"&&", true, "an intersection of classes"},
    {"[", true, "a class inside a class"},
};

static const char *const posix_classes[] = {"Alpha", "Digit", "Alnum", "Upper", "Lower",
                                            "Punct", "Space", "Blank", "Graph", "XDigit",
                                            "Print", "Cntrl", "ASCII"};

static void add_text(fr_sql *out, const char *text, size_t size, bool in_lower_case) {
    char *copy = fr_arena_copy(out->arena, text, size);
    for (char *c = copy; *c && in_lower_case; c++) *c = (char)tolower((unsigned char)*c);
    FR_SQL(out, "%V", copy);
}

/* `at` is on a backslash. Returns what follows its escape. */
static const char *add_escape(fr_sql *out, const char *at, bool in_class) {
    if (at[1] == 'u' && strspn(at + 2, "0123456789abcdefABCDEF") >= 4) {
        FR_SQL(out, "\\x{%V}", fr_arena_copy(out->arena, at + 2, 4));
        return at + 6;
    }
    for (size_t i = 0; i < FR_COUNT(posix_classes) && (at[1] == 'p' || at[1] == 'P'); i++) {
        const char *name = fr_arena_printf(out->arena, "{%s}", posix_classes[i]);
        if (!fr_text_starts(at + 2, name)) continue;
        FR_SQL(out, "%V[:%V", in_class ? "" : "[", at[1] == 'P' ? "^" : "");
        add_text(out, posix_classes[i], strlen(posix_classes[i]), true);
        FR_SQL(out, ":]%V", in_class ? "" : "]");
        return at + 2 + strlen(name);
    }
    const char *end = at[1] == 'Q' ? strstr(at, "\\E") : at;
    size_t size = end && at[1] ? (size_t)(end - at) + 2 : strlen(at);
    add_text(out, at, size, false);
    return at + size;
}

/* Gives the SQL of the pattern in an operand, and how many groups it has; -1 if it is no literal.
 */
static fr_code respell(fr_rule_call *call, size_t operand, const char **sql, int64_t *groups) {
    const char *at = fr_operand_string(call, operand);
    *groups = at ? 0 : -1;
    *sql = fr_operand_sql(call, operand);
    if (!at) return FR_OK;
    fr_sql out = fr_sql_start(call->arena);
    for (const char *class = NULL; *at;) {
        for (size_t i = 0; i < FR_COUNT(lacking); i++)
            if (lacking[i].in_class == (class != NULL) && fr_text_starts(at, lacking[i].text))
                return fr_fail(call->err, FR_E_UNSUPPORTED,
                               "Patterns run on RE2. Match the surrounding text too, and take a "
                               "group with REGEXP_EXTRACT.",
                               "%s is not supported in a regular expression", lacking[i].what);
        if (*at == '\\') {
            at = add_escape(&out, at, class != NULL);
            continue;
        }
        bool is_named = !class && fr_text_starts(at, "(?<");
        *groups += !class && *at == '(' && (at[1] != '?' || is_named);
        if (*at == '[') class = at + 1 + (at[1] == '^');
        if (*at == ']' && at != class) class = NULL;
        add_text(&out, is_named ? "(?P" : at, is_named ? 3 : 1, false);
        at += is_named ? 2 : 1;
    }
    *sql = fr_sql_str(FR_SQL_NEW(call->arena, "%L", fr_sql_str(&out)));
    return FR_OK;
}

/* $a is the pattern. */
static fr_code prepare_pattern(fr_rule_call *call) {
    return respell(call, 2, &call->values[0], &(int64_t){0});
}

/* $b is the group; one that the pattern lacks gives NULL. */
static fr_code prepare_group(fr_rule_call *call) {
    bool takes_all = strstr(call->name, "_all") != NULL;
    int64_t groups, group = takes_all;
    FR_TRY(respell(call, 2, &call->values[0], &groups));
    bool is_known = call->count < 3 || fr_operand_whole(call, 3, &group);
    call->values[1] =
        is_known ? fr_arena_printf(call->arena, "%lld", (long long)group) : fr_operand_sql(call, 3);
    if (is_known && (group < 0 || (groups >= 0 && group > groups)))
        call->sql = takes_all ? "CAST(NULL AS VARCHAR[])" : "CAST(NULL AS VARCHAR)";
    return FR_OK;
}

/* $a and $b separate the pairs, and a key from its value. */
static fr_code prepare_separators(fr_rule_call *call) {
    call->values[0] = "','";
    call->values[1] = "'='";
    for (size_t i = 2; i <= call->count; i++)
        FR_TRY(respell(call, i, &call->values[i - 2], &(int64_t){0}));
    return FR_OK;
}

static fr_code prepare_like(fr_rule_call *call) {
    const char *pattern = fr_operand_string(call, 2);
    if (pattern && !strchr(pattern, '\\')) call->sql = FR_AS_WRITTEN;
    return FR_OK;
}

static fr_code prepare_similar(fr_rule_call *call) {
    const char *at = fr_operand_string(call, 2), *escape = fr_operand_string(call, 3);
    fr_sql *out = FR_SQL_NEW(call->arena, "(?s)");
    for (bool in_class = false; *at; at++) {
        const char *name_end = in_class && fr_text_starts(at, "[:") ? strstr(at, ":]") : NULL;
        if (escape && *at == *escape && at[1]) {
            FR_SQL(out, "%V", ispunct((unsigned char)*++at) && *at != '_' ? "\\" : "");
            add_text(out, at, 1, false);
        } else if (name_end) {
            add_text(out, at, (size_t)(name_end - at) + 2, true);
            at = name_end + 1;
        } else if (!in_class && strchr("%_$", *at)) {
            FR_SQL(out, "%V", *at == '%' ? ".*" : *at == '_' ? "." : "\\$");
        } else {
            in_class = *at == '[' || (in_class && *at != ']');
            add_text(out, *at == '\\' ? "\\\\" : at, *at == '\\' ? 2 : 1, false);
        }
    }
    call->values[0] = fr_sql_str(FR_SQL_NEW(call->arena, "%L", fr_sql_str(out)));
    return FR_OK;
}

/* The last of equal keys counts, and empty pairs at the end are dropped. */
#define PAIRS                                                                                      \
    "list_transform(list_filter(string_split_regex($1, $a), lambda pair: pair <> ''), lambda "     \
    "pair: map([string_split_regex(pair, $b)[1]], [CASE WHEN regexp_matches(pair, $b) THEN "       \
    "regexp_replace(pair, '(?s)^.*?(?:' || $b || ')', '') END]))"

const fr_rule fr_flink_pattern_rules[] = {
    {"like", FLINK, "any, any", "$1 LIKE $2 ESCAPE '\\'", prepare_like, AT_THE_EDGES},
    {"similar_to", FLINK, "any, literal, literal?", "regexp_full_match($1, $a)", prepare_similar},
    {"similar_to", FLINK, "...", NULL,
     .hint = "Write the pattern in place, or use REGEXP(text, pattern)."},

    {"regexp", PLAIN, "any, any", "regexp_matches($1, $a)", prepare_pattern},
    /* Unlike regexp_extract, this tells no match from an empty one. */
    {"regexp_extract", FLINK, "any, any, any?", "regexp_extract_all($1, $a, $b)[1]", prepare_group},
    {"regexp_extract_all", FLINK, "any, any, any?", "regexp_extract_all($1, $a, $b)",
     prepare_group},
    {"regexp_substr", FLINK, "any, any", "regexp_extract_all($1, $a)[1]", prepare_pattern,
     AT_THE_EDGES},
    {"regexp_count", FLINK, "any, any", AS_INT("len(regexp_extract_all($1, $a))"), prepare_pattern,
     AT_THE_EDGES},
    {"regexp_instr", PLAIN, "any, any",
     AS_INT("CASE WHEN NOT regexp_matches($1, $a) THEN 0 ELSE length(regexp_extract($1, "
            "'^((?s).*?)(?:' || $a || ')', 1)) + 1 END"),
     prepare_pattern},
    /* The replacement stands for itself: it cannot name a group. */
    {"regexp_replace", FLINK, "any, any, any",
     "regexp_replace($1, $a, replace($3, '\\', '\\\\'), 'g')", prepare_pattern},
    {"str_to_map", PLAIN, "any, any?, any?",
     "list_reduce(" PAIRS
     ", lambda pairs, pair: map_concat(pairs, pair), CAST(map() AS MAP(VARCHAR, VARCHAR)))",
     prepare_separators},
    {0},
};
