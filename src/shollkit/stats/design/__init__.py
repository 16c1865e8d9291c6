"""From a table to arrays: who is in which group, what is compared, and which radii count."""
