#include "mysql/start.h"

#include <poll.h>

#include "mysql/event.h"
#include "mysql/stream.h"

enum { WAIT_MILLISECONDS = 100 };

typedef struct search {
    uint32_t time;   /* in seconds */
    int64_t end;     /* of the log */
    int64_t found;   /* where the first group of that time or later starts, or the log's end */
    bool is_too_new; /* the file was begun at that time or later */
} search;

static fr_code next_event(fr_mysql_stream *stream, bool *has_checksum, fr_mysql_event *event,
                          size_t *size, fr_error *err) {
    fr_bytes bytes;
    FR_TRY(fr_mysql_stream_next(stream, &bytes, err));
    while (!bytes.data) {
        poll(&(struct pollfd){fr_mysql_stream_descriptor(stream), POLLIN}, 1, WAIT_MILLISECONDS);
        FR_TRY(fr_mysql_stream_next(stream, &bytes, err));
    }
    *size = bytes.size;
    const char *fault = fr_mysql_event_open(bytes, has_checksum, event);
    return fault ? fr_fail(err, FR_E_DATA, NULL, "an event of the binary log %s", fault) : FR_OK;
}

static fr_code search_file(fr_mysql_stream *stream, uint32_t file, bool is_oldest, search *s,
                           fr_error *err) {
    bool has_checksum = false, has_begun = false;
    for (s->found = fr_mysql_mark(file, FR_MYSQL_FIRST_OFFSET); s->found < s->end;) {
        fr_mysql_event event;
        size_t size = 0;
        FR_TRY(next_event(stream, &has_checksum, &event, &size, err));
        if (event.type == FR_EVENT_ROTATE && has_begun) {
            s->found = fr_mysql_mark(file + 1, FR_MYSQL_FIRST_OFFSET);
            return FR_OK;
        }
        if (event.type == FR_EVENT_FORMAT) {
            has_begun = true;
            s->is_too_new = event.time >= s->time;
            if (s->is_too_new && !is_oldest) return FR_OK;
        }
        if (fr_mysql_begins_group(&event) && event.time >= s->time) {
            s->found = fr_mysql_mark(file, event.end - (uint32_t)size);
            return FR_OK;
        }
        s->found = FR_MAX(s->found, fr_mysql_mark(file, event.end));
    }
    s->found = s->end;
    return FR_OK;
}

static fr_code find_time(const fr_cdc *cdc, fr_mysql_server *server, const fr_mysql_config *config,
                         int64_t *mark, fr_error *err) {
    search s = {(uint32_t)FR_MIN(config->start_millis / 1000, UINT32_MAX), .is_too_new = true};
    FR_TRY(fr_mysql_log_end(server, &s.end, err));
    uint32_t oldest = fr_mysql_file_of(*mark);
    for (int64_t file = fr_mysql_file_of(s.end); s.is_too_new && file >= oldest; file--) {
        fr_mysql_stream *stream = NULL;
        fr_code rc = fr_mysql_stream_open(cdc, config, server->base,
                                          fr_mysql_mark((uint32_t)file, FR_MYSQL_FIRST_OFFSET),
                                          &stream, err);
        if (rc == FR_OK) rc = search_file(stream, (uint32_t)file, file == oldest, &s, err);
        fr_mysql_stream_close(stream);
        FR_TRY(rc);
    }
    *mark = s.found;
    if (!s.is_too_new || oldest == 1) return FR_OK;
    return fr_fail(
        err, FR_E_NOT_FOUND, "Set 'scan.startup.mode' to 'initial' or 'earliest-offset'.",
        "the binary log no longer reaches back to %s", fr_format_instant(s.time * FR_SECOND).text);
}

fr_code fr_mysql_find_start(const fr_cdc *cdc, fr_mysql_server *server,
                            const fr_mysql_config *config, int64_t *mark, fr_error *err) {
    FR_TRY(fr_mysql_log_start(server, mark, err));
    if (config->cdc.start == FR_MYSQL_START_TIME) return find_time(cdc, server, config, mark, err);
    if (config->cdc.start == FR_MYSQL_START_EARLIEST) return FR_OK;
    int64_t first = *mark, end = 0;
    FR_TRY(fr_mysql_log_end(server, &end, err));
    *mark = fr_mysql_mark_of(config->start_file, config->start_offset);
    if (*mark >= first && *mark <= end) return FR_OK;
    return fr_fail(err, FR_E_NOT_FOUND, "SHOW BINARY LOGS lists its files and their sizes.",
                   "the binary log has no place %s:%lld", config->start_file,
                   (long long)config->start_offset);
}
