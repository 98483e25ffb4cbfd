/* A function for each statement. handlers.c says which words choose it. */
#ifndef FR_SESSION_HANDLERS_H
#define FR_SESSION_HANDLERS_H

#include "session/run.h"

typedef fr_code fr_handler(fr_run *run);

fr_handler fr_create_schema, fr_show_schemas, fr_show_current; /* schemas.c */
fr_handler fr_create_view, fr_create_macro;                    /* objects.c */
fr_handler fr_comment_on;                                      /* objects.c */
fr_handler fr_create_table, fr_replace_table;                  /* create_table.c */
fr_handler fr_alter_table, fr_alter_view;                      /* alter_table.c */
fr_handler fr_replay_dead_letters;                             /* sources.c */
fr_handler fr_create_dynamic_table, fr_alter_dynamic_table;    /* dynamic_tables.c */
fr_handler fr_refresh, fr_explain_refresh;                     /* dynamic_tables.c */
fr_handler fr_create_task, fr_alter_task, fr_execute_task;     /* tasks.c */
fr_handler fr_create_job, fr_alter_job, fr_stop_job, fr_refresh_job, fr_show_jobs; /* job_life.c */
fr_handler fr_describe_job;                                                        /* job_life.c */
fr_handler fr_begin_statement_set, fr_end_statement_set;   /* statement_set.c */
fr_handler fr_discard_temporaries;                         /* temporary.c */
fr_handler fr_drop, fr_undrop;                             /* drop.c */
fr_handler fr_insert;                                      /* insert.c */
fr_handler fr_update, fr_delete, fr_merge, fr_truncate;    /* merge.c */
fr_handler fr_restore, fr_describe_history;                /* history.c */
fr_handler fr_use, fr_set, fr_reset;                       /* settings.c */
fr_handler fr_show, fr_show_create, fr_describe, fr_query; /* show.c */
fr_handler fr_verify;                                      /* verify.c */
fr_handler fr_create_pool, fr_alter_pool, fr_drop_pool;    /* pools.c */
fr_handler fr_show_pools, fr_describe_pool;                /* pools.c */
fr_handler fr_analyze_table;                               /* vendor_statements.c */
fr_handler fr_create_pipe, fr_alter_pipe, fr_drop_pipe;    /* pipes.c */
fr_handler fr_show_pipes, fr_describe_pipe;                /* pipe_status.c */
fr_handler fr_create_connection, fr_show_connections;      /* external_tables.c */
fr_handler fr_create_external_table;                       /* external_tables.c */

#endif
