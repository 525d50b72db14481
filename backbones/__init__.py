"""What draws: the denoiser protocol, its guided sampling, and each backbone that needs no ComfyUI."""
