"""The `code` environment: programs, their tests, and the sandbox in which they run."""
