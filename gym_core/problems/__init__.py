"""Seed problems, grade answers, deal out rows, and keep held-out problems from training."""
