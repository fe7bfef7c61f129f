"""The multi-turn tasks of the Berkeley Function Calling Leaderboard, read from its package.

Its executor passes calls to `eval`, so only its classes, its data and its two checks are used.
"""

import ast
import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from importlib import import_module, resources
from importlib.util import find_spec
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from gym_core import (
    Dataset,
    Illegal,
    InputError,
    OutOfBudget,
    Row,
    Settings,
    Simulator,
    Verdict,
    tool_call,
)
from gym_core_agents.specs import CATEGORIES

Call = tuple[str, dict[str, Any]]
_INSTALL = "pip install --no-deps bfcl-eval==2026.3.23"  # its own pins conflict with most setups
_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
_MOST = {"exponent": 1000, "precision": 1000, "decimal_places": 1000}
_MOST_CHARS = 20_000
_DONE = "Done."
_STEPS = 20  # BFCL's MAXIMUM_STEP_LIMIT, for each of the user's turns
_TESTED_ONE_IN = 4


class Splits(Settings):
    split: Literal["all", "train", "test"] = Field(
        "all", description="`test` is every fourth task, the same ones in each category."
    )


@dataclass(frozen=True)
class Exchange:
    user: str
    calls: tuple[Call, ...]
    unlocks: tuple[str, ...] = ()
    """Tools that are held back until this turn."""


@dataclass(frozen=True)
class Dialogue:
    name: str
    classes: tuple[str, ...]
    config: dict[str, Any]
    exchanges: tuple[Exchange, ...]


def _lines(*path: str) -> list[Any]:
    text = resources.files("bfcl_eval").joinpath("data", *path).read_text("utf-8")
    return [json.loads(line) for line in text.splitlines() if line.strip()]


def _backend() -> Any:
    return import_module("bfcl_eval.constants.executable_backend_config")


def _class(name: str) -> Any:
    if name not in _backend().MULTI_TURN_FUNC_DOC_FILE_MAPPING or name.startswith(("Web", "Mem")):
        raise InputError(f"{name[:40]!r} is not a class of the multi-turn tasks")
    return getattr(import_module(_backend().CLASS_FILE_PATH_MAPPING[name]), name)


@cache
def _documents(name: str) -> dict[str, Any]:
    file = _backend().MULTI_TURN_FUNC_DOC_FILE_MAPPING[name]
    keys = ("name", "description", "parameters")
    return {
        each["name"]: {"type": "function", "function": _as_schema({k: each[k] for k in keys})}
        for each in _lines("multi_turn_func_doc", file)
    }


