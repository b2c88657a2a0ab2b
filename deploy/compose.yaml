# Kafka and metasift on one machine, reachable from that machine only. See docs/kafka.md.
#   export METASIFT_HTTP_TOKEN=$(openssl rand -hex 24)
#   docker compose -f deploy/compose.yaml up --build
name: metasift

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_NUM_PARTITIONS: "3"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped

  metasift:
    build: ..
    depends_on: [kafka]  # no health condition is needed: the daemon waits for its broker
    ports: ["127.0.0.1:8470:8470"]
    environment:
      METASIFT_HTTP_TOKEN: ${METASIFT_HTTP_TOKEN:?set it to a long random text}
      METASIFT_KAFKA_BOOTSTRAP_SERVERS: kafka:19092
      METASIFT_KAFKA_DEAD_LETTER_TOPIC: dead-letters
    volumes: ["metasift:/data"]
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  kafka:
  metasift:
