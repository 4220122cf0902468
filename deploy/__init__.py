"""Ways to run Livegate: containers, Kubernetes, monitoring, and a local stack without Docker."""
