"""The API's paths."""
