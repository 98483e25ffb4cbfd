/* What follows the name in CREATE TABLE, and in each spelling of CREATE DYNAMIC TABLE. */
#ifndef FR_LANGUAGE_TABLE_SYNTAX_H
#define FR_LANGUAGE_TABLE_SYNTAX_H

#include "language/like_syntax.h"
#include "language/parser.h"
#include "store/catalog.h"

typedef struct fr_column_syntax {
    fr_fragment name; /* without its quotes */
    fr_fragment type, default_value, computed;
    const char *comment, *metadata_key;
    bool is_virtual, not_null;
} fr_column_syntax;

typedef struct fr_option_syntax {
    const char *key, *value;
    int32_t pos;
    const fr_token *value_token, *value_end; /* a bare value may be several tokens */
} fr_option_syntax;
typedef FR_LIST(fr_option_syntax) fr_with_options;

typedef struct fr_table_syntax {
    FR_LIST(fr_column_syntax) columns;
    fr_fragments primary_key, partitioned_by;
    fr_fragment watermark_column, watermark;
    const char *comment;
    fr_with_options options;
    fr_like_syntax like;
    fr_fragment query;
    bool force;
    fr_strings ignored; /* clauses that are accepted but have no meaning here */

    /* Dynamic tables. */
    fr_schedule schedule;
    fr_fragment start_with;
    const char *frozen_where;
    unsigned written_for; /* the dialect of the vendor whose clauses these are, or 0 */
    int32_t schedule_pos; /* of the clause that gave the schedule's kind, or 0 */
} fr_table_syntax;

/* A column, a PRIMARY KEY or a WATERMARK. A column may lack its type. */
void fr_parse_table_element(fr_parser *parser, fr_table_syntax *table);
void fr_parse_table_elements(fr_parser *parser, fr_table_syntax *table); /* if a ( is next */
/* ('key' = 'value', …). Keys and values may also be bare. */
void fr_parse_options(fr_parser *parser, fr_with_options *options);
fr_fragments fr_parse_option_keys(fr_parser *parser); /* ('key', …) */
/* COMMENT 'text', with or without an equals sign. */
bool fr_accept_comment(fr_parser *parser, const char **comment);

/* TABLE, DYNAMIC TABLE, VIEW and so on. */
bool fr_accept_object_kind(fr_parser *parser, fr_object_kind *kind);
fr_object_kind fr_parse_object_kind(fr_parser *parser);
fr_qualified fr_parse_object_name(fr_parser *parser, fr_object_kind kind);

/* Each reads to the end of the statement. */
void fr_parse_table(fr_parser *parser, fr_table_syntax *table);
void fr_parse_dynamic_table(fr_parser *parser, fr_table_syntax *table);
/* One clause of a dynamic table, for ALTER … SET. Returns false if none is next. */
bool fr_accept_dynamic_clause(fr_parser *parser, fr_table_syntax *table);

#endif
