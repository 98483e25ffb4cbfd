import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.factories.SerializationFormatFactory;
import org.apache.flink.types.RowKind;

/**
 * FlinkTranslations SETTINGS: runs each file that standard input names, whose statements end with
 * NUL. Into FILE.done go lines of "ran" and a topic; "row", a topic and a value; or "failed", a name
 * and why.
 *
 * <p>It is also the connector `upsert-kafka`, which here keeps each key's last value in memory.
 */
public final class FlinkTranslations implements DynamicTableSinkFactory {
    private static final Pattern SET = Pattern.compile("(?s)SET '(.*)' = '(.*)'");
    private static final Pattern NAME = Pattern.compile("`([^`]*)`");
    /** By job, topic and key. */
    private static final Map<String, Map<String, Map<List<String>, String>>> JOBS =
            new ConcurrentHashMap<>();

    private record Topic(String job, String name, RowData.FieldGetter[] key, SerializationSchema<RowData> json)
            implements Sink<RowData> {
        @Override
        public SinkWriter<RowData> createWriter(WriterInitContext context) {
            Map<List<String>, String> rows = new ConcurrentHashMap<>();
            JOBS.get(job).put(name, rows);
            try {
                json.open(context.asSerializationSchemaInitializationContext());
            } catch (Exception thrown) {
                throw new IllegalStateException(thrown);
            }
            return new SinkWriter<>() {
                @Override
                public void write(RowData row, Context ignored) {
                    var its = Arrays.stream(key).map(part -> "" + part.getFieldOrNull(row)).toList();
                    RowKind kind = row.getRowKind();
                    if (kind == RowKind.DELETE || kind == RowKind.UPDATE_BEFORE) rows.remove(its);
                    else rows.put(its, new String(json.serialize(row), StandardCharsets.UTF_8));
                }

                @Override
                public void flush(boolean atEnd) {}

                @Override
                public void close() {}
            };
        }
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context table) {
        var format =
                FactoryUtil.createTableFactoryHelper(this, table)
                        .discoverEncodingFormat(
                                SerializationFormatFactory.class,
                                ConfigOptions.key("value.format").stringType().noDefaultValue());
        var type = table.getPhysicalRowDataType();
        var key =
                Arrays.stream(table.getPrimaryKeyIndexes())
                        .mapToObj(i -> RowData.createFieldGetter(type.getChildren().get(i).getLogicalType(), i))
                        .toArray(RowData.FieldGetter[]::new);
        String name = table.getCatalogTable().getOptions().get("topic");
        String job = table.getConfiguration().get(PipelineOptions.NAME);
        return new DynamicTableSink() {
            @Override
            public ChangelogMode getChangelogMode(ChangelogMode requested) {
                return ChangelogMode.upsert();
            }

            @Override
            public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
                return SinkV2Provider.of(new Topic(job, name, key, format.createRuntimeEncoder(context, type)));
            }

            @Override
            public DynamicTableSink copy() {
                return this;
            }

            @Override
            public String asSummaryString() {
                return name;
            }
        };
    }

    @Override
    public String factoryIdentifier() {
        return "upsert-kafka";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    private static String failure(String statement, Throwable thrown) {
        var name = NAME.matcher(statement);
        while (thrown.getCause() != null) thrown = thrown.getCause();
        String why = thrown + " " + Arrays.stream(thrown.getStackTrace()).limit(3).toList();
        return "failed\t" + (name.find() ? name.group(1) : "") + "\t" + why.replaceAll("\\s+", " ");
    }

    /** One insert that fails ends them all, so those are tried again in halves. */
    private static void run(TableEnvironment tables, List<String> inserts, List<String> lines) {
        String job = UUID.randomUUID().toString();
        JOBS.put(job, new ConcurrentHashMap<>());
        tables.getConfig().set(PipelineOptions.NAME, job);
        try {
            tables.executeSql("EXECUTE STATEMENT SET BEGIN " + String.join(";", inserts) + "; END").await();
            for (var topic : JOBS.remove(job).entrySet()) {
                lines.add("ran\t" + topic.getKey() + "\t");
                for (String row : topic.getValue().values())
                    lines.add("row\t" + topic.getKey() + "\t" + row);
            }
        } catch (Exception | AssertionError thrown) {
            System.err.println(inserts.size() + " inserts " + failure("", thrown));
            if (inserts.size() == 1) {
                lines.add(failure(inserts.get(0), thrown));
                return;
            }
            run(tables, inserts.subList(0, inserts.size() / 2), lines);
            run(tables, inserts.subList(inserts.size() / 2, inserts.size()), lines);
        }
    }

    private static List<String> run(Properties settings, String script) {
        var tables = TableEnvironment.create(ConfigurationUtils.createConfiguration(settings));
        List<String> lines = new ArrayList<>();
        List<String> inserts = new ArrayList<>();
        for (String statement : script.split("\0")) {
            var set = SET.matcher(statement);
            try {
                if (set.matches()) tables.getConfig().set(set.group(1), set.group(2));
                else if (statement.startsWith("CREATE")) tables.executeSql(statement);
                else inserts.add(statement);
            } catch (Exception | AssertionError thrown) {
                lines.add(failure(statement, thrown));
            }
        }
        if (!inserts.isEmpty()) run(tables, inserts, lines);
        return lines;
    }

    private static void answer(Properties settings, String path) {
        try {
            Path part = Path.of(path + ".part");
            Files.write(part, run(settings, Files.readString(Path.of(path))));
            Files.move(part, Path.of(path + ".done"));
        } catch (Throwable thrown) {
            thrown.printStackTrace();
            System.exit(1);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Properties settings = new Properties();
        settings.load(new FileReader(arguments[0]));
        var paths = new BufferedReader(new InputStreamReader(System.in));
        paths.lines().forEach(path -> new Thread(() -> answer(settings, path)).start());
        System.exit(0); // Flink's threads would keep the JVM alive
    }
}
