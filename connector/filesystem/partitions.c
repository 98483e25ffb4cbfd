#include "filesystem/partitions.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "core/text.h"
#include "core/value.h"
#include "core/value_text.h"
#include "filesystem/listing.h"

#define LONGEST_FOLDER 2048 /* leaves room for the table's path and a file's name */

/* Rewrites what `out` has from `start` on. */
static void escape_from(fr_buffer *out, size_t start) {
    for (size_t at = start; at < out->size; at++) {
        unsigned char byte = (unsigned char)out->data[at];
        if (byte >= ' ' && !strchr("\"#%'*/:=?\\\x7F{}[]^", byte)) continue;
        fr_buffer_text(out, "00");
        memmove(out->data + at + 3, out->data + at + 1, out->size - at - 3);
        out->data[at++] = '%';
        out->data[at++] = "0123456789ABCDEF"[byte >> 4];
        out->data[at] = "0123456789ABCDEF"[byte & 15];
    }
}

fr_code fr_partition_folder(const fr_connector_table *table, const size_t *columns,
                            const fr_batch *batch, size_t row, fr_buffer *out, fr_error *err) {
    const fr_files_config *config = table->config;
    fr_buffer_clear(out);
    for (size_t i = 0; i < table->partition_columns.count; i++) {
        const fr_vector *vector = &batch->columns[columns[i]];
        size_t name_start = out->size;
        fr_buffer_text(out, vector->type->name);
        escape_from(out, name_start);
        fr_buffer_char(out, '=');
        size_t start = out->size;
        if (vector->states[row] == FR_VALUE_SET) fr_buffer_value(out, vector, row);
        if (out->size == start) fr_buffer_text(out, config->default_partition);
        if (out->size - name_start <= NAME_MAX) escape_from(out, start);
        if (out->size - name_start > NAME_MAX || out->size > LONGEST_FOLDER) {
            return fr_fail(err, FR_E_DATA, "Partition by something shorter.",
                           "column %s: %s is too long for a folder's name", vector->type->name,
                           fr_excerpt_of((fr_bytes){out->data + start, out->size - start}).text);
        }
        fr_buffer_char(out, '/');
    }
    return FR_OK;
}

/* The longest of the partition columns' names that `text` starts with, or NULL. */
static const char *column_at(const fr_connector_table *table, const char *text) {
    const char *found = NULL;
    for (size_t i = 0; i < table->partition_columns.count; i++) {
        const char *name = table->partition_columns.items[i];
        if (strncasecmp(text, name, strlen(name)) == 0 && (!found || strlen(name) > strlen(found)))
            found = name;
    }
    return found;
}

static const char *time_text(const fr_connector_table *table, const char *folder, fr_arena *arena) {
    const char *pattern = ((const fr_files_config *)table->config)->time_pattern, *text = "";
    if (!pattern)
        return fr_partition_folder_value(folder, table->partition_columns.items[0], arena);
    while (*pattern) {
        const char *column = *pattern == '$' ? column_at(table, pattern + 1) : NULL;
        const char *value = column ? fr_partition_folder_value(folder, column, arena) : NULL;
        text = value ? fr_arena_printf(arena, "%s%s", text, value)
                     : fr_arena_printf(arena, "%s%c", text, *pattern);
        pattern += 1 + (column ? strlen(column) : 0);
    }
    return text;
}

static const char time_letters[] = "yMdHms";
enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, TIME_PARTS };

/* By one of Java's patterns, such as yyyyMMdd'T'HH, that has passed check_formatter. */
static bool parse_formatted(const char *formatter, const char *text, fr_civil_time *out) {
    int parts[TIME_PARTS] = {[MONTH] = 1, [DAY] = 1};
    for (bool quoted = false; *formatter; formatter++) {
        const char *letter = quoted ? NULL : strchr(time_letters, *formatter);
        if (*formatter == '\'') {
            quoted = !quoted;
        } else if (!letter) {
            if (*text++ != *formatter) return false;
        } else {
            size_t width = strspn(formatter, (const char[]){*letter, '\0'}), digits = 0;
            int *part = &parts[letter - time_letters];
            for (*part = 0; digits < FR_MAX(width, 2) && isdigit((unsigned char)*text); digits++)
                *part = *part * 10 + (*text++ - '0');
            if (digits < width) return false;
            formatter += width - 1;
        }
    }
    out->nanos = ((parts[HOUR] * 60L + parts[MINUTE]) * 60 + parts[SECOND]) * FR_NANOS_A_SECOND;
    out->has_date = true;
    return !*text && fr_days_of_date(parts[YEAR], parts[MONTH], parts[DAY], &out->days);
}

