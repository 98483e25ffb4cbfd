import java.io.FileReader;
import java.util.Properties;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** FlinkJob SETTINGS STATEMENT...: runs SQL, the last of it an INSERT, inside this JVM. */
public final class FlinkJob {
    public static void main(String[] arguments) {
        try {
            Properties settings = new Properties();
            settings.load(new FileReader(arguments[0]));
            var tables = TableEnvironment.create(ConfigurationUtils.createConfiguration(settings));
            TableResult last = null;
            for (int i = 1; i < arguments.length; i++) last = tables.executeSql(arguments[i]);
            JobClient job = last.getJobClient().orElseThrow();
            System.out.println("submitted");
            var cpu = ProcessHandle.current().info().totalCpuDuration().orElseThrow();
            long ran = job.getJobExecutionResult().get().getNetRuntime();
            System.out.println("start-up CPU ms " + cpu.toMillis() + ", job ms " + ran);
            System.exit(0);
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1); // Flink's threads would keep the JVM alive
        }
    }
}
