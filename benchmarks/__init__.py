"""Speed and fault runs."""
