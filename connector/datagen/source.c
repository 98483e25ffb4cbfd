/* The datagen source. Its position is the number of rows made, so a sequence goes on after a
 * restart with no gap and no repeat. */
#include "datagen/datagen.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "datagen/fields.h"

#define MOST_BYTES_A_POLL ((size_t)8 << 20)
#define TICK (20 * FR_MILLISECOND)

typedef struct config {
    int64_t rows_per_second, number_of_rows;
    fr_option_pairs fields;
} config;

#define FIELD(key, text)                                                                           \
    {                                                                                              \
        .name = "fields.*." key, .type = FR_OPT_PAIRS, .offset = offsetof(config, fields),         \
        .help = (text)                                                                             \
    }
static const fr_option options[] = {
    {.name = "rows-per-second",
     .type = FR_OPT_INT,
     .fallback = "10000",
     .min = 1,
     .max = INT64_MAX,
     .offset = offsetof(config, rows_per_second),
     .help = "How fast rows are made."},
    {.name = "number-of-rows",
     .type = FR_OPT_INT,
     .flags = FR_OPT_OPTIONAL,
     .max = INT64_MAX,
     .offset = offsetof(config, number_of_rows),
     .help = "How many rows are made. Without it or a sequence, there is no end."},
    FIELD("kind", "`random`, the default, or `sequence`. The `*` is a column, or a part such as "
                  "`tags.element`."),
    FIELD("min",
          "The least random number; by default the type's, or 0 for DECIMAL, FLOAT and DOUBLE."),
    FIELD("max", "The greatest random number; by default the type's."),
    FIELD("start", "A sequence's first value."),
    FIELD("end", "A sequence's last value, which ends the table."),
    FIELD("length", "Of a string (100 by default), or of an array or a map (3)."),
    FIELD("var-len", "With `true`, any length from 1 up to that."),
    FIELD("max-past", "How far a time may lie before the present; 0 by default."),
    FIELD("null-rate", "The share of values that are NULL, from 0 to 1."),
    {0},
};

typedef struct generator_source {
    fr_source_host *host;
    const config *config;
    fr_arena *arena;
    fr_generators generators;
    uint64_t random;
    int64_t made, limit;
    int64_t made_before; /* this opening */
    fr_micros opened_at;
    bool caught_up;
    char position[24];
    fr_partition progress;
} generator_source;

/* *limit is INT64_MAX where there is no end. */
static fr_code prepare(const fr_connector_table *table, fr_arena *arena, fr_generators *generators,
                       int64_t *limit, const char **blamed, fr_error *err) {
    const config *given = table->config;
    FR_TRY(fr_generators_make(table->schema, &given->fields, arena, generators, blamed, err));
    *limit = FR_MIN(generators->most_rows,
                    given->number_of_rows == FR_UNKNOWN ? INT64_MAX : given->number_of_rows);
    return FR_OK;
}

/* `host` may be NULL. */
static fr_code find_limit(const fr_connector_table *table, fr_check_host *host, int64_t *limit,
                          fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_generators generators;
    const char *blamed = NULL;
    fr_code rc = prepare(table, arena, &generators, limit, &blamed, err);
    if (host && blamed) fr_check_blame(host, blamed);
    fr_arena_free(arena);
    return rc;
}

static fr_code check(const fr_connector_table *table, fr_check_host *host, fr_error *err) {
    int64_t limit = 0;
    return find_limit(table, host, &limit, err);
}

static bool is_bounded(const fr_connector_table *table) {
    int64_t limit = 0;
    fr_error ignored;
    return find_limit(table, NULL, &limit, &ignored) == FR_OK && limit != INT64_MAX;
}

/* The first row is due at once. */
static int64_t due_by(const generator_source *source, fr_micros time) {
    fr_int128 due =
        (fr_int128)(time - source->opened_at) * source->config->rows_per_second / FR_SECOND;
    return (int64_t)FR_MIN(source->made_before + due + 1, source->limit);
}

static fr_code generator_poll(void *state, fr_poll *poll, fr_error *err) {
    generator_source *source = state;
    if (source->caught_up) fr_sleep(FR_MIN(poll->longest_wait, FR_MIN(poll->probe_interval, TICK)));
    fr_micros now = fr_source_now();
    int64_t due = due_by(source, now);
    size_t most =
        FR_MIN(poll->most_messages, MOST_BYTES_A_POLL / (source->generators.row_bytes + 1) + 1);
    fr_batch *batch = fr_source_batch(source->host, 0);
    for (; source->made < due && most > 0; source->made++, most--) {
        FR_TRY(fr_generators_add_row(&source->generators, source->made, now, &source->random, batch,
                                     err));
        FR_TRY(fr_source_emit_rows(
            source->host, 0, &(fr_message){.partition = "rows", .offset = source->made}, err));
    }
    source->caught_up = source->made >= due;
    poll->ended = source->made >= source->limit;
    /* A table with an end holds all its rows from the start, as a file does. */
    if (source->limit != INT64_MAX) return FR_OK;
    fr_int128 spent = (fr_int128)(source->made - source->made_before - 1) * FR_SECOND /
                      source->config->rows_per_second;
    poll->complete_at = source->caught_up ? now : source->opened_at + (int64_t)spent;
    return FR_OK;
}

static void generator_checkpoint(void *state, fr_checkpoint *out) {
    generator_source *source = state;
    int size = snprintf(source->position, sizeof source->position, "%" PRId64, source->made);
    int64_t end = source->limit != INT64_MAX ? source->limit
                  : source->caught_up        ? source->made
                                             : due_by(source, fr_source_now());
    source->progress =
        (fr_partition){.name = "rows", .position = source->made, .end = end, .lost = FR_UNKNOWN};
    *out = (fr_checkpoint){{source->position, (size_t)size}, &source->progress, 1};
}

static void generator_close(void *state) {
    generator_source *source = state;
    fr_arena_free(source->arena);
    free(source);
}

static fr_code generator_open(const fr_source_setup *setup, void **out, fr_error *err) {
    generator_source *source = FR_NEW(generator_source);
    *source = (generator_source){.host = setup->host,
                                 .config = setup->tables->config,
                                 .arena = fr_arena_new(),
                                 .opened_at = fr_source_now()};
    source->random =
        fr_hash((uint64_t)source->opened_at, setup->tables->name, strlen(setup->tables->name));
    const char *blamed = NULL;
    fr_code rc =
        prepare(setup->tables, source->arena, &source->generators, &source->limit, &blamed, err);
    if (rc == FR_OK && setup->position.data &&
        !fr_parse_int(fr_arena_copy(source->arena, setup->position.data, setup->position.size),
                      &source->made)) {
        rc = fr_fail(err, FR_E_INVALID, NULL, "the table's stored position cannot be read");
    }
    source->made_before = source->made;
    if (rc != FR_OK) generator_close(source);
    *out = rc == FR_OK ? source : NULL;
    return rc;
}

static const fr_source generator = {
    .struct_size = sizeof(fr_source),
    .open = generator_open,
    .poll = generator_poll,
    .checkpoint = generator_checkpoint,
    .close = generator_close,
    .is_bounded = is_bounded,
};

const fr_connector fr_datagen_connector = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "datagen",
    .help = "Makes up rows, at random or in sequence.",
    .options = options,
    .config_size = sizeof(config),
    .check = check,
    .source = &generator,
};
