/* A table's WITH (…): checking it, and putting its secrets away. */
#include <string.h>

#include "connect/table_options.h"
#include "core/text.h"
#include "ingest/validate.h"
#include "session/aftermath.h"
#include "session/deployment.h"
#include "session/readers.h"
#include "session/roles.h"
#include "session/store_options.h"
#include "session/table_definition.h"
#include "session/vendor_statements.h"
#include "store/merge_rules.h"

typedef struct options {
    fr_run *run;
    fr_object *table;
    const fr_table_syntax *syntax;
} options;

static int32_t place_of(const options *o, const char *key) {
    FR_EACH (option, o->syntax->options)
        if (fr_text_equal(option->key, key)) return option->pos;
    return -1;
}

void fr_notice_ignored_clauses(fr_run *run, const fr_table_syntax *syntax) {
    FR_EACH (clause, syntax->ignored)
        fr_run_notice(run, "%s has no meaning here, and is ignored", *clause);
}

/* ClickZetta counts these in days. */
static fr_setting in_our_terms(const options *o, const fr_option_syntax *option) {
    bool lifecycle = fr_text_equal(option->key, "data_lifecycle");
    if (!lifecycle && !fr_text_equal(option->key, "data_retention_days"))
        return (fr_setting){option->key, option->value};
    if (lifecycle && o->table->kind == FR_OBJECT_DYNAMIC_TABLE) {
        fr_run_notice(o->run,
                      "'data_lifecycle' is ignored: a dynamic table's rows follow its inputs");
        return (fr_setting){"retention", NULL};
    }
    bool off = lifecycle && fr_text_equal(option->value, "-1");
    return (fr_setting){fr_vendor_option_name(option->key),
                        off ? NULL : fr_arena_printf(o->run->arena, "%s d", option->value)};
}

static fr_code check_duration(const options *o, const char *key, fr_micros shortest) {
    const char *value = fr_settings_get(&o->table->options, key);
    fr_micros length = 0;
    if (!value) return FR_OK;
    /* A bare number would be milliseconds, which nobody means here and which loses rows. */
    bool has_unit = value[strspn(value, "0123456789. ")] != '\0' || fr_text_equal(value, "0");
    if (has_unit && fr_parse_duration(value, &length) && length >= shortest) return FR_OK;
    return fr_fail_at(o->run->err, FR_E_INVALID, place_of(o, key),
                      "Give a number and a unit, such as '7 d', '12 h' or '30 min'.",
                      "'%s' cannot be '%s'", key, value);
}

static fr_code check_history(const options *o) {
    fr_run *run = o->run;
    const fr_settings *all = &o->table->options;
    const char *name = fr_settings_get(all, "retention.column");
    int32_t pos = place_of(o, "retention.column");
    FR_TRY(check_duration(o, "time-travel", 0));
    FR_TRY(check_duration(o, "retention", 1));
    FR_TRY(check_duration(o, "versions.retention", 0));
    if (o->table->kind == FR_OBJECT_DYNAMIC_TABLE && (name || fr_settings_get(all, "retention")))
        return fr_fail_at(run->err, FR_E_INVALID, FR_MAX(pos, place_of(o, "retention")),
                          "Set it on the table upstream, or filter by time in the query.",
                          "a dynamic table cannot have a 'retention': it always equals its query");
    if (!name) return FR_OK;
    if (!fr_settings_get(all, "retention"))
        return fr_fail_at(run->err, FR_E_INVALID, pos, "Add 'retention' = '7 d', say.",
                          "'retention.column' needs a 'retention'");
    size_t index = 0;
    if (fr_run_find_column(run, o->table, (fr_fragment){name, pos}, &index) != FR_OK)
        return fr_error_context(run->err, "'retention.column'");
    const char *type = o->table->columns.items[index].type;
    if (fr_text_equal(type, "DATE") ||
        (fr_text_starts(type, "TIMESTAMP") && !fr_type_is_nested(type)))
        return FR_OK;
    return fr_fail_at(run->err, FR_E_INVALID, pos, "Name a TIMESTAMP or DATE column.",
                      "'retention.column' names %s, which is %s", name, type);
}

