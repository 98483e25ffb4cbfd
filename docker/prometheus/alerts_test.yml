# promtool test rules docker/prometheus/alerts_test.yml
rule_files:
  - alerts.yml
evaluation_interval: 10s

tests:
  - name: an agent that stops answering, but not one missed scrape
    interval: 10s
    input_series:
      - { series: 'up{job="freshet",instance="a"}', values: 1 0 1 1 0+0x5 }
      - { series: 'up{job="other",instance="b"}', values: 0+0x9 }
    alert_rule_test:
      - { eval_time: 40s, alertname: FreshetDown }
      - eval_time: 70s
        alertname: FreshetDown
        exp_alerts:
          - exp_labels: { job: freshet, instance: a, severity: critical }
            exp_annotations:
              summary: freshet at a does not answer
              description: No table is being refreshed. Read the agent's log, and check the scrape's token.

  - name: a table past its own target, but not a brief miss or a table with no schedule
    interval: 10s
    input_series:
      - { series: 'freshet_freshness_seconds{table="stalled"}', values: 0+10x9 1 }
      - { series: 'freshet_target_lag_seconds{table="stalled"}', values: 4+0x10 }
      - { series: 'freshet_freshness_seconds{table="brief"}', values: 1 1 1 1 1 1 1 1 9 19 1 }
      - { series: 'freshet_target_lag_seconds{table="brief"}', values: 4+0x10 }
      - { series: 'freshet_freshness_seconds{table="hourly"}', values: 0+10x10 }
      - { series: 'freshet_target_lag_seconds{table="hourly"}', values: 3600+0x10 }
      - { series: 'freshet_freshness_seconds{table="by_hand"}', values: 0+10x10 }
      - { series: 'freshet_target_lag_seconds{table="by_hand"}', values: 0+0x10 }
    alert_rule_test:
      - eval_time: 90s
        alertname: FreshetTableStale
        exp_alerts:
          - exp_labels: { table: stalled, severity: critical }
            exp_annotations:
              summary: stalled is 1m 30s old, past its target lag
              description: Run `freshet status` to see which source or table holds it back.
      - { eval_time: 100s, alertname: FreshetTableStale }

  - name: a failing table and a source that is down, until they recover
    interval: 10s
    input_series:
      - { series: 'freshet_table_state{table="t",state="FAILING"}', values: 0 1+0x4 0 }
      - { series: 'freshet_table_state{table="t",state="ACTIVE"}', values: 1 0+0x4 1 }
      - { series: 'freshet_table_state{table="u",state="ACTIVE"}', values: 1+0x6 }
      - { series: 'freshet_source_up{table="raw"}', values: 1 0+0x4 1 }
      - { series: 'freshet_source_up{table="well"}', values: 1+0x6 }
    alert_rule_test:
      - eval_time: 50s
        alertname: FreshetRefreshFailing
        exp_alerts:
          - exp_labels: { table: t, state: FAILING, severity: critical }
            exp_annotations:
              summary: t is failing
              description: It keeps its last good rows. Run `freshet status` to see the error.
      - eval_time: 50s
        alertname: FreshetSourceDown
        exp_alerts:
          - exp_labels: { table: raw, severity: critical }
            exp_annotations:
              summary: The source of raw is down
              description: The cause is in last_error of freshet.sources.
      - { eval_time: 60s, alertname: FreshetRefreshFailing }
      - { eval_time: 60s, alertname: FreshetSourceDown }

  - name: over 1% of dead letters, even with no good row at all, but not an idle topic
    interval: 1m
    input_series:
      - { series: 'freshet_dead_letters_total{table="over"}', values: 0+11x10 }
      - { series: 'freshet_ingested_rows_total{table="over"}', values: 0+989x10 }
      - { series: 'freshet_dead_letters_total{table="under"}', values: 0+9x10 }
      - { series: 'freshet_ingested_rows_total{table="under"}', values: 0+991x10 }
      - { series: 'freshet_dead_letters_total{table="broken"}', values: 0+5x10 }
      - { series: 'freshet_ingested_rows_total{table="broken"}', values: 0+0x10 }
      - { series: 'freshet_dead_letters_total{table="idle"}', values: 7+0x10 }
      - { series: 'freshet_ingested_rows_total{table="idle"}', values: 7+0x10 }
    alert_rule_test:
      - eval_time: 10m
        alertname: FreshetDeadLetters
        exp_alerts:
          - exp_labels: { table: over, severity: warning }
            exp_annotations:
              summary: 1.1% of the messages for over are dead letters
              description: Each is in freshet.dead_letters, with its reason.
          - exp_labels: { table: broken, severity: warning }
            exp_annotations:
              summary: 100% of the messages for broken are dead letters
              description: Each is in freshet.dead_letters, with its reason.

  - name: a disk that is nearly full or filling fast, but not a steady or a roomy one
    interval: 1m
    input_series:
      - { series: 'freshet_disk_free_bytes{instance="full"}', values: 90+0x60 }
      - { series: 'freshet_disk_free_bytes{instance="filling"}', values: 480-2x60 }
      - { series: 'freshet_disk_free_bytes{instance="steady"}', values: 200+0x60 }
      - { series: 'freshet_disk_free_bytes{instance="roomy"}', values: 990-5x60 }
      - { series: 'freshet_disk_total_bytes{instance="full"}', values: 1000+0x60 }
      - { series: 'freshet_disk_total_bytes{instance="filling"}', values: 1000+0x60 }
      - { series: 'freshet_disk_total_bytes{instance="steady"}', values: 1000+0x60 }
      - { series: 'freshet_disk_total_bytes{instance="roomy"}', values: 1000+0x60 }
    alert_rule_test:
      - eval_time: 1h
        alertname: FreshetDiskFilling
        exp_alerts:
          - exp_labels: { instance: full, severity: warning }
            exp_annotations:
              summary: full has 90B of disk left
              description: The disk is over 90% full, or will be full within 4 hours. Free or add space.
          - exp_labels: { instance: filling, severity: warning }
            exp_annotations:
              summary: filling has 360B of disk left
              description: The disk is over 90% full, or will be full within 4 hours. Free or add space.
