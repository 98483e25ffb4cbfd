/* Every table of rules, and an index of their names. */
#include "binder/dialect/translator.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Each table ends in an empty row. Beside it are the dialects that search it first. */
#define EACH_TABLE(TABLE)                                                                          \
    TABLE(fr_flink_arithmetic_rules, FR_DIALECT_FLINK)                                             \
    TABLE(fr_flink_cast_rules, FR_DIALECT_FLINK)                                                   \
    TABLE(fr_flink_text_rules, FR_DIALECT_FLINK)                                                   \
    TABLE(fr_flink_pattern_rules, FR_DIALECT_FLINK)                                                \
    TABLE(fr_flink_time_rules, FR_DIALECT_FLINK)                                                   \
    TABLE(fr_flink_collection_rules, FR_DIALECT_FLINK)                                             \
    TABLE(fr_flink_json_rules, FR_DIALECT_FLINK)                                                   \
    TABLE(fr_flink_aggregate_rules, FR_DIALECT_FLINK)                                              \
    EACH_VENDOR_TABLE(TABLE)

#define EACH_VENDOR_TABLE(TABLE)                                                                   \
    TABLE(fr_snowflake_variant_rules, FR_VENDORS)                                                  \
    TABLE(fr_snowflake_time_rules, FR_VENDORS)                                                     \
    TABLE(fr_snowflake_text_rules, FR_VENDORS)                                                     \
    TABLE(fr_vendor_cast_rules, FR_VENDORS)                                                        \
    TABLE(fr_hive_time_rules, FR_VENDORS)                                                          \
    TABLE(fr_vendor_number_rules, FR_VENDORS)                                                      \
    TABLE(fr_hive_text_rules, FR_VENDORS)                                                          \
    TABLE(fr_hive_collection_rules, FR_VENDORS)

#define DECLARE(rules, family) extern const fr_rule rules[];
EACH_TABLE(DECLARE)

static fr_arena *index_memory; /* lasts as long as the process */
static fr_named_rules by_name;

static int by_name_then_order(const void *first, const void *second) {
    const fr_named_rule *a = first, *b = second;
    int names = strcmp(a->name, b->name);
    return names ? names : (a->order > b->order) - (a->order < b->order);
}

static void add_table(const fr_rule *rule, unsigned family) {
    for (; rule->names; rule++) {
        for (const char *at = rule->names; *at; at += strspn(at, " ")) {
            size_t size = strcspn(at, " ");
            FR_PUSH(index_memory, by_name,
                    {fr_arena_copy(index_memory, at, size), rule, family, by_name.count});
            at += size;
        }
    }
}

static void build_index(void) {
    index_memory = fr_arena_new();
#define ADD(rules, family) add_table(rules, family);
    EACH_TABLE(ADD)
    qsort(by_name.items, by_name.count, sizeof(fr_named_rule), by_name_then_order);
}

fr_named_rules fr_rules_named(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_index);
    size_t low = 0, high = by_name.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcasecmp(by_name.items[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < by_name.count && strcasecmp(by_name.items[high].name, name) == 0) high++;
    return (fr_named_rules){by_name.items + low, high - low};
}

bool fr_engine_has(const char *name) {
    static const char forms[] = "ifnull extract grouping grouping_id exists array date time "
                                "timestamp interval columns values like ilike decimal";
    fr_token word = {FR_TOKEN_WORD, 0, (int32_t)strlen(name), name};
    return fr_token_in(&word, forms) || fr_function_is_built_in(name);
}

fr_dialect fr_lender_of(const char *name) {
    static const char from_clickzetta[] =
        "adddate array_repeat conv isnotnull isnull json_parse map_contains_key sequence "
        "shiftleft shiftright size slice to_unix_timestamp try_divide mid months_between every sha "
        "percentile_approx approx_percentile wm_concat json_extract_int json_extract_bigint "
        "json_extract_float json_extract_double json_extract_boolean";
    static const char from_snowflake[] =
        "array_compact arrayagg bitshiftleft bitshiftright booland_agg boolor_agg char hll insert "
        "is_double is_integer is_real regexp_count regexp_substr regexp_substr_all sha2_hex "
        "timediff "
        "to_decimal to_number to_numeric to_time to_timestamp_ntz to_timestamp_tz try_to_date "
        "try_to_decimal try_to_number try_to_numeric try_to_time try_to_timestamp "
        "try_to_timestamp_ltz try_to_timestamp_ntz try_to_timestamp_tz";
    fr_token word = {FR_TOKEN_WORD, 0, (int32_t)strlen(name), name};
    if (fr_token_in(&word, from_clickzetta)) return FR_DIALECT_CLICKZETTA;
    return fr_token_in(&word, from_snowflake) ? FR_DIALECT_SNOWFLAKE : 0;
}
