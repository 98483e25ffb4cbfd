/* Finds columns that tell a result's rows apart, for its sink to be keyed by. */
#include "flink/translator.h"

typedef struct twins {
    fr_col *a, *b;
} twins;

typedef struct facts {
    bool has_key, in_order;
    fr_cols key, never_null;
    FR_LIST(twins) equal;
} facts;

typedef struct finder {
    fr_flink_translator *t;
    fr_flink_printer *p;
    fr_arena *arena;
} finder;

static facts facts_of(const finder *f, const fr_rel *rel);

bool fr_flink_has_index(const fr_indexes *indexes, size_t index) {
    FR_EACH (each, *indexes)
        if (*each == index) return true;
    return false;
}

static facts of_scan(const finder *f, const fr_rel *scan) {
    const fr_object *object = fr_catalog_by_id(f->t->pipeline->catalog, scan->object_id);
    const fr_flink_key *key = &fr_flink_table_of(f->t, object)->key;
    facts own = {key->exists, key->in_order};
    FR_EACH (index, key->columns) FR_PUSH(f->arena, own.key, scan->columns.items[*index]);
    FR_EACH (index, key->never_null) FR_PUSH(f->arena, own.never_null, scan->columns.items[*index]);
    return own;
}

static bool are_equal(const facts *known, const fr_col *a, const fr_col *b) {
    FR_EACH (pair, known->equal)
        if ((pair->a == a && pair->b == b) || (pair->a == b && pair->b == a)) return true;
    return a == b;
}

static facts through_defs(const finder *f, const facts *below, const fr_defs *defs) {
    facts own = {below->has_key, below->in_order};
    FR_EACH (col, below->key) {
        const fr_def *found = NULL;
        FR_EACH (def, *defs)
            if (!found && def->expr->col && are_equal(below, def->expr->col, *col)) found = def;
        if (found) fr_cols_add(f->arena, &own.key, found->col);
        own.has_key &= found != NULL;
    }
    FR_EACH (def, *defs)
        if (def->expr->col && fr_cols_has(&below->never_null, def->expr->col))
            FR_PUSH(f->arena, own.never_null, def->col);
    return own;
}

static facts keyed_by(const finder *f, facts below, const fr_exprs *keys) {
    facts own = {true, true, .never_null = below.never_null, .equal = below.equal};
    FR_EACH (key, *keys) {
        if (!(*key)->col) return (facts){.never_null = below.never_null};
        fr_cols_add(f->arena, &own.key, (*key)->col);
    }
    return own;
}

static bool is_matched_whole(const facts *side, const facts *pairs, const fr_cols *other) {
    size_t matched = 0;
    FR_EACH (col, side->key) {
        bool found = false;
        FR_EACH (each, *other) found |= are_equal(pairs, *col, *each);
        matched += found;
    }
    return side->has_key && matched == side->key.count;
}

static facts of_join(const finder *f, const fr_rel *join) {
    facts left = facts_of(f, join->inputs.items[0]), pairs = {0};
    left.in_order = false;
    if (join->join == FR_JOIN_SEMI || join->join == FR_JOIN_ANTI) return left;
    if (join->lateral || (join->join != FR_JOIN_INNER && join->join != FR_JOIN_LEFT)) return pairs;
    facts right = facts_of(f, join->inputs.items[1]);
    fr_exprs tests = {0};
    fr_expr_conjuncts(f->arena, join->condition, &tests);
    FR_EACH (test, tests) {
        if ((*test)->kind != FR_EXPR_COMPARE || !fr_text_equal((*test)->text, "=")) continue;
        fr_col *a = (*test)->args.items[0]->col, *b = (*test)->args.items[1]->col;
        if (a && b && fr_text_equal(a->type, b->type)) FR_PUSH(f->arena, pairs.equal, {a, b});
    }
    fr_cols lefts = fr_rel_columns(f->arena, join->inputs.items[0]);
    fr_cols rights = fr_rel_columns(f->arena, join->inputs.items[1]);
    bool is_inner = join->join == FR_JOIN_INNER;
    if (is_inner && !is_matched_whole(&right, &pairs, &lefts) &&
        is_matched_whole(&left, &pairs, &rights)) {
        left.key = right.key;
        left.has_key = right.has_key;
    } else if (!is_matched_whole(&right, &pairs, &lefts)) {
        left.has_key &= right.has_key;
        FR_EACH (col, right.key) FR_PUSH(f->arena, left.key, *col);
    }
    if (!is_inner) return left;
    FR_EACH (col, right.never_null) FR_PUSH(f->arena, left.never_null, *col);
    FR_EACH (pair, pairs.equal) FR_PUSH(f->arena, left.equal, *pair);
    return left;
}

static facts of_aggregate(const finder *f, const fr_rel *rel) {
    if (rel->sets.count > 0) return (facts){0};
    facts below = facts_of(f, rel->inputs.items[0]);
    facts own = {true, true, .never_null = through_defs(f, &below, &rel->keys).never_null};
    FR_EACH (key, rel->keys) FR_PUSH(f->arena, own.key, key->col);
    return own;
}

static facts of_kind(const finder *f, const fr_rel *rel) {
    if (rel->kind == FR_REL_SCAN) return of_scan(f, rel);
    if (rel->kind == FR_REL_JOIN) return of_join(f, rel);
    if (rel->kind == FR_REL_AGGREGATE) return of_aggregate(f, rel);
    if (rel->inputs.count != 1 || rel->kind == FR_REL_UNNEST || rel->kind == FR_REL_TIME_WINDOWS)
        return (facts){0};
    facts below = facts_of(f, rel->inputs.items[0]);
    if (rel->kind == FR_REL_PROJECT) return through_defs(f, &below, &rel->defs);
    if (rel->kind == FR_REL_DISTINCT && rel->on.count > 0) return keyed_by(f, below, &rel->on);
    if (rel->kind == FR_REL_DISTINCT)
        return (facts){true, true, fr_rel_columns(f->arena, rel), below.never_null};
    const fr_def *def = rel->defs.items;
    if (rel->defs.count == 1 && fr_text_equal(def->expr->text, "row_number") &&
        f->p->most_rank[def->col->id] == 1)
        return keyed_by(f, below, &def->expr->window->partition);
    below.in_order &= rel->kind == FR_REL_FILTER;
    return below;
}

/* A subquery of a filter or a select list becomes a join above the node's input. */
static facts facts_of(const finder *f, const fr_rel *rel) {
    facts own = of_kind(f, rel);
    fr_expr_slots exprs = fr_rel_exprs(f->arena, rel);
    FR_EACH (slot, exprs) own.in_order &= !(fr_expr_facts(**slot) & FR_FACT_SUBQUERY);
    return own;
}

fr_flink_key fr_flink_find_key(fr_flink_translator *t, fr_flink_printer *p, const fr_rel *root) {
    facts found = facts_of(&(finder){t, p, t->arena}, root);
    fr_flink_key key = {found.has_key, .in_order = found.in_order};
    fr_cols columns = fr_rel_columns(t->arena, root);
    for (size_t i = 0; i < columns.count; i++) {
        if (key.exists && fr_cols_has(&found.key, columns.items[i]))
            FR_PUSH(t->arena, key.columns, i);
        if (fr_cols_has(&found.never_null, columns.items[i])) FR_PUSH(t->arena, key.never_null, i);
    }
    return key;
}
