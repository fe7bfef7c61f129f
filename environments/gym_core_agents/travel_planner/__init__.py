"""TravelPlanner (Xie et al., 2024): plan a trip from tables, whole or a slot at a time."""
