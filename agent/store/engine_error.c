/* Turns DuckDB's errors into ours. */
#include "core/text.h"
#include "store/damage.h"
#include "store/directory.h"
#include "store/engine.h"

#include <string.h>

static const struct error_kind {
    const char *prefix;
    fr_code code;
    const char *hint;
} error_kinds[] = {
    {"Parser", FR_E_SYNTAX, NULL},
    {"Syntax", FR_E_SYNTAX, NULL},
    {"Conversion", FR_E_DATA, "Mend or delete that value, or use TRY_CAST to turn it into NULL."},
    {"Out of Range", FR_E_DATA, "Cast to a wider type, or mend the value."},
    {"Divide by Zero", FR_E_DATA, NULL},
    {"Decimal", FR_E_DATA, NULL},
    {"Invalid Input", FR_E_DATA, NULL},
    {"Constraint", FR_E_DATA, NULL},
    {"Not implemented", FR_E_UNSUPPORTED, NULL},
    {"Permission", FR_E_DENIED, NULL},
    {"TransactionContext", FR_E_CONFLICT, NULL},
    {"Out of Memory", FR_E_LIMIT, "Raise --memory, or narrow the query."},
    {"INTERRUPT", FR_E_CANCELLED, NULL},
    {"IO", FR_E_IO, "Check the disk under the data directory."},
    {"INTERNAL", FR_E_INTERNAL, "This is a fault in the engine. Please report it."},
    {"FATAL", FR_E_FATAL, "Mend the cause and restart freshet. What was committed is safe."},
};

typedef struct report {
    json_t *details; /* or NULL; it owns the texts */
    const char *type, *message;
    int64_t position;
} report;

/* A user's own words can look like this JSON: quoted in a message, or raised with error(). */
static json_t *details_in(const char *text) {
    const char *json = strstr(text, "{\"exception_type\"");
    json_t *details = json ? json_loads(json, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    const char *type = json_string_value(json_object_get(details, "exception_type"));
    bool is_quoted = type && text + strcspn(text, "'\"") < json;
    bool is_raised = type && fr_text_starts(text, "Invalid Input") && !fr_text_starts(text, type);
    if (!is_quoted && !is_raised) return details;
    json_decref(details);
    return NULL;
}

/* The text is JSON, or the error's kind and then JSON or plain words. */
static report read_report(const char *text) {
    text = text ? text : "INTERNAL Error: no reason given";
    json_t *details = details_in(text);
    const char *type = json_string_value(json_object_get(details, "exception_type"));
    const char *message = json_string_value(json_object_get(details, "exception_message"));
    const char *position = json_string_value(json_object_get(details, "position"));
    report found = {details, type ? type : text, message ? message : text};
    if (!position || !fr_parse_int(position, &found.position)) found.position = -1;
    return found;
}

static struct error_kind kind_named(const char *type) {
    for (size_t i = 0; i < FR_COUNT(error_kinds); i++)
        if (fr_text_starts(type, error_kinds[i].prefix)) return error_kinds[i];
    return (struct error_kind){.code = FR_E_INVALID};
}

static struct error_kind kind_of(const report *error) {
    struct error_kind kind = kind_named(error->type);
    /* Whatever stops a commit comes as a transaction's error. After a failed flush nothing says
     * what the log holds, until it is read again at a start. */
    if (kind.code == FR_E_CONFLICT && strstr(error->message, "Could not fsync"))
        return kind_named("FATAL");
    /* Errors of other kinds can quote a user's own words, such as a line of a log. */
    bool is_about_files = kind.code == FR_E_IO || kind.code == FR_E_CONFLICT;
    if (is_about_files && strstr(error->message, "No space left on device"))
        return (struct error_kind){.code = FR_E_IO, .hint = "Free some space on the data disk."};
    if (kind.code != FR_E_CONFLICT) return kind;
    if (strstr(error->message, " file \"")) return kind_named("IO");
    bool lacks_memory =
        strstr(error->message, "failed to pin") || strstr(error->message, "allocate");
    return lacks_memory ? kind_named("Out of Memory") : kind;
}

fr_code fr_store_open_error(const fr_store *store, const char *text, fr_error *err) {
    static const char *const signs[] = {"Corrupt", "not a valid DuckDB", "WAL does not match",
                                        "WAL checkpoint iteration", "Serialization"};
    report error = read_report(text);
    const char *file = store->file ? store->file : "a database in memory";
    bool is_damage = fr_is_damage(store, error.type, error.message);
    for (size_t i = 0; i < FR_COUNT(signs); i++) is_damage |= text && strstr(text, signs[i]);
    const char *hint = kind_named(error.type).code == FR_E_LIMIT
                           ? "Start it once with more --memory."
                           : "Check the disk and the file's permissions. Do not delete its .wal "
                             "file, which holds committed rows.";
    if (is_damage)
        fr_error_set(err, FR_E_FATAL, -1, FR_DAMAGE_HINT, "%s or its log is damaged: %s", file,
                     error.message);
    else
        fr_error_set(err, FR_E_IO, -1, hint, "cannot open %s: %s", file, error.message);
    json_decref(error.details);
    return err->code;
}

static fr_code translate(fr_conn *conn, const report *error, fr_error *err) {
    const char *message = error->message;
    if (fr_is_damage(conn->store, error->type, message))
        return fr_damage_report(conn->store, message, err);

    /* A value in a data error may span lines; elsewhere the later lines are advice. */
    struct error_kind kind = kind_of(error);
    bool whole = kind.code == FR_E_DATA || kind.code == FR_E_FATAL;
    size_t first_line = whole ? strlen(message) : strcspn(message, "\n");
    const char *advice = message + first_line + strspn(message + first_line, "\n\t ");
    const char *setting = strstr(message, ", or SET error_on_"); /* which no user can set */
    if (setting) first_line = FR_MIN(first_line, (size_t)(setting - message));
    fr_error_set(err, kind.code, (int32_t)error->position, kind.hint ? kind.hint : advice, "%.*s",
                 (int)first_line, message);
    /* The disk may be mended, and a query may give its memory back. */
    err->retryable = kind.code == FR_E_IO || kind.code == FR_E_LIMIT;

    if (kind.code == FR_E_LIMIT) conn->store->ran_out_of_memory = true;
    if (kind.code == FR_E_FATAL) fr_store_fail(conn->store, err);
    if (kind.code == FR_E_CANCELLED) {
        pthread_mutex_lock(&conn->store->lock);
        fr_conn_check_cancelled(conn, err);
        pthread_mutex_unlock(&conn->store->lock);
    }
    return kind.code;
}

fr_code fr_conn_engine_error(fr_conn *conn, const char *text, fr_error *err) {
    if (conn->look_up_failure.code != FR_OK && text && strstr(text, FR_LOOK_UP_FAILED)) {
        *err = conn->look_up_failure;
        conn->look_up_failure.code = FR_OK;
        return err->code;
    }
    report error = read_report(text);
    fr_code rc = translate(conn, &error, err);
    json_decref(error.details);
    return rc;
}
