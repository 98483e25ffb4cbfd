#include "session/survey.h"

#include "deliver/deliverer.h"
#include "ingest/ingestor.h"
#include "session/channel.h"
#include "session/run.h"
#include "store/job.h"

#include <inttypes.h>

typedef struct survey {
    fr_agent *agent;
    const fr_catalog *catalog;
    bool asks;
    fr_arena *arena;
    fr_strings cells;
} survey;

static void add_row(survey *s, const char *kind, const char *name, const char *state,
                    const char *detail) {
    const char *row[] = {kind, name, state, detail};
    for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(s->arena, s->cells, row[i]);
}

static void add_answer(survey *s, const char *kind, const char *name, const fr_error *answer) {
    if (!s->asks)
        add_row(s, kind, name, "unknown", "not asked; if it is ahead, it will stop and say so");
    else if (answer->code == FR_OK)
        add_row(s, kind, name, "ok", NULL);
    else
        add_row(s, kind, name, answer->code == FR_E_GAP ? "ahead" : "unknown",
                fr_arena_printf(s->arena, "%s. %s", answer->message, answer->hint));
}

static void add_source(survey *s, const fr_object *table) {
    fr_error answer = {0};
    if (table->suspended) {
        add_row(s, "source", fr_object_label(s->arena, table), "unknown", "it is suspended");
        return;
    }
    if (s->asks)
        answer.code = fr_ingestor_catch_up(s->agent->ingestor, &table->id, 1, NULL, NULL, &answer);
    add_answer(s, "source", fr_object_label(s->arena, table), &answer);
}

static void add_sink(survey *s, const fr_object *job) {
    const fr_object *sink = fr_job_target(s->catalog, job);
    fr_error answer = {0};
    if (!sink || !fr_object_has_connector(sink)) return;
    if (s->asks) answer.code = fr_deliverer_ask(s->agent->deliverer, job, sink, &answer);
    add_answer(s, "sink", fr_object_label(s->arena, sink), &answer);
}

/* Only its writer knows how far a channel had got. */
static void add_channels(survey *s, const fr_object *table) {
    fr_strings names = fr_channel_names(s->agent->store, table, s->arena);
    FR_EACH (name, names) {
        fr_channel channel;
        fr_channel_read(s->agent->store, table, *name, &channel);
        const char *when = channel.written_at
                               ? fr_arena_printf(s->arena, ", stored at %s",
                                                 fr_format_instant(channel.written_at).text)
                               : "";
        add_row(s, "channel", *name, "unknown",
                fr_arena_printf(s->arena,
                                "%s has its rows up to sequence %" PRId64
                                "%s. If its writer has sent any since the backup, it is ahead, and "
                                "must send again all that follows that sequence.",
                                fr_object_label(s->arena, table), FR_MAX(channel.sequence, 0),
                                when));
    }
}

fr_rows fr_agent_survey(fr_agent *agent, bool asks, fr_arena *arena) {
    static const fr_field fields[] = {
        {"kind", "VARCHAR"}, {"name", "VARCHAR"}, {"state", "VARCHAR"}, {"detail", "VARCHAR"}};
    survey s = {agent, fr_catalog_acquire(agent->store), asks, arena};
    if (asks) fr_ingestor_start(agent->ingestor);
    FR_EACH (object, s.catalog->objects) {
        if (fr_object_is_raw(*object))
            add_source(&s, *object);
        else if ((*object)->kind == FR_OBJECT_JOB)
            add_sink(&s, *object);
        else if ((*object)->kind == FR_OBJECT_TABLE && (*object)->table)
            add_channels(&s, *object);
    }
    fr_catalog_release(s.catalog);
    return fr_rows_from_text(arena, fields, FR_COUNT(fields), &s.cells);
}
