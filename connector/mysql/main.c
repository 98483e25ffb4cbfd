/* The plugin `mysql-cdc`: MySQL's and MariaDB's driver for change capture. */
#include <stdlib.h>
#include <string.h>

#include "mysql/chunks.h"
#include "mysql/follower.h"
#include "mysql/start.h"
#include "mysql/stream.h"

typedef struct session {
    fr_cdc *cdc;
    const fr_mysql_config *config;
    fr_mysql_server server;
    fr_mysql_stream *stream;
    fr_mysql_follower *follower;
    fr_buffer arrivals; /* as for fr_mysql_follow_statement */
} session;

static bool is_stopping(const void *cdc) {
    return fr_cdc_is_stopping(cdc);
}

static fr_code open_session(fr_cdc *cdc, const fr_cdc_options *options, void **out, fr_error *err) {
    session *s = *out = FR_NEW(session);
    *s = (session){cdc, (const fr_mysql_config *)options};
    fr_mysql_login login = fr_mysql_login_of(s->config);
    login.is_cancelled = is_stopping;
    login.context = cdc;
    return fr_mysql_server_open(&s->server, &login, err);
}

static void close_session(void *context) {
    session *s = context;
    fr_mysql_stream_close(s->stream);
    fr_mysql_follower_free(s->follower);
    fr_mysql_server_close(&s->server);
    fr_buffer_free(&s->arrivals);
    free(s);
}

/* A new table is in the log a moment before it is in the catalog. */
static fr_code list(void *context, fr_arena *arena, fr_cdc_names *out, fr_error *err) {
    session *s = context;
    for (size_t at = 0; at < s->arrivals.size; at += strlen(s->arrivals.data + at) + 1)
        FR_TRY(fr_mysql_await_table(&s->server, s->arrivals.data + at, err));
    fr_buffer_clear(&s->arrivals);
    return fr_mysql_list(&s->server, arena, out, err);
}

static fr_code describe(void *context, fr_cdc_shard *shard, int64_t *rows, fr_error *err) {
    return fr_mysql_describe(&((session *)context)->server, shard, rows, err);
}

/* MySQL cannot say how much of its log a query sees, but it can count the transactions that are
 * still committing. They commit in the log's order, so those are its last. */
static fr_code probe(void *context, bool needs_visible, fr_cdc_probe *out, fr_error *err) {
    session *s = context;
    FR_TRY(fr_mysql_log_end(&s->server, &out->end, err));
    if (!needs_visible) return FR_OK;
    if (s->server.traits.is_mariadb) return fr_mysql_visible_end(&s->server, &out->visible, err);
    size_t committing = 0;
    FR_TRY(fr_mysql_count_committing(&s->server, &committing, err));
    if (committing == 0)
        out->visible = out->end;
    else if (s->server.commits_in_order)
        out->visible = fr_mysql_follower_before_last(s->follower, committing);
    return FR_OK;
}

static fr_code find_start(void *context, const fr_cdc_options *options, int64_t *mark,
                          fr_error *err) {
    session *s = context;
    return fr_mysql_find_start(s->cdc, &s->server, (const fr_mysql_config *)options, mark, err);
}

static fr_code open_log(void *context, int64_t mark, const char *witness, fr_error *err) {
    session *s = context;
    const char *base = s->server.base;
    s->follower =
        fr_mysql_follower_new(s->cdc, &s->server.traits, base, mark, witness, &s->arrivals);
    return fr_mysql_stream_open(s->cdc, s->config, base, fr_mysql_follower_start(s->follower),
                                &s->stream, err);
}

static fr_code read_log(void *context, bool *idle, fr_error *err) {
    session *s = context;
    fr_bytes event;
    FR_TRY(fr_mysql_stream_next(s->stream, &event, err));
    *idle = !event.data;
    return event.data ? fr_mysql_follow(s->follower, event, err) : FR_OK;
}

static int log_descriptor(void *context) {
    return fr_mysql_stream_descriptor(((session *)context)->stream);
}

static const fr_cdc_driver driver = {
    .connect = open_session,
    .disconnect = close_session,
    .list = list,
    .describe = describe,
    .probe = probe,
    .find_start = find_start,
    .open_log = open_log,
    .read_log = read_log,
    .log_descriptor = log_descriptor,
    .show_mark = fr_mysql_show_mark,
    .open_reader = fr_mysql_chunks_open,
    .close_reader = fr_mysql_chunks_close,
    .split = fr_mysql_split,
    .read_chunk = fr_mysql_read_chunk,
};

static fr_code open_source(const fr_source_setup *setup, void **source, fr_error *err) {
    (void)err;
    return fr_cdc_open(&driver, setup, source);
}

static const fr_metadata_key metadata[] = {FR_CDC_METADATA, {0}};
static const fr_source source = {FR_CDC_SOURCE, .metadata = metadata, .open = open_source,
                                 .can_share = fr_mysql_can_share};

FR_EXPORT const fr_connector fr_connector_entry = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "mysql-cdc",
    .help = "Copies a table of MySQL or MariaDB with no lock, and follows its binary log.",
    .options = fr_mysql_options,
    .config_size = sizeof(fr_mysql_config),
    .check = fr_mysql_check,
    .source = &source,
};
