#include "compiler/fingerprint.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "binder/print.h"
#include "compiler/render.h"
#include "core/buffer.h"
#include "core/text.h"

/* Raise it when a step's table comes to mean something else though its SQL is the same. */
enum { STATE_LAYOUT = 1 };

/* What the printer puts before the id of a lambda's parameter. */
#define PARAMETER FR_HIDDEN_PREFIX "p"

static bool print_source(void *context, const fr_rel *scan, fr_sql *sql) {
    (void)context;
    FR_SQL(sql, "source%z(", fr_scan_source(scan));
    FR_EACH (col, scan->columns) FR_SQL(sql, "%L ", (*col)->type);
    FR_SQL(sql, ")");
    return true;
}

static bool is_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

/* The length of the quoted text, word or single byte at `text`. */
static size_t token_size(const char *text) {
    if (*text == '\'' || *text == '"') {
        const char *end = strchr(text + 1, *text);
        return end ? (size_t)(end - text) + 1 : strlen(text);
    }
    size_t size = 0;
    while (is_word(text[size])) size++;
    return FR_MAX(size, (size_t)1);
}

/* Numbers columns in order of appearance, since their ids depend on columns that are not read. */
static const char *renumber(const fr_plan *plan, const char *text) {
    int *numbers = fr_alloc((size_t)plan->algebra->columns + 1, sizeof(int));
    int seen = 0;
    fr_buffer out = {0};
    for (size_t size = 0; *text; text += size) {
        size = token_size(text);
        size_t prefix = fr_text_starts(text, PARAMETER) ? strlen(PARAMETER) : text[0] == 'c';
        bool is_column =
            prefix > 0 && size > prefix && strspn(text + prefix, "0123456789") == size - prefix;
        long id = is_column ? strtol(text + prefix, NULL, 10) : -1;
        if (id < 0 || id >= plan->algebra->columns) {
            fr_buffer_add(&out, text, size);
            continue;
        }
        if (numbers[id] == 0) numbers[id] = ++seen;
        fr_buffer_printf(&out, "#%d", numbers[id]);
    }
    const char *result = fr_arena_strdup(plan->arena, fr_buffer_str(&out));
    fr_buffer_free(&out);
    free(numbers);
    return result;
}

static void describe_timing(void *text, fr_rel *rel) {
    if (!fr_rel_waits(rel)) return;
    const fr_timing *timing = rel->timing;
    FR_SQL(text, " waits %d %D %D for", (int)timing->keeps_late, timing->lower, timing->upper);
    FR_EACH (term, timing->watermark)
        FR_SQL(text, " %d %D %D", (int)term->kind, fr_table_id(term->table), term->delay);
}

static const char *describe(const fr_plan *plan, const fr_step *step) {
    fr_arena *arena = plan->arena;
    fr_sql *text = FR_SQL_NEW(arena, "%d %d ", (int)step->kind, (int)step->evaluates_once);
    fr_print_rel(text, step->rel, &(fr_print_hooks){.scan = print_source});
    FR_SQL(text, " stores %S by %S as", fr_render_list(arena, &step->columns),
           fr_render_list(arena, &step->key));
    fr_rel_visit(step->rel, describe_timing, text);
    FR_EACH (name, step->contender_fields) FR_SQL(text, " %I", *name);
    FR_EACH (field, step->fields) FR_SQL(text, " %I %L", field->name, field->type);
    return renumber(plan, fr_sql_str(text));
}

void fr_share_equal_steps(fr_plan *plan) {
    size_t inputs = plan->facts.inputs.count;
    size_t count = plan->steps.count;
    size_t *moved_to = fr_arena_alloc(plan->arena, count, sizeof(size_t));
    const char **texts = fr_arena_alloc(plan->arena, count, sizeof(char *));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        fr_step *step = plan->steps.items[i];
        fr_rels scans = fr_rel_scans(plan->arena, step->rel);
        FR_EACH (scan, scans)
            if (fr_scan_source(*scan) >= inputs)
                (*scan)->object_id = (int64_t)(inputs + moved_to[fr_scan_source(*scan) - inputs]);
        texts[kept] = describe(plan, step);
        /* Two draws of random() are two values, and the last step is the result. */
        bool unique = i + 1 == count || (fr_rel_facts(step->rel) & FR_FACT_VOLATILE);
        size_t same = unique ? kept : 0;
        while (strcmp(texts[same], texts[kept]) != 0) same++;
        moved_to[i] = same;
        if (same == kept) plan->steps.items[kept++] = step;
    }
    plan->steps.count = kept;
}

const char *fr_fingerprint(const fr_plan *plan, const char *time_zone) {
    uint64_t hash = FR_HASH_START;
    unsigned facts = 0;
    FR_EACH (step, plan->steps) {
        const char *text = describe(plan, *step);
        hash = fr_hash(hash, text, strlen(text) + 1);
        facts |= fr_rel_facts((*step)->rel);
    }
    if (plan->frozen) {
        const fr_sql *frozen =
            fr_plan_rows_frozen(plan, FR_SQL_NEW(plan->arena, "result"), 0, true);
        hash = fr_hash(hash, fr_sql_str(frozen), frozen->size);
    }
    if (plan->facts.event_column)
        hash = fr_hash(hash, &plan->facts.event_time_updates, sizeof(bool));
    if (!time_zone || !(facts & FR_FACT_ZONE)) time_zone = "UTC";
    hash = fr_hash(hash, time_zone, strlen(time_zone));
    return fr_arena_printf(plan->arena, "%d-%016" PRIx64, STATE_LAYOUT, hash);
}
