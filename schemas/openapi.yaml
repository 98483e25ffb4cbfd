openapi: 3.1.0
info:
  title: freshet
  version: "1"
  description: >
    The HTTP interface of a freshet agent. Later versions may add members to any reply.
    docs/http.md has examples, and docs/access.md the rules for tokens, Host and Origin.
servers:
  - url: http://127.0.0.1:8470
security: [{}, { token: [] }]

paths:
  /:
    get:
      operationId: getConsole
      summary: The web console
      security: []
      responses:
        "200":
          description: The page.
          content: { text/html: { schema: { type: string } } }
  /console/{name}:
    get:
      operationId: getConsoleFile
      summary: A file of the console. Their names may change with any version
      security: []
      parameters: [{ name: name, in: path, required: true, schema: { type: string } }]
      responses:
        "200":
          description: The file.
          content:
            text/css: { schema: { type: string } }
            text/html: { schema: { type: string } }
            text/javascript: { schema: { type: string } }
            image/svg+xml: { schema: { type: string } }
        default: { $ref: "#/components/responses/Failure" }
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the agent is alive
      security: []
      responses:
        "200": { $ref: "#/components/responses/Ok" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether the agent has recovered, and applied its scripts
      security: []
      responses:
        "200": { $ref: "#/components/responses/Ok" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus
      responses:
        "200":
          description: Prometheus' text format.
          content: { text/plain: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/status:
    get:
      operationId: getStatus
      summary: Each table's state, lag and errors
      responses:
        "200":
          description: What `freshet status` shows.
          content: { application/json: { schema: { $ref: "#/components/schemas/Status" } } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/sql:
    post:
      operationId: runSql
      summary: Run statements, and get the last one's result
      requestBody:
        required: true
        description: At most 16 MiB.
        content:
          text/plain: { schema: { type: string } }
          application/json:
            schema:
              type: object
              required: [sql]
              additionalProperties: false
              properties:
                sql: { type: string }
                params: { $ref: "#/components/schemas/Parameters" }
                max_rows: { $ref: "#/components/schemas/MaxRows" }
                session: { $ref: "#/components/schemas/Session" }
      responses:
        "200":
          description: The last result, with the notices of all the statements.
          content: { application/json: { schema: { $ref: "#/components/schemas/Result" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/script:
    post:
      operationId: runScript
      summary: Run a script as `freshet sql` does, and get every result as text
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [script]
              additionalProperties: false
              properties:
                script: { $ref: "#/components/schemas/Script" }
                params: { $ref: "#/components/schemas/Parameters" }
                max_rows: { $ref: "#/components/schemas/MaxRows" }
                session: { $ref: "#/components/schemas/Session" }
      responses:
        "200":
          description: A result for each statement, and the session to send with the next request.
          content:
            application/json:
              schema:
                type: object
                required: [results, session]
                properties:
                  results: { $ref: "#/components/schemas/Results" }
                  session: { $ref: "#/components/schemas/Session" }
        default: { $ref: "#/components/responses/Failure" }
  /v1/apply:
    post:
      operationId: applyScripts
      summary: Deploy scripts as `freshet apply` does
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [scripts]
              additionalProperties: false
              properties:
                scripts: { type: array, minItems: 1, items: { $ref: "#/components/schemas/Script" } }
                dry_run: { type: boolean, default: false }
                session: { $ref: "#/components/schemas/Session" }
      responses:
        "200":
          description: The plan, with the columns name, role, action, refresh_mode and detail.
          content:
            application/json:
              schema:
                type: object
                required: [columns, rows, results, notices]
                properties:
                  columns: { $ref: "#/components/schemas/Columns" }
                  rows: { $ref: "#/components/schemas/TextRows" }
                  results: { $ref: "#/components/schemas/Results" }
                  notices: { $ref: "#/components/schemas/Texts" }
        default: { $ref: "#/components/responses/Failure" }
  /v1/verify:
    post:
      operationId: verifyTables
      summary: Compare dynamic tables with their queries, as `freshet verify` does
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                tables: { $ref: "#/components/schemas/Texts", description: All if there are none. }
                session: { $ref: "#/components/schemas/Session" }
      responses:
        "200":
          description: A row for each table.
          content:
            application/json:
              schema:
                type: object
                required: [columns, rows, passed]
                properties:
                  columns: { $ref: "#/components/schemas/Columns" }
                  rows: { $ref: "#/components/schemas/TextRows" }
                  passed: { type: boolean }
        default: { $ref: "#/components/responses/Failure" }

  /v1/tables/{name}/rows:
    post:
      operationId: writeRows
      summary: Store rows in a table that has no connector
      description: >
        Any option of the body's format is a parameter too, such as `csv.field-delimiter`.
      parameters:
        - name: name
          in: path
          required: true
          description: The table, as `name` or `schema.name`.
          schema: { type: string }
        - name: channel
          in: query
          description: The writer's name. It needs `sequence`.
          schema: { type: string, minLength: 1, maxLength: 255 }
        - name: sequence
          in: query
          description: A request at or below the channel's last is acknowledged, and not stored.
          schema: { type: integer, format: int64, minimum: 0 }
        - name: epoch
          in: query
          description: What opening the channel gave. 409 if it has been opened again since.
          schema: { type: integer, format: int64, minimum: 0 }
        - name: previous
          in: query
          description: The sequence that this request follows, 0 for none. 410 if it does not.
          schema: { type: integer, format: int64, minimum: 0 }
        - name: operation
          in: query
          description: For the rows that have no `__fr_op` key.
          schema: { type: string, enum: [append, upsert, delete], default: append }
        - name: on-error
          in: query
          description: Whether a bad row is rejected alone, or fails the request.
          schema: { type: string, enum: [reject, fail], default: reject }
        - name: Content-Encoding
          in: header
          schema: { type: string, enum: [gzip, identity] }
      requestBody:
        description: At most 64 MiB, and 256 MiB once decompressed.
        content:
          application/x-ndjson: { schema: { type: string } }
          application/json: { schema: { type: array, items: { type: object } } }
          text/csv: { schema: { type: string } }
          application/avro: { schema: { type: string, description: An object container file. } }
      responses:
        "200":
          description: The good rows are durable.
          content: { application/json: { schema: { $ref: "#/components/schemas/Receipt" } } }
        "429":
          description: Back-pressure. Nothing was stored.
          headers: { Retry-After: { required: true, schema: { type: integer } } }
          content: { application/json: { schema: { $ref: "#/components/schemas/Failure" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/tables/{name}/changes:
    get:
      operationId: getChanges
      summary: Stream a table's changes, in the order of their versions
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
        - name: since
          in: query
          description: A cursor from an earlier reply, or a version. The default is the present.
          schema: { type: string }
        - name: snapshot
          in: query
          description: Start with an INSERT for each row that the table has at `since`.
          schema: { type: boolean, default: false }
        - name: follow
          in: query
          description: With false, the reply ends at the present.
          schema: { type: boolean, default: true }
      responses:
        "200":
          description: JSON Lines, each a ChangeLine.
          content:
            application/x-ndjson:
              schema: { type: string, contentSchema: { $ref: "#/components/schemas/ChangeLine" } }
        "410":
          $ref: "#/components/responses/Failure"
          description: "`since` is no longer held, or the table has been replaced or restored."
        default: { $ref: "#/components/responses/Failure" }

  /v1/channels/{name}:
    parameters:
      - { $ref: "#/components/parameters/Channel" }
      - name: table
        in: query
        description: Needed only if several tables have a channel of this name.
        schema: { type: string }
    get:
      operationId: getChannel
      summary: The last sequence that was stored
      responses:
        "200": { $ref: "#/components/responses/Channel" }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteChannel
      summary: Forget a channel; its rows stay
      responses:
        "200": { $ref: "#/components/responses/Channel" }
        default: { $ref: "#/components/responses/Failure" }
  /v1/channels/{name}/open:
    post:
      operationId: openChannel
      summary: Take a channel over, shutting out the requests that carry an earlier epoch
      parameters:
        - { $ref: "#/components/parameters/Channel" }
        - { name: table, in: query, required: true, schema: { type: string } }
      responses:
        "200": { $ref: "#/components/responses/Channel" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/files/{name}:
    parameters:
      - $ref: "#/components/parameters/Staged"
    put:
      operationId: putFile
      summary: Append a piece of up to 8 MB to a staged file, for a load
      parameters:
        - { name: offset, in: query, schema: { type: integer, minimum: 0, default: 0 } }
      requestBody:
        content: { application/octet-stream: { schema: { type: string } } }
      responses:
        "200":
          description: The file's size now.
          content:
            application/json:
              schema: { type: object, required: [size], properties: { size: { type: integer } } }
        default: { $ref: "#/components/responses/Failure" }
    get:
      operationId: getFile
      summary: Read a piece of up to 8 MB of a staged file, after an export
      parameters:
        - { name: offset, in: query, schema: { type: integer, minimum: 0, default: 0 } }
      responses:
        "200":
          description: The bytes; none at the end.
          content: { application/octet-stream: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteFile
      summary: Remove a staged file, which otherwise goes after a day
      responses:
        "200":
          description: It is gone.
          content: { application/json: { schema: { type: object } } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/backups:
    post:
      operationId: beginBackup
      summary: Hold the database file as of now, until a minute after it was last read
      requestBody:
        content: { application/json: { schema: { type: object } } }
      responses:
        "200":
          description: It is held.
          content:
            application/json:
              schema:
                type: object
                required: [id, size, format]
                properties:
                  id: { type: integer, description: "Its moment, in microseconds since 1970." }
                  size: { type: integer }
                  format: { type: integer }
        default: { $ref: "#/components/responses/Failure" }
  /v1/backups/{name}:
    parameters:
      - { name: name, in: path, required: true, description: Its id., schema: { type: integer } }
    get:
      operationId: readBackup
      summary: Read a piece of up to 8 MB of that file
      parameters:
        - { name: offset, in: query, required: true, schema: { type: integer, minimum: 0 } }
      responses:
        "200":
          description: The bytes; none at the end.
          content: { application/octet-stream: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: endBackup
      summary: Let go of it
      parameters:
        - { name: saved, in: query, description: The copy is safe., schema: { type: boolean } }
      responses:
        "200":
          description: It is no longer held.
          content: { application/json: { schema: { type: object } } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/loads/{name}:
    parameters:
      - $ref: "#/components/parameters/Staged"
    post:
      operationId: loadFiles
      summary: Add staged files to a table in one commit and remove them, as `freshet load` does
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [table, files]
              properties:
                table: { type: string }
                files:
                  type: array
                  items:
                    type: object
                    required: [staged, format]
                    properties:
                      staged: { type: string }
                      format: { type: string }
                      name: { type: string, description: For messages. }
                options: { type: object, additionalProperties: { type: string } }
                encoding: { type: [string, "null"] }
                create: { type: boolean }
                skip_bad_rows: { type: boolean }
      responses:
        "200":
          description: The rows are durable.
          content:
            application/json:
              schema:
                type: object
                required: [rows, skipped, created, notices]
                properties:
                  rows: { type: integer }
                  skipped: { type: integer }
                  created: { type: [string, "null"], description: The CREATE TABLE, if one ran. }
                  notices: { $ref: "#/components/schemas/Texts" }
        default: { $ref: "#/components/responses/Failure" }
    get:
      operationId: getLoadProgress
      summary: How far the running load of this name has got
      responses:
        "200":
          description: It is running.
          content:
            application/json:
              schema:
                type: object
                required: [rows_read, thousandths]
                properties:
                  rows_read: { type: integer }
                  thousandths: { type: integer, description: Of the files' bytes. }
        default: { $ref: "#/components/responses/Failure" }

  /v1/exports/{name}:
    post:
      operationId: exportQuery
      summary: Write a query's result to a staged file, as `freshet export` does
      parameters:
        - $ref: "#/components/parameters/Staged"
        - name: format
          in: query
          required: true
          schema: { type: string, enum: [parquet, csv, json] }
        - { name: gzip, in: query, schema: { type: boolean } }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sql]
              additionalProperties: false
              properties:
                sql: { type: string }
                session: { $ref: "#/components/schemas/Session" }
      responses:
        "200":
          description: The file is whole.
          content:
            application/json:
              schema: { type: object, required: [rows], properties: { rows: { type: integer } } }
        default: { $ref: "#/components/responses/Failure" }

components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  parameters:
    Staged:
      name: name
      in: path
      required: true
      description: Of the caller's choosing; a random one keeps callers apart.
      schema: { type: string, pattern: "^[A-Za-z0-9-]{1,100}$" }
    Channel:
      name: name
      in: path
      required: true
      schema: { type: string, minLength: 1, maxLength: 255 }
  responses:
    Ok:
      description: It is.
      content: { text/plain: { schema: { type: string } } }
    Unavailable:
      description: It is not.
      content: { application/json: { schema: { $ref: "#/components/schemas/Failure" } } }
    Failure:
      description: A 4xx or 5xx status, with the cause and what to do.
      content: { application/json: { schema: { $ref: "#/components/schemas/Failure" } } }
    Channel:
      description: Where the channel stands.
      content:
        application/json:
          schema:
            type: object
            required: [channel, table, sequence, epoch]
            properties:
              channel: { type: string }
              table: { type: string }
              sequence: { type: [integer, "null"], format: int64 }
              epoch: { type: integer, format: int64, description: 0 if it was never opened. }
  schemas:
    Texts: { type: array, items: { type: string } }
    Parameters:
      type: [array, "null"]
      description: A value for each `?`, or for `$1`, `$2` and so on. Numbers keep all their digits.
      items: { type: [string, number, boolean, "null"] }
    MaxRows:
      type: integer
      minimum: 1
      description: A query ends once it has given this many rows. Writes are not affected.
    Session:
      type: object
      description: What USE and SET change. Null, or a timeout of 0, is the agent's own.
      additionalProperties: false
      properties:
        schema: { type: [string, "null"] }
        dialect: { type: [string, "null"] }
        time_zone: { type: [string, "null"] }
        pool: { type: [string, "null"] }
        runtime_mode: { type: [string, "null"] }
        timeout_ms: { type: integer, minimum: 0 }
        job_name: { type: [string, "null"] }
        idle_timeout_ms: { type: integer, minimum: 0 }
        job_lag_ms: { type: integer, minimum: 0 }
        waits_for_jobs: { type: boolean }
        temporaries:
          type: [string, "null"]
          description: Stands for the session's TEMPORARY objects, until DISCARD TEMPORARY.
    Script:
      type: object
      required: [text]
      additionalProperties: false
      properties:
        name: { type: [string, "null"], description: For messages. }
        text: { type: string }
        variables:
          type: [object, "null"]
          description: The values of its `${NAME}` references. Without this they are plain text.
          additionalProperties: { type: string }
    Columns:
      type: array
      items:
        type: object
        required: [name, type]
        properties:
          name: { type: string }
          type: { type: string }
    TextRows: { type: array, items: { type: array, items: { type: [string, "null"] } } }
    Result:
      type: object
      required: [columns, rows, command, notices]
      properties:
        columns: { $ref: "#/components/schemas/Columns" }
        rows: { type: array, items: { type: array, items: {} } }
        command: { type: [string, "null"], description: Null if there was no statement. }
        changed: { type: integer, description: The rows that a write touched. }
        notices: { $ref: "#/components/schemas/Texts" }
    Results:
      type: array
      description: Every value is a string or null.
      items: { $ref: "#/components/schemas/Result" }
    Receipt:
      type: object
      required: [accepted, rejected, duplicate, version, rejections, notices]
      properties:
        accepted: { type: integer, description: 0 for a duplicate. }
        rejected: { type: integer }
        duplicate: { type: boolean }
        version: { type: integer, description: A version of the table that has the rows. }
        rejections:
          type: array
          items:
            type: object
            required: [row, line, reason]
            properties:
              row: { type: integer, minimum: 1, description: Its place among the body's rows. }
              line: { type: [integer, "null"], minimum: 1 }
              reason: { type: string }
        notices: { $ref: "#/components/schemas/Texts" }
    Failure:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message, hint]
          properties:
            code:
              type: string
              enum: [syntax, invalid, not_found, exists, unsupported, denied, data, limit, conflict,
                     busy, unavailable, gap, cancelled, io, internal, fatal]
            message: { type: string }
            hint: { type: string }
            file: { type: string }
            line: { type: integer }
            column: { type: integer }
            excerpt: { type: string, description: "That line, and a caret under it." }
        completed: { type: integer, description: "/v1/sql: the statements that had succeeded." }
        results: { $ref: "#/components/schemas/Results" }
        session: { $ref: "#/components/schemas/Session" }
        notices: { $ref: "#/components/schemas/Texts" }
    ChangeLine:
      oneOf:
        - type: object
          description: The first line, and another after each change of the columns.
          required: [columns]
          properties:
            columns: { $ref: "#/components/schemas/Columns" }
        - type: object
          required: [change, version, row]
          properties:
            change: { type: string, enum: [INSERT, DELETE, UPDATE_BEFORE, UPDATE_AFTER] }
            version: { type: integer }
            row: { type: object }
        - type: object
          description: All changes up to this version have been sent. It is repeated while idle.
          required: [cursor, version]
          properties:
            cursor: { type: string }
            version: { type: integer }
        - type: object
          description: The last line of a stream that cannot go on.
          required: [error]
          properties:
            error:
              type: object
              required: [code, message, hint]
              properties:
                code: { type: string }
                message: { type: string }
                hint: { type: string }
    Status:
      type: object
      required: [version, state, read_only, generation, time, storage, tables, tasks]
      properties:
        version: { type: string }
        state: { type: string, enum: [starting, running] }
        read_only: { type: boolean, description: The caller's token may change nothing. }
        generation: { type: integer, description: Changes with any definition, while the agent runs. }
        time: { type: string, format: date-time }
        storage:
          type: object
          required: [bytes, wal_bytes, disk_free_bytes, disk_total_bytes, disk_low]
          properties:
            bytes: { type: integer }
            wal_bytes: { type: integer }
            disk_free_bytes: { type: integer }
            disk_total_bytes: { type: integer }
            disk_low: { type: boolean }
        tables: { type: array, items: { $ref: "#/components/schemas/Table" } }
        tasks:
          type: array
          items:
            type: object
            required: [name, id, path, state, schedule]
            properties:
              name: { type: string }
              id: { $ref: "#/components/schemas/Id" }
              path: { $ref: "#/components/schemas/Path" }
              state: { type: string, enum: [ACTIVE, SUSPENDED] }
              schedule: { type: string }
    Id:
      type: integer
      description: Stays the same through ALTER, RENAME and OR REPLACE.
    Ids: { type: array, items: { $ref: "#/components/schemas/Id" } }
    Path:
      type: array
      description: The schema and the name in it, neither of them quoted.
      items: { type: string }
      minItems: 2
      maxItems: 2
    Table:
      type: object
      required: [name, id, path, role, state, inputs, input_ids, rows, lag_seconds,
                 target_lag_seconds, data_timestamp, watermark, error, source, sink, jobs, refresh]
      properties:
        name: { type: string }
        id: { $ref: "#/components/schemas/Id" }
        path: { $ref: "#/components/schemas/Path" }
        role: { type: string, enum: [table, source, sink, source and sink, lookup, dynamic table] }
        state:
          type: string
          enum: [ACTIVE, SUSPENDED, FAILING, IDLE, STARTING, RUNNING, RETRYING, FAILED, FINISHED]
        inputs: { $ref: "#/components/schemas/Texts" }
        input_ids: { $ref: "#/components/schemas/Ids" }
        rows: { type: integer }
        lag_seconds: { type: [number, "null"] }
        target_lag_seconds: { type: [number, "null"] }
        data_timestamp: { type: [string, "null"], format: date-time }
        watermark: { type: [string, "null"], format: date-time }
        error: { $ref: "#/components/schemas/Trouble" }
        source:
          type: [object, "null"]
          required: [connector, ingested_rows, dead_letters, lag_messages, unseen_columns, partitions]
          properties:
            connector: { type: string }
            ingested_rows: { type: integer, description: Since the agent started. }
            dead_letters: { type: integer, description: Since the agent started. }
            lag_messages: { type: [integer, "null"] }
            unseen_columns: { $ref: "#/components/schemas/Texts" }
            snapshot:
              type: [object, "null"]
              description: Null unless the table is not whole yet, so that nothing downstream reads it.
              required: [rows, expected_rows]
              properties:
                rows: { type: [integer, "null"] }
                expected_rows: { type: [integer, "null"], description: The database's estimate. }
            nulled_values: { type: [integer, "null"], description: Values that no type holds. }
            retained_log_bytes: { type: [integer, "null"], description: Kept by the database. }
            partitions:
              type: array
              items:
                type: object
                required: [name, position, lag_messages]
                properties:
                  name: { type: string }
                  position: { type: [integer, "null"] }
                  lag_messages: { type: [integer, "null"] }
        sink:
          type: [object, "null"]
          required: [connector]
          properties:
            connector: { type: string }
        jobs:
          type: array
          description: Those that write to it.
          items:
            type: object
            required: [name, id, path, state, input_ids, lag_seconds, target_lag_seconds,
                       data_timestamp, pending_rows, delivered_rows, unapplied_rows, error, refresh]
            properties:
              name: { type: string }
              id: { $ref: "#/components/schemas/Id" }
              path: { $ref: "#/components/schemas/Path" }
              state: { type: string, enum: [RUNNING, FINISHED, FAILING, STOPPED] }
              input_ids: { $ref: "#/components/schemas/Ids" }
              lag_seconds: { type: number }
              target_lag_seconds: { type: [number, "null"] }
              data_timestamp: { type: [string, "null"], format: date-time }
              pending_rows: { type: integer, description: Changes that it has yet to deliver. }
              delivered_rows: { type: integer }
              unapplied_rows: { type: integer, description: Rows that could not be taken back. }
              error: { $ref: "#/components/schemas/Trouble" }
              refresh: { $ref: "#/components/schemas/Refresh" }
        refresh: { $ref: "#/components/schemas/Refresh" }
    Trouble:
      type: [object, "null"]
      required: [message, hint]
      properties:
        message: { type: string }
        hint: { type: string }
    Refresh:
      type: [object, "null"]
      description: Of a dynamic table or a job. A job's target has that of all its jobs.
      required: [mode, mode_reason, pool, data_version, pending_rows, running, waiting_for, last]
      properties:
        mode: { type: string, enum: [INCREMENTAL, FULL] }
        mode_reason: { type: [string, "null"] }
        pool: { type: [string, "null"] }
        data_version: { type: integer }
        pending_rows: { type: integer, description: Input changes that it has yet to read. }
        running: { type: boolean }
        waiting_for: { type: [string, "null"], description: A stopped table upstream. }
        last:
          type: [object, "null"]
          description: The last refresh that had work.
          required: [mode, at, age_seconds, duration_seconds]
          properties:
            mode: { type: string }
            at: { type: string, format: date-time }
            age_seconds: { type: number }
            duration_seconds: { type: number }
