#include "session/vault.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/crash_point.h"
#include "core/file_writer.h"
#include "core/text.h"
#include "session/variables.h"
#include "store/sql.h"

#define KEPT_PREFIX "${secret:"

struct fr_vault {
    pthread_mutex_t lock;
    fr_store *store;
    fr_arena *arena;
    const char *path;      /* NULL in memory */
    json_t *entries;       /* by reference: {text, template, schema, table} */
    fr_settings variables; /* --set, then the values that scripts have brought */
};

static fr_code save(const fr_vault *vault, fr_error *err) {
    if (!vault->path) return FR_OK;
    char *text = json_dumps(vault->entries, JSON_INDENT(1));
    if (!text) abort();
    fr_code rc = fr_replace_file(vault->path, (fr_bytes){text, strlen(text)}, FR_PRIVATE_FILE, err);
    free(text);
    return rc;
}

static bool refers_to(const fr_object *object, const char *reference) {
    if (!object) return false;
    FR_EACH (option, object->options)
        if (fr_text_equal(option->value, reference)) return true;
    FR_EACH (property, object->properties)
        if (fr_text_equal(property->value, reference)) return true;
    return false;
}

static const char *text_of(const json_t *entry, const char *key) {
    const char *text = json_string_value(json_object_get(entry, key));
    return text ? text : "";
}

static fr_code forget_unused(fr_vault *vault, fr_error *err) {
    const fr_catalog *catalog = fr_catalog_acquire(vault->store);
    fr_arena *arena = fr_arena_new();
    fr_strings unused = {0};
    const char *reference = NULL;
    json_t *entry = NULL;
    json_object_foreach (vault->entries, reference, entry) {
        bool used = refers_to(fr_catalog_find_dropped(vault->store, text_of(entry, "schema"),
                                                      text_of(entry, "table"), arena),
                              reference);
        FR_EACH (object, catalog->objects) used |= refers_to(*object, reference);
        if (!used) FR_PUSH(arena, unused, fr_arena_strdup(arena, reference));
    }
    FR_EACH (key, unused) json_object_del(vault->entries, *key);
    fr_code rc = unused.count > 0 ? save(vault, err) : FR_OK;
    fr_arena_free(arena);
    fr_catalog_release(catalog);
    return rc;
}

static void remember(fr_vault *vault, const fr_settings *variables, const char *named_in) {
    FR_EACH (variable, *variables) {
        if ((named_in && !strstr(named_in, variable->key)) ||
            fr_text_equal(fr_settings_get(&vault->variables, variable->key), variable->value))
            continue;
        fr_settings_set(vault->arena, &vault->variables,
                        fr_arena_strdup(vault->arena, variable->key),
                        fr_arena_strdup(vault->arena, variable->value));
    }
}

static fr_vault *new_vault(fr_store *store, const fr_settings *variables) {
    fr_vault *vault = FR_NEW(fr_vault);
    pthread_mutex_init(&vault->lock, NULL);
    vault->store = store;
    vault->arena = fr_arena_new();
    remember(vault, variables, NULL);
    return vault;
}

fr_vault *fr_vault_copy(fr_vault *original, fr_store *store) {
    pthread_mutex_lock(&original->lock);
    fr_vault *vault = new_vault(store, &original->variables);
    vault->entries = json_deep_copy(original->entries);
    pthread_mutex_unlock(&original->lock);
    return vault;
}

fr_code fr_vault_open(fr_store *store, const fr_settings *variables, fr_vault **out,
                      fr_error *err) {
    fr_vault *vault = new_vault(store, variables);
    const char *directory = fr_store_directory(store);
    if (directory) vault->path = fr_arena_printf(vault->arena, "%s/" FR_SECRETS_FILE, directory);
    bool exists = vault->path && access(vault->path, F_OK) == 0;
    vault->entries = exists ? json_load_file(vault->path, 0, NULL) : json_object();
    fr_code rc = json_is_object(vault->entries)
                     ? forget_unused(vault, err)
                     : fr_fail(err, FR_E_IO,
                               "Check its owner. If it is damaged, remove it and run the scripts "
                               "that give the secrets again.",
                               "cannot read %s", vault->path);
    if (rc != FR_OK) fr_vault_close(vault);
    *out = rc == FR_OK ? vault : NULL;
    return rc;
}

