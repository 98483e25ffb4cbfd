/* Windows that close. A window's rows come out at once, unless something above needs all of them: a
 * GROUP BY, a ranking, a DISTINCT or a join that names both of its bounds. */
#include "binder/timing.h"

#include "core/text.h"

#define ADD_ALL(arena, to, from)                                                                   \
    for (size_t each_ = 0; each_ < (from).count; each_++) FR_PUSH(arena, to, (from).items[each_])

static bool is_session(const fr_rel *windows) {
    return windows->windows->kind == FR_WINDOWS_SESSION;
}

static bool same_windows(const fr_windowed *one, const fr_windowed *other) {
    if (!one->first || !other->first) return false;
    const fr_windows *a = one->first->windows, *b = other->first->windows;
    return a->kind == b->kind && a->step == b->step && a->size == b->size &&
           a->offset == b->offset &&
           fr_text_equal(one->first->columns.items[2]->type, other->first->columns.items[2]->type);
}

/* `one` with the nodes of `other` too, and with no bounds yet. */
static fr_windowed merged(fr_arena *arena, const fr_windowed *one, const fr_windowed *other) {
    fr_windowed all = {one->first};
    const fr_windowed *both[] = {one, other};
    for (size_t i = 0; i < FR_COUNT(both) && both[i]; i++) {
        ADD_ALL(arena, all.sources, both[i]->sources);
        ADD_ALL(arena, all.nodes, both[i]->nodes);
        ADD_ALL(arena, all.groups, both[i]->groups);
        all.closes |= both[i]->closes;
        all.has_gaps |= both[i]->has_gaps;
    }
    return all;
}

static fr_cols copies_of(fr_arena *arena, const fr_defs *defs, const fr_cols *columns) {
    fr_cols copies = {0};
    FR_EACH (def, *defs)
        if (fr_cols_has(columns, def->expr->col)) FR_PUSH(arena, copies, def->col);
    return copies;
}

static bool lists_one_of(const fr_exprs *exprs, const fr_cols *columns) {
    FR_EACH (expr, *exprs)
        if (fr_cols_has(columns, (*expr)->col)) return true;
    return false;
}

static bool lists_bounds(const fr_exprs *exprs, const fr_windowed *windowed) {
    return lists_one_of(exprs, &windowed->starts) && lists_one_of(exprs, &windowed->ends);
}

static fr_expr *find_equality(const fr_exprs *tests, const fr_cols *one, const fr_cols *other) {
    FR_EACH (test, *tests) {
        if ((*test)->kind != FR_EXPR_COMPARE || !fr_text_equal((*test)->text, "=")) continue;
        const fr_col *a = (*test)->args.items[0]->col, *b = (*test)->args.items[1]->col;
        if ((fr_cols_has(one, a) && fr_cols_has(other, b)) ||
            (fr_cols_has(one, b) && fr_cols_has(other, a)))
            return *test;
    }
    return NULL;
}

bool fr_windows_join_subquery(fr_resolver *r, fr_windowed *outer, const fr_windowed *rows,
                              const fr_exprs *tests) {
    if (!same_windows(outer, rows) || !find_equality(tests, &outer->starts, &rows->starts) ||
        !find_equality(tests, &outer->ends, &rows->ends))
        return false;
    fr_windowed all = merged(r->arena, outer, rows);
    all.starts = outer->starts;
    all.ends = outer->ends;
    all.closes = true;
    *outer = all;
    return true;
}

static fr_cols in_every_set(fr_arena *arena, const fr_rel *aggregate, const fr_cols *bounds) {
    fr_cols keys = copies_of(arena, &aggregate->keys, bounds), kept = {0};
    FR_EACH (key, keys) {
        bool always = true;
        FR_EACH (set, aggregate->sets) always &= fr_cols_has(set, *key);
        if (always) FR_PUSH(arena, kept, *key);
    }
    return kept;
}

static fr_windowed through_groups(fr_arena *arena, fr_rel *rel, const fr_windowed *input) {
    fr_windowed own = merged(arena, input, NULL);
    own.starts = in_every_set(arena, rel, &input->starts);
    own.ends = in_every_set(arena, rel, &input->ends);
    own.closes = true;
    if (fr_groups_sessions(rel)) FR_PUSH(arena, own.groups, rel);
    return own.starts.count > 0 ? own : (fr_windowed){0};
}

