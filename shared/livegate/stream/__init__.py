"""The worker loop and the transports that it runs over."""
