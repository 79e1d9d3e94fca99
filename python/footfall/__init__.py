"""footfall from Python."""
