/* Messages worked out from the specification, above all those that no writer would make. The
 * integration tests cover what fastavro writes. */
#include "support/format_fixture.h"

#include "format/formats.h"

#define BYTES(text) .input = (text), .size = sizeof(text) - 1
#define RECORD(fields) "schema={\"type\":\"record\",\"name\":\"r\",\"fields\":[" fields "]}"
#define FIELD(name, type) "{\"name\":\"" name "\",\"type\":" type "}"
#define ARRAY_OF(type) "{\"type\":\"array\",\"items\":" type "}"

static void bare_messages(void **state) {
    static const format_case cases[] = {
        {"the specification's record, with the schema made from the columns",
         "a BIGINT NOT NULL;b VARCHAR NOT NULL",
         "\x36\x06"
         "foo",
         "27,foo"},
        {"nullable columns are unions with null first", "a INTEGER;t TIMESTAMP_MS",
         BYTES("\0\x02\xCF\x0F"), .want = "NULL,1969-12-31 23:59:59"},
        {"a block that gives its size", "a BIGINT[]", BYTES("\x03\x04\x06\x36\x02\x01\0"),
         .want = "[3, 27, -1]", RECORD(FIELD("a", ARRAY_OF("\"long\"")))},
        {"a long needs its unit", "t TIMESTAMP", "\x02", " ! column t: \"1\" is a number",
         RECORD(FIELD("t", "\"long\""))},
        {"given", "t TIMESTAMP", "\x02", "1970-01-01 00:00:01",
         RECORD(FIELD("t", "\"long\"")) "&timestamp-format.standard=epoch-seconds"},
        {"a bare value goes into the one column", "k VARCHAR", "\x02k", "k", "schema=\"string\""},
        {"a long that an INT cannot hold", "n INTEGER", "\x80\x80\x80\x80\x10",
         " ! column n: \"2147483648\" is out of range", RECORD(FIELD("n", "\"long\""))},
        {"an unknown type", "n INTEGER", "",
         " ! 'avro.schema': the Avro schema is not valid: field n: there is no type called lnog",
         RECORD(FIELD("n", "\"lnog\""))},
    };
    check_messages(*state, &fr_avro_format, cases, FR_COUNT(cases));
}

static void damage_is_refused(void **state) {
    static const format_case cases[] = {
        {"strings", "s VARCHAR NOT NULL",
         "\x08"
         "abc\f\x01\f\x02\xFF\f\x02"
         "ab\f\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F",
         " ! column s: not valid Avro: it ends ! column s: not valid Avro: a length is negative"
         " ! column s: not valid Avro: a string is not UTF-8 ! not valid Avro: 1 bytes follow"
         " ! column s: not valid Avro: it ends"},
        {"numbers and branches", "n INTEGER",
         "\x04\f\x01\f\x02\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01\f\x02\x80\x80\x80\x80\x10",
         " ! column n: not valid Avro: a union of 2 has no choice 2 ! column n: not valid Avro: a "
         "union"
         " ! column n: not valid Avro: a number is longer ! column n: not valid Avro: an int is "
         "over"},
        {"billions of items that take no bytes", "a INTEGER[]", "\xFE\xFF\xFF\xFF\x7F",
         " ! column a: the record has more than 4000000 values",
         RECORD(FIELD("a", ARRAY_OF("\"null\"")))},
        {"a record that holds itself for ever", "n INTEGER", "",
         " ! the record is nested more than 128 deep", RECORD(FIELD("self", "\"r\""))},
    };
    check_messages(*state, &fr_avro_format, cases, FR_COUNT(cases));
}

#define MARKER "0123456789abcdef"
#define HEADER                                                                                     \
    "Obj\x01\x02\x16"                                                                              \
    "avro.schema\x0A\"int\"\0" MARKER

static void container_files(void **state) {
    static const format_case cases[] = {
        {"whole", "n INTEGER", BYTES(HEADER "\x04\x04\x02\x04" MARKER), .want = "1;2"},
        {"cut", "n INTEGER", BYTES(HEADER "\x02\x02\x02" MARKER "\x04\x04\x02"),
         .want = "1 ! record 2: the data ends in the middle"},
        {"a wrong marker", "n INTEGER",
         BYTES(HEADER "\x02\x02\x02"
                      "fedcba9876543210"),
         .want = " ! record 1: an Avro block is damaged"},
        {"a count that is too low", "n INTEGER", BYTES(HEADER "\x02\x04\x02\x04" MARKER),
         .want = "1 ! record 2: an Avro block has bytes after its last record"},
        {"not a container", "n INTEGER", "{\"n\":1}", " ! it does not start as an Avro container"},
    };
    check_files(*state, &fr_avro_format, cases, FR_COUNT(cases));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bare_messages),
        cmocka_unit_test(damage_is_refused),
        cmocka_unit_test(container_files),
    };
    return cmocka_run_group_tests(tests, store_setup, store_teardown);
}
