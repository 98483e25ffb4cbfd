#include "filesystem/config.h"

#include "core/clock.h"
#include "core/error.h"

#define AT(field) .offset = offsetof(fr_files_config, field)
static const char *const marker_choices[] = {"fail", "continue", NULL};
static const char *const triggers[] = {"process-time", "partition-time", NULL};

const fr_option fr_files_options[] = {
    {.name = "path",
     .flags = FR_OPT_REQUIRED | FR_OPT_PATH,
     AT(path),
     .help = "A folder to write to, or to read with all its folders; or a file to read. It may be "
             "s3://BUCKET/FOLDER."},
    {.name = "source.monitor-interval",
     .type = FR_OPT_DURATION,
     .min = 10 * FR_MILLISECOND,
     .max = FR_DAY,
     AT(monitor_interval),
     .help = "How often to look for new files. Without it the source looks once, and ends."},
    {.name = "source.settle-time",
     .type = FR_OPT_DURATION,
     .fallback = "1 s",
     .max = FR_DAY,
     AT(settle_time),
     .help = "How long a file in a watched folder must have stayed unchanged before it is read."},
    {.name = "encoding",
     AT(encoding),
     .help = "Of text files, such as `windows-1252`. UTF-8, UTF-16 and UTF-32 are recognised "
             "without it."},
    {.name = "partition.default-name",
     .fallback = "__DEFAULT_PARTITION__",
     AT(default_partition),
     .help = "The folder value that means NULL."},
    {.name = "source.path.regex-pattern",
     .flags = FR_OPT_REFUSED,
     .help = "Every file under the path is read, so keep the others elsewhere."},
    {.name = "source.report-statistics",
     .flags = FR_OPT_IGNORED,
     .help = "Queries read the stored rows."},
    {.name = "sink.rolling-policy.file-size",
     .type = FR_OPT_BYTES,
     .fallback = "128MB",
     .min = 1,
     .max = INT64_MAX,
     AT(file_size),
     .help = "A file ends at this size, and a commit follows. Parquet is measured before it is "
             "packed."},
    {.name = "sink.rolling-policy.rollover-interval",
     .type = FR_OPT_DURATION,
     .fallback = "1 min",
     .max = 7 * FR_DAY,
     AT(rollover_interval),
     .help =
         "The longest that a row waits for a commit, which ends the open files and shows them."},
    {.name = "sink.rolling-policy.inactivity-interval",
     .type = FR_OPT_DURATION,
     .fallback = "30 min",
     .max = 7 * FR_DAY,
     AT(inactivity_interval),
     .help = "A commit also comes when no row has for this long."},
    {.name = "sink.rolling-policy.check-interval",
     .flags = FR_OPT_IGNORED,
     .help = "The intervals are checked every second."},
    {.name = "sink.on-missing-marker",
     .type = FR_OPT_CHOICE,
     .choices = marker_choices,
     .fallback = "fail",
     AT(trusts_agent),
     .help = "Whether the sink then stops, or goes on from the last delivery on record."},
    {.name = "sink.partition-commit.policy.kind",
     AT(commit_policy),
     .help = "`success-file` puts an empty file in each partition that is done."},
    {.name = "sink.partition-commit.success-file.name",
     .fallback = "_SUCCESS",
     AT(success_name),
     .help = "That file's name."},
    {.name = "sink.partition-commit.trigger",
     .type = FR_OPT_CHOICE,
     .choices = triggers,
     .fallback = "process-time",
     AT(by_partition_time),
     .help = "A partition is done when the clock is past its first row's arrival, or the watermark "
             "past its time."},
    {.name = "sink.partition-commit.delay",
     .type = FR_OPT_DURATION,
     .fallback = "0 s",
     .max = 3660 * FR_DAY,
     AT(commit_delay),
     .help = "How far past. With `partition-time`, give a partition's length."},
    {.name = "sink.partition-commit.watermark-time-zone",
     .fallback = "UTC",
     AT(time_zone),
     .help = "The offset of the partitions' times, such as `+08:00`, if the watermark is on a "
             "TIMESTAMP_LTZ."},
    {.name = "partition.time-extractor.timestamp-pattern",
     AT(time_pattern),
     .help =
         "Spells a partition's time, as in `$day $hour:00:00`. Unless set, its first column does."},
    {.name = "partition.time-extractor.timestamp-formatter",
     AT(time_formatter),
     .help = "How to read that time, as in `yyyyMMdd HH`, if it is not SQL's or ISO 8601's."},
    {.name = "partition.time-extractor.kind",
     .flags = FR_OPT_IGNORED,
     .help = "There is only the default."},
    {.name = "partition.time-extractor.class",
     .flags = FR_OPT_REFUSED,
     .help = "Use 'partition.time-extractor.timestamp-pattern'."},
    {.name = "sink.partition-commit.policy.class*",
     .flags = FR_OPT_REFUSED,
     .help = "Use the policy 'success-file'."},
    {.name = "sink.shuffle-by-partition.enable",
     .flags = FR_OPT_IGNORED,
     .help = "A job has one open file in each partition."},
    {.name = "auto-compaction",
     .flags = FR_OPT_IGNORED,
     .help = "For larger files, raise 'sink.rolling-policy.rollover-interval'."},
    {.name = "compaction.*", .flags = FR_OPT_IGNORED, .help = "Files are not merged."},
    FR_S3_OPTIONS(offsetof(fr_files_config, s3)),
    {0},
};

fr_code fr_files_check(const fr_connector_table *table, fr_check_host *host, fr_error *err) {
    const fr_files_config *config = table->config;
    FR_TRY(fr_s3_config_check(&config->s3, err));
    fr_check_blame(host, "path");
    return fr_location_check(config->path, err);
}
