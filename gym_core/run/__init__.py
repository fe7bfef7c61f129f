"""One training run: its stages, checkpoints, resume and signals."""
