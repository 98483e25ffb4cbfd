/* Applying scripts: first on an empty copy of the catalog, then for real. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/text.h"
#include "refresh/refresher.h"
#include "session/deployment.h"

/* A statement is known by its tokens, and by how many like it came before. */
static const char **ledger_keys(const fr_statements *statements, fr_arena *arena) {
    const char **keys = fr_arena_alloc(arena, statements->count, sizeof *keys);
    FR_EACH (statement, *statements) {
        size_t earlier = 0;
        for (const fr_statement *other = statements->items; other < statement; other++)
            earlier += other->hash == statement->hash;
        keys[statement - statements->items] =
            fr_arena_printf(arena, "ran:%016" PRIx64 ":%zu", statement->hash, earlier);
    }
    return keys;
}

static bool creates(const fr_statement *statement, const char *name, fr_arena *arena) {
    fr_tokens tokens;
    fr_error ignored;
    if (fr_lex(statement->text, arena, &tokens, &ignored) != FR_OK ||
        !fr_token_is(tokens.items, "CREATE"))
        return false;
    FR_EACH (token, tokens) {
        if (!fr_token_in(token, "TABLE VIEW")) continue;
        fr_parser parser = fr_parser_start(statement->text, &tokens, arena, &ignored);
        parser.at = token + 1;
        (void)fr_accept(&parser, "IF NOT EXISTS");
        return fr_name_equal(fr_parse_qualified(&parser, "").name, name);
    }
    return false;
}

/* A table that is not found because it comes later: the order is wrong, or there is a cycle. */
static void explain_missing(const fr_deployment *deployment, fr_error *err) {
    fr_arena *arena = deployment->arena;
    const fr_statement *failed = &deployment->statements.items[deployment->current];
    fr_tokens tokens;
    fr_error ignored;
    if (err->code != FR_E_NOT_FOUND || err->sql_pos < 0 ||
        fr_lex(failed->text + err->sql_pos, arena, &tokens, &ignored) != FR_OK)
        return;
    fr_parser parser = fr_parser_start(failed->text + err->sql_pos, &tokens, arena, &ignored);
    const char *name = fr_parse_qualified(&parser, "").name;
    if (creates(failed, name, arena)) {
        fr_error_hint(err, "%s cannot read itself: that would be a cycle.", name);
        return;
    }
    FR_EACH (later, deployment->statements) {
        if (later <= failed || !creates(later, name, arena)) continue;
        fr_error_hint(err,
                      "%s is created later, at %s. Create each table before those that read it; "
                      "tables cannot read each other in a cycle.",
                      name, fr_statement_place(later, arena));
        return;
    }
}

static fr_rows plan_rows(fr_session *session, fr_deployment *deployment, fr_arena *out) {
    static const fr_field fields[] = {{"name", "VARCHAR"},
                                      {"role", "VARCHAR"},
                                      {"action", "VARCHAR"},
                                      {"refresh_mode", "VARCHAR"},
                                      {"detail", "VARCHAR"}};
    fr_arena *arena = deployment->arena;
    const fr_catalog *catalog = fr_catalog_acquire(session->agent->store);
    fr_run run = {.deployment = deployment, .arena = arena};
    FR_EACH (object, catalog->objects)
        if (deployment->statements.count > 0 && (*object)->kind != FR_OBJECT_SCHEMA)
            fr_deployment_report(&run, *object, "not named", NULL);
    fr_catalog_release(catalog);

    fr_dynamic_statuses statuses = fr_refresher_status(session->agent->refresher, arena);
    fr_strings cells = {0};
    FR_EACH (entry, deployment->plan) {
        const char *row[] = {entry->name, entry->role, entry->action, NULL, entry->detail};
        FR_EACH (status, statuses) {
            if (status->id != entry->id) continue;
            row[3] = status->refresh_mode;
            const char *reason = status->refresh_mode_reason;
            if (reason) row[4] = row[4] ? fr_arena_printf(arena, "%s; %s", row[4], reason) : reason;
        }
        for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(arena, cells, row[i]);
    }
    return fr_rows_from_text(out, fields, FR_COUNT(fields), &cells);
}

