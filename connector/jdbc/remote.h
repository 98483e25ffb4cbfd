/* A connection to one table of a database, as the source, the sink and the lookup all use it. */
#ifndef FR_JDBC_REMOTE_H
#define FR_JDBC_REMOTE_H

#include <freshet/lookup.h>
#include <freshet/sink.h>

#include "core/buffer.h"
#include "jdbc/config.h"

typedef struct fr_jdbc_remote fr_jdbc_remote;

/* What differs between the databases. `column` is a place in the table's schema. */
typedef struct fr_jdbc_dialect {
    void (*sql_name)(fr_buffer *sql, const char *name);
    /* Sets `client`, and pushes the names of the table's columns. `close` follows a failure too. */
    fr_code (*connect)(fr_jdbc_remote *remote, fr_error *err);
    void (*close)(void *client);
    /* Checks the columns' types. It may replace their `compared`. */
    fr_code (*ready_to_read)(fr_jdbc_remote *remote, fr_error *err);
    fr_code (*ready_to_write)(fr_jdbc_remote *remote, fr_error *err);

    /* `changed`, which may be NULL, gets how many rows it changed. */
    fr_code (*run)(void *client, const char *sql, int64_t *changed, fr_error *err);
    /* Appends the first value of the result, if there is one. */
    fr_code (*read_text)(void *client, const char *sql, fr_buffer *out, fr_error *err);
    /* Starts a query of the table's columns, whose rows `next` then adds one at a time. */
    fr_code (*select)(fr_jdbc_remote *remote, const char *condition, fr_error *err);
    fr_code (*next)(fr_jdbc_remote *remote, fr_batch *rows, bool *ended, fr_error *err);

    /* Appends a value that is not NULL. False if the column cannot possibly hold it. */
    bool (*sql_value)(fr_jdbc_remote *remote, fr_buffer *sql, size_t column,
                      const fr_vector *vector, size_t row);
    /* Appends what turns an INSERT into an upsert. */
    void (*sql_upsert)(const fr_jdbc_remote *remote, fr_buffer *sql);
    const char *keeps_existing; /* the same, for leaving a row of the commits table as it is */
    const char *table_options;  /* of the commits table */
} fr_jdbc_dialect;

extern const fr_jdbc_dialect fr_jdbc_mysql, fr_jdbc_postgres;

typedef struct fr_jdbc_column {
    size_t place;         /* among `names` */
    const char *sql;      /* its name there, quoted */
    const char *compared; /* what a key is compared with */
    bool is_key;
} fr_jdbc_column;

/* It must not move while it is open. */
struct fr_jdbc_remote {
    /* Set by the owner. */
    const fr_connector_table *table;
    bool (*is_stopping)(const void *context);
    const void *context;
    bool writes;

    const fr_jdbc_config *config;
    fr_arena *arena;
    fr_jdbc_url url;
    const fr_jdbc_dialect *dialect;
    void *client;
    const char *table_sql;
    fr_strings names;        /* of all the columns there */
    fr_jdbc_column *columns; /* one for each of the table's */
    int64_t nulled;          /* as FR_FACT_NULLED_VALUES */
};

/* Close it even after a failure. */
FR_NODISCARD fr_code fr_jdbc_open(fr_jdbc_remote *remote, fr_error *err);
void fr_jdbc_close(fr_jdbc_remote *remote);

/* A name that has passed fr_jdbc_check, quoted, in the remote's arena. */
const char *fr_jdbc_table_sql(const fr_jdbc_remote *remote, const char *name);
size_t fr_jdbc_column_named(const fr_jdbc_remote *remote, const char *name);
void fr_jdbc_sql_columns(const fr_jdbc_remote *remote, fr_buffer *sql, bool only_key);
fr_code fr_jdbc_refuse_key(const fr_jdbc_remote *remote, fr_error *err);

extern const fr_source fr_jdbc_source;
extern const fr_sink fr_jdbc_sink;
extern const fr_lookup_source fr_jdbc_lookup;

#endif
