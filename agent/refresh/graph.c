/* Which dynamic table reads which, worked out from the catalog alone. */
#include "core/text.h"
#include "refresh/pipeline.h"
#include "store/job.h"
#include "store/marks.h"

#include <stdlib.h>
#include <string.h>

fr_node *fr_graph_find(const fr_refresher *refresher, int64_t id) {
    FR_EACH (node, refresher->nodes)
        if ((*node)->id == id) return *node;
    return NULL;
}

const char *fr_node_pool(const fr_node *node) {
    return node->object && node->object->schedule.pool ? node->object->schedule.pool : "default";
}

static fr_node *new_node(fr_refresher *refresher, int64_t id) {
    fr_node *node = FR_NEW(fr_node);
    *node = (fr_node){.id = id, .report_arena = fr_arena_new()};
    fr_cell failure = fr_mark_get(refresher->store, id, FR_MARK_FAILURE, node->report_arena);
    if (failure.text) {
        const char *hint = failure.text + FR_MIN(strlen(failure.text) + 1, failure.size);
        fr_error_set(&node->failure, FR_E_DATA, -1, hint, "%s", failure.text);
        node->failing = true;
    }
    return node;
}

void fr_node_release(fr_node *node) {
    if (--node->references > 0) return;
    fr_plan_free(node->plan);
    fr_arena_free(node->report_arena);
    free(node);
}

typedef struct building {
    const fr_catalog *catalog;
    fr_arena *arena;
    fr_nodes all, placed;
} building;

static bool add_once(fr_arena *arena, fr_objects *objects, const fr_object *object) {
    FR_EACH (each, *objects)
        if (*each == object) return false;
    FR_PUSH(arena, *objects, object);
    return true;
}

static void find_inputs(building *b, fr_node *node, const fr_object *reader, fr_objects *seen) {
    static const fr_object_kind kinds[] = {FR_OBJECT_TABLE, FR_OBJECT_MACRO};
    node->plan_key = fr_hash(node->plan_key, &reader->revision, sizeof reader->revision);
    FR_EACH (name, reader->reads) {
        for (size_t i = 0; i < FR_COUNT(kinds); i++) {
            const fr_object *read = fr_catalog_find(b->catalog, kinds[i], name->schema, name->name);
            if (!read || !add_once(b->arena, seen, read)) continue;
            if (!read->table) {
                find_inputs(b, node, read, seen);
                continue;
            }
            node->plan_key = fr_hash(node->plan_key, &read->revision, sizeof read->revision);
            FR_PUSH(b->arena, node->inputs, read);
        }
    }
}

static void place(building *b, fr_node *node) {
    if (node->visited) return;
    node->visited = true;
    find_inputs(b, node, node->object, &(fr_objects){0});
    FR_EACH (input, node->inputs) {
        FR_EACH (other, b->all) {
            if ((*other)->object != *input && (*other)->target != (*input)->table) continue;
            place(b, *other);
            /* Cycles are refused when a table is defined; one here would hang its passes. */
            if ((*other)->placed) FR_PUSH(b->arena, node->upstream, *other);
        }
    }
    node->placed = true;
    FR_PUSH(b->arena, b->placed, node);
}

/* Readers come later, so going backwards each has its own lag before it lends it. */
static void set_target_lags(const fr_nodes *nodes) {
    for (size_t i = nodes->count; i-- > 0;) {
        fr_node *node = nodes->items[i];
        const fr_schedule *schedule = &node->object->schedule;
        if (schedule->kind == FR_SCHEDULE_LAG) node->target_lag = schedule->period;
        if (schedule->kind == FR_SCHEDULE_INTERVAL) node->target_lag = 2 * schedule->period;
        if (node->target_lag == 0 || node->object->suspended) continue;
        FR_EACH (each, node->upstream) {
            fr_node *input = *each;
            if (input->object->schedule.kind == FR_SCHEDULE_DOWNSTREAM &&
                (input->target_lag == 0 || node->target_lag < input->target_lag))
                input->target_lag = node->target_lag;
        }
    }
}

static void forget_catalog(fr_node *node) {
    node->object = NULL;
    node->target = NULL;
    node->inputs = (fr_objects){0};
    node->upstream = (fr_nodes){0};
    node->plan_key = FR_HASH_START;
    node->target_lag = 0;
    node->placed = node->visited = false;
}

