/* Runs SQL script tests: sql_test FILE.test… */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "block.h"
#include "cli/builtins.h"
#include "core/buffer.h"
#include "core/log.h"
#include "core/text.h"

typedef struct test {
    fr_arena *arena;
    const char *folder;
    fr_agent_config config;
    fr_agent *agent;
    fr_session *session;
    fr_failure failure;
} test;

static void close_agent(test *t) {
    fr_session_close(t->session);
    fr_agent_close(t->agent);
    t->session = NULL;
    t->agent = NULL;
}

static fr_code open_agent(test *t) {
    close_agent(t);
    FR_TRY(fr_agent_open(&t->config, &t->agent, &t->failure.error));
    return fr_session_open(t->agent, &(fr_session_config){.trust = FR_TRUST_OWNER}, &t->session,
                           &t->failure.error);
}

static fr_code verify_all(test *t) {
    fr_error *err = &t->failure.error;
    fr_rows rows;
    bool passed = false;
    FR_TRY(fr_session_verify(t->session, &(fr_strings){0}, t->arena, &rows, &passed, err));
    for (size_t i = 0; i < rows.count; i++)
        if (!fr_text_equal(fr_rows_text(&rows, i, 1), "OK"))
            return fr_fail(err, FR_E_DATA, fr_rows_text(&rows, i, 6), "%s is %s",
                           fr_rows_text(&rows, i, 0), fr_rows_text(&rows, i, 1));
    return rows.count > 0 ? FR_OK : fr_fail(err, FR_E_INVALID, NULL, "there is nothing to verify");
}

