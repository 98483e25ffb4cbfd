/* How a format says that the message which it is about to refuse empties its table, for a caller
 * that knows the order of the messages and can do better than refuse it. */
#ifndef FR_CORE_BATCH_TRUNCATION_H
#define FR_CORE_BATCH_TRUNCATION_H

#include <freshet/batch.h>

void fr_batch_mark_truncation(fr_batch *batch);
/* Whether it has been marked since the last call. */
bool fr_batch_take_truncation(fr_batch *batch);

#endif
