/* Reads the rows of a linear tree that have given keys, taking the keys down to its tables. */
#include "core/text.h"
#include "refresh/steps/run.h"

static fr_keys *new_keys(fr_run *run, const fr_sql *source) {
    fr_keys *keys = FR_ARENA_NEW(run->arena, fr_keys);
    keys->source = source;
    return keys;
}

fr_narrowing fr_run_linked_keys(fr_run *run, const fr_links *links, const fr_sql *source) {
    fr_keys *keys = new_keys(run, source);
    fr_narrowing narrowing = {keys};
    FR_EACH (link, *links) {
        bool one_type = fr_text_equal(link->inner->type, link->outer->type);
        FR_PUSH(run->arena, keys->parts,
                (fr_key_part){.value = fr_render_guarded(run->arena, link->outer, 0),
                              .compare = link->compare,
                              .type = one_type ? link->outer->type : NULL});
        FR_PUSH(run->arena, narrowing.values, link->inner);
    }
    if (run->rc == FR_OK) run->rc = fr_keys_measure(run->conn, run->arena, keys, run->err);
    return narrowing;
}

fr_narrowing fr_run_same_keys(fr_run *run, const fr_cols *columns, const fr_sql *source) {
    fr_links links = {0};
    FR_EACH (col, *columns) {
        fr_expr *value = fr_expr_column(&run->algebra, *col);
        /* A row id is never NULL, which spares looking. */
        bool is_id = fr_text_equal((*col)->name, FR_ROW_ID);
        FR_PUSH(run->arena, links, (fr_link){value, is_id ? "=" : FR_SAME_KEY, value});
    }
    return fr_run_linked_keys(run, &links, source);
}

/* With `defs`, the values are first rewritten in terms of what those are made from. */
static fr_narrowings translate(fr_run *run, const fr_narrowings *narrowings, const fr_defs *defs,
                               const fr_cols *columns) {
    fr_narrowings kept = {0};
    FR_EACH (narrowing, *narrowings) {
        fr_narrowing below = {narrowing->keys};
        bool any = false;
        FR_EACH (value, narrowing->values) {
            fr_expr *expr =
                *value && defs ? fr_expr_substitute(&run->algebra, *value, defs) : *value;
            bool usable = expr && fr_expr_is_over(run->arena, expr, columns) &&
                          !(fr_expr_facts(expr) & FR_FACT_CLOCK);
            FR_PUSH(run->arena, below.values, usable ? expr : NULL);
            any |= usable;
        }
        if (any) FR_PUSH(run->arena, kept, below);
    }
    return kept;
}

fr_narrowings fr_run_narrowings_over(fr_run *run, const fr_narrowings *narrowings,
                                     const fr_cols *columns) {
    return translate(run, narrowings, NULL, columns);
}

static fr_narrowings for_input(fr_run *run, const fr_rel *rel, const fr_rel *input,
                               const fr_narrowings *narrowings) {
    fr_cols columns = fr_rel_columns(run->arena, input);
    fr_defs by_position = {0};
    if (rel->kind == FR_REL_SET)
        for (size_t i = 0; i < columns.count; i++)
            FR_PUSH(
                run->arena, by_position,
                (fr_def){rel->columns.items[i], fr_expr_column(&run->algebra, columns.items[i])});
    return translate(run, narrowings, rel->kind == FR_REL_PROJECT ? &rel->defs : &by_position,
                     &columns);
}

static int64_t rows_of(const fr_run *run, const fr_rel *scan) {
    return fr_point_rows(run->sources[fr_scan_source(scan)].to);
}

int64_t fr_run_largest_table(const fr_run *run, const fr_rel *rel) {
    int64_t largest = 0;
    fr_rels scans = fr_rel_scans(run->arena, rel);
    FR_EACH (scan, scans) largest = FR_MAX(largest, rows_of(run, *scan));
    return largest;
}

/* `ranges` may be NULL. */
static const fr_sql *scan_rows(const fr_run *run, const fr_rel *scan, fr_phase phase,
                               const fr_sql *ranges) {
    const fr_run_source *source = &run->sources[fr_scan_source(scan)];
    int64_t to = source->to.version;
    int64_t born_by = phase == FR_PHASE_KEPT ? source->from.version : to;
    if (ranges)
        return fr_render_scan(run->arena, scan,
                              fr_run_rows_within(run, source->table, born_by, to, ranges));
    fr_sql *rows = FR_SQL_NEW(run->arena, "");
    fr_table_sql_kept(rows, run->conn, source->table, born_by, to);
    return fr_render_scan(run->arena, scan, rows);
}

const fr_sql *fr_run_from_scratch(fr_run *run, const fr_rel *rel) {
    fr_stand_ins stand_ins = {0};
    fr_rels scans = fr_rel_scans(run->arena, rel);
    FR_EACH (scan, scans) {
        FR_PUSH(run->arena, stand_ins,
                (fr_stand_in){*scan, scan_rows(run, *scan, FR_PHASE_NEW, NULL)});
        run->step_report->rows_read += rows_of(run, *scan);
    }
    return fr_render_rel(run->arena, rel, &stand_ins, run->job->clock);
}

