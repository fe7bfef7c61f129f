"""Boards that obey their knobs."""
