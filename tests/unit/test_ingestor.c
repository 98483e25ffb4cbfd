/* The promises of freshet/connector.h, kept to a source that follows a script. */
#include "support/store_fixture.h"

#include <stdatomic.h>

#include "connect/registry.h"
#include "ingest/ingestor.h"
#include "ingest/load.h"

#define PATIENCE (60 * FR_SECOND)

/* Each poll takes one step:
 *   0-9  a row        [ ]  begins and ends a transaction    T  truncates    S s  a snapshot
 *   !    fails, retryably, the first time                   X  fails for good
 *   ?    waits, inside a transaction too, until `gate_is_open`
 * The position is the number of steps taken. */
static atomic_bool gate_is_open, has_failed;
static atomic_int openings, polls_at_gate, committed_steps;

typedef struct config {
    const char *steps;
} config;

typedef struct scripted {
    fr_source_host *host;
    const char *steps;
    unsigned char taken;
    bool in_transaction, snapshotting;
} scripted;

static fr_code scripted_open(const fr_source_setup *setup, void **out, fr_error *err) {
    scripted *source = *out = FR_NEW(scripted);
    *source = (scripted){setup->host, ((const config *)setup->tables->config)->steps};
    if (setup->position.data) source->taken = (unsigned char)*setup->position.data;
    openings++;
    return FR_OK;
}

static fr_code take_step(scripted *source, char step, fr_error *err) {
    if (step == 'X' || (step == '!' && !atomic_exchange(&has_failed, true))) {
        fr_connector_fail(err, FR_E_UNAVAILABLE, "Call someone.", "it broke at %d", source->taken);
        err->retryable = step == '!';
        return FR_E_UNAVAILABLE;
    }
    if (step == '[' || step == ']') source->in_transaction = step == '[';
    if (step == 'S' || step == 's') source->snapshotting = step == 'S';
    if (step == 'T') fr_source_truncate(source->host, 0);
    if (step >= '0' && step <= '9') {
        fr_batch *batch = fr_source_batch(source->host, 0);
        size_t row = fr_batch_add_row(batch);
        FR_VECTOR_SET(batch->columns, int32_t, row, step - '0');
        FR_TRY(fr_source_emit_rows(source->host, 0, &(fr_message){.offset = source->taken}, err));
    }
    source->taken++;
    return FR_OK;
}

static fr_code scripted_poll(void *state, fr_poll *poll, fr_error *err) {
    scripted *source = state;
    char step = source->steps[source->taken];
    if (step && (step != '?' || gate_is_open)) {
        FR_TRY(take_step(source, step, err));
    } else {
        if (!step) poll->complete_at = fr_source_now();
        polls_at_gate += step == '?';
        fr_sleep(10 * FR_MILLISECOND);
    }
    poll->in_transaction = source->in_transaction;
    return FR_OK;
}

static void scripted_checkpoint(void *state, fr_checkpoint *out) {
    out->position = (fr_bytes){(const char *)&((scripted *)state)->taken, 1};
    out->snapshotting = ((scripted *)state)->snapshotting;
}

static void scripted_committed(void *state, fr_bytes position) {
    committed_steps = (unsigned char)*position.data;
}

static const fr_option options[] = {{"steps", .offset = offsetof(config, steps)}, {0}};
static const fr_source source = {sizeof source,         .open = scripted_open,
                                 .poll = scripted_poll, .checkpoint = scripted_checkpoint,
                                 .close = free,         .committed = scripted_committed};
static const fr_connector connector = {FR_CONNECTOR_ABI,
                                       sizeof connector,
                                       "scripted",
                                       .options = options,
                                       .config_size = sizeof(config),
                                       .source = &source};

static fr_ingestor *ingestor;

static int set_up(void **state) {
    gate_is_open = has_failed = false;
    openings = polls_at_gate = committed_steps = 0;
    if (store_setup(state) != 0) return -1;
    return fr_ingestor_open(((store_fixture *)*state)->store, &(fr_ingestor_config){0}, &ingestor,
                            &unit_error) != FR_OK;
}

static int tear_down(void **state) {
    fr_ingestor_close(ingestor);
    return store_teardown(state);
}

static fr_table *make_table(store_fixture *f, const char *steps) {
    fr_table *table = store_make_table(f, "t", "SELECT 1 AS n");
    store_set_option(f, "t", "steps", steps);
    store_set_option(f, "t", "connector", "scripted");
    return table;
}

#define WAIT_UNTIL(condition)                                                                      \
    for (fr_micros deadline = fr_monotonic() + PATIENCE; !(condition);                             \
         fr_sleep(5 * FR_MILLISECOND))                                                             \
    assert_true(fr_monotonic() < deadline)
#define EXPECT_NUMBERS(f, want) EXPECT_ROWS(f, want, "SELECT n FROM t ORDER BY n")
#define CATCH_UP() fr_ingestor_catch_up(ingestor, NULL, 0, NULL, NULL, &unit_error)

