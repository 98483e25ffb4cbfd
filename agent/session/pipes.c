/* CREATE, ALTER and DROP PIPE. */
#include "session/pipes.h"

#include "core/crash_point.h"
#include "core/text.h"
#include "language/dialect.h"
#include "language/vendor/pipe_syntax.h"
#include "session/deployment.h"
#include "session/handlers.h"
#include "session/jobs.h"
#include "session/restate.h"

#include <string.h>

/* On a dropped pipe's table: all of its rows have reached the target. */
#define DRAINED "pipe.drained"
/* Retention waits for readers, so no message goes before the pipe has taken it. */
#define MESSAGES_KEPT "10 min"

static fr_name messages_name(const fr_run *run, const fr_object *pipe) {
    return (fr_name){fr_arena_strdup(run->arena, pipe->schema),
                     fr_arena_printf(run->arena, "%s_messages", pipe->name)};
}

static const fr_object *table_named(const fr_run *run, fr_name name) {
    return fr_catalog_find(run->catalog, FR_OBJECT_TABLE, name.schema, name.name);
}

const fr_object *fr_pipe_messages(const fr_run *run, const fr_object *pipe) {
    if (!fr_object_has(pipe, FR_PIPE_HAS_MESSAGES)) return NULL;
    return table_named(run, messages_name(run, pipe));
}

fr_code fr_pipe_find(fr_run *run, const fr_object **out) {
    bool if_exists = fr_accept(&run->parser, "IF EXISTS");
    fr_qualified name = fr_parse_qualified(&run->parser, "a pipe's name");
    if (run->parser.failed) return run->err->code;
    if (fr_run_find(run, FR_OBJECT_JOB, name, 0, out) == FR_OK && fr_object_has(*out, FR_PIPE))
        return FR_OK;
    *out = NULL;
    if (!if_exists)
        return fr_fail_at(run->err, FR_E_NOT_FOUND, name.pos, "SHOW PIPES lists those that do.",
                          "pipe %s does not exist", name.name);
    fr_run_notice(run, "pipe %s does not exist, so nothing is done", name.name);
    return FR_OK;
}

static fr_code run_on(fr_run *run, const char *command, fr_name table) {
    fr_splice text = fr_restatement(run);
    FR_SQL(fr_splice_insert(&text, 0), "%V %I.%I", command, table.schema, table.name);
    return fr_run_restated(run, &text);
}

static const char *comment_for(const fr_run *run, const fr_object *pipe) {
    return fr_arena_printf(run->arena, "The messages of the pipe %s", pipe->name);
}

static bool reads_the_same(const fr_object *table, const fr_pipe_syntax *syntax) {
    static const char *const keys[] = {"topic", "topic-pattern", "properties.group.id"};
    for (size_t i = 0; i < FR_COUNT(keys); i++) {
        const char *given = NULL, *held = fr_settings_get(&table->options, keys[i]);
        FR_EACH (option, syntax->source)
            if (fr_text_equal(option->key, keys[i])) given = option->value;
        if (given ? !fr_text_equal(given, held) : held != NULL) return false;
    }
    return true;
}

/* A new pipe goes on from where a dropped one of its name stopped, unless it says otherwise. */
static fr_code take_over(fr_run *run, const fr_pipe_syntax *syntax, fr_name name) {
    const fr_object *left = table_named(run, name);
    if (!left) return FR_OK;
    if (syntax->settings.start.count > 0 || !reads_the_same(left, syntax))
        return run_on(run, "DROP TABLE", name);
    if (!fr_object_has(left, DRAINED)) return FR_OK;
    FR_TRY(run_on(run, "TRUNCATE TABLE", name));
    fr_object *resumed = fr_object_copy(run->arena, table_named(run, name));
    resumed->suspended = false;
    fr_settings_set(run->arena, &resumed->properties, DRAINED, NULL);
    FR_TRY(fr_run_put(run, resumed));
    fr_run_reload_catalog(run);
    return FR_OK;
}

static fr_code define_messages(fr_run *run, const fr_pipe_syntax *syntax, fr_name name,
                               const char *comment) {
    fr_table_syntax table = {.comment = comment};
    FR_EACH (option, syntax->source) FR_PUSH(run->arena, table.options, *option);
    FR_EACH (option, syntax->settings.start) FR_PUSH(run->arena, table.options, *option);
    FR_PUSH(run->arena, table.options, {"retention", MESSAGES_KEPT});
    FR_PUSH(run->arena, table.options, {"time-travel", "0"});
    fr_splice text = fr_restatement(run);
    FR_SQL(fr_splice_insert(&text, 0), "CREATE OR ALTER TABLE %I.%I", name.schema, name.name);
    FR_TRY(fr_restate_messages(run, &table, &text));
    return fr_run_restated(run, &text);
}

/* Padded to the length of the call, so that an error after it keeps its place. */
static void read_from(fr_run *run, fr_pipe_syntax *syntax, fr_name table) {
    fr_fragment *query = &syntax->insert.query;
    const char *name = fr_sql_str(FR_SQL_NEW(run->arena, "%I.%I", table.schema, table.name));
    query->text = fr_arena_printf(run->arena, "%.*s%-*s%s", syntax->call_pos - query->pos,
                                  query->text, syntax->call_end - syntax->call_pos, name,
                                  query->text + (syntax->call_end - query->pos));
}

