/* Small steps between jansson's trees and our own types. */
#ifndef FR_SERVER_JSON_H
#define FR_SERVER_JSON_H

#include "core/buffer.h"
#include "session/session.h"

#include <jansson.h>

/* NULL gives null, and bytes that are not UTF-8 become U+FFFD. */
json_t *fr_json_of_text(const char *text);
json_t *fr_json_of_texts(const fr_strings *texts);
json_t *fr_json_of_session(const fr_session_config *config); /* what a client carries along */
/* Appends `value` on one line, and frees it. */
void fr_json_write(fr_buffer *out, json_t *value);

/* Each is NULL or 0 if `object` has no such member of that type. */
const char *fr_json_text_at(const json_t *object, const char *key); /* borrowed */
int64_t fr_json_integer_at(const json_t *object, const char *key);
/* Copies the strings of an array. */
fr_strings fr_json_texts_at(const json_t *object, const char *key, fr_arena *arena);

/* The length, with its quotes, of the JSON string at `text`; all the rest if it is not closed. */
size_t fr_json_string_size(const char *text);

#endif
