/* What is stored about a raw table's source, in marks that the table owns. */
#ifndef FR_INGEST_RECORD_H
#define FR_INGEST_RECORD_H

#include "ingest/load.h"

typedef struct fr_source_record {
    const char *connector;
    fr_bytes position;
    fr_partitions partitions; /* as last seen, to show while the source is not running */
    fr_source_facts facts;    /* the same */
    bool has_rows;            /* a format has made some */
    fr_strings unseen;        /* the columns that it fills, and that no message has had */
    fr_strings seen;
} fr_source_record;

/* All in `arena`. Empty if the table has none, or had another connector. */
fr_source_record fr_source_record_get(fr_store *store, const fr_object *object, fr_arena *arena);
/* Rides on the connection's write. */
void fr_source_record_put(fr_conn *conn, const fr_object *object, const fr_source_record *record);
bool fr_source_record_exists(fr_store *store, int64_t table_id);
/* The record after `load`, all in `arena`. Call it before any of the load's rows are turned down.
 */
fr_source_record fr_source_record_after(const fr_source_record *before, const fr_load *load,
                                        fr_arena *arena);

fr_bytes fr_note_get(fr_store *store, const fr_table *table, const char *name, fr_arena *arena);
void fr_notes_put(fr_conn *conn, const fr_load *load);

#endif
