"""Images to arbors: somata, whole cells, click-to-click paths and edits."""
