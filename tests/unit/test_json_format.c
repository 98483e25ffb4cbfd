#include "support/format_fixture.h"

#include "core/buffer.h"
#include "format/formats.h"
#include "format/json_tape.h"

/* The cases write ' for ", and ` for '. */
static const char *quoted(fr_arena *arena, const char *text) {
    char *copy = fr_arena_strdup(arena, text);
    for (char *at = copy; at && *at; at++)
        *at = (char)(*at == '\'' ? '"' : *at == '`' ? '\'' : *at);
    return copy;
}

static void check_cases(store_fixture *f, const fr_format *format, bool as_files,
                        const format_case *cases, size_t count) {
    format_case *copies = fr_arena_copy(f->arena, cases, count * sizeof *cases);
    for (size_t i = 0; i < count; i++) {
        copies[i].input = quoted(f->arena, cases[i].input);
        copies[i].want = quoted(f->arena, cases[i].want);
    }
    (as_files ? check_files : check_messages)(f, format, copies, count);
}
#define CHECK(format, as_files, cases) check_cases(*state, format, as_files, cases, FR_COUNT(cases))

static void numbers_are_exact_or_refused(void **state) {
    static const format_case cases[] = {
        {"a bad value and a cut message between good ones", "n INTEGER",
         "{'n':1}\f{'n':'pear'}\f{'n':\f{'n':4}",
         "1;4 ! column n: 'pear' is not a valid INT ! not valid JSON"},
        {"the ends of BIGINT", "n BIGINT",
         "{'n':9223372036854775807}\f{'n':-9223372036854775808}\f{'n':9223372036854775808}",
         "9223372036854775807;-9223372036854775808 ! column n: '9223372036854775808' is out of"},
        {"small and unsigned", "a TINYINT;b UTINYINT;c UBIGINT",
         "{'a':-128,'b':255,'c':18446744073709551615}\f{'a':128}\f{'b':-1}",
         "-128,255,18446744073709551615 ! column a ! column b"},
        {"the ends of HUGEINT", "n HUGEINT",
         "{'n':170141183460469231731687303715884105727}\f"
         "{'n':170141183460469231731687303715884105728}",
         "170141183460469231731687303715884105727 ! column n"},
        {"whole numbers in other forms", "n INTEGER", "{'n':'12'}\f{'n':1.0}\f{'n':12e2}\f{'n':-0}",
         "12;1;1200;0"},
        {"a fraction is never dropped", "n INTEGER",
         "{'n':1.5}\f{'n':1e-400}\f{'n':true}\f{'n':''}",
         " ! column n: '1.5' has a fraction ! column n ! column n ! column n"},
        {"decimals round halves away from zero", "d DECIMAL(10,2)",
         "{'d':1.005}\f{'d':-1.005}\f{'d':0.30000000000000004}\f{'d':'12.5'}\f{'d':1.25E+2}",
         "1.01;-1.01;0.30;12.50;125.00"},
        {"rounding may overflow", "d DECIMAL(4,2)",
         "{'d':99.994}\f{'d':99.995}\f{'d':1e999999999999}",
         "99.99 ! column d: '99.995' is out of range for DECIMAL(4, 2) ! column d"},
        {"digits that a double would lose", "d DECIMAL(38,10)",
         "{'d':1234567890123456789012345678.01234567894999999999}",
         "1234567890123456789012345678.0123456789"},
        {"junk after digits", "d DECIMAL(10,2)", "{'d':12.3.4abc}\f{'d':'12.3.4abc'}",
         " ! not valid JSON ! column d"},
        {"doubles", "d DOUBLE",
         "{'d':0.1}\f{'d':5e-324}\f{'d':1.7976931348623157e308}\f{'d':'NaN'}\f{'d':'-Infinity'}\f"
         "{'d':9007199254740993}\f{'d':1e309}",
         "0.1;5e-324;1.7976931348623157e+308;nan;-inf;9007199254740992.0 ! column d: '1e309' is "
         "out"},
        {"floats", "f FLOAT", "{'f':0.1}\f{'f':16777217}\f{'f':1e39}", "0.1;16777216.0 ! column f"},
        {"booleans", "b BOOLEAN", "{'b':true}\f{'b':'FALSE'}\f{'b':1}\f{'b':2}\f{'b':'pear'}",
         "true;false;true ! column b ! column b"},
    };
    CHECK(&fr_json_format, false, cases);
}

