"""From RTSP cameras to an HTTP caller, through real mediamtx and Kafka, on generated footage."""
