/* A pass takes some tables to one capture of their sources, upstream first. Passes overlap, and a
 * table takes its turns in their order, so a slow table delays only what reads it. */
#include "refresh/pipeline.h"

static void pin(fr_pass *pass, fr_table *table, fr_point point) {
    fr_table_pin(table, point.version);
    FR_PUSH(pass->arena, pass->pins, (fr_cursor){table, point});
}

static void add_sources(fr_arena *arena, fr_objects *sources, const fr_objects *inputs) {
    FR_EACH (input, *inputs) {
        bool wanted = (*input)->kind == FR_OBJECT_TABLE;
        FR_EACH (source, *sources) wanted = wanted && *source != *input;
        if (wanted) FR_PUSH(arena, *sources, *input);
    }
}

/* A timeline is as far on as its table. `next` has a capture of each, in the sources' order. */
static void add_timelines(fr_pass *pass, const fr_capture *next) {
    for (size_t i = 0; i < pass->sources; i++) {
        fr_reached timeline = pass->reached.items[i];
        timeline.table = fr_table_get_spec(timeline.table)->timeline;
        if (!timeline.table) continue;
        timeline.point = (next++)->point;
        FR_PUSH(pass->arena, pass->reached, timeline);
    }
}

static void capture_sources(fr_store *store, fr_pass *pass, const fr_objects *sources) {
    fr_capture *captures = fr_arena_alloc(pass->arena, 2 * sources->count, sizeof *captures);
    size_t count = sources->count;
    for (size_t i = 0; i < sources->count; i++) {
        captures[i].table = sources->items[i]->table;
        fr_table *timeline = fr_table_get_spec(captures[i].table)->timeline;
        if (timeline) captures[count++].table = timeline;
    }
    /* Before the capture, or a purge could slip in between. */
    for (size_t i = 0; i < count; i++)
        pin(pass, captures[i].table, fr_table_point(captures[i].table));
    pass->clock = fr_store_capture(store, captures, count, pass->arena);
    for (size_t i = 0; i < sources->count; i++) {
        fr_reached source = {captures[i].table, captures[i].point, captures[i].progress};
        if (!fr_object_is_raw(sources->items[i]) || source.progress.ended)
            source.progress.data_timestamp = pass->clock;
        FR_PUSH(pass->arena, pass->reached, source);
    }
    pass->sources = sources->count;
    add_timelines(pass, captures + sources->count);
}

/* The pass that started or ended last sets a source's pace. An earlier one that is still running
 * is on a slow table, which must not hold back the source's other readers. */
static void press_back(const fr_pass *pass, bool running) {
    for (size_t i = 0; i < pass->sources; i++) {
        const fr_reached *source = &pass->reached.items[i];
        fr_table_set_pass(source->table, running ? &source->point : NULL);
    }
}

static fr_turn *turn_of(const fr_pass *pass, const fr_node *node) {
    fr_turn *turn = node->turns;
    while (turn->pass != pass) turn = turn->next;
    return turn;
}

static void add_turn(fr_pass *pass, fr_node *node) {
    fr_turn *turn = FR_ARENA_NEW(pass->arena, fr_turn);
    *turn = (fr_turn){.pass = pass, .node = node};
    FR_EACH (input, node->upstream) FR_PUSH(pass->arena, turn->after, turn_of(pass, *input));
    fr_turn **end = &node->turns;
    while (*end) end = &(*end)->next;
    *end = turn;
    node->references++;
    FR_PUSH(pass->arena, pass->turns, turn);
}

fr_pass *fr_pass_start(fr_refresher *refresher, const fr_nodes *roots, const fr_objects *extra,
                       bool manual, bool full) {
    fr_arena *arena = fr_arena_new();
    fr_pass *pass = FR_ARENA_NEW(arena, fr_pass);
    *pass = (fr_pass){.arena = arena, .number = ++refresher->last_pass, .manual = manual};
    fr_objects sources = {0};
    if (extra) add_sources(arena, &sources, extra);
    fr_graph_mark_upstream(refresher, roots);
    FR_EACH (node, refresher->nodes) {
        if (!(*node)->visited) continue;
        add_sources(arena, &sources, &(*node)->inputs);
        add_turn(pass, *node);
    }
    FR_EACH (root, *roots) turn_of(pass, *root)->full = full;
    capture_sources(refresher->store, pass, &sources);
    FR_EACH (turn, pass->turns) (*turn)->node->last_pass_at = pass->clock;

    pass->unfinished = pass->turns.count;
    pass->references = 1;
    if (pass->unfinished == 0) return pass;
    pass->references++;
    fr_pass **end = &refresher->passes;
    while (*end) end = &(*end)->next;
    *end = pass;
    press_back(pass, true);
    fr_passes_advance(refresher);
    return pass;
}