static void times_take_their_unit_and_zone(void **state) {
    static const format_case cases[] = {
        {"SQL and ISO text", "t TIMESTAMP",
         "{'t':'2026-03-04 "
         "05:06:07.5'}\f{'t':'2026-03-04T05:06:07Z'}\f{'t':'2026-03-04T05:06+05:30'}\f"
         "{'t':'2026-01-01 23:00:00-0800'}\f{'t':'2024-02-29'}",
         "2026-03-04 05:06:07.5;2026-03-04 05:06:07;2026-03-03 23:36:00;2026-01-02 07:00:00;"
         "2024-02-29 00:00:00"},
        {"no date is invented", "t TIMESTAMP",
         "{'t':'2026-02-29 00:00:00'}\f{'t':'0000-00-00 00:00:00'}\f{'t':'2026-01-01 24:00:00'}\f"
         "{'t':'1900-02-29'}\f{'t':'03/04/2026'}\f{'t':'2026-01-01 10:00:00 PST'}",
         " ! column t ! column t ! column t ! column t ! column t ! column t"},
        {"cut to the precision, never into the next second", "t TIMESTAMP_MS;n TIMESTAMP_NS",
         "{'t':'1969-12-31 23:59:59.9999','n':'2026-01-01 00:00:00.123456789'}\f{'n':'2300-01-01'}",
         "1969-12-31 23:59:59.999,2026-01-01 00:00:00.123456789 ! column n"},
        {"a number needs a unit", "t TIMESTAMP", "{'t':86400000}",
         " ! column t: '86400000' is a number, and TIMESTAMP needs its unit: set "
         "`json.timestamp-format.standard` to `epoch-millis`"},
        {"milliseconds", "t TIMESTAMP",
         "{'t':86400000}\f{'t':-1000}\f{'t':253370764800000}\f{'t':'2026-01-01 00:00:00'}\f"
         "{'t':1767225600000000}",
         "1970-01-02 00:00:00;1969-12-31 23:59:59;9999-01-01 00:00:00;2026-01-01 00:00:00"
         " ! column t: '1767225600000000' lies outside",
         "timestamp-format.standard=epoch-millis"},
        {"seconds with a fraction", "t TIMESTAMPTZ", "{'t':1767225600.25}\f{'t':'-0.5'}",
         "2026-01-01 00:00:00.25+00;1969-12-31 23:59:59.5+00",
         "timestamp-format.standard=epoch-seconds"},
        {"dates and times", "d DATE;t TIME",
         "{'d':'0001-01-01','t':'23:59:59.999999'}\f{'d':'2026-01-01 10:00:00'}\f{'d':20000}",
         "0001-01-01,23:59:59.999999 ! column d: '2026-01-01 10:00:00' has a time ! column d"},
        {"intervals", "i INTERVAL", "{'i':'P1Y2M3DT4H5M6.5S'}\f{'i':'2 days -01:30:00'}\f{'i':'P'}",
         "1 year 2 months 3 days 04:05:06.5;2 days -01:30:00 ! column i"},
    };
    CHECK(&fr_json_format, false, cases);
}

static void text_and_nested_values(void **state) {
    static const format_case cases[] = {
        {"escapes, and lengths round the inline limit", "s VARCHAR",
         "{'s':'\\u00e9\\ud83d\\ude00\\''}\f{'s':'123456789012'}\f{'s' : '1234567890123' "
         "}\f{'s':''}",
         "é😀';123456789012;1234567890123;"},
        {"anything goes into a string", "s VARCHAR",
         "{'s':1.50}\f{'s':true}\f{'s':{ 'a' : [1, 'x'] }}", "1.50;true;{'a':[1,'x']}"},
        {"JSON keeps its digits", "j JSON",
         "{'j':[123456789012345678901234567890.0,{}]}\f{'j':'x'}",
         "[123456789012345678901234567890.0,{}];'x'"},
        {"bytes are base64", "b BLOB", "{'b':'AP8='}\f{'b':'a b'}", "\\x00\\xFF ! column b"},
        {"UUIDs", "u UUID", "{'u':'F0112233-4455-6677-8899-aabbccddeeff'}\f{'u':'f011'}",
         "f0112233-4455-6677-8899-aabbccddeeff ! column u"},
        {"rows", "r STRUCT(a INTEGER, b STRUCT(c INTEGER[]))",
         "{'r':{'A':1,'b':{'c':[2,null]}}}\f{'r':{}}\f{'r':null}\f{'r':[1]}",
         "{`a`: 1, `b`: {`c`: [2, NULL]}};{`a`: NULL, `b`: NULL};NULL"
         " ! column r: an array is not a valid ROW"},
        {"a half-written value leaves nothing behind", "a STRUCT(x INTEGER[])[]",
         "{'a':[{'x':[1]}]}\f{'a':[{'x':[2]},{'x':[3,'z']}]}\f{'a':[{'x':[]},null]}",
         "[{`x`: [1]}];[{`x`: []}, NULL] ! column a[2].x[2]: 'z'"},
        {"the last of a map's equal keys wins", "m MAP(INTEGER, INTEGER[])",
         "{'m':{'1':[1],'2':[2],'01':[3]}}\f{'m':{}}\f{'m':{'x':[]}}",
         "{2=[2], 1=[3]};{} ! column m: a key: 'x'"},
        {"an array is several rows, or none", "n INTEGER", "[{'n':1},{'n':2}]\f[{'n':3},4]\f[]",
         "1;2 ! item 2 of the array: a row must be a JSON object"},
    };
    CHECK(&fr_json_format, false, cases);
}

