#include "server/routes.h"

#include "server/json.h"

typedef enum { SHOW, OPEN, DELETE } action;

/* The one table that has the channel. */
static fr_code find_owner(const fr_request *request, const fr_catalog *catalog,
                          const fr_object **out, fr_error *err) {
    fr_store *store = fr_agent_store(fr_request_agent(request));
    FR_EACH (each, catalog->objects) {
        fr_channel channel;
        if (!(*each)->table || !fr_channel_read(store, *each, request->path_name, &channel))
            continue;
        if (*out)
            return fr_fail(err, FR_E_CONFLICT, "Add ?table=NAME.",
                           "tables %s and %s each have a channel \"%s\"", (*out)->name,
                           (*each)->name, request->path_name);
        *out = *each;
    }
    return FR_OK;
}

static fr_code act(fr_request *request, action asked, const fr_catalog *catalog, fr_error *err) {
    const char *name = request->path_name;
    const char *table_name = fr_request_parameter(request, "table");
    const fr_object *table = NULL;
    FR_TRY(fr_channel_check_name(name, err));
    if (table_name)
        FR_TRY(fr_intake_find_table(catalog, table_name, request->arena, &table, err));
    else if (asked == OPEN)
        return fr_fail(err, FR_E_INVALID, "Add ?table=NAME.", "a channel is opened on a table");
    else
        FR_TRY(find_owner(request, catalog, &table, err));

    fr_channel channel;
    if (asked == OPEN)
        FR_TRY(fr_intake_open_channel(fr_request_intake(request), table, name, &channel, err));
    else if (!table ||
             !fr_channel_read(fr_agent_store(fr_request_agent(request)), table, name, &channel))
        return fr_fail(err, FR_E_NOT_FOUND,
                       "Nothing has been stored through it, so any sequence may come first.",
                       "there is no channel \"%s\"", name);
    if (asked == DELETE)
        FR_TRY(fr_intake_delete_channel(fr_request_intake(request), table, name, err));

    json_t *sequence =
        channel.sequence == FR_NO_SEQUENCE ? json_null() : json_integer(channel.sequence);
    fr_json_write(&request->reply,
                  json_pack("{s:s, s:o, s:o, s:I}", "channel", name, "table",
                            fr_json_of_text(fr_object_label(request->arena, table)), "sequence",
                            sequence, "epoch", (json_int_t)channel.epoch));
    fr_buffer_char(&request->reply, '\n');
    return FR_OK;
}

static fr_code with_catalog(fr_request *request, action asked, fr_error *err) {
    const fr_catalog *catalog = fr_catalog_acquire(fr_agent_store(fr_request_agent(request)));
    fr_code rc = act(request, asked, catalog, err);
    fr_catalog_release(catalog);
    return rc;
}

fr_code fr_route_channel(fr_request *request, fr_error *err) {
    return with_catalog(request, SHOW, err);
}

fr_code fr_route_open_channel(fr_request *request, fr_error *err) {
    return with_catalog(request, OPEN, err);
}

fr_code fr_route_delete_channel(fr_request *request, fr_error *err) {
    return with_catalog(request, DELETE, err);
}
