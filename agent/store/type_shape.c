/* What the name of a type says of its shape. */
#include "core/text.h"
#include "store/conn.h"

#include <stdlib.h>
#include <string.h>

bool fr_type_is_nested(const char *type) {
    static const char *const starts[] = {"STRUCT", "TUPLE", "MAP(", "UNION(", "VARIANT"};
    for (size_t i = 0; i < FR_COUNT(starts); i++)
        if (fr_text_starts(type, starts[i])) return true;
    return *type && type[strlen(type) - 1] == ']';
}

bool fr_type_is_flat_list(const char *type) {
    const char *bracket = strrchr(type, '[');
    if (!bracket || bracket == type || type[strlen(type) - 1] != ']' || bracket[-1] == ']')
        return false;
    char *element = fr_strdup(type);
    element[bracket - type] = '\0';
    bool is_flat = !fr_type_is_nested(element);
    free(element);
    return is_flat;
}
