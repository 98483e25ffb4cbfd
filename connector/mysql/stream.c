#include "mysql/stream.h"

#include <fcntl.h>
#include <inttypes.h>
#include <mysqld_error.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mysql/event.h"

enum { MOST_UNREAD_BYTES = 4 << 20, HEARTBEATS_IN_A_TIMEOUT = 4 };
enum { SEND_ANNOTATIONS = 2, MARIADB_SAME_ID = 4052 };

/* A buffer of events has each one's size before it, as a size_t. */
struct fr_mysql_stream {
    const fr_cdc *cdc;
    fr_mysql_link link;
    fr_buffer place; /* where it was opened, for messages */
    pthread_t thread;
    bool has_thread;
    atomic_bool is_closing;
    int news[2]; /* a pipe */

    fr_buffer taken;
    size_t taken_at;

    pthread_mutex_t lock;
    pthread_cond_t emptied;
    fr_buffer received;
    fr_error failure;
};

static bool is_cancelled(const void *context) {
    const fr_mysql_stream *stream = context;
    return stream->is_closing || fr_cdc_is_stopping(stream->cdc);
}

static fr_code explain(const fr_mysql_stream *stream, fr_error *err) {
    const fr_mysql_link *link = &stream->link;
    if (err->code == FR_E_DENIED) {
        return fr_error_hint(err, "On the server, run: GRANT REPLICATION SLAVE ON *.* TO `%s`",
                             link->login.user);
    }
    if (link->failure == MARIADB_SAME_ID || strstr(err->message, "same server_uuid")) {
        err->code = FR_E_CONFLICT;
        return fr_error_hint(err,
                             "Another replica has this 'server-id'. Change it, or leave it out.");
    }
    if (link->failure != ER_MASTER_FATAL_ERROR_READING_BINLOG) return err->code;
    err->code = FR_E_GAP;
    return fr_error_context(err, "the binary log from %s on has been purged or damaged",
                            stream->place.data);
}

static fr_code receive(fr_mysql_stream *stream, fr_error *err) {
    fr_bytes packet;
    if (fr_mysql_packet(&stream->link, &packet, err) != FR_OK) return explain(stream, err);
    if (*packet.data != 0)
        return fr_fail(err, FR_E_UNAVAILABLE, NULL, "the server has stopped sending its log");
    size_t size = packet.size - 1;
    pthread_mutex_lock(&stream->lock);
    while (stream->received.size >= MOST_UNREAD_BYTES && !stream->is_closing)
        pthread_cond_wait(&stream->emptied, &stream->lock);
    if (stream->received.size == 0) (void)!write(stream->news[1], "", 1);
    if (!stream->is_closing) {
        fr_buffer_add(&stream->received, &size, sizeof size);
        fr_buffer_add(&stream->received, packet.data + 1, size);
    }
    pthread_mutex_unlock(&stream->lock);
    return FR_OK;
}

