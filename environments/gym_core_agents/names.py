"""Invented names, of which a model can know nothing beforehand."""

from itertools import product
from math import prod
from random import Random

_STARTS = "bar cal dor el fen gar hal ist jor kel lum mar nor or pel quen ros tav ul vor".split()  # noqa: SIM905
_MIDDLES = "a e i o u an er il".split()  # noqa: SIM905
_ENDS = "ba co dex fin ga lo mar na rix sa ton via".split()  # noqa: SIM905
SHORT = tuple((start + end).title() for start, end in product(_STARTS, _ENDS))


def invented(count: int, rng: Random) -> list[str]:
    """Return distinct names of three syllables."""
    parts, names = (_STARTS, _MIDDLES, _ENDS), []
    for number in rng.sample(range(prod(map(len, parts))), count):
        name = ""
        for syllables in parts:
            number, place = divmod(number, len(syllables))
            name += syllables[place]
        names.append(name.title())
    return names
