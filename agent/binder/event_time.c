#include "binder/event_time.h"

#include <inttypes.h>
#include <string.h>

#include "core/text.h"
#include "store/watermark.h"

static fr_micros term_at(const fr_watermark_term *term, const fr_cursors *cursors,
                         fr_micros clock) {
    FR_EACH (cursor, *cursors) {
        if (cursor->input != term->table) continue;
        const fr_input_time *time = &cursor->time;
        if (term->kind == FR_TIME_OF_EVENT) return time->watermark;
        if (time->settled == INT64_MAX) return INT64_MAX;
        /* A watermark speaks for the whole of the millisecond that it names. */
        return (term->kind == FR_TIME_OF_PASS ? clock + 1 : time->settled) - FR_MILLISECOND;
    }
    return FR_NO_TIME;
}

fr_micros fr_watermark_at(const fr_watermark *watermark, const fr_cursors *cursors,
                          fr_micros clock) {
    fr_micros least = INT64_MAX;
    FR_EACH (term, *watermark)
        least = FR_MIN(least, fr_time_plus(term_at(term, cursors, clock), -term->delay));
    return least;
}

fr_watermark fr_watermark_least(fr_arena *arena, const fr_watermark *a, const fr_watermark *b,
                                fr_micros delay) {
    const fr_watermark *both[] = {a, b};
    fr_watermark least = {0};
    for (size_t i = 0; i < FR_COUNT(both); i++)
        for (size_t j = 0; both[i] && j < both[i]->count; j++) {
            fr_watermark_term term = both[i]->items[j];
            term.delay += delay;
            FR_PUSH(arena, least, term);
        }
    return least;
}

bool fr_watermark_is_processing_time(const fr_watermark *watermark) {
    return watermark->count > 0 && watermark->items[0].kind != FR_TIME_OF_EVENT;
}

const fr_scan_time *fr_scan_time_of(fr_arena *arena, const fr_object *table) {
    fr_scan_time *time = FR_ARENA_NEW(arena, fr_scan_time);
    const fr_settings *properties = &table->properties;
    time->event_column =
        fr_arena_strdup(arena, fr_settings_get(properties, FR_PROPERTY_WATERMARK_COLUMN));
    time->updates =
        table->primary_key.count > 0 || fr_settings_get(properties, FR_PROPERTY_TIME_UPDATES);
    FR_EACH (column, table->columns)
        if (fr_column_is_arrival_time(column))
            FR_PUSH(arena, time->arrival_columns, fr_arena_strdup(arena, column->name));
    return time;
}

static const fr_expr *definition_of(const fr_defs *defs, const fr_col *col) {
    FR_EACH (def, *defs)
        if (def->col == col) return def->expr;
    return NULL;
}

static size_t position_of(const fr_cols *columns, const fr_col *col) {
    size_t position = 0;
    while (position < columns->count && columns->items[position] != col) position++;
    return position;
}

static bool yields(fr_arena *arena, const fr_rel *rel, const fr_col *col) {
    fr_cols columns = fr_rel_columns(arena, rel);
    return fr_cols_has(&columns, col);
}

static bool of_scan(fr_arena *arena, const fr_rel *scan, const fr_col *col,
                    fr_time_attribute *out) {
    if (!scan->time) return false;
    fr_watermark_term term = {FR_TIME_OF_EVENT, scan->table};
    FR_EACH (name, scan->time->arrival_columns)
        if (fr_name_equal(*name, col->name)) term.kind = FR_TIME_OF_ARRIVAL;
    bool is_event = term.kind == FR_TIME_OF_EVENT;
    if (is_event && !fr_name_equal(scan->time->event_column, col->name)) return false;
    *out = (fr_time_attribute){.updates = scan->time->updates,
                               .may_be_late = is_event && fr_table_get_spec(scan->table)->stamped};
    FR_PUSH(arena, out->watermark, term);
    return true;
}

typedef struct pass_search {
    fr_arena *arena;
    fr_time_attribute *out;
} pass_search;

static void add_pass_term(void *context, fr_rel *rel) {
    pass_search *search = context;
    bool regroups = rel->kind == FR_REL_AGGREGATE || rel->kind == FR_REL_WINDOW ||
                    rel->kind == FR_REL_DISTINCT || rel->kind == FR_REL_LIMIT;
    search->out->updates |= regroups || (rel->time && rel->time->updates);
    if (rel->kind == FR_REL_SCAN)
        FR_PUSH(search->arena, search->out->watermark,
                (fr_watermark_term){FR_TIME_OF_PASS, rel->table});
}

