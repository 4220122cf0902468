"""Face liveness for access control."""
