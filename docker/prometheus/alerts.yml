groups:
  - name: freshet
    rules:
      # Without this one, a dead agent would silence all the others.
      - alert: FreshetDown
        expr: up{job="freshet"} == 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: freshet at {{ $labels.instance }} does not answer
          description: No table is being refreshed. Read the agent's log, and check the scrape's token.

      - alert: FreshetTableStale
        expr: freshet_freshness_seconds > (freshet_target_lag_seconds > 0)
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.table }} is {{ $value | humanizeDuration }} old, past its target lag"
          description: Run `freshet status` to see which source or table holds it back.

      - alert: FreshetRefreshFailing
        expr: freshet_table_state{state="FAILING"} == 1
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.table }} is failing"
          description: It keeps its last good rows. Run `freshet status` to see the error.

      - alert: FreshetSourceDown
        expr: freshet_source_up == 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: The source of {{ $labels.table }} is down
          description: The cause is in last_error of freshet.sources.

      - alert: FreshetDeadLetters
        expr: >
          rate(freshet_dead_letters_total[5m])
            / (rate(freshet_dead_letters_total[5m]) + rate(freshet_ingested_rows_total[5m]))
            > 0.01
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the messages for {{ $labels.table }} are dead letters"
          description: Each is in freshet.dead_letters, with its reason.

      # The forecast counts only on a disk that is over half full, or every first load would fire it.
      - alert: FreshetDiskFilling
        expr: >
          freshet_disk_free_bytes < 0.1 * freshet_disk_total_bytes
          or (
            freshet_disk_free_bytes < 0.5 * freshet_disk_total_bytes
            and predict_linear(freshet_disk_free_bytes[1h], 4 * 3600) < 0
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of disk left"
          description: The disk is over 90% full, or will be full within 4 hours. Free or add space.
