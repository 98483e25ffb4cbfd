/* A pipeline as a script for Flink, and as the script that reads its results back here. */
#ifndef FR_FLINK_SCRIPT_H
#define FR_FLINK_SCRIPT_H

#include "store/catalog.h"

typedef struct fr_flink_config {
    enum { FR_FLINK_TO_KAFKA, FR_FLINK_TO_JDBC } sink;
    const char *address;      /* the brokers, or the JDBC URL. NULL takes a source's brokers */
    const char *prefix;       /* of each result's topic or table */
    fr_settings sink_options; /* added to each result's WITH (…), secrets in clear */
    fr_strings tables;        /* the results to write, by label; none means all */
    const char *job_name;
} fr_flink_config;

/* Neither text ends with a semicolon. */
typedef struct fr_flink_statement {
    enum {
        FR_FLINK_SETTING,    /* SET 'key' = 'value' */
        FR_FLINK_DEFINITION, /* CREATE … */
        FR_FLINK_JOB,        /* EXECUTE STATEMENT SET: there is one, and it is the last */
    } kind;
    const char *text;         /* has `${NAME}` in place of each secret */
    const char *with_secrets; /* only to be sent to Flink: never print or log it */
    const char *key, *value;  /* a setting's */
} fr_flink_statement;
typedef FR_LIST(fr_flink_statement) fr_flink_statements;

typedef struct fr_flink_script {
    fr_flink_statements statements;
    fr_strings secrets;  /* each value that `with_secrets` has, to be kept out of Flink's errors */
    const char *serving; /* freshet's script, whole */
    fr_strings notices;
} fr_flink_script;

typedef struct fr_flink_pipeline {
    fr_conn *conn;
    const fr_catalog *catalog;
    /* Gives a secret as the catalog holds it in clear, and its `${NAME}` if it has one. */
    const char *(*reveal)(void *context, const char *stored, const char **reference);
    void *context;
} fr_flink_pipeline;

/* What a failure is about. The error's position, unless it is -1, is in the object's `body`. */
typedef struct fr_flink_blame {
    const fr_object *object; /* or NULL */
    const char *near;        /* the name of one of its columns or options, or NULL */
} fr_flink_blame;

FR_NODISCARD fr_code fr_flink_translate(const fr_flink_pipeline *pipeline,
                                        const fr_flink_config *config, fr_arena *arena,
                                        fr_flink_script *out, fr_flink_blame *blame, fr_error *err);

#endif
