"""Tools for developing shollkit. They are not installed with it."""