typedef struct survey {
    const char *construct; /* that looks at more than one row */
    size_t tables, lookups;
} survey;

static void survey_node(void *context, fr_rel *rel) {
    survey *found = context;
    found->tables += rel->kind == FR_REL_SCAN;
    found->lookups += rel->kind == FR_REL_JOIN && rel->looks_up_once;
    if (rel->kind == FR_REL_AGGREGATE) found->construct = "an aggregate";
    if (rel->kind == FR_REL_WINDOW) found->construct = "a window function";
    if (rel->kind == FR_REL_DISTINCT) found->construct = "DISTINCT";
    if (rel->kind == FR_REL_LIMIT) found->construct = "LIMIT";
    if (rel->kind == FR_REL_SET) found->construct = "UNION, INTERSECT or EXCEPT";
    if (rel->kind == FR_REL_OPAQUE) found->construct = rel->opaque->construct;
    if (rel->condition && (fr_expr_facts(rel->condition) & FR_FACT_CLOCK) && !rel->looks_up_once)
        found->construct = "a condition on the clock";
}

/* There the query sees one batch at a time, and here it would see every row so far. */
static fr_code check_row_by_row(fr_run *run, fr_fragment query) {
    fr_bind_context context = fr_run_bind_context(run, false);
    fr_bound_query bound;
    survey found = {0};
    if (fr_bind_query(&context, query.text, &bound, run->err) != FR_OK)
        return fr_run_within(run, query.pos);
    fr_rel_visit(bound.root, survey_node, &found);
    if (!found.construct && found.tables <= 1 + found.lookups) return FR_OK;
    return fr_fail_at(run->err, FR_E_UNSUPPORTED, query.pos,
                      "Let the pipe take each message by itself, and do the rest in a dynamic "
                      "table over its target.",
                      "%s in a pipe is not supported",
                      found.construct ? found.construct : "a second table");
}

static fr_code start_job(fr_run *run, fr_pipe_syntax *syntax, fr_creation *creation) {
    FR_TRY(fr_creation_settle(run, FR_OBJECT_JOB, creation));
    fr_object *pipe = creation->object;
    pipe->comment = syntax->comment;
    fr_settings_set(run->arena, &pipe->properties, FR_PIPE, "true");
    fr_settings_set(run->arena, &pipe->properties, FR_PIPE_HAS_MESSAGES,
                    syntax->call_end ? "true" : NULL);
    if (syntax->insert.query.text) FR_TRY(check_row_by_row(run, syntax->insert.query));
    return fr_insert_parsed(run, &syntax->insert, creation);
}

static void notice_ignored(fr_run *run, const fr_pipe_settings *settings) {
    FR_EACH (key, settings->ignored)
        fr_run_notice(run, "%s has no meaning here, and is ignored", *key);
}

static fr_code create(fr_run *run, fr_pipe_syntax *syntax, fr_creation *creation) {
    FR_TRY(fr_creation_settle(run, FR_OBJECT_JOB, creation));
    const fr_object *pipe = creation->unchanged ? creation->unchanged : creation->object;
    if (!pipe) return FR_OK;
    bool unchanged = creation->unchanged != NULL;
    if (!unchanged) notice_ignored(run, &syntax->settings);
    if (!syntax->call_end) return unchanged ? FR_OK : start_job(run, syntax, creation);

    fr_name name = messages_name(run, pipe);
    const char *comment = comment_for(run, pipe);
    const fr_object *held = table_named(run, name);
    if (held && !fr_name_equal(held->comment, comment))
        return fr_fail_at(run->err, FR_E_EXISTS, creation->name.pos, "Choose another name.",
                          "the pipe's messages would go in %s, which already exists",
                          fr_run_label(run, held));
    if (!unchanged && !creation->existing) FR_TRY(take_over(run, syntax, name));
    bool is_new = !table_named(run, name);
    FR_TRY(define_messages(run, syntax, name, comment));
    if (unchanged) return FR_OK;
    read_from(run, syntax, name);
    fr_code rc = start_job(run, syntax, creation);
    if (rc != FR_OK && is_new && !run->deployment) {
        fr_error cause = *run->err;
        (void)run_on(run, "DROP TABLE", name); /* refused if the job has been kept */
        *run->err = cause;
    }
    return rc;
}

fr_code fr_create_pipe(fr_run *run) {
    fr_creation creation = fr_creation_start(run);
    fr_pipe_syntax syntax = {0};
    fr_parse_pipe(&run->parser, &syntax);
    creation.options = &syntax.source;
    fr_session_settings *settings = &run->session->settings, before = *settings;
    if (syntax.settings.interval) settings->job_lag = syntax.settings.interval;
    if (syntax.settings.pool)
        fr_text_copy(settings->pool, sizeof settings->pool, syntax.settings.pool);
    /* DuckDB's value::string would escape the bytes, and its j['a']::string keep the quotes. */
    if (syntax.call_end && fr_dialect_named(settings->dialect) == FR_DIALECT_DEFAULT) {
        fr_text_copy(settings->dialect, sizeof settings->dialect, "clickzetta");
        fr_run_notice(run, "this pipe's functions and casts have ClickZetta's meanings; for its "
                           "strings and the other statements too, SET 'table.sql-dialect' = "
                           "'clickzetta'");
    }
    fr_code rc = create(run, &syntax, &creation);
    *settings = before;
    return rc;
}

