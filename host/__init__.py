"""ComfyUI's models, memory and progress, in the forms that the stages take."""
