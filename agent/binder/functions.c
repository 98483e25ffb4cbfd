#include "binder/functions.h"

#include "binder/binder.h"
#include "core/text.h"
#include "store/java_functions.h"

#include <string.h>
#include <strings.h>

/* Each list is names with a space after each. A unit test holds them to DuckDB's own catalog. */

static const char scalars[] =
    "current_watermark "
    "!= !__postfix !~~ !~~* % & && * ** + - ->> / // < <-> << <= <=> <@ = > >= >> @ @> ^ ^@ abs "
    "acos acosh add age aggregate apply array_aggr array_aggregate array_append array_apply "
    "array_cat array_concat array_contains array_cosine_distance array_cosine_similarity "
    "array_cross_product array_distance array_distinct array_dot_product array_extract "
    "array_filter array_grade_up array_has array_has_all array_has_any array_indexof "
    "array_inner_product array_intersect array_length array_negative_dot_product "
    "array_negative_inner_product array_pop_back array_pop_front array_position array_prepend "
    "array_push_back array_push_front array_reduce array_resize array_reverse array_reverse_sort "
    "array_select array_slice array_sort array_to_json array_to_string "
    "array_to_string_comma_default array_transform array_unique array_value array_where array_zip "
    "ascii asin asinh assert_true atan atan2 atanh bar base64 bin binom bit_count bit_length "
    "bit_position bitstring bitstring_byte_comparable can_cast_implicitly cardinality "
    "cast_to_type cbrt ceil ceiling century char_length character_length chr concat concat_ws "
    "contains cos cosh cot create_sort_key current_catalog current_database current_role "
    "current_schema current_schemas current_user damerau_levenshtein date_add date_diff date_part "
    "date_sub date_trunc datediff datepart datesub datetrunc day dayname dayofmonth dayofweek "
    "dayofyear days_in_month decade decimal_division decode degrees divide editdist3 element_at "
    "encode ends_with enum_code enum_first enum_last enum_range enum_range_boundary epoch "
    "epoch_ms epoch_ns epoch_us equi_width_bins era error even exp factorial fdiv filter flatten "
    "floor fmod format format_bytes formatreadabledecimalsize formatreadablesize from_base64 "
    "from_binary from_hex from_json from_json_strict gamma gcd generate_series get_bit grade_up "
    "greatest greatest_common_divisor hamming hash hex hive_partition_component hour icu_sort_key "
    "if ilike_escape instr invoke is_histogram_other_bin isfinite isinf isnan isodow isoyear "
    "jaccard jaro_similarity jaro_winkler_similarity json json_array json_array_length "
    "json_contains json_deep_merge json_exists json_extract json_extract_path "
    "json_extract_path_text json_extract_string json_insert json_keys json_merge_patch "
    "json_merge_patch_diff json_normalize json_object json_pretty json_quote json_remove "
    "json_replace json_set json_strip_nulls json_structure json_transform json_transform_strict "
    "json_type json_valid json_value julian last_day lcase lcm least least_common_multiple left "
    "left_grapheme len length length_grapheme levenshtein lgamma like_escape list_aggr "
    "list_aggregate list_any_value list_append list_apply list_approx_count_distinct list_avg "
    "list_bit_and list_bit_or list_bit_xor list_bool_and list_bool_or list_cat list_concat "
    "list_contains list_cosine_distance list_cosine_similarity list_count list_distance "
    "list_distinct list_dot_product list_element list_entropy list_extract list_filter list_first "
    "list_grade_up list_has list_has_all list_has_any list_histogram list_indexof "
    "list_inner_product list_intersect list_kurtosis list_kurtosis_pop list_last list_mad "
    "list_max list_median list_min list_mode list_negative_dot_product "
    "list_negative_inner_product list_pack list_position list_prepend list_product list_reduce "
    "list_resize list_reverse list_reverse_sort list_select list_sem list_skewness list_slice "
    "list_sort list_stddev_pop list_stddev_samp list_string_agg list_sum list_transform "
    "list_unique list_value list_var_pop list_var_samp list_where list_zip ln log log10 log2 "
    "lower lpad ltrim make_date make_time make_timestamp make_timestamp_ms make_timestamp_ns "
    "make_timestamptz map map_concat map_contains map_contains_entry map_contains_value "
    "map_entries map_extract map_extract_value map_from_entries map_keys map_values md5 "
    "md5_number md5_number_lower md5_number_upper microsecond millennium millisecond minute "
    "mismatches mod month monthname multiply nanosecond nextafter nfc_normalize "
    "normalized_interval not_ilike_escape not_like_escape nullif octet_length ord overlay "
    "parse_dirname parse_dirpath parse_filename parse_formatted_bytes parse_path path_join "
    "pg_size_pretty pg_typeof pi position pow power prefix printf quarter radians range reduce "
    "regexp_escape regexp_extract regexp_extract_all regexp_full_match regexp_matches "
    "regexp_replace regexp_split_to_array remap_struct repeat replace replace_type reverse right "
    "right_grapheme round round_even roundbankers row row_to_json rpad rtrim second session_user "
    "set_bit sha1 sha256 sign signbit sin sinh split split_part sqrt st_asbinary st_asgeojson "
    "st_astext st_aswkb st_aswkt st_crs st_geomfromgeojson st_geomfromwkb st_intersects_extent "
    "st_setcrs starts_with str_split str_split_regex strftime string_split string_split_regex "
    "string_to_array strip_accents strlen strpos strptime struct_concat struct_contains "
    "struct_extract struct_extract_at struct_has struct_indexof struct_insert struct_keys "
    "struct_pack struct_position struct_update struct_values substr substring substring_grapheme "
    "subtract suffix switch tan tanh time_bucket timetz_byte_comparable timezone timezone_hour "
    "timezone_minute to_base to_base64 to_binary to_centuries to_days to_decades to_hex to_hours "
    "to_json to_microseconds to_millennia to_milliseconds to_minutes to_months to_quarters "
    "to_seconds to_timestamp to_weeks to_years translate trim trunc try_strptime typeof ucase "
    "unbin unhex unicode union_extract union_tag union_value unlist unnest unpivot_list upper "
    "url_decode url_encode user uuid_extract_timestamp uuid_extract_version variant_array_length "
    "variant_comparator variant_contains variant_exists variant_extract variant_extract_string "
    "variant_keys variant_normalize variant_to_parquet_variant variant_type variant_typeof "
    "version vertex_extract week weekday weekofyear xor year yearweek | || ~ ~~ ~~* ~~~ ";

