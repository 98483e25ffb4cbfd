/* The ingestor's own state, shared by the files that make it up. */
#ifndef FR_INGEST_FEEDS_H
#define FR_INGEST_FEEDS_H

#include "ingest/runner.h"

/* One raw table of the catalog. */
typedef struct fr_feed {
    struct fr_feed *next;
    int64_t id, table_id;
    fr_report *report;

    /* Worked out once for each revision, and only if its connector can share a source. */
    int64_t planned_revision;
    fr_arena *plan_arena;
    const fr_source_plan *plan;
    struct fr_feed *leader; /* the first of the feeds that share its source; set while following */

    fr_runner *runner;    /* NULL while none runs; feeds that share a source share it */
    int64_t revision;     /* that the runner was started with */
    fr_micros started_at; /* monotonic */
    bool is_first_run;    /* nothing was stored when the runner started */
    bool is_new;          /* made during a hold, so it waits for the release */
    bool is_paused;       /* a SEEK has it */
    int waiters;          /* how many are catching up with it */
} fr_feed;

struct fr_ingestor {
    fr_store *store;
    fr_ingestor_config config;
    pthread_t supervisor, housekeeper;

    pthread_mutex_t lock; /* never held across a wait, a transaction or the network */
    pthread_cond_t changed;
    bool started, stopping, stopped;
    int holds;
    uint64_t held_generation; /* the catalog's, at the outermost hold */
    uint64_t asked,
        followed;   /* requests to match the catalog, and the last one that has been met */
    fr_feed *feeds; /* they last until the ingestor closes, or their table is dropped */
};

/* With the lock held. */

fr_feed *fr_feed_find(const fr_ingestor *ingestor, int64_t id); /* or NULL */
/* Returns once the runners match the catalog and the feeds, letting go of the lock meanwhile. */
void fr_ingestor_follow(fr_ingestor *ingestor);

/* Without it. */

/* A copy of the raw table, in `arena`. `statement` is for the error if it is not one. */
FR_NODISCARD fr_code fr_ingestor_find_table(fr_ingestor *ingestor, int64_t id,
                                            const char *statement, fr_arena *arena, fr_object **out,
                                            fr_error *err);
FR_NODISCARD fr_code fr_sources_view_define(fr_ingestor *ingestor, fr_conn *conn, fr_error *err);
void fr_sources_view_withdraw(fr_store *store);

/* With the lock held, which it lets go of while runners end: makes them match the catalog. */
void fr_feeds_match_runners(fr_ingestor *ingestor, const fr_catalog *catalog);

#endif
