"""Views of the profiles that the data choose. They suggest questions, and settle none."""