static bool of_pass(fr_arena *arena, const fr_rel *input, fr_time_attribute *out) {
    *out = (fr_time_attribute){0};
    fr_rel_visit((fr_rel *)input, add_pass_term, &(pass_search){arena, out});
    return out->watermark.count > 0;
}

static bool of_union(fr_arena *arena, const fr_rel *rel, const fr_col *col,
                     fr_time_attribute *out) {
    if (rel->set != FR_SET_UNION || !rel->all) return false;
    size_t position = position_of(&rel->columns, col);
    *out = (fr_time_attribute){0};
    FR_EACH (input, rel->inputs) {
        fr_time_attribute one;
        if (!fr_time_attribute_of(arena, *input, fr_rel_columns(arena, *input).items[position],
                                  &one))
            return false;
        if (out->watermark.count > 0 && fr_watermark_is_processing_time(&out->watermark) !=
                                            fr_watermark_is_processing_time(&one.watermark))
            return false;
        out->watermark = fr_watermark_least(arena, &out->watermark, &one.watermark, 0);
        out->updates |= one.updates;
        out->may_be_late |= one.may_be_late;
    }
    return true;
}

/* Whether `col` is the window_time of windows under `rel`, by any way. */
static const fr_rel *windows_of_time(fr_arena *arena, const fr_rel *rel, const fr_col *col) {
    if (rel->kind == FR_REL_TIME_WINDOWS) return col == rel->columns.items[2] ? rel : NULL;
    if (rel->kind == FR_REL_SET) {
        size_t position = position_of(&rel->columns, col);
        const fr_rel *found = NULL;
        FR_EACH (input, rel->inputs) {
            found = windows_of_time(arena, *input, fr_rel_columns(arena, *input).items[position]);
            if (!found || !found->timing) return NULL;
        }
        return found;
    }
    const fr_expr *value = definition_of(&rel->keys, col);
    if (!value) value = definition_of(&rel->defs, col);
    if (value) col = value->col;
    FR_EACH (input, rel->inputs)
        if (col && rel->kind != FR_REL_OPAQUE && yields(arena, *input, col))
            return windows_of_time(arena, *input, col);
    return NULL;
}

static bool of_timed(fr_arena *arena, const fr_rel *rel, const fr_col *col,
                     fr_time_attribute *out) {
    const fr_timing *timing = rel->timing;
    fr_micros delay = 0;
    *out = (fr_time_attribute){.updates = timing->updates};
    if (timing->kind == FR_TIMING_REGION || timing->kind == FR_TIMING_WINDOWS) {
        if (!windows_of_time(arena, rel, col)) return false;
    } else {
        size_t side = rel->times[0].time->col != col;
        if (side && (!rel->times[1].time || rel->times[1].time->col != col)) return false;
        /* A row comes out later than it came in, by as long as it can wait for another. */
        if (timing->kind == FR_TIMING_JOIN) delay = FR_MAX(fr_timing_patience(timing, side), 0);
        fr_time_attribute before;
        out->may_be_late = (timing->kind == FR_TIMING_JOIN || timing->keeps_late) &&
                           fr_time_attribute_of(arena, rel->inputs.items[side], col, &before) &&
                           before.may_be_late;
    }
    out->watermark = fr_watermark_least(arena, &timing->watermark, NULL, delay);
    return true;
}

/* A revising window's groups change, but only late events change those that have been passed. */
static bool of_groups(fr_arena *arena, const fr_rel *rel, const fr_col *col,
                      fr_time_attribute *out) {
    const fr_rel *windows = rel->sets.count == 0 ? windows_of_time(arena, rel, col) : NULL;
    if (!windows || !fr_time_attribute_of(arena, rel->inputs.items[0],
                                          definition_of(&rel->keys, col)->col, out))
        return false;
    out->updates = true;
    return true;
}

/* The column of the first input that `col` stands for, if the node leaves time alone. */
static const fr_col *passed_through(const fr_rel *rel, const fr_col *col) {
    const fr_expr *value = definition_of(&rel->defs, col);
    switch (rel->kind) {
    case FR_REL_PROJECT: return value ? value->col : NULL;
    case FR_REL_FILTER:
    case FR_REL_UNNEST: return value ? NULL : col;
    case FR_REL_TIME_WINDOWS:
        if (rel->windows->kind == FR_WINDOWS_SESSION) return NULL;
        return col == rel->columns.items[2] ? rel->times[0].time->col : col;
    default: return rel->kind == FR_REL_JOIN ? col : NULL;
    }
}

/* A join to a constant, or to the row's own list, is as good as a projection. */
bool fr_join_keeps_time(const fr_rel *join) {
    return join->keeps_time || (!fr_rel_reads_table(join->inputs.items[1]) &&
                                join->join != FR_JOIN_RIGHT && join->join != FR_JOIN_FULL);
}

