/* The frames of INSERT, UPDATE, DELETE and MERGE. Each is read from after its first keywords to
 * the end of the statement. */
#ifndef FR_LANGUAGE_WRITE_SYNTAX_H
#define FR_LANGUAGE_WRITE_SYNTAX_H

#include "language/table_syntax.h"

typedef struct fr_assignment {
    fr_fragment column; /* without its quotes */
    fr_fragment value;  /* its text is NULL for DEFAULT */
} fr_assignment;
typedef FR_LIST(fr_assignment) fr_assignments;

/* What happens to the rows that one WHEN of a MERGE takes. The other statements have one. */
typedef struct fr_write_action {
    enum { FR_WHEN_MATCHED, FR_WHEN_NOT_MATCHED, FR_WHEN_NOT_MATCHED_BY_SOURCE } when;
    enum { FR_DO_NOTHING, FR_DO_UPDATE, FR_DO_DELETE, FR_DO_INSERT } kind;
    int32_t pos;
    fr_fragment condition;
    fr_assignments assignments; /* an INSERT without a column list has no columns in them */
    bool from_source;           /* UPDATE SET * or INSERT *: the source's columns, by name */
} fr_write_action;

typedef struct fr_write_syntax {
    fr_qualified table;
    const char *alias; /* the table's name if it was given none */
    FR_LIST(fr_write_action) actions;

    /* INSERT. */
    bool overwrite, by_name, needs_key;
    fr_with_options hint;
    fr_fragments columns;
    fr_assignments partition;    /* the columns of PARTITION (…) that have values */
    fr_fragments open_partition; /* and those that have none */
    fr_fragment query;           /* left out for DEFAULT VALUES */
    FR_LIST(fr_fragments) rows;  /* if the query is only VALUES: its cells; NULL text for DEFAULT */
    fr_fragments conflict_key;   /* the action, if there is one, is that of ON CONFLICT */

    /* What follows FROM in an UPDATE, and USING in a DELETE or MERGE. */
    fr_fragment source;
    const char *source_alias; /* MERGE */
    fr_fragment on;
    fr_fragments using_columns;
} fr_write_syntax;

void fr_parse_insert(fr_parser *parser, fr_write_syntax *write); /* after INSERT or UPSERT */
void fr_parse_update(fr_parser *parser, fr_write_syntax *write);
void fr_parse_delete(fr_parser *parser, fr_write_syntax *write); /* after DELETE FROM */
void fr_parse_merge(fr_parser *parser, fr_write_syntax *write);  /* after MERGE INTO */

#endif
