/* Errors as values, shared by the agent, plugins and the SDK. */
#ifndef FRESHET_ERROR_H
#define FRESHET_ERROR_H

#include <stdbool.h>
#include <stdint.h>

#define FR_NODISCARD __attribute__((warn_unused_result))
#define FR_EXPORT __attribute__((visibility("default")))
#define FR_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

/* The numbers are part of the ABI: new codes go last. */
typedef enum fr_code {
    FR_OK = 0,
    FR_E_SYNTAX,      /* text that does not parse */
    FR_E_INVALID,     /* well-formed, but wrong: an unknown column, a bad option */
    FR_E_NOT_FOUND,   /* no such table, file or channel */
    FR_E_EXISTS,      /* the name is taken */
    FR_E_UNSUPPORTED, /* valid elsewhere, but not something that freshet does */
    FR_E_DENIED,      /* not allowed for this caller */
    FR_E_DATA,        /* a value that cannot be decoded or computed */
    FR_E_LIMIT,       /* past a stated limit, memory included */
    FR_E_CONFLICT,    /* something else changed or holds it */
    FR_E_BUSY,        /* back-pressure: try again soon */
    FR_E_UNAVAILABLE, /* another system does not answer */
    FR_E_GAP,         /* the data asked for is no longer held */
    FR_E_CANCELLED,   /* interrupted, or past its deadline */
    FR_E_IO,          /* the disk or the operating system */
    FR_E_INTERNAL,    /* a fault in freshet */
    FR_E_FATAL        /* the store cannot go on; the process must exit */
} fr_code;

typedef struct fr_error {
    fr_code code;
    bool retryable;
    int32_t sql_pos;               /* byte offset in the user's statement, or -1 */
    char message[1024], hint[512]; /* inline, so that reporting cannot run out of memory */
} fr_error;

#endif
