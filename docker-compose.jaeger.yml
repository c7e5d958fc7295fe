# export BELAY_ADMIN_TOKEN=$(openssl rand -hex 24)
# docker compose -f docker-compose.jaeger.yml up --build
#
# To keep spans in ClickHouse:
# export CLICKHOUSE_PASSWORD=$(openssl rand -hex 24) COMPOSE_PROFILES=clickhouse
#
# Agents send OTLP to localhost:4318. Belay is on http://localhost:4319, and Jaeger on http://localhost:16686.
name: belay

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  otel-collector:
    <<: *hardened
    image: otel/opentelemetry-collector-contrib:0.165.0
    restart: unless-stopped
    command: ["--config", "/etc/otel-collector.yaml"]
    environment:
      OTELCOL_GRPC_ENDPOINT: 0.0.0.0:4317
      OTELCOL_HTTP_ENDPOINT: 0.0.0.0:4318
      OTELCOL_QUEUE_DIR: /queue
      BELAY_COLLECTOR_URL: http://belay:4318
      BELAY_INGEST_KEY: ${BELAY_INGEST_KEY:-${BELAY_ADMIN_TOKEN:-}}
      JAEGER_OTLP_URL: http://jaeger:4318
    volumes:
      - ./otel-collector.yaml:/etc/otel-collector.yaml:ro
      - queue:/queue
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    depends_on:
      belay:
        condition: service_healthy
      jaeger:
        condition: service_started

  belay:
    <<: *hardened
    build: .
    restart: on-failure:3
    environment:
      # Required. Without it, `belay serve` says so and stops.
      BELAY_ADMIN_TOKEN: ${BELAY_ADMIN_TOKEN:-}
      BELAY_TRACES: ${CLICKHOUSE_PASSWORD:+clickhouse://belay:${CLICKHOUSE_PASSWORD}@clickhouse:8123/belay}
      MIMORI_API_URL: ${MIMORI_API_URL:-}
      MIMORI_API_KEY: ${MIMORI_API_KEY:-}
    tmpfs: [/tmp]
    volumes:
      - belay:/data
      # A new volume takes its owner from the first image to mount it. The Collector's has no folder that it may write.
      - queue:/queue
    ports:
      - 127.0.0.1:4319:4318
    depends_on:
      clickhouse:
        condition: service_healthy
        required: false

  clickhouse:
    <<: *hardened
    profiles: [clickhouse]
    image: clickhouse/clickhouse-server:26.7.2
    restart: unless-stopped
    # The image's own user, since root would need capabilities to become it.
    user: "101:101"
    # Its start writes the user's settings under /etc.
    read_only: false
    environment:
      CLICKHOUSE_USER: belay
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:-}
    ulimits:
      nofile: 262144
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8123/ping"]
      interval: 2s
      retries: 60
    volumes:
      - clickhouse:/var/lib/clickhouse

  jaeger:
    <<: *hardened
    image: jaegertracing/jaeger:2.12.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:16686:16686

volumes:
  belay:
  clickhouse:
  queue:
