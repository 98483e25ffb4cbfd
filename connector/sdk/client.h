/* Requests to the agent, for the SDK's own files. */
#ifndef FR_SDK_CLIENT_H
#define FR_SDK_CLIENT_H

#include <freshet/sdk.h>

#include "core/http_client.h"

#include <jansson.h>

struct fr_client {
    fr_arena *arena;
    const char *url; /* without a slash at its end */
    fr_http_settings settings;
};

/* Reads a caller's options over the defaults in `known`. Both start with their size. */
FR_NODISCARD fr_code fr_sdk_read_options(const void *given, void *known, size_t known_size,
                                         fr_error *err);

/* Sends a call, and turns any answer but 200 into an error, which is `retryable` if the same
 * request may yet succeed. */
FR_NODISCARD fr_code fr_sdk_send(fr_http_client *http, const fr_http_call *call,
                                 fr_http_answer *answer, fr_error *err);
/* The same, and parses the answer, which must have `member`. The caller frees *out. */
FR_NODISCARD fr_code fr_sdk_ask(fr_http_client *http, const fr_http_call *call, const char *member,
                                json_t **out, fr_micros *retry_after, fr_error *err);

/* The moment, on the monotonic clock, at which a wait that starts now is over. */
fr_micros fr_sdk_deadline(int64_t wait_ms);
/* How long to pause after `failures` in a row: longer each time, and never quite the same. */
fr_micros fr_sdk_back_off(int failures);

#endif
