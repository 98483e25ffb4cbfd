/* The driver of postgres-cdc: its state, and the files that make it up. A mark is an LSN. */
#ifndef FR_POSTGRES_SESSION_H
#define FR_POSTGRES_SESSION_H

#include "cdc/cdc.h"
#include "postgres/link.h"
#include "postgres/pgoutput.h"
#include "postgres/values.h"

typedef struct fr_pg_config {
    fr_cdc_options cdc;
    const char *slot, *publication;
    int decoder, creates_publication, ssl_mode;
    const char *ssl_root_cert, *ssl_cert, *ssl_key;
} fr_pg_config;

enum { FR_PG_NAME_SIZE = 64, FR_PG_CREATES_NOTHING = 1 };
extern const char *const fr_pg_ssl_modes[];

static inline const char *fr_pg_publication(const fr_pg_config *config) {
    return config->publication ? config->publication : config->slot;
}

typedef struct fr_pg_session {
    fr_cdc *cdc;
    const fr_pg_config *config;
    fr_pg_link control, log;
    fr_buffer sql;

    char witness[64]; /* the cluster's identifier and the database's */
    int64_t page_size, segment_size;
    char slot[FR_PG_NAME_SIZE];
    bool slot_is_ready;

    char catalog_digest[128]; /* when the shards were last compared with the catalog */
    /* The log ended at `awaited_mark` while these transactions were writing to the shards. */
    fr_buffer awaited_writers;
    int64_t awaited_mark;
    uint64_t awaited_generation;

    struct fr_pg_stream *stream; /* NULL until the log is open */
} fr_pg_session;

/* server.c */

FR_NODISCARD fr_code fr_pg_log_in(fr_pg_link *link, const fr_pg_config *config,
                                  bool for_replication, fr_error *err);
fr_code fr_pg_open_session(fr_cdc *cdc, const fr_cdc_options *options, void **out, fr_error *err);
void fr_pg_close_session(void *opened);
/* An end of the log, which the reader can reach without more being written. With `is_new` it lies
 * beyond every earlier one. */
FR_NODISCARD fr_code fr_pg_find_end(fr_pg_session *session, bool is_new, int64_t *end,
                                    fr_error *err);
fr_code fr_pg_probe(void *opened, bool needed, fr_cdc_probe *out, fr_error *err);
/* Waits until queries see a transaction whose commit is in the log. */
FR_NODISCARD fr_code fr_pg_await_visible(fr_pg_session *session, uint32_t xid, fr_error *err);

/* slot.c */

/* Makes the slot if there is none, or if it has lost its log. */
FR_NODISCARD fr_code fr_pg_ready_slot(fr_pg_session *session, fr_error *err);
/* Starts replication, or fails with FR_E_GAP. */
FR_NODISCARD fr_code fr_pg_start_slot(fr_pg_session *session, int64_t mark, const char *witness,
                                      fr_error *err);
fr_code fr_pg_find_start(void *session, const fr_cdc_options *options, int64_t *mark,
                         fr_error *err);

/* publication.c */

/* Adds the shard to the publication, making that if need be. */
FR_NODISCARD fr_code fr_pg_publish(fr_pg_session *session, const fr_cdc_shard *shard, json_t *shape,
                                   fr_error *err);
/* Sets the shape's "published" to a text that changes if changes may have gone unpublished. */
FR_NODISCARD fr_code fr_pg_read_membership(fr_pg_session *session, json_t *shape, fr_error *err);

/* shape.c. A shape has:
 *   "oid", "partitioned"
 *   "columns"    name: [number, type, version of its definition, whether it is generated]
 *   "parts"      oid: number of its file; for the table itself, or for each partition
 *   "key"        the columns of the unique index that chunks follow
 *   "published"  */

/* The name there of one of our columns, or NULL. */
const char *fr_pg_column_name(json_t *shape, const char *ours);
void fr_pg_sql_table(fr_buffer *sql, fr_cdc_name id);
void fr_pg_sql_from(fr_buffer *sql, fr_cdc_name id, const json_t *shape);
void fr_pg_sql_columns(fr_buffer *sql, const fr_schema *schema, json_t *shape);
/* Reads all but "published", and checks the columns' names and the key. The caller releases *out,
 * after a failure too; it is NULL if the table was not found. */
FR_NODISCARD fr_code fr_pg_read_shape(fr_pg_session *session, const fr_cdc_shard *shard,
                                      json_t **out, int64_t *rows, fr_error *err);
/* Checks that we may read the columns, and that their types fit. */
FR_NODISCARD fr_code fr_pg_check_reading(fr_pg_session *session, const fr_cdc_shard *shard,
                                         json_t *shape, fr_error *err);

/* catalog.c */

fr_code fr_pg_list(void *opened, fr_arena *arena, fr_cdc_names *out, fr_error *err);
fr_code fr_pg_describe(void *session, fr_cdc_shard *shard, int64_t *rows, fr_error *err);
/* The log shows no DDL. If the catalog has changed, this compares it with each shard's shape,
 * follows the difference or fails, and looks for new shards. */
FR_NODISCARD fr_code fr_pg_audit(fr_pg_session *session, bool *changed, fr_error *err);
/* Appends an array of the OIDs of all shards and their partitions. */
void fr_pg_add_relations(const fr_pg_session *session, fr_buffer *out);

/* stream.c */

fr_code fr_pg_open_log(void *opened, int64_t mark, const char *witness, fr_error *err);
fr_code fr_pg_read_log(void *opened, bool *idle, fr_error *err);
int fr_pg_log_descriptor(void *session);
void fr_pg_confirm(void *session, int64_t mark);
void fr_pg_stream_free(struct fr_pg_stream *stream); /* accepts NULL */

/* chunks.c */

fr_code fr_pg_open_reader(const fr_cdc_options *options, const atomic_bool *cancelled, void **out,
                          fr_error *err);
void fr_pg_close_reader(void *opened);
fr_code fr_pg_split(void *opened, fr_cdc_chunk *chunk, fr_error *err);
fr_code fr_pg_read_chunk(void *opened, fr_cdc_chunk *chunk, fr_error *err);

#endif