static fr_code check_without_connector(const options *o) {
    static const char *const known[] = {"retention", "retention.column", "time-travel",
                                        "versions.retention", "connector"};
    fr_run *run = o->run;
    bool dynamic = o->table->kind == FR_OBJECT_DYNAMIC_TABLE;
    const fr_setting *unknown = NULL;
    const char *suggestion = NULL;
    fr_settings given = o->table->options;
    bool might_lack_connector = fr_settings_get(&given, "format") != NULL;
    FR_EACH (option, given) {
        fr_nearest nearest = {.word = option->key};
        for (size_t i = 0; i < FR_COUNT(known) - dynamic; i++) fr_nearest_offer(&nearest, known[i]);
        if (fr_text_equal(nearest.best, option->key) ||
            (!dynamic && fr_is_merge_option(option->key)))
            continue;
        if (!dynamic) fr_nearest_offer(&nearest, "merge-engine");
        FR_TRY(fr_refuse_store_option(run, option, place_of(o, option->key)));
        if (fr_is_vendor_storage_option(option->key) ||
            (!might_lack_connector && fr_is_storage_tuning(option->key)) ||
            (dynamic && fr_text_starts(option->key, "partition.fields."))) {
            fr_run_notice(run, "'%s' has no meaning here, and is ignored", option->key);
            fr_settings_set(run->arena, &o->table->options, option->key, NULL);
        } else if (!unknown || (nearest.best && !suggestion)) {
            unknown = option;
            suggestion = nearest.best;
        }
    }
    if (unknown)
        return fr_fail_at(run->err, FR_E_INVALID, place_of(o, unknown->key),
                          suggestion ? fr_arena_printf(run->arena, "Did you mean '%s'?", suggestion)
                          : dynamic  ? "It takes only 'time-travel'."
                                     : "Add a 'connector'. Without one, a table takes 'retention', "
                                       "'retention.column', 'time-travel' and 'merge-engine'.",
                          "a %s has no option '%s'",
                          dynamic ? "dynamic table" : "table without a connector", unknown->key);
    FR_EACH (column, o->table->columns)
        if (column->metadata_key)
            return fr_fail(run->err, FR_E_INVALID, "Add a 'connector', or leave METADATA out.",
                           "%s is METADATA, but the table has no connector", column->name);
    const char *key = NULL;
    if (dynamic ||
        fr_merge_rules_read(o->table, run->arena, &(fr_merge_rules){0}, &key, run->err) == FR_OK)
        return FR_OK;
    return fr_run_blame(run, place_of(o, key));
}

static fr_code check_connector(const options *o, const fr_object *before) {
    fr_run *run = o->run;
    fr_validation validation = {.untrusted = run->session->trust != FR_TRUST_OWNER,
                                .allow_paths = run->agent->config.allow_paths,
                                .previous = before ? &before->options : NULL};
    fr_code rc = fr_role_validate(run, o->table, &validation);
    if (rc == FR_OK) {
        fr_run_notices(run, &validation.notices);
        return FR_OK;
    }
    run->err->sql_pos = place_of(o, validation.option);
    FR_EACH (column, o->syntax->columns)
        if (fr_name_equal(column->name.text, validation.column))
            fr_run_blame(run, column->name.pos);
    return rc;
}

static const char *applied_key(const fr_run *run, const char *key) {
    return fr_arena_printf(run->arena, FR_PROPERTY_APPLIED_SECRET "%s", key);
}

/* Only the owner's references are kept: the agent fills them from its own environment and files. */
static fr_code keep_secret(fr_run *run, const fr_object *table, const fr_option_syntax *option,
                           const char **stored) {
    const fr_script *script = run->statement->script;
    const char *written =
        fr_statement_written_string(run->statement, option->value_token, run->arena);
    fr_secret secret = {.text = option->value};
    if (script->has_variables && run->session->trust == FR_TRUST_OWNER && written &&
        strstr(written, "${"))
        secret = (fr_secret){written, &script->variables};
    return fr_vault_keep(run->agent->vault, table, &secret, run->arena, stored, run->err);
}

/* NULL if the secret cannot be had just now. */
static const char *revealed(const fr_run *run, const char *stored) {
    const char *value = NULL;
    fr_error ignored;
    bool found =
        stored && fr_vault_reveal(run->agent->vault, stored, run->arena, &value, &ignored) == FR_OK;
    return found ? value : NULL;
}

fr_object *fr_table_in_clear(const fr_run *run, const fr_object *table) {
    fr_object *copy = fr_object_copy(run->arena, table);
    FR_EACH (option, table->options) {
        const char *value =
            fr_option_is_secret(&table->options, option->key) ? revealed(run, option->value) : NULL;
        if (value) fr_settings_set(run->arena, &copy->options, option->key, value);
    }
    return copy;
}

static void notice_shrinking(fr_run *run, const fr_object *table, const fr_object *before) {
    const char *retention = fr_settings_get(&table->options, "retention");
    const fr_object *existing = fr_catalog_by_id(run->catalog, table->id);
    if (!retention || !existing ||
        (before && fr_text_equal(retention, fr_settings_get(&before->options, "retention"))))
        return;
    fr_objects readers = fr_catalog_all_readers(run->catalog, existing, run->arena),
               shrinking = {0};
    FR_EACH (reader, readers)
        if ((*reader)->kind == FR_OBJECT_DYNAMIC_TABLE && !(*reader)->frozen_where)
            FR_PUSH(run->arena, shrinking, *reader);
    if (shrinking.count > 0)
        fr_run_notice(run, "rows of %s expire after %s, so these will shrink too: %s",
                      fr_run_label(run, table), retention, fr_list_objects(run, &shrinking));
}

