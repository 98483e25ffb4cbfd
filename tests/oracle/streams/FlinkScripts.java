import java.io.FileReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * FlinkScripts SETTINGS FILE...: runs each file, whose statements end with NUL, in a session of its
 * own. It writes FILE.done, which is empty or holds why the script failed.
 */
public final class FlinkScripts {
    private static final Pattern SET = Pattern.compile("(?s)\\s*SET '(.*)' = '(.*)'\\s*");
    /** Long enough for the last window of processing time to close. */
    private static final int ENDLESS_SECONDS = 45;

    private static void run(Properties settings, String script) throws Exception {
        var tables = TableEnvironment.create(ConfigurationUtils.createConfiguration(settings));
        for (String statement : script.split("\0")) {
            var set = SET.matcher(statement);
            if (set.matches()) {
                tables.getConfig().set(set.group(1), set.group(2));
                continue;
            }
            TableResult result = tables.executeSql(statement);
            if (result.getJobClient().isEmpty()) continue;
            if (script.contains("'scan.bounded.mode' = 'unbounded'")) {
                TimeUnit.SECONDS.sleep(ENDLESS_SECONDS);
                result.getJobClient().get().cancel().get();
            } else {
                result.await();
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Properties settings = new Properties();
        settings.load(new FileReader(arguments[0]));
        for (int i = 1; i < arguments.length; i++) {
            String failure = "";
            try {
                run(settings, Files.readString(Path.of(arguments[i])));
            } catch (Exception | AssertionError thrown) {
                Throwable cause = thrown;
                while (cause.getCause() != null) cause = cause.getCause();
                failure = cause.toString();
            }
            Files.writeString(Path.of(arguments[i] + ".done"), failure);
        }
        System.exit(0); // Flink's threads would keep the JVM alive
    }
}
