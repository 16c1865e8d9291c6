"""Whether the data suit the tests, and whether the findings hold."""