static fr_windowed through_union(fr_arena *arena, const fr_rel *rel, const fr_windowed *inputs) {
    if (rel->set != FR_SET_UNION || !rel->all) return (fr_windowed){0};
    fr_windowed own = merged(arena, inputs, NULL);
    for (size_t i = 1; i < rel->inputs.count; i++) {
        /* One that closes must not take along one that does not. */
        if (!same_windows(inputs, &inputs[i]) || inputs[i].closes != inputs->closes)
            return (fr_windowed){0};
        own = merged(arena, &own, &inputs[i]);
    }
    for (size_t place = 0; place < rel->columns.count; place++) {
        bool is_start = true, is_end = true;
        for (size_t i = 0; i < rel->inputs.count; i++) {
            const fr_col *col = fr_rel_columns(arena, rel->inputs.items[i]).items[place];
            is_start &= fr_cols_has(&inputs[i].starts, col);
            is_end &= fr_cols_has(&inputs[i].ends, col);
        }
        if (is_start) FR_PUSH(arena, own.starts, rel->columns.items[place]);
        if (is_end) FR_PUSH(arena, own.ends, rel->columns.items[place]);
    }
    return own;
}

/* Neither side's end is always there, so a projection takes the join's place and adds one. */
static fr_col *add_common_end(fr_algebra *algebra, fr_rel *join, const fr_windowed *inputs) {
    fr_cols columns = fr_rel_columns(algebra->arena, join);
    fr_rel *moved = fr_rel_moved(algebra->arena, join);
    fr_expr *either = fr_expr_new(algebra, FR_EXPR_CALL, "coalesce",
                                  fr_expr_column(algebra, inputs[0].ends.items[0]),
                                  fr_expr_column(algebra, inputs[1].ends.items[0]));
    fr_col *end = fr_col_new(algebra, "window_end", either->type = "TIMESTAMP");
    *join = *fr_rel_keep(algebra, moved, &columns);
    FR_PUSH(algebra->arena, join->defs, {end, either});
    return end;
}

static fr_windowed through_join(fr_resolver *r, fr_rel *join, const fr_windowed *inputs,
                                const fr_exprs *known) {
    fr_arena *arena = r->arena;
    if (join->keeps_time || (join->lateral && !fr_rel_reads_table(join->inputs.items[1]))) {
        fr_windowed own = inputs[0];
        own.has_gaps = true;
        return inputs[1].first || own.closes ? (fr_windowed){0} : own;
    }
    if (join->asof || join->lateral || !same_windows(&inputs[0], &inputs[1]))
        return (fr_windowed){0};
    fr_exprs tests = {0};
    fr_expr_conjuncts(arena, join->condition, &tests);
    size_t own_tests = tests.count;
    if (join->join == FR_JOIN_INNER) ADD_ALL(arena, tests, *known);
    fr_expr *starts = find_equality(&tests, &inputs[0].starts, &inputs[1].starts);
    fr_expr *ends = find_equality(&tests, &inputs[0].ends, &inputs[1].ends);
    if (!starts || !ends) return (fr_windowed){0};
    tests.count = own_tests;
    if (!find_equality(&tests, &inputs[0].ends, &inputs[1].ends))
        join->condition = fr_expr_and(r->algebra, join->condition, ends);

    fr_windowed own = merged(arena, &inputs[0], &inputs[1]);
    own.closes = true;
    bool whole[] = {join->join != FR_JOIN_RIGHT && join->join != FR_JOIN_FULL,
                    join->join == FR_JOIN_RIGHT || join->join == FR_JOIN_INNER};
    for (size_t i = 0; i < FR_COUNT(whole); i++) {
        if (!whole[i]) continue;
        ADD_ALL(arena, own.starts, inputs[i].starts);
        ADD_ALL(arena, own.ends, inputs[i].ends);
    }
    if (join->join != FR_JOIN_FULL) return own;
    fr_col *end = add_common_end(r->algebra, join, inputs);
    FR_PUSH(arena, own.ends, end);
    FR_PUSH(arena, own.nodes, join->inputs.items[0]);
    return own;
}