static void *receive_all(void *argument) {
    fr_mysql_stream *stream = argument;
    fr_error err = {0};
    while (!stream->is_closing && receive(stream, &err) == FR_OK) continue;
    pthread_mutex_lock(&stream->lock);
    stream->failure = err;
    (void)!write(stream->news[1], "", 1);
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

static void add_number(fr_buffer *out, uint64_t number, size_t size) {
    for (; size > 0; size--, number >>= 8) fr_buffer_char(out, (char)number);
}

/* Naming a checksum says that we read them. NONE spares the first event one, whose kind we could
 * not know; the others keep what their file has. The server waits while we are held up. */
static fr_code ask_for_log(fr_mysql_stream *stream, const fr_mysql_config *config, const char *base,
                           int64_t mark, fr_buffer *text, fr_error *err) {
    int64_t nanos = config->cdc.connect_timeout * 1000 / HEARTBEATS_IN_A_TIMEOUT;
    fr_buffer_printf(text,
                     "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "
                     "@master_heartbeat_period = %" PRId64 ", @source_heartbeat_period = %" PRId64
                     ", @mariadb_slave_capability = 4, net_write_timeout = 3600",
                     nanos, nanos);
    FR_TRY(fr_mysql_run(&stream->link, text->data, err));
    fr_buffer_clear(text);
    add_number(text, fr_mysql_offset_of(mark), 4);
    /* We have no use for these events, but count their bytes. */
    add_number(text, stream->link.is_mariadb ? SEND_ANNOTATIONS : 0, 2);
    add_number(text, fr_mysql_server_id(config), 4);
    fr_mysql_file_name(text, base, mark);
    FR_TRY(
        fr_mysql_command(&stream->link, COM_BINLOG_DUMP, (fr_bytes){text->data, text->size}, err));
    return receive(stream, err);
}

fr_code fr_mysql_stream_open(const fr_cdc *cdc, const fr_mysql_config *config, const char *base,
                             int64_t mark, fr_mysql_stream **out, fr_error *err) {
    fr_mysql_stream *stream = *out = FR_NEW(fr_mysql_stream);
    stream->cdc = cdc;
    if (pipe2(stream->news, O_CLOEXEC | O_NONBLOCK) != 0) abort();
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->emptied, NULL);
    fr_mysql_file_name(&stream->place, base, mark);
    fr_buffer_printf(&stream->place, ":%" PRIu32, fr_mysql_offset_of(mark));
    fr_mysql_login login = fr_mysql_login_of(config);
    login.is_cancelled = is_cancelled;
    login.context = stream;
    FR_TRY(fr_mysql_open(&stream->link, &login, err));
    fr_buffer text = {0};
    fr_code rc = ask_for_log(stream, config, base, mark, &text, err);
    fr_buffer_free(&text);
    FR_TRY(rc);
    if (pthread_create(&stream->thread, NULL, receive_all, stream) != 0) abort();
    stream->has_thread = true;
    return FR_OK;
}

void fr_mysql_stream_close(fr_mysql_stream *stream) {
    if (!stream) return;
    pthread_mutex_lock(&stream->lock);
    stream->is_closing = true;
    pthread_cond_signal(&stream->emptied);
    pthread_mutex_unlock(&stream->lock);
    if (stream->has_thread) pthread_join(stream->thread, NULL);
    fr_mysql_close(&stream->link);
    close(stream->news[0]);
    close(stream->news[1]);
    pthread_cond_destroy(&stream->emptied);
    pthread_mutex_destroy(&stream->lock);
    fr_buffer_free(&stream->place);
    fr_buffer_free(&stream->taken);
    fr_buffer_free(&stream->received);
    free(stream);
}

static fr_code take_received(fr_mysql_stream *stream, fr_error *err) {
    fr_buffer spent = stream->taken;
    if (spent.capacity > (size_t)4 * MOST_UNREAD_BYTES) fr_buffer_free(&spent);
    fr_buffer_clear(&spent);
    stream->taken_at = 0;
    pthread_mutex_lock(&stream->lock);
    stream->taken = stream->received;
    stream->received = spent;
    char news[8];
    if (stream->taken.size > 0) (void)!read(stream->news[0], news, sizeof news);
    fr_code rc = stream->taken.size > 0 ? FR_OK : stream->failure.code;
    if (rc != FR_OK) *err = stream->failure;
    pthread_cond_signal(&stream->emptied);
    pthread_mutex_unlock(&stream->lock);
    return rc;
}

fr_code fr_mysql_stream_next(fr_mysql_stream *stream, fr_bytes *event, fr_error *err) {
    *event = (fr_bytes){0};
    if (stream->taken_at == stream->taken.size) FR_TRY(take_received(stream, err));
    if (stream->taken.size == 0) return FR_OK;
    const char *at = stream->taken.data + stream->taken_at;
    memcpy(&event->size, at, sizeof event->size);
    event->data = at + sizeof event->size;
    stream->taken_at += sizeof event->size + event->size;
    return FR_OK;
}

int fr_mysql_stream_descriptor(const fr_mysql_stream *stream) {
    return stream->news[0];
}
