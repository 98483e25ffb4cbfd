/* CREATE TABLE … LIKE base [(INCLUDING | EXCLUDING | OVERWRITING part …)]. */
#ifndef FR_LANGUAGE_LIKE_SYNTAX_H
#define FR_LANGUAGE_LIKE_SYNTAX_H

#include "language/parser.h"

typedef enum fr_like_part {
    FR_LIKE_GENERATED, /* this and the next three can be overwritten */
    FR_LIKE_METADATA,
    FR_LIKE_OPTIONS,
    FR_LIKE_WATERMARKS,
    FR_LIKE_CONSTRAINTS,
    FR_LIKE_PARTITIONS,
    FR_LIKE_DISTRIBUTION,
    FR_LIKE_DEFAULTS,
    FR_LIKE_COMMENTS,
    FR_LIKE_PARTS,
} fr_like_part;

typedef enum { FR_LIKE_INCLUDING, FR_LIKE_EXCLUDING, FR_LIKE_OVERWRITING } fr_like_way;

typedef struct fr_like_syntax {
    fr_qualified base; /* its name is NULL if there is no LIKE */
    fr_like_way ways[FR_LIKE_PARTS];
} fr_like_syntax;

bool fr_accept_like(fr_parser *parser, fr_like_syntax *like);
const char *fr_like_part_name(fr_like_part part); /* "OPTIONS" */

#endif
