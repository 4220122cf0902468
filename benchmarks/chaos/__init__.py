"""Faults and overload, against real Kafka, Redis and worker processes. The footage is generated."""
