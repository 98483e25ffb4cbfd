/* Query results as JSON. Numbers keep their exact digits, and a value never spans lines. */
#ifndef FR_SERVER_RESULT_JSON_H
#define FR_SERVER_RESULT_JSON_H

#include "core/buffer.h"
#include "store/conn.h"

typedef enum { FR_JSON_STRING, FR_JSON_NUMBER, FR_JSON_BOOLEAN, FR_JSON_NESTED } fr_json_kind;
fr_json_kind fr_json_kind_of(const char *type); /* NULL is a string */

/* NaN and the infinities, which JSON has no numbers for, become strings. */
void fr_json_add_cell(fr_buffer *out, fr_cell cell, fr_json_kind kind);
void fr_json_add_text(fr_buffer *out, const char *text); /* NULL becomes null */
void fr_json_add_texts(fr_buffer *out, const fr_strings *texts);
void fr_json_add_columns(fr_buffer *out, const fr_field *fields, size_t count); /* as a member */
/* Appends "columns" and "rows" as the members of an object. With `as_text` every value that is not
 * NULL is a string, for clients whose JSON parser would round a number. */
void fr_json_add_rows(fr_buffer *out, const fr_rows *rows, bool as_text);

#endif
