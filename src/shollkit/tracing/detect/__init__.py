"""From an image to the voxels that lie on neurites, and the somata."""
