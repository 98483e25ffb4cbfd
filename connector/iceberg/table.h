/* An Iceberg table as one open sink knows it: the files of its current snapshot, and what the next
 * commit is to add and remove. After a failure it can only be closed. */
#ifndef FR_ICEBERG_TABLE_H
#define FR_ICEBERG_TABLE_H

#include "iceberg/catalog.h"
#include "iceberg/partition.h"

typedef enum fr_ice_content { FR_ICE_DATA, FR_ICE_DELETES } fr_ice_content;

/* Holds every value of a column, as fr_ice_ordinal gives them. */
typedef struct fr_ice_range {
    int64_t low, high;
} fr_ice_range;

typedef struct fr_ice_manifest {
    struct fr_ice_manifest *next;
    json_t *entry;    /* in a manifest list */
    size_t live;      /* files that it lists and has not deleted */
    bool is_replaced; /* by the commit under way */
} fr_ice_manifest;

typedef struct fr_ice_file {
    struct fr_ice_file *next;
    char *location;
    fr_ice_content content;
    const fr_ice_spec *spec;
    json_t *partition;
    int64_t rows, bytes;
    fr_buffer record;     /* a manifest's `data_file` */
    fr_ice_range *ranges; /* of a data file: one for each of the table's columns */

    fr_ice_manifest *manifest; /* NULL until it is committed */
    int64_t snapshot_id, data_sequence, file_sequence;
    bool is_removed;                /* by the next commit */
    fr_ice_manifest *next_manifest; /* which lists it in the commit under way */

    /* See iceberg/deletes.h. */
    uint8_t *deleted; /* a bit for each row, or NULL */
    int64_t deleted_rows;
    bool has_new_deletes;
    json_t *targets; /* of a file of deletes: the set of the data files that it is about */

    char *index; /* the path of its fr_ice_index, or NULL */
} fr_ice_file;

#define FR_ICE_EACH_FILE(file, table)                                                              \
    for (fr_ice_file * (file) = (table)->files; file; (file) = (file)->next)

typedef struct fr_ice_table {
    const fr_sink_setup *setup;
    const fr_ice_config *config;
    fr_arena *arena;
    fr_ice_catalog *catalog;
    fr_parquet *parquet;
    const char *scratch;

    /* These hold for as long as it is open. */
    const char *location, *uuid, *schema_json;
    int64_t schema_id;
    fr_numbered_schema schema;
    FR_LIST(const fr_ice_spec *) specs; /* those met so far */
    const fr_ice_spec *spec;            /* of new files */

    char cursor[FR_CURSOR_SIZE]; /* the last that this writer committed, or "" */
    int64_t snapshot_id;
    fr_ice_manifest *manifests;
    fr_ice_file *files;
    bool knows_deletes;
    bool depends_on_files; /* the next commit is right only on top of this very snapshot */
    bool has_strays;       /* files of this writer that no snapshot lists may be lying about */
} fr_ice_table;

/* Borrows `setup`. Makes the table if need be, adds the columns that it lacks, and tells the host
 * of the writer's cursor. */
FR_NODISCARD fr_code fr_ice_table_open(const fr_sink_setup *setup, fr_ice_table **out,
                                       fr_error *err);
void fr_ice_table_close(fr_ice_table *table);

/* Takes in what others have committed. If the work so far cannot stand on that, it fails with a
 * retryable FR_E_CONFLICT, and the next opening does the work again. */
FR_NODISCARD fr_code fr_ice_table_refresh(fr_ice_table *table, fr_error *err);
FR_NODISCARD fr_code fr_ice_table_spec(fr_ice_table *table, int64_t id, const fr_ice_spec **out,
                                       fr_error *err);

/* Each of these is in `arena`. */
const char *fr_ice_scratch_path(const fr_ice_table *table, fr_arena *arena);
/* For a new file in "data" or "metadata". Its name starts with the writer's, and with the sequence
 * number that the next commit would have. */
const char *fr_ice_new_location(const fr_ice_table *table, const char *folder, const char *ending,
                                fr_arena *arena);

/* As fr_parquet_read, wherever the file is. */
FR_NODISCARD fr_code fr_ice_read_rows(fr_ice_table *table, const fr_ice_file *file,
                                      const fr_numbered_schema *schema, fr_parquet_visitor visit,
                                      void *context, fr_error *err);
void fr_ice_file_free(fr_ice_file *file);
void fr_ice_manifests_free(fr_ice_manifest *first);

#endif