static const char aggregates[] =
    "any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null "
    "arg_max_nulls_last arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg "
    "bit_and bit_or bit_xor bitstring_agg bool_and bool_or corr count count_if count_star countif "
    "covar_pop covar_samp decimal_average entropy favg first fsum group_concat histogram "
    "histogram_exact kahan_sum kurtosis kurtosis_pop last list listagg lttb mad max max_by mean "
    "median min min_by mode product quantile quantile_cont quantile_disc regr_avgx regr_avgy "
    "regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy reservoir_quantile "
    "sem skewness stddev stddev_pop stddev_samp string_agg sum sumkahan var_pop var_samp variance "
    "variant_group_object ";

static const char window_functions[] =
    "cume_dist dense_rank fill first_value lag last_value lead nth_value ntile percent_rank rank "
    "rank_dense row_number ";

static const char refused[] =
    "alias col_description combine combine_aggr constant_or_null current_connection_id "
    "current_query current_query_id current_setting current_transaction_id currval finalize "
    "format_pg_type format_type get_block_size get_type getvariable in_search_path index_key "
    "json_copy_strftime_if_date json_copy_strftime_if_timestamp json_deserialize_sql "
    "json_serialize_plan json_serialize_sql make_type map_to_pg_oid nextval obj_description "
    "parse_duckdb_log_message setseed setval shobj_description sleep_ms stats sum_no_overflow "
    "to_aggregate_state txid_current variant_bytes_to_variant vector_type write_log ";

static const char refused_prefixes[] = "__ duckdb_ collate_ icu_collate_ pg_ has_ inet_ ";

static const char volatile_functions[] = "proctime "
                                         "gen_random_uuid random uuid uuidv4 uuidv7 ";

static const char table_functions[] = "generate_series json_each json_tree range unnest ";

static const char refused_table_functions[] =
    "checkpoint force_checkpoint glob json_execute_serialized_sql query query_table sniff_csv "
    "which_secret ";
