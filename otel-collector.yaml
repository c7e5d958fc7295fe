# An OpenTelemetry Collector (contrib) that takes OTLP, and fans traces out to `belay serve` and Jaeger.
# To reach a MIMORI server too, give `belay serve` MIMORI_API_URL and MIMORI_API_KEY. See test/interop/README.md.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTELCOL_GRPC_ENDPOINT:-localhost:4317}
      http:
        endpoint: ${env:OTELCOL_HTTP_ENDPOINT:-localhost:4318}

processors:
  # Past the limit, senders are told to retry, and Belay's exporter spools.
  memory_limiter:
    check_interval: 1s
    limit_mib: 512
    spike_limit_mib: 128

# There is no batch processor, since it would acknowledge spans that are not yet on disk.
# Each exporter has a queue of its own, so a dead one does not hold up the other.
exporters:
  otlp_http/belay:
    endpoint: ${env:BELAY_COLLECTOR_URL:-http://localhost:4319}
    headers:
      authorization: Bearer ${env:BELAY_INGEST_KEY:-none}
    sending_queue: &queue
      storage: file_storage
      queue_size: 100000
    retry_on_failure: &retry
      initial_interval: 1s
      max_interval: 10s
      max_elapsed_time: 0s # never give up
  otlp_http/jaeger:
    endpoint: ${env:JAEGER_OTLP_URL:-http://localhost:4320}
    sending_queue: *queue
    retry_on_failure: *retry

extensions:
  file_storage:
    directory: ${env:OTELCOL_QUEUE_DIR:-./otelcol-queue}
    create_directory: true
    directory_permissions: "0700"

service:
  extensions: [file_storage]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/belay, otlp_http/jaeger]
  telemetry:
    metrics:
      level: ${env:OTELCOL_METRICS_LEVEL:-normal}
