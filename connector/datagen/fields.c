#include "datagen/fields.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/options.h"
#include "core/text.h"
#include "core/value.h"

#define DEFAULT_TEXT_LENGTH 100
#define DEFAULT_ITEM_COUNT 3
#define MOST_LENGTH 65536
#define MOST_VALUE_BYTES (1 << 20)

typedef struct settings {
    int kind;
    const char *min, *max;
    int64_t start, end, length, max_past;
    bool var_len;
    double null_rate;
} settings;
enum { RANDOM, SEQUENCE };

#define AT(field) .offset = offsetof(settings, field)
static const char *const kinds[] = {"random", "sequence", NULL};
static const fr_option field_options[] = {
    {"kind", FR_OPT_CHOICE, .choices = kinds, AT(kind)},
    {"min", AT(min)},
    {"max", AT(max)},
    {"start", FR_OPT_INT, FR_OPT_OPTIONAL, AT(start)},
    {"end", FR_OPT_INT, FR_OPT_OPTIONAL, AT(end)},
    {"length", FR_OPT_INT, FR_OPT_OPTIONAL, .max = MOST_LENGTH, AT(length)},
    {"max-past", FR_OPT_DURATION, .max = 36500 * FR_DAY, AT(max_past)},
    {"var-len", FR_OPT_BOOL, AT(var_len)},
    {"null-rate", FR_OPT_DOUBLE, .max = 1, AT(null_rate)},
    {0},
};

struct fr_generator {
    const fr_data_type *type;
    settings given;
    fr_int128 low, high; /* for kinds held as integers, in their own unit */
    double least, most;  /* for FLOAT and DOUBLE */
    fr_generator *children;
    double bytes; /* about the most that one value takes */
};

typedef struct maker {
    const fr_option_pairs *options;
    bool *used;
    fr_arena *arena;
    fr_generators *out;
    fr_strings paths;
} maker;

static bool is_floating(fr_data_kind kind) {
    return kind == FR_DATA_FLOAT || kind == FR_DATA_DOUBLE;
}

static void default_range(fr_generator *g) {
    fr_data_kind kind = g->type->kind;
    g->most = kind == FR_DATA_FLOAT ? FLT_MAX : DBL_MAX;
    if (kind == FR_DATA_DECIMAL) {
        for (int digit = 0; digit < g->type->precision; digit++) g->high = g->high * 10 + 9;
    } else if (kind >= FR_DATA_INT8 && kind <= FR_DATA_INT128) {
        g->high = ((fr_int128)1 << (FR_MIN(8 << (kind - FR_DATA_INT8), 64) - 1)) - 1;
        g->low = -g->high - 1;
    } else if (kind >= FR_DATA_UINT8 && kind <= FR_DATA_UINT64) {
        g->high = ((fr_int128)1 << (8 << (kind - FR_DATA_UINT8))) - 1;
    }
}

/* A bound is read as a value of its column, so it fails just where such a value would. */
static fr_code read_bound(fr_vector *trial, const char *text, fr_int128 *whole, double *floating,
                          fr_error *err) {
    if (!text) return FR_OK;
    if (!fr_data_is_number(trial->type->kind))
        return fr_fail(err, FR_E_INVALID, NULL, "only a number has a min and a max");
    FR_TRY(fr_value_from_text(trial, 0, (fr_bytes){text, strlen(text)}, NULL, err));
    if (trial->type->kind == FR_DATA_FLOAT) {
        *floating = FR_VECTOR_GET(trial, float, 0);
    } else if (trial->type->kind == FR_DATA_DOUBLE) {
        *floating = FR_VECTOR_GET(trial, double, 0);
    } else {
        *whole = fr_vector_integer(trial, 0);
    }
    return FR_OK;
}

static fr_code check_settings(maker *m, fr_generator *g, fr_vector *trial, fr_error *err) {
    const settings *given = &g->given;
    if (given->null_rate > 0 && g->type->not_null)
        return fr_fail(err, FR_E_INVALID, "Remove its null-rate.", "it is NOT NULL");
    if (given->kind == SEQUENCE) {
        if (given->start == FR_UNKNOWN || given->end == FR_UNKNOWN || given->start > given->end) {
            return fr_fail(err, FR_E_INVALID, "Give both, the lower first.",
                           "a sequence needs a start and an end");
        }
        FR_TRY(fr_value_from_integer(trial, 0, given->start, err));
        m->out->most_rows =
            (int64_t)FR_MIN((fr_int128)given->end - given->start + 1, m->out->most_rows);
        return fr_value_from_integer(trial, 0, given->end, err);
    }
    if (given->start != FR_UNKNOWN || given->end != FR_UNKNOWN) {
        return fr_fail(err, FR_E_INVALID, "Set its kind to 'sequence', or use min and max.",
                       "only a sequence has a start and an end");
    }
    default_range(g);
    FR_TRY(read_bound(trial, given->min, &g->low, &g->least, err));
    FR_TRY(read_bound(trial, given->max, &g->high, &g->most, err));
    if (g->low > g->high || !(g->least <= g->most))
        return fr_fail(err, FR_E_INVALID, "Give both, the lower first.",
                       "its min is above its max");
    if (g->type->kind != FR_DATA_MAP) return FR_OK;
    /* A map's keys count from 0, so that none comes twice. */
    fr_vector_begin(trial, 0);
    return fr_value_from_integer(trial->children, fr_vector_add_item(trial, 0),
                                 FR_MAX(given->length - 1, 0), err);
}

