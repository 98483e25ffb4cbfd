#include "cli/command.h"

#include "cli/backup_folder.h"
#include "cli/link.h"
#include "cli/output.h"
#include "cli/remote.h"
#include "core/crash_point.h"
#include "server/json.h"

#include <inttypes.h>

/* Exactly one of `remote` and `store` is set. */
typedef struct origin {
    fr_remote *remote;
    fr_store *store;
    fr_arena *arena;
    fr_image image;
} origin;

static fr_code take_image(origin *from, fr_error *err) {
    atomic_bool never = false;
    if (from->store) return fr_image_take(from->store, &never, &from->image, err);
    json_t *answer = NULL;
    fr_code rc = fr_remote_call(from->remote, "/v1/backups", json_object(), "id", &answer, err);
    from->image = (fr_image){fr_json_integer_at(answer, "id"), fr_json_integer_at(answer, "size"),
                             (int)fr_json_integer_at(answer, "format")};
    json_decref(answer);
    return rc;
}

static fr_code read_piece(void *context, int64_t offset, fr_buffer *piece, fr_error *err) {
    const origin *from = context;
    if (from->store) return fr_image_read(from->store, from->image.taken_at, offset, piece, err);
    const char *route = fr_arena_printf(from->arena, "/v1/backups/%" PRId64 "?offset=%" PRId64,
                                        from->image.taken_at, offset);
    return fr_remote_send(from->remote, "GET", route, (fr_bytes){0}, piece, err);
}

static fr_code release_image(const origin *from, bool saved, fr_error *err) {
    if (from->store) {
        fr_image_release(from->store, from->image.taken_at);
        return saved ? fr_store_note_backup(from->store, from->image.taken_at, err) : FR_OK;
    }
    const char *route = fr_arena_printf(from->arena, "/v1/backups/%" PRId64 "?saved=%s",
                                        from->image.taken_at, saved ? "true" : "false");
    return fr_remote_send(from->remote, "DELETE", route, (fr_bytes){0}, NULL, err);
}

static fr_code back_up(origin *from, const char *folder, fr_error *err) {
    FR_TRY(fr_backup_prepare(folder, err));
    FR_TRY(take_image(from, err));
    fr_code rc = fr_backup_write(folder, &from->image, read_piece, from, from->arena, err);
    if (rc == FR_OK) FR_CRASH_POINT("backup.written");
    fr_error unsaid;
    if (release_image(from, rc == FR_OK, &unsaid) != FR_OK && rc == FR_OK)
        fr_print_notice("the backup is whole, but the agent has not recorded it: %s",
                        unsaid.message);
    if (rc == FR_OK)
        fr_print_notice("backed up %.1f MB, as of %s, to %s", (double)from->image.size / (1 << 20),
                        fr_format_instant(from->image.taken_at).text, folder);
    return rc;
}

static fr_code run(fr_args *args, fr_failure *failure) {
    fr_link *link = NULL;
    FR_TRY(fr_link_open(args, FR_LINK_OPEN, &link, &failure->error));
    origin from = {.remote = fr_link_remote(link), .arena = args->arena};
    if (!from.remote) from.store = fr_agent_store(fr_link_agent(link));
    fr_code rc = back_up(&from, args->operands.items[0], &failure->error);
    fr_link_close(link);
    return rc;
}

const fr_command fr_command_backup = {
    .name = "backup",
    .operands = "DIR",
    .summary = "Copy all rows, definitions, state and positions as of one moment",
    .details =
        "Ingest and refresh go on meanwhile. DIR must be new or empty, and is on this\n"
        "machine even if the agent is not, or at s3://BUCKET/FOLDER. Secrets are left out.\n",
    .examples = "freshet backup /backups/$(date +%F)\n"
                "freshet backup today --url https://freshet:8470 --token SECRET",
    .common = "data url token tls-ca",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
