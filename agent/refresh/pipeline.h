/* The refresh agent's insides: the graph of dynamic tables, and the passes over it. */
#ifndef FR_REFRESH_PIPELINE_H
#define FR_REFRESH_PIPELINE_H

#include "refresh/maintain.h"
#include "refresh/refresher.h"

/* Kept with a dynamic table, so that showing its mode needs no compiling. */
#define FR_PROPERTY_FULL_REASON "refresh.full_reason"
#define FR_PROPERTY_PARTIAL_REASON "refresh.partial_reason"
/* Owned by the object: why its last refresh failed, as the message, a NUL and the hint. */
#define FR_MARK_FAILURE "refresh.failure"

typedef struct fr_node fr_node;
typedef struct fr_turn fr_turn;
typedef struct fr_pass fr_pass;
typedef struct fr_worker fr_worker;
typedef FR_LIST(fr_node *) fr_nodes;

/* A run of refreshes that found nothing to do. It reaches the disk with the next that does. */
typedef struct fr_idle_run {
    fr_micros start, end;
    int64_t count, pass;
    bool manual;
} fr_idle_run;

/* One dynamic table. It outlives catalog changes, and all of it is under the refresher's lock. */
struct fr_node {
    int64_t id;
    int references;

    /* From the current catalog, and made anew with it. */
    const fr_object *object; /* NULL once dropped */
    fr_objects inputs;       /* the tables that it reads, through views too */
    fr_nodes upstream;       /* those of them that are dynamic, and the jobs that write to others */
    fr_table *target;        /* of a running job that writes to a stored table */
    uint64_t plan_key;       /* differs if anything that compiling reads has changed */
    fr_micros target_lag;
    bool placed, visited;

    /* Whoever has set `busy` may use `plan` without the lock; replacing it needs both. */
    bool busy;
    int wanted; /* by statements that replace it, which go before its turns */
    fr_plan *plan;
    uint64_t compiled_key;
    fr_turn *turns; /* its places in unfinished passes, earliest first */
    int64_t last_pass;
    fr_micros last_pass_at, running_since;
    bool running_manually;

    bool failing;
    fr_error failure;
    int failures;
    fr_micros retry_at;

    fr_micros usual_duration; /* of recent refreshes, leaning to the slow ones */
    fr_micros usual_delay;    /* the same, from the start of their passes */
    fr_micros last_refresh_at, last_duration;
    fr_refresh_kind last_kind;
    fr_arena *report_arena;
    fr_maintain_report report;
    fr_idle_run idle;
    fr_refresh_counters counters;

    /* Scratch for one walk of the graph. */
    const fr_node *blocker;
    int64_t backlog;
    fr_micros chain_duration, free_at;
};

/* A table as a pass sees it: a source as captured, or a dynamic table once it is refreshed. */
typedef struct fr_reached {
    fr_table *table;
    fr_point point;
    fr_progress progress;
} fr_reached;
typedef FR_LIST(fr_reached) fr_reached_list;

typedef enum {
    FR_TURN_WAITING,
    FR_TURN_RUNNING,
    FR_TURN_DONE,
    FR_TURN_FAILED,   /* it, or a table upstream of it */
    FR_TURN_OUTDATED, /* the catalog moved on; a new pass will do */
} fr_turn_state;

/* One table's part in one pass. */
struct fr_turn {
    fr_pass *pass;
    fr_node *node;
    fr_turn *next; /* the node's next */
    FR_LIST(fr_turn *) after;
    fr_turn_state state;
    bool full;
    bool lacks_worker; /* and nothing else */
};

struct fr_pass {
    fr_arena *arena;
    int64_t number;
    fr_micros clock;
    bool manual;
    int references; /* the list of unfinished passes, and whoever started it */
    size_t unfinished;
    FR_LIST(fr_turn *) turns;
    fr_reached_list reached;
    FR_LIST(fr_cursor) pins;
    size_t sources; /* the first so many of `reached` */
    bool outdated, failed;
    fr_error failure;
    fr_pass *next;
};