void fr_pass_release(fr_pass *pass) {
    if (!pass || --pass->references > 0) return;
    FR_EACH (pinned, pass->pins) fr_table_unpin(pinned->input, pinned->point.version);
    fr_arena_free(pass->arena);
}

static fr_code stopped(fr_error *err) {
    return fr_fail(err, FR_E_CANCELLED, "Repeat it once freshet is running again.",
                   "the refresh was cancelled, because freshet is stopping");
}

fr_code fr_pass_kept_changing(fr_error *err) {
    return fr_fail(err, FR_E_CONFLICT, "Repeat the statement.",
                   "definitions kept changing while the tables were being refreshed");
}

fr_code fr_pass_wait(fr_refresher *refresher, fr_pass *pass, fr_error *err) {
    while (pass->unfinished > 0) pthread_cond_wait(&refresher->moved, &refresher->lock);
    if (refresher->stopping) return stopped(err);
    if (pass->failed) {
        *err = pass->failure;
        return err->code;
    }
    return pass->outdated ? fr_pass_kept_changing(err) : FR_OK;
}

/* A table that jobs write to is as they leave it, and as stale as the stalest of them. */
static void note_delivery(fr_pass *pass, fr_table *target, fr_progress job) {
    for (size_t i = 0; i < pass->sources; i++) {
        fr_reached *source = &pass->reached.items[i];
        if (source->table != target) continue;
        source->point = fr_table_point(target);
        source->progress.data_timestamp =
            FR_MIN(source->progress.data_timestamp, job.data_timestamp);
        source->progress.snapshotting = source->progress.snapshotting || job.snapshotting;
    }
}

void fr_turn_end(fr_turn *turn, fr_turn_state state, const fr_reached *reached,
                 const fr_error *cause) {
    fr_pass *pass = turn->pass;
    turn->state = state;
    if (state == FR_TURN_DONE) {
        pin(pass, reached->table, reached->point);
        FR_PUSH(pass->arena, pass->reached, *reached);
        note_delivery(pass, turn->node->target, reached->progress);
    }
    if (cause && !pass->failed) pass->failure = *cause;
    pass->failed = pass->failed || cause;
    pass->outdated = pass->outdated || state == FR_TURN_OUTDATED;

    fr_turn **link = &turn->node->turns;
    while (*link != turn) link = &(*link)->next;
    *link = turn->next;
    fr_node_release(turn->node);
    turn->node = NULL;
    pass->unfinished--;
}

/* FR_TURN_DONE once all that it reads is done; else what it must do or become. */
static fr_turn_state state_upstream(const fr_turn *turn) {
    fr_turn_state state = FR_TURN_DONE;
    FR_EACH (earlier, turn->after) {
        if ((*earlier)->state > FR_TURN_DONE) return (*earlier)->state;
        if ((*earlier)->state < FR_TURN_DONE) state = FR_TURN_WAITING;
    }
    return state;
}

static void advance_turn(fr_refresher *refresher, fr_turn *turn) {
    fr_node *node = turn->node;
    fr_turn_state upstream = state_upstream(turn);
    if (refresher->stopping || !node->object || turn->pass->number < node->last_pass)
        upstream = FR_TURN_OUTDATED;
    if (upstream > FR_TURN_DONE) {
        fr_turn_end(turn, upstream, NULL, NULL);
        return;
    }
    bool is_ready = upstream == FR_TURN_DONE && node->turns == turn && !node->busy && !node->wanted;
    turn->lacks_worker = is_ready && !fr_workers_take(refresher, turn);
    if (!is_ready || turn->lacks_worker) return;
    node->busy = true;
    turn->state = FR_TURN_RUNNING;
}

void fr_passes_advance(fr_refresher *refresher) {
    for (fr_pass **link = &refresher->passes; *link;) {
        fr_pass *pass = *link;
        FR_EACH (turn, pass->turns)
            if ((*turn)->state == FR_TURN_WAITING) advance_turn(refresher, *turn);
        if (pass->unfinished > 0) {
            link = &pass->next;
            continue;
        }
        *link = pass->next;
        press_back(pass, false);
        fr_pass_release(pass);
        pthread_cond_broadcast(&refresher->moved);
    }
    fr_store_signal_change(refresher->store);
}
