/* Prometheus' text format. */
#ifndef FR_SERVER_PROMETHEUS_H
#define FR_SERVER_PROMETHEUS_H

#include "core/buffer.h"

#define FR_TYPE_PROMETHEUS "text/plain; version=0.0.4; charset=utf-8"

typedef struct fr_exposition {
    fr_buffer *out;
    const char *family; /* the one that samples now go to */
} fr_exposition;

/* Starts a family, all of whose samples must follow. `type` is gauge, counter or histogram. */
void fr_prom_family(fr_exposition *page, const char *name, const char *type, const char *help);

/* Names and values in turn. */
#define FR_LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* `labels` may be NULL. */
void fr_prom_sample(fr_exposition *page, const char *const *labels, double value);
/* `counts` has one more item than `bounds`, for +Inf, and is not cumulative. */
void fr_prom_histogram(fr_exposition *page, const char *const *labels, const double *bounds,
                       const int64_t *counts, size_t bound_count, double sum);
/* A family of one sample, without labels. */
void fr_prom_single(fr_exposition *page, const char *name, const char *type, const char *help,
                    double value);

/* The usual process_* families. */
void fr_prom_process(fr_exposition *page);

#endif
