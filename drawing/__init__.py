"""Lines, regions and canvases, as NumPy arrays. Pictures are uint8 RGB and sizes are (height, width)."""
