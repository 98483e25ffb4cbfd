/* Parts of a date or time, as Snowflake, ClickZetta and Hive abbreviate them. Each function is a
 * row's `prepare`; the part is a string or a bare word. */
#ifndef FR_BINDER_DIALECT_DATE_PARTS_H
#define FR_BINDER_DIALECT_DATE_PARTS_H

#include "binder/dialect/coercion.h"

/* The part is the first operand. $a becomes the engine's name for it, as a string. */
fr_code fr_prepare_unit(fr_rule_call *call);
/* The same, for a part that is the last operand. */
fr_code fr_prepare_last_unit(fr_rule_call *call);
/* Each writes its own SQL. */
fr_code fr_prepare_date_add(fr_rule_call *call);   /* (part, count, time) */
fr_code fr_prepare_date_part(fr_rule_call *call);  /* (part, time) */
fr_code fr_prepare_named_part(fr_rule_call *call); /* (time), for a function named as its part */
fr_code fr_prepare_time_slice(fr_rule_call *call); /* (time, count, part [, 'start' | 'end']) */

#endif
