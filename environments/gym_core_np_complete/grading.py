"""Credit for a near miss."""


def credit(broken: int, by_chance: float) -> float:
    """Nothing for breaking as many constraints as a random answer does, and never over half."""
    return 0.5 * max(0.0, 1 - broken / by_chance) ** 5
