"""Boards from MovingAI's `.map` and `.scen` files (movingai.com/benchmarks/formats.html)."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from gym_core import Dataset, InputError, Row
from gym_core_families.paths import AbsolutePath
from gym_core_mapf.board import MAX_AGENTS, MAX_SIZE, Board, Cell, Objective
from gym_core_mapf.dynamics import Steps
from gym_core_mapf.environment import OnBoards, Wording

_FREE, _BLOCKED = ".GS", "@OTW"
_MAX_BYTES = 8_000_000


class Files(Wording):
    path: AbsolutePath = Field(None, description="A .scen file, or a folder of them.")
    map: AbsolutePath = Field(None, description="The .map file; by default, the one that it names.")
    agents: tuple[Annotated[int, Field(ge=1, le=MAX_AGENTS)], ...] = Field(
        (2,), min_length=1, description="How many on a board. Each number is a level."
    )
    objective: Objective = Field("sum_of_costs", description="What a plan must minimise.")

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return key[0] in ("path", "map")


class Grid(NamedTuple):
    width: int
    height: int
    holes: tuple[Cell, ...]
    """With those that make it square."""


class Trip(NamedTuple):
    line: int
    map: str
    size: tuple[int, int]
    start: Cell
    goal: Cell


class MovingAi(OnBoards, Dataset[Board]):
    """Boards from MovingAI's .map and .scen files."""

    Settings = Files
    settings: Files
    dynamics = Steps()

    def read(self) -> Iterator[Row[Board]]:
        """Yield a board of k agents for each k lines. The first is the field's usual problem."""
        if not self.settings.path:
            raise InputError("is required: a .scen file", ("settings", "path"))
        path = Path(self.settings.path)
        if path.suffix.lower() == ".map":
            raise InputError(
                f"{path.name} has no agents; give its .scen file", ("settings", "path")
            )
        grid = lru_cache(_grid)
        for file in sorted(path.glob("*.scen")) if path.is_dir() else [path]:
            for name, members in groupby(_trips(file), lambda trip: trip.map):
                trips, lake = list(members), grid(Path(self.settings.map or _beside(file, name)))
                for count in self.settings.agents:
                    for first in range(0, len(trips) - count + 1, count):
                        yield self._row(file, lake, trips[first : first + count])

    def _row(self, file: Path, lake: Grid, trips: list[Trip]) -> Row[Board]:
        where = f"{file.name}, line {trips[0].line}"
        starts, goals = (tuple(trip[field] for trip in trips) for field in (3, 4))
        try:
            if wrong := {trip.size for trip in trips} - {(lake.width, lake.height)}:
                raise ValueError("its map is {}×{}, and not {}×{}".format(*lake[:2], *wrong.pop()))
            size = max(lake.width, lake.height, 2)
            board = Board(size, lake.holes, starts, goals, self.settings.objective)  # type: ignore[arg-type]
        except ValueError as error:
            raise InputError(f"{where}: {error}") from None
        return Row(where, board, len(trips))


def _lines(file: Path) -> list[tuple[int, str]]:
    try:
        with file.open(encoding="utf-8-sig") as opened:
            text = opened.read(_MAX_BYTES + 1)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(f"cannot read {file}: {cause}") from None
    if len(text) > _MAX_BYTES:
        raise InputError(f"{file} has over {_MAX_BYTES:,} characters")
    return [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip()]


def _beside(scenario: Path, name: str) -> Path:
    """Find a scenario's map, also in a sister folder, where the benchmark's archives put it."""
    folder, base = scenario.parent, name.replace("\\", "/").rpartition("/")[2]
    places = (folder / name, folder / base, folder.parent / base, *folder.parent.glob(f"*/{base}"))
    if found := next((place for place in places if place.is_file()), None):
        return found
    raise InputError(f"{scenario.name} is for {name}, which is not near it; give the setting `map`")


def _trips(file: Path) -> Iterator[Trip]:
    """Read a scenario's trips. Its last column, a distance with diagonal moves, is ignored."""
    for number, line in _lines(file):
        if not line.lower().startswith("version"):
            try:
                _, *name, width, height, x, y, goal_x, goal_y, _ = line.split()
                size, cells = (
                    (int(width), int(height)),
                    [(int(y), int(x)), (int(goal_y), int(goal_x))],
                )
            except ValueError:
                raise InputError(
                    f"{file.name}, line {number}: should be a bucket, a map, its width and height, "
                    "the start's x and y, the goal's, and a distance"
                ) from None
            yield Trip(number, " ".join(name), size, *cells)


def _grid(file: Path) -> Grid:
    lines = _lines(file)
    top = next((n for n, (_, line) in enumerate(lines[:9]) if line.lower() == "map"), 0)
    header = dict(line.lower().partition(" ")[::2] for _, line in lines[:top])
    try:
        width, height = int(header["width"]), int(header["height"])
    except (KeyError, ValueError):
        raise InputError(f"{file.name} should start with type, height, width and `map`") from None
    if (size := max(width, height, 2)) > MAX_SIZE:
        raise InputError(f"{file.name} is {width}×{height}, and the limit is {MAX_SIZE}×{MAX_SIZE}")
    rows = lines[top + 1 :]
    if len(rows) != height:
        raise InputError(f"{file.name} has {len(rows)} rows, and its header says {height}")
    for number, row in rows:
        if len(row) != width or row.strip(_FREE + _BLOCKED):
            raise InputError(f"{file.name}, line {number}: should be {width} of {_FREE}{_BLOCKED}")
    cells = [row.ljust(size, "@") for row in [row for _, row in rows] + [""] * (size - height)]
    holes = ((r, c) for r in range(size) for c in range(size) if cells[r][c] in _BLOCKED)
    return Grid(width, height, tuple(holes))
