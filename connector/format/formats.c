#include "format/formats.h"

const fr_format *const fr_builtin_formats[] = {
    &fr_json_format,
    NULL,
};
