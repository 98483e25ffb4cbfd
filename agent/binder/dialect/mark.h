/* A call that has Flink's meaning is best left to Flink, but a rule replaces it with our own SQL.
 * Where the context `marks_calls`, that SQL is wrapped, with the same value and type, as
 *
 *   CASE WHEN row(FR_CALL_MARK, 'name', operands…) IS NOT NULL THEN sql END
 *
 * A cast is marked as 'cast' or 'try_cast', with only its value. */
#ifndef FR_BINDER_DIALECT_MARK_H
#define FR_BINDER_DIALECT_MARK_H

#include "store/store.h"

#define FR_CALL_MARK "'" FR_HIDDEN_PREFIX "call'"

#endif
