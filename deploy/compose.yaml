# From this folder:  ./make-secrets .env && docker compose up --build --wait
# Settings go in .env. Each service is handed only the secrets that it needs.
name: ebenezer

x-environment: &environment
  EBENEZER_DATABASE_URL: ${EBENEZER_DATABASE_URL:?run ./make-secrets .env}
  EBENEZER_BROKER_URL: ${EBENEZER_BROKER_URL:?run ./make-secrets .env}
  EBENEZER_OPS_ADDR: 0.0.0.0:9090
  EBENEZER_GRACE_SECONDS: "25"
  EBENEZER_PUBLIC_URL: ${EBENEZER_PUBLIC_URL:-}
  EBENEZER_SOURCES_URL: ${EBENEZER_SOURCES_URL:-}
  EBENEZER_AI_MODEL: ${EBENEZER_AI_MODEL:-}
  TZ: ${TZ:-Asia/Kolkata}

x-model: &model
  EBENEZER_AI_URL: ${EBENEZER_AI_URL:-}
  EBENEZER_AI_KEY: ${EBENEZER_AI_KEY:-}

x-common: &common
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-service: &service
  <<: *common
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  mem_limit: 768m
  # The drain's 25 s, and time to store its results.
  stop_grace_period: 35s
  depends_on:
    postgres: {condition: service_healthy}
    rabbitmq: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:9090'); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
    interval: 10s
    timeout: 5s
    start_period: 60s

services:
  postgres:
    <<: *common
    image: postgres:17-alpine
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: ebenezer
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-secrets .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck:
      # Over TCP: while it sets itself up, the server answers on its socket alone.
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -U, ebenezer]
      interval: 5s
      start_period: 60s

  rabbitmq:
    <<: *common
    image: rabbitmq:4.3-management-alpine
    # Its data is kept under the node's name.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: ebenezer
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_DEFAULT_PASS:?run ./make-secrets .env}
    volumes:
      - rabbitmq:/var/lib/rabbitmq
      - ./kubernetes/trial/rabbitmq.conf:/etc/rabbitmq/conf.d/20-ebenezer.conf:ro
    ports: ["127.0.0.1:15672:15672"]
    mem_limit: 1g
    healthcheck:
      # Not rabbitmq-diagnostics: run too early as root, it writes a cookie that the node cannot read.
      test: [CMD, nc, -z, 127.0.0.1, "5672"]
      interval: 5s
      start_period: 120s

  clock:
    <<: *service
    command: [serve, clock]
    environment:
      <<: *environment
      EBENEZER_SCHEDULER: ${EBENEZER_SCHEDULER:-}

  coordinator:
    <<: *service
    command: [serve, coordinator]
    environment:
      <<: *environment
      EBENEZER_ADDR: 0.0.0.0:8080
      EBENEZER_OWNER_TOKEN: ${EBENEZER_OWNER_TOKEN:?run ./make-secrets .env}
      EBENEZER_RESUME: ${EBENEZER_RESUME:-}
      EBENEZER_HISTORY_DAYS: ${EBENEZER_HISTORY_DAYS:-}
    ports: ["127.0.0.1:8080:8080"]
    # The largest upload that is allowed may take 1.5 GB to read.
    mem_limit: 2g

  prices:
    <<: *service
    command: [serve, prices]
    environment:
      <<: *environment
      EBENEZER_COINGECKO_KEY: ${EBENEZER_COINGECKO_KEY:-}
      EBENEZER_BACKFILL_DAYS: ${EBENEZER_BACKFILL_DAYS:-}

  news:
    <<: *service
    command: [serve, news]
    environment:
      <<: [*environment, *model]

  notes:
    <<: *service
    command: [serve, notes]
    environment:
      <<: [*environment, *model]

  reports:
    <<: *service
    command: [serve, reports]
    environment:
      <<: *environment
      EBENEZER_SMTP_URL: ${EBENEZER_SMTP_URL:-}
      EBENEZER_MAIL_FROM: ${EBENEZER_MAIL_FROM:-}

  health:
    <<: *service
    command: [serve, health]
    environment:
      <<: [*environment, *model]
      EBENEZER_COINGECKO_KEY: ${EBENEZER_COINGECKO_KEY:-}
      EBENEZER_NTFY_URL: ${EBENEZER_NTFY_URL:-}
      EBENEZER_NTFY_TOKEN: ${EBENEZER_NTFY_TOKEN:-}

  webhooks:
    <<: *service
    command: [serve, webhooks]
    environment: *environment
    # The EBENEZER_SECRET_* variables that your http steps name.
    env_file:
      - {path: webhooks.env, required: false}

volumes:
  postgres:
  rabbitmq:
