"""A model writes environments, and a gate admits the sound ones."""
