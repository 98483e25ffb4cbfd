#include "support/format_fixture.h"

#include "core/buffer.h"
#include "format/formats.h"

#define SALES "id INTEGER;city VARCHAR;amount DECIMAL(10,2)"
#define CLEAN "1,Bern,1234.50;2,Köln,-7.00"
#define BYTES(text) .input = (text), .size = sizeof(text) - 1

static void saved_files_give_the_clean_table(void **state) {
    static const format_case cases[] = {
        {"clean", SALES, "id,city,amount\n1,Bern,1234.5\n2,Köln,-7\n", CLEAN},
        {"BOM, CRLF, no last line end", SALES,
         "\xEF\xBB\xBFid,city,amount\r\n1,Bern,1234.5\r\n2,Köln,-7", CLEAN},
        {"CR, and DOS's end mark", SALES, "id,city,amount\r1,Bern,1234.5\r2,Köln,-7\r\x1A", CLEAN},
        {"semicolons and a decimal comma", SALES, "id;city;amount\n1;Bern;1.234,5\n2;Köln;-7,00\n",
         CLEAN},
        {"tabs, and thousands", SALES, "id\tcity\tamount\n1\tBern\t1,234.5\n2\tKöln\t(7)\n", CLEAN},
        {"Excel's sep line", SALES, "sep=|\nid|city|amount\n1|Bern|1 234,50\n2|Köln|−7\n", CLEAN},
        {"another order, case and spacing", SALES,
         "Amount, CITY, Id\n1234.5, Bern, 1\n7-, \"Köln\", ２\n", CLEAN},
        {"apostrophes as quotes", SALES, "'id','city','amount'\n1,'Bern',1234.5\n2,'Köln',-7\n",
         CLEAN},
        {"a title, blank lines, empty rows and trailing delimiters", SALES,
         "Sales, 2026,,\n\nid,city,amount,\n1,Bern,1234.5,\n\n,,,\n2,Köln,-7\n",
         CLEAN " ? the header is on line 3 ? rows whose cells are all empty"},
        {"joined files", SALES, "id,city,amount\n1,Bern,1234.5\nid,city,amount\n2,Köln,-7\n",
         CLEAN " ? lines that repeat the header"},
        {"no header", SALES, "1;Bern;1234,5\n2;Köln;-7\n", CLEAN " ? no line names"},
        {"an extra column", SALES, "id,note,city,amount\n1,x,Bern,1234.5\n2,y,Köln,-7\n",
         CLEAN " ? its column \"note\" is not in the table"},
        {"Windows-1252, once named", SALES, "id,city,amount\n1,Bern,1234.5\n2,K\xF6ln,-7\n", CLEAN,
         "encoding=windows-1252"},
        {"UTF-16", "a VARCHAR",
         BYTES("\xFF\xFE"
               "a\0\n\0\xF6\0=\xD8\0\xDE"),
         .want = "ö😀"},
        {"UTF-16 with no mark", "a VARCHAR", BYTES("\0a\0\n\0\xF6"), .want = "ö"},
        {"spaces in names", "order_id INTEGER", "Order ID\n5\n", "5"},
        {"NULL and the empty string", "a VARCHAR;b VARCHAR;c VARCHAR;n INTEGER",
         "a,b,c,n\n,\"\",NA,NA\n", "NULL,,NA,NULL"},
        {"quotes", "a VARCHAR;b VARCHAR", "a,b\n\"x,\"\"y\"\"\nz\",5\" pipe\nq,r\n",
         "x,\"y\"\nz,5\" pipe;q,r"},
        {"other dates", "t TIMESTAMP",
         "t\n2026/3/4\n20260304\n4 Mar 2026 9:05\n\"Wed, March 4th, 2026 12:05 AM\"\n04-MAR-2026 "
         "1:02:03 pm\n",
         "2026-03-04 00:00:00;2026-03-04 00:00:00;2026-03-04 09:05:00;2026-03-04 00:05:00;"
         "2026-03-04 13:02:03"},
        {"a later date settles an earlier one", "d DATE", "d\n03/04/2026\n25/12/2026\n",
         "2026-04-03;2026-12-25"},
        {"the other way round", "d DATE", "d\n03/04/2026\n12/25/2026\n", "2026-03-04;2026-12-25"},
        {"and so with numbers", "a DOUBLE;b INTEGER", "a;b\n1.234;1\n0,5;2\n", "1234.0,1;0.5,2"},
        {"a point in a file with commas", "a DOUBLE;b INTEGER", "a,b\n1.234,1\n", "1.234,1"},
    };
    check_files(*state, &fr_csv_format, cases, FR_COUNT(cases));
}

