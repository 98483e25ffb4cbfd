"""MySQL's and MariaDB's types come out the same from the snapshot and from the log."""

import json
import random
import struct
from contextlib import closing

from support.cdc import CHUNK_SIZE, assert_level
from support.sources import wait_for_state
from support.wait import wait_equal

NINES = "9" * 35 + "." + "9" * 30
MANY = [f"m{n}" for n in range(300)]


def labels(names):
    return ", ".join(f"'{name}'" for name in names)


# The server's type, ours, and each value with the text that ours must show; one text if the same.
TYPES = [
    ("tinyint", "TINYINT", ["-128", "127"]),
    ("tinyint unsigned", "SMALLINT", ["0", "255"]),
    ("tinyint(1)", "BOOLEAN", [(0, "false"), (1, "true"), (-2, "true")]),
    ("smallint", "SMALLINT", ["-32768", "32767"]),
    ("smallint unsigned", "INT", ["65535"]),
    ("mediumint", "INT", ["-8388608", "8388607", "-1"]),
    ("mediumint unsigned", "INT", ["16777215"]),
    ("int", "INT", ["-2147483648", "2147483647"]),
    ("int(8) zerofill", "STRING", ["42", "4294967295"]),
    ("bigint", "BIGINT", ["-9223372036854775808", "9223372036854775807"]),
    ("bigint unsigned", "DECIMAL(20, 0)", ["18446744073709551615"]),
    ("decimal(38, 9)", "DECIMAL(38, 9)", [f"-{'9' * 29}.999999999", "0.000000001", "0.000000000"]),
    ("decimal(5, 0)", "DECIMAL(5, 0)", ["-99999", "0"]),
    ("decimal(4, 4)", "STRING", ["-0.0001", "0.9999"]),
    ("decimal(6, 2) zerofill", "STRING", ["0.50", "12.00"]),
    ("decimal(65, 30)", "STRING", [NINES, f"-{NINES}", f"1000000000.{'0' * 29}1"]),
    ("float", "FLOAT", [(3.4028234e38, "3.4028235e+38"), (16777215, "16777215.0"), "0.1", "1e-45"]),
    ("float(7, 2)", "FLOAT", ["12345.67"]),
    ("double", "DOUBLE", ["-1.7976931348623157e+308", "5e-324", "0.30000000000000004", "0.0"]),
    ("double(10, 3)", "DOUBLE", ["1234567.891"]),
    ("bit(1)", "BOOLEAN", [(1, "true"), (0, "false")]),
    ("bit(10)", "BYTES", [(0x241, "\\x02A")]),
    ("bit(64)", "DECIMAL(20, 0)", [(2**64 - 1, "18446744073709551615")]),
    ("year", "INT", ["1901", "2155", (0, "0")]),
    ("date", "DATE", ["0001-01-01", "9999-12-31", ("0000-00-00", None), ("2031-00-09", None)]),
    ("date", "STRING", ["0000-00-00", "2031-00-09", "2031-02-30"]),
    ("time", "TIME(0)", ["00:00:00", "23:59:59"]),
    ("time(1)", "STRING", ["-838:59:58.9", "-00:00:00.1", "838:59:59.0"]),
    ("time(4)", "STRING", ["-00:00:01.0001", "12:00:00.9999"]),
    ("time(6)", "INTERVAL", ["-838:59:58.999999", "00:00:00.000001"]),
    ("datetime", "TIMESTAMP(0)", ["1000-01-01 00:00:00", ("0000-00-00 00:00:00", None)]),
    ("datetime(3)", "STRING", ["2031-00-09 01:02:03.040", "0000-00-00 00:00:00.000"]),
    ("datetime(6)", "TIMESTAMP(6)", ["9999-12-31 23:59:59.999999", ("2031-02-30 01:00:00", None)]),
    # The server's zone is +08:00, and the table's is New York's.
    (
        "timestamp(6) NULL",
        "TIMESTAMP_LTZ(6)",
        [
            ("1970-01-01 08:00:01", "1970-01-01 00:00:01+00"),
            ("2038-01-19 11:14:07.999999", "2038-01-19 03:14:07.999999+00"),
            ("0000-00-00 00:00:00", None),
        ],
    ),
    (
        "timestamp(2) NULL",
        "TIMESTAMP(3)",
        [
            ("2030-01-01 08:00:00.25", "2029-12-31 19:00:00.25"),
            ("2030-07-01 08:00:00", "2030-06-30 20:00:00"),
        ],
    ),
    ("char(3)", "STRING", ["", ("a  ", "a"), " b"]),
    ("char(255)", "STRING", ["😀" * 255]),
    ("varchar(63)", "STRING", ["a ", "\0'\\\"", "😀" * 63]),
    ("varchar(64)", "STRING", ["😀" * 64]),
    ("varchar(9) charset latin1", "STRING", ["é€\x81ÿ"]),
    ("varchar(9) charset latin1", "BYTES", [("é", "\\xE9")]),
    ("varchar(9) charset gbk", "STRING", ["中文 \\乗"]),
    ("varchar(9) charset sjis", "STRING", ["表\\~ｱ"]),
    ("varchar(9) charset cp1251", "STRING", ["Жук"]),
    ("char(9) charset utf16", "STRING", [("a😀 ", "a😀"), ""]),
    ("tinytext", "STRING", ["x" * 255]),
    ("text", "JSON", ['{"a": [1]}']),
    ("mediumtext", "STRING", ["y" * 70_000]),
    ("longtext", "STRING", [""]),
    ("binary(4)", "BYTES", [(b"a", "a\\x00\\x00\\x00"), (b"\xffa  ", "\\xFFa  ")]),
    ("binary(16)", "UUID", [(bytes(range(15, -1, -1)), "0f0e0d0c-0b0a-0908-0706-050403020100")]),
    ("varbinary(300)", "BYTES", [(b"a\0", "a\\x00"), (b"", "")]),
    ("longblob", "BYTES", [(b"\xfe" * 300, "\\xFE" * 300)]),
    ("enum('é', 'it''s', 'a\\\\b') charset latin1", "STRING", ["é", "it's", "a\\b", ("other", "")]),
    (f"enum({labels(MANY)})", "STRING", ["m0", "m299"]),
    (f"set({labels(MANY[:64])})", "STRING", ["", ("m63,m0", "m0,m63"), ",".join(MANY[:64])]),
    ("set('a', 'b')", "ARRAY<STRING>", [("b,a", "[a, b]"), ("", "[]")]),
    ("json", "JSON", ['{"a": [1, 2.5, null, true], "bb": "é\\n"}', "null", '""']),
]
POINT = struct.pack("<IBIdd", 0, 1, 1, 0, 0)
TYPES.append(("point", "BYTES", [(POINT, "".join(f"\\x{byte:02X}" for byte in POINT))]))
OWN_TYPES = {
    "mariadb": [
        ("uuid", "UUID", ["123e4567-e89b-12d3-a456-426614174000"]),
        (
            "uuid",
            "STRING",
            ["f47ac10b-58cc-4372-a567-0e02b2c30000", "018f4567-e89b-72d3-a456-42661417400a"],
        ),
        ("inet4", "STRING", ["10.0.0.0", "0.0.0.0"]),
        ("inet6", "STRING", ["2001:db8::", "::ffff:1.2.3.4"]),
    ],
    "mysql": [("vector(2)", "ARRAY<FLOAT>", [(struct.pack("<ff", 1.5, -2), "[1.5, -2.0]")])],
}


def test_each_type_at_its_extremes(mysql, agent):
    types = TYPES + OWN_TYPES[mysql.server.name]
    cases = [
        (column, *(value if isinstance(value, tuple) else (value, value)))
        for column, (_, _, values) in enumerate(types)
        for value in values
    ]
    theirs = ", ".join(f"c{column} {kind[0]}" for column, kind in enumerate(types))
    ours = ", ".join(f"c{column} {kind[1]}" for column, kind in enumerate(types))
    mysql.run(f"CREATE TABLE t (id int PRIMARY KEY, twice int AS (2 * id) VIRTUAL, {theirs})")

    def insert(first):
        with closing(mysql.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute("SET sql_mode = 'ALLOW_INVALID_DATES'")
            for key, (column, value, _) in enumerate(cases, first):
                mark = "_binary %s" if isinstance(value, bytes) else "%s"
                cursor.execute(f"INSERT INTO t (id, c{column}) VALUES (%s, {mark})", (key, value))

    insert(0)
    options = {"server-time-zone": "America/New_York"}
    agent.start(mysql.captured("t", f"id INT PRIMARY KEY, twice INT, {ours}", options))
    assert_level(mysql, agent, "SELECT count(*) FROM t")
    insert(len(cases))
    assert_level(mysql, agent, "SELECT count(*) FROM t")
    texts = ", ".join(f"c{column}::STRING" for column in range(len(types)))
    wrong = []
    for key, row in enumerate(agent.sql(f"SELECT twice, {texts} FROM t ORDER BY id")):
        column, _, expected = cases[key % len(cases)]
        if row != [2 * key, *(expected if at == column else None for at in range(len(types)))]:
            wrong.append((key >= len(cases), types[column][:2], row[column + 1], expected))
    assert wrong == []
    nulled = 2 * sum(expected is None for _, _, expected in cases)
    wait_equal(lambda: agent.metrics().value("freshet_source_nulled_values_total"), nulled)


def random_json(chance, depth):
    kind = chance.randrange(7 if depth else 5)
    if kind == 0:
        return chance.choice([None, True, False, 2**64 - 1, -(2**63), 65535, -32769, 2**31])
    if kind == 1:
        return chance.randrange(-(10 ** chance.randrange(19)), 10 ** chance.randrange(19))
    if kind == 2:
        return round(chance.uniform(-10, 10), chance.randrange(18)) * 10.0 ** chance.randint(
            -20, 20
        )
    if kind == 3:
        return float(f"{chance.randrange(1000)}e{chance.randint(-25, 25)}")
    if kind == 4:
        return "".join(chance.choices('a"\\/\n\t\x01\x7fé😀', k=chance.choice([0, 3, 200])))
    items = [random_json(chance, depth - 1) for _ in range(chance.randrange(8))]
    return items if kind == 5 else {"é" * chance.randrange(9): item for item in items}


def test_logged_json_and_text_are_as_the_server_prints_them(mysql, agent):
    charsets = ["latin2", "latin7", "cp1250", "cp850", "cp866", "koi8r", "koi8u", "greek", "gb2312"]
    charsets += [
        "gbk",
        "hebrew",
        "tis620",
        "euckr",
        "sjis",
        "cp932",
        "ujis",
        "eucjpms",
        "ucs2",
        "utf32",
        "latin5",
    ]
    theirs = ", ".join(f"{name}_text text charset {name}" for name in charsets)
    mysql.run(f"CREATE TABLE t (id int PRIMARY KEY, j json, {theirs})")
    ours = ", ".join(f"{name}_text STRING" for name in charsets)
    agent.start(mysql.captured("t", f"id INT PRIMARY KEY, j STRING, {ours}"))
    wait_for_state(agent, "RUNNING")

    chance = random.Random(1)
    documents = [random_json(chance, 3) for _ in range(300)]
    documents.append({"large": list(range(-70_000, 70_000, 7)), "after": [True, 2**31, "x"]})
    rows = [(key, json.dumps(each), *[None] * len(charsets)) for key, each in enumerate(documents)]
    mysql.insert("t", rows)
    # A set that lacks a character stores a question mark.
    letters = [
        *range(32, 0x600),
        *range(0xE01, 0xE5C),
        *range(0x2010, 0x2270),
        *range(0x3000, 0x30F7),
    ]
    text = "".join(map(chr, [*letters, *range(0x4E00, 0x5200), *range(0xAC00, 0xAD00)]))
    mysql.run(
        "SET sql_mode = ''",
        f"INSERT INTO t VALUES (-1, NULL{f', _utf8mb4 0x{text.encode().hex()}' * len(charsets)})",
        """INSERT INTO t (id, j) VALUES (-2, json_array(-1.50, 0.000, 12345678901234567890.123,
           DATE '2031-02-03', TIME '-100:02:03.5', TIMESTAMP '2031-02-03 04:05:06.000007'))""",
    )
    if mysql.server.name == "mysql":
        mysql.run("INSERT INTO t (id, j) VALUES (-3, json_array(x'ff', binary repeat('a', 200)))")
    assert_level(mysql, agent, "SELECT count(*) FROM t")
    assert agent.sql("SELECT * FROM t ORDER BY id") == mysql.run("SELECT * FROM t ORDER BY id")


# The key's type, ours, and values whose order on the server is not that of their text.
KEYS = [
    ("bigint unsigned", "DECIMAL(20, 0)", [0, 9, 10, 2**62, 2**63, 2**64 - 1]),
    ("bigint", "BIGINT", [-(2**63), -(2**62) + 1, -1, 2**62 - 1, 2**63 - 1]),
    ("decimal(30, 2)", "DECIMAL(30, 2)", ["-1.5", f"{10**27}.01", f"{10**27}.02"]),
    ("float", "FLOAT", [0.1, 0.2, 1e-30, 1e30]),
    ("varchar(9) charset latin1", "STRING", ["", "a", "B", "é", "z'\\", "Ö"]),
    ("varchar(9) collate utf8mb4_bin", "STRING", ["a", "B", "A", "😀", "a,b"]),
    ("varbinary(9)", "BYTES", [b"", b"\0", b"\xff", b"\xff\0"]),
    ("enum('z', 'y', '1')", "STRING", ["z", "y", "1"]),
    ("bit(9)", "INT", [0, 48, 511]),
    ("datetime(6)", "TIMESTAMP(6)", ["2030-01-01", "2030-01-01 00:00:00.000001"]),
    ("timestamp", "TIMESTAMP_LTZ(0)", ["2030-01-01 00:00", "2030-01-01 01:00", "2030-01-01 09:00"]),
    ("time", "STRING", ["-10:00:00", "-01:00:00", "100:00:00", "20:00:00"]),
]
UUIDS = [f"{first}0000000-0000-1000-8000-00000000000{last}" for first in "19" for last in "28"]


def test_any_key_is_read_in_chunks(mysql, agent):
    keys = KEYS + ([("uuid", "UUID", UUIDS)] if mysql.server.name == "mariadb" else [])
    script, counts = "", []
    for number, (theirs, ours, values) in enumerate(keys):
        mysql.run(f"CREATE TABLE t{number} (k {theirs}, n int, PRIMARY KEY (k, n))")
        mysql.insert(f"t{number}", [(value, n) for value in values for n in range(3)])
        columns = f"k {ours}, n INT, PRIMARY KEY (k, n)"
        script += mysql.captured(f"t{number}", columns, {CHUNK_SIZE: 2})
        counts.append(3 * len(values))
    # With no primary key, a unique one serves. Long rows make a chunk stop short.
    mysql.run(
        "CREATE TABLE `a``b` (`x``y` int NOT NULL UNIQUE, body longblob)",
        f"INSERT INTO `a``b` SELECT n, repeat('x', 1 << 20) FROM {mysql.numbers(20)}",
    )
    script += mysql.captured("t", '"x`y" INT PRIMARY KEY, body BYTES', source="a`b")
    agent.start(script)
    query = ", ".join(f"(SELECT count(*) FROM t{number})" for number in range(len(keys)))
    agent.wait_for_rows(f"SELECT {query}, (SELECT count(*) FROM t)", [[*counts, 20]])
    dumps = "SELECT count(*) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'"
    mysql.run("DELETE FROM t0")
    agent.wait_for_rows("SELECT count(*) FROM t0", [[0]])
    wait_equal(lambda: mysql.run("FLUSH BINARY LOGS", dumps), [[1]])