static fr_code read_settings(maker *m, const char *path, fr_generator *g, fr_error *err) {
    const char *prefix = fr_arena_printf(m->arena, "fields.%s.", path);
    FR_LIST(fr_option_pair) own = {0};
    for (size_t i = 0; i < m->options->count; i++) {
        fr_option_pair pair = m->options->items[i];
        const char *name = strrchr(pair.key, '.') + 1;
        if (!fr_name_equal(fr_arena_copy(m->arena, pair.key, (size_t)(name - pair.key)), prefix))
            continue;
        m->used[i] = true;
        FR_PUSH(m->arena, own, (fr_option_pair){name, pair.value});
    }
    FR_PUSH(m->arena, m->paths, path);
    FR_TRY(fr_options_parse(field_options, prefix, &(fr_option_pairs){own.items, own.count},
                            m->arena, &g->given, NULL, err));
    if (g->given.length == FR_UNKNOWN)
        g->given.length = g->type->child_count ? DEFAULT_ITEM_COUNT : DEFAULT_TEXT_LENGTH;
    fr_batch *trial = fr_batch_new(&(fr_schema){g->type, 1});
    fr_batch_add_row(trial);
    fr_code rc = check_settings(m, g, trial->columns, err);
    fr_batch_free(trial);
    if (rc == FR_OK) return FR_OK;
    fr_error_context(err, "cannot generate %s", path);
    return err->code = FR_E_INVALID;
}

static fr_code make(maker *m, const char *path, const fr_data_type *type, fr_generator *g,
                    fr_error *err) {
    g->type = type;
    FR_TRY(read_settings(m, path, g, err));
    g->children = fr_arena_alloc(m->arena, type->child_count + 1, sizeof *g->children);
    double items = type->kind == FR_DATA_ROW ? 1 : (double)g->given.length;
    g->bytes = sizeof(fr_string) +
               (type->kind == FR_DATA_STRING || type->kind == FR_DATA_BYTES ? items : 0);
    for (size_t i = 0; i < type->child_count; i++) {
        const char *inner = fr_arena_printf(m->arena, "%s.%s", path, type->children[i].name);
        FR_TRY(make(m, inner, &type->children[i], &g->children[i], err));
        g->bytes += items * g->children[i].bytes;
    }
    if (g->bytes <= MOST_VALUE_BYTES) return FR_OK;
    return fr_fail(err, FR_E_LIMIT, "Give it, or its parts, a smaller length.",
                   "a value of %s would take over 1 MB", path);
}

fr_code fr_generators_make(fr_schema schema, const fr_option_pairs *options, fr_arena *arena,
                           fr_generators *out, const char **blamed, fr_error *err) {
    *blamed = NULL;
    *out = (fr_generators){fr_arena_alloc(arena, schema.count + 1, sizeof(fr_generator)),
                           schema.count, INT64_MAX};
    maker m = {options, fr_arena_alloc(arena, options->count + 1, sizeof(bool)), arena, out};
    for (size_t i = 0; i < schema.count; i++) {
        FR_TRY(make(&m, schema.columns[i].name, &schema.columns[i], &out->columns[i], err));
        out->row_bytes += (size_t)out->columns[i].bytes;
    }
    for (size_t i = 0; i < options->count; i++) {
        if (m.used[i]) continue;
        *blamed = options->items[i].key;
        fr_nearest nearest = {.word = *blamed};
        FR_EACH (path, m.paths)
            fr_nearest_offer(&nearest,
                             fr_arena_printf(arena, "fields.%s%s", *path, strrchr(*blamed, '.')));
        fr_error_set(err, FR_E_INVALID, -1, NULL, "option '%s' names no generated column", *blamed);
        return nearest.best ? fr_error_hint(err, "Did you mean '%s'?", nearest.best) : FR_E_INVALID;
    }
    return FR_OK;
}

typedef struct draw {
    uint64_t *random;
    int64_t number;
    fr_micros now;
} draw;