void fr_graph_follow_catalog(fr_refresher *refresher) {
    building b = {.catalog = fr_catalog_acquire(refresher->store)};
    if (b.catalog == refresher->catalog) {
        fr_catalog_release(b.catalog);
        return;
    }
    b.arena = fr_arena_new();
    FR_EACH (node, refresher->nodes) forget_catalog(*node);
    FR_EACH (object, b.catalog->objects) {
        if (!fr_object_is_refreshed(*object) || !(*object)->table) continue;
        fr_node *node = fr_graph_find(refresher, (*object)->id);
        if (!node) node = new_node(refresher, (*object)->id);
        forget_catalog(node);
        node->object = *object;
        const fr_object *target = fr_job_target(b.catalog, *object);
        if (target && !(*object)->suspended && !fr_object_has_connector(target))
            node->target = target->table;
        node->references++;
        FR_PUSH(b.arena, b.all, node);
    }
    FR_EACH (node, b.all) {
        place(&b, *node);
        /* What changed may be the mend, so a failing table need not sit out its back-off. */
        if ((*node)->plan_key != (*node)->compiled_key) (*node)->retry_at = 0;
    }
    set_target_lags(&b.placed);
    fr_graph_free(refresher);
    refresher->catalog = b.catalog;
    refresher->graph_arena = b.arena;
    refresher->nodes = b.placed;
}

void fr_graph_free(fr_refresher *refresher) {
    FR_EACH (node, refresher->nodes) fr_node_release(*node);
    fr_arena_free(refresher->graph_arena);
    fr_catalog_release(refresher->catalog);
}

void fr_node_find_blocker(fr_node *node) {
    node->blocker = NULL;
    FR_EACH (each, node->upstream) {
        const fr_node *input = *each;
        if (input->failing || input->object->suspended) node->blocker = input;
        if (input->blocker) node->blocker = input->blocker;
    }
}

void fr_graph_mark_upstream(fr_refresher *refresher, const fr_nodes *roots) {
    FR_EACH (node, refresher->nodes) (*node)->visited = false;
    FR_EACH (root, *roots) (*root)->visited = true;
    for (size_t i = refresher->nodes.count; i-- > 0;) {
        const fr_node *node = refresher->nodes.items[i];
        if (node->visited)
            FR_EACH (input, node->upstream) (*input)->visited = true;
    }
}

fr_code fr_graph_check_resumed(fr_refresher *refresher, const fr_nodes *inputs, fr_arena *arena,
                               fr_error *err) {
    fr_graph_mark_upstream(refresher, inputs);
    FR_EACH (node, refresher->nodes) {
        if (!(*node)->visited || !(*node)->object->suspended) continue;
        const char *label = fr_object_label(arena, (*node)->object);
        fr_error_set(err, FR_E_INVALID, -1, NULL, "%s, which is upstream, is suspended", label);
        return fr_error_hint(err, "Run ALTER DYNAMIC TABLE %s RESUME first.", label);
    }
    return FR_OK;
}

void fr_graph_add_set_mates(const fr_refresher *refresher, fr_arena *arena, fr_nodes *roots,
                            fr_micros now) {
    FR_EACH (each, refresher->nodes) {
        fr_node *node = *each;
        const char *set = fr_settings_get(&node->object->properties, FR_JOB_SET);
        bool is_free = now == INT64_MAX || (node->free_at <= now && !node->turns);
        if (!set || node->object->suspended || !is_free) continue;
        bool has_mate = false, is_root = false;
        FR_EACH (root, *roots) {
            is_root = is_root || *root == node;
            has_mate =
                has_mate ||
                fr_text_equal(fr_settings_get(&(*root)->object->properties, FR_JOB_SET), set);
        }
        if (has_mate && !is_root) FR_PUSH(arena, *roots, node);
    }
}

fr_capture *fr_graph_capture(const fr_refresher *refresher, fr_arena *arena, fr_micros *now) {
    size_t count = 0;
    FR_EACH (node, refresher->nodes) count += 1 + (*node)->inputs.count;
    fr_capture *captures = fr_arena_alloc(arena, count, sizeof *captures);
    fr_capture *next = captures;
    FR_EACH (node, refresher->nodes) {
        (next++)->table = (*node)->object->table;
        FR_EACH (input, (*node)->inputs) (next++)->table = (*input)->table;
    }
    *now = fr_store_capture(refresher->store, captures, count, arena);
    return captures;
}

int64_t fr_node_pending(const fr_node *node, const fr_capture *captures) {
    int64_t pending = 0;
    for (size_t i = 1; i <= node->inputs.count; i++) {
        fr_point end = captures[i].point;
        int64_t unread = fr_point_rows(end);
        FR_EACH (cursor, captures[0].cursors) {
            bool is_timeline = cursor->input == fr_table_get_spec(captures[i].table)->timeline;
            if (!is_timeline && cursor->input != captures[i].table) continue;
            fr_point to = is_timeline ? fr_table_point(cursor->input) : end;
            unread = to.added - cursor->point.added + to.removed - cursor->point.removed;
        }
        pending += unread;
    }
    return pending;
}
