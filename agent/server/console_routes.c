/* Serves the files of console/, which CMake builds into the program. They are open to all, so they
 * hold nothing of the user's: the page gets that from /v1, with the user's token. */
#include "server/routes.h"

#include "console_files.h"
#include "core/text.h"

#include <string.h>

/* With Trusted Types and no policy for them, the browser refuses to parse any string as markup. */
static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static const char *type_of(const char *name) {
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < FR_COUNT(types); i++)
        if (fr_text_equal(strrchr(name, '.'), types[i][0])) return types[i][1];
    return "application/octet-stream";
}

static fr_code serve(fr_request *request, const char *name, fr_error *err) {
    for (size_t i = 0; i < FR_COUNT(console_files); i++) {
        if (!fr_text_equal(console_files[i].name, name)) continue;
        request->content_type = type_of(name);
        request->content_policy = policy;
        fr_buffer_text(&request->reply, console_files[i].text);
        return FR_OK;
    }
    return fr_fail(err, FR_E_NOT_FOUND, "The console is at /.", "the console has no file %.200s",
                   name);
}

fr_code fr_route_console(fr_request *request, fr_error *err) {
    return serve(request, "index.html", err);
}

fr_code fr_route_console_file(fr_request *request, fr_error *err) {
    return serve(request, request->path_name, err);
}
