#include "cli/command.h"

#include "cli/demo_view.h"
#include "cli/output.h"
#include "cli/service.h"
#include "cli/signals.h"
#include "cli/verdict.h"
#include "core/file_writer.h"
#include "core/log.h"
#include "core/text.h"
#include "kafka/producer.h"
#include "tutorial_sql.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FRAME_PERIOD (500 * FR_MILLISECOND)
#define LOG_PERIOD (10 * FR_SECOND)
#define BROKER_PATIENCE (10 * FR_SECOND)
/* As a service it may start before its broker does. */
#define SERVICE_PATIENCE (2 * FR_MINUTE)

typedef struct demo {
    fr_args *args;
    const char *scratch; /* the folder that we made, and remove; or NULL */
    fr_embedded_broker *broker;
    fr_service service;
    fr_demo_view view;
} demo;

static fr_code open_traffic(const fr_args *args, const char *brokers, fr_micros patience,
                            fr_traffic **out, fr_error *err) {
    fr_traffic_config config = {.brokers = brokers,
                                .topic = fr_args_text(args, "topic"),
                                .rate = fr_args_number(args, "rate"),
                                .avro = fr_text_equal(fr_args_text(args, "messages"), "avro"),
                                .patience = patience};
    return fr_traffic_open(&config, out, err);
}

/* Waits for `period` at most, and returns whether the traffic should go on. */
static bool goes_on(const fr_demo_view *view, fr_micros period) {
    fr_micros end = view->duration ? view->started + view->duration : INT64_MAX;
    return !fr_signal_wait(FR_MIN(period, end - fr_monotonic())) && fr_monotonic() < end &&
           !fr_traffic_counted(view->traffic).failed;
}

static void log_traffic(fr_traffic *traffic) {
    fr_traffic_count count = fr_traffic_counted(traffic);
    fr_log(FR_LOG_INFO, "traffic", "sent %lld events, %lld of them broken on purpose",
           (long long)count.sent, (long long)count.broken);
}

static fr_code send_traffic_only(const fr_args *args, fr_error *err) {
    fr_demo_view view = {.brokers = fr_args_text(args, "brokers"),
                         .duration = fr_args_number(args, "duration")};
    if (!view.brokers)
        return fr_fail(err, FR_E_INVALID, "Pass --brokers HOST:PORT.",
                       "--traffic-only needs a Kafka cluster to send to");
    if (!fr_args_given(args, "log-level"))
        fr_log_configure(FR_LOG_INFO, fr_text_equal(fr_args_text(args, "log-format"), "json"));
    fr_log(FR_LOG_INFO, "traffic", "connecting to %s, to send %s events a second to %s",
           view.brokers, fr_args_text(args, "rate"), fr_args_text(args, "topic"));
    fr_signals_watch();
    fr_micros deadline = fr_monotonic() + SERVICE_PATIENCE;
    fr_code rc;
    while ((rc = open_traffic(args, view.brokers, BROKER_PATIENCE, &view.traffic, err)) ==
               FR_E_UNAVAILABLE &&
           fr_monotonic() < deadline && !fr_signal_wait(FR_SECOND))
        fr_log(FR_LOG_WARNING, "traffic", "%s; trying again", err->message);
    if (rc == FR_OK) rc = fr_traffic_start(view.traffic, err);
    view.started = fr_monotonic();
    while (rc == FR_OK && goes_on(&view, LOG_PERIOD)) log_traffic(view.traffic);
    if (rc == FR_OK) rc = fr_traffic_finish(view.traffic, err);
    if (rc == FR_OK) log_traffic(view.traffic);
    fr_traffic_close(view.traffic);
    return rc;
}

static bool has_entries(const char *path) {
    DIR *directory = opendir(path);
    if (!directory) return false;
    int entries = 0;
    while (readdir(directory)) entries++;
    closedir(directory);
    return entries > 2;
}

static fr_code choose_directory(demo *self, fr_error *err) {
    if (fr_args_given(self->args, "data")) {
        const char *given = self->view.directory = fr_args_text(self->args, "data");
        if (!has_entries(given)) return FR_OK;
        return fr_fail(err, FR_E_EXISTS, "Name a new folder, or leave out --data and FRESHET_DATA.",
                       "the demo needs a fresh data directory, and %s is not empty", given);
    }
    const char *parent = getenv("TMPDIR");
    char *path = fr_arena_printf(self->args->arena, "%s/freshet-demo-XXXXXX",
                                 parent && *parent ? parent : "/tmp");
    if (!mkdtemp(path))
        return fr_fail(err, FR_E_IO, "Set TMPDIR, or pass --data DIR.", "cannot make %s: %s", path,
                       strerror(errno));
    self->scratch = self->view.directory = path;
    fr_args_replace(self->args, "data", path);
    return FR_OK;
}

static fr_code open_kafka(demo *self, fr_error *err) {
    self->view.brokers = fr_args_text(self->args, "brokers");
    if (!self->view.brokers) {
        FR_TRY(fr_embedded_broker_start(&self->broker, err));
        FR_TRY(fr_embedded_broker_add_topic(self->broker, fr_args_text(self->args, "topic"),
                                            FR_TRAFFIC_PARTITIONS, err));
        self->view.brokers = fr_embedded_broker_address(self->broker);
    }
    return open_traffic(self->args, self->view.brokers, BROKER_PATIENCE, &self->view.traffic, err);
}

