/* Flink's arrays and maps. A NULL element is a value like any other, and order is kept. */
#include "binder/dialect/flink.h"

#include "core/text.h"

/* The last of equal keys counts. */
static fr_code prepare_map(fr_rule_call *call) {
    if (call->count % 2)
        return fr_fail(call->err, FR_E_INVALID, "Write MAP['a', 1, 'b', 2].",
                       "MAP takes a value for each key");
    for (size_t i = 1; i < call->count; i += 2) {
        const char *key = fr_operand_string(call, i);
        bool may_repeat = !key && call->count > 2;
        for (size_t earlier = 1; earlier < i; earlier += 2)
            may_repeat |= fr_text_equal(key, fr_operand_string(call, earlier));
        if (may_repeat) return FR_OK;
    }
    call->sql = "map_from_entries([${1|, |row($_, $+)}])";
    return FR_OK;
}

static fr_code prepare_subscript(fr_rule_call *call) {
    int64_t place;
    if (fr_operand_whole(call, 2, &place) && place > 0) call->sql = FR_AS_WRITTEN;
    return FR_OK;
}

#define DISTINCT(list)                                                                             \
    "list_filter(" list ", lambda item, place: list_position(" list ", item) = place)"
#define LAST_WINS(entries)                                                                         \
    "invoke(lambda pairs: map_from_entries(list_filter(pairs, lambda pair, place: NOT "            \
    "list_contains(list_transform(pairs[place + 1:], lambda later: later[1]), "                    \
    "pair[1]))), " entries ")"
#define SLICE_START "greatest($2, -len($1))"
#define SORTED(order, nulls) "list_sort($1, '" order "', 'NULLS " nulls "')"

const fr_rule fr_flink_collection_rules[] = {
    {"map_of", EVERY, "any...", LAST_WINS("[${1|, |row($_, $+)}]"), prepare_map},
    {"[]", FLINK, "list, any", "CASE WHEN $2 > 0 THEN list_extract($1, $2) END", prepare_subscript,
     AT_THE_EDGES},
    {"cardinality", PLAIN, "list", AS_INT("len($1)")},
    {"cardinality", FLINK, "map", AS_INT("cardinality($1)"), AT_THE_EDGES},
    {"element", EVERY, "list",
     "CASE WHEN len($1) > 1 THEN error('ELEMENT was given an array of ' || len($1)) ELSE $1[1] "
     "END"},

    {"array_contains", FLINK, "list, any", UNLESS_NULL("$1", "list_position($1, $2) IS NOT NULL"),
     AT_THE_EDGES},
    {"array_position", FLINK, "list, any", UNLESS_ANY_NULL("coalesce(list_position($1, $2), 0)")},
    {"array_distinct", FLINK, "list", DISTINCT("$1")},
    {"array_remove", PLAIN, "list, any", "list_filter($1, lambda item: item IS DISTINCT FROM $2)"},
    {"array_append", FLINK, "list, any", UNLESS_NULL("$1", "list_append($1, $2)"), AT_THE_EDGES},
    {"array_prepend", FLINK, "list, any", UNLESS_NULL("$1", "list_prepend($2, $1)")},
    {"array_concat", FLINK, "list...", UNLESS_ANY_NULL("list_concat($*)"), AT_THE_EDGES},
    {"array_union", PLAIN, "list, list", UNLESS_ANY_NULL(DISTINCT("list_concat($1, $2)"))},
    {"array_except", PLAIN, "list, list",
     UNLESS_NULL("$2",
                 "list_filter(" DISTINCT("$1") ", lambda item: list_position($2, item) IS NULL)")},
    {"array_intersect", FLINK, "list, list",
     UNLESS_NULL("$2", "list_filter(" DISTINCT("$1") ", lambda item: list_position($2, item) > 0)"),
     AT_THE_EDGES},
    {"array_slice", FLINK, "list, any", UNLESS_NULL("$2", "$1[" SLICE_START ":]")},
    {"array_slice", FLINK, "list, any, any",
     UNLESS_NULL("$2", "$1[" SLICE_START ":CASE $3 WHEN 0 THEN 1 ELSE $3 END]"), AT_THE_EDGES},
    {"array_sort", FLINK, "list", SORTED("ASC", "FIRST")},
    {"array_sort", FLINK, "list, bool",
     "CASE $2 WHEN true THEN " SORTED("ASC", "FIRST") " WHEN false THEN " SORTED("DESC",
                                                                                 "LAST") " END"},
    {"array_sort", FLINK, "list, bool, bool",
     "CASE WHEN $2 AND $3 THEN " SORTED("ASC", "FIRST") " WHEN $2 AND NOT $3 THEN " SORTED(
         "ASC", "LAST") " WHEN NOT $2 AND $3 THEN " SORTED("DESC",
                                                           "FIRST") " WHEN NOT ($2 OR $3) "
                                                                    "THEN " SORTED("DESC",
                                                                                   "LAST") " END"},
    {"array_max", PLAIN, "list", "list_max($1)"},
    {"array_min", PLAIN, "list", "list_min($1)"},
    {"array_join", PLAIN, "list, any",
     "list_reduce(list_filter($1, lambda item: item IS NOT NULL), lambda joined, item: joined || "
     "$2 || item, '')[length($2) + 1:]"},
    {"array_join", PLAIN, "list, any, any",
     UNLESS_NULL("$3", "list_reduce($1, lambda joined, item: joined || $2 || coalesce(item, $3), "
                       "'')[length($2) + 1:]")},

    {"map_from_arrays", PLAIN, "list, list", "map($1, $2)"},
    {"map_union", EVERY, "map", "$1"},
    {"map_union", EVERY, "map...", UNLESS_ANY_NULL("map_concat($*)")},
    {0},
};
