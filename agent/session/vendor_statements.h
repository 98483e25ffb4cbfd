/* What scripts for Hive, ClickZetta and Snowflake carry along that has no counterpart here. */
#ifndef FR_SESSION_VENDOR_STATEMENTS_H
#define FR_SESSION_VENDOR_STATEMENTS_H

#include "session/run.h"

/* Each fails the parser, naming the thing and the nearest that works, if such a thing is next. */
void fr_refuse_vendor_statement(fr_parser *parser, bool after_create);
void fr_refuse_vendor_alteration(fr_parser *parser); /* after ALTER TABLE name */

/* Gives a vendor's setting our name for it, or settles it and sets *done: it is ignored with a
 * notice, unless its value would change answers. */
FR_NODISCARD fr_code fr_vendor_setting(fr_run *run, fr_fragment *key, fr_fragment value,
                                       bool *done);

/* Whether it is a table's property that only tunes another system's storage. */
bool fr_is_vendor_storage_option(const char *key);
/* Our name for a table's option. */
const char *fr_vendor_option_name(const char *key);
/* Turns WITH … INSERT INTO t SELECT into INSERT INTO t WITH … SELECT. */
void fr_move_with_into_insert(fr_statement *statement, fr_arena *arena);

/* vendor_functions.c. For each, the parser is after the name in CREATE FUNCTION or MACRO. */
bool fr_is_vendor_function(const fr_parser *parser);
FR_NODISCARD fr_code fr_create_vendor_function(fr_run *run);

#endif
