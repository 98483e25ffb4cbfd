/* GET /v1/tables/{name}/changes: a table's changes as JSON Lines, for as long as the client reads.
 */
#include "server/routes.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "core/text.h"
#include "server/result_json.h"
#include "session/change_feed.h"

#define TYPE_LINES "application/x-ndjson"
#define LOOK_INTERVAL (100 * FR_MILLISECOND)
#define HEARTBEAT (5 * FR_SECOND)

typedef struct stream {
    fr_request *request;
    fr_change_feed *feed;
    fr_arena *page;
    bool follows;
    bool has_snapshot_only; /* the first cursor is the snapshot's, and so not the end */
    int64_t open_version;   /* of changes that no cursor has followed yet, or -1 */
    int64_t reached;
    atomic_bool aborted;
} stream;

static void abort_stream(void *state) {
    stream *self = state;
    self->aborted = true;
    fr_change_feed_cancel(self->feed);
}

static void release_stream(void *state) {
    stream *self = state;
    fr_request_on_abort(self->request, NULL, NULL);
    fr_change_feed_close(self->feed);
    fr_arena_free(self->page);
}

static void add_cursor(stream *self, int64_t version) {
    fr_buffer_printf(&self->request->reply,
                     "{\"cursor\":\"%s:%" PRId64 "\",\"version\":%" PRId64 "}\n",
                     fr_change_feed_history(self->feed), version, version);
    self->open_version = -1;
    self->reached = version;
}

static void add_columns(fr_buffer *out, const fr_field *fields, size_t count) {
    fr_buffer_char(out, '{');
    fr_json_add_columns(out, fields, count);
    fr_buffer_text(out, "}\n");
}

static void add_changes(stream *self, const fr_rows *rows, size_t width) {
    fr_buffer *out = &self->request->reply;
    fr_json_kind *kinds = fr_arena_alloc(self->page, width, sizeof *kinds);
    for (size_t i = 0; i < width; i++) kinds[i] = fr_json_kind_of(rows->fields.items[i].type);
    for (size_t row = 0; row < rows->count; row++) {
        int64_t version = fr_rows_int(rows, row, width + 1);
        if (self->open_version >= 0 && version != self->open_version)
            add_cursor(self, self->open_version);
        self->open_version = version;
        fr_buffer_printf(out, "{\"change\":\"%s\",\"version\":%" PRId64 ",\"row\":{",
                         fr_rows_text(rows, row, width), version);
        for (size_t i = 0; i < width; i++) {
            if (i) fr_buffer_char(out, ',');
            fr_json_add_text(out, rows->fields.items[i].name);
            fr_buffer_char(out, ':');
            fr_json_add_cell(out, fr_rows_cell(rows, row, i), kinds[i]);
        }
        fr_buffer_text(out, "}}\n");
    }
}

static fr_code add_page(stream *self, bool *ended, fr_error *err) {
    fr_change_page page;
    fr_arena_reset(self->page);
    FR_TRY(fr_change_feed_read(self->feed, self->page, &page, err));
    size_t width = page.rows.fields.count - 2;
    if (page.is_new_shape) add_columns(&self->request->reply, page.rows.fields.items, width);
    add_changes(self, &page.rows, width);
    if (page.reached < 0) return FR_OK;
    if (self->open_version >= 0 && self->open_version != page.reached)
        add_cursor(self, self->open_version);
    add_cursor(self, page.reached);
    *ended = !self->follows && !(self->has_snapshot_only && fr_change_feed_wait(self->feed, 0));
    self->has_snapshot_only = false;
    return FR_OK;
}

static bool continue_stream(fr_request *request) {
    stream *self = request->state;
    bool has_news = false, ended = false;
    for (fr_micros until = fr_monotonic() + HEARTBEAT;
         !has_news && !self->aborted && fr_monotonic() < until;)
        has_news = fr_change_feed_wait(self->feed, LOOK_INTERVAL);
    fr_error err;
    fr_code rc = has_news ? add_page(self, &ended, &err) : FR_OK;
    if (self->aborted)
        rc = fr_fail(&err, FR_E_UNAVAILABLE, "Ask again with the last cursor once it is back.",
                     "freshet is stopping");
    if (rc == FR_OK && !has_news) add_cursor(self, self->reached);
    if (rc == FR_OK) return !ended;
    fr_buffer_text(&request->reply, "{\"error\":{");
    fr_error_json_members(&request->reply, &err);
    fr_buffer_text(&request->reply, "}}\n");
    return false;
}

static fr_code read_switch(const fr_request *request, const char *name, bool *out, fr_error *err) {
    const char *value = fr_request_parameter(request, name);
    if (!value) return FR_OK;
    *out = fr_text_equal(value, "true");
    if (*out || fr_text_equal(value, "false")) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "Give true or false.", "%s cannot be \"%.100s\"", name,
                   value);
}

static fr_code check_parameters(const fr_request *request, fr_error *err) {
    fr_strings names = fr_request_parameter_names(request);
    FR_EACH (name, names)
        if (!fr_text_equal(*name, "since") && !fr_text_equal(*name, "snapshot") &&
            !fr_text_equal(*name, "follow"))
            return fr_fail(err, FR_E_INVALID, "It takes since, snapshot and follow.",
                           "this route has no parameter \"%.100s\"", *name);
    return FR_OK;
}

fr_code fr_route_changes(fr_request *request, fr_error *err) {
    stream *self = FR_ARENA_NEW(request->arena, stream);
    *self = (stream){request, .follows = true, .open_version = -1};
    fr_change_request asked = {request->path_name, fr_request_parameter(request, "since")};
    FR_TRY(check_parameters(request, err));
    FR_TRY(read_switch(request, "snapshot", &asked.snapshot, err));
    FR_TRY(read_switch(request, "follow", &self->follows, err));
    FR_TRY(fr_change_feed_open(fr_request_agent(request), &asked, &self->feed, err));
    self->page = fr_arena_new();
    self->has_snapshot_only = asked.snapshot;
    request->state = self;
    request->release = release_stream;
    request->more = continue_stream;
    request->content_type = TYPE_LINES;
    fr_request_on_abort(request, abort_stream, self);
    return FR_OK;
}
