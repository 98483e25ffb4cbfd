/* How a table with a primary key combines the rows that it is given for one key: Paimon's
 * 'merge-engine' and the options that go with it. */
#ifndef FR_STORE_MERGE_RULES_H
#define FR_STORE_MERGE_RULES_H

#include "store/catalog.h"

typedef enum fr_merge_engine {
    FR_MERGE_DEDUPLICATE,
    FR_MERGE_PARTIAL_UPDATE,
    FR_MERGE_AGGREGATION,
    FR_MERGE_FIRST_ROW,
} fr_merge_engine;

typedef struct fr_merge_function {
    const char *name;
    enum {
        FR_MERGES_ANY,
        FR_MERGES_NUMBER,
        FR_MERGES_BOOLEAN,
        FR_MERGES_TEXT,
        FR_MERGES_LIST,
        FR_MERGES_MAP
    } takes;
    bool retracts;
    /* In it, $v is the value, $goes says that the row is taken back, $order sorts the rows, $rows
     * is the condition for those that count, $type is the column's and $delimiter listagg's. */
    const char *sql;
} fr_merge_function;

typedef struct fr_column_rule {
    const fr_merge_function *function; /* NULL for a key's column or a computed one */
    fr_strings sequence;               /* of its sequence group, if it is in one */
    const char *delimiter;
    bool ignores_retractions, is_distinct;
    bool is_chosen; /* an option names its function */
} fr_column_rule;

typedef struct fr_merge_rules {
    fr_merge_engine engine;
    bool ignores_deletes, removes_on_delete, has_groups;
    fr_strings sequence;     /* the columns that order a key's rows before their arrival does */
    fr_column_rule *columns; /* one for each of the table's */
} fr_merge_rules;

bool fr_is_merge_option(const char *key);
/* Whether a write does anything but replace the row that has its key, or delete it. */
bool fr_object_merges(const fr_object *table);
/* Checks the options against the columns. On failure *option, unless that is NULL, is the key of
 * the one at fault. */
FR_NODISCARD fr_code fr_merge_rules_read(const fr_object *table, fr_arena *arena,
                                         fr_merge_rules *out, const char **option, fr_error *err);
/* Whether the column fails a write that takes a row back. */
bool fr_merge_refuses_retractions(const fr_merge_rules *rules, const fr_column_rule *column);

#endif
