"""The names under each prefix."""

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
PAGES = """
ascending-numbers bisect-angle book-flight book-flight-nodelay button-delay buy-ticket chase-circle
choose-date choose-date-easy choose-date-medium choose-date-nodelay choose-list circle-center
click-button click-button-sequence click-checkboxes click-checkboxes-large click-checkboxes-soft
click-checkboxes-transfer click-collapsible click-collapsible-2 click-collapsible-2-nodelay
click-collapsible-nodelay click-color click-dialog click-dialog-2 click-link click-menu click-menu-2
click-option click-pie click-pie-nodelay click-scroll-list click-shades click-shape click-tab
click-tab-2 click-tab-2-easy click-tab-2-hard click-tab-2-medium click-test click-test-2
click-test-transfer click-widget copy-paste copy-paste-2 count-shape count-sides daily-calendar
drag-box drag-circle drag-cube drag-items drag-items-grid drag-shapes drag-shapes-2
drag-single-shape drag-sort-numbers draw-circle draw-line email-inbox email-inbox-delete
email-inbox-forward email-inbox-forward-nl email-inbox-forward-nl-turk email-inbox-important
email-inbox-nl-turk email-inbox-noscroll email-inbox-reply email-inbox-star-reply enter-date
enter-password enter-text enter-text-2 enter-text-dynamic enter-time find-greatest find-midpoint
find-word focus-text focus-text-2 form-sequence form-sequence-2 form-sequence-3 generate-number
grid-coordinate guess-number highlight-text highlight-text-2 hot-cold hover-shape identify-shape
login-user login-user-popup moving-items multi-layouts multi-orderings navigate-tree
number-checkboxes odd-or-even order-food phone-book read-table read-table-2 resize-textarea
right-angle scroll-text scroll-text-2 search-engine sign-agreement simon-says simple-algebra
simple-arithmetic social-media social-media-all social-media-some stock-market terminal text-editor
text-transform tic-tac-toe unicode-test use-autocomplete use-autocomplete-nodelay use-colorwheel
use-colorwheel-2 use-slider use-slider-2 use-spinner visual-addition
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
    return [_spec("miniwob", name, "miniwob", 3, ".environment") for name in PAGES]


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
