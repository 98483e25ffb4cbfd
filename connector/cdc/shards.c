/* Which of the database's tables each of ours reads, and where each starts. */
#include "cdc/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/text.h"

fr_cdc_shard *fr_cdc_shard_new(fr_cdc_table *table, fr_cdc_name id) {
    fr_arena *arena = table->cdc->arena;
    fr_cdc_shard *shard = FR_ARENA_NEW(arena, fr_cdc_shard);
    *shard = (fr_cdc_shard){table,
                            table->definition,
                            {fr_arena_strdup(arena, id.schema), fr_arena_strdup(arena, id.name)}};
    return shard;
}

static void release_shards(const fr_cdc_shards *shards) {
    FR_EACH (shard, *shards) {
        json_decref((*shard)->shape);
        free((*shard)->cursor);
    }
}

void fr_cdc_drop_shards(fr_cdc_table *table) {
    release_shards(&table->shards);
    table->shards.count = 0;
}

bool fr_cdc_has_chunks(const fr_cdc_table *table) {
    FR_EACH (shard, table->shards)
        if (!(*shard)->is_read) return true;
    return false;
}

fr_cdc_shards fr_cdc_all_shards(const fr_cdc *cdc, fr_arena *arena) {
    fr_cdc_shards all = {0};
    FR_EACH (table, cdc->tables)
        FR_EACH (shard, table->shards) FR_PUSH(arena, all, *shard);
    return all;
}

uint64_t fr_cdc_generation(const fr_cdc *cdc) {
    return cdc->generation;
}

void fr_cdc_reshape(fr_cdc_shard *shard, json_t *shape, int64_t mark) {
    json_decref(shard->shape);
    shard->shape = shape;
    shard->since = mark;
    shard->table->cdc->generation++;
    shard->table->cdc->must_store = true;
}

bool fr_cdc_has_every_row(const fr_cdc_shard *shard) {
    const fr_cdc_table *table = shard->table;
    return table->is_whole ||
           (table->high_mark != FR_UNKNOWN && table->cdc->place.mark >= table->high_mark);
}

void fr_cdc_read_ahead(fr_cdc_shard *shard, int64_t end) {
    fr_cdc_table *table = shard->table;
    if (table->is_whole) table->high_mark = table->cdc->place.mark;
    table->is_whole = false;
    table->ahead_until = end;
}

void fr_cdc_read_again(fr_cdc_shard *shard) {
    fr_cdc_table *table = shard->table;
    table->step = FR_CDC_SNAPSHOT;
    table->is_whole = false;
    table->cdc->must_store = true;
}

bool fr_cdc_notice_table(fr_cdc *cdc, fr_cdc_name id) {
    bool is_taken = false;
    FR_EACH (table, cdc->tables) {
        if (fr_cdc_filter_takes(table->filter, id.schema, id.name))
            is_taken = table->may_have_new_shards = true;
    }
    return is_taken;
}

fr_code fr_cdc_blame(const fr_cdc_shard *shard, fr_error *err) {
    shard->table->cdc->blamed = shard->table;
    return fr_error_context(err, "%s.%s", shard->id.schema, shard->id.name);
}

fr_code fr_cdc_cannot_follow(const fr_cdc_shard *shard, fr_error *err, const char *what, ...) {
    char text[sizeof err->message];
    va_list arguments;
    va_start(arguments, what);
    vsnprintf(text, sizeof text, what, arguments);
    va_end(arguments);
    shard->table->cdc->blamed = shard->table;
    fr_error_set(err, FR_E_UNSUPPORTED, -1, NULL, "%s.%s %s", shard->id.schema, shard->id.name,
                 text);
    return fr_error_hint(err,
                         "Once the table's columns fit the database's, take a new snapshot: "
                         "ALTER TABLE %s SEEK TO SNAPSHOT. Only what differs is written.",
                         shard->definition->name);
}

static bool has_shard(const fr_cdc_table *table, fr_cdc_name id) {
    FR_EACH (shard, table->shards) {
        if (fr_text_equal((*shard)->id.name, id.name) &&
            fr_text_equal((*shard)->id.schema, id.schema))
            return true;
    }
    return false;
}

static fr_code fail_no_match(fr_cdc_table *table, const fr_cdc_names *names, fr_error *err) {
    const fr_cdc_options *options = table->options;
    fr_nearest nearest = {.word = options->table_pattern};
    FR_EACH (id, *names)
        if (fr_name_equal(id->schema, options->schema_pattern))
            fr_nearest_offer(&nearest, id->name);
    table->cdc->blamed = table;
    fr_error_set(err, FR_E_NOT_FOUND, -1, NULL, "no table that %s may read matches %s.%s",
                 options->username, options->schema_pattern, options->table_pattern);
    if (nearest.best) return fr_error_hint(err, "Did you mean 'table-name' = '%s'?", nearest.best);
    return fr_error_hint(err,
                         "Check the names, and GRANT SELECT on the table to that user. Then run "
                         "ALTER TABLE %s RESUME.",
                         table->definition->name);
}