static fr_code open_service(demo *self, fr_error *err) {
    fr_code rc = fr_service_open(self->args, &self->service, err);
    if (rc == FR_E_CONFLICT && !fr_args_given(self->args, "http")) {
        fr_service_close(&self->service);
        fr_args_replace(self->args, "http", "127.0.0.1:0");
        rc = fr_service_open(self->args, &self->service, err);
    }
    self->view.url = self->service.server ? self->service.listener.url : NULL;
    return rc;
}

static fr_code apply_tutorial(demo *self, fr_failure *failure) {
    fr_arena *arena = self->args->arena;
    fr_script steps[] = {{"sql/tutorial/1_log.sql", sql_1_log},
                         {"sql/tutorial/2_transform.sql", sql_2_transform},
                         {"sql/tutorial/3_aggregate.sql", sql_3_aggregate}};
    fr_settings given = fr_args_pairs(self->args, "set");
    if (!fr_settings_get(&given, "INTERVAL"))
        fr_settings_set(arena, &given, "INTERVAL", "2 SECONDS");
    fr_settings_set(arena, &given, "BROKERS", self->view.brokers);
    fr_settings_set(arena, &given, "TOPIC", fr_args_text(self->args, "topic"));
    fr_settings_set(arena, &given, "MESSAGES", fr_args_text(self->args, "messages"));
    for (size_t i = 0; i < FR_COUNT(steps); i++)
        FR_TRY(fr_script_find_variables(&steps[i], &given, arena, failure));
    fr_apply_report report = {0};
    fr_code rc =
        fr_service_start(&self->service, &(fr_scripts){steps, FR_COUNT(steps)}, arena, &report);
    *failure = report.failure;
    return rc;
}

static fr_code conclude(demo *self, fr_error *err) {
    fr_arena *arena = self->args->arena;
    FR_TRY(fr_traffic_finish(self->view.traffic, err));
    FR_TRY(fr_agent_wait_until_caught_up(self->service.agent, err));
    FR_TRY(fr_demo_draw(&self->view, true, err));
    fr_demo_say(FR_BOLD, "\nfreshet verify: each table against its query, run from scratch");
    FR_TRY(fr_verify_and_print(self->view.link, &(fr_strings){0}, arena, err));
    /* On the user's own cluster the topic may have had messages before ours. */
    FR_TRY(fr_demo_account(&self->view, self->broker != NULL, err));
    fr_demo_say(FR_PLAIN, "");
    if (self->view.duration)
        fr_demo_say(FR_PLAIN, fr_arena_printf(arena, "To keep it running until Ctrl-C: %s demo",
                                              program_invocation_name));
    fr_demo_say(FR_PLAIN, "To build this pipeline step by step: docs/tutorial.md");
    return FR_OK;
}

static fr_code perform(demo *self, fr_failure *failure) {
    fr_error *err = &failure->error;
    fr_demo_view *view = &self->view;
    fr_signals_watch();
    FR_TRY(choose_directory(self, err));
    FR_TRY(open_service(self, err));
    FR_TRY(open_kafka(self, err));
    FR_TRY(apply_tutorial(self, failure));
    fr_on_signal(NULL, NULL); /* from here, a signal ends the traffic and leads to the verify */
    FR_TRY(fr_link_borrow(self->service.agent, &view->link, err));
    FR_TRY(fr_traffic_start(view->traffic, err));
    view->started = fr_monotonic();
    fr_demo_introduce(view);
    do {
        FR_TRY(fr_service_check(&self->service, err));
        FR_TRY(fr_demo_draw(view, false, err));
    } while (fr_output_flush() == 0 && goes_on(view, FRAME_PERIOD));
    return conclude(self, err);
}

static fr_code run(fr_args *args, fr_failure *failure) {
    if (fr_args_number(args, "traffic-only")) return send_traffic_only(args, &failure->error);
    demo self = {.args = args, .view.duration = fr_args_number(args, "duration")};
    fr_code rc = perform(&self, failure);
    fr_traffic_close(self.view.traffic);
    fr_link_close(self.view.link);
    fr_service_close(&self.service);
    fr_embedded_broker_stop(self.broker);
    if (self.scratch) fr_remove_tree(self.scratch);
    return rc;
}

const fr_command fr_command_demo = {
    .name = "demo",
    .summary = "Run the tutorial live, on made-up traffic",
    .details = "Sends a shop's clicks through a Kafka broker inside this process, shows the\n"
               "pipeline keeping up, and ends with a verify. Its data goes to a temporary\n"
               "folder, unless --data names a new one to keep.\n",
    .examples = "freshet demo --duration 30s\n"
                "freshet demo --traffic-only --brokers localhost:9092 --rate 500",
    .flags =
        (const fr_flag[]){
            {"duration", FR_FLAG_DURATION, "TIME", "End after this long, and not on Ctrl-C"},
            {"brokers", FR_FLAG_TEXT, "HOST:PORT", "Use this Kafka cluster, not the embedded one"},
            {"topic", FR_FLAG_TEXT, "NAME", "The topic, made if it is missing", "user_behavior"},
            {"rate", FR_FLAG_COUNT, "N", "Events a second", "2000"},
            {"messages", FR_FLAG_CHOICE, "json|avro", "The format of the messages", "json"},
            {"traffic-only", FR_FLAG_SWITCH, NULL, "Only send events to --brokers; run no agent"},
            {"data", FR_FLAG_TEXT, "DIR", "A new folder to keep the data in", "temporary"},
            {0}},
    .common = "http pg token",
    .run = run,
};
