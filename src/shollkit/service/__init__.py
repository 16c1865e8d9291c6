"""The shared web service for core facilities."""
