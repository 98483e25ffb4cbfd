#include "language/splice.h"

int32_t fr_position_in_source(const fr_position_map *map, int32_t pos) {
    for (; map && pos >= 0 && map->spans.count > 0; map = map->earlier) {
        size_t low = 0, high = map->spans.count;
        while (high - low > 1) {
            size_t middle = (low + high) / 2;
            if (map->spans.items[middle].pos <= pos)
                low = middle;
            else
                high = middle;
        }
        const fr_text_span *span = &map->spans.items[low];
        pos = span->source_pos + (span->copied ? pos - span->pos : 0);
    }
    return pos;
}

fr_splice fr_splice_start(fr_arena *arena, const char *source, const fr_position_map *earlier) {
    return (fr_splice){.source = source, .text = fr_sql_start(arena), .map.earlier = earlier};
}

void fr_splice_copy(fr_splice *splice, int32_t from, int32_t to) {
    if (from >= to) return;
    fr_arena *arena = splice->text.arena;
    fr_text_span span = {.pos = (int32_t)splice->text.size, .source_pos = from, .copied = true};
    size_t count = splice->map.spans.count;
    const fr_text_span *last = count ? &splice->map.spans.items[count - 1] : NULL;
    if (!last || !last->copied || span.pos - last->pos != from - last->source_pos)
        FR_PUSH(arena, splice->map.spans, span);
    FR_SQL(&splice->text, "%V", fr_arena_copy(arena, splice->source + from, (size_t)(to - from)));
}

fr_sql *fr_splice_insert(fr_splice *splice, int32_t source_pos) {
    FR_PUSH(splice->text.arena, splice->map.spans,
            {.pos = (int32_t)splice->text.size, .source_pos = source_pos});
    return &splice->text;
}

void fr_splice_append(fr_splice *splice, const fr_splice *other) {
    FR_EACH (span, other->map.spans)
        FR_PUSH(splice->text.arena, splice->map.spans,
                {(int32_t)splice->text.size + span->pos, span->source_pos, span->copied});
    FR_SQL(&splice->text, "%S", &other->text);
}

int32_t fr_splice_find(const fr_splice *splice, int32_t source_pos) {
    int32_t found = 0, least_gap = INT32_MAX;
    const fr_text_span *last = splice->map.spans.items + splice->map.spans.count - 1;
    FR_EACH (span, splice->map.spans) {
        if (!span->copied || span->source_pos > source_pos) continue;
        int32_t size = (span < last ? span[1].pos : (int32_t)splice->text.size) - span->pos;
        int32_t offset = FR_MIN(source_pos - span->source_pos, size);
        if (source_pos - span->source_pos - offset >= least_gap) continue;
        least_gap = source_pos - span->source_pos - offset;
        found = span->pos + offset;
    }
    return found;
}
