/* The Avro schemas of version 2 of the table format. Readers find fields by their ids. */
#ifndef FR_ICEBERG_MANIFEST_SCHEMAS_H
#define FR_ICEBERG_MANIFEST_SCHEMAS_H

// clang-format off
#define LONG "\"long\""
#define INT "\"int\""
#define STRING "\"string\""
#define BYTES "\"bytes\""
#define BOOLEAN "\"boolean\""
#define NEEDED(id, name, type) "{\"name\":\"" name "\",\"type\":" type ",\"field-id\":" #id "}"
#define OPTIONAL(id, name, type)                                                                   \
    "{\"name\":\"" name "\",\"type\":[\"null\"," type "],\"default\":null,\"field-id\":" #id "}"
#define RECORD(name, fields) "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"
#define LIST(id, item) "{\"type\":\"array\",\"items\":" item ",\"element-id\":" #id "}"
#define BY_COLUMN(key_id, value_id, type)                                                          \
    "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":"                                       \
    RECORD("k" #key_id "_v" #value_id, NEEDED(key_id, "key", INT) "," NEEDED(value_id, "value", type)) "}"

/* The %s takes the fields of a partition. */
#define FR_ICE_ENTRY_SCHEMA RECORD("manifest_entry",                                               \
    NEEDED(0, "status", INT) ","                                                                   \
    OPTIONAL(1, "snapshot_id", LONG) ","                                                           \
    OPTIONAL(3, "sequence_number", LONG) ","                                                       \
    OPTIONAL(4, "file_sequence_number", LONG) ","                                                  \
    NEEDED(2, "data_file", RECORD("r2",                                                            \
        NEEDED(134, "content", INT) ","                                                            \
        NEEDED(100, "file_path", STRING) ","                                                       \
        NEEDED(101, "file_format", STRING) ","                                                     \
        NEEDED(102, "partition", RECORD("r102", "%s")) ","                                         \
        NEEDED(103, "record_count", LONG) ","                                                      \
        NEEDED(104, "file_size_in_bytes", LONG) ","                                                \
        OPTIONAL(108, "column_sizes", BY_COLUMN(117, 118, LONG)) ","                               \
        OPTIONAL(109, "value_counts", BY_COLUMN(119, 120, LONG)) ","                               \
        OPTIONAL(110, "null_value_counts", BY_COLUMN(121, 122, LONG)) ","                          \
        OPTIONAL(137, "nan_value_counts", BY_COLUMN(138, 139, LONG)) ","                           \
        OPTIONAL(125, "lower_bounds", BY_COLUMN(126, 127, BYTES)) ","                              \
        OPTIONAL(128, "upper_bounds", BY_COLUMN(129, 130, BYTES)) ","                              \
        OPTIONAL(131, "key_metadata", BYTES) ","                                                   \
        OPTIONAL(132, "split_offsets", LIST(133, LONG)) ","                                        \
        OPTIONAL(135, "equality_ids", LIST(136, INT)) ","                                          \
        OPTIONAL(140, "sort_order_id", INT) ","                                                    \
        OPTIONAL(143, "referenced_data_file", STRING))))

#define FR_ICE_LIST_SCHEMA RECORD("manifest_file",                                                 \
    NEEDED(500, "manifest_path", STRING) ","                                                       \
    NEEDED(501, "manifest_length", LONG) ","                                                       \
    NEEDED(502, "partition_spec_id", INT) ","                                                      \
    NEEDED(517, "content", INT) ","                                                                \
    NEEDED(515, "sequence_number", LONG) ","                                                       \
    NEEDED(516, "min_sequence_number", LONG) ","                                                   \
    NEEDED(503, "added_snapshot_id", LONG) ","                                                     \
    NEEDED(504, "added_files_count", INT) ","                                                      \
    NEEDED(505, "existing_files_count", INT) ","                                                   \
    NEEDED(506, "deleted_files_count", INT) ","                                                    \
    NEEDED(512, "added_rows_count", LONG) ","                                                      \
    NEEDED(513, "existing_rows_count", LONG) ","                                                   \
    NEEDED(514, "deleted_rows_count", LONG) ","                                                    \
    OPTIONAL(507, "partitions", LIST(508, RECORD("r508",                                           \
        NEEDED(509, "contains_null", BOOLEAN) ","                                                  \
        OPTIONAL(518, "contains_nan", BOOLEAN) ","                                                 \
        OPTIONAL(510, "lower_bound", BYTES) ","                                                    \
        OPTIONAL(511, "upper_bound", BYTES)))) ","                                                 \
    OPTIONAL(519, "key_metadata", BYTES))
// clang-format on

#endif