static const char refused_table_prefixes[] =
    "read_ parquet_ duckdb_ pragma_ arrow_ enable_ disable_ truncate_ ";

/* They make a TIMESTAMPTZ out of other types, or read the session. */
static const char zone_functions[] =
    "current_schema current_schemas from_json from_json_strict json_transform "
    "json_transform_strict make_timestamptz strptime timezone to_timestamp try_strptime "
    "uuid_extract_timestamp ";

static const char total_functions[] =
    "length len lower upper lcase ucase trim ltrim rtrim concat concat_ws starts_with ends_with "
    "prefix suffix md5 sha1 sha256 hash reverse replace strlen ~~ !~~ ~~* !~~* struct_pack row "
    "typeof count count_star min max ";

static const char sequence_functions[] =
    "any_value arbitrary array_agg fill first first_value group_concat lag last last_value lead "
    "list listagg lttb nth_value ntile row_number string_agg variant_group_object ";

static const char tie_breaking_functions[] =
    "approx_quantile approx_top_k arg_max arg_max_null arg_max_nulls_last arg_min arg_min_null "
    "arg_min_nulls_last argmax argmin max_by min_by mode reservoir_quantile ";

static const char lambda_functions[] =
    "apply array_apply array_filter array_reduce array_transform filter invoke list_apply "
    "list_filter list_reduce list_transform reduce ";

#define JSON_OR_NULL(x) "CASE WHEN " x " IS NULL THEN 'null'::JSON ELSE to_json(" x ") END"

static const struct definition {
    const char *names;
    size_t arguments;
    const char *macro;
} definitions[] = {
    {"now get_current_timestamp transaction_timestamp ", 0, "() AS " FR_CLOCK_NAME},
    {"today current_date ", 0, "() AS " FR_CLOCK_NAME "::DATE"},
    {"get_current_time ", 0, "() AS " FR_CLOCK_NAME "::TIMETZ"},
    {"current_localtimestamp ", 0, "() AS " FR_CLOCK_NAME "::TIMESTAMP"},
    {"current_localtime ", 0, "() AS " FR_CLOCK_NAME "::TIMESTAMP::TIME"},
    {"ago ", 1, "(i) AS " FR_CLOCK_NAME " - i::INTERVAL"},
    {"age ", 1, "(t) AS age(" FR_CLOCK_NAME "::DATE::TIMESTAMP, t)"},
    {"geomean geometric_mean ", 1, "(x) AS exp(avg(ln(x)))"},
    {"wavg weighted_avg ", 2,
     "(value, weight) AS sum(value * weight) / sum(CASE WHEN value IS NOT NULL THEN weight ELSE 0 "
     "END)"},
    {"json_group_array ", 1, "(x) AS ('[' || string_agg(" JSON_OR_NULL("x") ", ',') || ']')::JSON"},
    {"json_group_object ", 2,
     "(n, v) AS ('{' || string_agg(CASE WHEN n IS NULL THEN error('json_group_object key cannot be "
     "NULL') ELSE to_json(n::VARCHAR) END || ':' || " JSON_OR_NULL("v") ", ',') || '}')::JSON"},
    {"json_group_structure ", 1, "(x) AS json_extract(json_structure(json_group_array(x)), 0)"},
    {"variant_group_array ", 1, "(x) AS list(x)::VARIANT"},
    {"generate_subscripts ", 2, "(arr, dim) AS unnest(generate_series(1, array_length(arr, dim)))"},
    {"regexp_split_to_table ", 2, "(text, pattern) AS unnest(string_split_regex(text, pattern))"},
};

static bool listed(const char *list, const char *name) {
    size_t size = strlen(name);
    if (size == 0 || strchr(name, ' ')) return false;
    for (const char *at = list; (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ' ') && at[size] == ' ') return true;
    return false;
}

static bool has_listed_prefix(const char *list, const char *name) {
    for (const char *at = list; *at; at += strcspn(at, " ") + 1)
        if (strncmp(at, name, strcspn(at, " ")) == 0) return true;
    return false;
}

static const struct definition *find_definition(const char *name) {
    for (size_t i = 0; i < FR_COUNT(definitions); i++)
        if (listed(definitions[i].names, name)) return &definitions[i];
    return NULL;
}

