"""The gateway: cameras and claims in, frame records out."""
