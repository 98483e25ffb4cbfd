/* Prepared statements and portals. */
#include "core/text.h"
#include "server/pg/batch.h"

enum { MOST_NAMES = 10000, TEXT_OID = 25, TEXT_ARRAY_OID = 1009 };

struct fr_pg_prepared {
    fr_pg_prepared *next;
    fr_arena *arena;
    int holds; /* by its name, and by portals */
    const char *name;
    fr_pg_statement statement;
    fr_pg_types told; /* the result's, once the client has had them */
};

struct fr_pg_portal {
    fr_pg_portal *next;
    fr_arena *arena;
    const char *name;
    fr_pg_prepared *prepared;
    fr_parameters parameters;
    fr_pg_numbers formats;
    bool has_run, is_described;
    fr_reply reply;
    size_t sent;
};

/* One message being answered. */
typedef struct step {
    fr_pg_client *client;
    const fr_pg_message *message;
    fr_failure failure;
    const char *sql, *state; /* for the failure */
    bool has_told;           /* of its failure */
} step;

static void release(fr_pg_prepared *prepared) {
    if (--prepared->holds == 0) fr_arena_free(prepared->arena);
}

static void forget(fr_pg_prepared **link) {
    fr_pg_prepared *prepared = *link;
    if (!prepared) return;
    *link = prepared->next;
    release(prepared);
}

static void close_portal(fr_pg_portal **link) {
    fr_pg_portal *portal = *link;
    if (!portal) return;
    *link = portal->next;
    release(portal->prepared);
    fr_arena_free(portal->arena);
}

/* Each gives the link to it, or to the end of the list. `passed` counts those before. */
static fr_pg_prepared **find_prepared(fr_pg_client *client, const char *name, size_t *passed) {
    fr_pg_prepared **link = &client->prepared;
    for (*passed = 0; *link && !fr_text_equal((*link)->name, name); ++*passed)
        link = &(*link)->next;
    return link;
}

static fr_pg_portal **find_portal(fr_pg_client *client, const char *name, size_t *passed) {
    fr_pg_portal **link = &client->portals;
    for (*passed = 0; *link && !fr_text_equal((*link)->name, name); ++*passed)
        link = &(*link)->next;
    return link;
}

void fr_pg_forget(fr_pg_client *client, const char *name) {
    if (*name) forget(find_prepared(client, name, &(size_t){0}));
    while (!*name && client->prepared) forget(&client->prepared);
}

void fr_pg_close_portals(fr_pg_client *client) {
    while (client->portals) close_portal(&client->portals);
}

static fr_code fail(step *s, const char *state, const char *what, const char *name,
                    const char *problem) {
    s->state = state;
    return fr_fail(&s->failure.error, FR_E_INVALID, NULL, "%s \"%.100s\" %s", what, name, problem);
}

static fr_code settle(step *s) {
    s->has_told = !fr_pg_batch_settle(s->client, false);
    return s->has_told ? FR_E_DATA : FR_OK;
}

static fr_code parse(step *s) {
    const fr_pg_message *message = s->message;
    size_t others = 0;
    if (*message->name)
        FR_TRY(settle(s)); /* a client takes it for unmade if a row before it fails */
    fr_pg_prepared **link = find_prepared(s->client, message->name, &others);
    if (*link && *message->name)
        return fail(s, "42P05", "prepared statement", message->name, "already exists");
    if (others >= MOST_NAMES)
        return fail(s, "54000", "prepared statement", message->name, "is one too many");
    forget(link);
    fr_arena *arena = fr_arena_new();
    fr_pg_prepared *prepared = FR_ARENA_NEW(arena, fr_pg_prepared);
    *prepared =
        (fr_pg_prepared){s->client->prepared, arena, 1, fr_arena_strdup(arena, message->name)};
    s->client->prepared = prepared;
    fr_code rc = fr_pg_statement_read(message->text, &message->oids, arena, &prepared->statement,
                                      &s->failure.error);
    if (rc == FR_OK)
        fr_pg_add_empty_message(&s->client->link.out, '1');
    else
        forget(&s->client->prepared);
    return rc;
}

