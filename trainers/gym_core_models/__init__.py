"""What the trainers share for running a transformers model. It holds no plugin."""
