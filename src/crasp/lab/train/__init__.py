"""Training a transformer on a task."""
