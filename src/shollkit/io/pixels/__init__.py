"""The readers of image formats. Each module has `opened(path)`, which yields the list of its `Series`."""
