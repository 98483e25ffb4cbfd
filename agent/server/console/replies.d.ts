// What the console reads of the agent's replies. schemas/openapi.yaml describes them in full.

interface Trouble {
  message: string;
  hint: string;
  code?: string;
  line?: number;
  column?: number;
  excerpt?: string;
}

interface Named {
  id: number;
  name: string;
  path: [schema: string, name: string];
  state: string;
}

interface RefreshStatus {
  mode: string;
  mode_reason: string | null;
  pool: string | null;
  data_version: number;
  pending_rows: number;
  running: boolean;
  waiting_for: string | null;
  last: { mode: string; at: string; age_seconds: number; duration_seconds: number } | null;
}

interface FlowStatus extends Named {
  input_ids: number[];
  lag_seconds: number | null;
  target_lag_seconds: number | null;
  data_timestamp: string | null;
  error: Trouble | null;
  refresh: RefreshStatus | null;
}

interface JobStatus extends FlowStatus {
  pending_rows: number;
  delivered_rows: number;
  unapplied_rows: number;
}

interface SourceStatus {
  connector: string;
  ingested_rows: number;
  dead_letters: number;
  lag_messages: number | null;
  unseen_columns: string[];
  snapshot: { rows: number | null; expected_rows: number | null } | null;
  nulled_values: number | null;
  retained_log_bytes: number | null;
  partitions: { name: string; position: number | null; lag_messages: number | null }[];
}

interface TableStatus extends FlowStatus {
  role: string;
  rows: number;
  watermark: string | null;
  source: SourceStatus | null;
  sink: { connector: string } | null;
  jobs: JobStatus[];
}

interface AgentStatus {
  version: string;
  state: "starting" | "running";
  read_only: boolean;
  generation: number;
  time: string;
  storage: { bytes: number; disk_free_bytes: number; disk_low: boolean };
  tables: TableStatus[];
  tasks: (Named & { schedule: string })[];
}

/** Every value is text, so no digit is lost. */
interface SqlResult {
  columns: { name: string; type: string }[];
  rows: (string | null)[][];
  command: string | null;
  changed?: number;
  notices: string[];
}

interface SqlSession {
  schema?: string | null;
  dialect?: string | null;
  time_zone?: string | null;
  temporaries?: string | null;
}

interface ScriptReply {
  results: SqlResult[];
  session?: SqlSession;
  error?: Trouble;
}
