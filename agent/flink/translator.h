/* A pipeline being translated. Private to this folder. */
#ifndef FR_FLINK_TRANSLATOR_H
#define FR_FLINK_TRANSLATOR_H

#include "binder/binder.h"
#include "flink/printer.h"
#include "flink/script.h"

/* Of a table's columns, by their places. */
typedef struct fr_flink_key {
    bool exists; /* no two rows agree in `columns`; with none, there is one row at most */
    fr_indexes columns;
    bool in_order; /* Flink sends the changes of one key along one path */
    fr_indexes never_null;
} fr_flink_key;

/* A table that the job reads, keeps or writes. */
typedef struct fr_flink_table {
    const fr_object *object;
    const char *name; /* quoted */
    fr_flink_key key;
    bool is_defined, is_read, is_written;
    bool *read_columns; /* of a connector's table */
    bool has_watermark; /* that the job needs */
} fr_flink_table;

/* A table that Flink keeps, as its topic or database table holds it. */
typedef struct fr_flink_result {
    const fr_flink_table *table;
    const char *place;
    fr_strings names;       /* there, of each of its columns */
    const char *key_column; /* a column added as the key, or NULL for the table's own */
    const char *copies;     /* a column added to count equal rows, or NULL */
} fr_flink_result;

typedef struct fr_flink_option {
    const char *key, *value;
    const char *reference; /* of a secret: what is shown in its place */
} fr_flink_option;
typedef FR_LIST(fr_flink_option) fr_flink_options;

typedef struct fr_flink_translator {
    const fr_flink_pipeline *pipeline;
    const fr_flink_config *config;
    fr_arena *arena;
    fr_flink_script *out;
    fr_flink_blame *blame;
    fr_error *err;
    bool failed; /* the first failure is kept */

    FR_LIST(fr_flink_table *) tables;
    FR_LIST(fr_flink_result) results;
    fr_flink_statements views, sinks;
    fr_strings inserts;
    fr_flink_options sink_options; /* those that all results share */
    const fr_object *first_query;  /* whose time zone is the job's */
    fr_micros lag;                 /* the least that is asked for, or 0 */
    bool reorders;                 /* some sink must put a key's changes back in order */
    bool repeats_changes;          /* some source may send a change twice */
} fr_flink_translator;

/* script.c */
void fr_flink_fail(fr_flink_translator *t, const fr_object *object, const char *near,
                   const char *hint, const char *format, ...) FR_PRINTF(5, 6);
void fr_flink_notice(fr_flink_translator *t, const char *format, ...) FR_PRINTF(2, 3);
fr_flink_table *fr_flink_table_of(fr_flink_translator *t, const fr_object *object);
const char *fr_flink_label(const fr_flink_translator *t, const fr_object *object);

/* views.c */
fr_flink_printer fr_flink_printer_for(fr_flink_translator *t, fr_algebra *algebra);
/* Makes the printer's refusal, if it has one, the translation's. */
void fr_flink_take_refusal(fr_flink_translator *t, const fr_flink_printer *p,
                           const fr_object *object, const char *near);
/* For a dynamic table, or a table that jobs fill. */
void fr_flink_define_view(fr_flink_translator *t, fr_flink_table *table);
/* For a job whose target has a connector. */
void fr_flink_add_job(fr_flink_translator *t, const fr_object *job, const fr_object *target);
/* An expression that is stored with a table, over its columns' own names. */
const char *fr_flink_row_expression(fr_flink_translator *t, const fr_object *table,
                                    const char *column, const char *sql, const char *type);

/* keys.c. The tables that `root` scans have been defined. */
fr_flink_key fr_flink_find_key(fr_flink_translator *t, fr_flink_printer *p, const fr_rel *root);
bool fr_flink_has_index(const fr_indexes *indexes, size_t index);

/* tables.c: those that have a connector. */
/* Notes what the scan needs, and gives what it reads. */
const char *fr_flink_read_source(fr_flink_translator *t, fr_flink_printer *p, fr_flink_table *table,
                                 const fr_rel *scan);
fr_flink_statement fr_flink_define_table(fr_flink_translator *t, const fr_flink_table *table);

/* options.c */
fr_flink_options fr_flink_table_options(fr_flink_translator *t, const fr_flink_table *table);
/* `owner` starts the name of a secret's reference, if it has none. */
fr_flink_option fr_flink_secret(fr_flink_translator *t, const char *owner, const char *key,
                                const char *value, const char *reference);
fr_flink_option fr_flink_stored_option(fr_flink_translator *t, const fr_object *table,
                                       const fr_setting *option);
const char *fr_flink_option_value(const fr_flink_options *options, const char *key); /* or NULL */
/* Leaves an option that is there already alone. */
void fr_flink_default(fr_arena *arena, fr_flink_options *options, const char *key,
                      const char *value);
void fr_flink_write_once(fr_flink_translator *t, fr_flink_options *options, const char *name);
/* `head` and then WITH (…). */
fr_flink_statement fr_flink_with(fr_flink_translator *t, const char *head,
                                 const fr_flink_options *options);

/* results.c */
void fr_flink_add_result(fr_flink_translator *t, const fr_flink_table *table);
fr_strings fr_flink_result_key(fr_arena *arena, const fr_flink_result *result); /* its names */

/* serving.c */
const char *fr_flink_serving_script(fr_flink_translator *t);

#endif
