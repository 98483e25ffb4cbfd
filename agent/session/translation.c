#include "session/translation.h"

#include <string.h>

#include "binder/functions.h"
#include "core/text.h"
#include "session/deployment.h"

/* The statement that last gave an object its query, or that made it. */
typedef struct origin {
    int64_t id;
    const char *body;
    fr_statement statement;
} origin;

typedef struct translation {
    const fr_flink_config *config;
    fr_arena *arena;
    fr_flink_script *out;
    fr_agent *trial;
    FR_LIST(origin) origins;
} translation;

static origin *origin_of(const translation *t, int64_t id) {
    FR_EACH (each, t->origins)
        if (each->id == id) return each;
    return NULL;
}

static void note_origins(translation *t, const fr_run *run) {
    const fr_catalog *catalog = fr_catalog_acquire(run->session->agent->store);
    FR_EACH (each, catalog->objects) {
        origin *known = origin_of(t, (*each)->id);
        if (known && fr_text_equal(known->body, (*each)->body)) continue;
        origin now = {(*each)->id, fr_arena_strdup(t->arena, (*each)->body),
                      run->deployment->statements.items[run->deployment->current]};
        if (known)
            *known = now;
        else
            FR_PUSH(t->arena, t->origins, now);
    }
    fr_catalog_release(catalog);
}

static fr_code after_statement(void *context, const fr_run *run, fr_error *err) {
    translation *t = context;
    const char *command = run->result.command;
    const fr_statement *statement = &run->deployment->statements.items[run->deployment->current];
    note_origins(t, run);
    if (run->result.rows.fields.count > 0)
        FR_PUSH(t->arena, t->out->notices,
                fr_arena_printf(t->arena, "%s: this %s is left out",
                                fr_statement_place(statement, t->arena), command));
    if (fr_text_equal(command, "CREATE TASK"))
        return fr_fail(err, FR_E_UNSUPPORTED,
                       "Move it to a script of its own, and run that beside the served tables.",
                       "a task cannot run on Flink");
    if (run->made_job ||
        !fr_function_is_among(command, "INSERT UPDATE DELETE MERGE TRUNCATE COPY "))
        return FR_OK;
    return fr_fail(err, FR_E_UNSUPPORTED,
                   "Make the change in the source, or move it to a script that stays here.",
                   "this %s, which runs once, cannot run on Flink", command);
}

/* A reference's default is the secret itself, and a file's path means nothing to Flink. */
static const char *reveal(void *context, const char *stored, const char **reference) {
    const translation *t = context;
    const char *value = "";
    if (fr_vault_reveal(t->trial->vault, stored, t->arena, &value, &(fr_error){0}) != FR_OK)
        value = "";
    bool is_variable = fr_secret_shown(stored) == stored && !strchr(stored, ':');
    *reference = is_variable ? stored : NULL;
    return value;
}

static int32_t find_word(const fr_statement *statement, const char *word, fr_arena *arena) {
    fr_tokens tokens;
    if (fr_lex(statement->text, arena, &tokens, &(fr_error){0}) != FR_OK) return -1;
    FR_EACH (token, tokens)
        if (token->kind != FR_TOKEN_END && fr_name_equal(token->text, word)) return token->pos;
    return -1;
}

static void locate(const translation *t, const fr_flink_blame *blame, fr_failure *failure) {
    const origin *found = blame->object ? origin_of(t, blame->object->id) : NULL;
    if (!found) return;
    const fr_statement *statement = &found->statement;
    const char *body = found->body ? strstr(statement->text, found->body) : NULL;
    int32_t *pos = &failure->error.sql_pos;
    if (blame->near)
        *pos = find_word(statement, blame->near, t->arena);
    else
        *pos = body && *pos >= 0 ? *pos + (int32_t)(body - statement->text) : -1;
    fr_statement_locate(statement, t->arena, failure);
}

static fr_code at_end(void *context, fr_session *trial, fr_failure *failure) {
    translation *t = context;
    t->trial = trial->agent;
    fr_flink_pipeline pipeline = {trial->conn, fr_catalog_acquire(t->trial->store), reveal, t};
    fr_flink_blame blame = {0};
    fr_conn_set_deadline(trial->conn, 0);
    fr_code rc =
        fr_flink_translate(&pipeline, t->config, t->arena, t->out, &blame, &failure->error);
    if (rc != FR_OK) locate(t, &blame, failure);
    fr_catalog_release(pipeline.catalog);
    return rc;
}

fr_code fr_session_translate(fr_session *session, const fr_scripts *scripts,
                             const fr_flink_config *config, fr_arena *arena, fr_flink_script *out,
                             fr_failure *failure) {
    *out = (fr_flink_script){0};
    translation t = {config, arena, out};
    fr_apply_report report;
    fr_code rc = fr_session_try(session, scripts, &(fr_onlooker){&t, after_statement, at_end},
                                arena, &report);
    *failure = report.failure;
    return rc;
}
