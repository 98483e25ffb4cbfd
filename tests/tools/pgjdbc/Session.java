import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.UUID;

/** What a JDBC client does, against the tables of test_pg_clients.py. */
public final class Session {
  private Session() {}

  static void expect(Object got, Object wanted) {
    if (!Objects.deepEquals(got, wanted)) {
      throw new AssertionError("got " + got + ", and not " + wanted);
    }
  }

  static List<String> column(ResultSet rows, String name) throws SQLException {
    List<String> values = new ArrayList<>();
    while (rows.next()) {
      values.add(rows.getString(name));
    }
    return values;
  }

  static void describe(DatabaseMetaData about) throws SQLException {
    expect(
        column(about.getTables(null, "main", "%", new String[] {"TABLE"}), "TABLE_NAME"),
        List.of("orders", "totals"));
    expect(column(about.getSchemas(null, "oth%"), "TABLE_SCHEM"), List.of("other"));
    expect(
        column(about.getColumns(null, "main", "orders", "%"), "TYPE_NAME"),
        List.of("int8", "int4", "text", "numeric", "_text", "timestamp"));
    expect(
        column(about.getColumns(null, "main", "orders", "price"), "DECIMAL_DIGITS"), List.of("2"));
    expect(
        column(about.getPrimaryKeys(null, "main", "orders"), "COLUMN_NAME"), List.of("line", "id"));
  }

  /** The driver turns to binary after five runs of a statement. */
  static void bindAndRead(Connection db) throws SQLException {
    Object[] values = {
      true,
      Short.MIN_VALUE,
      Integer.MAX_VALUE,
      Long.MIN_VALUE,
      0.1f,
      Double.MAX_VALUE,
      new BigDecimal("-1234567890123456789012345678.0000000001"),
      "\u5b83's",
      new byte[] {0, -1, '\\'},
      LocalDate.of(-43, 3, 15),
      LocalTime.of(23, 59, 59, 999999000),
      Timestamp.valueOf("1969-12-31 23:59:59.000001"),
      java.sql.Date.valueOf("2026-02-28"),
      OffsetDateTime.parse("2026-03-29T01:30:00.5Z"),
      UUID.fromString("f81d4fae-7dec-11d0-a765-00a0c91e6bf6"),
      new Long[] {1L, null, Long.MAX_VALUE},
    };
    db.createStatement()
        .execute(
            "CREATE TABLE work.java (run INT, a BOOLEAN, b SMALLINT, c INT, d BIGINT, e FLOAT,"
                + " f DOUBLE, g DECIMAL(38, 10), h STRING, i BYTES, j DATE, k TIME, l TIMESTAMP,"
                + " m DATE, n TIMESTAMPTZ, o UUID, p BIGINT[])");
    PreparedStatement insert =
        db.prepareStatement("INSERT INTO work.java VALUES (?" + ", ?".repeat(values.length) + ")");
    PreparedStatement select = db.prepareStatement("SELECT * FROM work.java WHERE run = ?");
    for (int run = 0; run < 7; run++) {
      insert.setInt(1, run);
      for (int i = 0; i < values.length; i++) {
        insert.setObject(i + 2, values[i]);
      }
      expect(insert.executeUpdate(), 1);
      select.setInt(1, run);
      ResultSet row = select.executeQuery();
      expect(row.next(), true);
      for (int i = 0; i < values.length; i++) {
        expect(read(row, i + 2, values[i]), values[i]);
      }
    }
    expect(select.getParameterMetaData().getParameterCount(), 1);
  }

  static Object read(ResultSet row, int column, Object like) throws SQLException {
    if (like instanceof Long[]) {
      return row.getArray(column).getArray();
    }
    return like instanceof byte[] ? row.getBytes(column) : row.getObject(column, like.getClass());
  }

  /** The statements of Flink's JDBC sink. */
  static void writeBatches(Connection db) throws SQLException {
    db.createStatement().execute("CREATE TABLE work.batch (id INT PRIMARY KEY, word STRING)");
    PreparedStatement upsert =
        db.prepareStatement(
            "INSERT INTO work.batch(id, word) VALUES (?, ?) ON CONFLICT (id)"
                + " DO UPDATE SET id=EXCLUDED.id, word=EXCLUDED.word");
    for (int id = 0; id < 100; id++) {
      upsert.setInt(1, id);
      upsert.setString(2, "w" + id);
      upsert.addBatch();
    }
    expect(Arrays.stream(upsert.executeBatch()).sum(), 100);
    PreparedStatement delete = db.prepareStatement("DELETE FROM work.batch WHERE id = ?");
    for (int id : new int[] {3, 3, 500, 4}) {
      delete.setInt(1, id);
      delete.addBatch();
    }
    expect(delete.executeBatch(), new int[] {1, 0, 0, 1});

    db.setAutoCommit(false);
    Statement paged = db.createStatement();
    paged.setFetchSize(10);
    expect(column(paged.executeQuery("SELECT word FROM work.batch"), "word").size(), 98);
    db.setAutoCommit(true);
  }

  static void cancel(Connection db) throws SQLException {
    Statement endless = db.createStatement();
    endless.setQueryTimeout(1);
    try {
      endless.execute("SELECT count(*) FROM range(100000000000000) WHERE hash(range) = 1");
      throw new AssertionError("it was not cancelled");
    } catch (SQLException error) {
      expect(error.getSQLState(), "57014");
    }
  }

  public static void main(String[] arguments) throws SQLException {
    String url = "jdbc:postgresql://" + arguments[0] + "/freshet";
    try (Connection db = DriverManager.getConnection(url, "anyone", "")) {
      describe(db.getMetaData());
      bindAndRead(db);
      writeBatches(db);
      cancel(db);
    }
    System.out.println("done");
  }
}