static fr_code bind_values(step *s, const fr_pg_prepared *prepared, const fr_pg_message *bind,
                           fr_arena *arena, fr_parameters *out) {
    bool has_dialect = fr_session_get_config(s->client->session).dialect != NULL;
    return fr_pg_statement_bind(&prepared->statement, bind, has_dialect, arena, out,
                                &s->failure.error);
}

static fr_code bind(step *s) {
    const fr_pg_message *message = s->message;
    size_t others = 0;
    fr_pg_prepared *prepared = *find_prepared(s->client, message->text, &others);
    if (!prepared) return fail(s, "26000", "prepared statement", message->text, "does not exist");
    fr_pg_portal **link = find_portal(s->client, message->name, &others);
    if (*link && *message->name) return fail(s, "42P03", "portal", message->name, "already exists");
    if (others >= MOST_NAMES) return fail(s, "54000", "portal", message->name, "is one too many");
    close_portal(link);
    fr_arena *arena = fr_arena_new();
    fr_pg_portal *portal = FR_ARENA_NEW(arena, fr_pg_portal);
    *portal =
        (fr_pg_portal){s->client->portals, arena, fr_arena_strdup(arena, message->name), prepared};
    s->client->portals = portal;
    prepared->holds++;
    FR_EACH (format, message->result_formats) FR_PUSH(arena, portal->formats, *format);
    fr_code rc = bind_values(s, prepared, message, arena, &portal->parameters);
    if (rc == FR_OK)
        fr_pg_add_empty_message(&s->client->link.out, '2');
    else
        close_portal(&s->client->portals);
    return rc;
}

static const fr_result *result_of(const fr_reply *reply) {
    static const fr_result none = {.command = ""};
    return reply->results.count > 0 ? reply->results.items : &none;
}

static fr_code run(step *s, fr_pg_portal *portal) {
    if (portal->has_run) return FR_OK;
    s->sql = portal->prepared->statement.sql;
    fr_code rc = fr_pg_run(s->client, s->sql, &portal->parameters, portal->arena, &portal->reply);
    portal->has_run = rc == FR_OK;
    s->failure = portal->reply.failure;
    if (rc == FR_OK) fr_pg_send_notices(s->client, &result_of(&portal->reply)->notices);
    return rc;
}

static fr_code describe_statement(step *s) {
    fr_pg_client *client = s->client;
    fr_buffer *out = &client->link.out;
    fr_pg_prepared *prepared = *find_prepared(client, s->message->name, &(size_t){0});
    if (!prepared)
        return fail(s, "26000", "prepared statement", s->message->name, "does not exist");
    const fr_pg_statement *statement = &prepared->statement;
    fr_reply reply = {0};
    fr_parameters nulls;
    if (statement->returns_rows) {
        FR_TRY(settle(s));
        FR_TRY(bind_values(s, prepared, NULL, client->arena, &nulls));
        s->sql = statement->sql;
        if (fr_session_describe(client->session, &(fr_script){.text = s->sql}, &nulls,
                                client->arena, &reply) != FR_OK)
            return (s->failure = reply.failure).error.code;
    }
    size_t place = fr_pg_begin_message(out, 't');
    fr_pg_add_int(out, (int64_t)statement->slots.count, 2);
    FR_EACH (slot, statement->slots)
        fr_pg_add_int(out, slot->oid ? slot->oid : slot->is_list ? TEXT_ARRAY_OID : TEXT_OID, 4);
    fr_pg_end_message(out, place);
    const fr_fields *fields = &result_of(&reply)->rows.fields;
    prepared->told = fr_pg_types_of(fields, prepared->arena);
    fr_pg_send_fields(client, fields, &(fr_pg_numbers){0});
    return FR_OK;
}

static fr_code need_portal(step *s, fr_pg_portal **out) {
    *out = *find_portal(s->client, s->message->name, &(size_t){0});
    return *out ? FR_OK : fail(s, "34000", "portal", s->message->name, "does not exist");
}