static void keys_and_options(void **state) {
    static const format_case cases[] = {
        {"an exact key beats one in another case, in either order", "id INTEGER",
         "{'id':1,'ID':2}\f{'ID':2,'id':1}\f{'Id':3}\f{'id':4,'id':5}\f{'\\u0069d':6}\f{'idx':7}",
         "1;1;3;5;6;NULL"},
        {"NOT NULL", "n INTEGER NOT NULL", "{}\f{'n':null}", " ! column n is NOT NULL ! column n"},
        {"a missing key, but not a null", "n INTEGER", "{'n':null}\f{}",
         "NULL ! there is no key 'n'", "fail-on-missing-field=true"},
        {"only the bad value becomes NULL", "n INTEGER;a INTEGER[];m MAP(INTEGER, INTEGER)",
         "{'n':'x','a':[1,'y'],'m':{'1':1,'z':2}}\f{'n'\f{'m':{'3':4}}",
         "NULL,[1, NULL],NULL;NULL,NULL,{3=4} ! not valid JSON", "ignore-parse-errors=true"},
        {"the two do not go together", "n INTEGER", "{}", " ! `json.fail-on-missing-field` and",
         "ignore-parse-errors=true&fail-on-missing-field=true"},
        {"a byte order mark", "n INTEGER", "\xEF\xBB\xBF{'n':1}", "1"},
    };
    CHECK(&fr_json_format, false, cases);
}

static void all_of_a_message_is_checked(void **state) {
    static const char *const broken[] = {
        "",
        " ",
        "{'n':1}{'n':2}",
        "{'n':1},{'n':2}",
        "{'n':1}]",
        "{'n':1}],[{'n':2}",
        "[{'n':1}",
        "{'n':1,}",
        "{'n':1",
        "{n:1}",
        "{'n' 1}",
        "{'n':1,'x':tru}",
        "{'n':1,'x':nulll}",
        "{'n':1,'x':01}",
        "{'n':1,'x':1.}",
        "{'n':1,'x':-}",
        "{'n':1,'x':1e}",
        "{'n':1,'x':NaN}",
        "{'n':1,'x':[1 2]}",
        "{'n':1,'x':[1,]}",
        "{'n':1,'x':[}}",
        "{'n':1,'x':'a':1}",
        "{'n':1,'x':1'a'}",
        "{'n':1,'x':'\\q'}",
        "{'n':1,'x':'\\ud800'}",
        "{'n':1,'x':'\xFF'}",
        "{'n':1,'x':'a\nb'}",
        "{'n':1,'x':'a}",
        "{'n':1,'x':{'y'}}",
        "{'n':1,'x':,}",
    };
    format_case cases[FR_COUNT(broken)];
    for (size_t i = 0; i < FR_COUNT(broken); i++) {
        /* The longer message leaves brackets in the parser's buffer, which must not be read. */
        const char *input = fr_arena_printf(((store_fixture *)*state)->arena,
                                            "{'x':[[[[[[[[]]]]]]]],'y':[[[[]]]]}\f%s", broken[i]);
        cases[i] = (format_case){broken[i], "n INTEGER", input, "NULL ! not valid JSON"};
    }
    CHECK(&fr_json_format, false, cases);
}

static const char *repeated(fr_arena *arena, const char *text, size_t count) {
    size_t size = strlen(text);
    char *all = fr_arena_alloc(arena, size * count + 1, 1);
    for (size_t at = 0; at < size * count; at++) all[at] = text[at % size];
    return all;
}

