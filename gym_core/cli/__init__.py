"""The `gym-core` command."""
