#include "server/prometheus.h"

#include "core/clock.h"
#include "core/text.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void fr_prom_family(fr_exposition *page, const char *name, const char *type, const char *help) {
    page->family = name;
    fr_buffer_printf(page->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_label(fr_buffer *out, bool first, const char *name, const char *value) {
    fr_buffer_printf(out, "%c%s=\"", first ? '{' : ',', name);
    for (size_t left = strlen(value); left > 0;) {
        size_t size = fr_utf8_char_size(value, left);
        if (*value == '"' || *value == '\\' || *value == '\n')
            fr_buffer_printf(out, "\\%c", *value == '\n' ? 'n' : *value);
        else if (size == 0)
            fr_buffer_text(out, "\uFFFD"); /* one bad byte would fail the whole scrape */
        else
            fr_buffer_add(out, value, size);
        value += FR_MAX(size, 1);
        left -= FR_MAX(size, 1);
    }
    fr_buffer_char(out, '"');
}

static void add_line(fr_exposition *page, const char *suffix, const char *const *labels,
                     const char *bound, double value) {
    fr_buffer_printf(page->out, "%s%s", page->family, suffix);
    size_t count = 0;
    for (; labels && labels[count]; count += 2)
        add_label(page->out, count == 0, labels[count], labels[count + 1]);
    if (bound) add_label(page->out, count == 0, "le", bound);
    if (bound || count) fr_buffer_char(page->out, '}');
    fr_buffer_printf(page->out, value == floor(value) ? " %.0f\n" : " %.6f\n", value);
}

void fr_prom_sample(fr_exposition *page, const char *const *labels, double value) {
    add_line(page, "", labels, NULL, value);
}

void fr_prom_histogram(fr_exposition *page, const char *const *labels, const double *bounds,
                       const int64_t *counts, size_t bound_count, double sum) {
    int64_t total = 0;
    for (size_t i = 0; i <= bound_count; i++) {
        char bound[32] = "+Inf";
        if (i < bound_count) snprintf(bound, sizeof bound, "%g", bounds[i]);
        total += counts[i];
        add_line(page, "_bucket", labels, bound, (double)total);
    }
    add_line(page, "_sum", labels, NULL, sum);
    add_line(page, "_count", labels, NULL, (double)total);
}

void fr_prom_single(fr_exposition *page, const char *name, const char *type, const char *help,
                    double value) {
    fr_prom_family(page, name, type, help);
    fr_prom_sample(page, NULL, value);
}

static fr_micros started_at;

__attribute__((constructor)) static void note_start(void) {
    started_at = fr_now();
}

static void add_memory(fr_exposition *page) {
    fr_buffer text = {0};
    fr_error ignored;
    if (fr_buffer_read_file(&text, "/proc/self/statm", 256, &ignored) == FR_OK) {
        double page_size = (double)sysconf(_SC_PAGESIZE);
        char *rest = NULL;
        fr_prom_single(page, "process_virtual_memory_bytes", "gauge", "Virtual memory size.",
                       strtod(fr_buffer_str(&text), &rest) * page_size);
        fr_prom_single(page, "process_resident_memory_bytes", "gauge", "Resident memory size.",
                       strtod(rest, NULL) * page_size);
    }
    fr_buffer_free(&text);
}

static void add_entry_count(fr_exposition *page, const char *path, const char *name,
                            const char *help) {
    DIR *directory = opendir(path);
    if (!directory) return;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    fr_prom_single(page, name, "gauge", help, count);
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + fr_seconds(time.tv_usec);
}

void fr_prom_process(fr_exposition *page) {
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) == 0)
        fr_prom_single(page, "process_cpu_seconds_total", "counter", "User and system CPU time.",
                       seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime));
    add_memory(page);
    add_entry_count(page, "/proc/self/fd", "process_open_fds", "Open file descriptors.");
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        fr_prom_single(page, "process_max_fds", "gauge", "The limit on open file descriptors.",
                       (double)files.rlim_cur);
    add_entry_count(page, "/proc/self/task", "process_threads", "Operating system threads.");
    fr_prom_single(page, "process_start_time_seconds", "gauge",
                   "When the process started, in Unix time.", fr_seconds(started_at));
}
