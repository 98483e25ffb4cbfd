import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.RowKind;

/** The connector 'checksum': what checksum.c is to freshet. Each subtask appends a line. */
public final class ChecksumSink implements DynamicTableSinkFactory {
    private static final class Writer implements SinkWriter<RowData> {
        private final String path;
        private final LogicalType[] types;
        private long rows;
        private long sum;

        Writer(String path, LogicalType[] types) {
            this.path = path;
            this.types = types;
        }

        private static long numberOf(BinaryStringData text) {
            text.ensureMaterialized();
            int size = text.getSizeInBytes();
            if (size == 0) return 0;
            return (long) size << 16 | (text.byteAt(0) & 255) << 8 | text.byteAt(size - 1) & 255;
        }

        private long numberOf(RowData row, int column) {
            if (row.isNullAt(column)) return -1;
            if (types[column] instanceof DecimalType type) {
                return row.getDecimal(column, type.getPrecision(), type.getScale()).toUnscaledLong();
            }
            return switch (types[column].getTypeRoot()) {
                case BIGINT -> row.getLong(column);
                case TIMESTAMP_WITHOUT_TIME_ZONE -> row.getTimestamp(column, 3).getMillisecond();
                case VARCHAR -> numberOf((BinaryStringData) row.getString(column));
                default -> throw new IllegalArgumentException("No checksum of " + types[column]);
            };
        }

        @Override
        public void write(RowData row, Context context) {
            long hash = 0;
            for (int column = 0; column < types.length; column++) {
                hash = (hash + numberOf(row, column)) * 0x9E3779B97F4A7C15L;
                hash ^= hash >>> 29;
            }
            RowKind kind = row.getRowKind();
            long sign = kind == RowKind.DELETE || kind == RowKind.UPDATE_BEFORE ? -1 : 1;
            rows += sign;
            sum += sign * hash;
        }

        @Override
        public void flush(boolean endOfInput) {}

        @Override
        public void close() throws IOException {
            String line = rows + " " + Long.toUnsignedString(sum) + "\n";
            Files.writeString(Path.of(path), line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        }
    }

    private record Table(String path, LogicalType[] types) implements DynamicTableSink {
        @Override
        public ChangelogMode getChangelogMode(ChangelogMode requested) {
            return ChangelogMode.all();
        }

        @Override
        public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
            String file = path; // so that the lambda, which is serialised, does not hold this table
            LogicalType[] columns = types;
            return SinkV2Provider.of((Sink<RowData>) unused -> new Writer(file, columns));
        }

        @Override
        public DynamicTableSink copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "checksum";
        }
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        var types = context.getPhysicalRowDataType().getLogicalType().getChildren();
        return new Table(context.getCatalogTable().getOptions().get("path"), types.toArray(LogicalType[]::new));
    }

    @Override
    public String factoryIdentifier() {
        return "checksum";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }
}
