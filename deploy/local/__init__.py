"""Real servers and services as local processes, on loopback."""