def _as_schema(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    kind = part.get("type")
    renamed = {"type": _TYPES.get(kind, kind)} if isinstance(kind, str) else {}
    return {key: _as_schema(each) for key, each in part.items()} | renamed


def _read_call(text: str, classes: Sequence[str]) -> Call:
    """A gold call is Python, of literals. It is read, and never run."""
    node: Any = ast.parse(text, mode="eval").body
    name = node.func.id
    method = next(getattr(_class(each), name) for each in classes if name in _documents(each))
    names = list(inspect.signature(method).parameters)[1:]
    given = [*zip(names, node.args, strict=False), *((k.arg, k.value) for k in node.keywords)]
    return name, json.loads(json.dumps({key: ast.literal_eval(each) for key, each in given}))


class World:
    def __init__(self, problem: Dialogue) -> None:
        self.instances = {name: _class(name)() for name in problem.classes}
        for name, instance in self.instances.items():
            if name not in _backend().STATELESS_CLASSES:
                config, long = deepcopy(problem.config.get(name, {})), "long" in problem.name
                instance._load_scenario(config, long_context=long)

    def run(self, name: str, arguments: Mapping[str, Any]) -> str:
        """The result, spelt as BFCL's checks expect it."""
        owner = next(each for each in self.instances if name in _documents(each))
        try:
            result = getattr(self.instances[owner], name)(**deepcopy(arguments))
            return json.dumps(result, default=str) if isinstance(result, dict) else str(result)
        except Exception as error:
            return f"Error during execution: {error}"


class Assistant(Simulator[Dialogue]):
    """A reply with no call ends the user's turn, which is then checked against the gold calls."""

    def reset(self, problem: Dialogue) -> str:
        self._problem, self._ours, self._gold = problem, World(problem), World(problem)
        self._turn, self._made, self._results = 0, list[Call](), list[str]()
        self._failure: str | None = None
        return problem.exchanges[0].user

    def goal(self) -> str:
        return "Do what the user asks, with the tools. Then say so, in a reply with no call."

    def turns(self) -> int:
        return (_STEPS + 1) * len(self._problem.exchanges)  # with the reply that ends each

    def tools(self) -> list[Any]:
        exchanges, later = self._problem.exchanges, set[str]()
        for turn in range(self._turn + 1, len(exchanges)):
            # In one task, a gold call needs a tool that is still to come.
            needed = {name for each in exchanges[:turn] for name, _ in each.calls}
            later |= set(exchanges[turn].unlocks) - needed
        return [document for name, document in self._every_tool().items() if name not in later]

    def call(self, name: str, arguments: Mapping[str, Any]) -> str:
        for key, most in _MOST.items():
            if isinstance(value := arguments.get(key), int | float) and abs(value) > most:
                raise Illegal(f"{key} is at most {most}")
        if len(json.dumps(arguments)) > _MOST_CHARS:
            raise Illegal(f"the arguments have at most {_MOST_CHARS:,} characters")
        self._made.append((name, dict(arguments)))
        self._results.append(self._ours.run(name, arguments))
        return self._results[-1]

    def step(self, action: str) -> str:
        exchanges = self._problem.exchanges
        self._failure = self._fault(exchanges[self._turn].calls)
        self._turn, self._made = self._turn + 1, []
        self.done = bool(self._failure) or self._turn == len(exchanges)
        if self.done:
            return "The conversation is over."
        new = [json.dumps(self._every_tool()[n]["function"]) for n in exchanges[self._turn].unlocks]
        return exchanges[self._turn].user or "\n".join(["Try again, with this tool too:", *new])

    def verdict(self) -> Verdict:
        if self._failure:
            return Verdict.wrong(
                self._failure, f"the user's turn {self._turn} is not done as asked"
            )
        return Verdict.exact(self.done)

    def expert(self) -> str:
        calls, made = self._problem.exchanges[self._turn].calls, len(self._made)
        if self._made != list(calls[:made]):
            raise OutOfBudget("the episode has left the gold calls")
        return tool_call(calls[made][0], **calls[made][1]) if calls[made:] else _DONE

    def copy(self) -> Self:
        return deepcopy(self)

    def _every_tool(self) -> dict[str, Any]:
        return {n: each for owner in self._problem.classes for n, each in _documents(owner).items()}

    def _fault(self, calls: Sequence[Call]) -> str | None:
        checks = import_module("bfcl_eval.eval_checker.multi_turn_eval.multi_turn_checker")
        expected = [self._gold.run(*call) for call in calls]
        if not calls:  # BFCL checks nothing here, until a later turn's state
            return None
        if not self._made:
            return "no_call"
        if not checks.state_checker(self._ours.instances, self._gold.instances)["valid"]:
            return "state"
        return None if checks.response_checker(self._results, expected, 0)["valid"] else "results"


class Bfcl(Dataset[Dialogue]):
    Settings = Splits
    simulator = Assistant
    category: ClassVar[str]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not find_spec("bfcl_eval"):
            raise InputError(f"{self.id} needs bfcl_eval: {_INSTALL}")

    def read(self) -> Iterator[Row[Dialogue]]:
        file = f"BFCL_v4_multi_turn_{self.category}.json"
        golds = {each["id"]: each["ground_truth"] for each in _lines("possible_answer", file)}
        for entry in _lines(file):
            split = "train" if _number(entry["id"]) % _TESTED_ONE_IN else "test"
            if self.settings.split not in ("all", split):
                continue
            classes, turns = (
                entry["involved_classes"],
                zip(entry["question"], golds[entry["id"]], strict=True),
            )
            exchanges = tuple(
                Exchange(
                    "\n".join(message["content"] for message in messages),
                    tuple(_read_call(text, classes) for text in calls),
                    tuple(entry.get("missed_function", {}).get(str(turn), ())),
                )
                for turn, (messages, calls) in enumerate(turns)
            )
            problem = Dialogue(entry["id"], tuple(classes), entry["initial_config"], exchanges)
            yield Row(entry["id"], problem, len(exchanges))

    def prompt(self, problem: Dialogue) -> str:
        return "\n".join(each.user for each in problem.exchanges)

    def asked(self, problem: Dialogue) -> str:
        """Name the task, so that it is left out of training when any variant is evaluated on."""
        return f"BFCL's multi-turn task {_number(problem.name)}"


def _number(name: str) -> int:
    """The categories are variants of the same tasks, and give each the same number."""
    return int(name.rpartition("_")[2])


@cache
def __getattr__(name: str) -> type[Bfcl]:
    if name not in CATEGORIES:
        raise AttributeError(name)
    return type(name, (Bfcl,), {"category": name, "__module__": __name__})