static fr_source_status status(store_fixture *f) {
    fr_source_statuses statuses = fr_ingestor_status(ingestor, f->arena);
    assert_int_equal(statuses.count, 1);
    return statuses.items[0];
}

static void no_part_of_a_transaction_is_stored(void **state) {
    store_fixture *f = *state;
    fr_ingestor_start(ingestor);
    make_table(f, "[12?3]");
    WAIT_UNTIL(polls_at_gate > 60); /* over twice as long as rows ever linger */
    EXPECT_NUMBERS(f, "");
    gate_is_open = true;
    EXPECT_OK(CATCH_UP());
    EXPECT_NUMBERS(f, "1;2;3");
    WAIT_UNTIL(committed_steps == 6);
}

static void a_failure_inside_a_transaction_repeats_nothing(void **state) {
    store_fixture *f = *state;
    make_table(f, "1[23!4]5");
    EXPECT_OK(CATCH_UP());
    EXPECT_NUMBERS(f, "1;2;3;4;5");
    assert_int_equal(openings, 2);
    assert_int_equal(status(f).rows, 5);
    assert_int_equal(status(f).state, FR_SOURCE_IDLE);
}

static void a_lasting_failure_keeps_what_came_before(void **state) {
    store_fixture *f = *state;
    make_table(f, "12X3");
    fr_ingestor_start(ingestor);
    EXPECT_ERROR(CATCH_UP(), FR_E_UNAVAILABLE, "table t cannot catch up: it broke at 2");
    EXPECT_NUMBERS(f, "1;2");
    assert_false(status(f).up);
    assert_string_equal(status(f).hint, "Call someone.");
    assert_int_equal(openings, 1);
    store_set_option(f, "t", "steps", "12-3");
    EXPECT_OK(CATCH_UP());
    EXPECT_NUMBERS(f, "1;2;3");
}

static void truncation_removes_stored_and_pending_rows(void **state) {
    store_fixture *f = *state;
    fr_table *table = make_table(f, "1?2T3");
    fr_ingestor_start(ingestor);
    WAIT_UNTIL(fr_table_point(table).added == 1);
    gate_is_open = true;
    EXPECT_OK(CATCH_UP());
    EXPECT_NUMBERS(f, "3");
}

static void a_snapshot_has_no_data_timestamp(void **state) {
    store_fixture *f = *state;
    fr_table *table = make_table(f, "S1?2s");
    fr_ingestor_start(ingestor);
    WAIT_UNTIL(fr_table_point(table).added == 1);
    assert_true(fr_table_progress(table).snapshotting);
    assert_true(fr_table_progress(table).data_timestamp == FR_NO_TIME);
    gate_is_open = true;
    EXPECT_OK(CATCH_UP());
    assert_false(fr_table_progress(table).snapshotting);
}

static void a_new_table_waits_for_the_end_of_its_script(void **state) {
    store_fixture *f = *state;
    fr_ingestor_start(ingestor);
    fr_ingestor_hold(ingestor);
    make_table(f, "1");
    /* Waiting for no table still makes the ingestor look at the catalog. */
    EXPECT_OK(fr_ingestor_catch_up(ingestor, &(int64_t){0}, 0, NULL, NULL, &unit_error));
    assert_int_equal(status(f).state, FR_SOURCE_IDLE);
    fr_ingestor_release(ingestor);
    assert_int_equal(openings, 1);
}

static bool gives_up(void *context) {
    return polls_at_gate > 0;
}

static void a_wait_can_be_cancelled(void **state) {
    make_table(*state, "?");
    EXPECT_ERROR(fr_ingestor_catch_up(ingestor, NULL, 0, gives_up, NULL, &unit_error),
                 FR_E_CANCELLED, "cancelled");
}

static void a_full_load_fits_row_groups_where_memory_allows(void **state) {
    const size_t megabyte = 1 << 20, plenty = 1024 * megabyte;
    assert_int_equal(fr_load_most_rows(0, plenty), 244736);
    assert_int_equal(fr_load_most_rows(256, 0), 244736);
    assert_int_equal(fr_load_most_rows(512, 0), 122880);
    assert_int_equal(fr_load_most_rows(1024, 120 * megabyte), 122880);
    assert_int_equal(fr_load_most_rows(1024, 119 * megabyte), 65536);
    assert_int_equal(fr_load_most_rows(2048, plenty), 32768);
    assert_int_equal(fr_load_most_rows(65 * megabyte, plenty), 0);
}

#define INGEST_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    if (fr_registry_add_connector(&connector, &unit_error) != FR_OK) return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        INGEST_TEST(no_part_of_a_transaction_is_stored),
        INGEST_TEST(a_failure_inside_a_transaction_repeats_nothing),
        INGEST_TEST(a_lasting_failure_keeps_what_came_before),
        INGEST_TEST(truncation_removes_stored_and_pending_rows),
        INGEST_TEST(a_snapshot_has_no_data_timestamp),
        INGEST_TEST(a_new_table_waits_for_the_end_of_its_script),
        INGEST_TEST(a_wait_can_be_cancelled),
        cmocka_unit_test(a_full_load_fits_row_groups_where_memory_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
