/* Words the engine's complaints about a user's SQL for that user. */
#include "binder/binder.h"
#include "core/text.h"

#include <string.h>

/* Copies the name in double quotes that follows `marker`. */
static bool quoted_after(const char *text, const char *marker, char *out, size_t size) {
    const char *at = strstr(text, marker);
    if (!at) return false;
    at += strlen(marker);
    fr_text_copy(out, FR_MIN(size, strcspn(at, "\"") + 1), at);
    return true;
}

/* The engine's candidates cover subqueries' columns; ours cover every column of every table. */
static void suggest_column(const fr_vetted *vetted, const char *name, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_nearest nearest = {.word = name};
    const char *candidates = strstr(err->hint, "Candidate");
    for (const char *at = candidates; at && (at = strchr(at, '"'));) {
        size_t size = strcspn(++at, "\"");
        const char *candidate = fr_arena_copy(arena, at, size);
        const char *dot = strrchr(candidate, '.');
        fr_nearest_offer(&nearest, dot ? dot + 1 : candidate);
        at += size + (at[size] == '"');
    }
    FR_EACH (table, vetted->tables)
        FR_EACH (column, (*table)->columns)
            if (!nearest.best && !fr_name_equal(column->name, name))
                fr_nearest_offer(&nearest, column->name);
    if (nearest.best)
        fr_error_hint(err, "Did you mean %s?", nearest.best);
    else
        fr_error_hint(err, "DESC lists a table's columns. Text goes in 'single quotes'.");
    fr_arena_free(arena);
}

static void reword(const fr_vetted *vetted, fr_error *err) {
    char name[256], table[256];
    if (quoted_after(err->message, "Referenced column \"", name, sizeof name)) {
        fr_error_set(err, FR_E_INVALID, err->sql_pos, err->hint, "column %s does not exist", name);
        suggest_column(vetted, name, err);
    } else if (quoted_after(err->message, "does not have a column named \"", name, sizeof name) &&
               quoted_after(err->message, " \"", table, sizeof table)) {
        fr_error_set(err, FR_E_INVALID, err->sql_pos, err->hint, "column %s does not exist in %s",
                     name, table);
        suggest_column(vetted, name, err);
    } else if (quoted_after(err->message, "Referenced table \"", table, sizeof table)) {
        fr_error_set(err, FR_E_INVALID, err->sql_pos, err->hint,
                     "no table in the FROM clause is called %s", table);
    }
}

/* The functions that a window is made of are none of the user's. A complaint about one has the
 * position of its definition, so the text at `at` is not the function complained of. */
static void reword_window(const fr_vetted *vetted, const char *at, fr_error *err) {
    const char *type = strchr(err->message, '(');
    bool of_ours = (strstr(err->message, "'isfinite(") && !fr_text_starts(at, "isfinite")) ||
                   (strstr(err->message, "'+(") && *at != '+');
    if (!of_ours || !strstr(vetted->sql, FR_WINDOW_PREFIX)) return;
    char name[64];
    fr_text_copy(name, FR_MIN(sizeof name, strcspn(type + 1, ",)(") + 1), type + 1);
    fr_error_set(err, FR_E_INVALID, err->sql_pos,
                 "Add a computed column that converts it, and a WATERMARK FOR that.",
                 "the time of a window must be a timestamp, and this is %s", name);
}

fr_code fr_vetted_explain(const fr_vetted *vetted, size_t offset, fr_error *err) {
    bool inside = err->sql_pos >= 0 && (size_t)err->sql_pos >= offset &&
                  (size_t)err->sql_pos - offset <= strlen(vetted->sql);
    if (inside) reword_window(vetted, vetted->sql + ((size_t)err->sql_pos - offset), err);
    err->sql_pos =
        inside ? fr_position_in_source(&vetted->map, err->sql_pos - (int32_t)offset) : -1;
    if (err->code == FR_E_INVALID) reword(vetted, err);
    return err->code;
}
