"""Finding plugins, and building them."""