static fr_windowed through_one(fr_arena *arena, fr_rel *rel, const fr_windowed *input) {
    fr_windowed own = *input;
    switch (rel->kind) {
    case FR_REL_FILTER:
    case FR_REL_UNNEST: return own;
    case FR_REL_AGGREGATE: return through_groups(arena, rel, input);
    case FR_REL_PROJECT:
        own.starts = copies_of(arena, &rel->defs, &input->starts);
        own.ends = copies_of(arena, &rel->defs, &input->ends);
        return own;
    case FR_REL_WINDOW:
        FR_EACH (def, rel->defs)
            if (!lists_bounds(&def->expr->window->partition, input)) return (fr_windowed){0};
        break;
    case FR_REL_DISTINCT:
        if (input->starts.count == 0 || (rel->on.count > 0 && !lists_bounds(&rel->on, input)))
            return (fr_windowed){0};
        break;
    default: return (fr_windowed){0};
    }
    own.closes = true;
    return own;
}

static fr_windowed of_source(fr_arena *arena, fr_rel *rel) {
    fr_windowed own = {0};
    fr_cols outer = {0};
    fr_rel_outer_columns(arena, rel, &outer);
    if (!rel->closes || outer.count > 0) return own;
    own.first = rel;
    own.closes = is_session(rel); /* until then its bounds are not known */
    FR_PUSH(arena, own.sources, rel);
    FR_PUSH(arena, own.starts, rel->columns.items[0]);
    FR_PUSH(arena, own.ends, rel->columns.items[1]);
    return own;
}

fr_windowed fr_windows_through(fr_resolver *r, fr_rel *rel, const fr_windowed *inputs,
                               const fr_exprs *known) {
    fr_arena *arena = r->arena;
    if (rel->kind == FR_REL_TIME_WINDOWS) return of_source(arena, rel);
    if (!inputs->first) return (fr_windowed){0};
    unsigned facts = 0;
    fr_expr_slots exprs = fr_rel_exprs(arena, rel);
    FR_EACH (slot, exprs) facts |= fr_expr_facts(**slot) & (FR_FACT_CLOCK | FR_FACT_VOLATILE);
    bool is_row_by_row = rel->kind == FR_REL_PROJECT || rel->kind == FR_REL_FILTER;
    if (facts && is_row_by_row && inputs->closes) return (fr_windowed){0};

    fr_windowed own = rel->kind == FR_REL_JOIN  ? through_join(r, rel, inputs, known)
                      : rel->kind == FR_REL_SET ? through_union(arena, rel, inputs)
                                                : through_one(arena, rel, inputs);
    if (own.ends.count == 0) return (fr_windowed){0};
    own.has_gaps |= facts != 0;
    if (!(facts & FR_FACT_CLOCK) && !rel->appends) FR_PUSH(arena, own.nodes, rel);
    return own;
}

static fr_expr *call_of(fr_algebra *algebra, const char *name, fr_expr *first, fr_expr *second) {
    return fr_expr_new(algebra, FR_EXPR_CALL, name, first, second);
}

/* An event is late once all of its windows are. Most are ahead of the watermark themselves. */
static fr_expr *has_open_window(fr_algebra *algebra, const fr_rel *rel) {
    const fr_windows *windows = rel->windows;
    fr_expr *time = rel->times[0].time;
    fr_col *stamp = rel->times[0].watermark->col;
    fr_expr *start = call_of(algebra, FR_WINDOW_START, time,
                             fr_time_number(algebra, fr_windows_period(windows)));
    FR_PUSH(algebra->arena, start->args, fr_time_number(algebra, windows->offset));
    fr_expr *end = call_of(algebra, FR_WINDOW_LATER, start, fr_time_number(algebra, windows->size));
    return fr_expr_new(
        algebra, FR_EXPR_OR, NULL, fr_time_is_ahead(algebra, time, -FR_MILLISECOND, stamp),
        fr_time_is_ahead(algebra, call_of(algebra, FR_WINDOW_TIME, end, time), 0, stamp));
}