/* SplitMix64. */
static uint64_t next_bits(const draw *d) {
    uint64_t z = *d->random += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

static double next_fraction(const draw *d) {
    return ldexp((double)(next_bits(d) >> 11), -53);
}

static fr_int128 next_between(const draw *d, fr_int128 low, fr_int128 high) {
    __extension__ typedef unsigned __int128 wide;
    wide span = (wide)high - (wide)low + 1, bits = next_bits(d);
    bits = bits << 64 | next_bits(d);
    return (fr_int128)((wide)low + (span ? bits % span : bits));
}

static size_t next_length(const fr_generator *g, const draw *d) {
    return (size_t)(g->given.var_len && g->given.length > 0 ? next_between(d, 1, g->given.length)
                                                            : g->given.length);
}

static void set_text(const fr_generator *g, const draw *d, fr_vector *vector, size_t row) {
    char text[MOST_LENGTH];
    size_t size = next_length(g, d);
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++, bits >>= 4) {
        if (i % 16 == 0) bits = next_bits(d);
        text[i] = "0123456789abcdef"[bits & 15];
    }
    fr_vector_set_string(vector, row, text, size);
}

static fr_code set_value(const fr_generator *g, const draw *d, fr_vector *vector, size_t row,
                         fr_error *err);

static fr_code set_nested(const fr_generator *g, const draw *d, fr_vector *vector, size_t row,
                          fr_error *err) {
    fr_vector_begin(vector, row);
    if (g->type->kind == FR_DATA_ROW) {
        for (size_t i = 0; i < g->type->child_count; i++)
            FR_TRY(set_value(&g->children[i], d, &vector->children[i], row, err));
        return FR_OK;
    }
    size_t last = g->type->child_count - 1;
    for (size_t i = 0, count = next_length(g, d); i < count; i++) {
        size_t item = fr_vector_add_item(vector, row);
        if (g->type->kind == FR_DATA_MAP)
            FR_TRY(fr_value_from_integer(vector->children, item, (int64_t)i, err));
        FR_TRY(set_value(&g->children[last], d, &vector->children[last], item, err));
    }
    return FR_OK;
}

static fr_code set_time(const fr_generator *g, const draw *d, fr_vector *vector, size_t row,
                        fr_error *err) {
    fr_micros instant = d->now - (fr_micros)next_between(d, 0, g->given.max_past);
    if (g->type->kind == FR_DATA_DATE) {
        fr_vector_set_integer(vector, row, instant / FR_DAY);
    } else if (g->type->kind == FR_DATA_TIME) {
        fr_vector_set_integer(vector, row,
                              (instant % FR_DAY + FR_DAY) % FR_DAY / FR_SECOND * FR_SECOND);
    } else {
        return fr_value_from_instant(vector, row, instant, err);
    }
    return FR_OK;
}

static fr_code set_value(const fr_generator *g, const draw *d, fr_vector *vector, size_t row,
                         fr_error *err) {
    fr_data_kind kind = g->type->kind;
    if (g->given.null_rate > 0 && next_fraction(d) < g->given.null_rate) return FR_OK;
    if (g->given.kind == SEQUENCE)
        return fr_value_from_integer(vector, row, g->given.start + d->number, err);
    if (g->type->child_count > 0) return set_nested(g, d, vector, row, err);
    if (fr_data_is_time(kind)) return set_time(g, d, vector, row, err);
    if (is_floating(kind)) {
        double share = next_fraction(d);
        double value = fmin(fmax(g->least * (1 - share) + g->most * share, g->least), g->most);
        return fr_value_from_floating(vector, row, value, false, err);
    }
    uint64_t bits[2] = {next_bits(d), next_bits(d)};
    switch (kind) {
    case FR_DATA_BOOLEAN: FR_VECTOR_SET(vector, bool, row, bits[0] & 1); break;
    case FR_DATA_STRING:
    case FR_DATA_BYTES: set_text(g, d, vector, row); break;
    case FR_DATA_JSON: fr_vector_set_string(vector, row, "{}", 2); break;
    case FR_DATA_UUID: fr_vector_set_uuid(vector, row, (const uint8_t *)bits); break;
    case FR_DATA_INTERVAL:
        FR_VECTOR_SET(vector, fr_interval, row,
                      ((fr_interval){.micros = (int64_t)(bits[0] % FR_DAY)}));
        break;
    default: fr_vector_set_integer(vector, row, next_between(d, g->low, g->high));
    }
    return FR_OK;
}

fr_code fr_generators_add_row(const fr_generators *generators, int64_t number, fr_micros now,
                              uint64_t *random, fr_batch *batch, fr_error *err) {
    const draw d = {random, number, now};
    size_t row = fr_batch_add_row(batch);
    for (size_t i = 0; i < generators->count; i++)
        FR_TRY(set_value(&generators->columns[i], &d, &batch->columns[i], row, err));
    return FR_OK;
}
