/* Flags, from the command line and from FRESHET_* variables. */
#ifndef FR_CLI_FLAGS_H
#define FR_CLI_FLAGS_H

#include "store/catalog.h"

typedef enum fr_flag_kind {
    FR_FLAG_TEXT,
    FR_FLAG_SWITCH,
    FR_FLAG_COUNT,    /* a whole number above zero */
    FR_FLAG_BYTES,    /* 512MB */
    FR_FLAG_DURATION, /* 30s; a bare number is seconds */
    FR_FLAG_CHOICE,   /* one of the words between the bars of `value` */
    FR_FLAG_ADDRESS,  /* HOST:PORT, a port, or off */
    FR_FLAG_PAIR,     /* NAME=VALUE */
} fr_flag_kind;

/* A table of these ends with {0}. */
typedef struct fr_flag {
    const char *name; /* without dashes */
    fr_flag_kind kind;
    const char *value; /* what help calls the value */
    const char *help;
    const char *fallback;
    char letter;    /* of the short form, or 0 */
    char separator; /* if it may be repeated: what parts the values in its variable */
} fr_flag;

typedef FR_LIST(const fr_flag *) fr_flags;

/* Every command takes these. One of its own with the same name comes first. */
extern const fr_flag fr_common_flags[];

typedef struct fr_flag_value {
    const fr_flag *flag;
    const char *text;
    int64_t number; /* a count, bytes, microseconds, or 0 or 1 for a switch */
    bool is_fallback;
} fr_flag_value;

typedef struct fr_args {
    fr_arena *arena; /* lasts until the command's failure has been printed */
    fr_strings operands;
    FR_LIST(fr_flag_value) values;
} fr_args;

/* Reads `words`, which end with NULL; then, for each flag not among them, its variable; then its
 * fallback. `own` may be NULL. Any failure is wrong usage. */
FR_NODISCARD fr_code fr_args_parse(const fr_flag *own, const char *const *words, fr_arena *arena,
                                   fr_args *out, fr_error *err);

const char *fr_args_text(const fr_args *args, const char *name); /* the last value, or NULL */
int64_t fr_args_number(const fr_args *args, const char *name);   /* 0 if there is none */
bool fr_args_given(const fr_args *args, const char *name);       /* and not just its fallback */
fr_strings fr_args_all(const fr_args *args, const char *name);
fr_settings fr_args_pairs(const fr_args *args, const char *name);
/* Gives a flag that the command takes another text. */
void fr_args_replace(fr_args *args, const char *name, const char *text);

#endif
