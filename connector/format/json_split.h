/* Finds the records of a JSON file: one a line, the items of an array, or objects that are each
 * spread over several lines. It does not check them. */
#ifndef FR_FORMAT_JSON_SPLIT_H
#define FR_FORMAT_JSON_SPLIT_H

#include <freshet/format.h>

/* All zeros is the start of a file. */
typedef struct fr_json_splitter {
    enum {
        FR_SPLIT_START,
        FR_SPLIT_LINES,
        FR_SPLIT_SPREAD,
        FR_SPLIT_FIRST_ITEM,
        FR_SPLIT_NEXT_ITEM,
        FR_SPLIT_AFTER_ITEM
    } state;
    char line_end;
} fr_json_splitter;

/* As fr_format's `split`. */
FR_NODISCARD fr_code fr_json_split(fr_json_splitter *splitter, fr_bytes input, bool at_end,
                                   fr_bytes *message, size_t *used, fr_error *err);

#endif
