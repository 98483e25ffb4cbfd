/* Looking into parsed JSON, and writing it out again. */
#ifndef FR_FORMAT_JSON_TOKEN_H
#define FR_FORMAT_JSON_TOKEN_H

#include "core/buffer.h"
#include "format/json_tape.h"

/* The value of an object's key. NULL if there is none, if it is null, or if `object` is no object
 * or is NULL itself. */
const fr_json_token *fr_json_member(const fr_json_token *object, const char *key);
bool fr_json_is_text(const fr_json_token *token, const char *text); /* accepts NULL */
const char *fr_json_kind_name(fr_json_kind kind);                   /* "an object" */
/* With no spaces. Numbers keep their digits. */
void fr_buffer_json_token(fr_buffer *buffer, const fr_json_token *token);

#endif
