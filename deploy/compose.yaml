# Treeline with one Kafka broker, Redis, Prometheus and Grafana. Nothing here has a password,
# so every port is published on the loopback address alone.
name: treeline

x-member: &member
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    TREELINE_KAFKA_BROKERS: kafka:19092
    TREELINE_REDIS_URL: redis://redis:6379/0
    TREELINE_HTTP_ADDR: ":8080" # the page, and the query API with no key
  depends_on: # `up` then returns only when `send` can work
    input-topic:
      condition: service_completed_successfully
    redis:
      condition: service_started
  networks:
    default:
      aliases: [members] # Prometheus finds each member under this name
  read_only: true
  tmpfs: ["/tmp:uid=65532,gid=65532"] # root's otherwise, with the mode of the image's folder
  cap_drop: [ALL]
  stop_grace_period: 1m
  restart: unless-stopped

services:
  treeline:
    <<: *member
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["state:/state"]

  standby:
    <<: *member
    profiles: [standby]
    ports: ["127.0.0.1:8081:8080"]
    volumes: ["standby-state:/state"]

  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list
      interval: 10s
      timeout: 20s
      retries: 12
    restart: unless-stopped

  input-topic:
    image: apache/kafka:4.1.1
    command: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists --topic edges --partitions 4
    depends_on:
      kafka:
        condition: service_healthy

  redis:
    image: redis:8.2
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/treeline.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/treeline.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/treeline.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/treeline.json:ro
    restart: unless-stopped

volumes:
  state:
  standby-state:
  kafka:
  redis:
  prometheus:
