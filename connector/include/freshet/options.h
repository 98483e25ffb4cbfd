/* Option tables. A connector or a format declares its options once; parsing, defaults, errors,
 * redaction, `freshet connectors` and the reference in the docs all come from the table. */
#ifndef FRESHET_OPTIONS_H
#define FRESHET_OPTIONS_H

#include <freshet/error.h>
#include <stddef.h>

typedef struct fr_option_list {
    const char *const *items;
    size_t count;
} fr_option_list;

typedef struct fr_option_pair {
    const char *key, *value;
} fr_option_pair;

typedef struct fr_option_pairs {
    const fr_option_pair *items;
    size_t count;
} fr_option_pairs;

/* Each names the C type of the field at `offset`. The numbers are part of the ABI. */
typedef enum fr_option_type {
    FR_OPT_STRING = 0, /* const char *; NULL when unset */
    FR_OPT_BOOL,       /* bool */
    FR_OPT_INT,        /* int64_t */
    FR_OPT_DOUBLE,     /* double */
    FR_OPT_DURATION,   /* int64_t microseconds, from "250 ms" or "7 d" */
    FR_OPT_BYTES,      /* int64_t, from "16MB" */
    FR_OPT_CHOICE,     /* int: the index in `choices`, matched in any letter case */
    FR_OPT_LIST,       /* fr_option_list, from "a;b;c" */
    FR_OPT_PAIRS       /* fr_option_pairs: each option that matches, under its whole name.
                        * Entries with the same `offset` add to the same field. */
} fr_option_type;

enum {
    FR_OPT_REQUIRED = 1 << 0,
    FR_OPT_SECRET = 1 << 1, /* never printed, logged or served */
    FR_OPT_PATH = 1 << 2,   /* names a file or folder, so SQL from the network needs --allow-path */
    FR_OPT_IGNORED = 1 << 3, /* accepted with a notice, which quotes `help`; it has no field */
    FR_OPT_REFUSED = 1 << 4, /* an error, whose hint is `help`; it has no field */
    FR_OPT_OPTIONAL = 1 << 5 /* an int64_t field is INT64_MIN, not 0, when the option is unset */
};

/* A table of these ends with {0}. A `*` in a name stands for any text, as in "properties.*". An
 * option takes the entry with its exact name, or else the first pattern that it matches. A
 * format's names leave out its prefix: "ignore-parse-errors", not "json.ignore-parse-errors". */
typedef struct fr_option {
    const char *name;
    fr_option_type type;
    uint32_t flags;
    const char *fallback;       /* parsed as if it had been given; with NULL the field is zeroed */
    int64_t min, max;           /* inclusive, for numbers; no bounds if both are 0 */
    const char *const *choices; /* FR_OPT_CHOICE: ends with NULL */
    size_t offset;              /* of the field in the owner's configuration struct */
    const char *help;           /* one or two whole sentences */
} fr_option;

#endif
