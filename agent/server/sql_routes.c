#include "server/routes.h"

#include "server/json.h"
#include "server/result_json.h"
#include "server/sql_request.h"

#include <inttypes.h>

typedef void statement_runner(fr_request *request, const fr_sql_request *asked,
                              fr_session *session);

static void cancel_session(void *session) {
    fr_session_cancel(session);
}

static fr_code with_session(fr_request *request, const char *members, statement_runner *run,
                            fr_error *err) {
    fr_sql_request asked;
    fr_session *session = NULL;
    FR_TRY(fr_sql_request_read(request, members, &asked, err));
    FR_TRY(fr_session_open(fr_request_agent(request), &asked.session, &session, err));
    fr_request_on_abort(request, cancel_session, session);
    fr_buffer_char(&request->reply, '{');
    run(request, &asked, session);
    fr_buffer_text(&request->reply, "}\n");
    fr_request_on_abort(request, NULL, NULL);
    fr_session_close(session);
    return FR_OK;
}

/* Starts a member of the object that `out` ends in. */
static fr_buffer *member(fr_buffer *out, const char *name) {
    fr_buffer_printf(out, "%s\"%s\":", out->data[out->size - 1] == '{' ? "" : ",", name);
    return out;
}

static void add_failure(fr_request *request, const fr_failure *failure) {
    fr_buffer *out = &request->reply;
    request->status = fr_http_status_of(failure->error.code);
    fr_buffer_char(member(out, "error"), '{');
    fr_error_json_members(out, &failure->error);
    if (failure->file) fr_json_add_text(member(out, "file"), failure->file);
    if (failure->line > 0)
        fr_buffer_printf(out, ",\"line\":%d,\"column\":%d", failure->line, failure->column);
    if (failure->excerpt) fr_json_add_text(member(out, "excerpt"), failure->excerpt);
    fr_buffer_char(out, '}');
}

static void add_result_members(fr_buffer *out, const fr_result *result, bool as_text) {
    fr_json_add_rows(out, &result->rows, as_text);
    fr_json_add_text(member(out, "command"), result->command);
    if (result->changed >= 0) fr_buffer_printf(member(out, "changed"), "%" PRId64, result->changed);
    fr_json_add_texts(member(out, "notices"), &result->notices);
}

static void add_results(fr_buffer *out, const fr_result *results, size_t count) {
    fr_buffer_char(member(out, "results"), '[');
    for (size_t i = 0; i < count; i++) {
        fr_buffer_text(out, i ? ",{" : "{");
        add_result_members(out, &results[i], true);
        fr_buffer_char(out, '}');
    }
    fr_buffer_char(out, ']');
}

static void run_sql(fr_request *request, const fr_sql_request *asked, fr_session *session) {
    fr_reply reply = {0};
    if (fr_session_run(session, asked->scripts.items, &asked->parameters, request->arena, &reply) !=
        FR_OK) {
        add_failure(request, &reply.failure);
        if (reply.results.count)
            fr_buffer_printf(member(&request->reply, "completed"), "%zu", reply.results.count);
        return;
    }
    fr_result last = {.changed = -1};
    fr_strings notices = {0};
    FR_EACH (result, reply.results) {
        last = *result;
        FR_EACH (notice, result->notices) FR_PUSH(request->arena, notices, *notice);
    }
    last.notices = notices;
    add_result_members(&request->reply, &last, false);
}

static void run_script(fr_request *request, const fr_sql_request *asked, fr_session *session) {
    fr_reply reply = {0};
    if (fr_session_run(session, asked->scripts.items, &asked->parameters, request->arena, &reply) !=
        FR_OK)
        add_failure(request, &reply.failure);
    add_results(&request->reply, reply.results.items, reply.results.count);
    fr_session_hand_on(session);
    fr_session_config config = fr_session_get_config(session);
    fr_json_write(member(&request->reply, "session"), fr_json_of_session(&config));
}

static void run_apply(fr_request *request, const fr_sql_request *asked, fr_session *session) {
    fr_buffer *out = &request->reply;
    fr_apply_report report = {0};
    if (fr_session_apply(session, &asked->scripts, asked->dry_run, request->arena, &report) ==
        FR_OK) {
        fr_json_add_rows(out, &report.plan, true);
        add_results(out, report.results.items, report.results.count);
    } else {
        add_failure(request, &report.failure);
    }
    fr_json_add_texts(member(out, "notices"), &report.notices);
}

static void run_verify(fr_request *request, const fr_sql_request *asked, fr_session *session) {
    fr_failure failure = {0};
    fr_rows rows = {0};
    bool passed = false;
    if (fr_session_verify(session, &asked->tables, request->arena, &rows, &passed,
                          &failure.error) != FR_OK) {
        add_failure(request, &failure);
        return;
    }
    fr_json_add_rows(&request->reply, &rows, true);
    fr_buffer_text(member(&request->reply, "passed"), passed ? "true" : "false");
}

fr_code fr_route_sql(fr_request *request, fr_error *err) {
    return with_session(request, "sql params session max_rows", run_sql, err);
}

fr_code fr_route_script(fr_request *request, fr_error *err) {
    return with_session(request, "script params session max_rows", run_script, err);
}

fr_code fr_route_apply(fr_request *request, fr_error *err) {
    return with_session(request, "scripts dry_run session", run_apply, err);
}

fr_code fr_route_verify(fr_request *request, fr_error *err) {
    return with_session(request, "tables session", run_verify, err);
}
