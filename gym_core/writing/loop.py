"""`write`: propose tasks, and take each through writing, the gate and repair."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from gym_core.contracts.policy import Policy
from gym_core.errors import InputError, RunError, Unsolved
from gym_core.plugins import loader, registry, written
from gym_core.plugins.registry import PluginSpec
from gym_core.records import files
from gym_core.workers.limits import Limits
from gym_core.writing import requests
from gym_core.writing.author import Author, Counted
from gym_core.writing.folder import CODE, REPORT, Folder, is_over, read_record
from gym_core.writing.gate import Gate
from gym_core.writing.library import Library, Likeness
from gym_core.writing.requests import Refusal, TooLong, Unanswered

log = logging.getLogger(__name__)

_PROPOSED_AT_ONCE, _NAMES_SHOWN = 30, 300
_TITLE = re.compile(r"^class (\w++)\(\s*+[\w.]*Environment\b", re.MULTILINE)
_HEADER = re.compile(r"\A(?:# (?:gym-core:|Model-written).*\n)*\s*")


@dataclass(frozen=True)
class Order:
    subject: str
    count: int
    """How many environments the folder is to hold."""
    candidates: int
    """The most tasks to try, in all runs together."""
    repairs: int
    concurrency: int
    unlike: tuple[str, ...] = ("*",)
    """The names and globs of the environments of which none may be copied."""
    policy: Policy | None = None


class Writing:
    def __init__(
        self,
        order: Order,
        folder: Folder,
        author: Author,
        tell: Callable[[Mapping[str, Any]], None],
    ) -> None:
        """`tell` is given each round's outcome, from any thread."""
        self._order, self._folder, self._author, self._tell = order, folder, author, tell
        self._limits, self._library = Limits.usual(), Library()
        self._gate = Gate(self._library, self._limits)

    def run(self) -> dict[str, Any]:
        """Write until the folder holds enough, or the candidates are spent. Return the report."""
        order, folder = self._order, self._folder
        names = dict.fromkeys(name for each in order.unlike for name in registry.match(each))
        with folder.opened(order.subject, self._author.seed):
            try:
                waiting = [n for n in range(order.candidates) if not self._is_over(n)]
                if waiting and len(folder.admitted()) < order.count:
                    self._stock(registry.find("environment", name) for name in names)
                    self._work_through(waiting)
            finally:
                self._author.stopping.set()
                report = folder.report(order.count, order.repairs)
                files.write_json(folder.path / REPORT, report)
        return report

    def _is_over(self, candidate: int) -> bool:
        return is_over(self._folder.outcomes(candidate), self._order.repairs)

    def _stock(self, specs: Iterable[PluginSpec]) -> None:
        """Fill the library with these, the folder's own, and the example that the writer sees."""
        example = PluginSpec("the example", "environment", ":", "", sandbox=True)
        for spec in dict.fromkeys((*specs, *written.sandboxed_specs(self._folder.path), example)):
            limits = None if spec.bounded else self._limits
            code = requests.example() if spec is example else None
            recipe = loader.Recipe(spec, {}, {}, spec.name, limits=limits, code=code)
            try:
                self._library.known.append(Likeness.of(spec.name, recipe(), recipe.source()))
            except (InputError, RunError, Unsolved) as error:
                log.warning("candidates are not compared with %s, since %s", spec.name, error)

    def _work_through(self, waiting: list[int]) -> None:
        """Never work on more candidates than are still wanted."""
        order, folder, flying = self._order, self._folder, 0
        ended: SimpleQueue[BaseException | None] = SimpleQueue()
        unanswered: list[Unanswered] = []

        def work(candidate: int) -> None:
            try:
                self._develop(candidate)
                ended.put(None)
            except BaseException as error:
                ended.put(error)

        while True:
            room = min(order.concurrency, order.count - len(folder.admitted()))
            while waiting and flying < room:
                while waiting[0] >= len(folder.tasks):
                    self._propose()
                Thread(target=work, args=(waiting.pop(0),), daemon=True).start()
                flying += 1
            if not flying:
                break
            failure, flying = ended.get(), flying - 1
            if isinstance(failure, Unanswered) and not failure.lasting:
                unanswered.append(failure)
            elif failure:
                raise _as_error(failure)
        if unanswered and len(folder.admitted()) < order.count:
            raise _as_error(unanswered[0])

    def _propose(self) -> None:
        order, folder = self._order, self._folder
        count = min(_PROPOSED_AT_ONCE, order.candidates - len(folder.tasks))
        earlier = [each.partition(":")[0][:80] for each in folder.tasks]
        taken = [*(each.name for each in self._library.known if " " not in each.name), *earlier]
        request = requests.for_tasks(order.subject, count, taken[-_NAMES_SHOWN:])
        try:
            reply = self._author.ask(folder.proposals(), "tasks", request)
        except (TooLong, Unanswered) as failure:
            raise _as_error(failure) from None
        new = [each for each in dict.fromkeys(requests.tasks_in(reply)) if each not in folder.tasks]
        folder.add_tasks(new[:count] or ["any one of your choice on that topic"])

    def _develop(self, candidate: int) -> None:
        """Take a candidate through its remaining rounds."""
        folder = self._folder
        first = requests.for_code(self._order.subject, folder.tasks[candidate])
        while not is_over(outcomes := folder.outcomes(candidate), self._order.repairs):
            request, rules = first, list(outcomes[-1]["rules"] if outcomes else ())
            if outcomes:
                last = folder.round(candidate, len(outcomes) - 1) / CODE
                code = last.read_text(encoding="utf-8") if last.exists() else None
                found = [Refusal(**each) for each in outcomes[-1]["refusals"]]
                request = requests.for_repair(first, code, found)
            place = folder.round(candidate, len(outcomes))
            place.mkdir(parents=True, exist_ok=True)
            name, found = self._attempt(candidate, place, request, rules)
            if self._author.stopping.is_set():  # its workers may have been ended under it
                return
            refusals = [each._asdict() for each in found]
            outcome = {"name": name, "admitted": not found, "refusals": refusals}
            folder.record(place, outcome | {"rules": rules})
            self._tell({"candidate": candidate + 1, "round": len(outcomes) + 1, **outcome})

    def _attempt(
        self, candidate: int, place: Path, request: str, rules: list[str]
    ) -> tuple[str, list[Refusal]]:
        """Return the name of what was written, and why it is refused."""
        ask, name = partial(self._author.ask, place), ""
        try:
            code = requests.code_in(ask("code", request))
            if fault := _unreadable(code, cut_off=read_record(place / "code.json")["cut_off"]):
                return name, [Refusal("no_code", fault)]
            assert code
            title = found[1] if (found := _TITLE.search(code)) else ""
            name = self._folder.name_for(candidate, loader.snake_case(title).removesuffix("_env"))
            credit = f"# Model-written, by {self._author.model!a}. The line above confines it."
            code = f"{written.MARK}\n{credit}\n{_HEADER.sub('', code)}"
            files.write(place / CODE, code)
            policy = self._order.policy and Counted(self._order.policy, place / "policy.json")
            spec = written.spec_of(place / CODE, name)
            return name, self._gate.refusals(spec, code, ask, rules, policy)
        except TooLong as error:
            return name, [Refusal("too_long", str(error))]


def _unreadable(code: str | None, *, cut_off: bool) -> str | None:
    if not (code and code.strip()):
        return "the reply was cut off, so be shorter" if cut_off else "it has no block of Python"
    if len(code) > written.MAX_CHARS // 2:
        return f"it has more than {written.MAX_CHARS // 2:,} characters"
    if hidden := [each for each in sorted(set(code) - set("\n\t")) if not each.isprintable()]:
        return f"it has the character {hidden[0]!a}, which a reader would not see; escape it"
    return None


def _as_error(failure: BaseException) -> BaseException:
    if isinstance(failure, TooLong | Unanswered):
        return RunError(f"{failure}. All so far is kept, and the same command goes on")
    return failure
