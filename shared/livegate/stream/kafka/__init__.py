"""The Kafka transport, and the administration of its topics."""

from livegate.stream.kafka.transport import KafkaTransport

__all__ = ["KafkaTransport"]
