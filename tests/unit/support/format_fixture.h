/* Decodes messages or a file, and shows the rows as DuckDB reads them from the batch. */
#ifndef FR_TESTS_FORMAT_FIXTURE_H
#define FR_TESTS_FORMAT_FIXTURE_H

#include "support/store_fixture.h"

#include <freshet/format.h>

typedef struct format_case {
    const char *why;
    /* "name TYPE;name TYPE", in DuckDB's names. A type may end in " NOT NULL", or in "@key" for
     * METADATA. NULL asks for the columns that the format would choose, as "name TYPE;…". */
    const char *columns;
    const char *input; /* messages, with \f between them; or a file */
    /* Rows as "1,a;2,NULL", each led by -U, +U or -D unless it is an insert. Then " ! " and the
     * start of each reject or failure, and " ? " and the start of each notice. */
    const char *want;
    const char *options; /* "name=value&name=value" */
    size_t size;         /* of an input that holds NULs */
} format_case;

void check_messages(store_fixture *f, const fr_format *format, const format_case *cases,
                    size_t count);
void check_files(store_fixture *f, const fr_format *format, const format_case *cases, size_t count);

#endif
