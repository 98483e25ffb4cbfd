/* Works out column types from sample values. */
#ifndef FR_FORMAT_SHAPE_H
#define FR_FORMAT_SHAPE_H

#include "core/value.h"
#include "format/json_tape.h"

/* What has been seen in one place. All zeros is nothing. */
typedef struct fr_shape {
    const char *name;
    unsigned kinds;
    bool is_declared; /* a schema gives its type, whatever has been seen */
    fr_data_type declared;
    struct fr_shape *element;
    FR_LIST(struct fr_shape *) fields;
} fr_shape;

/* The field of that name in any letter case, which is added if it is new; NULL if there are too
 * many. */
fr_shape *fr_shape_field(fr_arena *arena, fr_shape *shape, fr_bytes name);
void fr_shape_see_json(fr_arena *arena, fr_shape *shape, const fr_json_token *value);
/* Text that a program wrote for a value of any type. */
void fr_shape_see_text(fr_shape *shape, fr_bytes text);
/* Text that may stand for a value of any type, as a cell of a CSV file does. */
void fr_shape_see_cell(fr_shape *shape, fr_bytes text, fr_decimal_mark mark);
/* Whether text that could be read as a number may well be a postcode, a telephone number or an
 * address instead, which a numeric column would spoil. */
bool fr_cell_is_code(fr_bytes text);
/* Whether such text is a number, a time or a boolean, and so not the name of a column. */
bool fr_cell_is_value(fr_bytes text);

/* A column for each field, of the narrowest usual type that holds all that it has seen. */
FR_NODISCARD fr_code fr_shape_describe(fr_arena *arena, const fr_shape *shape, fr_schema *out,
                                       fr_error *err);

#endif
