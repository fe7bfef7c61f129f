"""Sort runs into panels that can be compared, and each panel's into named groups of seeds."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import Any

from gym_core.config.trainer_settings import COSTS
from gym_core.errors import InputError, shortened, unknown
from gym_core.reporting.curves import Curve

Flat = dict[str, str]
"""A config's values as text, by dotted key."""

_NO_EFFECT = (
    *("format", "versions.*", "digests.*", "curve_start.*"),
    *("seed", "plugins", "limits.*", "logging.*", "sample_groups"),
    *("eval.*", "environments.*.allow", "trainer.save_every", "trainer.address"),
    *(f"trainer.{budget}" for budget in COSTS),
    *("trainer.gpus", "trainer.nodes", "trainer.cpu_ranks", "trainer.*_batch", "trainer.keep.*"),
)
_MAX_NAME = 90


def panels_of(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    """Sort runs by their held-out problems, rows and graders, and keep simulated ones apart."""
    tests = _with_digests({curve: _test_of(curve) for curve in curves})
    members = _by_value(tests)
    sets = [tests[each[0]] for each in members]
    titles = []
    for test in sets:
        rivals = [other for other in sets if other["environments"] == test["environments"]]
        told = [f"{key}={test[key]}" for key in _differing(rivals) if key in test]
        titles.append(", ".join([shortened(test["environments"], 50), *told]))
    return dict(zip(_numbered(_short_names(titles)), members, strict=True))


def grouped(curves: Sequence[Curve], by: Sequence[str], notes: list[str]) -> dict[str, list[Curve]]:
    methods = {curve: _method_of(curve) for curve in curves}
    if not any(curve.hinted for curve in curves):  # then the setting made no difference
        methods = {c: {k: v for k, v in m.items() if k != "hints"} for c, m in methods.items()}
    whole = _without_seeds(_with_digests(methods), notes)
    chosen = {
        curve: {k: v for k, v in flat.items() if not by or any(_under(k, key) for key in by)}
        for curve, flat in whole.items()
    }
    members = _by_value(chosen)
    named = dict(zip(_names([chosen[each[0]] for each in members]), members, strict=True))
    for name, each in named.items():
        if mixed := _differing([whole[curve] for curve in each]):
            notes.append(f"The runs of {name} also differ in {shortened(', '.join(mixed), 200)}.")
        named[name] = _one_for_each_seed(each, whole, notes)
    return dict(sorted(named.items()))


def check_keys(curves: Sequence[Curve], by: Sequence[str]) -> None:
    keys = {key for curve in curves for key in _method_of(curve)} if by else set()
    for wanted in by:
        if not any(_under(key, wanted) for key in keys):
            raise InputError("--by: " + unknown("setting", wanted, keys))


def _under(key: str, wanted: str) -> bool:
    """Whether the key lies under `wanted`, in which `curriculum.kind` is every stage's."""
    return any(f"{form}.".startswith(f"{wanted}.") for form in (key, re.sub(r"\.\d+\b", "", key)))


def _with_digests(flats: dict[Curve, Flat]) -> dict[Curve, Flat]:
    """Tell apart the runs whose entry for an environment is the same, but not its rows or code."""
    digests, alike = {curve: curve.run.digests() for curve in flats}, defaultdict(list)
    for curve, flat in flats.items():
        for kind, by_id in digests[curve].items():
            for id in by_id.keys() & flat["environments"].split(", "):
                entry = (item for item in flat.items() if item[0].startswith(f"environments.{id}."))
                alike[kind, id, frozenset(entry)].append(curve)
    for (kind, id, _), curves in alike.items():
        if len({digests[curve][kind][id] for curve in curves}) > 1:
            for curve in curves:
                flats[curve][f"environments.{id}.{kind}"] = digests[curve][kind][id][:6]
    return flats


def _test_of(curve: Curve) -> Flat:
    config = curve.run.config
    # A key at its default counts as absent, as it is from a run of the first release.
    block = {k: v for k, v in config["eval"].items() if k not in ("every", "benchmarks")}
    block = {k: v for k, v in block.items() if (k, v) not in (("samples", 1), ("top_p", 1))}
    entries = block.get("environments") or config["environments"]
    if curve.benchmark:
        block, entries = {}, [e for e in config["eval"]["benchmarks"] if e["id"] == curve.benchmark]
    flat = _flat({**block, "environments": entries})
    flat = {key: value for key, value in flat.items() if not key.endswith((".allow", ".weight"))}
    return {**flat, "simulated": json.dumps(curve.simulated)}


def _method_of(curve: Curve) -> Flat:
    config = curve.run.config
    ignored = list(_NO_EFFECT)
    *earlier, last = config["curriculum"]
    # The length of the last stage is only a budget. That of any other changes what follows it.
    if curve.end and "rounds" not in last and last["kind"] != "imitation":
        ignored.append(f"curriculum.{len(earlier)}.steps")
        if all(block.get("steps") for block in earlier):
            ignored.append("trainer.steps")
    parent = curve.run.parent
    flat = _flat({**config, "parent": parent and f"{parent['run']}@{parent['step']}"})
    return {k: v for k, v in flat.items() if not any(fnmatchcase(k, each) for each in ignored)}


def _flat(config: Mapping[str, Any]) -> Flat:
    entries = {entry["id"]: entry for entry in config["environments"]}
    rest = {id: {k: v for k, v in entry.items() if k != "id"} for id, entry in entries.items()}
    return {"environments": ", ".join(entries), **dict(_leaves({**config, "environments": rest}))}


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield the values that are not empty, so that a key of a later version splits nothing."""
    if isinstance(value, list) and key == "curriculum":
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for part, inner in value.items():
            yield from _leaves(inner, f"{key}.{part}" if key else str(part))
    elif value is not None and value != []:
        yield key, value if isinstance(value, str) else json.dumps(value, default=str)


def _without_seeds(flats: dict[Curve, Flat], notes: list[str]) -> dict[Curve, Flat]:
    """Count `warm-seed3` under seed 3 and `warm-seed4` under seed 4 as one setting."""
    for key in _differing(list(flats.values())):
        paths = {c: flat[key] for c, flat in flats.items() if key in flat}
        forms = {c: _forms(path, c.seed) for c, path in paths.items() if _is_path(key, path)}
        seeds = defaultdict(set)
        for curve, each in forms.items():
            for form in each:
                seeds[form].add(curve.seed)
        for curve, each in forms.items():
            flats[curve][key] = max(each, key=lambda form: len(seeds[form]))
        for form in sorted({flats[curve][key] for curve in forms} - set(paths.values())):
            notes.append(f"{key} follows the seed, and counts as one setting: {form}")
    return flats


def _is_path(key: str, value: str) -> bool:
    return key in ("model", "parent") or "/" in value


def _forms(path: str, seed: int) -> list[str]:
    """Return the path itself first, then with each choice of its last few mentions of the seed."""
    parts = re.split(rf"(?<!\d)(0*{seed})(?!\d)", path)
    options = [
        (part, "{seed}") if place % 2 and place > len(parts) - 12 else (part,)
        for place, part in enumerate(parts)
    ]
    return ["".join(choice) for choice in product(*options)]


def _one_for_each_seed(
    curves: list[Curve], flats: Mapping[Curve, Flat], notes: list[str]
) -> list[Curve]:
    kept: dict[int, Curve] = {}
    for curve in sorted(curves, key=lambda curve: (curve.seed, -curve.end)):
        if (first := kept.setdefault(curve.seed, curve)) is curve:
            continue
        if keys := _differing([flats[first], flats[curve]]):
            raise InputError(
                f"{first.run.path} and {curve.run.path} would both be seed {curve.seed} of one "
                f"group. They differ in {shortened(', '.join(keys), 200)}: add one of these to --by"
            )
        notes.append(f"{curve.run.path} is left out: it repeats {first.run.path}, seed and all.")
    return list(kept.values())


def _by_value(flats: Mapping[Curve, Flat]) -> list[list[Curve]]:
    members = defaultdict(list)
    for curve, flat in flats.items():
        members[frozenset(flat.items())].append(curve)
    return list(members.values())


def _differing(flats: Sequence[Flat]) -> list[str]:
    keys = dict.fromkeys(key for flat in flats for key in flat)
    return [key for key in keys if len({flat.get(key) for flat in flats}) > 1]


def _names(flats: Sequence[Flat]) -> list[str]:
    """Name groups by the kinds that differ, then by the settings that differ within a kind."""
    differing = _differing(flats)
    words = [key.rpartition(".")[2] for key in differing]
    names = []
    for flat in flats:
        parts = []
        for key, word in zip(differing, words, strict=True):
            if word == "kind":
                parts += [flat[key]] if key in flat else []
                continue
            kind = ".".join([*key.split(".")[: 2 if key.startswith("curriculum.") else 1], "kind"])
            values = {other.get(key) for other in flats if other.get(kind) == flat.get(kind)}
            of_entry = key.startswith("environments.") and "environments" in differing
            if len(values - {None} if of_entry else values) > 1:
                value = flat.get(key, "null")
                value = value if len(value) <= 40 else "…" + value[-39:]
                parts.append(f"{word if words.count(word) == 1 else key}={value}")
        kinds = [v for k, v in flat.items() if re.fullmatch(r"curriculum\.\d+\.kind", k)]
        names.append(" ".join(parts) or " ".join(kinds) or "all")
    return _numbered(_short_names(names))


def _short_names(names: list[str]) -> list[str]:
    """Shorten each name, unless that would cut off what tells it from another."""
    short = [shortened(name, _MAX_NAME) for name in names]
    return [own if short.count(own) == 1 else name for name, own in zip(names, short, strict=True)]


def _numbered(names: list[str]) -> list[str]:
    return [
        f"{name} #{names[: place + 1].count(name)}" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]
