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

#endif
