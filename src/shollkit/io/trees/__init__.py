"""The parsers of reconstruction formats other than SWC, and what turns any parsed nodes into cells."""
