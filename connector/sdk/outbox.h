/* The insides of a stream: rows wait in bundles, and each bundle is one request. stream.c fills
 * them, and sender.c sends them. */
#ifndef FR_SDK_OUTBOX_H
#define FR_SDK_OUTBOX_H

#include "sdk/client.h"

#include <stdatomic.h>

/* With two requests under way, the agent decodes one while it commits the other. */
enum { FR_SENDERS = 2 };

typedef struct fr_bundle {
    fr_buffer lines;     /* a row on each */
    fr_buffer sequences; /* an int64_t for each row */
    int64_t rows;
    int64_t previous, last; /* the sequence that it follows, and its own last */
    fr_micros due;
    bool sealed; /* takes no more rows */
    bool taken;  /* by a sender, which alone reads it from then on */
    struct fr_bundle *next;
} fr_bundle;

typedef struct fr_sender {
    fr_stream *stream;
    fr_http_client *http;
    pthread_t thread;
    bool running;
} fr_sender;

struct fr_stream {
    /* These do not change once it is open. */
    fr_stream_options options;
    fr_buffer channel_url, rows_url;
    int64_t resumed_after;
    fr_sender senders[FR_SENDERS];

    pthread_mutex_t callback_lock;
    atomic_bool stopping;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    fr_bundle *first, *last; /* all that is not yet durable, in order */
    size_t held_bytes;
    int64_t written, durable;
    fr_error failure;   /* its code is FR_OK while the stream works */
    fr_error setback;   /* the latest cause of a retry, until a request succeeds */
    fr_error rejection; /* the first that has not been reported */
    int64_t unreported;
};

void fr_bundle_free(fr_bundle *bundle);

/* Opens the channel, which sets the URLs and the sequences, and starts the senders. */
FR_NODISCARD fr_code fr_senders_start(fr_stream *stream, const fr_client *client, fr_error *err);
/* Ends them, whatever is left unsent. */
void fr_senders_stop(fr_stream *stream);

#endif
