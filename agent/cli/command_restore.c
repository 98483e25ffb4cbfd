#include "cli/command.h"

#include "cli/backup_folder.h"
#include "cli/output.h"
#include "cli/service.h"
#include "cli/signals.h"
#include "session/survey.h"
#include "store/directory.h"

#include <unistd.h>

static fr_code put_in_place(const fr_args *args, const fr_backup *backup, fr_error *err) {
    const char *directory = fr_args_text(args, "data"), *draft = NULL;
    int lock = -1;
    fr_code rc = fr_directory_begin_restore(directory, args->arena, &lock, &draft, err);
    if (rc == FR_OK)
        rc = fr_backup_extract(args->operands.items[0], backup, draft, args->arena, err);
    if (rc == FR_OK)
        rc = fr_directory_end_restore(directory, backup->image.format, args->arena, err);
    if (lock >= 0) close(lock);
    return rc;
}

static fr_code print_survey(const fr_args *args, fr_error *err) {
    fr_agent_config config = fr_agent_config_of(args);
    config.only_asks = true;
    fr_agent *agent = NULL;
    FR_TRY(fr_load_connectors(args, err));
    FR_TRY(fr_agent_open(&config, &agent, err));
    fr_rows rows = fr_agent_survey(agent, !fr_args_number(args, "offline"), args->arena);
    fr_agent_close(agent);
    if (rows.count > 0) fr_print_rows(&rows);
    return FR_OK;
}

static fr_code run(fr_args *args, fr_failure *failure) {
    fr_error *err = &failure->error;
    fr_backup backup;
    fr_signals_watch();
    FR_TRY(fr_backup_describe(args->operands.items[0], args->arena, &backup, err));
    FR_TRY(put_in_place(args, &backup, err));
    fr_print_notice(
        "restored %s as of %s. Sources will read again what came later; any other "
        "write since then must be repeated, including all of a channel that is not listed",
        fr_args_text(args, "data"), fr_format_instant(backup.image.taken_at).text);
    return print_survey(args, err);
}

const fr_command fr_command_restore = {
    .name = "restore",
    .operands = "DIR",
    .summary = "Make a data directory from a backup",
    .details = "--data must hold no database yet. It then asks each source and sink where it\n"
               "stands, moving no row, and names those that are ahead of the backup. Use\n"
               "--offline for a trial beside a running agent, whose connections it would take.\n",
    .examples = "freshet restore /backups/2026-01-31 --data /var/lib/freshet\n"
                "freshet restore /backups/2026-01-31 --data trial --offline",
    .flags =
        (const fr_flag[]){{"offline", FR_FLAG_SWITCH, NULL, "Connect to no source or sink"}, {0}},
    .common = "data set plugin-dir format",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
