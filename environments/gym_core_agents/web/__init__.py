"""The browser that `miniwob/*` and `webarena` share."""