/* Adds to `found` the matching tables that are not its shards, or all if it starts anew. */
static fr_code describe_new(fr_cdc_table *table, const fr_cdc_names *names, fr_cdc_shards *found,
                            int64_t *rows, fr_error *err) {
    fr_cdc *cdc = table->cdc;
    FR_EACH (id, *names) {
        if (!fr_cdc_filter_takes(table->filter, id->schema, id->name) ||
            (table->step == FR_CDC_GO_ON && has_shard(table, *id)))
            continue;
        fr_cdc_shard *shard = fr_cdc_shard_new(table, *id);
        FR_PUSH(cdc->arena, *found, shard);
        int64_t estimate = 0;
        if (cdc->driver->describe(cdc->session, shard, &estimate, err) != FR_OK)
            return fr_cdc_blame(shard, err);
        *rows += estimate;
    }
    return found->count > 0 || table->step == FR_CDC_GO_ON ? FR_OK
                                                           : fail_no_match(table, names, err);
}

static bool wants_rows(const fr_cdc_table *table) {
    return table->step == FR_CDC_BEGIN ? table->options->start < FR_CDC_START_LATEST
                                       : table->step != FR_CDC_SKIP;
}

static fr_code start_in_log(fr_cdc_table *table, const fr_cdc_shards *found, fr_error *err) {
    fr_cdc *cdc = table->cdc;
    int64_t mark = 0;
    if (cdc->driver->find_start(cdc->session, table->options, &mark, err) != FR_OK) {
        cdc->blamed = table;
        return err->code;
    }
    FR_EACH (shard, *found) (*shard)->since = mark;
    return FR_OK;
}

static void adopt(fr_cdc_table *table, const fr_cdc_shards *found, int64_t rows) {
    fr_cdc *cdc = table->cdc;
    bool copies = wants_rows(table);
    fr_cdc_snapshot_stop(cdc);
    if (table->step != FR_CDC_GO_ON || table->is_whole) table->rows_read = table->rows_expected = 0;
    if (table->step != FR_CDC_GO_ON) {
        fr_cdc_drop_shards(table);
        int64_t first = INT64_MAX;
        FR_EACH (shard, *found) first = FR_MIN(first, (*shard)->since);
        fr_cdc_place_set(&table->start, first, NULL);
        if (copies) fr_source_begin_snapshot(cdc->host, table->index);
    }
    FR_EACH (shard, *found) {
        (*shard)->is_read = !copies;
        FR_PUSH(cdc->arena, table->shards, *shard);
    }
    if (copies) {
        fr_source_log(cdc->host, table->index, "taking a snapshot of %s.%s%s",
                      found->items[0]->id.schema, found->items[0]->id.name,
                      found->count > 1 ? " and other shards" : "");
    }
    table->rows_expected += rows;
    table->is_whole = !copies;
    table->high_mark = FR_UNKNOWN;
    table->step = FR_CDC_GO_ON;
    cdc->generation++;
    cdc->must_store = true;
}

static fr_code find_for(fr_cdc_table *table, const fr_cdc_names *names, fr_error *err) {
    fr_cdc_shards found = {0};
    int64_t rows = 0;
    fr_code rc = describe_new(table, names, &found, &rows, err);
    if (rc == FR_OK && table->step == FR_CDC_BEGIN && table->options->start >= FR_CDC_START_IN_LOG)
        rc = start_in_log(table, &found, err);
    if (rc != FR_OK) {
        release_shards(&found);
        return rc;
    }
    if (found.count > 0) adopt(table, &found, rows);
    table->may_have_new_shards = false;
    return FR_OK;
}

fr_code fr_cdc_find_shards(fr_cdc *cdc, fr_error *err) {
    fr_arena *arena = NULL;
    fr_cdc_names names = {0};
    fr_code rc = FR_OK;
    FR_EACH (table, cdc->tables) {
        if (rc != FR_OK || (table->step == FR_CDC_GO_ON && !table->may_have_new_shards)) continue;
        if (!arena) {
            arena = fr_arena_new();
            rc = cdc->driver->list(cdc->session, arena, &names, err);
        }
        if (rc == FR_OK) rc = find_for(table, &names, err);
    }
    fr_arena_free(arena);
    return rc;
}
