"""The folder that `write` fills: the admitted environments, and every attempt behind them."""

import json
import keyword
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from string import Template
from threading import Lock
from typing import Any

from gym_core.errors import InputError, canonical
from gym_core.plugins import registry, written
from gym_core.records import files

FORMAT = 1
ORDER, REPORT, OUTCOME = "write.json", "report.json", "outcome.json"
CODE = "code.txt"
"""Not `.py`, so that no tool that walks the folder imports what was refused."""
_ADMITTED = "admitted.partial"
# Python, pytest or a build would import a file of such a name without being asked to.
_IMPORTED = re.compile(r"test(_.*)?|.*_test|conftest|setup|hatch_build|noxfile|\w*customize")
_PACKAGE = {"README.md": "readme", "pyproject.toml": "pyproject", "__init__.py": "hook"}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.tasks: list[str] = []
        self._order: dict[str, Any] = {}
        self._names: dict[str, int] = {}
        self._naming = Lock()

    @contextmanager
    def opened(self, subject: str, seed: int) -> Iterator[None]:
        """Hold the folder, which is new or was begun for the same subject and seed."""
        file = self.path / ORDER
        with files.locked(self.path, file, "a `write`", file.exists):
            self._order = {"format": FORMAT, "subject": subject, "seed": seed, "tasks": []}
            if file.exists():
                self._resume(read_record(file))
            self.tasks = self._order["tasks"]
            self.add_tasks([])
            self._write_package()
            yield

    def add_tasks(self, tasks: list[str]) -> None:
        self.tasks += tasks
        files.write_json(self.path / ORDER, self._order)

    def proposals(self) -> Path:
        """Return where the request for the next tasks is kept."""
        return self.path / "attempts" / "proposals" / f"from-{len(self.tasks) + 1:04}"

    def round(self, candidate: int, number: int) -> Path:
        return self.path / "attempts" / f"{candidate + 1:04}" / f"round-{number + 1}"

    def outcomes(self, candidate: int) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        while (file := self.round(candidate, len(found)) / OUTCOME).exists():
            found.append(read_record(file))
        return found

    def name_for(self, candidate: int, wanted: str) -> str:
        """Return a name that no other candidate, plugin or module has."""
        wanted = wanted if re.fullmatch(r"[a-z][a-z0-9_]{1,50}", wanted) else "task"
        wanted = f"env_{wanted}_task" if _IMPORTED.fullmatch(wanted) else wanted
        specs = (each for each in registry.specs() if each.kind == "environment")
        taken = {canonical(name) for each in specs for name in (each.name, *each.suites)}
        with self._naming:
            name, number = wanted, 1
            while name in taken or not self._is_free(name, candidate):
                name = f"{wanted}_{(number := number + 1)}"
            self._names[name] = candidate
        return name

    def record(self, place: Path, outcome: Mapping[str, Any]) -> None:
        """Keep a round's outcome, so that a stop here neither loses nor repeats an admission."""
        if outcome["admitted"]:
            files.write(place / _ADMITTED, (place / CODE).read_text(encoding="utf-8"))
        files.write_json(place / OUTCOME, outcome)
        self._publish(place, outcome)

    def admitted(self) -> list[str]:
        """Return the names of the environments that the folder has now, a user's own included."""
        return sorted(each.stem for each in written.files_in(self.path))

    def report(self, wanted: int, repairs: int) -> dict[str, Any]:
        """Count the candidates by how they ended, and the tokens by what they were for."""
        tried = [own for n in range(len(self.tasks)) if (own := self.outcomes(n))]
        ended = [own for own in tried if is_over(own, repairs)]
        tokens: dict[str, Counter[str]] = {}
        for file in sorted(self.path.glob("attempts/*/*/*.json")):
            if file.name != OUTCOME:
                counts = tokens.setdefault(file.stem.partition("-")[0], Counter())
                counts.update(read_record(file)["tokens"])

        def causes(place: int) -> dict[str, int]:
            last = (own[place] for own in ended if not own[place]["admitted"])
            return dict(Counter(each["refusals"][0]["cause"] for each in last).most_common())

        rounds = Counter(len(own) for own in ended if own[-1]["admitted"])
        return {
            "format": FORMAT,
            "folder": str(self.path),
            "wanted": wanted,
            "environments": self.admitted(),
            "candidates": len(ended),
            "admitted": rounds.total(),
            "admitted_in_round": {str(number): rounds[number] for number in sorted(rounds)},
            "refused": causes(-1),
            "refused_at_first": causes(0),
            "tokens": {role: dict(counts) for role, counts in tokens.items()},
        }

    def _resume(self, stored: dict[str, Any]) -> None:
        if stored.get("format") != FORMAT:
            raise InputError(f"{self.path} has format {stored.get('format')}; upgrade gym-core")
        for key, option in (("subject", "topic, or other examples"), ("seed", "--seed")):
            if stored[key] != self._order[key]:
                raise InputError(
                    f"{self.path} was begun with another {option}; choose another --out"
                )
        self._order = stored
        for candidate in range(len(stored["tasks"])):
            for number, outcome in enumerate(self.outcomes(candidate)):
                self._names[outcome["name"]] = candidate
                self._publish(self.round(candidate, number), outcome)

    def _publish(self, place: Path, outcome: Mapping[str, Any]) -> None:
        if outcome["admitted"] and (place / _ADMITTED).exists():
            files.publish(place / _ADMITTED, self.path / f"{outcome['name']}.py")

    def _is_free(self, name: str, candidate: int) -> bool:
        module = name in sys.stdlib_module_names or name in sys.modules or keyword.iskeyword(name)
        exists = module or find_spec(name) or (self.path / f"{name}.py").exists()
        return not exists and self._names.get(name, candidate) == candidate

    def _write_package(self) -> None:
        """Add the files that make the folder a package, and leave any that the user has edited."""
        words = re.findall("[a-z0-9]+", self.path.resolve().name.lower())
        module = "_".join(["gym_env", *(words or ["written"])])
        names = {"module": module, "distribution": module.replace("_", "-")}
        for name, template in _PACKAGE.items():
            if not (self.path / name).exists():
                text = (resources.files(__package__) / f"templates/{template}.tmpl").read_text(
                    "utf-8"
                )
                files.write(self.path / name, Template(text).substitute(names))


def is_over(outcomes: list[dict[str, Any]], repairs: int) -> bool:
    """A copy is not repaired, since all that a repair could do is to hide it."""
    if not outcomes:
        return False
    causes = {each["cause"] for each in outcomes[-1]["refusals"]}
    return (
        outcomes[-1]["admitted"] or len(outcomes) > repairs or bool(causes & {"copy", "too_long"})
    )


def read_record(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{file} is damaged; delete it, and its work is done again") from None
