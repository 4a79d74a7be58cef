# Kafka, Redis, a classifier, a learner and the server. `docker compose up --build`; docs/deployment.md has the rest.
name: streamnb

x-streamnb: &streamnb
  build:
    context: .
    dockerfile: workers/Dockerfile
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  volumes:
    - ./config/service.toml:/etc/streamnb.toml:ro
  environment: &settings
    STREAMNB_CONFIG: /etc/streamnb.toml
    STREAMNB_KAFKA: kafka:19092
    STREAMNB_STORE: redis://redis:6379
    # Inside a container we must listen beyond loopback, and so everything but /healthz asks for this token.
    STREAMNB_TOKEN: ${STREAMNB_TOKEN:?choose a secret, such as the output of openssl rand -hex 16}
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck: &healthcheck
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9100/healthz')"]
    interval: 10s
    timeout: 5s
    start_period: 60s

x-worker: &worker
  <<: *streamnb
  environment:
    <<: *settings
    STREAMNB_MONITOR_HOST: 0.0.0.0 # for a Prometheus on this network; the port is not published
    STREAMNB_MONITOR_PORT: "9100"

services:
  kafka:
    image: apache/kafka:4.2.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "127.0.0.1:9092"]
      interval: 15s
      timeout: 15s
      start_period: 60s

  redis:
    image: redis:7.4
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --rdbcompression, "no"]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

  classifier:
    <<: *worker
    command: [python, workers/classifier.py]

  learner:
    <<: *worker
    command: [python, workers/learner.py]

  server:
    <<: *streamnb
    command: [streamnb, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]

volumes:
  kafka:
  redis:
