# The tutorial on Apache Kafka, watched by Prometheus and Grafana. See docs/docker.md.
name: freshet

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # Other containers come to kafka:19092, and programs on the host to localhost:9092.
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: 24
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 2m

  freshet:
    build: &freshet
      context: ..
      dockerfile: docker/Dockerfile
    restart: unless-stopped
    command:
      - run
      - /usr/local/share/freshet/sql/tutorial/1_log.sql
      - /usr/local/share/freshet/sql/tutorial/2_transform.sql
      - /usr/local/share/freshet/sql/tutorial/3_aggregate.sql
      - --allow-host
      - freshet
    environment:
      BROKERS: kafka:19092
      INTERVAL: ${INTERVAL:-5 SECONDS}
      FRESHET_TOKEN: ${FRESHET_TOKEN:?write FRESHET_TOKEN= and a long random text into docker/.env}
    ports:
      - 127.0.0.1:8470:8470
      - 127.0.0.1:5470:5470
    volumes:
      - freshet:/var/lib/freshet
    stop_grace_period: 1m
    depends_on: &after-kafka
      kafka:
        condition: service_healthy

  traffic:
    build: *freshet
    restart: unless-stopped
    command: [demo, --traffic-only, --brokers, "kafka:19092", --rate, "${RATE:-500}"]
    healthcheck:
      disable: true # the image's check asks an agent, and this is none
    depends_on: *after-kafka

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets:
      - freshet_token
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true" # as a viewer
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/freshet_token
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/freshet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    secrets:
      - freshet_token
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/freshet.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/freshet.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/freshet.json:ro
      - grafana:/var/lib/grafana
    depends_on:
      - prometheus

secrets:
  freshet_token:
    environment: FRESHET_TOKEN

volumes:
  freshet:
  grafana:
  kafka:
  prometheus:
