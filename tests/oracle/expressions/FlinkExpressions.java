import java.io.FileReader;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Period;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.InputGroup;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * FlinkExpressions SETTINGS FILE: FILE is JSON with `setup` statements and `questions`, each a time
 * zone and an expression or a query. It writes an answer for each to FILE.done.
 */
public final class FlinkExpressions {
    private static final int BATCH = 40;
    /** The job runs in this JVM, so values get out even if a later expression fails it. */
    private static final Map<Integer, Map<String, Object>> ANSWERS = new ConcurrentHashMap<>();

    private static final Map<Integer, String> TYPES = new ConcurrentHashMap<>();

    private record Question(int number, String sql) {}

    /** Hides a constant from the planner, and gives it the type that a column would have. */
    public static final class Column extends ScalarFunction {
        public Object eval(Object value) {
            return value;
        }

        @Override
        public boolean isDeterministic() {
            return false;
        }

        @Override
        public TypeInference getTypeInference(DataTypeFactory factory) {
            return TypeInference.newBuilder()
                    .outputTypeStrategy(call -> Optional.of(of(call.getArgumentDataTypes().get(0))))
                    .build();
        }

        private static DataType of(DataType type) {
            if (type.getLogicalType().is(LogicalTypeRoot.CHAR)) return DataTypes.STRING();
            return type.nullable();
        }
    }

    public static final class Keep extends ScalarFunction {
        public Boolean eval(Integer number, @DataTypeHint(inputGroup = InputGroup.ANY) Object value) {
            var answer = new LinkedHashMap<String, Object>(Map.of("type", TYPES.get(number)));
            answer.put("value", plain(value));
            ANSWERS.put(number, answer);
            return true;
        }

        @Override
        public boolean isDeterministic() {
            return false;
        }
    }

    /** As JSON can hold it without loss. A map is a list of pairs, and a row a list. */
    private static Object plain(Object value) {
        if (value == null || value instanceof Boolean) return value;
        if (value instanceof BigDecimal exact) return exact.toPlainString();
        if (value instanceof byte[] bytes) return HexFormat.of().formatHex(bytes);
        if (value instanceof Duration length) return length.toMillis() + " ms";
        if (value instanceof Period length) return length.toTotalMonths() + " months";
        List<Object> parts = new ArrayList<>();
        if (value instanceof Row row) {
            for (int i = 0; i < row.getArity(); i++) parts.add(plain(row.getField(i)));
        } else if (value instanceof Map<?, ?> map) {
            map.forEach((key, item) -> parts.add(plain(new Object[] {key, item})));
        } else if (value.getClass().isArray()) {
            for (int i = 0; i < Array.getLength(value); i++) parts.add(plain(Array.get(value, i)));
        } else {
            return value.toString();
        }
        return parts;
    }

    private static void refuse(Question question, Throwable cause) {
        while (cause.getCause() != null) cause = cause.getCause();
        String reason = cause.toString().lines().findFirst().orElseThrow();
        ANSWERS.put(question.number, Map.of("error", reason.replaceFirst("^[a-z0-9.]+\\.", "")));
    }

    private static List<Row> finalRows(Table table) throws Exception {
        List<Row> rows = new ArrayList<>();
        try (var changes = table.execute().collect()) {
            while (changes.hasNext()) {
                Row row = changes.next();
                boolean adds = row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER;
                row.setKind(RowKind.INSERT);
                if (adds) rows.add(row);
                else rows.remove(row);
            }
        }
        return rows;
    }

    /** Flink cannot hand every array to a function, so a failure is tried again without one. */
    private static void evaluateAlone(TableEnvironment tables, Question question) {
        try {
            Row row = finalRows(tables.sqlQuery("SELECT " + question.sql)).get(0);
            new Keep().eval(question.number, row.getField(0));
        } catch (Exception | AssertionError thrown) {
            refuse(question, thrown);
        }
    }

    /** One job answers many expressions, and goes on after the one that fails it. */
    private static void evaluate(TableEnvironment tables, List<Question> batch) {
        if (batch.isEmpty()) return;
        String list =
                batch.stream()
                        .map(each -> "keep_answer(" + each.number + ", " + each.sql + ")")
                        .collect(Collectors.joining(", "));
        try {
            finalRows(tables.sqlQuery("SELECT " + list));
        } catch (Exception | AssertionError thrown) {
            var rest = batch.stream().filter(each -> !ANSWERS.containsKey(each.number)).toList();
            if (batch.size() == 1) {
                evaluateAlone(tables, batch.get(0));
            } else if (!rest.isEmpty()) {
                int cut = rest.size() < batch.size() ? 1 : rest.size() / 2;
                evaluate(tables, rest.subList(0, cut));
                evaluate(tables, rest.subList(cut, rest.size()));
            }
        }
    }

    private static List<String> typesOf(Table table) {
        return table.getResolvedSchema().getColumnDataTypes().stream()
                .map(type -> type.toString().replace(" NOT NULL", ""))
                .toList();
    }

    private static void answer(TableEnvironment tables, List<Question> questions) {
        List<Question> valid = new ArrayList<>();
        for (Question question : questions) {
            try {
                if (question.sql.matches("(?s)(SELECT|WITH) .*")) {
                    Table table = tables.sqlQuery(question.sql);
                    var answer = new LinkedHashMap<String, Object>();
                    answer.put("names", table.getResolvedSchema().getColumnNames());
                    answer.put("types", typesOf(table));
                    answer.put("rows", plain(finalRows(table).toArray()));
                    ANSWERS.put(question.number, answer);
                } else {
                    TYPES.put(question.number, typesOf(tables.sqlQuery("SELECT " + question.sql)).get(0));
                    if (question.sql.startsWith("ARRAY_")) evaluateAlone(tables, question);
                    else valid.add(question);
                }
            } catch (Exception | AssertionError thrown) {
                refuse(question, thrown);
            }
        }
        for (int i = 0; i < valid.size(); i += BATCH) {
            evaluate(tables, valid.subList(i, Math.min(i + BATCH, valid.size())));
            System.err.println(ANSWERS.size() + " answers so far");
        }
    }

    /** Left to itself, Flink would take seconds to start a cluster for each job. */
    private static Configuration onOneCluster(Properties settings) throws Exception {
        var configuration = ConfigurationUtils.createConfiguration(settings);
        var cluster =
                new MiniCluster(
                        new MiniClusterConfiguration.Builder()
                                .setConfiguration(configuration)
                                .setCommonBindAddress("127.0.0.1")
                                .setNumSlotsPerTaskManager(4)
                                .build());
        cluster.start();
        configuration.setString("execution.target", "remote");
        configuration.setString("rest.port", "" + cluster.getRestAddress().get().getPort());
        return configuration;
    }

    private static void run(String[] arguments) throws Exception {
        Properties settings = new Properties();
        settings.load(new FileReader(arguments[0]));
        var json = new ObjectMapper();
        var input = json.readTree(Files.readString(Path.of(arguments[1])));
        var tables = TableEnvironment.create(onOneCluster(settings));
        tables.createTemporarySystemFunction("as_column", Column.class);
        tables.createTemporarySystemFunction("keep_answer", Keep.class);
        for (var statement : input.get("setup")) tables.executeSql(statement.asText());

        Map<String, List<Question>> byZone = new LinkedHashMap<>();
        int count = 0;
        for (var each : input.get("questions")) {
            byZone.computeIfAbsent(each.get(0).asText(), zone -> new ArrayList<>())
                    .add(new Question(count++, each.get(1).asText()));
        }
        byZone.forEach(
                (zone, questions) -> {
                    tables.getConfig().set("table.local-time-zone", zone);
                    answer(tables, questions);
                });
        Files.writeString(Path.of(arguments[1] + ".done"), json.writeValueAsString(ANSWERS));
    }

    /** Flink's threads would keep the JVM alive. */
    public static void main(String[] arguments) {
        try {
            run(arguments);
        } catch (Exception thrown) {
            thrown.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }
}
