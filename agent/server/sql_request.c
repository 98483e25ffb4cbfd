#include "server/sql_request.h"

#include "core/text.h"
#include "server/json.h"

#include <string.h>

typedef struct reader {
    fr_arena *arena;
    fr_error *err;
} reader;

/* jansson would round a long number, or refuse it. So each number outside a string is wrapped, as
 * {"#": "digits"}, before the parse. */
#define NUMBER_KEY "#"

static size_t digits_at(const char *text) {
    return strspn(text, "0123456789");
}

/* The length of the JSON number at `text`, or 0. */
static size_t number_size(const char *text) {
    const char *at = text + (*text == '-');
    if (digits_at(at) == 0) return 0;
    at += *at == '0' ? 1 : digits_at(at);
    if (*at == '.' && digits_at(at + 1)) at += 1 + digits_at(at + 1);
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        if (digits_at(exponent)) at = exponent + digits_at(exponent);
    }
    return (size_t)(at - text);
}

static json_t *parse_keeping_digits(const char *text, json_error_t *problem) {
    fr_buffer wrapped = {0};
    for (const char *at = text; *at;) {
        size_t size = number_size(at);
        if (size) {
            fr_buffer_printf(&wrapped, "{\"" NUMBER_KEY "\":\"%.*s\"}", (int)size, at);
        } else {
            size = *at == '"' ? fr_json_string_size(at) : 1;
            fr_buffer_add(&wrapped, at, size);
        }
        at += size;
    }
    json_t *root = json_loads(fr_buffer_str(&wrapped), JSON_REJECT_DUPLICATES, problem);
    fr_buffer_free(&wrapped);
    return root;
}

static const char *digits_of(const json_t *value) {
    const char *digits = fr_json_text_at(value, NUMBER_KEY);
    return digits && *digits && !digits[number_size(digits)] ? digits : NULL;
}

static fr_code wrong_type(const reader *self, const char *name, const char *wanted) {
    return fr_fail(self->err, FR_E_INVALID, "docs/http.md describes the body.",
                   "\"%.100s\" must be %s", name, wanted);
}

static bool is_absent(const json_t *value) {
    return !value || json_is_null(value);
}

static fr_code check_members(const reader *self, json_t *object, const char *name,
                             const char *members) {
    if (is_absent(object)) return FR_OK;
    if (!json_is_object(object) || digits_of(object)) return wrong_type(self, name, "an object");
    const char *padded = fr_arena_printf(self->arena, " %s ", members);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (!strchr(key, ' ') && strstr(padded, fr_arena_printf(self->arena, " %s ", key)))
            continue;
        fr_error_set(self->err, FR_E_INVALID, -1, NULL, "%s has no member \"%.100s\"", name, key);
        return fr_error_hint(self->err, "Its members are: %s.", members);
    }
    return FR_OK;
}

static fr_code read_text(const reader *self, const json_t *value, const char *name, bool required,
                         const char **out) {
    if (!json_is_string(value) && (required || !is_absent(value)))
        return wrong_type(self, name, "a string");
    *out = fr_arena_strdup(self->arena, json_string_value(value));
    return FR_OK;
}

static fr_code read_member(const reader *self, const json_t *object, const char *key,
                           const char **out) {
    return read_text(self, json_object_get(object, key), key, false, out);
}

static fr_code read_array(const reader *self, const json_t *object, const char *key, json_t **out) {
    *out = json_object_get(object, key);
    return is_absent(*out) || json_is_array(*out) ? FR_OK : wrong_type(self, key, "an array");
}

static fr_code read_parameters(const reader *self, const json_t *root, fr_parameters *out) {
    json_t *array = NULL;
    FR_TRY(read_array(self, root, "params", &array));
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *value = json_array_get(array, i);
        fr_parameter parameter = {FR_PARAMETER_NULL, NULL};
        if (json_is_boolean(value))
            parameter =
                (fr_parameter){FR_PARAMETER_BOOLEAN, json_is_true(value) ? "true" : "false"};
        else if (json_is_string(value))
            parameter = (fr_parameter){FR_PARAMETER_TEXT, json_string_value(value)};
        else if (digits_of(value))
            parameter = (fr_parameter){FR_PARAMETER_NUMBER, digits_of(value)};
        else if (!json_is_null(value))
            return fr_fail(self->err, FR_E_INVALID,
                           "Send a list or an object as a string, and cast it in the SQL.",
                           "parameter %zu must be a string, a number, true, false or null", i + 1);
        parameter.text = fr_arena_strdup(self->arena, parameter.text);
        FR_PUSH(self->arena, *out, parameter);
    }
    return FR_OK;
}

static fr_code read_length(const reader *self, const json_t *object, const char *key,
                           fr_micros *out) {
    const json_t *value = json_object_get(object, key);
    if (is_absent(value) || (digits_of(value) && fr_parse_duration(digits_of(value), out)))
        return FR_OK;
    return wrong_type(self, key, "a number of milliseconds");
}

static fr_code read_count(const reader *self, const json_t *object, const char *key, size_t *out) {
    const json_t *value = json_object_get(object, key);
    if (is_absent(value)) return FR_OK;
    int64_t count = 0;
    if (!digits_of(value) || !fr_parse_int(digits_of(value), &count) || count < 1)
        return wrong_type(self, key, "a whole number above 0");
    *out = (size_t)count;
    return FR_OK;
}