static void add_suspended(fr_run *run, const fr_object *object, bool suspended,
                          fr_catalog_change *change) {
    if (!object) return;
    fr_object *changed = fr_object_copy(run->arena, object);
    changed->suspended = suspended;
    FR_PUSH(run->arena, change->put, changed);
}

fr_code fr_alter_pipe(fr_run *run) {
    const fr_object *pipe = NULL;
    fr_pipe_settings settings = {0};
    FR_TRY(fr_pipe_find(run, &pipe));
    fr_parse_pipe_alteration(&run->parser, &settings);
    FR_TRY(fr_parse_end(&run->parser));
    if (!pipe) return FR_OK;
    notice_ignored(run, &settings);
    fr_object *changed = fr_object_copy(run->arena, pipe);
    fr_catalog_change change = {0};
    if (settings.pool) changed->schedule.pool = settings.pool;
    if (settings.interval) changed->schedule.period = settings.interval;
    if (settings.state != FR_PIPE_AS_IT_IS) {
        changed->suspended = settings.state == FR_PIPE_PAUSED;
        add_suspended(run, fr_pipe_messages(run, pipe), changed->suspended, &change);
    }
    FR_PUSH(run->arena, change.put, changed);
    FR_TRY(fr_run_change(run, &change));
    return fr_jobs_await_silence(run, &(fr_objects){&pipe, 1});
}

static fr_code set_suspended(fr_run *run, int64_t id, bool job, bool source) {
    const fr_object *pipe = fr_catalog_by_id(run->catalog, id);
    fr_catalog_change change = {0};
    add_suspended(run, pipe, job, &change);
    add_suspended(run, fr_pipe_messages(run, pipe), source, &change);
    fr_code rc = fr_run_change(run, &change);
    fr_run_reload_catalog(run);
    return rc;
}

static fr_code deliver_all(fr_run *run, const fr_object *pipe) {
    const fr_object *messages = fr_pipe_messages(run, pipe);
    /* A commit of the source that has this turn ends first, and a later one finds it changed. */
    FR_TRY(fr_conn_begin_write(run->conn, &messages->table, 1, "PIPE", run->err));
    FR_TRY(fr_conn_finish(run->conn, FR_OK, run->err));
    if (fr_job_catch_up(run, pipe) == FR_OK) return FR_OK;
    fr_error_hint(
        run->err,
        "CREATE OR REPLACE PIPE mends its query, and DROP TABLE %s CASCADE abandons them.",
        fr_run_label(run, messages));
    return fr_error_context(run->err, "the pipe %s has messages that it cannot deliver",
                            fr_run_label(run, pipe));
}

/* Stops reading, and delivers what has been read. If that fails, the pipe is left as it was. */
static fr_code drain(fr_run *run, const fr_object *pipe) {
    int64_t id = pipe->id;
    bool job = pipe->suspended, source = fr_pipe_messages(run, pipe)->suspended;
    FR_TRY(set_suspended(run, id, false, true));
    if (run->rehearsal || deliver_all(run, fr_catalog_by_id(run->catalog, id)) == FR_OK)
        return FR_OK;
    fr_error cause = *run->err;
    fr_run_reload_catalog(run);
    (void)set_suspended(run, id, job, source);
    *run->err = cause;
    return cause.code;
}

fr_code fr_drop_pipe(fr_run *run) {
    const fr_object *pipe = NULL;
    FR_TRY(fr_pipe_find(run, &pipe));
    FR_TRY(fr_parse_end(&run->parser));
    if (!pipe) return FR_OK;
    fr_catalog_change change = {0};
    if (fr_pipe_messages(run, pipe)) {
        int64_t id = pipe->id;
        const char *ledger_key = run->ledger_key; /* for the change that drops it */
        run->ledger_key = NULL;
        FR_TRY(drain(run, pipe));
        if (!run->rehearsal) FR_CRASH_POINT("pipe.drained");
        run->ledger_key = ledger_key;
        fr_run_reload_catalog(run);
        pipe = fr_catalog_by_id(run->catalog, id);
        fr_object *drained = fr_object_copy(run->arena, fr_pipe_messages(run, pipe));
        fr_settings_set(run->arena, &drained->properties, DRAINED, "true");
        FR_PUSH(run->arena, change.put, drained);
        fr_run_notice(run, "%s keeps the position for a new pipe of this name, until it is dropped",
                      fr_run_label(run, drained));
    }
    FR_PUSH(run->arena, change.drop, pipe);
    FR_TRY(fr_run_change(run, &change));
    return fr_jobs_await_silence(run, &change.drop);
}
