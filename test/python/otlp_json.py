"""Prints each file, an OTLP request in protobuf that is named for its signal, as one line of OTLP's JSON."""

import base64
import json
import sys
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

REQUESTS = {".traces": ExportTraceServiceRequest, ".logs": ExportLogsServiceRequest}


def with_hex_ids(fields: dict) -> dict:
    ids = fields.keys() & {"traceId", "spanId", "parentSpanId"}
    return fields | {key: base64.b64decode(fields[key]).hex() for key in ids}


for file in map(Path, sys.argv[1:]):
    request = REQUESTS[file.suffix].FromString(file.read_bytes())
    print(json.dumps(json.loads(MessageToJson(request, use_integers_for_enums=True), object_hook=with_hex_ids)))
