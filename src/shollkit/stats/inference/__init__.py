"""The tests: at each radius, of level and shape, and of endpoints."""