static bool is_known_formatter(const char *formatter) {
    for (bool quoted = false; *formatter; formatter++) {
        quoted ^= *formatter == '\'';
        if (quoted || !isalpha((unsigned char)*formatter)) continue;
        size_t width = strspn(formatter, (const char[]){*formatter, '\0'});
        if (!strchr(time_letters, *formatter) || (*formatter == 'y' ? width != 4 : width > 2))
            return false;
        formatter += width - 1;
    }
    return true;
}

/* "UTC", "+08:00" or "GMT+08:00". */
static bool parse_zone(const char *zone, int32_t *seconds_east) {
    fr_buffer text = {0};
    fr_civil_time time = {0};
    if (fr_text_starts(zone, "UTC") || fr_text_starts(zone, "GMT")) zone += 3;
    fr_buffer_printf(&text, "00:00:00%s", *zone ? zone : "Z");
    bool known = fr_civil_time_parse((fr_bytes){text.data, text.size}, &time) && time.has_zone;
    fr_buffer_free(&text);
    *seconds_east = time.utc_offset;
    return known;
}

bool fr_partition_time(const fr_connector_table *table, const char *folder, fr_micros *out) {
    const fr_files_config *config = table->config;
    fr_arena *arena = fr_arena_new();
    const char *text = time_text(table, folder, arena);
    fr_civil_time time = {0};
    bool parsed = text && (config->time_formatter
                               ? parse_formatted(config->time_formatter, text, &time)
                               : fr_civil_time_parse((fr_bytes){text, strlen(text)}, &time));
    fr_arena_free(arena);
    if (!parsed || !time.has_date) return false;
    if (!time.has_zone) parse_zone(config->time_zone, &time.utc_offset);
    *out = time.days * FR_DAY + time.nanos / 1000 - time.utc_offset * FR_SECOND;
    return true;
}

size_t fr_partition_column(const fr_connector_table *table, const char *name) {
    size_t index = 0;
    while (!fr_name_equal(table->schema.columns[index].name, name)) index++;
    return index;
}

static fr_code check_times(const fr_connector_table *table, fr_check_host *host, fr_error *err) {
    const fr_files_config *config = table->config;
    int32_t offset = 0;
    fr_check_blame(host, "sink.partition-commit.trigger");
    if (table->partition_columns.count == 0)
        return fr_fail(err, FR_E_INVALID, "Add PARTITIONED BY (…).",
                       "'partition-time' needs partitions");
    fr_check_blame(host, "partition.time-extractor.timestamp-pattern");
    for (const char *at = config->time_pattern; at && (at = strchr(at, '$')); at++) {
        if (column_at(table, at + 1)) continue;
        return fr_fail(err, FR_E_INVALID, "Write it as in '$day $hour:00:00'.",
                       "no partition column's name starts '%s'", at + 1);
    }
    fr_check_blame(host, "partition.time-extractor.timestamp-formatter");
    if (config->time_formatter && !is_known_formatter(config->time_formatter)) {
        return fr_fail(err, FR_E_UNSUPPORTED,
                       "Use yyyy, MM, dd, HH, mm and ss, and quote other letters.",
                       "the pattern '%s' is not supported", config->time_formatter);
    }
    fr_check_blame(host, "sink.partition-commit.watermark-time-zone");
    if (parse_zone(config->time_zone, &offset)) return FR_OK;
    return fr_fail(
        err, FR_E_UNSUPPORTED,
        "Give the zone's offset, such as '+08:00'; where it has summer time, that of winter.",
        "the named time zone '%s' is not supported here", config->time_zone);
}

fr_code fr_partitions_check(const fr_connector_table *table, fr_check_host *host, fr_error *err) {
    for (size_t i = 0; i < table->partition_columns.count; i++) {
        const fr_data_type *column =
            &table->schema.columns[fr_partition_column(table, table->partition_columns.items[i])];
        if (column->child_count == 0 && column->kind != FR_DATA_BYTES &&
            column->kind != FR_DATA_JSON)
            continue;
        return fr_fail(err, FR_E_UNSUPPORTED, "Partition by text, a number or a time.",
                       "column %s is %s, which cannot name a folder", column->name,
                       fr_data_type_name(column).text);
    }
    if (table->partition_columns.count >= table->schema.count) {
        return fr_fail(err, FR_E_INVALID, "Leave a column out of PARTITIONED BY.",
                       "every column is a partition column, so the files would hold nothing");
    }
    return ((const fr_files_config *)table->config)->by_partition_time
               ? check_times(table, host, err)
               : FR_OK;
}
