"""Files to and from arbors, images and long tables; a module per format."""
