"""`extends`: a config laid over its base, with the file and line of every key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gym_core.errors import Key, canonical

ENTRY_LISTS: tuple[Key, ...] = (("environments",), ("eval", "environments"), ("eval", "benchmarks"))
_PLUGIN_BLOCKS = (("curriculum",), ("reward",), ("trainer",))


class Place(NamedTuple):
    file: Path
    line: int


class Written(NamedTuple):
    """A config in the short forms that it was written in. A key given in Python has no place."""

    data: dict[str, Any]
    places: dict[Key, Place]


def laid_over(base: Written, own: Written) -> Written:
    """Merge mappings key by key. Any other value replaces the base's, and null removes it."""
    replaced: set[Key] = set()

    def merged(old: Mapping[str, Any], new: Mapping[str, Any], above: Key) -> dict[str, Any]:
        result = dict(old)
        for name, value in new.items():
            key, inherited = (*above, name), old.get(name)
            if key in _PLUGIN_BLOCKS and isinstance(inherited, str):
                inherited = {"kind": inherited}
            if isinstance(inherited, Mapping) and _adds_to(inherited, value, key):
                result[name] = merged(inherited, value, key)
                continue
            replaced.add(key)
            result[name] = value
            if value is None and inherited is not None:
                del result[name]
        return result

    def is_kept(key: Key) -> bool:
        return not any(key[:end] in replaced for end in range(1, len(key) + 1))

    data = merged(base.data, own.data, ())
    kept = {key: place for key, place in base.places.items() if is_kept(key)}
    return Written(data, kept | own.places)


def _adds_to(inherited: Mapping[str, Any], value: Any, key: Key) -> bool:
    if not isinstance(value, Mapping) or key in ENTRY_LISTS:  # there it is a list of one
        return False
    # Trainers share most of their settings, and other plugins of two kinds share few.
    kinds = {canonical(str(block["kind"])) for block in (inherited, value) if "kind" in block}
    return len(kinds) < 2 or key == ("trainer",)
