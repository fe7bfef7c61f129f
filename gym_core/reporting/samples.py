"""A few graded responses that show a run's range, and their environments' pictures of them."""

import os
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

from gym_core.contracts.environment import Environment, Environments
from gym_core.errors import Unreadable
from gym_core.parse import answers
from gym_core.plugins import loader
from gym_core.records.reader import Line, StoredRun, lines, parsed

_HELD_OUT, _TRAINING = 6, 4
_TAIL_BYTES, _TAIL_LINES = 2_000_000, 200
SECONDS = 10.0
"""For all of a page's pictures together."""
_MAX_BYTES = 200_000


def held_out(run: StoredRun, first: int, last: int) -> list[Line]:
    """From the evaluation of step `last`, each with the response of step `first` as `before`."""
    chosen = _varied(lambda: lines(run.results(last)), _HELD_OUT)
    wanted = {(line["id"], line["seed"]): line for line in chosen}
    for line in lines(run.results(first)) if first != last else ():
        if (key := (line["id"], line["seed"])) in wanted:
            wanted[key]["before"] = line
    return chosen


def training(run: StoredRun) -> list[Line]:
    recent = _tail(run.path / "rollouts.jsonl")
    return _varied(lambda: recent, _TRAINING)


def _varied(read: Callable[[], Iterable[Line]], count: int) -> list[Line]:
    """Two passes, so that only the chosen lines are ever held."""
    places = {
        (line["status"], line["env"], line["difficulty"]): place
        for place, line in enumerate(read())
    }
    seen: Counter[tuple[int, object]] = Counter()
    chosen: set[int] = set()
    while places and len(chosen) < count:
        kind = min(reversed(places), key=lambda kind: [seen[each] for each in enumerate(kind)])
        seen.update(enumerate(kind))
        chosen.add(places.pop(kind))
    return [line for place, line in enumerate(read()) if place in chosen]


def _tail(path: Path) -> list[Line]:
    """The last whole lines. The first and the last of the stretch that is read may be torn."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            texts = file.read(_TAIL_BYTES).split(b"\n")[-_TAIL_LINES - 1 : -1]
    except FileNotFoundError:
        return []
    return [line for text in texts if (line := parsed(text))]


class Picture(NamedTuple):
    url: str | None = None
    """For an `img`, inside which a browser runs no script and loads nothing."""
    why_none: str | None = None


def pictures(
    samples: Sequence[Line], config: Mapping[str, Any], built: Environments
) -> list[Picture]:
    """An environment that is not in `built` is made from the config, if it is installed."""
    listed = (*config["environments"], *(config["eval"].get("environments") or ()))
    settings = {entry["id"]: entry["settings"] for entry in listed}
    pictures = [Picture(why_none=f"drawing took over {SECONDS:g} seconds")] * len(samples)

    @cache
    def environment(name: str, id: str) -> Environment[Any, Any]:
        return built.get(id) or loader.build_environment(name, settings.get(id, {}), {}, id)

    def work() -> None:
        for place, sample in enumerate(samples):
            try:
                pictures[place] = _picture(environment(sample["env"], sample["id"]), sample)
            except (Exception, SystemExit) as error:
                pictures[place] = Picture(why_none=f"{type(error).__name__}: {error}"[:300])

    # A worker is killed when it overruns. A `bounded` plugin has none, and can only be left behind.
    thread = Thread(target=work, daemon=True)
    thread.start()
    thread.join(SECONDS)
    return list(pictures)


def _picture(environment: Environment[Any, Any], sample: Line) -> Picture:
    if type(environment).svg is Environment.svg:
        return Picture()
    try:
        answer = None if "turns" in sample else answers.extract(sample["response"])
    except Unreadable:
        answer = None
    if isolation := environment.isolation:
        svg = isolation.call(SECONDS, _svg, sample["problem"], answer)
    else:
        svg = _svg(environment, sample["problem"], answer)
    if svg is None:
        return Picture()
    if len(data := svg.encode(errors="replace")) > _MAX_BYTES:
        return Picture(why_none=f"it is over {_MAX_BYTES:,} bytes; use `gym-core show --svg`")
    return Picture("data:image/svg+xml;base64," + b64encode(data).decode())


def _svg(environment: Environment[Any, Any], problem: Line, answer: str | None) -> str | None:
    return environment.svg(environment.load(problem), answer)