static fr_code write_file(test *t, const char *name, const char *text) {
    char *path = fr_arena_printf(t->arena, "%s/%s", t->folder, name);
    for (char *slash = path + strlen(t->folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    bool written = file && fputs(text, file) >= 0;
    if (file) written &= fclose(file) == 0;
    return written ? FR_OK : fr_fail(&t->failure.error, FR_E_IO, NULL, "cannot write %s", path);
}

static fr_code write_behind(test *t, const char *name, const char *text, bool add) {
    fr_error *err = &t->failure.error;
    const fr_catalog *catalog = fr_catalog_acquire(fr_agent_store(t->agent));
    const fr_object *object = fr_catalog_find(catalog, FR_OBJECT_TABLE, FR_DEFAULT_SCHEMA, name);
    fr_table *table = object ? object->table : NULL;
    fr_catalog_release(catalog);
    if (!table) return fr_fail(err, FR_E_NOT_FOUND, NULL, "there is no table %s", name);
    const fr_sql *sql = FR_SQL_NEW(t->arena, "%V", text);
    fr_conn *conn = NULL;
    FR_TRY(fr_conn_open(fr_agent_store(t->agent), &conn, err));
    fr_code rc = fr_conn_begin_write(conn, &table, 1, "TEST", err);
    if (rc == FR_OK)
        rc = add ? fr_table_add(conn, table, sql, NULL, err)
                 : fr_table_remove(conn, table, sql, FR_CAUSE_CHANGE, NULL, err);
    rc = fr_conn_finish(conn, rc, err);
    fr_conn_close(conn);
    return rc;
}

static fr_parameter parameter(const char *text) {
    if (fr_text_equal(text, "null")) return (fr_parameter){FR_PARAMETER_NULL};
    if (fr_text_equal(text, "true") || fr_text_equal(text, "false"))
        return (fr_parameter){FR_PARAMETER_BOOLEAN, text};
    bool number = *text && !text[strspn(text, "-.0123456789")];
    return (fr_parameter){number ? FR_PARAMETER_NUMBER : FR_PARAMETER_TEXT, text};
}

static bool is_known(const char *line) {
    static const char *const read_elsewhere[] = {
        "@eventually", "@unordered", "@header", "@apply",      "@plan",         "@dry-run",
        "@network",    "@param",     "@file",   "@add-behind", "@remove-behind"};
    block one = {.directives = {.items = &line, .count = 1}};
    for (size_t i = 0; i < FR_COUNT(read_elsewhere); i++)
        if (directive(&one, read_elsewhere[i])) return true;
    return false;
}

static fr_code obey(test *t, const char *line) {
    const char *setting = after_prefix(line, "@set "), *equals = strchr(line, '=');
    if (fr_text_equal(line, "@restart")) return open_agent(t);
    if (fr_text_equal(line, "@purge"))
        return fr_store_purge(fr_agent_store(t->agent), &t->failure.error);
    if (fr_text_equal(line, "@restart-impatient")) {
        t->config.store.reader_hold = 1;
        return open_agent(t);
    }
    if (fr_text_equal(line, "@verify")) return verify_all(t);
    if (fr_text_equal(line, "@start"))
        fr_agent_start(t->agent);
    else if (setting && equals)
        fr_settings_set(t->arena, &t->config.variables,
                        fr_arena_copy(t->arena, setting, (size_t)(equals - setting)), equals + 1);
    else if (!is_known(line))
        return fr_fail(&t->failure.error, FR_E_INVALID, NULL, "unknown directive %s", line);
    return FR_OK;
}

static fr_code apply(test *t, fr_session *session, const block *b, fr_script script, outcome *got) {
    fr_apply_report report;
    script.name = "script.sql";
    fr_code rc = fr_session_apply(session, &(fr_scripts){.items = &script, .count = 1},
                                  directive(b, "@dry-run") != NULL, t->arena, &report);
    t->failure = report.failure;
    got->notices = report.notices;
    FR_EACH (result, report.results) got->rows = result->rows;
    if (!directive(b, "@apply")) got->rows = report.plan;
    return rc;
}

static fr_code run(test *t, fr_session *session, const block *b, fr_script script, outcome *got) {
    fr_parameters parameters = {0};
    FR_EACH (line, b->directives) {
        const char *value = after_prefix(*line, "@param ");
        if (value) FR_PUSH(t->arena, parameters, parameter(value));
    }
    fr_reply reply;
    fr_code rc = fr_session_run(session, &script, &parameters, t->arena, &reply);
    t->failure = reply.failure;
    FR_EACH (result, reply.results) {
        FR_EACH (notice, result->notices) FR_PUSH(t->arena, got->notices, *notice);
        if (result->rows.fields.count > 0) got->rows = result->rows;
        got->changed = result->changed;
    }
    return rc;
}

static fr_code perform(test *t, const block *b, outcome *got) {
    FR_EACH (line, b->directives) FR_TRY(obey(t, *line));
    const char *file = directive(b, "@file"), *add = directive(b, "@add-behind");
    const char *remove = directive(b, "@remove-behind");
    if (file) return write_file(t, file, b->sql);
    if (add || remove) return write_behind(t, add ? add : remove, b->sql, add != NULL);

    fr_script script = {.text = b->sql};
    fr_session *guest = NULL;
    if (directive(b, "@network"))
        FR_TRY(fr_session_open(t->agent, &(fr_session_config){0}, &guest, &t->failure.error));
    else
        FR_TRY(fr_script_find_variables(&script, &t->config.variables, t->arena, &t->failure));
    bool applies = directive(b, "@apply") || directive(b, "@plan") || directive(b, "@dry-run");
    fr_code rc = (applies ? apply : run)(t, guest ? guest : t->session, b, script, got);
    fr_session_close(guest);
    return rc;
}

static const char *run_block(test *t, const block *b) {
    fr_micros give_up = fr_monotonic() + (directive(b, "@eventually") ? FR_MINUTE : 0);
    for (;; fr_sleep(100 * FR_MILLISECOND)) {
        outcome got = {.changed = -1};
        t->failure = (fr_failure){0};
        if (perform(t, b, &got) != FR_OK) got.failure = &t->failure;
        const char *wrong = judge(b, &got, t->arena);
        if (!wrong || fr_monotonic() >= give_up) return wrong;
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int run_blocks(test *t, const char *path, const char *text) {
    blocks all = read_blocks(text, t->arena);
    fr_settings_set(t->arena, &t->config.variables, "DIR", t->folder);
    if (strstr(text, "@restart"))
        t->config.store.directory = fr_arena_printf(t->arena, "%s/data", t->folder);
    if (open_agent(t) != FR_OK) {
        printf("%s: %s\n", path, t->failure.error.message);
        return 1;
    }
    int failures = all.count == 0;
    FR_EACH (b, all) {
        const char *wrong = t->session ? run_block(t, b) : NULL;
        if (wrong) printf("%s:%d: %s", path, b->line, wrong);
        failures += wrong != NULL;
    }
    printf("%s: %zu blocks, %d failed\n", path, all.count, failures);
    return failures;
}

static int run_file(const char *path) {
    test t = {.arena = fr_arena_new(), .config.store.threads = 2};
    const char *temporary = getenv("TMPDIR");
    t.folder =
        mkdtemp(fr_arena_printf(t.arena, "%s/freshet-sql-XXXXXX", temporary ? temporary : "/tmp"));
    fr_buffer text = {0};
    int failures = 1;
    if (t.folder && fr_buffer_read_file(&text, path, (size_t)16 << 20, &t.failure.error) == FR_OK)
        failures = run_blocks(&t, path, fr_buffer_str(&text));
    else
        printf("%s: %s\n", path,
               t.folder ? t.failure.error.message : "cannot make a scratch folder");
    close_agent(&t);
    if (t.folder) nftw(t.folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    fr_buffer_free(&text);
    fr_arena_free(t.arena);
    return failures;
}

int main(int count, char **arguments) {
    fr_error err;
    if (count < 2) {
        puts("usage: sql_test FILE.test…    (SQL_TEST_LOG=1 shows the agent's log)");
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    fr_log_configure(getenv("SQL_TEST_LOG") ? FR_LOG_DEBUG : FR_LOG_OFF, false);
    if (fr_register_builtins(&err) != FR_OK) {
        puts(err.message);
        return 1;
    }
    int failures = 0;
    for (int i = 1; i < count; i++) failures += run_file(arguments[i]);
    return failures > 0;
}