static void doubt_is_an_error_that_names_the_option(void **state) {
    static const format_case cases[] = {
        {"day or month", "d DATE", "d\n03/04/2026\n05/05/2026\n",
         "2026-05-05 ! line 2: column d: \"03/04/2026\" is ambiguous: either the day or the month "
         "could come first. Set 'csv.date-order'"},
        {"settled", "d DATE", "d\n03/04/2026\n", "2026-04-03", "date-order=day-first"},
        {"both orders in one file", "d DATE", "d\n25/12/2026\n12/25/2026\n",
         "2026-12-25 ! line 3: column d: \"12/25/2026\" is no date with the day first"},
        {"a short year", "d DATE", "d\n25/12/26\n", " ! line 2: column d"},
        {"fraction or thousands", "a DOUBLE;b INTEGER", "a;b\n1.234;1\n",
         " ! line 2: column a: \"1.234\" is ambiguous: its mark could start a fraction or set off "
         "thousands. Set 'csv.decimal-mark'"},
        {"the same with a comma", "a DOUBLE;b INTEGER", "a,b\n\"1,234\",1\n",
         " ! line 2: column a: \"1,234\" is ambiguous"},
        {"settled", "a DOUBLE;b INTEGER", "a;b\n1.234;1\n", "1234.0,1", "decimal-mark=,"},
        {"both marks in one file", "a DOUBLE;b INTEGER", "a;b\n1,5;1\n2.5;2\n",
         "1.5,1 ! line 3: column a: \"2.5\" is no number with a decimal comma"},
        {"an unquoted decimal comma", SALES, "id,city,amount\n1,Bern,12,5\n2,Bern\n",
         " ! line 2: the record has 4 cells, but the header has 3 ! line 3: the record has 2"},
        {"data above a header", SALES, "1,Bern,5\nid,city,amount\n2,Köln,6\n",
         " ! line 2 looks like a header, but line 1 above it could be data. Set 'csv.skip-lines' "
         "to 1"},
        {"a header with other names", SALES, "nr,ort,betrag\n1,Bern,5\n",
         "1,Bern,5.00 ? no line names ! line 1: column id: \"nr\" is not a valid INT. No line "
         "names"},
        {"passed over", SALES, "nr,ort,betrag\n1,Bern,5\n", "1,Bern,5.00",
         "ignore-first-line=true"},
        {"a name twice", SALES, "id,ID,city\n1,2,x\n", " ! the header names \"ID\" twice"},
        {"an unnamed encoding", SALES, "id,city,amount\n2,K\xF6ln,-7\n",
         " ! line 2: the text is not UTF-8. Give the file's encoding"},
        {"an open quote", SALES, "id,city,amount\n1,\"a\nb\",2\n2,\"Bern,5\n3,x,1\n",
         "1,a\nb,2.00 ! line 4: the quote that opens cell 2 is never closed"},
        {"cut gzip", SALES, BYTES("\x1F\x8B\x08\0\0\0\0\0\0\x03\xCB\x4C"),
         .want = " ! the gzip data ends too soon"},
    };
    check_files(*state, &fr_csv_format, cases, FR_COUNT(cases));
}

static void columns_for_a_new_table(void **state) {
    static const format_case cases[] = {
        {"codes stay text", NULL,
         "zip,phone,host,n,price,day,ok\n01234,555 123 456,192.168.100.200,1,19.99,3/4/2026,TRUE\n"
         "12345,555 123 457,192.168.100.201,NULL,5,3/25/2026,false\n",
         "zip VARCHAR;phone VARCHAR;host VARCHAR;n BIGINT;price DOUBLE;day DATE;ok BOOLEAN"},
        {"a title, semicolons and a trailing one", NULL,
         "Report\n\na;b;c;\n1,5;x, y;2;\n2,5;z, w;3;\n", "a DOUBLE;b VARCHAR;c BIGINT"},
        {"no header", NULL, "1,x\n2,y\n", "column1 BIGINT;column2 VARCHAR"},
        {"an unnamed index", NULL, ",a,b\n0,x,y\n", "column1 BIGINT;a VARCHAR;b VARCHAR"},
        {"nothing", NULL, "", " ! it has nothing to take columns from"},
    };
    check_files(*state, &fr_csv_format, cases, FR_COUNT(cases));
}

