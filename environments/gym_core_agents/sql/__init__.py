"""The `sql` environment: its databases, its questions, and the tools that reach them."""
