#include "session/aftermath.h"

#include "connect/validation.h"
#include "core/text.h"
#include "session/table_definition.h"

static const char *option_of(const fr_object *table, const char *key) {
    return fr_settings_get(&table->options, key);
}

static bool agree_on(const fr_object *a, const fr_object *b, const char *key) {
    return fr_text_equal(option_of(a, key), option_of(b, key));
}

/* A webhook's url is a secret too, but it says where the others go. */
static bool is_credential(const fr_object *table, const char *key) {
    return fr_option_is_secret(&table->options, key) && !fr_text_equal(key, "url");
}

/* A new password for another user or server is not one for the copies. */
static bool differ_only_in_credentials(const fr_object *before, const fr_object *after) {
    FR_EACH (option, before->options)
        if (!option_of(after, option->key) ||
            (!is_credential(before, option->key) && !agree_on(before, after, option->key)))
            return false;
    return before->options.count == after->options.count;
}

/* NULL if the copy has none of the secrets that changed. */
static fr_object *renewed(const fr_run *run, const fr_object *copy, const fr_object *before,
                          const fr_object *after) {
    fr_object *changed = NULL;
    FR_EACH (option, after->options) {
        if (agree_on(before, after, option->key) || !agree_on(before, copy, option->key)) continue;
        if (!changed) changed = fr_object_copy(run->arena, copy);
        fr_settings_set(run->arena, &changed->options, option->key, option->value);
    }
    if (changed) changed->sql = fr_object_create_sql(run->arena, changed);
    return changed;
}

void fr_renew_copied_secrets(const fr_run *run, fr_catalog_change *change) {
    for (size_t i = 0; i < change->put.count; i++) { /* it grows, for copies of copies */
        const fr_object *after = change->put.items[i];
        const fr_object *before = fr_catalog_by_id(run->catalog, after->id);
        if (!before || !differ_only_in_credentials(before, after)) continue;
        const char *id = fr_run_number(run, after->id);
        FR_EACH (each, run->catalog->objects) {
            if (!fr_text_equal(fr_settings_get(&(*each)->properties, FR_PROPERTY_LIKE), id) ||
                fr_objects_have(&change->put, (*each)->id) ||
                fr_objects_have(&change->drop, (*each)->id))
                continue;
            const fr_object *copy = renewed(run, *each, before, after);
            if (copy) FR_PUSH(run->arena, change->put, copy);
        }
    }
}

static bool keeps_slot(const fr_object *table) {
    return table && option_of(table, "slot.name") &&
           !fr_name_equal(option_of(table, "scan.startup.mode"), "snapshot");
}

static bool names_slot_of(const fr_objects *tables, const fr_object *owner) {
    FR_EACH (table, *tables)
        if (keeps_slot(*table) && agree_on(*table, owner, "slot.name") &&
            agree_on(*table, owner, "database-name"))
            return true;
    return false;
}

void fr_notice_abandoned_slots(fr_run *run, const fr_catalog_change *change) {
    const fr_catalog *now = fr_catalog_acquire(run->agent->store);
    fr_objects told = {0};
    FR_EACH (each, run->catalog->objects) {
        const fr_object *table = *each;
        if (!keeps_slot(table) ||
            !(fr_objects_have(&change->drop, table->id) ||
              fr_objects_have(&change->put, table->id)) ||
            names_slot_of(&now->objects, table) || names_slot_of(&told, table))
            continue;
        FR_PUSH(run->arena, told, table);
        const char *slot = option_of(table, "slot.name");
        fr_run_notice(run,
                      "no table reads the replication slot %s now, and PostgreSQL keeps its log "
                      "until you run this there: SELECT pg_drop_replication_slot('%s');",
                      slot, slot);
    }
    fr_catalog_release(now);
}