static void limits_are_refused_by_name(void **state) {
    fr_arena *arena = ((store_fixture *)*state)->arena;
    const char *nested[2];
    for (size_t i = 0; i < 2; i++)
        nested[i] = fr_arena_printf(arena, "{'n':1,'x':%s%s}", repeated(arena, "[", 127 + i),
                                    repeated(arena, "]", 127 + i));
    const format_case cases[] = {
        {"at the deepest", "n INTEGER", nested[0], "1"},
        {"too deep", "n INTEGER", nested[1], " ! the JSON is nested more than 128 deep"},
    };
    CHECK(&fr_json_format, false, cases);

    fr_json_tape *tape = fr_json_tape_new();
    const fr_json_token *root = NULL;
    fr_bytes huge = {fr_arena_alloc(arena, FR_MOST_MESSAGE_BYTES + 1, 1),
                     FR_MOST_MESSAGE_BYTES + 1};
    EXPECT_ERROR(fr_json_tape_parse(tape, huge, &root, &unit_error), FR_E_LIMIT, "64 MB");
    fr_json_tape_free(tape);
}

static void the_fast_kernel_runs(void **state) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || getenv("SIMDJSON_FORCE_IMPLEMENTATION")) skip();
    assert_true(!strcmp(fr_json_kernel(), "haswell") || !strcmp(fr_json_kernel(), "icelake"));
#else
    skip();
#endif
}

static void files_of_every_layout(void **state) {
    static const format_case cases[] = {
        {"lines", "n INTEGER", "\xEF\xBB\xBF{'n':1}\r\n\r\n  {'n':2}", "1;2"},
        {"old Mac line ends", "n INTEGER", "{'n':1}\r{'n':2}\r", "1;2"},
        {"a cut first line takes no other with it", "n INTEGER", "{'n':\n{'n':2}\n\n{'n':'x'}\n",
         "2 ! line 1: not valid JSON ! line 4: column n"},
        {"an array", "n INTEGER;s VARCHAR", " [\n {'n':1,'s':'],\\'{'},\n 7,\n {'n':2}]\n",
         "1,],'{;2,NULL ! line 3: a row must be a JSON object"},
        {"objects over several lines", "n INTEGER", "{\n  'n': 1\n}\n{\n  'n': 2\n}", "1;2"},
        {"a cut array", "n INTEGER", "[{'n':1},\n{'n':2}",
         "1;2 ! line 2: not valid JSON: the array"},
        {"a missing comma", "n INTEGER", "[{'n':1} {'n':2}]",
         "1 ! line 1: not valid JSON: expected"},
        {"nothing", "n INTEGER", "", ""},
        {"numbers in strings", "n DOUBLE",
         "{'n':'1.234'}\n{'n':'1,234'}\n{'n':'1,234.5'}\n{'n':'1,234'}\n{'n':'1,5'}\n{'n':''}",
         "1.234;1234.5;1234.0;NULL ! line 2: column n: '1,234' is ambiguous ! line 5: column n"},
        {"types for a new table", NULL,
         "{'a':1,'b':1,'c':'2026-01-01','d':[],'e':{'x':true},'f':null,'g':1,'h':'2026-01-01T00:"
         "00Z'}\n"
         "{'A':2,'b':1.5,'c':'2026-01-01 10:00:00','d':['x'],'e':{'y':1e2},'g':[],"
         "'i':99999999999999999999}",
         "a BIGINT;b DOUBLE;c TIMESTAMP;d VARCHAR[];e STRUCT('x' BOOLEAN, 'y' DOUBLE);f VARCHAR;"
         "g JSON;h TIMESTAMP WITH TIME ZONE;i HUGEINT"},
    };
    CHECK(&fr_json_format, true, cases);
}

