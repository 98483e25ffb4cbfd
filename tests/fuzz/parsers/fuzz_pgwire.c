/* What a client may send to the PostgreSQL port. The first byte picks the parser, and the second
 * its type, format or message. */
#include "core/text.h"
#include "server/pg/scram.h"
#include "server/pg/statement.h"

#include <assert.h>
#include <jansson.h>
#include <string.h>

static void read_message(char type, fr_bytes body, fr_arena *arena) {
    fr_error err;
    fr_pg_message message;
    fr_pg_statement statement;
    fr_parameters parameters;
    if (fr_pg_read_message(type, body, arena, &message, &err) != FR_OK) return;
    if (type != 'P' && type != 'B') return;
    const char *sql = type == 'P' ? message.text : "INSERT INTO t VALUES ($1, 1 = ANY($2))";
    if (fr_pg_statement_read(sql, &message.oids, arena, &statement, &err) == FR_OK)
        (void)!fr_pg_statement_bind(&statement, type == 'B' ? &message : NULL, false, arena,
                                    &parameters, &err);
}

static void read_value(unsigned choice, fr_bytes sent) {
    size_t count = 0;
    while (fr_pg_scalars[count].oid) count++;
    fr_pg_type type = {&fr_pg_scalars[(choice >> 2) % FR_MAX(count, 1)], choice & 1};
    fr_buffer text = {0};
    if (fr_pg_decode(type, sent, choice & 2, &text, &(fr_error){0}) == FR_OK)
        assert(strlen(fr_buffer_str(&text)) == text.size &&
               fr_utf8_valid(fr_buffer_str(&text), text.size));
    fr_buffer_free(&text);
}

static fr_code copy_in_pieces(fr_copy_reader *reader, fr_bytes data, size_t step) {
    fr_error err;
    for (size_t at = 0; at < data.size; at += step)
        FR_TRY(fr_copy_read(reader, (fr_bytes){data.data + at, FR_MIN(step, data.size - at)}, false,
                            &err));
    return fr_copy_read(reader, (fr_bytes){"", 0}, true, &err);
}

/* Where the data is cut must make no difference. */
static void read_copy(unsigned choice, fr_bytes data, fr_arena *arena) {
    fr_field fields[] = {{"a", "VARCHAR"}, {"b", choice & 4 ? "VARCHAR" : "BLOB[]"}};
    fr_copy_plan plan = {(fr_copy_format)(choice % 3), choice & 8, false, ',', '"',
                         choice & 16 ? '\\' : '"',     "N"};
    fr_copy_reader whole = {&plan, fr_pg_types_of(&(fr_fields){fields, 2}, arena)}, cut = whole;
    fr_code rc = copy_in_pieces(&whole, data, FR_MAX(data.size, 1));
    assert((copy_in_pieces(&cut, data, 1) == FR_OK) == (rc == FR_OK));
    if (rc == FR_OK) {
        assert(strcmp(fr_buffer_str(&whole.rows), fr_buffer_str(&cut.rows)) == 0);
        json_t *rows =
            json_loads(fr_arena_printf(arena, "[%s]", fr_buffer_str(&whole.rows)), 0, NULL);
        assert(rows && (int64_t)json_array_size(rows) == whole.count);
        json_decref(rows);
    }
    fr_copy_reader_free(&whole);
    fr_copy_reader_free(&cut);
}

static void log_in(size_t first, fr_bytes messages, fr_arena *arena) {
    static const fr_scram_secrets secrets = {.keys = {{true}}};
    fr_scram scram = {&secrets, arena};
    fr_buffer reply = {0};
    first = FR_MIN(first, messages.size);
    if (fr_scram_first(&scram, (fr_bytes){messages.data, first}, &reply)) {
        const char *last = fr_arena_printf(arena, "%s%.*s", scram.expected,
                                           (int)(messages.size - first), messages.data + first);
        assert(fr_scram_last(&scram, (fr_bytes){last, strlen(last)}, &reply) == -1);
    }
    fr_buffer_free(&reply);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    fr_arena *arena = fr_arena_new();
    fr_bytes rest = {(const char *)data + 2, size - 2};
    switch (data[0] % 5) {
    case 0: (void)!fr_pg_read_greeting(rest, arena, &(fr_pg_greeting){0}, &(fr_error){0}); break;
    case 1: read_message((char)data[1], rest, arena); break;
    case 2: read_value(data[1], rest); break;
    case 3: read_copy(data[1], rest, arena); break;
    default: log_in(data[1], rest, arena);
    }
    fr_arena_free(arena);
    return 0;
}
