#include "language/dialect.h"

#include "core/text.h"

static const fr_dialect_traits dialects[] = {
    {FR_DIALECT_DEFAULT, "default", "DuckDB"},
    {FR_DIALECT_FLINK, "flink", "Flink", .nulls_first_ascending = true, .unnamed_column = "EXPR$"},
    {FR_DIALECT_HIVE, "hive", "Hive", .nulls_first_ascending = true},
    {FR_DIALECT_CLICKZETTA, "clickzetta", "ClickZetta", .nulls_first_ascending = true},
    {FR_DIALECT_SNOWFLAKE, "snowflake", "Snowflake", .nulls_first_descending = true,
     .sorts_variants = true},
};

const fr_dialect_traits *fr_dialect_find(const char *name) {
    if (!name || !*name) return dialects;
    for (size_t i = 0; i < FR_COUNT(dialects); i++)
        if (fr_name_equal(name, dialects[i].name)) return &dialects[i];
    return NULL;
}

fr_dialect fr_dialect_named(const char *name) {
    const fr_dialect_traits *found = fr_dialect_find(name);
    return found ? found->dialect : FR_DIALECT_DEFAULT;
}

const fr_dialect_traits *fr_dialect_traits_of(unsigned wanted) {
    for (size_t i = 0; i < FR_COUNT(dialects); i++)
        if (dialects[i].dialect & wanted) return &dialects[i];
    return dialects;
}
