/* How far tables have got: what sources tell passes, and what readers hold. */
#ifndef FR_STORE_PROGRESS_H
#define FR_STORE_PROGRESS_H

#include "store/table.h"

#define FR_NO_TIME INT64_MIN

/* FR_NO_TIME and INT64_MAX stay as they are, and nothing overflows. */
fr_micros fr_time_plus(fr_micros time, fr_micros length);

/* What a table's rows reflect. */
typedef struct fr_progress {
    fr_micros data_timestamp; /* all that its origin had at this local time, or FR_NO_TIME */
    fr_micros watermark;      /* or FR_NO_TIME; INT64_MAX once a bounded source has ended */
    bool ended;               /* a bounded source has ended, so it is current for ever */
    bool snapshotting;        /* the rows are half a snapshot: nothing downstream may refresh */

    /* These are not stored. */
    fr_micros settled; /* set by a capture: every write that began before this is in its point */
    bool idle;         /* its source has been quiet for the idle timeout that it was given */
    fr_micros zone_offset; /* how far its watermark, if it has no zone, is ahead of the instant */
} fr_progress;

/* Inside a write to `table`, the progress is stored and published with the commit. Outside one it
 * is published at once, with no disk write, and stored when the store closes. */
void fr_table_set_progress(fr_conn *conn, fr_table *table, fr_progress progress);

/* How far time had got in an input, for a reader that follows watermarks. */
typedef struct fr_input_time {
    fr_micros watermark;
    fr_micros settled;    /* as in fr_progress; INT64_MAX once it has ended */
    fr_micros changed_at; /* the clock of the last pass in which the reader saw it change */
    enum {
        FR_IGNORES_TIME,
        FR_PASSES_TIME_ON, /* the input's event time is the reader's own */
        FR_WAITS_FOR_TIME, /* the reader holds rows back until this watermark moves */
    } use;
    fr_micros needed_from; /* the reader will read the rows from this event time on again */
} fr_input_time;
fr_input_time fr_input_time_of(const fr_progress *progress);
/* The same when `version`, which must still be held, was committed. */
FR_NODISCARD fr_code fr_table_time_at(fr_conn *conn, const fr_table *table, int64_t version,
                                      fr_input_time *out, fr_error *err);

/* Where a reader stands in one of its inputs. Rows removed after it are kept for the reader. */
typedef struct fr_cursor {
    fr_table *input;
    fr_point point;
    fr_input_time time;
} fr_cursor;
typedef FR_LIST(fr_cursor) fr_cursors;

/* Replaces all of a reader's cursors, with the commit of the open write to it. `clock` is the time
 * that its query saw. */
void fr_table_set_cursors(fr_conn *conn, fr_table *reader, const fr_cursors *cursors,
                          fr_micros clock);

typedef struct fr_capture {
    fr_table *table; /* set by the caller */
    fr_point point;
    fr_progress progress;
    fr_cursors cursors;
    fr_micros clock;
} fr_capture;
/* Reads several tables at one moment, so that no commit shows in part. Cursors go to `arena`.
 * Returns that moment. Never waits for a transaction. */
fr_micros fr_store_capture(fr_store *store, fr_capture *captures, size_t count, fr_arena *arena);
fr_progress fr_table_progress(const fr_table *table);

/* The earliest event time of `table` that some reader, or a reader of that, will read again. */
fr_micros fr_table_needed_from(const fr_table *table);
/* How far the tables have got that readers wait for together with this one, leaving out those that
 * are idle if there are others. FR_NO_TIME if there are none. */
fr_micros fr_table_peers_watermark(const fr_table *table);

/* Keeps `version` and all later ones readable until the pin is given back. */
void fr_table_pin(fr_table *table, int64_t version);
void fr_table_unpin(fr_table *table, int64_t version);
/* A pin that the connection gives back in fr_conn_unpin_all, or when it closes. */
void fr_conn_pin(fr_conn *conn, fr_table *table, int64_t version);
void fr_conn_unpin_all(fr_conn *conn);

/* Back-pressure. A pass says which point of a table it is working on, or NULL when it is done. */
void fr_table_set_pass(fr_table *table, const fr_point *point);
/* Waits, for `longest` at most, while a running pass is too far behind the table's last commit.
 * Returns whether there is room. */
bool fr_table_wait_for_room(fr_table *table, fr_micros longest);

#endif
