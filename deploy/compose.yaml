# The cluster on one Docker host, with only the gateway published, and only on loopback.
#   export PLAIT_ROOT_TOKEN=$(openssl rand -hex 32) PLAIT_STORE_PASSWORD=$(openssl rand -hex 32)
#   docker compose -f deploy/compose.yaml up --build
name: plait

x-plait: &plait
  image: plait:0.1.0
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["artifacts:/artifacts"]
  environment: &environment
    PLAIT_HOST: 0.0.0.0
    PLAIT_PLAINTEXT: "true" # the containers' network does not leave this host
    PLAIT_METRICS_PORT: "9090"
    PLAIT_ROOT_TOKEN: ${PLAIT_ROOT_TOKEN:?}
    PLAIT_DATABASE_URL: postgresql://plait:${PLAIT_STORE_PASSWORD:?}@postgres/plait
    PLAIT_REDIS_URL: redis://:${PLAIT_STORE_PASSWORD:?}@redis
    PLAIT_ARTIFACTS_URL: /artifacts
    PLAIT_KAFKA: kafka:9092
    PLAIT_RAY_ADDRESS: ray://ray-head:10001
    PLAIT_INGESTION_ADDRESS: ingestion:8701
    PLAIT_TRAINER_ADDRESS: trainer:8701
    PLAIT_INDEX_ADDRESS: index:8701
    PLAIT_GPUS_PER_WORKER: ${PLAIT_GPUS_PER_WORKER:-0}
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${PLAIT_STORE_PASSWORD:?}

x-service: &service
  <<: *plait
  stop_grace_period: 45s
  depends_on:
    migrate: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9090/metrics"]
    start_period: 60s

services:
  gateway:
    <<: *service
    command: plait serve --service gateway
    ports: ["127.0.0.1:8700:8700", "127.0.0.1:8701:8701"]
  ingestion: {<<: *service, command: plait serve --service ingestion}
  graph: {<<: *service, command: plait serve --service graph}
  trainer: {<<: *service, command: plait serve --service trainer}
  index: {<<: *service, command: plait serve --service index}
  fusion: {<<: *service, command: plait serve --service fusion}

  migrate:
    <<: *plait
    build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
    command: plait admin migrate
    restart: on-failure
    depends_on:
      postgres: {condition: service_healthy}
      kafka: {condition: service_started}

  ray-head:
    <<: *plait
    command: ray start --block --head --num-cpus 0 --include-dashboard false --ray-client-server-port 10001
    shm_size: 2g
  ray-worker:
    <<: *plait
    command: ray start --block --address ray-head:6379
    shm_size: 2g
    depends_on: [ray-head]

  postgres:
    image: postgres:18
    restart: unless-stopped
    command: postgres -c max_connections=200
    environment: {POSTGRES_USER: plait, POSTGRES_PASSWORD: "${PLAIT_STORE_PASSWORD:?}"}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, plait], interval: 2s, retries: 30}
  redis:
    image: redis:8
    restart: unless-stopped
    command: redis-server --save "" --maxmemory 1gb --maxmemory-policy allkeys-lru --requirepass ${PLAIT_STORE_PASSWORD:?}
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data

volumes: {artifacts: {}, postgres: {}, kafka: {}}
