/* Snowflake's functions of strings, where they are not Hive's too. */
#include "binder/dialect/coercion.h"

#include <string.h>

#define SNOWFLAKE FR_DIALECT_SNOWFLAKE
#define FROM_PLACE(text, place) "substr(" text ", coalesce(WHOLE(" place "), 1))"
#define FOUND_FROM "instr(substr(TEXT($2), WHOLE($3)), TEXT($1))"
#define TOKENS(delimiters)                                                                         \
    "list_filter(string_split(translate(TEXT($1), " delimiters ", repeat(left(" delimiters         \
    ", 1), length(" delimiters "))), left(" delimiters ", 1)), lambda token: token <> '')"
#define SPLIT "CASE WHEN $2 = '' THEN [TEXT($1)] ELSE string_split(TEXT($1), $2) END"
#define NUMBERED(parts) "list_transform(" parts ", lambda part, place: {index: place, value: part})"
#define WORD_BREAKS "\\s!?@\"^#$$&~_,.:;+*%/|\\\\\\[\\](){}<>-"

/* $a becomes the engine's options for Snowflake's parameters, which are this operand if it is
 * there, and $b the group that the letter e asks for. */
static fr_code take_parameters(fr_rule_call *call, size_t operand, const char *always) {
    const char *letters = operand <= call->count ? fr_operand_string(call, operand) : "";
    if (!letters || letters[strspn(letters, "cimes")])
        return fr_fail(call->err, FR_E_INVALID, "Write a string of the letters c, i, m, e and s.",
                       "these are not the parameters of a regular expression");
    const char *sensitive = strrchr(letters, 'c'), *insensitive = strrchr(letters, 'i');
    bool ignores_case = insensitive && (!sensitive || sensitive < insensitive);
    call->values[0] = fr_arena_printf(call->arena, "'%s%s%s'", always, ignores_case ? "i" : "c",
                                      strchr(letters, 's') ? "s" : "");
    call->values[1] = strchr(letters, 'e') ? "1" : "0";
    call->values[2] = strchr(letters, 'm') ? "'(?m)' || " : "";
    return fr_coerce(call);
}

static fr_code prepare_like(fr_rule_call *call) {
    return take_parameters(call, 3, "");
}

static fr_code prepare_count(fr_rule_call *call) {
    return take_parameters(call, 4, "");
}

static fr_code prepare_substr(fr_rule_call *call) {
    FR_TRY(take_parameters(call, 5, ""));
    const char *pattern = fr_operand_string(call, 2);
    if (pattern && !strchr(pattern, '(')) call->values[1] = "0";
    if (call->count == 6) call->values[1] = fr_operand_sql(call, 6);
    return FR_OK;
}

static fr_code prepare_replace(fr_rule_call *call) {
    int64_t place = 1, occurrence = 0;
    bool known = (call->count < 4 || fr_operand_whole(call, 4, &place)) &&
                 (call->count < 5 || fr_operand_whole(call, 5, &occurrence));
    if (!known || place != 1 || occurrence < 0 || occurrence > 1)
        return fr_fail(call->err, FR_E_UNSUPPORTED,
                       "Give 1 for the position, and 0 or 1 for the occurrence.",
                       "regexp_replace from another position or of a later match is not supported");
    return take_parameters(call, 6, occurrence == 0 ? "g" : "");
}

const fr_rule fr_snowflake_text_rules[] = {
    {"like", SNOWFLAKE, "json|number, any", "(TEXT($1) LIKE $2)", fr_coerce},
    {"ilike", SNOWFLAKE, "json|number, any", "(TEXT($1) ILIKE $2)", fr_coerce},
    {"similar_to rlike regexp_like", SNOWFLAKE, "any, any, any?",
     "regexp_full_match(TEXT($1), $c $2, $a)", prepare_like},
    {"regexp_count", SNOWFLAKE, "any, any, any?, any",
     "len(regexp_extract_all(" FROM_PLACE("TEXT($1)", "$3") ", $c $2, 0, $a))", prepare_count},
    {"regexp_substr", SNOWFLAKE, "any, any, any?, any, any, any",
     "regexp_extract_all(" FROM_PLACE("TEXT($1)", "$3") ", $c $2, $b, $a)[coalesce(WHOLE($4), 1)]",
     prepare_substr},
    {"regexp_substr_all regexp_extract_all", SNOWFLAKE, "any, any, any?, any, any, any",
     "to_json(regexp_extract_all(" FROM_PLACE("TEXT($1)",
                                              "$3") ", $c $2, $b, $a)[coalesce(WHOLE($4), 1):])",
     prepare_substr},
    {"regexp_replace", SNOWFLAKE, "any, any", "regexp_replace(TEXT($1), $2, '', 'g')", fr_coerce},
    {"regexp_replace", SNOWFLAKE, "any, any, any, any?, any, any",
     "regexp_replace(TEXT($1), $c $2, $3, $a)", prepare_replace},

    {"concat_ws", SNOWFLAKE, "any, any...",
     "CASE WHEN ${1| AND |$_ IS NOT NULL} THEN concat_ws(TEXT($*)) END", fr_coerce},
    {"contains", SNOWFLAKE, "any, any", "contains(TEXT($*))", fr_coerce, .same_value = true},
    {"charindex position", SNOWFLAKE | FR_DIALECT_DEFAULT, "any, any, any",
     "CASE WHEN " FOUND_FROM " = 0 THEN 0 ELSE " FOUND_FROM " + WHOLE($3) - 1 END", fr_coerce},
    {"charindex", FR_EVERY_DIALECT, "any, any", "instr(TEXT($2), TEXT($1))", fr_coerce},
    {"position", SNOWFLAKE, "any, any", "instr(TEXT($2), TEXT($1))", fr_coerce},
    {"trim", SNOWFLAKE, "any, any", "trim(TEXT($*))", fr_coerce, .same_value = true},
    {"ltrim", SNOWFLAKE, "json, any", "ltrim(TEXT($*))", fr_coerce},
    {"rtrim", SNOWFLAKE, "json, any", "rtrim(TEXT($*))", fr_coerce},
    {"translate", FR_VENDORS, "json|number, any, any", "translate(TEXT($*))", fr_coerce},
    {"position", FR_VENDORS, "any IN json", "instr(TEXT($2), TEXT($1))", fr_coerce},
    {"insert", SNOWFLAKE, "any, any, any, any",
     "(left(TEXT($1), WHOLE($2) - 1) || TEXT($4) || substr(TEXT($1), WHOLE($2) + WHOLE($3)))",
     fr_coerce},
    {"initcap", SNOWFLAKE, "any",
     "CASE WHEN $1 IS NOT NULL THEN "
     "coalesce(array_to_string(list_transform(regexp_extract_all(TEXT($1), '[" WORD_BREAKS
     "]|[^" WORD_BREAKS "]+'), lambda word: upper(word[:1]) || lower(word[2:])), ''), '') END",
     fr_coerce},
    {"split", SNOWFLAKE, "any, any", "to_json(" SPLIT ")", fr_coerce},
    {"split_part", SNOWFLAKE, "any, any, any",
     "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL AND WHOLE($3) IS NOT NULL THEN coalesce((" SPLIT
     ")[CASE WHEN WHOLE($3) = 0 THEN 1 ELSE WHOLE($3) END], '') END",
     fr_coerce, .same_value = true},
    {"strtok", FR_EVERY_DIALECT, "any", TOKENS("' '") "[1]", fr_coerce},
    {"strtok", FR_EVERY_DIALECT, "any, any", TOKENS("$2") "[1]", fr_coerce},
    {"strtok", FR_EVERY_DIALECT, "any, any, any", TOKENS("$2") "[WHOLE($3)]", fr_coerce},
    {"strtok_to_array", FR_EVERY_DIALECT, "any", "to_json(" TOKENS("' '") ")", fr_coerce},
    {"strtok_to_array", FR_EVERY_DIALECT, "any, any", "to_json(" TOKENS("$2") ")", fr_coerce},
    {"rows_of_split_to_table", FR_EVERY_DIALECT, "any, any", NUMBERED(SPLIT), fr_coerce},
    {"rows_of_strtok_split_to_table", FR_EVERY_DIALECT, "any", NUMBERED(TOKENS("' '")), fr_coerce},
    {"rows_of_strtok_split_to_table", FR_EVERY_DIALECT, "any, any", NUMBERED(TOKENS("$2")),
     fr_coerce},
    {"editdistance", FR_EVERY_DIALECT, "any, any", "levenshtein(TEXT($*))", fr_coerce},
    {"char chr", SNOWFLAKE, "any", "chr(WHOLE($1))", fr_coerce, .same_value = true},
    {"ascii", SNOWFLAKE, "any", "CAST('0x' || left(hex(TEXT($1)) || '00', 2) AS INTEGER)",
     fr_coerce, .same_value = true},
    {"unicode", SNOWFLAKE, "any", "ascii(TEXT($1))", fr_coerce, .same_value = true},

    {"md5_hex", FR_EVERY_DIALECT, "any", "md5(TEXT($1))", fr_coerce},
    {"sha2 sha2_hex", SNOWFLAKE, "text|json|number", "sha256(TEXT($1))", fr_coerce},
    {"hex_encode", FR_EVERY_DIALECT, "text|binary", "hex($1)"},
    {"hex_decode_string", FR_EVERY_DIALECT, "any", "decode(unhex($1))"},
    {"base64_encode", FR_EVERY_DIALECT, "text", "base64(encode($1))"},
    {"base64_encode", FR_EVERY_DIALECT, "binary", "base64($1)"},
    {"base64_decode_string", FR_EVERY_DIALECT, "any", "decode(from_base64($1))"},
    {"try_base64_decode_string", FR_EVERY_DIALECT, "any", "try(decode(from_base64($1)))"},
    {"uuid_string", FR_EVERY_DIALECT, "", "CAST(uuid() AS VARCHAR)"},

    {"listagg", SNOWFLAKE, "any", "coalesce(string_agg@(TEXT($1), ''), '')", fr_coerce},
    {"listagg", SNOWFLAKE, "any, any", "coalesce(string_agg@(TEXT($1), $2), '')", fr_coerce},
    {0},
};
