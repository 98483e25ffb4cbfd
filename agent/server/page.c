#include "server/routes.h"

/* It is open to all, so it holds nothing of the user's. */
static const char page[] =
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<title>freshet</title>\n<style>\n"
    ":root { color-scheme: light dark }\n"
    "body { font: 16px/1.5 system-ui, sans-serif; max-width: 48rem; margin: 3rem auto;"
    " padding: 0 1rem }\n"
    "h1 small { font-size: 1rem; font-weight: normal; opacity: .7 }\n"
    "table { border-collapse: collapse; width: 100% }\n"
    "th, td { text-align: left; padding: .4rem 1rem .4rem 0; border-bottom: 1px solid #8884 }\n"
    "pre { background: #8882; padding: 1rem; overflow-x: auto; border-radius: 4px }\n"
    "</style>\n"
    "<h1>freshet <small>" FRESHET_VERSION "</small></h1>\n"
    "<p>This agent takes in events, and keeps SQL tables over them fresh.\n"
    "<h2>Routes</h2>\n<table>\n<tr><th>Route<th>Gives\n"
    "<tr><td><code>GET <a href=v1/status>/v1/status</a></code>"
    "<td>each table's state, lag and errors\n"
    "<tr><td><code>GET <a href=metrics>/metrics</a></code><td>metrics for Prometheus\n"
    "<tr><td><code>GET <a href=healthz>/healthz</a></code><td>200 while the agent is alive\n"
    "<tr><td><code>GET <a href=readyz>/readyz</a></code>"
    "<td>200 once it has recovered and applied its scripts\n"
    "<tr><td><code>POST /v1/sql</code><td>the result of the SQL in the body, as JSON\n"
    "<tr><td><code>POST /v1/tables/{name}/rows</code><td>stores JSON, CSV or Avro rows\n"
    "<tr><td><code>GET /v1/tables/{name}/changes</code><td>a stream of the table's changes\n"
    "<tr><td><code>GET /v1/channels/{name}</code><td>the last sequence that a writer stored\n"
    "</table>\n"
    "<h2>From a terminal</h2>\n"
    "<p>Where <var>URL</var> is this page's address:\n"
    "<pre>freshet status --watch --url <var>URL</var>\n"
    "freshet sql --url <var>URL</var>\n"
    "curl <var>URL</var>/v1/sql -d 'SHOW DYNAMIC TABLES'</pre>\n"
    "<p>An agent that was started with <code>--token</code> asks for it on every route but this"
    " page and the two health checks.\n</html>\n";

fr_code fr_route_page(fr_request *request, fr_error *err) {
    (void)err;
    request->content_type = "text/html; charset=utf-8";
    fr_buffer_text(&request->reply, page);
    return FR_OK;
}
