#include "session/postgres/statements.h"

enum { CONTROL = READS | CONTROLS };

static const fr_form forms[] = {
    {"BEGIN", "BEGIN WORK|BEGIN TRANSACTION|BEGIN", fr_begin, CONTROL},
    {"START TRANSACTION", "START TRANSACTION", fr_begin, CONTROL},
    {"COMMIT", "COMMIT|END", fr_commit, CONTROL | ENDS},
    {"ROLLBACK", "ROLLBACK|ABORT", fr_roll_back, CONTROL | ENDS},
    {"SAVEPOINT", "SAVEPOINT", fr_make_savepoint, CONTROL},
    {"RELEASE", "RELEASE SAVEPOINT|RELEASE", fr_release_savepoint, CONTROL},
    {"SET", "SET TRANSACTION", fr_set_transaction, CONTROL},
    {"SET", "SET SESSION CHARACTERISTICS AS TRANSACTION", fr_set_session_characteristics, CONTROL},
    {"DISCARD ALL", "DISCARD ALL", fr_discard_all, CONTROL},
    {"DEALLOCATE", "DEALLOCATE PREPARE|DEALLOCATE", fr_deallocate, CONTROL},
    {"COPY", "COPY", fr_copy, READS | QUEUES},
};

static const fr_form setting_forms[] = {
    {"SET", "SET SESSION|SET", fr_set_postgres, CONTROL},
    {"RESET", "RESET", fr_reset_postgres, CONTROL},
    {"SHOW", "SHOW", fr_show_postgres, READS},
};

const fr_form *fr_postgres_form(fr_run *run) {
    fr_parser *parser = &run->parser;
    if (*run->session->statement_set || fr_peek(parser, "BEGIN STATEMENT SET")) return NULL;
    fr_parser before = *parser;
    for (const fr_form *form = forms; form < forms + FR_COUNT(forms); form++)
        if (fr_accept(parser, form->words)) return form;
    for (const fr_form *form = setting_forms; form < setting_forms + FR_COUNT(setting_forms);
         form++) {
        if (!fr_accept(parser, form->words)) continue;
        /* freshet's own SET and RESET know the time zone, the schema and the timeout. */
        bool shows = form->handler == fr_show_postgres;
        if (!shows && fr_token_in(parser->at, "timezone search_path statement_timeout")) break;
        if (fr_names_postgres_setting(parser->at) ||
            (shows && fr_peek(parser, "TRANSACTION ISOLATION LEVEL|TIME ZONE")))
            return form;
    }
    *parser = before;
    return NULL;
}