struct fr_refresher {
    fr_store *store;
    fr_job_delivery *deliver;
    pthread_mutex_t lock; /* never held across a statement */
    pthread_cond_t moved; /* a turn ended, or a node was let go */
    bool started, stopping;
    pthread_t scheduler;

    const fr_catalog *catalog;
    fr_arena *graph_arena;
    fr_nodes nodes;  /* upstream first */
    fr_pass *passes; /* unfinished, earliest first */
    int64_t last_pass;
    fr_worker *workers;
};

/* All of these are called with the lock held, unless they say otherwise. */

/* graph.c */
void fr_graph_follow_catalog(fr_refresher *refresher);
void fr_graph_free(fr_refresher *refresher);
fr_node *fr_graph_find(const fr_refresher *refresher, int64_t id); /* or NULL */
void fr_node_release(fr_node *node);
const char *fr_node_pool(const fr_node *node);
/* Sets `blocker` to a failing or suspended table upstream, once those upstream have theirs. */
void fr_node_find_blocker(fr_node *node);
/* Marks `visited` on `roots` and on all that is upstream of them, and clears it on the rest. */
void fr_graph_mark_upstream(fr_refresher *refresher, const fr_nodes *roots);
/* Fails if one of `inputs`, or a table upstream of one, is suspended. */
FR_NODISCARD fr_code fr_graph_check_resumed(fr_refresher *refresher, const fr_nodes *inputs,
                                            fr_arena *arena, fr_error *err);
/* Adds the running jobs that are in a statement set with one of `roots`, and free by `now`. */
void fr_graph_add_set_mates(const fr_refresher *refresher, fr_arena *arena, fr_nodes *roots,
                            fr_micros now);
/* A capture of each node's table and then of each of its inputs, node by node. */
fr_capture *fr_graph_capture(const fr_refresher *refresher, fr_arena *arena, fr_micros *now);
/* The changes in a node's inputs that it has yet to read, from its part of those captures. */
int64_t fr_node_pending(const fr_node *node, const fr_capture *captures);

/* pass.c */
/* Captures the sources, `extra` among them, and queues a turn for `roots` and all upstream of them.
 * The caller releases the pass. */
fr_pass *fr_pass_start(fr_refresher *refresher, const fr_nodes *roots, const fr_objects *extra,
                       bool manual, bool full);
/* Waits for the pass to finish. FR_E_CONFLICT means that it was outdated, and can be repeated. */
FR_NODISCARD fr_code fr_pass_wait(fr_refresher *refresher, fr_pass *pass, fr_error *err);
enum { FR_MOST_PASS_TRIES = 8 };
fr_code fr_pass_kept_changing(fr_error *err);
void fr_pass_release(fr_pass *pass);
/* `reached` is needed for FR_TURN_DONE, and `cause` for FR_TURN_FAILED. */
void fr_turn_end(fr_turn *turn, fr_turn_state state, const fr_reached *reached,
                 const fr_error *cause);
/* Ends the turns that cannot run, and hands those that are ready to workers. */
void fr_passes_advance(fr_refresher *refresher);

/* workers.c */
/* DuckDB spreads each statement over the cores, so more would only add memory. */
enum { FR_WORKERS_IN_A_POOL = 4 };
bool fr_workers_take(fr_refresher *refresher, fr_turn *turn); /* false if its pool is full */
void fr_workers_cancel(fr_refresher *refresher);
void fr_workers_join(fr_refresher *refresher); /* without the lock */

/* scheduler.c */
void *fr_scheduler_run(void *argument); /* a thread's body, given the refresher */

/* history.c */
FR_NODISCARD fr_code fr_history_open(fr_refresher *refresher, fr_conn *conn, fr_error *err);
void fr_history_close(fr_refresher *refresher);

/* status.c */
FR_NODISCARD fr_code fr_status_open(fr_refresher *refresher, fr_conn *conn, fr_error *err);
void fr_status_close(fr_refresher *refresher);

#endif
