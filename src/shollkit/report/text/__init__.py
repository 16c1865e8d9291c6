"""Results and methods as sentences."""
