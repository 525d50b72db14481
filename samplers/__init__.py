"""The bridge, its sampling loop and guidance. Nothing here knows of pictures or of ComfyUI."""
