/* Whose meaning a text has, where systems disagree. */
#ifndef FR_LANGUAGE_DIALECT_H
#define FR_LANGUAGE_DIALECT_H

#include <stdbool.h>

/* Each is a bit, so that a rule can name several. */
typedef enum fr_dialect {
    FR_DIALECT_DEFAULT = 1,
    FR_DIALECT_FLINK = 2,
    FR_DIALECT_HIVE = 4,
    FR_DIALECT_CLICKZETTA = 8,
    FR_DIALECT_SNOWFLAKE = 16,
} fr_dialect;
enum {
    FR_HIVES = FR_DIALECT_HIVE | FR_DIALECT_CLICKZETTA,
    FR_VENDORS = FR_HIVES | FR_DIALECT_SNOWFLAKE,
    FR_EVERY_DIALECT = 31,
};

typedef struct fr_dialect_traits {
    fr_dialect dialect;
    const char *name;   /* as SET takes it */
    const char *system; /* for messages */
    /* Where an ORDER BY puts NULLs unless it says. */
    bool nulls_first_ascending, nulls_first_descending;
    const char *unnamed_column; /* followed by its position, from 0; NULL names it by its text */
    bool sorts_variants;        /* by value, so that sort keys need their types looked at */
} fr_dialect_traits;

/* NULL if there is no such dialect. A NULL or empty name is the default's. */
const fr_dialect_traits *fr_dialect_find(const char *name);
/* For a name that has been checked. */
fr_dialect fr_dialect_named(const char *name);
/* Of the first dialect among these bits. */
const fr_dialect_traits *fr_dialect_traits_of(unsigned wanted);

#endif
