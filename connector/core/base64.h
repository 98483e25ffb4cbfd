/* Bytes as base64 text, and back. */
#ifndef FR_CORE_BASE64_H
#define FR_CORE_BASE64_H

#include <freshet/batch.h>

#include "core/buffer.h"

/* Appends the decoded bytes. Takes both alphabets, with or without padding. */
bool fr_base64_decode(fr_bytes text, fr_buffer *out);
void fr_base64_encode(fr_bytes bytes, fr_buffer *out);

#endif
