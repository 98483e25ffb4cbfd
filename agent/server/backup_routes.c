/* What `freshet backup` asks of a running agent. The caller writes the files, wherever it is. */
#include "server/routes.h"

#include "core/text.h"
#include "server/json.h"
#include "store/image.h"

static fr_store *store_of(const fr_request *request) {
    return fr_agent_store(fr_request_agent(request));
}

static fr_code read_number(const char *text, const char *what, int64_t *out, fr_error *err) {
    if (text && fr_parse_int(text, out) && *out >= 0) return FR_OK;
    return fr_fail(err, FR_E_INVALID, NULL, "%s must be a whole number from 0 up", what);
}

static void cancel(void *cancelled) {
    *(atomic_bool *)cancelled = true;
}

fr_code fr_route_begin_backup(fr_request *request, fr_error *err) {
    atomic_bool cancelled = false;
    fr_image image;
    fr_request_on_abort(request, cancel, &cancelled);
    fr_code rc = fr_image_take(store_of(request), &cancelled, &image, err);
    fr_request_on_abort(request, NULL, NULL);
    FR_TRY(rc);
    if (cancelled) fr_image_release(store_of(request), image.taken_at);
    fr_json_write(&request->reply,
                  json_pack("{s:I, s:I, s:i}", "id", (json_int_t)image.taken_at, "size",
                            (json_int_t)image.size, "format", image.format));
    return FR_OK;
}

fr_code fr_route_read_backup(fr_request *request, fr_error *err) {
    int64_t id = 0, offset = 0;
    FR_TRY(read_number(request->path_name, "a backup's id", &id, err));
    FR_TRY(read_number(fr_request_parameter(request, "offset"), "offset", &offset, err));
    request->content_type = "application/octet-stream";
    return fr_image_read(store_of(request), id, offset, &request->reply, err);
}

fr_code fr_route_end_backup(fr_request *request, fr_error *err) {
    int64_t id = 0;
    FR_TRY(read_number(request->path_name, "a backup's id", &id, err));
    fr_image_release(store_of(request), id);
    if (fr_text_equal(fr_request_parameter(request, "saved"), "true"))
        FR_TRY(fr_store_note_backup(store_of(request), FR_MIN(id, fr_now()), err));
    fr_json_write(&request->reply, json_object());
    return FR_OK;
}
