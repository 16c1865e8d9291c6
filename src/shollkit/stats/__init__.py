"""A long table of counts to an Analysis, with the animal as the unit."""
