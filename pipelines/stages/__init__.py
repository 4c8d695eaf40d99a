"""DVC's stages, and the trainings that run them."""