/* A step that reads all of its largest table has saved nothing worth the name. */
static void count_whole_table(fr_run *run, const fr_rel *scan, fr_phase phase) {
    const fr_run_source *source = &run->sources[fr_scan_source(scan)];
    int64_t rows = rows_of(run, scan);
    if (phase == FR_PHASE_KEPT) rows -= FR_MIN(rows, source->to.added - source->from.added);
    run->step_report->rows_read += rows;
    if (rows == 0 || rows_of(run, scan) < fr_run_largest_table(run, run->step->rel)) return;
    bool is_input = !fr_plan_source_step(run->plan, fr_scan_source(scan));
    fr_run_announce(run, scan,
                    fr_arena_printf(run->arena, "no key narrowed the change, so all of %s was read",
                                    is_input ? scan->label : "an earlier step"));
}

/* Nor has one whose few changed rows share their keys with nearly all the others. */
static void count_matches(fr_run *run, const fr_rel *rel, int64_t rows) {
    int64_t so_far = run->step_report->rows_read;
    run->step_report->rows_read += rows;
    if (rows >= MANY_ROWS && rows > 10 * so_far &&
        rows * 10 >= 9 * fr_run_largest_table(run, run->step->rel))
        fr_run_announce(run, rel, "nearly every row shares a key with the changed ones");
}

static fr_run_note note_for(const fr_run *run, const fr_rel *rel, fr_phase phase) {
    fr_run_note found = {rel};
    if (phase != FR_PHASE_KEPT) return found;
    FR_EACH (note, run->notes) {
        if (note->rel != rel) continue;
        if (note->cancelled) found.cancelled = note->cancelled;
        if (note->flipped) found.flipped = note->flipped;
    }
    return found;
}

/* At least the rows that match. Sets *uncounted if some come from a table and are not counted. */
static const fr_sql *candidates(fr_run *run, const fr_rel *rel, fr_phase phase,
                                const fr_narrowings *narrowings, bool *uncounted) {
    if (rel->kind == FR_REL_SCAN) {
        if (narrowings->count > 0)
            *uncounted = true;
        else
            count_whole_table(run, rel, phase);
        const fr_table *table = run->sources[fr_scan_source(rel)].table;
        return scan_rows(run, rel, phase, fr_run_key_ranges(run, table, narrowings));
    }
    if (fr_rel_is_plain_join(rel)) return fr_run_join_rows(run, rel, phase, narrowings);
    const fr_sql *flipped = note_for(run, rel, phase).flipped;
    fr_stand_ins stand_ins = {0};
    FR_EACH (input, rel->inputs) {
        fr_narrowings below = for_input(run, rel, *input, narrowings);
        const fr_sql *rows = candidates(run, *input, phase, &below, uncounted);
        if (flipped)
            rows =
                FR_SQL_NEW(run->arena, "(SELECT * FROM %S WHERE (%S) IS NOT TRUE)", rows, flipped);
        FR_PUSH(run->arena, stand_ins, (fr_stand_in){*input, rows});
        if (rel->kind != FR_REL_SET) break; /* any other input is a constant */
    }
    return fr_render_rel(run->arena, rel, &stand_ins, run->job->clock);
}

static const fr_sql *matching(fr_run *run, const fr_sql *rows, const fr_narrowings *narrowings) {
    if (!rows) return NULL;
    FR_EACH (narrowing, *narrowings) {
        fr_strings values = {0};
        FR_EACH (value, narrowing->values)
            FR_PUSH(run->arena, values, *value ? fr_render_guarded(run->arena, *value, 0) : NULL);
        rows = fr_keys_match(run->arena, narrowing->keys, rows, &values);
    }
    return rows;
}

fr_staged fr_run_read(fr_run *run, const fr_rel *rel, fr_phase phase,
                      const fr_narrowings *narrowings) {
    fr_cols columns = fr_rel_columns(run->arena, rel);
    bool uncounted = false;
    const fr_sql *stored = candidates(run, rel, phase, narrowings, &uncounted);
    const fr_sql *cancelled = note_for(run, rel, phase).cancelled;
    const fr_sql *rows = fr_render_union(run->arena, &columns, matching(run, stored, narrowings),
                                         matching(run, cancelled, narrowings));
    if (narrowings->count == 0) return (fr_staged){rows, -1};
    fr_staged staged = fr_run_stage(run, FR_SQL_NEW(run->arena, "SELECT %S FROM %S",
                                                    fr_render_list(run->arena, &columns), rows));
    if (uncounted) count_matches(run, rel, staged.count);
    return staged;
}

fr_staged fr_run_read_by(fr_run *run, const fr_rel *rel, fr_phase phase, fr_narrowing narrowing) {
    return fr_run_read(run, rel, phase,
                       &(fr_narrowings){.items = &narrowing, .count = narrowing.values.count > 0});
}

const fr_sql *fr_run_view(fr_run *run, const fr_rel *rel, fr_narrowing narrowing) {
    fr_narrowings narrowings = {.items = &narrowing, .count = 1};
    bool uncounted = false;
    return matching(run, candidates(run, rel, FR_PHASE_NEW, &narrowings, &uncounted), &narrowings);
}