bool fr_time_attribute_of(fr_arena *arena, const fr_rel *rel, const fr_col *col,
                          fr_time_attribute *out) {
    if (!col || !yields(arena, rel, col)) return false;
    if (rel->timing) return of_timed(arena, rel, col, out);
    if (rel->kind == FR_REL_SCAN) return of_scan(arena, rel, col, out);
    if (rel->kind == FR_REL_SET) return of_union(arena, rel, col, out);
    if (rel->kind == FR_REL_AGGREGATE) return of_groups(arena, rel, col, out);
    if (rel->inputs.count == 0 || (rel->kind == FR_REL_JOIN && !fr_join_keeps_time(rel)))
        return false;
    const fr_expr *value = rel->kind == FR_REL_PROJECT ? definition_of(&rel->defs, col) : NULL;
    if (value && fr_expr_is_proctime(value)) return of_pass(arena, rel->inputs.items[0], out);
    if (!fr_time_attribute_of(arena, rel->inputs.items[0], passed_through(rel, col), out))
        return false;
    if (rel->condition && !rel->keeps_time)
        out->updates |= (fr_expr_facts(rel->condition) & (FR_FACT_SUBQUERY | FR_FACT_CLOCK)) != 0;
    return true;
}

static fr_col *add_column(fr_algebra *algebra, fr_rel **rel, fr_expr *value) {
    fr_cols columns = fr_rel_columns(algebra->arena, *rel);
    fr_col *col = fr_col_new(algebra, "arrival", "BIGINT");
    value->type = col->type;
    *rel = fr_rel_keep(algebra, *rel, &columns);
    FR_PUSH(algebra->arena, (*rel)->defs, {col, value});
    return col;
}

fr_expr *fr_time_number(fr_algebra *algebra, int64_t number) {
    fr_expr *digits =
        fr_expr_constant(algebra, fr_arena_printf(algebra->arena, "%" PRId64, number));
    fr_expr *cast = fr_expr_new(algebra, FR_EXPR_CAST, "BIGINT", digits, NULL);
    cast->type = cast->text;
    return cast;
}

static fr_expr *no_stamp(fr_algebra *algebra, fr_stamp stamp) {
    return fr_time_number(algebra, stamp == FR_STAMP_ORDER ? 0 : FR_NO_TIME);
}

static fr_col *carry_from_scan(fr_algebra *algebra, fr_rel **rel, const fr_col *col,
                               fr_stamp stamp) {
    fr_rel *scan = *rel;
    bool is_order = stamp == FR_STAMP_ORDER;
    if (!is_order && !(col && fr_name_equal(scan->time->event_column, col->name) &&
                       fr_table_get_spec(scan->table)->stamped))
        return add_column(algebra, rel, no_stamp(algebra, stamp));
    fr_col *stored = fr_col_new(algebra, is_order ? FR_ROW_ID : FR_ROW_WATERMARK, "BIGINT");
    FR_PUSH(algebra->arena, scan->columns, stored);
    if (is_order) return stored;
    return add_column(algebra, rel,
                      fr_expr_new(algebra, FR_EXPR_CALL, "coalesce",
                                  fr_expr_column(algebra, stored), no_stamp(algebra, stamp)));
}

static fr_col *carry_through_union(fr_algebra *algebra, fr_rel *rel, const fr_col *col,
                                   fr_stamp stamp) {
    size_t position = position_of(&rel->columns, col);
    FR_EACH (input, rel->inputs) {
        fr_cols columns = fr_rel_columns(algebra->arena, *input);
        fr_col *carried =
            fr_time_carry(algebra, input, col ? columns.items[position] : NULL, stamp);
        FR_PUSH(algebra->arena, columns, carried);
        *input = fr_rel_keep(algebra, *input, &columns);
    }
    fr_col *carried = fr_col_new(algebra, "arrival", "BIGINT");
    FR_PUSH(algebra->arena, rel->columns, carried);
    return carried;
}

