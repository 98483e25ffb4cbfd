/* Running a vendor's statement as statements of our own. */
#ifndef FR_SESSION_RESTATE_H
#define FR_SESSION_RESTATE_H

#include "language/table_syntax.h"
#include "session/run.h"

/* An empty text, to be spliced from the statement's. */
fr_splice fr_restatement(const fr_run *run);
/* Runs it as a part of this statement, which gets its notices and the place of its error. Objects
 * that were borrowed from run->catalog are no longer valid afterwards. */
FR_NODISCARD fr_code fr_run_restated(fr_run *run, const fr_splice *text);

/* Appends the columns and options of a table of Kafka's messages, as ClickZetta has them.
 * `columns` picks among them, and with none it has all. */
FR_NODISCARD fr_code fr_restate_messages(fr_run *run, const fr_table_syntax *table,
                                         fr_splice *text);

#endif
