"""Sudoku with boxes of any shape."""