static void records_may_cross_any_read(void **state) {
    enum { ROWS = 30000 };
    fr_buffer file = {0};
    fr_buffer want = {0};
    fr_buffer_text(&file, "n,s\r\n");
    for (int i = 0; i < ROWS; i++) {
        fr_buffer_printf(&file, "%d,\"\"\"é\n%d\"\"\"\r\n", i, i % 7);
        fr_buffer_printf(&want, "%s%d,\"é\n%d\"", i ? ";" : "", i, i % 7);
    }
    fr_buffer_text(&file, "x,y\r\n");
    fr_buffer_printf(&want, " ! line %d: column n", 2 * ROWS + 2);
    check_files(*state, &fr_csv_format,
                &(format_case){"long", "n INTEGER;s VARCHAR", file.data, want.data}, 1);
    fr_buffer_free(&file);
    fr_buffer_free(&want);
}

static void messages_follow_flink(void **state) {
    static const format_case cases[] = {
        {"empty cells", "n INTEGER;s VARCHAR", ",\f1,a\n\f1\f1,a\n2,b",
         "NULL,;1,a ! the record has 1 cell ! the message holds more than one record"},
        {"nothing is guessed", "d DATE;n DOUBLE", "25/12/2026,1\f2026-12-25,\"1,5\"",
         " ! column d ! column n"},
        {"nor learnt from an earlier message", "d DATE", "25/12/2026\f03/04/2026",
         "2026-12-25 ! column d", "decimal-mark=."},
        {"arrays and rows", "a INTEGER[];r STRUCT(x INTEGER, y VARCHAR)",
         "1;;3,4;z\f\"[1,2]\",\"{\"\"x\"\":1}\"\f1,1;2;3",
         "[1, NULL, 3],{'x': 4, 'y': z};[1, 2],{'x': 1, 'y': NULL} ! column r: \"1;2;3\" has 3 "
         "items"},
        {"escapes and a null literal", "a VARCHAR;b VARCHAR", "x\\\ty\t\\N\f\"a\\\"b\"\t\"n\"",
         "x\ty,NULL;a\"b,n", "field-delimiter=\\t&escape-character=\\&null-literal=\\N"},
        {"no quotes, and comments", "a VARCHAR;b VARCHAR", "\"a,b\"\f# note", "\"a,b\"",
         "disable-quote-character=true&allow-comments=true"},
        {"a bad value as NULL", "n INTEGER;s VARCHAR", "x,y", "NULL,y", "ignore-parse-errors=true"},
        {"a long delimiter", "n INTEGER", "1", " ! 'csv.field-delimiter' must be one",
         "field-delimiter=||"},
    };
    check_messages(*state, &fr_csv_format, cases, FR_COUNT(cases));
}

static void raw_messages(void **state) {
    static const format_case cases[] = {
        {"text", "s VARCHAR", "a,b\f\f\xFF", "a,b; ! column s: \"\\xFF\" is not UTF-8"},
        {"another charset", "s VARCHAR", "K\xF6ln", "Köln", "charset=ISO-8859-1"},
        {"numbers", "n INTEGER", "\xFF\xFF\xFF\xFE\f12", "-2 ! column n: a raw INT has 4 bytes"},
        {"the other byte order", "f FLOAT", BYTES("\0\0\xC0\x3F"), .want = "1.5",
         "endianness=little-endian"},
        {"JSON is checked", "j JSON", "[1, 2]\f[1", "[1,2] ! column j: not valid JSON"},
        {"two columns", "a VARCHAR;b VARCHAR", "x", " ! the raw format has exactly one column"},
    };
    check_messages(*state, &fr_raw_format, cases, FR_COUNT(cases));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_files_give_the_clean_table),
        cmocka_unit_test(doubt_is_an_error_that_names_the_option),
        cmocka_unit_test(columns_for_a_new_table),
        cmocka_unit_test(records_may_cross_any_read),
        cmocka_unit_test(messages_follow_flink),
        cmocka_unit_test(raw_messages),
    };
    return cmocka_run_group_tests(tests, store_setup, store_teardown);
}
