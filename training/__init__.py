"""What makes the tracer's weights. It is not installed; see README.md here."""
