# The frontier curriculum over three environments, on a simulated learner.
# Needs nothing more.
extends: sliding_window
curriculum: frontier
