/* A JSON text, checked from end to end and laid out as a flat run of tokens. */
#ifndef FR_FORMAT_JSON_TAPE_H
#define FR_FORMAT_JSON_TAPE_H

#include <freshet/format.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FR_MOST_JSON_TOKENS 4000000

typedef enum fr_json_kind {
    FR_JSON_NULL,
    FR_JSON_BOOLEAN,
    FR_JSON_NUMBER,
    FR_JSON_STRING,
    FR_JSON_ARRAY, /* its items follow it */
    FR_JSON_OBJECT /* each member follows it, as a string and then a value */
} fr_json_kind;

typedef struct fr_json_token {
    fr_bytes text; /* a string without its escapes; any other scalar as it was written */
    uint32_t span; /* in tokens, itself and all inside it */
    fr_json_kind kind;
} fr_json_token;

#define FR_EACH_JSON_ITEM(item, array)                                                             \
    for (const fr_json_token *(item) = (array) + 1; (item) < (array) + (array)->span;              \
         (item) += (item)->span)
/* A key's value is the token after it. */
#define FR_EACH_JSON_KEY(key, object)                                                              \
    for (const fr_json_token *(key) = (object) + 1; (key) < (object) + (object)->span;             \
         (key) += 1 + (key)[1].span)

typedef struct fr_json_tape fr_json_tape;

fr_json_tape *fr_json_tape_new(void);
void fr_json_tape_free(fr_json_tape *tape); /* accepts NULL */
/* FR_E_DATA or FR_E_LIMIT unless `text` is exactly one value. *root lasts until the next call. */
FR_NODISCARD fr_code fr_json_tape_parse(fr_json_tape *tape, fr_bytes text,
                                        const fr_json_token **root, fr_error *err);
/* The instruction set that simdjson chose for this processor, such as "haswell". */
const char *fr_json_kernel(void);

#ifdef __cplusplus
}
#endif

#endif
