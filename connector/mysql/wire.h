/* Reading the log's bytes. A read past the end gives zeros, and leaves the wire broken. */
#ifndef FR_MYSQL_WIRE_H
#define FR_MYSQL_WIRE_H

#include <assert.h>
#include <freshet/batch.h>

typedef struct fr_mysql_wire {
    const char *at, *end;
    bool is_broken;
} fr_mysql_wire;

static inline fr_mysql_wire fr_wire_over(fr_bytes bytes) {
    return (fr_mysql_wire){bytes.data, bytes.data + bytes.size};
}

static inline fr_bytes fr_wire_rest(const fr_mysql_wire *wire) {
    return (fr_bytes){wire->at, (size_t)(wire->end - wire->at)};
}

static inline fr_bytes fr_wire_bytes(fr_mysql_wire *wire, uint64_t size) {
    if (size > (uint64_t)(wire->end - wire->at)) {
        *wire = (fr_mysql_wire){wire->end, wire->end, true};
        size = 0;
    }
    wire->at += size;
    return (fr_bytes){wire->at - size, size};
}

/* Low byte first. */
static inline uint64_t fr_wire_number(fr_mysql_wire *wire, size_t size) {
    fr_bytes bytes = fr_wire_bytes(wire, size);
    uint64_t value = 0;
    while (bytes.size > 0) value = value << 8 | (uint8_t)bytes.data[--bytes.size];
    return value;
}

static inline uint64_t fr_wire_high_first(fr_mysql_wire *wire, size_t size) {
    fr_bytes bytes = fr_wire_bytes(wire, size);
    uint64_t value = 0;
    for (size_t at = 0; at < bytes.size; at++) value = value << 8 | (uint8_t)bytes.data[at];
    return value;
}

static inline int64_t fr_wire_signed(fr_mysql_wire *wire, size_t size) {
    assert(size >= 1 && size <= 8);
    size_t unused = 64 - 8 * size;
    return (int64_t)(fr_wire_number(wire, size) << unused) >> unused;
}

/* A number whose first byte tells its length. */
static inline uint64_t fr_wire_packed(fr_mysql_wire *wire) {
    uint64_t first = fr_wire_number(wire, 1);
    if (first < 251) return first;
    wire->is_broken |= first == 251 || first == 255;
    return fr_wire_number(wire, first == 252 ? 2 : first == 253 ? 3 : 8);
}

static inline fr_bytes fr_wire_packed_bytes(fr_mysql_wire *wire) {
    return fr_wire_bytes(wire, fr_wire_packed(wire));
}

#endif
