/* Jobs, as the catalog holds them. A job's `table` is the result of its query, kept fresh as a
 * dynamic table's is, under the names and types of its target's columns. Its `delivered` table has
 * no rows: its cursors say how far the target has that result, and hold what lies beyond. */
#ifndef FR_STORE_JOB_H
#define FR_STORE_JOB_H

#include "store/catalog.h"
#include "store/progress.h"

/* Keys of a job's `properties`. */
#define FR_JOB_TARGET "job.target" /* the id of the table that it writes to */
#define FR_JOB_WRITER "job.writer" /* what a sink knows it by; new with each `delivered` table */
#define FR_JOB_SET "job.set"       /* the same for the jobs of one statement set */
/* It has no query: its rows were computed by a statement that runs once, and it goes when they have
 * been delivered. */
#define FR_JOB_ONCE "job.once"
/* Why its query can take a row back, though its inputs do not; absent if it cannot. */
#define FR_JOB_UPDATES "job.updates"
/* From a RESYNC after its result lost its hold, until that is rebuilt: "all" or FR_RESYNC_FROM_NOW.
 */
#define FR_JOB_RESYNC "job.resync"
#define FR_RESYNC_FROM_NOW "from now"
#define FR_JOB_APPENDS_ONLY "job.appends-only" /* its target takes nothing else */

/* A column that a job's result may have: it orders the rows that one refresh has added. */
#define FR_JOB_ARRIVAL FR_HIDDEN_PREFIX "arrived"

/* Of a connector's table with no 'role' option: the role that its use has given it. */
#define FR_PROPERTY_ROLE "role"

bool fr_object_has(const fr_object *object, const char *property);
bool fr_object_has_connector(const fr_object *object); /* as a source, a sink or both */
/* "source", "sink", "both" or "lookup"; NULL if it has no connector. */
const char *fr_connector_role(const fr_object *object);

const fr_object *fr_job_target(const fr_catalog *catalog, const fr_object *job); /* or NULL */
/* The jobs that write to `target`, stopped ones too. */
fr_objects fr_catalog_writers(const fr_catalog *catalog, const fr_object *target, fr_arena *arena);
/* All that the rows of `object` reach, through readers and through jobs' targets. */
fr_objects fr_catalog_downstream(const fr_catalog *catalog, const fr_object *object,
                                 fr_arena *arena);

/* Whether changes that a result has yet to read may have been purged. */
bool fr_job_has_lost_hold(const fr_capture *result);
/* Gives an error the hint for a job that no longer knows what its target has. Returns its code. */
fr_code fr_job_offer_resync(const fr_object *job, fr_error *err);

#endif
