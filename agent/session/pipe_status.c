/* SHOW PIPES and DESC PIPE. */
#include "core/text.h"
#include "ingest/ingestor.h"
#include "session/handlers.h"
#include "session/job_status.h"
#include "session/listing.h"
#include "session/pipes.h"
#include "store/job.h"

enum { NAME, SCHEMA, STATUS, PAUSED, INPUT, OUTPUT, POOL, INTERVAL, LAG, ERROR, DEFINITION, FACTS };

static const fr_field facts[FACTS] = {
    [NAME] = {"name", "VARCHAR"},
    [SCHEMA] = {"schema_name", "VARCHAR"},
    [STATUS] = {"status", "VARCHAR"},
    [PAUSED] = {"pipe_execution_paused", "BOOLEAN"},
    [INPUT] = {"input_name", "VARCHAR"},
    [OUTPUT] = {"output_name", "VARCHAR"},
    [POOL] = {"virtual_cluster", "VARCHAR"},
    [INTERVAL] = {"batch_interval_in_seconds", "BIGINT"},
    [LAG] = {"offset_lag", "BIGINT"},
    [ERROR] = {"last_error", "VARCHAR"},
    [DEFINITION] = {"definition", "VARCHAR"},
};

static void add_source(fr_run *run, const fr_object *messages, const char **row) {
    row[INPUT] = fr_settings_get(&messages->options, "topic");
    if (!row[INPUT]) row[INPUT] = fr_settings_get(&messages->options, "topic-pattern");
    if (messages->suspended) row[PAUSED] = "true";
    fr_source_statuses sources = fr_ingestor_status(run->agent->ingestor, run->arena);
    FR_EACH (source, sources) {
        if (source->id != messages->id) continue;
        if (source->lag != FR_UNKNOWN) row[LAG] = fr_run_number(run, source->lag);
        if (!row[ERROR]) row[ERROR] = source->error;
    }
}

static const char **facts_of(fr_run *run, const fr_object *pipe) {
    const char **row = fr_arena_alloc(run->arena, FACTS, sizeof *row);
    const fr_object *messages = fr_pipe_messages(run, pipe);
    row[NAME] = pipe->name;
    row[SCHEMA] = pipe->schema;
    row[PAUSED] = pipe->suspended ? "true" : "false";
    row[INPUT] = pipe->reads.count > 0 ? pipe->reads.items[0].name : NULL;
    row[POOL] = pipe->schedule.pool ? pipe->schedule.pool : "default";
    row[INTERVAL] = fr_run_number(run, pipe->schedule.period / FR_SECOND);
    row[DEFINITION] = pipe->sql;
    fr_job_statuses jobs = fr_jobs_status(run->agent, run->arena);
    FR_EACH (job, jobs) {
        if (job->id != pipe->id) continue;
        row[OUTPUT] = job->target;
        row[ERROR] = job->last_error;
    }
    if (messages) add_source(run, messages, row);
    row[STATUS] = row[ERROR] ? "FAILING" : *row[PAUSED] == 't' ? "PAUSED" : "RUNNING";
    return row;
}

fr_code fr_show_pipes(fr_run *run) {
    fr_listing listing = fr_listing_start(run, facts, FACTS);
    const char *schema = NULL;
    FR_TRY(fr_listing_read_schema(run, true, &schema));
    FR_EACH (object, run->catalog->objects)
        if (fr_object_has(*object, FR_PIPE) &&
            (!schema || fr_name_equal((*object)->schema, schema)))
            fr_listing_add(&listing, facts_of(run, *object));
    return fr_listing_show(&listing);
}

fr_code fr_describe_pipe(fr_run *run) {
    static const fr_field fields[] = {{"info_name", "VARCHAR"}, {"info_value", "VARCHAR"}};
    if (run->parser.at == run->parser.end) { /* a table that is called pipe */
        run->parser.at--;
        return fr_describe(run);
    }
    const fr_object *pipe = NULL;
    (void)fr_accept(&run->parser, "EXTENDED");
    FR_TRY(fr_pipe_find(run, &pipe));
    FR_TRY(fr_parse_end(&run->parser));
    if (!pipe) return FR_OK;
    const char **row = facts_of(run, pipe);
    fr_strings cells = {0};
    for (size_t i = 0; i < FACTS; i++) {
        FR_PUSH(run->arena, cells, facts[i].name);
        FR_PUSH(run->arena, cells, row[i]);
    }
    fr_run_rows(run, fields, FR_COUNT(fields), &cells);
    return FR_OK;
}