static void debezium_events(void **state) {
    static const format_case cases[] = {
        {"each operation, and tombstones", "id INTEGER;v VARCHAR",
         "{'op':'r','after':{'id':1,'v':'a'}}\f"
         "{'before':{'id':3,'v':'a'},'after':{'id':30,'v':'b'},'op':'u'}\f"
         "{'before':null,'after':{'id':1,'v':'c'},'op':'u'}\f{'op':'d','before':{'id':1}}\f\fnull\f"
         "{'schema':null,'payload':null}\f{'op':'m'}",
         "1,a;-U 3,a;+U 30,b;+U 1,c;-D 1,NULL"},
        {"what must not pass in silence", "id INTEGER",
         "{'op':'t'}\f{'id':1}\f{'op':'x'}\f{'op':'d','before':null}\f"
         "{'op':'u','before':{'id':1},'after':{'id':'x'}}",
         " ! the source`s table was truncated ! it is not a Debezium event ! 'x' is not one"
         " ! the event`s operation is 'd' ! column id"},
        {"the schema gives units and scales", "d DATE;t TIMESTAMP;n DECIMAL(9,2);v DOUBLE;j JSON",
         "{'schema':{'fields':[{'field':'after','fields':["
         "{'field':'d','name':'io.debezium.time.Date'},"
         "{'field':'t','name':'io.debezium.time.MicroTimestamp'},"
         "{'field':'n','name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'2'}}]}"
         "]},"
         "'payload':{'op':'c','after':{'d':365,'t':86400000001,'n':'z8c=',"
         "'v':{'scale':1,'value':'Dw=='},'j':'{\\'a\\': 1}'}}}",
         "1971-01-01,1970-01-02 00:00:00.000001,-123.45,1.5,{'a':1}"},
        {"without it a unit is not guessed", "t TIMESTAMP;n DECIMAL(9,2)",
         "{'op':'c','after':{'t':1}}\f{'op':'c','after':{'n':'z8c='}}",
         " ! column t: '1' is a number ! column n: 'z8c=' is not a valid DECIMAL(9, 2). If it is a "
         "decimal in base64"},
        {"the placeholder takes the value before", "id INTEGER;v VARCHAR",
         "{'op':'u','before':{'id':1,'v':'long'},'after':{'id':1,'v':'__debezium_unavailable_value'"
         "}}",
         "-U 1,long;+U 1,long"},
        {"or else is marked", "id INTEGER;v VARCHAR",
         "{'op':'u','after':{'id':1,'v':'__debezium_unavailable_value'}}",
         "+U 1,NULL ? v is unchanged"},
        {"metadata",
         "id INTEGER;t TIMESTAMPTZ@source.timestamp;p MAP(VARCHAR, VARCHAR)@source.properties",
         "{'op':'u','before':{'id':1},'after':{'id':2},'source':{'ts_ms':1500}}",
         "-U 1,1970-01-01 00:00:01.5+00,{ts_ms=1500};+U 2,1970-01-01 00:00:01.5+00,{ts_ms=1500}"},
    };
    CHECK(&fr_debezium_json_format, false, cases);
}

static void canal_events(void **state) {
    static const format_case cases[] = {
        {"old has only what changed", "id INTEGER;v VARCHAR;k VARCHAR[]@pk-names",
         "{'type':'INSERT','isDdl':false,'pkNames':['id'],'data':[{'id':'1','v':null}]}\f"
         "{'type':'UPDATE','data':[{'id':'1','v':'a'},{'id':'3','v':'b'}],'old':[{'v':null},{'id':'"
         "2'}]}\f"
         "{'type':'ALTER','isDdl':true,'data':null}\f{'type':'DELETE','data':[{'id':'1','v':'a'}]}",
         "1,NULL,[id];-U 1,NULL,NULL;+U 1,a,NULL;-U 2,b,NULL;+U 3,b,NULL;-D 1,a,NULL"},
        {"what must not pass in silence", "id INTEGER",
         "{'type':'TRUNCATE','isDdl':true}\f{'type':'UPDATE','data':[{'id':'1'}],'old':[]}\f{'id':"
         "1}",
         " ! the source`s table was truncated ! the update has fewer ! it is not a Canal event"},
        {"a pattern matches whole names", "id INTEGER",
         "{'type':'INSERT','table':'t_12','data':[{'id':'1'}]}\f"
         "{'type':'INSERT','table':'t_12_old','data':[{'id':'2'}]}\f"
         "{'type':'INSERT','table':'t_d','data':[{'id':'3'}]}",
         "1", "table.include=t_\\d+"},
    };
    CHECK(&fr_canal_json_format, false, cases);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_exact_or_refused),
        cmocka_unit_test(times_take_their_unit_and_zone),
        cmocka_unit_test(text_and_nested_values),
        cmocka_unit_test(keys_and_options),
        cmocka_unit_test(all_of_a_message_is_checked),
        cmocka_unit_test(limits_are_refused_by_name),
        cmocka_unit_test(the_fast_kernel_runs),
        cmocka_unit_test(files_of_every_layout),
        cmocka_unit_test(debezium_events),
        cmocka_unit_test(canal_events),
    };
    return cmocka_run_group_tests(tests, store_setup, store_teardown);
}
