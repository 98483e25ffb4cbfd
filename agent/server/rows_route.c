/* Rows pushed over HTTP. */
#include "server/routes.h"

#include "connect/registry.h"
#include "core/options.h"
#include "core/text.h"
#include "server/json.h"

#include <stdatomic.h>
#include <string.h>

/* For the bodies and the decoded rows of all requests together. */
#define MEMORY_BUDGET ((size_t)512 << 20)

typedef struct upload {
    fr_parcel_spec spec;
    fr_claim claim;
    size_t charged;
} upload;

static atomic_size_t memory_in_use;

static fr_code charge(void *context, size_t bytes, fr_error *err) {
    upload *self = context;
    self->charged += bytes;
    if (atomic_fetch_add(&memory_in_use, bytes) + bytes <= MEMORY_BUDGET) return FR_OK;
    return fr_fail(err, FR_E_BUSY, "Wait, and send it again.",
                   "the agent has too many rows in hand to take more");
}

static void refund(void *context) {
    memory_in_use -= ((upload *)context)->charged;
}

static fr_code choose_format(fr_request *request, const fr_format **out, fr_error *err) {
    /* The first two are what curl and other clients send when they are told nothing. */
    static const char *const types[][2] = {
        {"", "json"},
        {"application/x-www-form-urlencoded", "json"},
        {"application/json", "json"},
        {"application/x-ndjson", "json"},
        {"application/ndjson", "json"},
        {"application/jsonl", "json"},
        {"application/jsonlines", "json"},
        {"application/x-jsonlines", "json"},
        {"text/csv", "csv"},
        {"application/csv", "csv"},
        {"text/tab-separated-values", "csv"},
        {"application/avro", "avro"},
        {"application/x-avro", "avro"},
        {"application/vnd.apache.avro", "avro"},
        {"avro/binary", "avro"},
    };
    const char *type = fr_request_media_type(request);
    for (size_t i = 0; i < FR_COUNT(types); i++)
        if (fr_text_equal(type, types[i][0])) return fr_registry_format(types[i][1], out, err);
    request->status = FR_HTTP_UNSUPPORTED_MEDIA_TYPE;
    return fr_fail(err, FR_E_UNSUPPORTED,
                   "Send application/x-ndjson, application/json, text/csv or application/avro.",
                   "rows cannot be read from the Content-Type %.100s", type);
}

/* The reader knows gzip by its first bytes. */
static fr_code check_compression(fr_request *request, fr_error *err) {
    const char *coding = fr_request_header(request, "Content-Encoding");
    if (!coding || fr_name_equal(coding, "gzip") || fr_name_equal(coding, "x-gzip") ||
        fr_name_equal(coding, "identity"))
        return FR_OK;
    request->status = FR_HTTP_UNSUPPORTED_MEDIA_TYPE;
    return fr_fail(err, FR_E_UNSUPPORTED, "Send it plain, or with gzip.",
                   "the Content-Encoding %.100s is not supported", coding);
}

static const char *find_charset(const fr_request *request) {
    const char *type = fr_request_header(request, "Content-Type");
    const char *name = type ? strcasestr(type, "charset=") : NULL;
    if (!name) return NULL;
    name += strlen("charset=");
    name += *name == '"';
    name = fr_arena_copy(request->arena, name, strcspn(name, "\"; "));
    return fr_name_equal(name, "utf-8") ? NULL : name;
}

/* A mistyped name must not pass: it could be the one that makes the write exactly once. */
static fr_code check_parameter(const char *name, const char *prefix, fr_error *err) {
    static const char *const known[] = {"channel",  "sequence",  "epoch",
                                        "previous", "operation", "on-error"};
    fr_nearest nearest = {.word = name};
    for (size_t i = 0; i < FR_COUNT(known); i++) {
        if (fr_text_equal(name, known[i])) return FR_OK;
        fr_nearest_offer(&nearest, known[i]);
    }
    fr_error_set(err, FR_E_INVALID, -1, NULL, "there is no parameter \"%.100s\"", name);
    if (nearest.best) return fr_error_hint(err, "Did you mean \"%s\"?", nearest.best);
    return fr_error_hint(err, "For this Content-Type, the format's options start with \"%s\".",
                         prefix);
}

static fr_code read_options(const fr_request *request, fr_parcel_spec *spec, fr_error *err) {
    fr_arena *arena = request->arena;
    const char *prefix = fr_arena_printf(arena, "%s.", spec->format->name);
    FR_LIST(fr_option_pair) given = {0};
    fr_strings names = fr_request_parameter_names(request);
    FR_EACH (name, names) {
        if (!fr_text_starts(*name, prefix)) {
            FR_TRY(check_parameter(*name, prefix, err));
            continue;
        }
        fr_option_pair pair = {*name + strlen(prefix), fr_request_parameter(request, *name)};
        const fr_option *option = fr_option_find(spec->format->options, pair.key);
        if (option && option->flags & FR_OPT_PATH)
            return fr_fail(err, FR_E_DENIED, NULL, "%s names a file, which a request may not",
                           *name);
        FR_PUSH(arena, given, pair);
    }
    void *config = fr_arena_alloc(arena, 1, spec->format->config_size);
    spec->config = config;
    return fr_options_parse(spec->format->options, prefix,
                            &(fr_option_pairs){given.items, given.count}, arena, config, NULL, err);
}