static bool is_about_history(const char *key) {
    return fr_text_starts(key, "retention") || fr_text_equal(key, "time-travel") ||
           fr_text_equal(key, "versions.retention") ||
           fr_text_equal(key, "dead-letters.retention") || fr_text_equal(key, "on-error");
}

/* Otherwise a caller who does not know a secret could have it sent to a server of their choice. */
static fr_code check_secrets_restated(const options *o, const fr_settings *kept) {
    if (o->run->session->trust == FR_TRUST_OWNER) return FR_OK;
    FR_EACH (option, o->syntax->options) {
        bool is_address = fr_text_equal(option->key, "url"); /* a webhook's is a secret too */
        if (is_about_history(option->key) ||
            (fr_option_is_secret(kept, option->key) && !is_address))
            continue;
        FR_EACH (secret, *kept)
            if (fr_option_is_secret(kept, secret->key) && place_of(o, secret->key) < 0)
                return fr_fail_at(o->run->err, FR_E_DENIED, option->pos,
                                  "Give it in the same statement, or run `freshet sql` on the "
                                  "agent's own machine.",
                                  "over the network, changing '%s' needs '%s' to be given again",
                                  option->key, secret->key);
    }
    return FR_OK;
}

fr_code fr_table_set_options(fr_run *run, fr_object *table, const fr_object *before,
                             const fr_table_syntax *syntax) {
    fr_arena *arena = run->arena;
    options o = {run, table, syntax};
    fr_settings kept = table->options;
    FR_TRY(check_secrets_restated(&o, &kept));
    table->options = fr_table_in_clear(run, table)->options;
    FR_EACH (option, syntax->options) {
        fr_setting setting = in_our_terms(&o, option);
        fr_settings_set(arena, &table->options, setting.key, setting.value);
    }
    bool raw = table->kind == FR_OBJECT_TABLE && fr_settings_get(&table->options, "connector");
    fr_micros idle_timeout = run->session->settings.idle_timeout;
    if (raw && !before && idle_timeout > 0 &&
        fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_SQL) &&
        !fr_settings_get(&table->options, FR_OPTION_IDLE_TIMEOUT) &&
        fr_table_option_find(&table->options, FR_OPTION_IDLE_TIMEOUT))
        fr_settings_set(arena, &table->options, FR_OPTION_IDLE_TIMEOUT,
                        fr_arena_strdup(arena, fr_format_duration(idle_timeout).text));
    FR_TRY(raw ? check_connector(&o, before) : check_without_connector(&o));
    FR_TRY(check_history(&o));

    fr_settings clear = table->options;
    FR_EACH (option, kept)
        if (fr_option_is_secret(&kept, option->key))
            fr_settings_set(arena, &table->options, option->key, option->value);
    FR_EACH (option, syntax->options) {
        if (!raw || !fr_option_is_secret(&clear, option->key)) continue;
        const char *stored = before ? fr_settings_get(&before->options, option->key) : NULL;
        FR_TRY(keep_secret(run, table, option, &stored));
        fr_settings_set(arena, &table->options, option->key, stored);
        if (run->create.kind)
            fr_settings_set(arena, &table->properties, applied_key(run, option->key), stored);
    }
    notice_shrinking(run, table, before);
    return FR_OK;
}

fr_code fr_table_renew_secrets(fr_run *run, const fr_object *table, const fr_with_options *given) {
    fr_object *renewed = fr_object_copy(run->arena, table);
    bool changed = false;
    FR_EACH (option, *given) {
        const char *key = applied_key(run, option->key);
        const char *applied = fr_settings_get(&table->properties, key), *stored = applied;
        const char *in_force = fr_settings_get(&table->options, option->key);
        if (!applied) continue;
        const char *value = revealed(run, in_force);
        FR_TRY(keep_secret(run, table, option, &stored));
        /* While the script's secret is the same, one that an ALTER has set since stays. */
        if (fr_text_equal(stored, applied) && fr_text_equal(value, revealed(run, in_force)))
            continue;
        if (!fr_text_equal(stored, applied)) {
            fr_settings_set(run->arena, &renewed->properties, key, stored);
            fr_settings_set(run->arena, &renewed->options, option->key, stored);
        }
        changed = true;
    }
    if (!changed) return FR_OK;
    /* A new revision makes the source open again, with the new value. */
    fr_catalog_change change = {0};
    FR_PUSH(run->arena, change.put, renewed);
    fr_renew_copied_secrets(run, &change);
    return fr_catalog_apply(run->conn, &change, run->err);
}
