"""A board and a plan, for people."""