/* A query changes nothing, so it is run at once to learn its columns. */
static fr_code describe_portal(step *s) {
    fr_pg_portal *portal = NULL;
    fr_fields fields = {0};
    FR_TRY(need_portal(s, &portal));
    if (portal->prepared->statement.returns_rows) {
        FR_TRY(settle(s));
        FR_TRY(run(s, portal));
        fields = result_of(&portal->reply)->rows.fields;
    }
    portal->is_described = true;
    if (portal->prepared->told.count == 0)
        portal->prepared->told = fr_pg_types_of(&fields, portal->prepared->arena);
    fr_pg_send_fields(s->client, &fields, &portal->formats);
    return FR_OK;
}

/* A client that did not ask again reads the rows as the types that it was told before. */
static fr_code keep_told_types(step *s, const fr_pg_portal *portal, fr_pg_types *types) {
    const fr_pg_types *told = &portal->prepared->told;
    if (portal->is_described || told->count == 0) return FR_OK;
    bool fits = told->count == types->count;
    for (size_t i = 0; fits && i < told->count; i++) {
        if (fr_pg_oid(told->items[i]) == TEXT_OID) types->items[i] = told->items[i];
        fits = fr_pg_oid(told->items[i]) == fr_pg_oid(types->items[i]);
    }
    if (fits) return FR_OK;
    return fr_fail(&s->failure.error, FR_E_UNSUPPORTED,
                   "Prepare it again; if a parameter decides the type, cast that parameter.",
                   "cached plan must not change result type");
}

static fr_code execute(step *s) {
    fr_pg_client *client = s->client;
    fr_pg_portal *portal = NULL;
    size_t most_rows = s->message->most_rows > 0 ? (size_t)s->message->most_rows : SIZE_MAX;
    FR_TRY(need_portal(s, &portal));
    const fr_pg_statement *statement = &portal->prepared->statement;
    if (portal->has_run && !statement->returns_rows)
        return fail(s, "55000", "portal", portal->name, "has already run");
    if (fr_pg_batch_takes(client, statement)) {
        portal->has_run = true;
        s->has_told = !fr_pg_batch_add(client, statement, &portal->parameters);
        return s->has_told ? FR_E_DATA : FR_OK;
    }
    FR_TRY(settle(s));
    /* A client sends Sync or Flush before it waits, so something is sure to come. */
    if (!statement->returns_rows && fr_pg_link_peek(&client->link) != 'S')
        fr_session_begin_batch(client->session);
    FR_TRY(run(s, portal));
    if (portal->reply.results.count == 0) {
        fr_pg_add_empty_message(&client->link.out, 'I');
        return FR_OK;
    }
    const fr_result *result = portal->reply.results.items;
    size_t from = portal->sent;
    if (statement->returns_rows && !result->copy) {
        fr_pg_types types = fr_pg_types_of(&result->rows.fields, client->arena);
        FR_TRY(keep_told_types(s, portal, &types));
        portal->sent += FR_MIN(most_rows, result->rows.count - from);
        FR_TRY(fr_pg_send_rows(client, &result->rows, &types, from, portal->sent, &portal->formats,
                               &s->failure.error));
        if (portal->sent < result->rows.count) {
            fr_pg_add_empty_message(&client->link.out, 's');
            return FR_OK;
        }
    }
    return fr_pg_complete(client, result, portal->sent - from, &s->failure.error);
}

static fr_code close_named(step *s) {
    if (s->message->target == 'S')
        forget(find_prepared(s->client, s->message->name, &(size_t){0}));
    else
        close_portal(find_portal(s->client, s->message->name, &(size_t){0}));
    fr_pg_add_empty_message(&s->client->link.out, '3');
    return FR_OK;
}

static fr_code answer(step *s) {
    switch (s->message->type) {
    case 'P': return parse(s);
    case 'B': return bind(s);
    case 'D': return s->message->target == 'S' ? describe_statement(s) : describe_portal(s);
    case 'E': return execute(s);
    default: return close_named(s);
    }
}

bool fr_pg_step(fr_pg_client *client, const fr_pg_message *message) {
    step s = {client, message};
    if (answer(&s) == FR_OK) return true;
    /* If a row that was waiting fails, that is the first error, and the only one. */
    if (!s.has_told && settle(&s) == FR_OK) fr_pg_send_error(client, &s.failure, s.sql, s.state);
    return false;
}
