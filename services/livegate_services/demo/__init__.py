"""The demo: every service in one process, with cameras that play generated footage or the user's files."""
