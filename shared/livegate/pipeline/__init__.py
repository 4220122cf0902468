"""Records and the three stages, with no broker inside."""
