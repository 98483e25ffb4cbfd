#include "server/json.h"

#include <string.h>

enum { REAL_DIGITS = 15 };

json_t *fr_json_of_text(const char *text) {
    if (!text) return json_null();
    json_t *value = json_string(text);
    if (value) return value;
    fr_buffer mended = {0};
    fr_buffer_json_string(&mended, text, strlen(text));
    value = json_loadb(mended.data, mended.size, JSON_DECODE_ANY, NULL);
    fr_buffer_free(&mended);
    return value;
}

json_t *fr_json_of_texts(const fr_strings *texts) {
    json_t *array = json_array();
    FR_EACH (text, *texts) json_array_append_new(array, fr_json_of_text(*text));
    return array;
}

json_t *fr_json_of_session(const fr_session_config *config) {
    json_t *out = json_object();
    json_object_set_new(out, "schema", fr_json_of_text(config->schema));
    json_object_set_new(out, "dialect", fr_json_of_text(config->dialect));
    json_object_set_new(out, "time_zone", fr_json_of_text(config->time_zone));
    json_object_set_new(out, "pool", fr_json_of_text(config->pool));
    json_object_set_new(out, "runtime_mode", fr_json_of_text(config->runtime_mode));
    json_object_set_new(out, "timeout_ms", json_integer(config->query_timeout / FR_MILLISECOND));
    json_object_set_new(out, "temporaries", fr_json_of_text(config->temporaries));
    json_object_set_new(out, "job_name", fr_json_of_text(config->job_name));
    json_object_set_new(out, "idle_timeout_ms",
                        json_integer(config->idle_timeout / FR_MILLISECOND));
    json_object_set_new(out, "job_lag_ms", json_integer(config->job_lag / FR_MILLISECOND));
    json_object_set_new(out, "waits_for_jobs", json_boolean(config->waits_for_jobs));
    return out;
}

static int add_piece(const char *bytes, size_t size, void *out) {
    fr_buffer_add(out, bytes, size);
    return 0;
}

void fr_json_write(fr_buffer *out, json_t *value) {
    json_dump_callback(value, add_piece, out,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS));
    json_decref(value);
}

const char *fr_json_text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

int64_t fr_json_integer_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

fr_strings fr_json_texts_at(const json_t *object, const char *key, fr_arena *arena) {
    fr_strings texts = {0};
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text) FR_PUSH(arena, texts, fr_arena_strdup(arena, text));
    }
    return texts;
}

size_t fr_json_string_size(const char *text) {
    size_t size = 1;
    while (text[size] && text[size] != '"') size += text[size] == '\\' && text[size + 1] ? 2 : 1;
    return size + (text[size] == '"');
}