void fr_vault_close(fr_vault *vault) {
    if (!vault) return;
    json_decref(vault->entries);
    fr_arena_free(vault->arena);
    pthread_mutex_destroy(&vault->lock);
    free(vault);
}

static fr_code keep_text(fr_vault *vault, const fr_object *table, const char *text,
                         bool is_template, fr_arena *arena, const char **stored, fr_error *err) {
    const json_t *old = *stored ? json_object_get(vault->entries, *stored) : NULL;
    if (old && fr_text_equal(text_of(old, "text"), text) &&
        json_is_true(json_object_get(old, "template")) == is_template)
        return FR_OK;
    *stored = fr_arena_printf(arena, KEPT_PREFIX "%lld}", (long long)fr_store_new_id(vault->store));
    json_object_set_new(vault->entries, *stored,
                        json_pack("{s:s, s:b, s:s, s:s}", "text", text, "template", is_template,
                                  "schema", table->schema, "table", table->name));
    fr_code rc = save(vault, err);
    if (rc == FR_OK) FR_CRASH_POINT("secret.saved");
    if (rc != FR_OK) json_object_del(vault->entries, *stored);
    return rc;
}

fr_code fr_vault_keep(fr_vault *vault, const fr_object *table, const fr_secret *secret,
                      fr_arena *arena, const char **stored, fr_error *err) {
    fr_code rc = FR_OK;
    pthread_mutex_lock(&vault->lock);
    if (secret->variables) remember(vault, secret->variables, secret->text);
    if (secret->variables && fr_is_bare_reference(secret->text))
        *stored = secret->text;
    else
        rc = keep_text(vault, table, secret->text, secret->variables != NULL, arena, stored, err);
    pthread_mutex_unlock(&vault->lock);
    return rc;
}

static fr_code fill(const fr_vault *vault, const char *text, fr_sql *out, fr_error *err) {
    while (*text) {
        if (!fr_text_starts(text, "${")) {
            bool escape = fr_text_starts(text, "$${");
            FR_SQL(out, "%V", escape ? "${" : (char[]){*text, '\0'});
            text += escape ? 3 : 1;
            continue;
        }
        fr_reference reference;
        const char *value = NULL;
        FR_TRY(fr_reference_read(text, out->arena, &reference, err));
        FR_TRY(fr_variable_look_up(reference.key, &vault->variables, out->arena, &value, err));
        FR_TRY(fr_reference_settle(&reference, &value, err));
        FR_SQL(out, "%V", value);
        text += reference.size;
    }
    return FR_OK;
}

fr_code fr_vault_reveal(fr_vault *vault, const char *stored, fr_arena *arena, const char **value,
                        fr_error *err) {
    fr_sql text = fr_sql_start(arena);
    fr_code rc = FR_OK;
    pthread_mutex_lock(&vault->lock);
    const json_t *entry = json_object_get(vault->entries, stored);
    if (!fr_text_starts(stored, KEPT_PREFIX))
        rc = fill(vault, stored, &text, err);
    else if (!entry)
        rc = fr_fail(err, FR_E_NOT_FOUND,
                     "Run the table's script again, or give the option with ALTER TABLE … SET.",
                     "its value is not in " FR_SECRETS_FILE);
    else if (json_is_true(json_object_get(entry, "template")))
        rc = fill(vault, text_of(entry, "text"), &text, err);
    else
        FR_SQL(&text, "%V", text_of(entry, "text"));
    pthread_mutex_unlock(&vault->lock);
    *value = fr_sql_str(&text);
    return rc;
}

const char *fr_secret_shown(const char *stored) {
    return fr_is_bare_reference(stored) && !fr_text_starts(stored, KEPT_PREFIX) ? stored
                                                                                : FR_HIDDEN_SECRET;
}
