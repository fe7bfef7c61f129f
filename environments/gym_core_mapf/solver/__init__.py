"""An optimal solver: conflict-based search over groups of agents that it merges as needed."""
