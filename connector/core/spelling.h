/* Numbers and dates as people and spreadsheets write them, spelt again as programs do. */
#ifndef FR_CORE_SPELLING_H
#define FR_CORE_SPELLING_H

#include <freshet/batch.h>

typedef enum { FR_MARK_UNKNOWN, FR_MARK_POINT, FR_MARK_COMMA } fr_decimal_mark;
typedef enum { FR_ORDER_UNKNOWN, FR_ORDER_DAY_FIRST, FR_ORDER_MONTH_FIRST } fr_date_order;

typedef enum {
    FR_SPELT_BADLY,
    FR_SPELT_WELL,
    FR_SPELT_AMBIGUOUSLY, /* it has two readings, and the habit is unknown */
    FR_SPELT_AGAINST_HABIT
} fr_spelling;

typedef struct fr_respelt {
    char text[96];
    size_t size;
} fr_respelt;

/* Each follows the writer's habit if that is known, and learns it from text that has just one
 * reading if not. */

/* "1,234.5", "1.234,5", "1 234,5", "1'234.5", "(12)", "12-". */
fr_spelling fr_respell_number(fr_bytes text, fr_decimal_mark *habit, fr_respelt *out);
/* "2026/3/4", "20260304", "4 Mar 2026", "March 4th, 2026", "04.03.2026", each with or without a
 * time such as "9:05 pm"; or a time alone. The year has four digits. */
fr_spelling fr_respell_time(fr_bytes bytes, fr_date_order *habit, fr_respelt *out);

/* Without the spaces, no-break spaces and tabs at its ends. */
fr_bytes fr_bytes_trim(fr_bytes text);

#endif
