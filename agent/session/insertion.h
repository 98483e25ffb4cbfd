/* An INSERT under way: what insert.c and the insert_*.c files share. */
#ifndef FR_SESSION_INSERTION_H
#define FR_SESSION_INSERTION_H

#include "session/definition.h"
#include "session/row_writer.h"

typedef struct fr_insertion {
    fr_row_writer writer;
    const char **values;      /* for each of the table's columns, SQL over SOURCE */
    FR_LIST(size_t) targets;  /* for each of the query's columns, the table's that it fills */
    const fr_sql *given;      /* a relation with the columns that are not computed */
    const fr_sql *whole_rows; /* NULL if it has become a job */
    fr_creation *creation;    /* of CREATE JOB, or NULL */
    fr_settings hint;         /* options for a sink */
} fr_insertion;

/* Fails unless `count` values are one for each target. */
FR_NODISCARD fr_code fr_insertion_check_count(const fr_insertion *in, size_t count, int32_t pos);
FR_NODISCARD fr_code fr_insertion_vet_values(fr_insertion *in, const fr_vetted **out);
/* The SQL of a long VALUES of nothing but literals; NULL for any other. */
const fr_sql *fr_insertion_literal_values(const fr_insertion *in);

#endif
