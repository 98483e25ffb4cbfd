#include "cli/demo_view.h"

#include "cli/output.h"
#include "cli/status_view.h"
#include "server/json.h"

#include <errno.h>

#define LINE_PERIOD (5 * FR_SECOND)

static const char top_query[] =
    "SELECT category, sum(events) AS events,"
    " coalesce(sum(events) FILTER (event_type = 'purchase'), 0) AS purchases,"
    " sum(revenue) AS revenue FROM behavior_by_minute GROUP BY category"
    " ORDER BY revenue DESC, category LIMIT 5";
static const char account_query[] =
    "SELECT count(*), count(DISTINCT event_id), (SELECT count(*) FROM freshet.dead_letters)"
    " FROM raw_events";

static fr_code query(const fr_demo_view *view, const char *text, fr_arena *arena, fr_rows *out,
                     fr_error *err) {
    fr_reply reply;
    fr_code rc = fr_link_run(view->link, &(fr_script){.text = text}, arena, &reply);
    if (rc == FR_OK)
        *out = reply.results.items[0].rows;
    else
        *err = reply.failure.error;
    return rc;
}

static void print_and_free(fr_buffer *text) {
    fr_print_text(text);
    fr_buffer_free(text);
}

void fr_demo_say(fr_style style, const char *text) {
    fr_terminal terminal = fr_terminal_of(stdout);
    fr_buffer out = {0};
    fr_add_styled(&out, &terminal, style, "%s", text);
    fr_buffer_char(&out, '\n');
    print_and_free(&out);
}

static void add_addresses(fr_buffer *out, const fr_terminal *terminal, const fr_demo_view *view) {
    if (!view->url) return;
    fr_add_styled(out, terminal, FR_BOLD, "\nThe console is at %s/", view->url);
    fr_add_styled(out, terminal, FR_BOLD, "\nTry these in another terminal");
    fr_buffer_char(out, '\n');
    fr_add_styled(out, terminal, FR_PLAIN,
                  "  %s sql --url %s\n"
                  "  curl %s/v1/sql -d 'FROM freshet.dead_letters LIMIT 3'\n"
                  "  curl %s/metrics\n",
                  program_invocation_name, view->url, view->url, view->url);
}

void fr_demo_introduce(const fr_demo_view *view) {
    fr_terminal terminal = fr_terminal_of(stdout);
    fr_buffer out = {0};
    fr_add_styled(&out, &terminal, FR_BOLD, "freshet demo");
    fr_add_styled(&out, &terminal, FR_PLAIN,
                  ": a shop's clicks, from Kafka into tables that stay fresh\n");
    fr_add_styled(&out, &terminal, FR_DIM, "Kafka at %s, data in %s", view->brokers,
                  view->directory);
    fr_buffer_char(&out, '\n');
    if (!terminal.moves) {
        add_addresses(&out, &terminal, view);
        fr_buffer_char(&out, '\n');
    }
    print_and_free(&out);
}

static long long seconds_run(const fr_demo_view *view) {
    return (fr_monotonic() - view->started) / FR_SECOND;
}

static void add_progress_line(fr_buffer *out, const fr_demo_view *view, const json_t *status) {
    const json_t *tables = json_object_get(status, "tables");
    const json_t *result = json_array_get(tables, json_array_size(tables) - 1);
    fr_buffer_printf(out, "%4lld s: %s sent, %s stored; behavior_by_minute is %.1f s old\n",
                     seconds_run(view),
                     fr_format_count(fr_traffic_counted(view->traffic).sent).text,
                     fr_format_count(fr_json_integer_at(json_array_get(tables, 0), "rows")).text,
                     json_number_value(json_object_get(result, "lag_seconds")));
}

static fr_code add_frame(fr_buffer *out, const fr_terminal *terminal, const fr_demo_view *view,
                         const json_t *status, bool last, fr_error *err) {
    fr_traffic_count count = fr_traffic_counted(view->traffic);
    fr_buffer_printf(out, "\nSent %s events, %s of them broken on purpose",
                     fr_format_count(count.sent).text, fr_format_count(count.broken).text);
    if (!last && view->duration)
        fr_add_styled(out, terminal, FR_DIM, " (%lld s of %s)", seconds_run(view),
                      fr_format_duration(view->duration).text);
    else if (!last)
        fr_add_styled(out, terminal, FR_DIM, " (Ctrl-C ends it)");
    fr_buffer_text(out, "\n\n");
    fr_add_pipeline(out, terminal, status);
    fr_add_styled(out, terminal, FR_BOLD, "\nTop categories in behavior_by_minute");
    fr_buffer_char(out, '\n');
    fr_arena *arena = fr_arena_new();
    fr_rows top;
    fr_code rc = query(view, top_query, arena, &top, err);
    if (rc == FR_OK) fr_render(out, NULL, terminal, FR_RENDER_TABLE, &top);
    fr_arena_free(arena);
    if (!last) add_addresses(out, terminal, view);
    return rc;
}

fr_code fr_demo_draw(fr_demo_view *view, bool last, fr_error *err) {
    fr_terminal terminal = fr_terminal_of(stdout);
    bool framed = terminal.moves || last;
    if (!framed && fr_monotonic() - view->started < view->next_line + LINE_PERIOD) return FR_OK;
    view->next_line += LINE_PERIOD;
    json_t *status = NULL;
    FR_TRY(fr_link_status(view->link, &status, err));
    fr_buffer out = {0};
    fr_code rc = FR_OK;
    if (framed)
        rc = add_frame(&out, &terminal, view, status, last, err);
    else
        add_progress_line(&out, view, status);
    if (terminal.moves)
        fr_screen_draw(&view->screen, fr_buffer_str(&out), last);
    else
        fr_print_text(&out);
    fr_buffer_free(&out);
    json_decref(status);
    return rc;
}

fr_code fr_demo_account(const fr_demo_view *view, bool exact, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_rows counts;
    fr_code rc = query(view, account_query, arena, &counts, err);
    if (rc == FR_OK) {
        fr_traffic_count count = fr_traffic_counted(view->traffic);
        int64_t rows = fr_rows_int(&counts, 0, 0);
        int64_t dead = fr_rows_int(&counts, 0, 2);
        fr_demo_say(FR_PLAIN,
                    fr_arena_printf(arena, "%s messages sent; %s rows and %s dead letters stored",
                                    fr_format_count(count.sent).text, fr_format_count(rows).text,
                                    fr_format_count(dead).text));
        if (exact && (dead != count.broken || rows + dead != count.sent ||
                      rows != fr_rows_int(&counts, 0, 1)))
            rc = fr_fail(
                err, FR_E_DATA,
                "Unless you changed raw_events meanwhile, this is a fault: please report it.",
                "the messages did not each become one row or one dead letter");
    }
    fr_arena_free(arena);
    return rc;
}