static void read_stamps(fr_resolver *r, fr_rel *rel) {
    fr_algebra *algebra = r->algebra;
    fr_row_time *times = &rel->times[0];
    fr_col *col = times->time->col;
    times->watermark =
        fr_expr_column(algebra, fr_time_carry(algebra, rel->inputs.items, col, FR_STAMP_WATERMARK));
    if (is_session(rel))
        times->order =
            fr_expr_column(algebra, fr_time_carry(algebra, rel->inputs.items, col, FR_STAMP_ORDER));
    else
        fr_drop_late_rows(r, rel, 0, has_open_window(algebra, rel));
}

static void mark_region(fr_algebra *algebra, fr_rel *top, fr_col *end, fr_timing timing) {
    fr_cols columns = fr_rel_columns(algebra->arena, top);
    *top = *fr_rel_keep(algebra, fr_rel_moved(algebra->arena, top), &columns);
    timing.kind = FR_TIMING_REGION;
    top->timing = fr_arena_copy(algebra->arena, &timing, sizeof timing);
    top->times[0].time = fr_expr_column(algebra, end);
}

/* Sessions are worked out as events come, and each is then held until it is over. */
static void hold_sessions(fr_algebra *algebra, const fr_windowed *windowed, fr_rel *source,
                          const fr_timing *timing) {
    fr_rel *held = source;
    fr_col *time = source->columns.items[2];
    FR_EACH (groups, windowed->groups)
        if ((*groups)->inputs.items[0] == source) held = *groups;
    if (held != source) time = fr_key_for(algebra, held, time);
    source->closed_by = timing;
    fr_rel *hold =
        fr_time_hold(algebra, fr_rel_moved(algebra->arena, held), time, timing->watermark);
    fr_timing own = *hold->timing;
    own.updates = timing->updates;
    own.keeps_late = false;
    hold->timing = fr_arena_copy(algebra->arena, &own, sizeof own);
    hold->label = "sessions that have ended";
    *held = *hold;
}

static void explain_no_time(fr_resolver *r, const fr_rel *source) {
    const char *problem =
        fr_arena_printf(r->arena, "%s cannot close its windows, since no watermark speaks for %s",
                        fr_windows_name(source->windows), source->times[0].time->col->name);
    static const char hint[] =
        "Give its table a WATERMARK FOR that column and pass it on unchanged, or use a "
        "window's window_time or PROCTIME().";
    if (r->must_close)
        fr_refuse_query(r, source->pos, problem, hint);
    else
        FR_PUSH(
            r->arena, r->notices,
            fr_arena_printf(r->arena, "%s, so each is revised as events come. %s", problem, hint));
}

void fr_close_windows(fr_resolver *r, fr_rel *rel, const fr_windowed *windowed) {
    if (!windowed->first || !windowed->closes) return;
    fr_algebra *algebra = r->algebra;
    fr_timing *timing = FR_ARENA_NEW(r->arena, fr_timing);
    fr_rels stamped = {0};
    FR_EACH (source, windowed->sources) (*source)->closes = false;
    FR_EACH (source, windowed->sources) {
        fr_time_attribute time;
        if (!fr_time_attribute_of(r->arena, (*source)->inputs.items[0],
                                  (*source)->times[0].time->col, &time)) {
            explain_no_time(r, *source);
            return;
        }
        timing->watermark = fr_watermark_least(r->arena, &timing->watermark, &time.watermark, 0);
        timing->updates |= time.updates;
        if (fr_time_has_late_rows(&time)) FR_PUSH(r->arena, stamped, *source);
    }
    r->needs_algebra = r->has_closed = true;
    FR_EACH (source, stamped) read_stamps(r, *source);
    FR_EACH (node, windowed->nodes) (*node)->appends = FR_APPENDS_WITH_INPUTS;
    bool has_sessions = is_session(windowed->first);
    FR_EACH (source, windowed->sources) {
        (*source)->appends = FR_APPENDS_WITH_INPUTS;
        if (has_sessions) {
            hold_sessions(algebra, windowed, *source, timing);
            continue;
        }
        (*source)->timing = timing;
        if (windowed->has_gaps) mark_region(algebra, *source, (*source)->columns.items[1], *timing);
    }
    if (!has_sessions && !windowed->has_gaps)
        mark_region(algebra, rel, windowed->ends.items[0], *timing);
}
