/* Catalog objects: copying them, and their stored form as JSON. */
#include "core/text.h"
#include "store/engine.h"
#include "store/job.h"

#include <string.h>

/* One description of each struct's members serves copying, writing and reading. */
typedef struct member {
    const char *key;
    enum { TEXT, INTEGER, FLAG, CHOICE, TABLE, NESTED, LIST } kind;
    size_t offset;
    const struct member *parts; /* NESTED: its members; LIST: its element's */
    size_t element_size;
    const char *const *choices;
} member;

typedef FR_LIST(char) any_list;

static const char *const kinds[] = {"schema", "table", "dynamic table", "view", "macro",
                                    "task",   "job",   "connection",    0};
static const char *const timings[] = {"manual", "lag", "downstream", "interval", "cron", 0};
static const char *const modes[] = {"auto", "incremental", "full", 0};

#define MEMBER(type, name, ...)                                                                    \
    { #name, __VA_ARGS__, .offset = offsetof(type, name) }
#define LIST_OF(type, name, element, members)                                                      \
    MEMBER(type, name, LIST, .parts = (members), .element_size = sizeof(element))

/* A member with an empty key stands for a list's whole element. */
static const member text_members[] = {{"", TEXT}, {0}};
static const member table_members[] = {{"", TABLE}, {0}};
static const member name_members[] = {
    MEMBER(fr_name, schema, TEXT), MEMBER(fr_name, name, TEXT), {0}};
static const member setting_members[] = {
    MEMBER(fr_setting, key, TEXT), MEMBER(fr_setting, value, TEXT), {0}};
static const member column_members[] = {
    MEMBER(fr_column, name, TEXT),
    MEMBER(fr_column, type, TEXT),
    MEMBER(fr_column, declared_type, TEXT),
    MEMBER(fr_column, comment, TEXT),
    MEMBER(fr_column, default_sql, TEXT),
    MEMBER(fr_column, computed_sql, TEXT),
    MEMBER(fr_column, metadata_key, TEXT),
    MEMBER(fr_column, is_virtual, FLAG),
    MEMBER(fr_column, not_null, FLAG),
    MEMBER(fr_column, inferred, FLAG),
    {0},
};
static const member schedule_members[] = {
    MEMBER(fr_schedule, kind, CHOICE, .choices = timings),
    MEMBER(fr_schedule, period, INTEGER),
    MEMBER(fr_schedule, start_at, INTEGER),
    MEMBER(fr_schedule, cron, TEXT),
    MEMBER(fr_schedule, pool, TEXT),
    MEMBER(fr_schedule, mode, CHOICE, .choices = modes),
    MEMBER(fr_schedule, initialize_on_schedule, FLAG),
    {0},
};
static const member object_members[] = {
    MEMBER(fr_object, id, INTEGER),
    MEMBER(fr_object, revision, INTEGER),
    MEMBER(fr_object, kind, CHOICE, .choices = kinds),
    MEMBER(fr_object, schema, TEXT),
    MEMBER(fr_object, name, TEXT),
    MEMBER(fr_object, comment, TEXT),
    MEMBER(fr_object, created_at, INTEGER),
    MEMBER(fr_object, suspended, FLAG),
    MEMBER(fr_object, sql, TEXT),
    MEMBER(fr_object, body, TEXT),
    MEMBER(fr_object, frozen_where, TEXT),
    MEMBER(fr_object, dialect, TEXT),
    MEMBER(fr_object, time_zone, TEXT),
    MEMBER(fr_object, search_schema, TEXT),
    MEMBER(fr_object, engine_sql, TEXT),
    LIST_OF(fr_object, reads, fr_name, name_members),
    LIST_OF(fr_object, columns, fr_column, column_members),
    LIST_OF(fr_object, primary_key, const char *, text_members),
    LIST_OF(fr_object, options, fr_setting, setting_members),
    LIST_OF(fr_object, properties, fr_setting, setting_members),
    MEMBER(fr_object, schedule, NESTED, .parts = schedule_members),
    MEMBER(fr_object, table, TABLE),
    MEMBER(fr_object, delivered, TABLE),
    LIST_OF(fr_object, steps, fr_table *, table_members),
    {0},
};

/* Members are read and written with memcpy, since one list type stands in for all. */
#define READ(type, from) (*(type *)memcpy(&(type){0}, from, sizeof(type)))
#define WRITE(type, to, value) memcpy(to, &(type){value}, sizeof(type))

/* Replaces all that `base` borrows with copies in `arena`. */
static void own(fr_arena *arena, const member *members, char *base) {
    for (const member *m = members; m->key; m++) {
        char *field = base + m->offset;
        if (m->kind == TEXT) WRITE(char *, field, fr_arena_strdup(arena, READ(char *, field)));
        if (m->kind == NESTED) own(arena, m->parts, field);
        if (m->kind != LIST) continue;
        any_list list = READ(any_list, field);
        list.items =
            list.count ? fr_arena_copy(arena, list.items, list.count * m->element_size) : NULL;
        list.capacity = list.count;
        for (size_t i = 0; i < list.count; i++)
            own(arena, m->parts, list.items + i * m->element_size);
        memcpy(field, &list, sizeof list);
    }
}

fr_object *fr_object_copy(fr_arena *arena, const fr_object *object) {
    fr_object *copy = fr_arena_copy(arena, object, sizeof *object);
    own(arena, object_members, (char *)copy);
    return copy;
}

static json_t *write_struct(const member *members, const char *base);

static json_t *write_member(const member *m, const char *field) {
    switch (m->kind) {
    case TEXT: return READ(char *, field) ? json_string_nocheck(READ(char *, field)) : NULL;
    case INTEGER: return json_integer(READ(int64_t, field));
    case FLAG: return json_boolean(READ(bool, field));
    case CHOICE: return json_string(m->choices[READ(int, field)]);
    case TABLE: return READ(fr_table *, field) ? json_integer(READ(fr_table *, field)->id) : NULL;
    case NESTED: return write_struct(m->parts, field);
    case LIST: break;
    }
    json_t *array = json_array();
    any_list list = READ(any_list, field);
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(array, write_struct(m->parts, list.items + i * m->element_size));
    return array;
}

static json_t *write_struct(const member *members, const char *base) {
    if (!*members->key) return write_member(members, base);
    json_t *json = json_object();
    for (const member *m = members; m->key; m++) {
        json_t *value = write_member(m, base + m->offset);
        if (value) json_object_set_new(json, m->key, value);
    }
    return json;
}

char *fr_object_to_json(const fr_object *object) {
    json_t *json = write_struct(object_members, (const char *)object);
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text;
}

typedef struct reader {
    fr_store *store;
    fr_arena *arena;
    bool damaged;
} reader;

static void read_struct(reader *in, const member *members, const json_t *json, char *base);

static int read_choice(reader *in, const member *m, const json_t *json) {
    for (int i = 0; m->choices[i]; i++)
        if (fr_text_equal(m->choices[i], json_string_value(json))) return i;
    in->damaged = true;
    return 0;
}

static void read_member(reader *in, const member *m, const json_t *json, char *field) {
    switch (m->kind) {
    case TEXT: WRITE(char *, field, fr_arena_strdup(in->arena, json_string_value(json))); return;
    case INTEGER: WRITE(int64_t, field, json_integer_value(json)); return;
    case FLAG: WRITE(bool, field, json_is_true(json)); return;
    case CHOICE: WRITE(int, field, read_choice(in, m, json)); return;
    case TABLE:
        WRITE(fr_table *, field, fr_store_table(in->store, json_integer_value(json)));
        in->damaged = in->damaged || !READ(fr_table *, field);
        return;
    case NESTED: read_struct(in, m->parts, json, field); return;
    case LIST: break;
    }
    size_t count = json_array_size(json);
    any_list list = {fr_arena_alloc(in->arena, count, m->element_size), count, count};
    for (size_t i = 0; i < count; i++)
        read_struct(in, m->parts, json_array_get(json, i), list.items + i * m->element_size);
    memcpy(field, &list, sizeof list);
}

static void read_struct(reader *in, const member *members, const json_t *json, char *base) {
    for (const member *m = members; m->key; m++) {
        const json_t *value = *m->key ? json_object_get(json, m->key) : json;
        if (value) read_member(in, m, value, base + m->offset);
    }
}

fr_object *fr_object_from_json(fr_store *store, const char *text, fr_arena *arena) {
    json_t *json = json_loads(text, 0, NULL);
    reader in = {store, arena, .damaged = !json};
    fr_object *object = FR_ARENA_NEW(arena, fr_object);
    read_struct(&in, object_members, json, (char *)object);
    json_decref(json);
    return in.damaged ? NULL : object;
}

const char *fr_object_kind_name(fr_object_kind kind) {
    return kinds[kind];
}

const char *fr_object_label(fr_arena *arena, const fr_object *object) {
    if (object->kind == FR_OBJECT_SCHEMA || fr_name_equal(object->schema, FR_DEFAULT_SCHEMA))
        return fr_arena_strdup(arena, object->name);
    return fr_arena_printf(arena, "%s.%s", object->schema, object->name);
}

const fr_column *fr_object_column(const fr_object *object, const char *name) {
    FR_EACH (column, object->columns)
        if (fr_name_equal(column->name, name)) return column;
    return NULL;
}

bool fr_object_is_refreshed(const fr_object *object) {
    return object->kind == FR_OBJECT_DYNAMIC_TABLE ||
           (object->kind == FR_OBJECT_JOB && object->body);
}

bool fr_object_is_raw(const fr_object *object) {
    const char *role = fr_connector_role(object);
    return role && !fr_name_equal(role, "sink") && !fr_name_equal(role, "lookup");
}

fr_micros fr_object_duration(const fr_object *object, const char *option, fr_micros fallback) {
    const char *text = fr_settings_get(&object->options, option);
    fr_micros duration = 0;
    return text && fr_parse_duration(text, &duration) ? duration : fallback;
}

fr_micros fr_object_time_travel(const fr_object *object) {
    return object->kind == FR_OBJECT_JOB ? 0 : fr_object_duration(object, "time-travel", FR_HOUR);
}

const char *fr_settings_get(const fr_settings *settings, const char *key) {
    FR_EACH (setting, *settings)
        if (strcmp(setting->key, key) == 0) return setting->value;
    return NULL;
}

void fr_settings_set(fr_arena *arena, fr_settings *settings, const char *key, const char *value) {
    fr_setting given = {fr_arena_strdup(arena, key), fr_arena_strdup(arena, value)};
    fr_settings changed = {0};
    FR_EACH (setting, *settings) {
        if (strcmp(setting->key, key) != 0)
            FR_PUSH(arena, changed, *setting);
        else if (value)
            FR_PUSH(arena, changed, given);
    }
    if (value && !fr_settings_get(settings, key)) FR_PUSH(arena, changed, given);
    *settings = changed;
}
