"""From detected neurites and somata to a tree for each cell."""
