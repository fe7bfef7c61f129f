"""Consoles on which model text stays text."""

from rich.console import Console


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup in what it prints."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Spell out every character that a terminal would act on, except the line break."""
    return "".join(
        char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text
    )