static fr_code read_switch(const reader *self, const json_t *object, const char *key, bool *out) {
    const json_t *value = json_object_get(object, key);
    *out = json_is_true(value);
    return is_absent(value) || json_is_boolean(value) ? FR_OK
                                                      : wrong_type(self, key, "true or false");
}

static fr_code read_session(const reader *self, json_t *session, fr_session_config *out) {
    FR_TRY(check_members(self, session, "session",
                         "schema dialect time_zone pool runtime_mode timeout_ms job_name "
                         "job_lag_ms idle_timeout_ms waits_for_jobs temporaries"));
    FR_TRY(read_member(self, session, "temporaries", &out->temporaries));
    FR_TRY(read_member(self, session, "schema", &out->schema));
    FR_TRY(read_member(self, session, "dialect", &out->dialect));
    FR_TRY(read_member(self, session, "time_zone", &out->time_zone));
    FR_TRY(read_member(self, session, "pool", &out->pool));
    FR_TRY(read_member(self, session, "runtime_mode", &out->runtime_mode));
    FR_TRY(read_member(self, session, "job_name", &out->job_name));
    FR_TRY(read_length(self, session, "idle_timeout_ms", &out->idle_timeout));
    FR_TRY(read_length(self, session, "job_lag_ms", &out->job_lag));
    FR_TRY(read_switch(self, session, "waits_for_jobs", &out->waits_for_jobs));
    return read_length(self, session, "timeout_ms", &out->query_timeout);
}

static fr_code read_script(const reader *self, json_t *object, fr_script *out) {
    FR_TRY(check_members(self, object, "script", "name text variables"));
    FR_TRY(read_member(self, object, "name", &out->name));
    FR_TRY(read_text(self, json_object_get(object, "text"), "text", true, &out->text));
    json_t *variables = json_object_get(object, "variables");
    out->has_variables = !is_absent(variables);
    if (out->has_variables && (!json_is_object(variables) || digits_of(variables)))
        return wrong_type(self, "variables", "an object");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (variables, key, value) {
        fr_setting variable = {.key = fr_arena_strdup(self->arena, key)};
        FR_TRY(read_text(self, value, key, true, &variable.value));
        FR_PUSH(self->arena, out->variables, variable);
    }
    return FR_OK;
}

static fr_code read_scripts(const reader *self, const json_t *root, const char *members,
                            fr_scripts *out) {
    fr_script script = {0};
    if (strstr(members, "scripts")) {
        json_t *array = json_object_get(root, "scripts");
        if (json_array_size(array) == 0) return wrong_type(self, "scripts", "an array of scripts");
        for (size_t i = 0; i < json_array_size(array); i++) {
            FR_PUSH(self->arena, *out, script);
            FR_TRY(read_script(self, json_array_get(array, i), &out->items[i]));
        }
        return FR_OK;
    }
    if (strstr(members, "script"))
        FR_TRY(read_script(self, json_object_get(root, "script"), &script));
    else if (strstr(members, "sql"))
        FR_TRY(read_text(self, json_object_get(root, "sql"), "sql", true, &script.text));
    if (script.text) FR_PUSH(self->arena, *out, script);
    return FR_OK;
}

static fr_code read_root(const reader *self, json_t *root, const char *members,
                         fr_sql_request *out) {
    FR_TRY(check_members(self, root, "the body", members));
    FR_TRY(read_scripts(self, root, members, &out->scripts));
    FR_TRY(read_parameters(self, root, &out->parameters));
    FR_TRY(read_session(self, json_object_get(root, "session"), &out->session));
    FR_TRY(read_count(self, root, "max_rows", &out->session.most_rows));
    FR_TRY(read_switch(self, root, "dry_run", &out->dry_run));
    json_t *tables = NULL;
    FR_TRY(read_array(self, root, "tables", &tables));
    out->tables = fr_json_texts_at(root, "tables", self->arena);
    if (out->tables.count != json_array_size(tables))
        return wrong_type(self, "tables", "an array of strings");
    return FR_OK;
}

fr_code fr_sql_request_read(fr_request *request, const char *members, fr_sql_request *out,
                            fr_error *err) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    *out = (fr_sql_request){.session.trust = fr_access_trust(request->access)};
    const char *text = fr_buffer_str(&request->body);
    if (strlen(text) != request->body.size)
        return fr_fail(err, FR_E_SYNTAX, "Send it as UTF-8, not compressed.",
                       "the body holds a NUL byte");
    if (fr_text_starts(text, byte_order_mark)) text += strlen(byte_order_mark);
    char first = text[strspn(text, " \t\r\n")];
    if (!first)
        return fr_fail(err, FR_E_INVALID, "docs/http.md describes the body.", "the body is empty");
    /* No statement starts with a brace, so a client need not get its Content-Type right. */
    if (first != '{' && strstr(members, "sql")) {
        FR_PUSH(request->arena, out->scripts, (fr_script){.text = text});
        return FR_OK;
    }
    json_error_t problem;
    json_t *root = parse_keeping_digits(text, &problem);
    if (!root)
        return fr_fail(err, FR_E_SYNTAX, "docs/http.md describes the body.",
                       "the body is not valid JSON: line %d: %s", problem.line, problem.text);
    fr_code rc = read_root(&(reader){request->arena, err}, root, members, out);
    json_decref(root);
    return rc;
}
