"""The bridge's Prometheus metrics. A route is its pattern, so no label ever holds a client's id."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 1, 2, 3, 5, 10, 30)

REQUESTS = Counter("livegate_http_requests", "Requests answered.", ["route", "status"])
REQUEST_SECONDS = Histogram("livegate_http_seconds", "Time until the answer began.", ["route"], buckets=_SECONDS)
CLAIMS = Counter("livegate_claims", "Claims: `answered`, `duplicate`, or why not answered.", ["source", "outcome"])
CLAIM_SECONDS = Histogram("livegate_claim_seconds", "From a claim to its decision.", buckets=_SECONDS)
PENDING_CLAIMS = Gauge("livegate_pending_claims", "Claims that wait for their decision.")
UPLOAD_SECONDS = Histogram("livegate_upload_seconds", "Time spent on a check or an enrolment.", buckets=_SECONDS)
STREAM_CLIENTS = Gauge("livegate_stream_clients", "Open decision streams.")
WEBHOOKS = Counter("livegate_webhook_deliveries", "Tries, by how they ended.", ["webhook", "outcome"])
MQTT_CONNECTED = Gauge("livegate_mqtt_connected", "1 while connected; absent without MQTT.", ["broker"])
MQTT_DECISIONS = Counter("livegate_mqtt_decisions", "Decisions `published` or `dropped`.", ["outcome"])
