/* One job's open sink, and the cursor that says how far that has got. It belongs to one thread. */
#ifndef FR_DELIVER_TO_SINK_H
#define FR_DELIVER_TO_SINK_H

#include <stdatomic.h>

#include "store/catalog.h"

typedef struct fr_outlet fr_outlet;

/* Borrows all of its arguments until it is closed. `sink` has its secrets in clear. Fails with
 * FR_E_GAP if what the sink has is not what this job gave it. On failure *out is NULL. */
FR_NODISCARD fr_code fr_outlet_open(fr_conn *conn, const fr_object *job, const fr_object *sink,
                                    const atomic_bool *stopping, fr_outlet **out, fr_error *err);
/* Sends what the job's result has gained. With `flush`, the sink has completed it all on return.
 * After a failure the outlet can only be closed. */
FR_NODISCARD fr_code fr_outlet_send(fr_outlet *outlet, bool flush, fr_error *err);
/* Has the sink complete what it has been sent. */
FR_NODISCARD fr_code fr_outlet_flush(fr_outlet *outlet, fr_error *err);
/* Tells the sink that the job, having delivered all, has been dropped. */
void fr_outlet_forget(fr_outlet *outlet);
void fr_outlet_close(fr_outlet *outlet); /* accepts NULL */

#endif
