"""The names under each prefix."""

from importlib.util import find_spec
from pathlib import Path

from gym_core import PluginSpec

GAMES = {
    "cookingworld": 4, "twc": 4, "coin": 4, "mapreader": 4, "simonsays": 4,
    "arithmetic": 0, "sorting": 0, "peckingorder": 0,
}  # fmt: skip
"""Each with its highest level."""
SCIENCE = """
boil melt freeze change-the-state-of-matter-of use-thermometer measure-melting-point-known-substance
measure-melting-point-unknown-substance power-component
power-component-renewable-vs-nonrenewable-energy
test-conductivity test-conductivity-of-unknown-substances find-living-thing find-non-living-thing
find-plant find-animal grow-plant grow-fruit chemistry-mix chemistry-mix-paint-secondary-color
chemistry-mix-paint-tertiary-color lifespan-longest-lived lifespan-shortest-lived
lifespan-longest-lived-then-shortest-lived identify-life-stages-1 identify-life-stages-2
inclined-plane-determine-angle inclined-plane-friction-named-surfaces
inclined-plane-friction-unnamed-surfaces mendelian-genetics-known-plant
mendelian-genetics-unknown-plant
""".split()  # noqa: SIM905
CATEGORIES = ("base", "long_context", "miss_func", "miss_param")


def textworld_express() -> list[PluginSpec]:
    return [
        _spec("textworld_express", name, "textworld-express", top) for name, top in GAMES.items()
    ]


def scienceworld() -> list[PluginSpec]:
    return [_spec("scienceworld", name, "scienceworld", 2) for name in SCIENCE]


def bfcl() -> list[PluginSpec]:
    return [_spec("bfcl", name, None, None) for name in CATEGORIES]


def miniwob() -> list[PluginSpec]:
    """List the installed package's pages. Without it, the one name says what to install."""
    pages = miniwob_pages()
    names = sorted(each.stem for each in pages.glob("*.html")) if pages else ["click-button"]
    return [_spec("miniwob", name, "miniwob", 3, ".environment") for name in names]


def miniwob_pages() -> Path | None:
    """Find the pages without importing their package, which would load Selenium."""
    found = find_spec("miniwob")
    return Path(found.origin).parent / "html/miniwob" if found and found.origin else None


def _spec(prefix: str, name: str, extra: str | None, top: int | None, part: str = "") -> PluginSpec:
    return PluginSpec(
        f"{prefix}/{name}",
        "environment",
        f"{__package__}.{prefix}{part}:{name.replace('-', '_')}",
        f"{name}, of {prefix}.",
        family=prefix,
        interactive=True,
        max_difficulty=top,
        extra=extra and f"gym-core[{extra}]",
    )