static fr_code run_all(fr_session *session, fr_deployment *deployment, fr_arena *out,
                       fr_apply_report *report) {
    fr_session_settings settings = session->settings;
    const fr_script *script = NULL;
    fr_error *err = &report->failure.error;
    fr_code rc = FR_OK;
    FR_EACH (statement, deployment->statements) {
        size_t i = (size_t)(statement - deployment->statements.items);
        if (statement->script != script) session->settings = settings;
        script = statement->script;
        deployment->current = i;
        fr_run run = {.session = session,
                      .statement = statement,
                      .statements = &deployment->statements,
                      .out = out,
                      .deployment = deployment,
                      .ledger_key = deployment->ledger_keys[i]};
        rc = fr_run_statement(&run, err);
        if (rc == FR_OK && session->onlooker)
            rc = session->onlooker->after_statement(session->onlooker->context, &run, err);
        if (rc != FR_OK) {
            explain_missing(deployment, err);
            fr_statement_locate(statement, out, &report->failure);
            break;
        }
        FR_EACH (notice, run.result.notices)
            FR_PUSH(out, report->notices,
                    fr_arena_printf(out, "%s: %s", fr_statement_place(statement, out), *notice));
        if (run.result.rows.fields.count > 0 && !run.rehearsal)
            FR_PUSH(out, report->results, run.result);
    }
    session->settings = settings;
    return rc;
}

static fr_code deploy(fr_session *session, const fr_statements *statements, fr_arena *out,
                      fr_apply_report *report) {
    *report = (fr_apply_report){0};
    fr_deployment deployment = {.arena = fr_arena_new(), .statements = *statements};
    deployment.ledger_keys = ledger_keys(statements, deployment.arena);
    fr_code rc = run_all(session, &deployment, out, report);
    if (rc == FR_OK) {
        report->plan = plan_rows(session, &deployment, out);
    } else {
        report->notices.count = report->results.count = 0;
        if (!session->agent->original)
            fr_journal_undo(session, &deployment, &report->failure.error);
    }
    fr_journal_release(&deployment.journal);
    fr_arena_free(deployment.arena);
    return rc;
}

static fr_code try_out(const fr_session *session, const fr_statements *statements,
                       const fr_onlooker *onlooker, fr_arena *out, fr_apply_report *report) {
    fr_error *err = &report->failure.error;
    fr_session_config config = fr_session_get_config(session);
    fr_agent *trial = NULL;
    fr_session *copy = NULL;
    fr_code rc = fr_agent_open_trial(session->agent, &trial, err);
    if (rc == FR_OK) rc = fr_session_open(trial, &config, &copy, err);
    if (rc == FR_OK) {
        copy->onlooker = onlooker;
        rc = deploy(copy, statements, out, report);
        if (rc == FR_OK && onlooker)
            rc = onlooker->at_end(onlooker->context, copy, &report->failure);
        fr_session_release_sources(copy);
    }
    fr_session_close(copy);
    fr_agent_close(trial);
    return rc;
}

static fr_code split_all(fr_session *session, const fr_scripts *scripts, fr_arena *arena,
                         fr_statements *out, fr_apply_report *report) {
    *report = (fr_apply_report){0};
    session->cancelled = false;
    FR_EACH (script, *scripts)
        FR_TRY(
            fr_script_split(script, session->settings.dialect, NULL, arena, out, &report->failure));
    return FR_OK;
}

fr_code fr_session_try(fr_session *session, const fr_scripts *scripts, const fr_onlooker *onlooker,
                       fr_arena *arena, fr_apply_report *report) {
    fr_statements statements = {0};
    FR_TRY(split_all(session, scripts, arena, &statements, report));
    return try_out(session, &statements, onlooker, arena, report);
}

fr_code fr_session_apply(fr_session *session, const fr_scripts *scripts, bool dry_run,
                         fr_arena *arena, fr_apply_report *report) {
    fr_statements statements = {0};
    FR_TRY(split_all(session, scripts, arena, &statements, report));
    FR_TRY(fr_session_take_turn(session, &report->failure.error));
    fr_code rc = statements.count > 0 ? try_out(session, &statements, NULL, arena, report) : FR_OK;
    if (rc == FR_OK && (!dry_run || statements.count == 0))
        rc = deploy(session, &statements, arena, report);
    fr_session_end_turn(session);
    fr_session_release_sources(session);
    return rc;
}
