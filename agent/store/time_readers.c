/* What the readers of a table, by their cursors, want of its event time. */
#include "store/engine.h"

static const fr_cursor *cursor_on(const fr_table *reader, const fr_table *table) {
    FR_EACH (cursor, reader->state.cursors)
        if (cursor->time.use != FR_IGNORES_TIME &&
            (cursor->input == table || cursor->input == table->spec->timeline))
            return cursor;
    return NULL;
}

static fr_micros needed_from(const fr_table *table, fr_micros held_since) {
    fr_micros least = INT64_MAX;
    FR_EACH (reader, table->store->tables) {
        const fr_cursor *cursor = cursor_on(*reader, table);
        if (!cursor || (*reader)->holds == 0 || (*reader)->state.clock < held_since) continue;
        /* The reader's own rows go when those that they were made of do. */
        fr_micros below = needed_from(*reader, held_since), own = cursor->time.needed_from;
        fr_micros watermark = (*reader)->state.progress.watermark;
        if (own != FR_NO_TIME && own < watermark && watermark != INT64_MAX)
            below = fr_time_plus(below, own - watermark);
        least = FR_MIN(least, FR_MIN(own, below));
    }
    return least;
}

fr_micros fr_table_needed_from(const fr_table *table) {
    fr_store *store = table->store;
    pthread_mutex_lock(&store->lock);
    fr_micros least = needed_from(table, fr_now() - store->reader_hold);
    pthread_mutex_unlock(&store->lock);
    return least;
}

static bool is_idle(const fr_table *table) {
    bool any = false;
    FR_EACH (cursor, table->state.cursors) {
        if (cursor->time.use == FR_IGNORES_TIME) continue;
        if (!is_idle(cursor->input)) return false;
        any = true;
    }
    return any || table->state.progress.idle;
}

/* A timeline is as far on as its table. */
static const fr_table *owner_of(const fr_table *table) {
    FR_EACH (each, table->store->tables)
        if ((*each)->spec->timeline == table) return *each;
    return table;
}

static fr_micros others_of(const fr_table *reader, const fr_cursor *own) {
    fr_micros busy = INT64_MAX, idle = FR_NO_TIME;
    FR_EACH (cursor, reader->state.cursors) {
        if (cursor == own || cursor->time.use == FR_IGNORES_TIME) continue;
        const fr_table *peer = owner_of(cursor->input);
        fr_micros watermark = peer->state.progress.watermark;
        if (watermark == INT64_MAX) continue;
        if (is_idle(peer))
            idle = FR_MAX(idle, watermark);
        else
            busy = FR_MIN(busy, watermark);
    }
    return busy == INT64_MAX ? idle : busy;
}

static fr_micros peers_watermark(const fr_table *table) {
    fr_micros furthest = FR_NO_TIME;
    FR_EACH (reader, table->store->tables) {
        const fr_cursor *cursor = cursor_on(*reader, table);
        if (!cursor || (*reader)->holds == 0) continue;
        fr_micros beside = others_of(*reader, cursor), beyond = peers_watermark(*reader);
        furthest = FR_MAX(furthest, FR_MAX(beside, beyond));
    }
    return furthest;
}

fr_micros fr_table_peers_watermark(const fr_table *table) {
    pthread_mutex_lock(&table->store->lock);
    fr_micros watermark = peers_watermark(table);
    pthread_mutex_unlock(&table->store->lock);
    return watermark;
}