/* Under PROCTIME() no column leads the way, and `col` is NULL. */
fr_col *fr_time_carry(fr_algebra *algebra, fr_rel **rel, const fr_col *col, fr_stamp stamp) {
    fr_rel *node = *rel;
    if (node->kind == FR_REL_SCAN) return carry_from_scan(algebra, rel, col, stamp);
    if (node->kind == FR_REL_SET && node->set == FR_SET_UNION && node->all)
        return carry_through_union(algebra, node, col, stamp);
    fr_timing_kind kind = node->timing ? node->timing->kind : FR_TIMING_OVER;
    bool passes_rows = node->kind == FR_REL_PROJECT || node->kind == FR_REL_FILTER ||
                       node->kind == FR_REL_UNNEST || node->kind == FR_REL_TIME_WINDOWS ||
                       (node->kind == FR_REL_JOIN && fr_join_keeps_time(node));
    if (kind == FR_TIMING_REGION || kind == FR_TIMING_WINDOWS || !(passes_rows || node->timing))
        return add_column(algebra, rel, no_stamp(algebra, stamp));
    if (node->timing) {
        size_t side = node->times[1].time && node->times[1].time->col == col;
        return fr_time_carry(algebra, &node->inputs.items[side], col, stamp);
    }
    fr_col *carried = fr_time_carry(algebra, &node->inputs.items[0],
                                    col ? passed_through(node, col) : NULL, stamp);
    if (node->kind == FR_REL_PROJECT)
        FR_PUSH(algebra->arena, node->defs, {carried, fr_expr_column(algebra, carried)});
    return carried;
}

bool fr_time_is_zoned(const fr_col *col) {
    return strstr(col->type, "ZONE") != NULL;
}

fr_expr *fr_time_is_ahead(fr_algebra *algebra, fr_expr *time, fr_micros shift, fr_col *stamp) {
    fr_expr *micros = fr_expr_new(algebra, FR_EXPR_CALL, "epoch_us", time, NULL);
    if (shift)
        micros = fr_expr_new(algebra, FR_EXPR_CALL, "+", micros, fr_time_number(algebra, shift));
    return fr_expr_new(algebra, FR_EXPR_COMPARE, ">", micros, fr_expr_column(algebra, stamp));
}

/* One millisecond more, so that two rows with the very time of the watermark still meet. */
fr_micros fr_timing_patience(const fr_timing *timing, size_t side) {
    return (side ? -timing->lower : timing->upper) + FR_MILLISECOND;
}

bool fr_rel_waits(const fr_rel *rel) {
    if (!rel->timing || rel->timing->kind == FR_TIMING_REGION) return false;
    return rel->kind != FR_REL_JOIN || (rel->join != FR_JOIN_INNER && rel->join != FR_JOIN_SEMI);
}

fr_rel *fr_time_hold(fr_algebra *algebra, fr_rel *input, fr_col *col, fr_watermark watermark) {
    fr_rel *hold = fr_rel_new(algebra, FR_REL_WINDOW, input, NULL);
    fr_timing *timing = FR_ARENA_NEW(algebra->arena, fr_timing);
    *timing = (fr_timing){FR_TIMING_OVER, watermark, .keeps_late = true};
    hold->timing = timing;
    hold->times[0].time = fr_expr_column(algebra, col);
    hold->appends = FR_APPENDS_WITH_INPUTS;
    hold->label = "rows that wait for the watermark";
    return hold;
}

static fr_col *find_key(const fr_rel *aggregate, const fr_col *col) {
    FR_EACH (key, aggregate->keys)
        if (key->expr->col == col) return key->col;
    return NULL;
}

bool fr_groups_sessions(const fr_rel *rel) {
    if (rel->kind != FR_REL_AGGREGATE || rel->sets.count > 0) return false;
    const fr_rel *input = rel->inputs.items[0];
    if (!input->windows || input->windows->kind != FR_WINDOWS_SESSION) return false;
    FR_EACH (key, input->partition)
        if (!find_key(rel, (*key)->col)) return false;
    FR_EACH (def, rel->defs)
        if (def->expr->kind == FR_EXPR_GROUPING) return false;
    return find_key(rel, input->columns.items[0]) && find_key(rel, input->columns.items[1]);
}

fr_col *fr_key_for(fr_algebra *algebra, fr_rel *aggregate, fr_col *col) {
    fr_col *key = find_key(aggregate, col);
    if (key) return key;
    key = fr_col_new(algebra, col->name, col->type);
    FR_PUSH(algebra->arena, aggregate->keys, {key, fr_expr_column(algebra, col)});
    return key;
}

fr_expr *fr_time_rank(fr_algebra *algebra, fr_expr *time, fr_expr *place) {
    fr_expr *micros = fr_expr_new(algebra, FR_EXPR_CALL, "epoch_us", time, NULL);
    fr_expr *high = fr_expr_new(algebra, FR_EXPR_CALL, "*",
                                fr_expr_new(algebra, FR_EXPR_CAST, "HUGEINT", micros, NULL),
                                fr_expr_constant(algebra, "9223372036854775808"));
    return fr_expr_new(algebra, FR_EXPR_CALL, "+", high, place);
}
