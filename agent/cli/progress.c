#include "cli/progress.h"

#include "cli/terminal.h"
#include "core/clock.h"

#include <stdlib.h>

#define FRAME_PERIOD (200 * FR_MILLISECOND)
#define WIPE_LINE "\r\033[K"
enum { WIDEST_BAR = 40, ROOM_FOR_TEXT = 50 };

struct fr_progress_bar {
    void (*read)(void *context, fr_progress_reading *reading);
    void *context;
    fr_terminal terminal;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t ending;
    bool ended;
};

static void draw(const fr_terminal *terminal, fr_progress_reading reading, fr_micros elapsed) {
    size_t done = (size_t)FR_MIN(FR_MAX(reading.thousandths, 0), 1000);
    size_t width = FR_MIN(FR_MAX(terminal->columns, ROOM_FOR_TEXT) - ROOM_FOR_TEXT, WIDEST_BAR);
    fr_buffer line = {0};
    fr_add_repeated(&line, terminal->unicode ? "█" : "#", width * done / 1000);
    fr_add_repeated(&line, terminal->unicode ? "░" : "-", width - width * done / 1000);
    fr_buffer_printf(&line, " %3zu%%  %s rows", done / 10, fr_format_count(reading.rows).text);
    if (done == 1000)
        fr_buffer_text(&line, "  committing");
    else if (done > 0)
        fr_buffer_printf(&line, "  %.0f s left",
                         fr_seconds(elapsed) * (double)(1000 - done) / (double)done);
    fprintf(stderr, WIPE_LINE "%s", line.data);
    fr_buffer_free(&line);
}

static void *keep_drawing(void *context) {
    fr_progress_bar *bar = context;
    fr_progress_reading reading = {0};
    fr_micros start = fr_monotonic();
    pthread_mutex_lock(&bar->lock);
    while (!bar->ended) {
        pthread_mutex_unlock(&bar->lock);
        bar->read(bar->context, &reading);
        draw(&bar->terminal, reading, fr_monotonic() - start);
        pthread_mutex_lock(&bar->lock);
        if (!bar->ended) fr_cond_wait_for(&bar->ending, &bar->lock, FRAME_PERIOD);
    }
    pthread_mutex_unlock(&bar->lock);
    fputs(WIPE_LINE, stderr);
    return NULL;
}

fr_progress_bar *fr_progress_bar_start(void (*read)(void *context, fr_progress_reading *reading),
                                       void *context) {
    fr_terminal terminal = fr_terminal_of(stderr);
    if (!terminal.attached || !terminal.moves) return NULL;
    fr_progress_bar *bar = FR_NEW(fr_progress_bar);
    *bar = (fr_progress_bar){read, context, terminal, .lock = PTHREAD_MUTEX_INITIALIZER,
                             .ending = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&bar->thread, NULL, keep_drawing, bar) == 0) return bar;
    free(bar);
    return NULL;
}

void fr_progress_bar_end(fr_progress_bar *bar) {
    if (!bar) return;
    pthread_mutex_lock(&bar->lock);
    bar->ended = true;
    pthread_cond_signal(&bar->ending);
    pthread_mutex_unlock(&bar->lock);
    pthread_join(bar->thread, NULL);
    free(bar);
}
