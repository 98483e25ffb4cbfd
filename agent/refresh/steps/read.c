/* Reads the rows of a linear tree that have given keys, taking the keys down to its tables. */
#include "core/text.h"
#include "refresh/steps/timed.h"
#include "store/mirror.h"

static fr_keys *new_keys(fr_run *run, const fr_sql *source) {
    fr_keys *keys = FR_ARENA_NEW(run->arena, fr_keys);
    keys->source = source;
    return keys;
}

/* NULL unless `value` is only a column. */
static const char *column_name(const fr_run *run, const fr_expr *value) {
    return value && value->kind == FR_EXPR_COLUMN ? fr_render_col(run->arena, value->col) : NULL;
}

fr_narrowing fr_run_linked_keys(fr_run *run, const fr_links *links, const fr_sql *source) {
    fr_keys *keys = new_keys(run, source);
    fr_narrowing narrowing = {keys};
    FR_EACH (link, *links) {
        bool one_type = fr_text_equal(link->inner->type, link->outer->type);
        FR_PUSH(run->arena, keys->parts,
                (fr_key_part){.value = fr_render_guarded(run->arena, link->outer, 0),
                              .compare = link->compare,
                              .type = one_type ? link->outer->type : NULL,
                              .column = column_name(run, link->outer)});
        FR_PUSH(run->arena, narrowing.values, link->inner);
    }
    if (run->rc == FR_OK) run->rc = fr_keys_measure(run->conn, run->arena, keys, run->err);
    fr_run_measure_times(run, links, keys);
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

int64_t fr_run_weigh(const fr_run *run, int64_t rows) {
    return fr_store_weigh(fr_conn_store(run->conn), rows);
}

int64_t fr_run_largest_table(const fr_run *run, const fr_rel *rel) {
    int64_t largest = 0;
    fr_rels scans = fr_rel_scans(run->arena, rel);
    FR_EACH (scan, scans) largest = FR_MAX(largest, rows_of(run, *scan));
    return largest;
}

/* `where` is over the stored columns, and may be NULL. */
static const fr_sql *scan_rows(const fr_run *run, const fr_rel *scan, fr_phase phase,
                               const fr_sql *where) {
    const fr_run_source *source = &run->sources[fr_scan_source(scan)];
    int64_t to = source->to.version;
    int64_t born_by = phase == FR_PHASE_KEPT ? source->from.version : to;
    if (where && fr_table_get_spec(source->table)->input)
        return fr_render_scan(run->arena, scan,
                              fr_run_rows_within(run, source->table, born_by, to, where));
    fr_sql *rows = FR_SQL_NEW(run->arena, "");
    fr_table_sql_query(
        rows, run->conn, source->table,
        &(fr_table_query){FR_ROWS_KEPT, born_by, to, fr_render_scan_list(run->arena, scan), where});
    return rows;
}

const fr_sql *fr_run_from_scratch(fr_run *run, const fr_rel *rel) {
    fr_stand_ins stand_ins = {0};
    fr_rels scans = fr_rel_scans(run->arena, rel);
    FR_EACH (scan, scans) {
        FR_PUSH(run->arena, stand_ins,
                (fr_stand_in){*scan, scan_rows(run, *scan, FR_PHASE_NEW, NULL)});
        run->step_report->rows_read += rows_of(run, *scan);
    }
    fr_run_release_all(run, rel, &stand_ins);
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

/* What is known of the rows that a read has found so far. */
typedef struct findings {
    bool uncounted;             /* some come from a table, and are not counted */
    bool loose;                 /* some may match no key */
    FR_LIST(fr_key_read) scans; /* that a mirror might have spared */
} findings;

static size_t count_values(const fr_narrowings *narrowings) {
    size_t count = 0;
    FR_EACH (narrowing, *narrowings)
        FR_EACH (value, narrowing->values) count += *value != NULL;
    return count;
}

/* Tests the keys as the table is scanned, which spares planning and building a join. */
static const fr_sql *key_test(fr_run *run, const fr_rel *scan, const fr_narrowing *narrowing) {
    if (fr_table_get_spec(run->sources[fr_scan_source(scan)].table)->input) return NULL;
    fr_strings columns = {0};
    FR_EACH (value, narrowing->values) {
        if (*value && (*value)->kind != FR_EXPR_COLUMN) return NULL;
        FR_PUSH(run->arena, columns, *value ? fr_render_named(run->arena, *value, true) : NULL);
    }
    return fr_keys_test(run->arena, narrowing->keys, &columns,
                        fr_run_weigh(run, rows_of(run, scan)));
}

static const fr_sql *match_one(fr_run *run, const fr_sql *rows, const fr_narrowing *narrowing) {
    fr_strings values = {0};
    bool plain = true;
    FR_EACH (value, narrowing->values) {
        FR_PUSH(run->arena, values, *value ? fr_render_guarded(run->arena, *value, 0) : NULL);
        plain &= !*value || (*value)->kind == FR_EXPR_COLUMN;
    }
    const fr_sql *held =
        plain ? fr_keys_match_held(run->arena, narrowing->keys, rows, &values) : NULL;
    if (fr_held_count(held) == 0) return NULL;
    return held ? held : fr_keys_match(run->arena, narrowing->keys, rows, &values);
}

static const fr_sql *matching(fr_run *run, const fr_sql *rows, const fr_narrowings *narrowings) {
    FR_EACH (narrowing, *narrowings)
        if (rows) rows = match_one(run, rows, narrowing);
    return rows;
}

/* False unless the keys are held, and each value is a column of the scan. */
static bool as_key_read(const fr_run *run, const fr_narrowing *narrowing, fr_key_read *read) {
    fr_strings columns = {0};
    FR_EACH (value, narrowing->values) {
        if (*value && (*value)->kind != FR_EXPR_COLUMN) return false;
        FR_PUSH(run->arena, columns, *value ? (*value)->col->name : NULL);
    }
    read->keys = narrowing->keys->source;
    return fr_keys_as_held(run->arena, narrowing->keys, &columns, &read->on);
}

/* By the narrowing that has the most columns, and of those the first: it is nearest to the change.
 * The same read must choose the same way each time, or each way would get a mirror. */
static fr_key_read read_for_mirror(const fr_run *run, const fr_rel *scan, fr_phase phase,
                                   const fr_narrowings *narrowings) {
    const fr_run_source *source = &run->sources[fr_scan_source(scan)];
    fr_key_read best = {0};
    FR_EACH (narrowing, *narrowings) {
        fr_key_read read = {source->table, source->to,
                            (phase == FR_PHASE_KEPT ? source->from : source->to).version};
        if (as_key_read(run, narrowing, &read) && read.on.count > best.on.count) best = read;
    }
    return best;
}

/* The scan that `rel` is, or that it filters in a way that a mirror can; otherwise NULL. */
static const fr_rel *mirrorable_scan(const fr_run *run, const fr_rel *rel) {
    if (rel->kind == FR_REL_SCAN) return rel;
    if (rel->kind != FR_REL_FILTER || rel->inputs.items[0]->kind != FR_REL_SCAN ||
        (fr_expr_facts(rel->condition) & (FR_FACT_CLOCK | FR_FACT_VOLATILE | FR_FACT_SUBQUERY)))
        return NULL;
    const fr_rel *scan = rel->inputs.items[0];
    return fr_table_get_spec(run->sources[fr_scan_source(scan)].table)->forgets ? NULL : scan;
}

/* False if no mirror has them. Otherwise *out is the matching rows of `rel`, with at least the
 * columns `wanted`, or NULL for none. */
static bool read_mirror(fr_run *run, const fr_rel *rel, fr_cols wanted, fr_phase phase,
                        const fr_narrowings *narrowings, findings *found, const fr_sql **out) {
    const fr_rel *scan = mirrorable_scan(run, rel);
    fr_key_read read = read_for_mirror(run, scan, phase, narrowings);
    if (!read.table || run->rc != FR_OK) return false;
    if (rel != scan) read.filter = fr_render_named(run->arena, rel->condition, true);
    FR_EACH (narrowing, *narrowings)
        FR_EACH (value, narrowing->values)
            if (*value) fr_expr_columns(run->arena, *value, &wanted);
    FR_EACH (col, wanted) FR_PUSH(run->arena, read.columns, (*col)->name);
    const fr_sql *rows = NULL;
    run->rc = fr_mirror_read(run->conn, &read, &rows, run->err);
    if (!rows) {
        FR_PUSH(run->arena, found->scans, read);
        return false;
    }
    found->uncounted = true;
    fr_strings names = fr_rendered_names(run->arena, &wanted);
    *out = fr_held_count(rows) > 0 ? fr_held_pick(rows, &read.columns, &names) : NULL;
    if (count_values(narrowings) > read.on.count) *out = matching(run, *out, narrowings);
    return true;
}

static const fr_sql *scan_candidates(fr_run *run, const fr_rel *scan, fr_phase phase,
                                     const fr_narrowings *narrowings, findings *found) {
    if (narrowings->count == 0) count_whole_table(run, scan, phase);
    found->uncounted |= narrowings->count > 0;
    const fr_table *table = run->sources[fr_scan_source(scan)].table;
    bool small = !fr_table_get_spec(table)->input &&
                 fr_run_weigh(run, rows_of(run, scan)) < FR_ROWS_WORTH_RANGES;
    const fr_sql *where = small ? NULL : fr_run_key_ranges(run, table, narrowings);
    FR_EACH (narrowing, *narrowings) {
        const fr_sql *test = key_test(run, scan, narrowing);
        found->loose |= !test;
        if (test) where = where ? FR_SQL_NEW(run->arena, "%S AND %S", test, where) : test;
    }
    return scan_rows(run, scan, phase, where);
}

static const fr_sql *no_rows(const fr_run *run, const fr_rel *rel) {
    fr_cols columns = fr_rel_columns(run->arena, rel);
    return fr_render_empty(run->arena, &columns);
}

/* The columns of `input` that `rel` reads or passes on. */
static fr_cols columns_used(const fr_run *run, const fr_rel *rel, const fr_rel *input) {
    fr_cols used = {0};
    if (!rel || rel->kind != FR_REL_PROJECT) {
        fr_cols all = fr_rel_columns(run->arena, input);
        FR_EACH (col, all) FR_PUSH(run->arena, used, *col);
        return used;
    }
    FR_EACH (def, rel->defs) fr_expr_columns(run->arena, def->expr, &used);
    return used;
}

/* At least the rows that match, or NULL for none. `reader` is the node above, or NULL. */
static const fr_sql *candidates(fr_run *run, const fr_rel *rel, const fr_rel *reader,
                                fr_phase phase, const fr_narrowings *narrowings, findings *found) {
    const fr_sql *mirrored = NULL;
    bool was_asked = reader && mirrorable_scan(run, reader);
    if (!was_asked && mirrorable_scan(run, rel) &&
        read_mirror(run, rel, columns_used(run, reader, rel), phase, narrowings, found, &mirrored))
        return mirrored;
    if (rel->kind == FR_REL_SCAN) return scan_candidates(run, rel, phase, narrowings, found);
    found->loose |= rel->inputs.count == 0 || fr_rel_is_plain_join(rel);
    if (fr_rel_is_plain_join(rel)) return fr_run_join_rows(run, rel, phase, narrowings);
    const fr_sql *flipped = note_for(run, rel, phase).flipped;
    fr_stand_ins stand_ins = {0};
    FR_EACH (input, rel->inputs) {
        fr_narrowings below = for_input(run, rel, *input, narrowings);
        found->loose |= count_values(&below) < count_values(narrowings);
        if (rel->windows) fr_run_narrow_events(run, rel, narrowings, &below);
        const fr_sql *rows = candidates(run, *input, rel, phase, &below, found);
        if (!rows && (rel->kind == FR_REL_FILTER || rel->kind == FR_REL_PROJECT)) return NULL;
        if (!rows) rows = no_rows(run, *input);
        if (flipped)
            rows =
                FR_SQL_NEW(run->arena, "(SELECT * FROM %S WHERE (%S) IS NOT TRUE)", rows, flipped);
        FR_PUSH(run->arena, stand_ins, (fr_stand_in){*input, rows});
        if (rel->kind != FR_REL_SET) break; /* any other input is a constant */
    }
    return fr_render_rel(run->arena, rel, &stand_ins, run->job->clock);
}

static const fr_sql *stored_matches(fr_run *run, const fr_rel *rel, fr_phase phase,
                                    const fr_narrowings *narrowings, findings *found) {
    const fr_sql *rows = candidates(run, rel, NULL, phase, narrowings, found);
    return found->loose ? matching(run, rows, narrowings) : rows;
}

fr_staged fr_run_read(fr_run *run, const fr_rel *rel, fr_phase phase,
                      const fr_narrowings *narrowings) {
    fr_cols columns = fr_rel_columns(run->arena, rel);
    findings found = {0};
    const fr_sql *stored = stored_matches(run, rel, phase, narrowings, &found);
    fr_scan_meter meter = fr_scan_meter_start(run->conn);
    const fr_sql *cancelled = matching(run, note_for(run, rel, phase).cancelled, narrowings);
    if (narrowings->count > 0 && stored && fr_held_count(cancelled) > 0)
        stored = fr_run_keep(run, &columns, stored).relation; /* so that the union needs no SQL */
    const fr_sql *rows = fr_render_union(run->arena, &columns, stored, cancelled);
    if (narrowings->count == 0) return (fr_staged){rows ? rows : no_rows(run, rel), -1};
    if (!rows) return (fr_staged){no_rows(run, rel), 0};
    fr_staged staged = fr_run_keep(run, &columns, rows);
    if (found.uncounted) count_matches(run, rel, staged.count);
    FR_EACH (scan, found.scans) fr_mirror_note_scan(run->conn, scan, meter, staged.count);
    return staged;
}

fr_staged fr_run_read_by(fr_run *run, const fr_rel *rel, fr_phase phase, fr_narrowing narrowing) {
    return fr_run_read(run, rel, phase,
                       &(fr_narrowings){.items = &narrowing, .count = narrowing.values.count > 0});
}

const fr_sql *fr_run_view(fr_run *run, const fr_rel *rel, fr_narrowing narrowing) {
    fr_narrowings narrowings = {.items = &narrowing, .count = 1};
    const fr_sql *rows = stored_matches(run, rel, FR_PHASE_NEW, &narrowings, &(findings){0});
    return rows ? rows : no_rows(run, rel);
}
