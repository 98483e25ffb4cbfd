/* Sessions. A new event can touch only those of its key that end no earlier than it, so the step
 * works out again each touched key's sessions from there on. Which events come too late is decided
 * by their stamps, so it needs no watermark. */
#include "refresh/steps/timed.h"

/* Each touched key has these: sessions that end from SINCE on are redone, from events from FROM. */
#define SINCE FR_HIDDEN_PREFIX "since"
#define FROM FR_HIDDEN_PREFIX "from"

typedef struct session_step {
    fr_run *run;
    const fr_feed *feed;
    const char *time;   /* of an event */
    fr_strings keys;    /* of an event */
    fr_strings columns; /* of a row of the step: the keys, its first time and its window_time */
    fr_strings fields;  /* the same, in its table */
} session_step;

static void add_column(session_step *s, const fr_col *col) {
    const fr_step *step = s->run->step;
    size_t i = 0;
    while (step->columns.items[i] != col) i++;
    FR_PUSH(s->run->arena, s->columns, fr_render_col(s->run->arena, col));
    FR_PUSH(s->run->arena, s->fields, step->fields.items[i].name);
}

static session_step describe(fr_run *run) {
    const fr_step *step = run->step;
    session_step s = {run, step->feeds.items};
    s.time = fr_render_col(run->arena, s.feed->time);
    FR_EACH (key, s.feed->gate->partition)
        FR_PUSH(run->arena, s.keys, fr_render_col(run->arena, (*key)->col));
    FR_EACH (col, step->key) add_column(&s, *col);
    add_column(&s, step->first);
    add_column(&s, step->last);
    return s;
}

static const char *first_of(const fr_strings *names) {
    return names->items[names->count - 2];
}

static const char *last_of(const fr_strings *names) {
    return names->items[names->count - 1];
}

/* "key0, key1, ", each from the one of `names` if they are given. */
static const fr_sql *key_list(const session_step *s, const fr_strings *names) {
    fr_sql *sql = FR_SQL_NEW(s->run->arena, "");
    for (size_t i = 0; i < s->keys.count; i++)
        FR_SQL(sql, "%V%Vkey%z, ", names ? names->items[i] : "", names ? " AS " : "", i);
    return sql;
}

/* Those of `rows`, whose keys have these names, that have a touched key and meet `condition`. */
static const fr_sql *of_touched_keys(const session_step *s, const fr_sql *rows,
                                     const fr_strings *names, const fr_sql *touched,
                                     const fr_sql *condition) {
    fr_sql *sql = FR_SQL_NEW(s->run->arena, "(SELECT own.* FROM %S AS own JOIN %S AS touched ON ",
                             rows, touched);
    for (size_t i = 0; i < s->keys.count; i++)
        FR_SQL(sql, "own.%V " FR_SAME_KEY " touched.key%z AND ", names->items[i], i);
    FR_SQL(sql, "%S)", condition);
    return sql;
}

static const fr_sql *ends_since(const session_step *s, const fr_strings *names) {
    return FR_SQL_NEW(s->run->arena, "epoch_us(%V) + %D >= " SINCE, last_of(names), FR_MILLISECOND);
}

static fr_micros least_of(fr_run *run, const char *column, const fr_sql *rows) {
    int64_t least = 0;
    fr_run_numbers(
        run,
        FR_SQL_NEW(run->arena, "SELECT coalesce(min(%V), %D) FROM %S", column, INT64_MAX, rows),
        &least, 1);
    return least;
}

static const fr_sql *stored_since(const session_step *s, fr_micros since) {
    fr_run *run = s->run;
    fr_sql *sql =
        FR_SQL_NEW(run->arena, "(FROM %S WHERE true", fr_run_current(run, run->output->table));
    fr_run_sql_between(sql, last_of(&s->fields), fr_time_is_zoned(s->feed->time), since, INT64_MAX);
    FR_SQL(sql, ")");
    return sql;
}

/* An event that goes may have kept late ones in time, back to the start of its session. */
static fr_staged touched_keys(const session_step *s, fr_run_delta delta) {
    fr_arena *arena = s->run->arena;
    fr_cols columns = fr_rel_columns(arena, s->feed->rel);
    return fr_run_stage(
        s->run,
        FR_SQL_NEW(arena,
                   "SELECT %Smin(CASE WHEN %V THEN %D ELSE epoch_us(%V) END) AS " SINCE
                   " FROM %S WHERE isfinite(%V) GROUP BY ALL HAVING count(*) > 0",
                   key_list(s, &s->keys), s->feed->stamp ? FR_SIDE " < 0" : "false", FR_NO_TIME + 1,
                   s->time, fr_run_signed(s->run, delta, &columns), s->time));
}

