"""Livegate's services and its command line."""
