# Jaeger with only what the test needs, on the ports that it is given.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:OTLP_ENDPOINT}
exporters:
  jaeger_storage_exporter:
    trace_storage: memory
extensions:
  jaeger_storage:
    backends:
      memory:
        memory:
          max_traces: 1000
  jaeger_query:
    storage:
      traces: memory
    http:
      endpoint: ${env:QUERY_ENDPOINT}
    grpc:
      endpoint: ${env:QUERY_GRPC_ENDPOINT}
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
