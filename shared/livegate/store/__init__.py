"""Models, enrolments and site settings, and the caches in front of them."""