static fr_code read_manner(const fr_request *request, fr_parcel_spec *spec, fr_error *err) {
    const char *operation = fr_request_parameter(request, "operation");
    if (operation && fr_operation_parse((fr_bytes){operation, strlen(operation)}, &spec->operation,
                                        err) != FR_OK)
        return err->code = FR_E_INVALID;
    const char *on_error = fr_request_parameter(request, "on-error");
    spec->all_or_nothing = fr_text_equal(on_error, "fail");
    if (!on_error || spec->all_or_nothing || fr_text_equal(on_error, "reject")) return FR_OK;
    return fr_fail(err, FR_E_INVALID, NULL, "on-error must be reject or fail");
}

static fr_code read_claim(const fr_request *request, fr_claim *claim, fr_error *err) {
    *claim = (fr_claim){.channel = fr_request_parameter(request, "channel"),
                        .sequence = FR_NO_SEQUENCE,
                        .previous = FR_NO_SEQUENCE};
    const struct {
        const char *name;
        int64_t *value;
    } numbers[] = {
        {"sequence", &claim->sequence}, {"epoch", &claim->epoch}, {"previous", &claim->previous}};
    static const char hint[] = "Add ?channel=NAME&sequence=N, with N larger for each request.";
    for (size_t i = 0; i < FR_COUNT(numbers); i++) {
        const char *text = fr_request_parameter(request, numbers[i].name);
        if (!text) continue;
        if (!claim->channel)
            return fr_fail(err, FR_E_INVALID, hint, "%s needs a channel", numbers[i].name);
        if (!fr_parse_int(text, numbers[i].value) || *numbers[i].value < 0)
            return fr_fail(err, FR_E_INVALID, hint,
                           "%s must be a whole number from 0 up, not \"%.100s\"", numbers[i].name,
                           text);
    }
    if (!claim->channel) return FR_OK;
    if (claim->sequence == FR_NO_SEQUENCE)
        return fr_fail(err, FR_E_INVALID, hint, "a channel needs a sequence");
    return fr_channel_check_name(claim->channel, err);
}

fr_code fr_admit_rows(fr_request *request, fr_error *err) {
    FR_TRY(fr_require_ready(request, err));
    upload *self = request->state = FR_ARENA_NEW(request->arena, upload);
    request->release = refund;
    self->spec =
        (fr_parcel_spec){.encoding = find_charset(request), .charge = charge, .context = self};
    const fr_catalog *catalog = fr_catalog_acquire(fr_agent_store(fr_request_agent(request)));
    const fr_object *table = NULL;
    fr_code rc = fr_intake_find_table(catalog, request->path_name, request->arena, &table, err);
    fr_catalog_release(catalog);
    if (rc != FR_OK) return rc;
    FR_TRY(check_compression(request, err));
    FR_TRY(choose_format(request, &self->spec.format, err));
    FR_TRY(read_options(request, &self->spec, err));
    FR_TRY(read_manner(request, &self->spec, err));
    FR_TRY(read_claim(request, &self->claim, err));
    rc = charge(self, fr_request_expected_size(request), err);
    if (rc != FR_OK) { /* its body is only discarded */
        refund(self);
        self->charged = 0;
    }
    return rc;
}

static json_t *describe_rejection(const fr_rejection *rejection) {
    return json_pack("{s:I, s:o, s:o}", "row", (json_int_t)rejection->row, "line",
                     rejection->line ? json_integer(rejection->line) : json_null(), "reason",
                     fr_json_of_text(rejection->reason));
}

fr_code fr_route_rows(fr_request *request, fr_error *err) {
    upload *self = request->state;
    self->spec.body = (fr_bytes){fr_buffer_str(&request->body), request->body.size};
    fr_receipt receipt;
    FR_TRY(fr_intake_write(fr_request_intake(request), request->path_name, &self->spec,
                           &self->claim, request->arena, &receipt, err));
    json_t *rejections = json_array();
    for (size_t i = 0; i < receipt.rejected; i++)
        json_array_append_new(rejections, describe_rejection(&receipt.rejections[i]));
    fr_json_write(&request->reply,
                  json_pack("{s:I, s:I, s:b, s:I, s:o, s:o}", "accepted",
                            (json_int_t)receipt.accepted, "rejected", (json_int_t)receipt.rejected,
                            "duplicate", receipt.duplicate, "version", (json_int_t)receipt.version,
                            "rejections", rejections, "notices",
                            fr_json_of_texts(&receipt.notices)));
    fr_buffer_char(&request->reply, '\n');
    return FR_OK;
}