fr_function_class fr_function_classify(const char *name) {
    if (listed(aggregates, name)) return FR_FUNCTION_AGGREGATE;
    if (listed(window_functions, name)) return FR_FUNCTION_WINDOW;
    if (listed(scalars, name) || listed(volatile_functions, name) || find_definition(name) ||
        fr_text_starts(name, FR_WINDOW_PREFIX) || fr_text_starts(name, FR_JAVA_PREFIX))
        return FR_FUNCTION_SCALAR;
    bool known = listed(refused, name) || has_listed_prefix(refused_prefixes, name);
    return known ? FR_FUNCTION_REFUSED : FR_FUNCTION_UNKNOWN;
}

fr_function_class fr_table_function_classify(const char *name) {
    if (listed(table_functions, name)) return FR_FUNCTION_TABLE;
    bool known =
        listed(refused_table_functions, name) || has_listed_prefix(refused_table_prefixes, name);
    return known ? FR_FUNCTION_REFUSED : FR_FUNCTION_UNKNOWN;
}

enum { NAME_SIZE = 64 };

static void lower_name(char lower[NAME_SIZE], const char *name) {
    fr_text_copy(lower, NAME_SIZE, name);
    for (char *c = lower; *c; c++) *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
}

bool fr_function_is_volatile(const char *name) {
    char lower[NAME_SIZE];
    lower_name(lower, name);
    return listed(volatile_functions, lower);
}

bool fr_function_is_built_in(const char *name) {
    char lower[NAME_SIZE];
    lower_name(lower, name);
    return fr_function_classify(lower) > FR_FUNCTION_REFUSED || listed(refused, lower) ||
           listed(table_functions, lower) || listed(refused_table_functions, lower) ||
           listed("coalesce try table_changes duckdb ", lower);
}

unsigned fr_function_facts(const char *name) {
    if (listed(volatile_functions, name)) return FR_FACT_VOLATILE;
    return (listed(total_functions, name) ? 0 : FR_FACT_THROWS) |
           (listed(zone_functions, name) ? FR_FACT_ZONE : 0) |
           (listed(sequence_functions, name) || fr_function_only_breaks_ties(name) ? FR_FACT_ORDER
                                                                                   : 0);
}

bool fr_function_only_breaks_ties(const char *name) {
    return listed(tie_breaking_functions, name);
}

bool fr_function_is_among(const char *name, const char *list) {
    return listed(list, name);
}

bool fr_function_is_operator(const char *name) {
    return *name && strspn(name, "+-*/<>=~!@#%^&|") == strlen(name);
}

bool fr_function_is_unnest(const char *name) {
    return listed("unnest unlist ", name);
}

bool fr_function_takes_lambda(const char *name) {
    return listed(lambda_functions, name);
}

bool fr_function_names_fields(const char *name) {
    return listed("struct_pack union_value ", name);
}

const char *fr_function_nearest(const char *name, fr_arena *arena) {
    const char *const lists[] = {aggregates, window_functions, scalars, volatile_functions,
                                 "now today ago "};
    fr_nearest nearest = {.word = name};
    for (size_t i = 0; i < FR_COUNT(lists); i++)
        for (const char *at = lists[i]; *at; at += strcspn(at, " ") + 1)
            fr_nearest_offer(&nearest, fr_arena_copy(arena, at, strcspn(at, " ")));
    return nearest.best;
}

const char *fr_function_definition(const char *name, size_t arguments) {
    const struct definition *definition = find_definition(name);
    return definition && definition->arguments == arguments ? definition->macro : NULL;
}

const char *fr_function_of_keyword(const char *word) {
    static const char *const keywords[][2] = {
        {"current_timestamp", "now"},
        {"current_date", "today"},
        {"current_time", "get_current_time"},
        {"localtimestamp", "current_localtimestamp"},
        {"localtime", "current_localtime"},
        {"current_schema", "current_schema"},
        {"current_catalog", "current_catalog"},
        {"current_user", "current_user"},
        {"current_role", "current_role"},
        {"session_user", "session_user"},
        {"user", "user"},
    };
    for (size_t i = 0; i < FR_COUNT(keywords); i++)
        if (fr_name_equal(word, keywords[i][0])) return keywords[i][1];
    return NULL;
}
