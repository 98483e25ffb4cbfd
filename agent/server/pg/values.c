/* Arrays, and the errors of any value. */
#include "server/pg/values.h"

#include "core/text.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>
#include <strings.h>

static void add_text_element(fr_buffer *out, const fr_buffer *element) {
    const char *text = fr_buffer_str(element);
    bool is_bare = *text && !text[strcspn(text, "{},\"\\ \t\n\r\v\f")] &&
                   strlen(text) == element->size && !fr_name_equal(text, "NULL");
    if (!is_bare) fr_buffer_char(out, '"');
    for (size_t i = 0; i < element->size; i++) {
        if (text[i] == '"' || text[i] == '\\') fr_buffer_char(out, '\\');
        fr_buffer_char(out, text[i]);
    }
    if (!is_bare) fr_buffer_char(out, '"');
}

static void begin_binary_array(const fr_pg_scalar *type, const json_t *items, fr_buffer *out) {
    size_t count = json_array_size(items);
    bool has_null = false;
    for (size_t i = 0; i < count; i++) has_null |= json_is_null(json_array_get(items, i));
    fr_pg_add_int(out, count > 0, 4);
    fr_pg_add_int(out, has_null, 4);
    fr_pg_add_int(out, type->oid, 4);
    if (count == 0) return;
    fr_pg_add_int(out, (int64_t)count, 4);
    fr_pg_add_int(out, 1, 4);
}

static bool encode_array(const fr_pg_scalar *type, fr_bytes text, bool binary, fr_buffer *out) {
    json_t *items = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    fr_buffer element = {0};
    bool ok = json_is_array(items);
    if (binary)
        begin_binary_array(type, items, out);
    else
        fr_buffer_char(out, '{');
    for (size_t i = 0; ok && i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        fr_bytes value = {json_string_value(item), json_string_length(item)};
        fr_buffer_clear(&element);
        if (value.data) ok = fr_pg_encode_scalar(type, value, binary, &element);
        if (binary) {
            fr_pg_add_int(out, value.data ? (int64_t)element.size : -1, 4);
            fr_buffer_add(out, fr_buffer_str(&element), element.size);
            continue;
        }
        fr_buffer_printf(out, "%s%s", i ? "," : "", value.data ? "" : "NULL");
        if (value.data) add_text_element(out, &element);
    }
    if (!binary) fr_buffer_char(out, '}');
    fr_buffer_free(&element);
    json_decref(items);
    return ok;
}

fr_code fr_pg_encode(fr_pg_type type, fr_bytes text, bool binary, fr_buffer *out, fr_error *err) {
    if ((type.is_array ? encode_array : fr_pg_encode_scalar)(type.scalar, text, binary, out))
        return FR_OK;
    return fr_fail(err, FR_E_DATA, "Cast it to VARCHAR in the query.",
                   "PostgreSQL's %s cannot hold the value %.100s", type.scalar->sql_name,
                   text.data);
}

static bool is_plain_text(const char *text, size_t size) {
    return fr_utf8_valid(text, size) && !memchr(text, '\0', size);
}

static bool add_json_element(const fr_pg_scalar *type, fr_bytes sent, bool binary, fr_buffer *out) {
    if (out->data[out->size - 1] != '[') fr_buffer_char(out, ',');
    if (!sent.data) {
        fr_buffer_text(out, "null");
        return true;
    }
    fr_buffer text = {0};
    bool ok = fr_pg_decode_scalar(type, sent, binary, &text) &&
              is_plain_text(fr_buffer_str(&text), text.size);
    fr_buffer_json_string(out, fr_buffer_str(&text), text.size);
    fr_buffer_free(&text);
    return ok;
}

static bool decode_binary_array(const fr_pg_scalar *type, fr_bytes sent, fr_buffer *out) {
    fr_pg_reader reader = {sent};
    int64_t dimensions = fr_pg_take_int(&reader, 4);
    fr_pg_take(&reader, 4);
    const fr_pg_scalar *declared = fr_pg_type_with_oid((int32_t)fr_pg_take_int(&reader, 4)).scalar;
    int64_t count = dimensions == 1 ? fr_pg_take_int(&reader, 4) : 0;
    if (dimensions == 1) fr_pg_take(&reader, 4);
    bool ok = (dimensions == 0 || dimensions == 1) && count >= 0;
    for (; ok && count > 0 && !reader.overrun; count--)
        ok = add_json_element(declared ? declared : type, fr_pg_take_value(&reader), true, out);
    return ok && !reader.overrun && reader.rest.size == 0;
}

/* Reads up to the comma or the end. *is_null says that it is the bare word. */
static bool take_text_element(fr_bytes *rest, fr_buffer *element, bool *is_null) {
    bool in_quotes = false, was_marked = false;
    size_t kept = 0, at = 0; /* `kept` leaves out bare spaces at the end */
    for (; at < rest->size && (in_quotes || rest->data[at] != ','); at++) {
        char byte = rest->data[at];
        bool is_escape = byte == '\\', is_space = !in_quotes && isspace((unsigned char)byte);
        was_marked |= is_escape || byte == '"';
        if (is_escape && ++at == rest->size) return false;
        if (!in_quotes && (byte == '{' || byte == '}')) return false;
        in_quotes ^= byte == '"';
        if (byte != '"' && !(is_space && element->size == 0))
            fr_buffer_char(element, rest->data[at]);
        if (!is_space) kept = element->size;
    }
    element->size = kept;
    *is_null = !was_marked && kept == 4 && strncasecmp(element->data, "NULL", 4) == 0;
    *rest = (fr_bytes){rest->data + at, rest->size - at};
    return !in_quotes && (kept > 0 || was_marked);
}

static bool decode_text_array(const fr_pg_scalar *type, fr_bytes sent, fr_buffer *out) {
    if (sent.size < 2 || sent.data[0] != '{' || sent.data[sent.size - 1] != '}') return false;
    fr_bytes rest = {sent.data + 1, sent.size - 2};
    fr_buffer element = {0};
    bool ok = true, is_null = false;
    for (bool more = rest.size > 0; ok && more; fr_buffer_clear(&element)) {
        ok = take_text_element(&rest, &element, &is_null) &&
             add_json_element(type,
                              (fr_bytes){is_null ? NULL : fr_buffer_str(&element), element.size},
                              false, out);
        more = rest.size > 0;
        if (more) rest = (fr_bytes){rest.data + 1, rest.size - 1};
    }
    fr_buffer_free(&element);
    return ok;
}

fr_code fr_pg_decode(fr_pg_type type, fr_bytes sent, bool binary, fr_buffer *out, fr_error *err) {
    size_t start = out->size;
    bool ok;
    if (type.is_array) {
        fr_buffer_char(out, '[');
        ok = (binary ? decode_binary_array : decode_text_array)(type.scalar, sent, out);
        fr_buffer_char(out, ']');
    } else {
        ok = fr_pg_decode_scalar(type.scalar, sent, binary, out);
    }
    if (!ok)
        return fr_fail(err, FR_E_DATA, type.is_array ? "An array may have one dimension." : NULL,
                       "this is not a %s%s in %s format", type.scalar->sql_name,
                       type.is_array ? "[]" : "", binary ? "binary" : "text");
    if (is_plain_text(fr_buffer_str(out) + start, out->size - start)) return FR_OK;
    return fr_fail(err, FR_E_DATA, "Send UTF-8, or send it as bytea.",
                   "the text is not UTF-8, or holds a NUL");
}
