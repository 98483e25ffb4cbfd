/* An event of the binary log, and places in that log. */
#ifndef FR_MYSQL_EVENT_H
#define FR_MYSQL_EVENT_H

#include "core/buffer.h"
#include "mysql/wire.h"

/* From 160 on they are MariaDB's own. */
enum {
    FR_EVENT_QUERY = 2,
    FR_EVENT_STOP = 3,
    FR_EVENT_ROTATE = 4,
    FR_EVENT_INTVAR = 5,
    FR_EVENT_APPEND_BLOCK = 9,
    FR_EVENT_DELETE_FILE = 11,
    FR_EVENT_RAND = 13,
    FR_EVENT_USER_VAR = 14,
    FR_EVENT_FORMAT = 15,
    FR_EVENT_XID = 16,
    FR_EVENT_BEGIN_LOAD = 17,
    FR_EVENT_LOAD_QUERY = 18,
    FR_EVENT_TABLE_MAP = 19,
    FR_EVENT_ROWS_V1 = 23, /* three of each kind of rows: written, updated and deleted */
    FR_EVENT_INCIDENT = 26,
    FR_EVENT_HEARTBEAT = 27,
    FR_EVENT_ROWS_QUERY = 29,
    FR_EVENT_ROWS_V2 = 30,
    FR_EVENT_GTID = 33,
    FR_EVENT_ANONYMOUS_GTID = 34,
    FR_EVENT_PREVIOUS_GTIDS = 35,
    FR_EVENT_TRANSACTION_CONTEXT = 36,
    FR_EVENT_VIEW_CHANGE = 37,
    FR_EVENT_XA_PREPARE = 38,
    FR_EVENT_PARTIAL_UPDATE = 39,
    FR_EVENT_PAYLOAD = 40,
    FR_EVENT_HEARTBEAT_V2 = 41,
    FR_EVENT_TAGGED_GTID = 42,
    FR_EVENT_ANNOTATE_ROWS = 160,
    FR_EVENT_CHECKPOINT = 161,
    FR_EVENT_MARIADB_GTID = 162,
    FR_EVENT_GTID_LIST = 163,
    FR_EVENT_START_ENCRYPTION = 164,
    FR_EVENT_COMPRESSED_QUERY = 165,
    FR_EVENT_COMPRESSED_ROWS_V1 = 166,
    FR_EVENT_COMPRESSED_ROWS_V2 = 169
};

enum { FR_MYSQL_HEADER_SIZE = 19, FR_MYSQL_FIRST_OFFSET = 4, FR_MYSQL_LARGEST_EVENT = 1 << 30 };

typedef struct fr_mysql_event {
    uint8_t type;
    uint32_t time, server;
    uint32_t end;       /* its offset in the file, or 0 if it does not say */
    fr_mysql_wire body; /* without the checksum */
} fr_mysql_event;

/* Returns NULL, or what is wrong with it. A file's first event sets *has_checksum. */
const char *fr_mysql_event_open(fr_bytes bytes, bool *has_checksum, fr_mysql_event *out);
bool fr_mysql_begins_group(const fr_mysql_event *event); /* a transaction, or a lone statement */

typedef struct fr_mysql_rows_kind {
    enum { FR_MYSQL_WRITTEN, FR_MYSQL_UPDATED, FR_MYSQL_DELETED } change;
    bool has_extra, is_compressed;
} fr_mysql_rows_kind;
bool fr_mysql_holds_rows(uint8_t type, fr_mysql_rows_kind *out);

/* Replaces what is left of the wire, which MariaDB has compressed, by bytes in `scratch`. */
void fr_mysql_inflate(fr_mysql_wire *wire, fr_buffer *scratch);

/* Reads the events out of a transaction that MySQL has compressed. */
typedef struct fr_mysql_payload fr_mysql_payload;
fr_mysql_payload *fr_mysql_payload_open(fr_mysql_wire body);
/* False if it is damaged. The event lasts until the next call, and has no `data` at the end. */
bool fr_mysql_payload_next(fr_mysql_payload *payload, fr_bytes *event);
void fr_mysql_payload_close(fr_mysql_payload *payload);

/* A mark is the file's number and then the offset, in 32 bits each. */
static inline int64_t fr_mysql_mark(uint32_t file, uint32_t offset) {
    return (int64_t)file << 32 | offset;
}
static inline uint32_t fr_mysql_file_of(int64_t mark) {
    return (uint32_t)(mark >> 32);
}
static inline uint32_t fr_mysql_offset_of(int64_t mark) {
    return (uint32_t)mark;
}
int64_t fr_mysql_mark_of(const char *file_name, int64_t offset); /* or FR_UNKNOWN */
/* `base` is a file's name up to its last dot. */
void fr_mysql_file_name(fr_buffer *out, const char *base, int64_t mark);

#endif