/* Only an event whose own session would have been over can be late, and few are. */
static void count_late(const session_step *s, const fr_sql *came, const fr_sql *events) {
    fr_run *run = s->run;
    const fr_rel *sessions = s->feed->gate;
    if (!s->feed->stamp || !came) return;
    fr_staged stale =
        fr_run_stage(run, FR_SQL_NEW(run->arena, "FROM %S WHERE epoch_us(%V) + %D <= %V", came,
                                     s->time, sessions->windows->size - FR_MILLISECOND,
                                     fr_render_col(run->arena, s->feed->stamp)));
    if (stale.count == 0) return;
    fr_cols identity = {0};
    FR_EACH (key, sessions->partition) FR_PUSH(run->arena, identity, (*key)->col);
    FR_PUSH(run->arena, identity, s->feed->time);
    FR_PUSH(run->arena, identity, sessions->times[0].order->col);
    int64_t late = 0;
    fr_run_numbers(
        run,
        FR_SQL_NEW(run->arena, "SELECT count(*) FROM %S AS one ANTI JOIN %S AS other ON %S",
                   stale.relation,
                   fr_render_over(run->arena, sessions, s->feed->rel, events, run->job->clock),
                   fr_render_same_values(run->arena, &identity)),
        &late, 1);
    run->report->late_rows += late;
}

static void follow_changes(const session_step *s) {
    fr_run *run = s->run;
    fr_arena *arena = run->arena;
    fr_run_delta delta = fr_run_take_delta(run, s->feed->rel);
    fr_staged touched = fr_run_delta_is_empty(delta) ? (fr_staged){0} : touched_keys(s, delta);
    if (touched.count == 0) return;
    run->step_report->rule = "recompute touched sessions";
    fr_micros since = fr_time_plus(least_of(run, SINCE, touched.relation), -FR_MILLISECOND);
    fr_staged old =
        fr_run_stage(run, FR_SQL_NEW(arena, "FROM %S",
                                     of_touched_keys(s, stored_since(s, since), &s->fields,
                                                     touched.relation, ends_since(s, &s->fields))));
    fr_staged starts =
        fr_run_stage(run, FR_SQL_NEW(arena,
                                     "SELECT %Smin(" SINCE ") AS " FROM " FROM (SELECT %S" SINCE
                                     " FROM %S UNION ALL "
                                     "SELECT %Sepoch_us(%V) FROM %S) GROUP BY ALL",
                                     key_list(s, NULL), key_list(s, NULL), touched.relation,
                                     key_list(s, &s->fields), first_of(&s->fields), old.relation));
    const fr_sql *events = of_touched_keys(
        s, fr_run_view_times(run, s->feed, least_of(run, FROM, starts.relation), INT64_MAX),
        &s->keys, starts.relation, FR_SQL_NEW(arena, "epoch_us(%V) >= " FROM, s->time));
    int64_t read = 0;
    fr_run_numbers(run, FR_SQL_NEW(arena, "SELECT count(*) FROM %S", events), &read, 1);
    run->step_report->rows_read += old.count + read;
    count_late(s, delta.plus, events);

    const fr_sql *fresh =
        fr_render_over(arena, run->step->rel, s->feed->rel, events, run->job->clock);
    /* Sessions that closed can overlap later ones, so some events may be the tail of one. */
    if (s->feed->stamp)
        fresh =
            of_touched_keys(s, fresh, &s->columns, touched.relation, ends_since(s, &s->columns));
    fr_run_replace(run, old.count > 0 ? old.relation : NULL, fresh);
}

/* A session can be open for any length of time, and its events must not expire meanwhile. */
static void hold_open_sessions(const session_step *s) {
    fr_run *run = s->run;
    const fr_watermark *watermark = run->step->watermark;
    if (!watermark || fr_watermark_is_processing_time(watermark)) return;
    const char *first = fr_arena_printf(run->arena, "epoch_us(%s)", first_of(&s->fields));
    fr_micros earliest =
        least_of(run, first, stored_since(s, fr_run_watermark(run, watermark).upto));
    run->report->needed_from = FR_MIN(run->report->needed_from, earliest);
}

void fr_run_sessions(fr_run *run, bool from_scratch) {
    session_step s = describe(run);
    if (from_scratch) {
        fr_run_recompute(run);
        const fr_sql *events = fr_run_view_times(run, s.feed, FR_NO_TIME, INT64_MAX);
        if (run->job->last_clock == 0) count_late(&s, events, events);
    } else {
        follow_changes(&s);
    }
    hold_open_sessions(&s);
}
